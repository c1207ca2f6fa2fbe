"""Canonical rows as arrays, with every ID turned into its key."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import TypeAlias, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numba import njit

from bucketfm.features.keys import hash_ids, id_values, mix_all
from bucketfm.fm.examples import read_only
from bucketfm.memory import recycled
from bucketfm.spec import Schema
from bucketfm.spec.schema import TOKEN_SEPARATOR

Columns: TypeAlias = pa.Table | pa.RecordBatch | Mapping[str, pa.Array | np.ndarray]
Rows = TypeVar("Rows", pa.Table, pa.RecordBatch)

LATEST = np.iinfo(np.int32).max  # The period of a row that reads all of the history.
MISSING_NUMBER = -np.inf  # Below every threshold, so bins and trees need no case for it.
_LARGEST = 1e37  # LightGBM averages neighbouring values, which must not overflow float32.


@dataclass(frozen=True)
class Tokens:
    """One token column: row r holds `lengths[r]` consecutive `keys`."""

    lengths: np.ndarray
    keys: np.ndarray

    @cached_property
    def starts(self) -> np.ndarray:
        return np.concatenate([[0], self.lengths.cumsum()])

    def take(self, rows: np.ndarray | slice) -> Tokens:
        lengths = self.lengths[rows]
        shifts = self.starts[:-1][rows] - (lengths.cumsum() - lengths)
        return Tokens(lengths, self.keys[np.repeat(shifts, lengths) + np.arange(lengths.sum())])


@dataclass(frozen=True)
class Batch:
    """`ids` is uint64 [columns, rows] and `numbers` float32 [columns, rows].

    The numbers end with the values of the ordered IDs: the ID columns that are also read as numbers.
    `periods` says which history a row reads: its day or, for a training row of a log with no days, its fold.
    """

    ids: np.ndarray
    numbers: np.ndarray
    tokens: list[Tokens]
    periods: np.ndarray

    def __len__(self) -> int:
        return len(self.periods)

    @classmethod
    def of(cls, columns: Columns, schema: Schema, ordered_ids: Sequence[int], period_column: str = "dayno") -> Batch:
        rows = len(columns[schema.columns[0]])
        ids = recycled((len(schema.ids), rows), np.uint64)
        for index, name in enumerate(schema.id_columns):
            ids[index] = hash_ids(columns[name])
        numbers = recycled((len(schema.numbers) + len(ordered_ids), rows), np.float32)
        own = (np.asarray(columns[name], np.float64) for name in schema.number_columns)
        for index, values in enumerate(chain(own, (id_values(columns[f"i{column}"]) for column in ordered_ids))):
            _narrow(read_only(np.ascontiguousarray(values)), numbers[index])
        periods = np.full(rows, LATEST, np.int32)
        if period_column in (columns if isinstance(columns, Mapping) else columns.column_names):
            periods[:] = np.fmin(np.asarray(columns[period_column]), LATEST)
        return cls(ids, numbers, [_split(columns[name]) for name in schema.token_columns], periods)

    def take(self, rows: np.ndarray | slice) -> Batch:
        ids, numbers = (
            np.ascontiguousarray(block[:, rows])
            if isinstance(rows, slice)
            else block.take(rows, 1, recycled((len(block), len(rows)), block.dtype), "wrap")
            for block in (self.ids, self.numbers)
        )
        return Batch(ids, numbers, [tokens.take(rows) for tokens in self.tokens], self.periods[rows])

    def fingerprints(self) -> np.ndarray:
        """A hash of all that each row holds."""
        content = self.periods.astype(np.uint64)
        sums = [np.diff(np.append(np.uint64(0), tokens.keys.cumsum())[tokens.starts]) for tokens in self.tokens]
        for column in (*self.ids, *self.numbers.view(np.uint32), *sums):
            content = mix_all(content, column.astype(np.uint64, copy=False))
        return content

    def pair_keys(self, pairs: list[tuple[int, int]]) -> np.ndarray:
        """uint64 [pairs, rows]."""
        return np.array([mix_all(self.ids[first], self.ids[second]) for first, second in pairs])


@njit(cache=True, nogil=True)
def _narrow(values: np.ndarray, narrowed: np.ndarray) -> None:
    for row in range(len(values)):
        narrowed[row] = MISSING_NUMBER if np.isnan(values[row]) else min(max(values[row], -_LARGEST), _LARGEST)


def with_text_ids(rows: Rows, schema: Schema) -> Rows:
    """The rows as users see them, whichever ID columns the warehouse held as integers."""
    ids = set(schema.id_columns)
    return rows.cast(pa.schema([field.with_type(pa.string()) if field.name in ids else field for field in rows.schema]))


def _split(cells: pa.Array) -> Tokens:
    lists = pc.split_pattern(pa.array(cells, pa.string()) if isinstance(cells, np.ndarray) else cells, TOKEN_SEPARATOR)
    return Tokens(np.asarray(pc.list_value_length(lists).fill_null(0), np.int64), hash_ids(pc.list_flatten(lists)))
