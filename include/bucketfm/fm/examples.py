"""Encoded rows: the feature that each field takes, with the label and how often the row occurred."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numba import njit

from bucketfm.fm.simd import prefetch
from bucketfm.memory import recycled

_AHEAD = 512


def cast_fields(instance: object, **dtypes: type) -> None:
    """Give a frozen dataclass's arrays the one layout that the kernels are compiled for. Copies only if it must."""
    for name, dtype in dtypes.items():
        object.__setattr__(instance, name, np.ascontiguousarray(getattr(instance, name), dtype))


def read_only(array: np.ndarray) -> np.ndarray:
    """Numba compiles apart for writable arrays and for read-only ones, such as Arrow's. This spares one of the two."""
    view = array.view()
    view.flags.writeable = False
    return view


@dataclass(frozen=True)
class Bags:
    """The features of multi-valued fields. Row r holds entries `starts[r]:starts[r + 1]`."""

    starts: np.ndarray  # int64[n + 1], from 0
    features: np.ndarray  # int32[entries]
    values: np.ndarray  # float32[entries]

    def __post_init__(self) -> None:
        cast_fields(self, starts=np.int64, features=np.int32, values=np.float32)
        in_order = self.starts[0] == 0 and (self.starts[1:] >= self.starts[:-1]).all()
        if not (in_order and self.starts[-1] == len(self.features) == len(self.values)):
            raise ValueError("the starts of bags must rise from 0 to the number of entries")

    def take(self, rows: np.ndarray | slice) -> Bags:
        sizes = np.diff(self.starts)[rows]
        starts = np.concatenate([[0], np.cumsum(sizes)])
        entries = np.repeat(self.starts[:-1][rows] - starts[:-1], sizes) + np.arange(starts[-1])
        return Bags(starts, self.features[entries], self.values[entries])

    @staticmethod
    def concat(parts: Sequence[Bags]) -> Bags:
        return Bags(
            np.concatenate([[0], *(np.diff(part.starts) for part in parts)]).cumsum(),
            np.concatenate([part.features for part in parts]),
            np.concatenate([part.values for part in parts]),
        )


_NO_BAGS = (np.empty(0, np.int64), np.empty(0, np.int32), np.empty(0, np.float32))


def kernel_arrays(features: np.ndarray, bags: Bags | None) -> list[np.ndarray]:
    """Features, then the bags' starts, features and values, as kernels take them. Without bags, starts is empty."""
    if bags is not None and len(bags.starts) != len(features) + 1:
        raise ValueError(f"{len(features)} rows came with {len(bags.starts) - 1} bags")
    in_bags = _NO_BAGS if bags is None else (bags.starts, bags.features, bags.values)
    return [read_only(array) for array in (np.ascontiguousarray(features, np.int32), *in_bags)]


@dataclass(frozen=True)
class Examples:
    features: np.ndarray  # int32[n, fields]; each has the value 1
    labels: np.ndarray  # uint8[n]
    counts: np.ndarray  # int32[n]
    bags: Bags | None = None

    def __post_init__(self) -> None:
        cast_fields(self, features=np.int32, labels=np.uint8, counts=np.int32)
        if self.features.ndim != 2 or not len(self.features) == len(self.labels) == len(self.counts):
            raise ValueError("examples need a matrix of features, and one label and count for each of its rows")

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: np.ndarray | slice) -> Examples:
        """The rows picked by indices, a mask or a slice."""
        bags = self.bags.take(rows) if self.bags else None
        return Examples(self.features[rows], self.labels[rows], self.counts[rows], bags)

    @staticmethod
    def concat(parts: Sequence[Examples]) -> Examples:
        return _joined(parts, np.concatenate([part.features for part in parts]))


def renumbered(parts: Sequence[Examples], places: np.ndarray) -> Examples:
    """The parts' rows together, with `places[f]` for each feature f. `places` is int32, and covers every feature."""
    features, first = recycled((sum(map(len, parts)), parts[0].features.shape[1]), np.int32), 0
    for part in parts:
        _look_up(places, read_only(part.features.ravel()), features[first : first + len(part)].ravel())
        first += len(part)
    joined = _joined(parts, features)
    return replace(joined, bags=joined.bags and replace(joined.bags, features=places[joined.bags.features]))


def _joined(parts: Sequence[Examples], features: np.ndarray) -> Examples:
    labels, counts = np.concatenate([part.labels for part in parts]), np.concatenate([part.counts for part in parts])
    bags = Bags.concat([part.bags for part in parts if part.bags]) if parts[0].bags else None
    return Examples(features, labels, counts, bags)


@njit(cache=True, nogil=True)
def _look_up(places: np.ndarray, features: np.ndarray, found: np.ndarray) -> None:
    """NumPy would first copy the features to int64, and then wait for each rare one's place."""
    last = len(features) - 1
    for at in range(len(features)):
        prefetch(places, features[np.uint64(min(at + _AHEAD, last))])
        found[at] = places[np.uint32(features[at])]
