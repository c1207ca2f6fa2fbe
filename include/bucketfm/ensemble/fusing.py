"""Fusing the members into one low-rank FM.

A weighted sum of FM logits is itself an FM, whose factors are the members' side by side, each times the root of its
share. Those are projected on their leading eigenvectors.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from numba import njit

from bucketfm.evaluation.metrics import auc
from bucketfm.fm.examples import Examples, renumbered
from bucketfm.fm.scorer import score
from bucketfm.fm.simd import LANES, load_first, splat, store
from bucketfm.fm.weights import SparseWeights, Weights
from bucketfm.threads import map_in_threads

MAX_AUC_LOSS = 0.0005
_GOOD_ENOUGH_LOSS = 0.00025
_RANKS = (4, 8, 16, 32, 64)


class ValidView:
    """The members with `only` the features that valid holds, so that all of them fit in memory at once."""

    def __init__(self, members: Iterable[SparseWeights], valid: Examples, n_features: int) -> None:
        held = valid.features.ravel() if valid.bags is None else np.append(valid.features, valid.bags.features)
        frequencies = np.bincount(held, minlength=n_features)
        features = np.flatnonzero(frequencies)
        places = np.full(n_features, -1, np.int32)
        places[features] = np.arange(len(features))
        self._valid = renumbered([valid], places)
        self._frequencies = frequencies[features]
        self._members = [replace(member, n_features=len(features), rows=places[member.rows]) for member in members]

    def member_logits(self) -> list[np.ndarray]:
        return map_in_threads(lambda member: self._score(member.dense()), self._members)

    def choose_projection(self, shares: Sequence[float], unfused_auc: float) -> np.ndarray | None:
        """The projection of the lowest rank that keeps the AUC, or None if fusing would cost too much of it."""
        directions = self._directions(shares)
        best, least_loss = None, MAX_AUC_LOSS
        for rank in sorted({min(rank, directions.shape[1]) for rank in _RANKS}):
            projection = directions[:, :rank]
            logits = self._score(fuse(self._members, shares, projection))
            loss = unfused_auc - auc(self._valid.labels, logits, self._valid.counts)
            if loss <= least_loss:
                # A higher rank is slower to score, and must pay for that.
                best, least_loss = projection, loss - _GOOD_ENOUGH_LOSS
            if loss <= _GOOD_ENOUGH_LOSS:
                break
        return best

    def _directions(self, shares: Sequence[float]) -> np.ndarray:
        """The eigenvectors of the joined factors, each feature weighted by how often valid holds it, largest first."""
        rank = self._members[0].factors.shape[1]
        width = rank * len(self._members)
        # The most frequent features carry nearly all of the weight, and bound the memory.
        frequent = np.argsort(-self._frequencies, kind="stable")[: max(2**24 // max(width, 1), 4 * width)]
        joined = np.empty((len(frequent), width), np.float32)
        for index, (member, share) in enumerate(zip(self._members, shares, strict=True)):
            joined[:, index * rank : (index + 1) * rank] = member.dense().factors[frequent] * share**0.5
        joined *= np.sqrt(self._frequencies[frequent], dtype=np.float32)[:, None]
        return np.linalg.eigh((joined.T @ joined).astype(np.float64)).eigenvectors[:, ::-1].astype(np.float32)

    def _score(self, weights: Weights) -> np.ndarray:
        return score(weights, self._valid.features, self._valid.bags)


def fuse(members: Iterable[SparseWeights], shares: Sequence[float], projection: np.ndarray) -> Weights:
    """`projection` is [all the members' ranks, fused rank]. Members are read one at a time."""
    bias, linear, factors = 0.0, np.empty(0, np.float32), np.empty((0, 0), np.float32)
    for index, (member, share, block) in enumerate(
        zip(members, shares, np.vsplit(projection, len(shares)), strict=True)
    ):
        if not index:
            linear = np.zeros(member.n_features, np.float32)
            factors = np.zeros((member.n_features, projection.shape[1]), np.float32)
        bias += share * member.bias
        scaled = np.ascontiguousarray(block * share**0.5, np.float32)
        _add(linear, factors, member.rows, member.linear, member.factors, np.float32(share), scaled)
    return Weights(bias, linear, factors)


@njit(cache=True, nogil=True)
def _add(
    linear: np.ndarray,
    factors: np.ndarray,
    rows: np.ndarray,
    own_linear: np.ndarray,
    own_factors: np.ndarray,
    share: np.float32,
    block: np.ndarray,
) -> None:
    """`factors[rows] += own_factors @ block`, without that product's memory or BLAS's spinning threads."""
    rank = factors.shape[1]
    product = np.empty(LANES, np.float32)
    for place in range(len(rows)):
        row = np.uint32(rows[place])
        linear[row] += own_linear[place] * share
        for first in range(0, rank, LANES):
            summed = splat(0)
            for own in range(len(block)):
                summed = summed + splat(own_factors[place, own]) * load_first(block, own * rank + first, rank - first)
            store(product, 0, summed)
            for lane in range(min(LANES, rank - first)):
                factors[row, np.uint32(first + lane)] += product[lane]
