"""Screening the ID columns on the samples, for what one-hot IDs alone would miss."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numba import njit

from bucketfm.evaluation.calibration import sigmoid
from bucketfm.features.keys import mix
from bucketfm.features.labelled import Labelled

_MAX_PAIRS = 8
_MAX_PAIR_VALUES = 8e6  # In all. Every task and server holds their history, at about 100 bytes each.
_MAX_COLUMNS = 32  # The search for pairs is quadratic, so a wider log offers only its most telling columns.
_MIN_EVIDENCE = 3.0  # A z-score on valid.
_VALUE_BINS = 16
_SHRINKAGE = 5.0
_SWEEPS = 2


@dataclass(frozen=True)
class Findings:
    ordered_ids: list[int]
    """Columns whose value as a number says something. IDs are often issued by age or by popularity."""
    pairs: list[tuple[int, int]]
    """Pairs of columns whose history is worth counting."""


def screen(train: Labelled, valid: Labelled, log_rows: int) -> Findings:
    """Take what explains, on valid, some of what the single IDs leave. The rows' numbers end with every ID's value."""
    ids = np.concatenate([train.batch.ids, valid.batch.ids], axis=1)
    fit = _AdditiveFit(train, valid)
    alone = [fit.trial(column, column)[0] for column in ids]
    columns = sorted(np.argsort(alone, kind="stable")[-_MAX_COLUMNS:].tolist())
    for column in columns * _SWEEPS:
        fit.add(fit.trial(ids[column], ids[column])[1] / 2)

    numeric_ids, is_ordered = [], False
    for column, at in enumerate(range(-len(ids), 0)):
        values = np.concatenate([train.batch.numbers[at], valid.batch.numbers[at]])
        edges = np.quantile(values[: len(train) : 7], np.arange(1, _VALUE_BINS) / _VALUE_BINS, method="lower")
        bins = edges.searchsorted(values).astype(np.uint64)
        # With a few IDs to a bin, the bins only repeat the IDs.
        if len(np.unique(values[: len(train) : 7])) > 4 * _VALUE_BINS:
            numeric_ids.append(column)
            is_ordered |= fit.trial(bins, bins)[0] > _MIN_EVIDENCE
    # A system that issues one kind of ID in order tends to issue all so, and the others may tell only in combination.
    ordered_ids = numeric_ids if is_ordered else []

    # A pair's past may tell either way: whoever has clicked an item may be done with it.
    evidence = {(a, b): abs(fit.trial(ids[a], ids[b])[0]) for a, b in combinations(columns, 2)}
    pairs: list[tuple[int, int]] = []
    room = _MAX_PAIR_VALUES
    for a, b in sorted(evidence, key=evidence.__getitem__, reverse=True)[: 4 * _MAX_PAIRS]:
        if evidence[a, b] <= _MIN_EVIDENCE or len(pairs) == _MAX_PAIRS:
            break
        left, step = fit.trial(ids[a], ids[b])
        # Overfitted single IDs also tell against a pair a little, so that way needs more evidence.
        if -2 * _MIN_EVIDENCE <= left <= _MIN_EVIDENCE:
            continue
        if (size := _distinct_in_log(train.batch.pair_keys([(a, b)])[0], log_rows)) <= room:
            room -= size
            pairs.append((a, b))
            fit.add(step * (left > 0))
    return Findings(ordered_ids, pairs)


def _distinct_in_log(sample: np.ndarray, log_rows: int) -> float:
    """Heaps' law, with the share of values met once as its exponent. That share falls with size, so this errs high."""
    counts = np.unique(sample, return_counts=True)[1]
    return len(counts) * (log_rows / len(sample)) ** float(np.mean(counts == 1))


class _AdditiveFit:
    """A sum of per-value logits, fitted on train, over the rows of train and then valid."""

    def __init__(self, train: Labelled, valid: Labelled) -> None:
        self._labels = np.concatenate([train.labels, valid.labels])
        self._weights = np.concatenate([_balanced(train), _balanced(valid)])
        self._logits = np.zeros(len(self._labels), np.float32)
        self._n_train = len(train)
        self.add(self._logits)

    def add(self, step: np.ndarray) -> None:
        self._logits = self._logits + step
        predicted = sigmoid(self._logits).astype(np.float32)
        self._gradients = self._weights * (self._labels - predicted)
        self._hessians = self._weights * predicted * (1 - predicted)

    def trial(self, first: np.ndarray, second: np.ndarray) -> tuple[float, np.ndarray]:
        bits = min(self._n_train.bit_length() + 1, 20)
        return _newton_step(first, second, self._gradients, self._hessians, self._n_train, bits)


def _balanced(rows: Labelled) -> np.ndarray:
    """Weights that give each class half of the total, which is the number of rows in the smaller class, twice."""
    totals = np.bincount(rows.labels, rows.counts)
    return (rows.counts / totals[rows.labels] * np.bincount(rows.labels).min()).astype(np.float32)


@njit(cache=True, nogil=True)
def _newton_step(
    first: np.ndarray, second: np.ndarray, gradients: np.ndarray, hessians: np.ndarray, n_train: int, bits: int
) -> tuple[float, np.ndarray]:
    """Fit a shrunk logit to each value of the pair on train. Return their z-score on the other rows, and them."""
    cells = np.empty(len(first), np.uint32)
    for row in range(len(first)):
        cells[row] = mix(first[row], second[row]) >> np.uint64(64 - bits)
    sums = np.zeros((1 << bits, 2), np.float32)
    for row in range(n_train):
        sums[cells[row], 0] += gradients[row]
        sums[cells[row], 1] += hessians[row]
    step = np.empty(len(first), np.float32)
    for row in range(len(first)):
        step[row] = sums[cells[row], 0] / (sums[cells[row], 1] + _SHRINKAGE)
    agreement = variance = 0.0
    for row in range(n_train, len(first)):
        agreement += gradients[row] * step[row]
        variance += (gradients[row] * step[row]) ** 2
    return agreement / np.sqrt(variance + 1e-12), step
