"""The working tables of one run, each written from the SQL template of its name."""

import math
from datetime import date
from itertools import pairwise
from typing import Any

import pyarrow as pa

from bucketfm.errors import BucketfmError
from bucketfm.features.counts import COUNTS_COLUMNS
from bucketfm.features.history import FOLDS
from bucketfm.spec import Schema
from bucketfm.storage import Location
from bucketfm.warehouse.base import Warehouse
from bucketfm.warehouse.split import DRAWS, Split
from bucketfm.warehouse.templates import render

# The most rows of (non-clicks, clicks) in each sample.
TRAIN_SAMPLE = (200_000, 100_000)
VALID_SAMPLE = (400_000, 100_000)
_STRATA = [("click", 1), ("nonclick", 0), ("valid", 1), ("valid", 0), ("test", 1), ("test", 0)]
_FEATURE_TYPES = {"i": "ID", "n": "DOUBLE", "t": "STRING"}
_PIECES = 200  # Identical rows, or the impressions of a counted one, are stored as about this many rows at most.
_REDRAWS = 20
_SLICE_ROWS = 4_000_000
_MAX_SLICES = 32  # Or up to twice as many. Each may scan a file that is not in order of time again.


class WorkingTables:
    def __init__(self, warehouse: Warehouse, schema: Schema, days: list[date]) -> None:
        self._warehouse = warehouse
        self._schema = schema
        self._days = days
        self._last_days: list[int] = []
        self._row_columns = {
            "clicked": "INT",
            "n": "BIGINT",
            "ts": "BIGINT",
            "dayno": "INT",
            "period": "INT",
            "draw": "INT",
        }
        self._row_columns |= {name: _FEATURE_TYPES[name[0]] for name in schema.columns}

    def _write(
        self, name: str, columns: dict[str, str], partition_by: tuple[str, ...] = (), by_day: str = "", **values: Any
    ) -> Location:
        rows = self._warehouse.table("rows")
        select = render(name, self._warehouse.dialect, schema=self._schema, rows=rows, **values)
        return self._warehouse.write(name, select, columns, partition_by, self._slices(by_day) if by_day else ())

    def _slices(self, column: str) -> list[str]:
        if not self._last_days:
            return []
        between = [f"{column} > {low} AND {column} <= {high}" for low, high in pairwise(self._last_days)]
        return [f"{column} <= {self._last_days[0]}", *between, f"{column} > {self._last_days[-1]}", f"{column} IS NULL"]

    def timeline(self) -> pa.Table:
        columns = {
            "given": "STRING",
            "dayno": "INT",
            "minute_start": "BIGINT",
            "clicks": "BIGINT",
            "impressions": "BIGINT",
        }
        timeline = self._write("timeline", columns, log=self._warehouse.log(Schema(), self._days)).dataset().to_table()
        self._last_days = _last_days_of_slices(timeline)
        return timeline

    def deal(self, split: Split, buckets: int, shards: int, seed: int, last_day: int | None) -> list[dict[str, Any]]:
        """Write `rows`, and return the size of each part, bucket and label."""
        for attempt in range(_REDRAWS):
            self._write(
                "rows",
                self._row_columns | {"part": "STRING", "bucket": "INT"},
                ("part", "bucket"),
                by_day="dayno",
                log=self._warehouse.split_log(self._schema, self._days),
                cuts={part: cut.redrawn(attempt) for part, cut in split.cuts.items()},
                buckets=buckets,
                max_pieces=math.ceil(_PIECES / buckets) * buckets,
                shards=shards,
                seed=seed,
                last_day=last_day,
                draws=DRAWS,
                folds=FOLDS,
            )
            sizes = self._sizes()
            found = {(size["part"], size["clicked"]) for size in sizes}
            lacking = [stratum for stratum in _STRATA if stratum not in found]
            # On a tiny log a hashed share can miss every click by chance. Another draw mends that, and nothing else.
            if not lacking or not all(part in split.cuts and split.cuts[part].below for part, _ in lacking):
                break
        if lacking:
            part, clicked = lacking[0]
            raise BucketfmError(
                f"the {part if part in ('valid', 'test') else 'training'} rows hold no "
                f"{'clicks' if clicked else 'non-clicks'}. Train, valid and test each need both: give more rows."
            )
        if sum(size["part"] == "nonclick" for size in sizes) < buckets:
            raise BucketfmError(
                f"about {split.non_clicks:.0f} non-clicks are too few to fill {buckets} buckets. Ask for fewer buckets."
            )
        return sizes

    def _sizes(self) -> list[dict[str, Any]]:
        columns = {"part": "STRING", "bucket": "INT", "clicked": "INT"}
        columns |= dict.fromkeys(("stored_rows", "impressions", "first_ts", "last_ts"), "BIGINT")
        return self._write("sizes", columns).dataset().to_table().sort_by("bucket").to_pylist()

    def sample(self, sizes: list[dict[str, Any]]) -> None:
        strata = []
        for part, clicked in _STRATA:
            if part != "test":
                stored = sum(
                    size["stored_rows"] for size in sizes if (size["part"], size["clicked"]) == (part, clicked)
                )
                limit = (VALID_SAMPLE if part == "valid" else TRAIN_SAMPLE)[clicked]
                strata.append({"part": part, "clicked": clicked, "every": math.ceil(stored / limit)})
        self._write("sample", self._row_columns | {"part": "STRING"}, ("part",), strata=strata)

    def counts(self, history: bool, pairs: list[tuple[int, int]]) -> None:
        ids = self._schema.id_columns
        fields = [[column] for column in ids + self._schema.token_columns] + [[ids[a], ids[b]] for a, b in pairs]
        if fields:
            self._write("counts", COUNTS_COLUMNS, by_day="period" if history else "", fields=fields, history=history)


def _last_days_of_slices(timeline: pa.Table) -> list[int]:
    """Where to cut the log into runs of days that can each be grouped in memory."""
    days = timeline.group_by("dayno").aggregate([("impressions", "sum")]).drop_null().sort_by("dayno").to_pydict()
    limit = max(_SLICE_ROWS, sum(days["impressions_sum"]) / _MAX_SLICES)
    last_days, taken = [], 0
    for index, rows in enumerate(days["impressions_sum"]):
        if taken and taken + rows > limit:
            last_days.append(days["dayno"][index - 1])
            taken = 0
        taken += rows
    return last_days
