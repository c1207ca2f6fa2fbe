"""What both trainers start from: the settings, the features in play, their first weights and the order of rows."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
from numba import njit

from bucketfm.fm.examples import Examples, read_only, renumbered
from bucketfm.fm.weights import Weights
from bucketfm.memory import recycled

# An epoch visits a row as often as its count says, up to this many visits in all. Past that, counts are scaled down.
_VISITS_PER_ROW = 3
_VISITS_AT_LEAST = 2_000_000


@dataclass(frozen=True)
class Settings:
    """AdaGrad's settings. L2 acts on a weight each time that a row holds its feature."""

    rank: int = 8  # 0 is logistic regression.
    rate: float = 0.05
    factor_rate: float = 0.02
    l2: float = 0.0
    factor_l2: float = 0.002
    init_scale: float = 0.01  # The standard deviation of the first factors.
    max_epochs: int = 20
    dropout: float = 0.0  # The chance that a field takes its unseen slot in place of its feature.
    average: bool = False  # Use the mean of the weights at the end of each epoch so far.


@dataclass(frozen=True)
class Problem:
    """A bucket meets only a part of the vocabulary: the features in `rows`. Here each goes by its place in `rows`."""

    train: Examples
    valid: Examples
    settings: Settings
    rng: np.random.Generator
    rows: np.ndarray  # int32[kept], ascending
    initial: Weights
    unseen: np.ndarray  # int32[fields]: the slot that dropout gives each field, or -1

    @staticmethod
    def of(
        parts: Sequence[Examples],
        valid: Examples,
        n_features: int,
        settings: Settings,
        seed: int,
        unseen: np.ndarray | None,
    ) -> Problem:
        fields = valid.features.shape[1]
        slots = np.full(fields, -1, np.int32) if unseen is None or not settings.dropout else unseen.astype(np.int32)
        if slots.shape != (fields,):
            raise ValueError(f"{fields} fields came with {len(slots)} unseen slots")
        trained = reduce(np.logical_or, (features_in(part, n_features) for part in parts))
        trained[slots[slots >= 0]] = True
        kept = trained | features_in(valid, n_features)
        rows = np.flatnonzero(kept).astype(np.int32)
        places = np.zeros(n_features, np.int32)
        places[rows] = np.arange(len(rows), dtype=np.int32)

        rng = np.random.default_rng(seed)
        factors = _first_factors(rng, trained[rows], settings)
        train = renumbered(parts, places)
        initial = Weights(log_odds(train), np.zeros(len(rows), np.float32), factors)
        slots[slots >= 0] = places[slots[slots >= 0]]
        return Problem(train, renumbered([valid], places), settings, rng, rows, initial, slots)

    def visits(self) -> tuple[np.ndarray, np.ndarray]:
        """The training rows of one epoch, unshuffled, and for each row the weight of one visit, at most 1.

        One heavy step for a counted row would overshoot, and then freeze its features under AdaGrad.
        """
        counts = self.train.counts
        budget = max(_VISITS_PER_ROW * len(counts), _VISITS_AT_LEAST)
        wanted = counts * min(1.0, budget / counts.sum(dtype=np.int64))
        repeats = np.ceil(wanted).astype(np.int64)
        order = np.repeat(np.arange(len(counts), dtype=np.int32), repeats)
        return order, (wanted / np.maximum(repeats, 1)).astype(np.float32)


def log_odds(examples: Examples) -> float:
    clicks = (examples.counts * examples.labels).sum(dtype=np.int64)
    return float(np.log((clicks + 0.5) / (examples.counts.sum(dtype=np.int64) - clicks + 0.5)))


def features_in(examples: Examples, n_features: int) -> np.ndarray:
    """Which features the examples hold. This is also the bounds check that the training kernel relies on."""
    found = np.zeros(n_features, np.bool_)
    for features in [examples.features.ravel()] + ([examples.bags.features] if examples.bags else []):
        if not _mark(read_only(features), found):
            raise ValueError(f"a row holds a feature outside the vocabulary's {n_features}")
    return found


def _first_factors(rng: np.random.Generator, trained: np.ndarray, settings: Settings) -> np.ndarray:
    """Uniform around zero, or zero for a feature that training never meets. A random byte each is fine enough."""
    factors = recycled((len(trained), settings.rank), np.float32)
    draws = rng.bit_generator.random_raw(math.ceil(factors.size / 8)).view(np.uint8)[: factors.size]
    np.subtract(draws.reshape(factors.shape), np.float32(127.5), out=factors)
    factors *= np.float32(settings.init_scale * 12**0.5 / 256)
    factors[np.flatnonzero(~trained)] = 0
    return factors


@njit(cache=True, nogil=True)
def _mark(features: np.ndarray, found: np.ndarray) -> bool:
    for index in range(features.size):
        feature = np.uint32(features[index])
        if feature >= found.size:
            return False
        found[feature] = True
    return True
