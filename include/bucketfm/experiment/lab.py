"""One seed's encoded rows under the paper's recipe, and the models that the studies fit on them."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bucketfm.ensemble.members import mean_of_probabilities
from bucketfm.evaluation.metrics import auc
from bucketfm.fm.examples import Examples
from bucketfm.fm.scorer import score
from bucketfm.fm.trainers import DivergedError, Member, Settings, train_member
from bucketfm.steps.files import RunFiles
from bucketfm.threads import map_in_threads

_RATE_MULTIPLES = (1, 0.3, 3, 0.1)


@dataclass(frozen=True)
class Setup:
    """A training set's ratio is `click_copies` to `non_clicks`, each counted per click of the log."""

    is_linear: bool = False
    ids_only: bool = False
    click_copies: int = 1
    non_clicks: int | None = 1  # None takes them all.


class Lab:
    """Holds every encoded row in memory, since some studies train on them all.

    So that no setup loses for want of tuning, each gets the best of a few learning rates on valid. `chosen` keeps
    those choices, and may be shared between seeds.
    """

    def __init__(self, files: RunFiles, chosen: dict[Setup, Settings]) -> None:
        self._files, self._chosen = files, chosen
        self._spec, self._sizes = files.run.spec, files.run.manifest("buckets")
        self._logits: dict[Setup, np.ndarray] = {}
        self.test = Examples.concat([files.encode(files.read(shard)) for shard in files.shards("test")])
        self.natural_ratio: float = self._sizes["non_clicks"] / self._sizes["clicks"]
        self.has_ids = bool(files.schema.ids or files.schema.tokens)
        self.has_leaves = len(files.encoder.leaf_trees) > 0

    def one_model(self, setup: Setup) -> np.ndarray:
        """Its logits on test."""
        if setup not in self._logits:
            self._logits[setup] = self._on_test(self._fit_one(setup), setup)
        return self._logits[setup]

    def ensembles(self, setup: Setup) -> Iterator[np.ndarray]:
        """The logits on test of the first member, of the first two, and so on, weighted by AUC on valid."""
        self.one_model(setup)
        valid = self._files.valid

        def fit(index: int) -> tuple[np.ndarray, float]:
            rows, offset = Examples.concat(self._files.training_set(index)), self._files.offset(index)
            member = self._fit(rows, offset, setup, self._chosen[setup], index + 1)
            return self._on_test(member, setup) + offset, auc(valid.labels, member.valid_logits, valid.counts)

        logits, aucs = zip(*map_in_threads(fit, range(self._sizes["count"])), strict=True)
        for size in range(1, len(logits) + 1):
            yield mean_of_probabilities(logits[:size], np.divide(aucs[:size], sum(aucs[:size])).tolist())

    @cached_property
    def _all_rows(self) -> Examples:
        files = self._files
        buckets = (files.encode(files.read(files.bucket(index))) for index in range(self._sizes["count"]))
        return Examples.concat([files.clicks, *buckets])

    def _sampled(self, setup: Setup) -> tuple[Examples, float]:
        """The setup's training set, and what undoes its sampling in a logit."""
        rows = self._all_rows
        share = min(1.0, (setup.non_clicks or np.inf) / self.natural_ratio)
        kept = np.random.default_rng(self._spec.seed).binomial(rows.counts, share)
        rows = replace(rows, counts=np.where(rows.labels, rows.counts * setup.click_copies, kept))
        return rows.take(rows.counts > 0) if share < 1 else rows, float(np.log(share / setup.click_copies))

    def _fit_one(self, setup: Setup) -> Member:
        rows, offset = self._sampled(setup)
        if setup in self._chosen:
            return self._fit(rows, offset, setup, self._chosen[setup])
        usual = Settings(**self._files.run.manifest("features")["settings"])
        usual = replace(usual, rank=0) if setup.is_linear else usual
        best = None
        for multiple in _RATE_MULTIPLES:
            settings = replace(usual, rate=usual.rate * multiple, factor_rate=usual.factor_rate * multiple)
            with suppress(DivergedError):
                member = self._fit(rows, offset, setup, settings)
                if best is None or member.valid_loss < best.valid_loss:
                    best, self._chosen[setup] = member, settings
        if best is None:
            raise DivergedError("every learning rate that the experiment tried diverged. Set a lower fm.rate.")
        return best

    def _fit(self, rows: Examples, offset: float, setup: Setup, settings: Settings, index: int = 0) -> Member:
        rows, valid = self._narrowed(rows, setup), self._narrowed(self._files.valid, setup)
        encoder = self._files.encoder
        seed = int(np.random.SeedSequence([self._spec.seed, index]).generate_state(1)[0])
        unseen = encoder.unseen[: rows.features.shape[1]]
        return train_member(self._spec.fm.trainer, rows, valid, encoder.n_features, settings, seed, offset, unseen)

    def _on_test(self, member: Member, setup: Setup) -> np.ndarray:
        test = self._narrowed(self.test, setup)
        return score(member.weights, test.features, test.bags)

    def _narrowed(self, rows: Examples, setup: Setup) -> Examples:
        return replace(rows, features=rows.features[:, : len(self._files.schema.ids)]) if setup.ids_only else rows
