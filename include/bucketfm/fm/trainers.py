"""Train one member. Early stopping, averaging and the check for divergence are the same for both trainers."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np

from bucketfm.errors import BucketfmError
from bucketfm.evaluation.calibration import calibrated_losses, evidence_of_gain
from bucketfm.fm import native, xlearn_trainer
from bucketfm.fm.examples import Examples
from bucketfm.fm.problem import Problem, Settings, log_odds
from bucketfm.fm.scorer import score
from bucketfm.fm.weights import SparseWeights, Weights
from bucketfm.spec.learning import Trainer

__all__ = ["DivergedError", "Member", "Settings", "train_member"]

_TRAINERS = {"native": native.epochs, "xlearn": xlearn_trainer.epochs}

# Shares of the best valid loss so far. Training stops at one clear rise, or after two epochs without a real gain.
_CLEAR_RISE = 2e-3
_REAL_GAIN = 1e-4
_PATIENCE = 2
# With this many rows the loss moves smoothly, and the first epoch that gains under so many standard errors is the last.
_STEADY_ROWS = 500_000
_MIN_EVIDENCE = 1.5


class DivergedError(BucketfmError):
    """Training ended far worse than predicting the click rate for every row."""


@dataclass(frozen=True)
class Member:
    sparse: SparseWeights
    epochs: int
    valid_logits: np.ndarray  # float32, without the offset
    valid_loss: float

    @cached_property
    def weights(self) -> Weights:
        return self.sparse.dense()


def train_member(
    trainer: Trainer,
    train: Examples | list[Examples],
    valid: Examples,
    n_features: int,
    settings: Settings,
    seed: int,
    valid_offset: float = 0.0,
    unseen: np.ndarray | None = None,
) -> Member:
    """Train on rows, or on parts that are joined here, and stop by the calibrated log loss of `logit + valid_offset`.

    The join calibrates too, so an epoch that is only overconfident, or off valid's click rate, loses nothing.
    `unseen` holds the slot that dropout gives each field, or -1 to spare the field. A feature that training never
    meets has zero weights.
    """
    parts = train if isinstance(train, list) else [train]
    if not (rows := sum(map(len, parts))) or not len(valid):
        raise BucketfmError(f"an FM needs rows to train and validate on, and got {rows} and {len(valid)}.")
    problem = Problem.of(parts, valid, n_features, settings, seed, unseen)
    train, valid = problem.train, problem.valid
    is_steady = len(train) >= _STEADY_ROWS
    best, best_loss, losses, stalls = None, math.inf, np.empty(0), 0
    with closing(_TRAINERS[trainer](problem)) as epochs, np.errstate(invalid="ignore", over="ignore"):
        candidates = _running_means(epochs) if settings.average else epochs
        for epoch, weights in enumerate(islice(candidates, settings.max_epochs), start=1):
            logits = score(weights, valid.features, valid.bags)
            if not np.isfinite(logits).all():
                break
            earlier, losses = losses, calibrated_losses(logits + valid_offset, None, valid.labels, valid.counts)
            loss = float(losses.sum())
            if loss > best_loss * (1 + _CLEAR_RISE):
                break
            stalls = 0 if loss < best_loss * (1 - _REAL_GAIN) else stalls + 1
            # A mean of models is at its best later than any one of them, so a smooth run keeps its last epoch.
            if loss < best_loss or is_steady or settings.average:
                sparse = SparseWeights(weights.bias, n_features, problem.rows, weights.linear, weights.factors)
                best, best_loss = Member(sparse, epoch, logits, loss), min(loss, best_loss)
            if stalls == _PATIENCE or (is_steady and epoch > 1 and evidence_of_gain(earlier, losses) < _MIN_EVIDENCE):
                break

    constant_loss = _log_loss(valid, np.full(len(valid), log_odds(train) + valid_offset))
    raw_loss = _log_loss(valid, best.valid_logits + valid_offset) if best else math.inf
    if best is None or raw_loss > max(3 * constant_loss, math.log(2)):
        raise DivergedError(
            f"the {trainer} FM diverged: its log loss on valid is {raw_loss:.3g}, where a constant scores "
            f"{constant_loss:.3g}. Lower fm.rate, which was {settings.rate:g}."
        )
    return best


def _running_means(epochs: Iterator[Weights]) -> Iterator[Weights]:
    mean = next(epochs)
    yield mean
    for count, latest in enumerate(epochs, start=2):
        # In the latest epoch's own arrays: the mean so far may be the best, and is then kept.
        for before, after in ((mean.linear, latest.linear), (mean.factors, latest.factors)):
            after -= before
            after /= count
            after += before
        mean = replace(latest, bias=mean.bias + (latest.bias - mean.bias) / count)
        yield mean


def _log_loss(examples: Examples, logits: np.ndarray) -> float:
    losses = np.logaddexp(0, np.where(examples.labels, -logits, logits))
    return float(np.average(losses, weights=examples.counts))
