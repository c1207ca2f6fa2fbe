"""Every ID that a model has met, and the FM feature that it stands for."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numba import njit

from bucketfm.features.keys import MISSING, mix, mix_all
from bucketfm.fm.simd import prefetch

# Field f owns the features from SLOTS * f. An unseen ID is not a rare one: a new ad is not an unpopular ad.
MISSING_SLOT, RARE_SLOT, UNSEEN_SLOT = range(3)
SLOTS = 3
ABSENT = -1
_ROWS_AHEAD = 24


@dataclass(frozen=True)
class Vocabulary:
    """Entry e has the sorted, field-salted key `keys[e]` and the feature `features[e]`. Features end at `size`."""

    keys: np.ndarray
    features: np.ndarray
    size: int

    @classmethod
    def empty(cls, n_fields: int) -> Vocabulary:
        return cls(np.empty(0, np.uint64), np.empty(0, np.int32), SLOTS * n_fields)

    @classmethod
    def build(
        cls, keys: np.ndarray, fields: np.ndarray, trained: np.ndarray, n_fields: int, min_count: int
    ) -> Vocabulary:
        """Give a feature to each entry of the first `n_fields` fields with `min_count` impressions in train."""
        features = (SLOTS * fields.astype(np.int32) + np.where(trained > 0, RARE_SLOT, UNSEEN_SLOT)).astype(np.int32)
        kept = np.flatnonzero((trained >= min_count) & (fields < n_fields))
        # Frequent IDs side by side share cache lines and pages.
        kept = kept[np.argsort(-trained[kept], kind="stable")]
        features[kept] = SLOTS * n_fields + np.arange(len(kept))
        return cls(keys, features, SLOTS * n_fields + len(kept))

    @classmethod
    def numbering(cls, keys: np.ndarray) -> Vocabulary:
        """One field, in which the key at position p has the feature SLOTS + p."""
        salted = mix_all(keys, np.zeros_like(keys))
        order = np.argsort(salted, kind="stable")
        return cls(salted[order], (SLOTS + order).astype(np.int32), SLOTS + len(keys))

    @cached_property
    def _directory(self) -> tuple[np.ndarray, np.uint64]:
        """Where the keys of each leading run of bits start; about one key a run."""
        bits = max(len(self.keys).bit_length() - 1, 1)
        shift = np.uint64(64 - bits)
        runs = np.bincount((self.keys >> shift).astype(np.int64) + 1, minlength=2**bits + 1)
        return runs.cumsum().astype(np.uint32), shift

    def look_up(self, first_field: int, keys: np.ndarray, features: np.ndarray) -> np.ndarray:
        """For `keys` [fields, rows] of consecutive fields, write the `features` and return the entries, or ABSENT."""
        entries = np.empty(keys.shape, np.int32)
        known = self if len(self.keys) else _NO_MATCH
        _look_up(known.keys, known.features, *known._directory, first_field, keys, entries, features)
        return entries


# The kernel needs an entry to read. No ID is likelier to have this key than to share another ID's.
_NO_MATCH = Vocabulary(np.ones(1, np.uint64), np.zeros(1, np.int32), 0)


@njit(cache=True, nogil=True)
def _look_up(
    known: np.ndarray,
    features: np.ndarray,
    directory: np.ndarray,
    shift: np.uint64,
    first_field: int,
    keys: np.ndarray,
    entries: np.ndarray,
    found: np.ndarray,
) -> None:
    # Several short loops, not one: the cache misses of different rows then overlap, where a branch would stall them.
    rows, last, one = keys.shape[1], np.uint64(len(known) - 1), np.uint64(1)
    wanted = np.empty(rows, np.uint64)
    for column in range(len(keys)):
        field, near = first_field + column, entries[column]
        for row in range(rows):
            wanted[row] = mix(keys[column, row], np.uint64(field))
        for row in range(rows):
            near[row] = directory[wanted[row] >> shift]
        for row in range(rows):
            soon = near[min(row + _ROWS_AHEAD, rows - 1)]
            prefetch(known, soon)
            prefetch(features, soon)
            entry, key = min(np.uint64(near[row]), last), wanted[row]
            for _ in range(3):
                entry = min(entry + np.uint64(known[entry] < key), last)
            while known[entry] < key and entry < last:
                entry += one
            is_known, feature = known[entry] == key, features[entry]
            near[row] = np.int32(entry) if is_known else ABSENT
            feature = feature if is_known else SLOTS * field + UNSEEN_SLOT
            found[column, row] = SLOTS * field + MISSING_SLOT if keys[column, row] == MISSING else feature
