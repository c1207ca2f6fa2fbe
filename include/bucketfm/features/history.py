"""What was known of each ID before a row's day: the trees' inputs.

An ID's lift is (clicks + k) / (expected clicks + k), where the expectation comes from the whole log's click rate in
the same periods. Counting the prior k in clicks makes it suit any click rate, and an unknown ID has a lift of 1.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from numba import njit

from bucketfm.features.batch import LATEST, MISSING_NUMBER
from bucketfm.fm.simd import prefetch

FOLDS = 10
TICKS_PER_DAY = 1024  # The steps in which a first time is kept.
RECORD_COLUMNS = ("period", "clicks", "impressions")
PERIOD, CLICKS, IMPRESSIONS = range(3)
COUNT, LIFT, AGE, RECENT_COUNT, RECENT_LIFT = range(5)  # The inputs of a field. Without days, only the first two.
# A running record keeps a record's columns as sums, with the lift in place of the clicks, and adds these.
_LIFT = CLICKS
_FIRST_SEEN, _RECENT_CLICKS, _RECENT_IMPRESSIONS, _RECENT_EXPECTED, _KNOWN_WIDTH = range(3, 8)
_PRIOR_CLICKS = 8.0
_DAILY_DECAY = 0.3
_ROWS_AHEAD = 32


@dataclass(frozen=True)
class History:
    """Entry e owns `records[starts[e]:starts[e + 1]]`, one for each period in which it appears, oldest first.

    `totals` holds each period's clicks and impressions. Periods are days from `first_day`, or folds if that is None.
    `first_seen[e]` is on the same scale, with the time of day as its fraction.
    """

    starts: np.ndarray
    records: np.ndarray
    first_seen: np.ndarray
    totals: np.ndarray
    first_day: int | None

    @property
    def width(self) -> int:
        """How many inputs describe one field."""
        return 2 if self.first_day is None else 5

    def describe(self, entries: np.ndarray, periods: np.ndarray, inputs: np.ndarray) -> None:
        """Fill `inputs`, float32 [fields, width, rows], from vocabulary `entries` [fields, rows]."""
        if self.first_day is None:
            _from_other_folds(self.starts, self.records, self.totals, entries, periods, inputs)
        else:
            # Any day past the table reads it as the first such day does, so an old model's inputs do not drift.
            days = np.minimum(periods.astype(np.int64) - self.first_day, len(self.totals))
            _from_earlier_days(self.starts, self._running, self._fading, entries, days, inputs)

    @cached_property
    def _fading(self) -> np.ndarray:
        return np.cumprod([1.0] + [_DAILY_DECAY] * len(self.totals))

    @cached_property
    def _running(self) -> np.ndarray:
        # Made here, because NumPy asks for huge pages and Numba does not. Random reads are then quicker.
        known = np.zeros((len(self.records) + 1, _KNOWN_WIDTH), np.float32)
        _accumulate(self.starts, self.records, self.first_seen, self.totals, self._fading, known)
        return known


def as_records(rows: pa.Table | pa.RecordBatch) -> np.ndarray:
    """float32 [rows, RECORD_COLUMNS], with NaN for null."""
    return np.stack([np.asarray(rows[name]) for name in RECORD_COLUMNS], axis=1, dtype=np.float32)


@njit(inline="always")
def _find_spans(starts: np.ndarray, records: np.ndarray, entries: np.ndarray, spans: np.ndarray) -> None:
    """Each row's first and end record. A loop of its own lets the cache misses overlap."""
    for row in range(len(entries)):
        prefetch(starts, entries[min(row + _ROWS_AHEAD, len(entries) - 1)])
        spans[row, 0], spans[row, 1] = starts[max(entries[row], 0)], starts[entries[row] + 1]
        prefetch(records, np.int64(spans[row, 1]) * records.shape[1])


@njit(cache=True, nogil=True, error_model="numpy")
def _from_other_folds(
    starts: np.ndarray,
    records: np.ndarray,
    totals: np.ndarray,
    entries: np.ndarray,
    folds: np.ndarray,
    inputs: np.ndarray,
) -> None:
    spans = np.empty((entries.shape[1], 2), np.uint32)
    # The rate leaves out the row's own fold too. The last one is for rows that belong to none.
    rates = np.empty(len(totals) + 1)
    for fold in range(len(rates)):
        clicks = impressions = 0.0
        for other in range(len(totals)):
            if other != fold:
                clicks, impressions = clicks + totals[other, 0], impressions + totals[other, 1]
        rates[fold] = clicks / max(impressions, 1)
    for field in range(len(entries)):
        _find_spans(starts, records, entries[field], spans)
        for row in range(len(spans)):
            clicks = impressions = 0.0
            for at in range(spans[row, 0], spans[row, 1]):
                if records[at, PERIOD] != folds[row]:
                    clicks += records[at, CLICKS]
                    impressions += records[at, IMPRESSIONS]
            # A row that is scored sees one fold more than a training row did.
            inputs[field, COUNT, row] = impressions * (1 - 1 / FOLDS if folds[row] == LATEST else 1)
            expected = impressions * rates[min(folds[row], len(totals))]
            inputs[field, LIFT, row] = (clicks + _PRIOR_CLICKS) / (expected + _PRIOR_CLICKS)


@njit(cache=True, nogil=True, error_model="numpy")
def _accumulate(
    starts: np.ndarray,
    records: np.ndarray,
    first_seen: np.ndarray,
    totals: np.ndarray,
    fading: np.ndarray,
    known: np.ndarray,
) -> None:
    """For each record, write all that is `known` of its entry at the end of its day. Row 0 is for knowing nothing."""
    known[0, _LIFT], known[0, _FIRST_SEEN] = 1, -MISSING_NUMBER
    for entry in range(len(starts) - 1):
        clicks = impressions = expected = recent_clicks = recent_impressions = recent_expected = 0.0
        last = 0
        for at in range(starts[entry], starts[entry + 1]):
            period = int(records[at, PERIOD])
            expected_now = records[at, IMPRESSIONS] * totals[period, 0] / totals[period, 1]
            clicks, impressions = clicks + records[at, CLICKS], impressions + records[at, IMPRESSIONS]
            expected += expected_now
            recent_clicks = recent_clicks * fading[period - last] + records[at, CLICKS]
            recent_impressions = recent_impressions * fading[period - last] + records[at, IMPRESSIONS]
            recent_expected = recent_expected * fading[period - last] + expected_now
            last = period
            state = known[at + 1]
            state[PERIOD], state[IMPRESSIONS], state[_FIRST_SEEN] = period, impressions, first_seen[entry]
            state[_LIFT] = (clicks + _PRIOR_CLICKS) / (expected + _PRIOR_CLICKS)
            state[_RECENT_CLICKS], state[_RECENT_IMPRESSIONS] = recent_clicks, recent_impressions
            state[_RECENT_EXPECTED] = recent_expected


@njit(cache=True, nogil=True, error_model="numpy")
def _from_earlier_days(
    starts: np.ndarray, known: np.ndarray, fading: np.ndarray, entries: np.ndarray, days: np.ndarray, inputs: np.ndarray
) -> None:
    spans, prior = np.empty((entries.shape[1], 2), np.uint32), np.float32(_PRIOR_CLICKS)
    for field in range(len(entries)):
        _find_spans(starts, known, entries[field], spans)
        for row in range(len(spans)):
            at, day = np.int64(spans[row, 1]), days[row]
            while at > spans[row, 0] and known[at, PERIOD] >= day:
                at -= 1
            at *= at > spans[row, 0]
            weight = np.float32(fading[max(day - 1 - int(known[at, PERIOD]), 0)])
            inputs[field, COUNT, row] = known[at, IMPRESSIONS]
            inputs[field, LIFT, row] = known[at, _LIFT]
            inputs[field, AGE, row] = np.float32(day) - known[at, _FIRST_SEEN]
            inputs[field, RECENT_COUNT, row] = weight * known[at, _RECENT_IMPRESSIONS]
            clicks, expected = weight * known[at, _RECENT_CLICKS], weight * known[at, _RECENT_EXPECTED]
            inputs[field, RECENT_LIFT, row] = (clicks + prior) / (expected + prior)
