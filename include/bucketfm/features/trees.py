"""The GBDT as plain arrays, so that scoring needs no LightGBM."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property

import numpy as np
from numba import njit

from bucketfm.fm.simd import BYTES, load, moved, store


@dataclass(frozen=True)
class Trees:
    """Each tree is the list of its splits, in the order grown; every array is [trees, splits] but `values`.

    All rows start in leaf 0. Split s moves the rows of leaf `parents[s]` whose input `inputs[s]` is above
    `thresholds[s]` to the new leaf s + 1. `values` [trees, splits + 1] is what a leaf adds to the logit.
    """

    parents: np.ndarray
    inputs: np.ndarray
    thresholds: np.ndarray
    values: np.ndarray

    def __len__(self) -> int:
        return len(self.values)

    @classmethod
    def blank(cls, trees: int = 0, leaves: int = 2) -> Trees:
        """Trees whose splits move no row."""
        splits = (trees, leaves - 1)
        thresholds = np.full(splits, np.inf, np.float32)
        return cls(
            np.zeros(splits, np.uint8), np.zeros(splits, np.int32), thresholds, np.zeros((trees, leaves), np.float32)
        )

    @classmethod
    def mean(cls, forests: Sequence[Trees]) -> Trees:
        """One forest whose logit is the mean of theirs."""
        joined, first = cls.blank(sum(map(len, forests)), max(forest.leaves for forest in forests)), 0
        for forest in forests:
            for name, array in asdict(replace(forest, values=forest.values / len(forests))).items():
                getattr(joined, name)[first : first + len(forest), : array.shape[1]] = array
            first += len(forest)
        return joined

    @property
    def leaves(self) -> int:
        return self.values.shape[1]

    @cached_property
    def _tests(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The distinct (input, threshold) comparisons, and which one each split makes: -1 past a tree's last."""
        pairs = np.stack([self.inputs.ravel(), self.thresholds.ravel()], axis=1)
        distinct, of_split = np.unique(pairs, axis=0, return_inverse=True)
        of_split = np.where(np.isposinf(self.thresholds), -1, of_split.reshape(self.inputs.shape))
        return distinct[:, 0].astype(np.int32), distinct[:, 1].astype(np.float32), of_split

    def logits(self, inputs: np.ndarray) -> np.ndarray:
        """The sum of the trees for each row of `inputs`, float32 [inputs, rows]."""
        return _apply(*self._tests, self.parents, self.values, inputs, np.empty((0, 0), np.int32))

    def find_leaves(self, inputs: np.ndarray, leaves: np.ndarray) -> None:
        """Write the leaf that each row reaches to `leaves`, int32 [trees, rows]."""
        if len(self):
            _apply(*self._tests, self.parents, self.values, inputs, leaves)


@njit(cache=True, nogil=True)
def _apply(
    test_inputs: np.ndarray,
    test_thresholds: np.ndarray,
    tests: np.ndarray,
    parents: np.ndarray,
    values: np.ndarray,
    inputs: np.ndarray,
    leaves: np.ndarray,
) -> np.ndarray:
    # Making every split on a block of rows, a byte a row, vectorises. Walking each row down a tree does not.
    rows = inputs.shape[1]
    logits = np.zeros(rows, np.float32)
    above = np.zeros((len(test_inputs), BYTES), np.uint8)
    roots, reached = np.zeros(BYTES, np.uint8), np.empty(BYTES, np.uint8)
    for start in range(0, rows, BYTES):
        first, size = np.uint64(start), np.uint64(min(BYTES, rows - start))
        for test in range(len(test_inputs)):
            column, threshold = np.uint32(test_inputs[test]), test_thresholds[test]
            for row in range(size):
                above[test, row] = inputs[column, first + row] > threshold
        for tree in range(len(values)):
            leaf = load(roots, 0)
            for split in range(parents.shape[1]):
                if tests[tree, split] < 0:
                    break
                leaf = moved(leaf, load(above, tests[tree, split] * BYTES), parents[tree, split], split + 1)
            store(reached, 0, leaf)
            if len(leaves):
                for row in range(size):
                    leaves[tree, first + row] = reached[row]
            else:
                for row in range(size):
                    logits[first + row] += values[tree, reached[row]]
    return logits
