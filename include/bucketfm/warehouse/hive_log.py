"""A model's log and side tables in Hive, read as canonical rows. Nothing here writes to them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any

from bucketfm.errors import BucketfmError
from bucketfm.logs import cells, spelling
from bucketfm.logs.joins import SplitLog, own_columns
from bucketfm.spec import Schema, Spec
from bucketfm.spec.schema import require_columns
from bucketfm.spec.source import fold
from bucketfm.warehouse.hive_catalog import Catalog, Table
from bucketfm.warehouse.hive_text import column_name, literal
from bucketfm.warehouse.templates import render

_KINDS = {
    "integer": r"(tiny|small|big)?int",
    "float": r"float|double",
    "decimal": r"decimal.*",
    "boolean": r"boolean",
    "clock": r"timestamp|date",
    "instant": r"timestamp with local time zone.*",
    "text": r"string|(var)?char.*",
    "texts": r"array<string>",
    "list": r"array<[^<]*>",
    "nested": r".*",
}
_JAVA_TIME = {"%Y": "yyyy", "%y": "yy", "%m": "MM", "%d": "dd", "%H": "HH", "%M": "mm", "%S": "ss", "T": "'T'"}


@dataclass(frozen=True)
class Cell:
    """A table's column, as the template sees it."""

    name: str
    sql: str
    kind: str


def log_table(spec: Spec) -> str:
    return spec.source.table or f"{spec.platform.hive.database}.{spec.name}_log"


def side_table(spec: Spec, index: int) -> str:
    return spec.side_tables[index].table or f"{spec.platform.hive.database}.{spec.name}_side_{index}"


def dayno(day: date) -> int:
    return (day - spelling.EPOCH_DAY).days


class HiveLog:
    def __init__(self, spec: Spec, catalog: Catalog) -> None:
        if spec.source.valid or spec.source.test:
            raise BucketfmError("source.valid and source.test name files, which Hive cannot read. Leave them out.")
        self.spec = spec
        self._catalog = catalog

    @cached_property
    def table(self) -> Table:
        table = self._described(log_table(self.spec))
        if table.days is None:
            raise BucketfmError(f"{table} is not partitioned by dt. The log needs a partition for each day.")
        return table

    @cached_property
    def _sides(self) -> list[Table]:
        return [self._described(side_table(self.spec, index)) for index in range(len(self.spec.side_tables))]

    def days(self, window: Sequence[date] | None) -> list[date]:
        return sorted(day for day in self.table.days or () if window is None or day in window)

    def schema(self) -> Schema:
        columns, header = self.spec.columns, list(self.table.types)
        require_columns([*columns.required, *(side.key for side in self.spec.side_tables)], header, self.table)
        for side, table in zip(self.spec.side_tables, self._sides, strict=True):
            require_columns([side.key], list(table.types), table)
            names = [name for name in table.types if fold(name) not in (fold(side.key), "dt")]
            for name in Schema.of(columns, names).names.values():
                if fold(name) in map(fold, header):
                    raise BucketfmError(
                        f"{table} has a column {name!r}, and so has the log or another side table. "
                        "Rename one of them, or ignore both."
                    )
            header += [name for name in names if fold(name) not in map(fold, header)]
        # A misspelt `ignore` would let a column in. `bucketfm load` checks it too, and then leaves those columns out.
        ignored = [] if any(table.is_ours for table in (self.table, *self._sides)) else columns.ignore
        require_columns([*columns.features, *columns.fixed, *ignored], header, self.table)
        schema = Schema.of(columns, header)
        if not schema.columns:
            raise BucketfmError(f"{self.table} has no column to learn from, besides the label and those ignored.")
        return schema

    def rows(self, schema: Schema, days: Sequence[date], labelled: bool = True, keep: Sequence[str] = ()) -> str:
        """A SELECT of canonical rows, with each row's `problem`, and the columns to `keep` as x0, x1..."""
        return self._render(part="rows", columns=schema.columns, **self._scans(schema, days, labelled, keep))

    def split(self, schema: Schema, days: Sequence[date]) -> SplitLog:
        scans = self._scans(schema, days, True, ())
        own, joins = (self._render(part=part, **scans) for part in ("own", "joins"))
        return SplitLog(own, list(scans["log"]["cells"]), joins)

    def _scans(self, schema: Schema, days: Sequence[date], labelled: bool, keep: Sequence[str]) -> dict[str, Any]:
        table, columns = self.table, self.spec.columns
        sides = [side for index in range(len(self._sides)) if (side := self._side(index, schema, days))["features"]]
        joined = {column for side in sides for column in side["features"]}
        names, key_columns = own_columns(schema, joined, [side["key"] for side in sides])
        own = {column: name for column, name in names.items() if column[0] != "k"}
        needed = [name for name in own.values() if fold(name) not in map(fold, columns.fixed)]
        require_columns(needed, list(table.types), table)
        keys = {column: name for column, name in names.items() if column not in own}
        outcome = [_cell(table, name) for name in columns.outcome if labelled]
        time = _cell(table, columns.time) if columns.time and labelled else None
        scan = self._scan(table, own, keys, days) | {
            "label": outcome[0] if outcome else None,
            "impressions": outcome[1] if len(outcome) > 1 else None,
            "time": time,
            "time_format": time and self._time_format(time),
            "keep": [_cell(table, name) for name in keep],
        }
        return {"log": scan, "sides": sides, "keys": key_columns}

    def side_rows(self, index: int, schema: Schema, days: Sequence[date]) -> tuple[str, list[str]]:
        """A SELECT of the snapshots that `days` read, with the key as `k`; and the canonical columns in it."""
        side = self._side(index, schema, days)
        return self._render(part="snapshot", snapshot=side), list(side["features"])

    def _render(self, **values: Any) -> str:
        timezone = self.spec.source.timezone
        return render("hive_log", "hive", literal=literal, cells=cells, spelling=spelling, timezone=timezone, **values)

    def _described(self, name: str) -> Table:
        table = self._catalog.describe(name)
        if table is None:
            raise BucketfmError(f"Hive has no table {name}. Correct the spec's `table`, or run `bucketfm load`.")
        return table

    def _side(self, index: int, schema: Schema, days: Sequence[date]) -> dict[str, Any]:
        table, key = self._sides[index], self.spec.side_tables[index].key
        features = {
            column: name for column, name in schema.names.items() if table.find(name) and fold(name) != fold(key)
        }
        snapshots = sorted(day for day in table.days or () if day <= max(days))
        if table.days is not None and not snapshots:
            raise BucketfmError(f"{table} has dated snapshots, but none from {max(days)} or before.")
        first = max((day for day in snapshots if day <= min(days)), default=date.min)
        return self._scan(table, features, {"k": key}, [day for day in snapshots if day >= first]) | {"key": key}

    def _scan(
        self, table: Table, features: dict[str, str], keys: dict[str, str], days: Sequence[date]
    ) -> dict[str, Any]:
        if gone := [day for day in days if day not in (table.days or ())]:
            raise BucketfmError(f"{table} has no partition for {gone[0]}. Load that day, then run again.")
        found = {column: _cell(table, name, column[0] == "t") for column, name in (features | keys).items()}
        separators = {fold(name): separator for name, separator in self.spec.columns.tokens.items()}
        return {
            "table": table,
            "features": features,
            "cells": found,
            "separators": {column: separators.get(fold(name)) for column, name in features.items()},
            "days": {spelt: dayno(day) for day, spelt in sorted((table.days or {}).items()) if day in days},
        }

    def _time_format(self, time: Cell) -> str:
        """ISO, EPOCH, SECONDS, or a pattern of Java's."""
        asked = self.spec.columns.time_format
        if time.kind in ("clock", "instant"):
            return spelling.ISO
        if self.table.is_ours and time.kind == "integer":
            return spelling.SECONDS
        if asked in (None, spelling.ISO, spelling.EPOCH, spelling.SECONDS):
            return asked or (spelling.ISO if time.kind == "text" else spelling.EPOCH)
        parts = re.findall(r"%.|.", asked)
        if not all(part in _JAVA_TIME or part in " -/.:_" for part in parts):
            raise BucketfmError(f"columns.time_format: on Hive, {asked!r} may use only %Y %y %m %d %H %M and %S.")
        return "".join(_JAVA_TIME.get(part, part) for part in parts)


def _cell(table: Table, wanted: str, may_be_list: bool = False) -> Cell:
    """A column that the table lacks, as one with a fixed value may, is NULL."""
    name = table.find(wanted)
    if name is None:
        return Cell(wanted, "CAST(NULL AS STRING)", "text")
    kind = next(kind for kind, pattern in _KINDS.items() if re.fullmatch(pattern, table.types[name], re.DOTALL))
    if kind == "nested" or (kind in ("texts", "list") and not may_be_list):
        raise BucketfmError(
            f"{table} holds {name!r} as {table.types[name]}. Ignore it, or name a column of lists in columns.tokens."
        )
    return Cell(name, column_name(name), kind)
