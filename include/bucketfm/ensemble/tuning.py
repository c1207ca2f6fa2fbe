"""Choosing the members' settings on valid, once for all of them."""

from __future__ import annotations

import math
from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import joblib
import numpy as np

from bucketfm.evaluation.calibration import calibrated_losses, evidence_of_gain
from bucketfm.features.encoder import Encoder
from bucketfm.fm.examples import Examples
from bucketfm.fm.trainers import DivergedError, Settings, train_member
from bucketfm.spec import Spec

_MAX_ROWS = 2_000_000
_MIN_TRIALS = 4
_TRIALS_AT_ONCE = 2  # Each holds a copy of the rows.
_BUDGET = 800_000_000  # Fields visited, over all epochs of all trials: a few seconds.
_MIN_EVIDENCE = 1.5  # Standard errors of the paired gain. A small valid would otherwise be followed into its noise.


@dataclass(frozen=True)
class Choice:
    settings: Settings
    keeps_leaves: bool


Move = Callable[[Choice], Choice]


def _times(name: str, factor: float) -> Move:
    return lambda choice: _to(name, getattr(choice.settings, name) * factor)(choice)


def _to(name: str, value: Any) -> Move:
    return lambda choice: replace(choice, settings=replace(choice.settings, **{name: value}))


# Most promising first. A move that helps is made again, and its opposite is then not tried.
_MOVES: dict[str, list[Move]] = {
    "leaves": [lambda choice: replace(choice, keeps_leaves=not choice.keeps_leaves)],
    "factor_rate": [_times("factor_rate", 2), _times("factor_rate", 1 / 3)],
    "factor_l2": [_times("factor_l2", 1 / 4), _times("factor_l2", 4)],
    "rate": [_times("rate", 2), _times("rate", 1 / 2)],
    "rank": [_to("rank", 24)],
    "dropout": [_to("dropout", 0.05)],
}


def choose(
    spec: Spec,
    encoder: Encoder,
    train: list[Examples],
    valid: Examples,
    offset: float,
    forest_logits: np.ndarray | None,
) -> Choice:
    """A coordinate search on one training set, over the settings that the spec leaves open."""
    in_spec = {"rank": spec.fm.rank, "rate": spec.fm.rate, "factor_l2": spec.fm.l2}
    given = {name: value for name, value in in_spec.items() if value is not None}
    is_paper = spec.recipe == "paper"
    fixed = {*given, *(["rank", "dropout"] if is_paper else [])}
    if is_paper or spec.features.trees or not len(encoder.leaf_trees):
        fixed.add("leaves")
    # Each field adds to every factor's gradient, so more fields need a lower rate.
    factor_rate = min(0.1, 1 / max(encoder.n_fields, 1))
    start = Settings(factor_rate=factor_rate, factor_l2=0.02, max_epochs=40, average=not is_paper)

    every = math.ceil(sum(map(len, train)) / _MAX_ROWS)
    train = [part.take(slice(None, None, every)) for part in train]
    first = Choice(replace(start, **given), keeps_leaves=True)  # type: ignore[arg-type]
    with ThreadPoolExecutor(min(joblib.cpu_count(), _TRIALS_AT_ONCE)) as pool:
        return _search(first, fixed, _Trials(encoder, train, valid, offset, forest_logits, spec.seed, pool))


def _search(best: Choice, fixed: set[str], trials: _Trials) -> Choice:
    for name, moves in [(name, moves) for name, moves in _MOVES.items() if name not in fixed] * 2:
        before = best
        trials.expect([best, *(move(best) for move in moves)])
        for move in moves:
            if move is not moves[0] and trials.are_few:
                trials.expect([move(move(best))])  # The last of three trials would leave a core idle.
            # Leaves cost time in every member and every score, so they go unless they measure better.
            while trials.prefers(move(best), best, 0 if name == "leaves" else _MIN_EVIDENCE):
                best = move(best)
            if best != before:
                break
    return best


class _Trials:
    """Scores a choice as the final model is scored: blended with the forest, and calibrated.

    Trials use the native trainer whichever one the members use, since the two take the same steps.
    """

    def __init__(
        self,
        encoder: Encoder,
        train: list[Examples],
        valid: Examples,
        offset: float,
        forest: np.ndarray | None,
        seed: int,
        pool: Executor,
    ) -> None:
        self._encoder, self._train, self._valid = encoder, train, valid
        self._offset, self._forest, self._seed = offset, forest, seed
        self._losses: dict[Choice, np.ndarray | None] = {}
        self._spent = 0
        self._pool = pool
        self._started: dict[Choice, Future[tuple[np.ndarray, int]]] = {}

    def expect(self, choices: list[Choice]) -> None:
        """Start trials ahead. One that is never asked for costs no budget, so the number of cores changes nothing."""
        for choice in choices if self._has_budget else []:
            if choice not in self._started:
                self._started[choice] = self._pool.submit(self._run, choice)

    @property
    def are_few(self) -> bool:
        return len(self._started) < _MIN_TRIALS

    @property
    def _has_budget(self) -> bool:
        return len(self._losses) < _MIN_TRIALS or self._spent < _BUDGET

    def prefers(self, challenger: Choice, holder: Choice, evidence: float) -> bool:
        held, challenged = self._row_losses(holder), self._row_losses(challenger)
        if held is None or challenged is None:
            return challenged is not None
        return evidence_of_gain(held, challenged) > evidence

    def _row_losses(self, choice: Choice) -> np.ndarray | None:
        """None if training diverged, or the budget is spent."""
        if choice not in self._losses and self._has_budget:
            self.expect([choice])
            try:
                self._losses[choice], work = self._started[choice].result()
                self._spent += work
            except DivergedError:
                self._losses[choice] = None
        return self._losses.get(choice)

    def _run(self, choice: Choice) -> tuple[np.ndarray, int]:
        """Each valid row's loss, and the work done."""
        encoder = self._encoder
        fields = encoder.n_fields - (0 if choice.keeps_leaves else len(encoder.leaf_trees))
        *train, valid = (replace(rows, features=rows.features[:, :fields]) for rows in (*self._train, self._valid))
        member = train_member(
            "native",
            train,
            valid,
            encoder.n_features,
            choice.settings,
            self._seed,
            self._offset,
            encoder.unseen[:fields],
        )
        work = (member.epochs + 2) * sum(map(len, [*train, valid])) * (fields + 16)
        return calibrated_losses(member.valid_logits + self._offset, self._forest, valid.labels, valid.counts), work
