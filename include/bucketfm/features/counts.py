"""From the warehouse's counts table to a vocabulary and a history."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
from numba import njit

from bucketfm.features.history import CLICKS, IMPRESSIONS, PERIOD, TICKS_PER_DAY, History, as_records
from bucketfm.features.keys import hash_ids, mix_all
from bucketfm.features.vocabulary import Vocabulary
from bucketfm.fm.simd import prefetch

COUNTS_COLUMNS = {
    "field": "INT",
    "first_id": "STRING",
    "second_id": "STRING",
    "period": "INT",
    "clicks": "BIGINT",
    "impressions": "BIGINT",
    "trained": "BIGINT",
    "first_ts": "BIGINT",
}
MAX_ID_FEATURES = 5_000_000
_DAY = 86_400
_ROWS_AHEAD = 16


def read_counts(
    counts: Iterable[pa.RecordBatch], n_fields: int, min_count: int | None, dated: bool
) -> tuple[Vocabulary, History | None]:
    """Fields from `n_fields` on are pairs, which have a history and no feature. The history is None if not counted."""
    batches = [_keyed(batch, n_fields) for batch in counts if len(batch)]
    if not batches:
        return Vocabulary.empty(n_fields), None
    keys, fields, trained, records, times = (np.concatenate(arrays) for arrays in zip(*batches, strict=True))
    del batches
    order = np.argsort(keys)
    keys = keys.take(order)
    firsts = np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1]]))
    trained = np.add.reduceat(trained.take(order), firsts)
    vocabulary = Vocabulary.build(
        keys[firsts], fields.take(order[firsts]), trained, n_fields, min_count or _smallest_min_count(trained)
    )
    if np.isnan(records[:, PERIOD]).all():
        return vocabulary, None
    first_day = int(np.nanmin(records[:, PERIOD])) if dated else None
    records[:, PERIOD] -= first_day or 0
    totals = _totals(records[fields == 0])
    kept = np.empty_like(records)
    starts, first_seen = _by_entry(records, times, order, np.append(firsts, len(order)), kept)
    return vocabulary, History(starts, kept[: starts[-1]], first_seen, totals, first_day)


@njit(cache=True, nogil=True)
def _by_entry(
    records: np.ndarray, times: np.ndarray, order: np.ndarray, bounds: np.ndarray, kept: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A history's starts and first times, and its records in `kept`. Entry e has `order[bounds[e]:bounds[e + 1]]`."""
    starts, first_seen = np.zeros(len(bounds), np.uint32), np.zeros(len(bounds) - 1, np.float32)
    end = 0
    for entry in range(len(first_seen)):
        for at in range(bounds[entry], bounds[entry + 1]):
            row, soon = order[at], order[min(at + _ROWS_AHEAD, len(order) - 1)]
            prefetch(records, soon * records.shape[1])
            prefetch(times, soon)
            period = records[row, PERIOD]
            if np.isnan(period):
                continue
            place = end
            while place > starts[entry] and kept[place - 1, PERIOD] > period:
                _copy_row(kept, place - 1, kept, place)
                place -= 1
            _copy_row(records, row, kept, place)
            if place == starts[entry]:
                first_seen[entry] = period + times[row]
            end += 1
        starts[entry + 1] = end
    return starts, first_seen


@njit(inline="always")
def _copy_row(source: np.ndarray, row: int, target: np.ndarray, place: int) -> None:
    for column in range(source.shape[1]):
        target[place, column] = source[row, column]


def _keyed(batch: pa.RecordBatch, n_fields: int) -> tuple[np.ndarray, ...]:
    fields = np.asarray(batch["field"])
    keys = hash_ids(batch["first_id"])
    is_pair = fields >= n_fields
    if is_pair.any():
        keys = np.where(is_pair, mix_all(keys, hash_ids(batch["second_id"])), keys)
    records = as_records(batch)
    # The time of day, in days. A log with days and no times has none.
    ticks = np.rint((np.asarray(batch["first_ts"]) / _DAY - records[:, PERIOD]) * TICKS_PER_DAY)
    times = np.nan_to_num(ticks / TICKS_PER_DAY).astype(np.float32)
    keys = mix_all(keys, fields.astype(np.uint64))
    return keys, fields.astype(np.int16), np.asarray(batch["trained"]), records, times


def _totals(records_of_one_field: np.ndarray) -> np.ndarray:
    periods = records_of_one_field[:, PERIOD].astype(np.int64)
    return np.stack([np.bincount(periods, records_of_one_field[:, column]) for column in (CLICKS, IMPRESSIONS)], axis=1)


def _smallest_min_count(trained: np.ndarray) -> int:
    """Keep every ID if they fit, and otherwise the most frequent."""
    if len(trained) <= MAX_ID_FEATURES:
        return 1
    return int(np.partition(trained, -MAX_ID_FEATURES - 1)[-MAX_ID_FEATURES - 1]) + 1
