"""A raw file as canonical rows: one DuckDB pass that converts every cell, and stops at the first that it cannot."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from bucketfm.errors import BucketfmError
from bucketfm.logs import cells, spelling
from bucketfm.logs.duck import PARQUET, address
from bucketfm.logs.raw import SAMPLE_ROWS, RawFile, explained
from bucketfm.spec.schema import Schema, require_columns
from bucketfm.spec.source import Columns, Source, fold
from bucketfm.warehouse.templates import render

BATCH_ROWS = 1 << 16

_KINDS = {
    "list": r".*\[\d*\]",
    "nested": r"(STRUCT|MAP|UNION).*",
    "integer": r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER",
    "float": r"FLOAT|DOUBLE",
    "decimal": r"DECIMAL.*",
    "boolean": r"BOOLEAN",
    "instant": r"TIMESTAMP.* WITH TIME ZONE|TIMESTAMPTZ.*",
    "clock": r"TIMESTAMP.*|DATE",
    "text": r".*",
}
_FITS_BIGINT = re.compile(r"U?(TINYINT|SMALLINT|INTEGER)|BIGINT")
_INTEGER_OR_EMPTY = re.compile(r"((0|-?[1-9][0-9]{0,17})(\.0)?)?")


@dataclass(frozen=True)
class Cell:
    """A raw column, as the template sees it."""

    name: str
    sql: str
    kind: str
    item_kind: str
    fits_bigint: bool


@dataclass(frozen=True)
class Reader:
    """Gives `schema.columns`, then `k0..` for the `keys`, `x0..` for the raw columns to `keep`, `ts` and `dayno`.

    A `labelled` file is a log to learn from: it also gives `clicks` and `impressions`, and each row needs its time.
    """

    connection: duckdb.DuckDBPyConnection
    file: RawFile
    source: Source
    columns: Columns
    schema: Schema
    labelled: bool = False
    timed: bool = True
    keys: Sequence[str] = ()
    keep: Sequence[str] = ()
    day: date | None = None

    def batches(self) -> Iterator[pa.RecordBatch]:
        """The rows in file order, in at least one batch. `blank` marks those that hold only separators."""
        self.file.check_end()
        done = 0
        with explained(self.file.location):
            for strict in self._modes():
                try:
                    rows = self.connection.sql(
                        self._select(strict) + (f" OFFSET {done}" if done else "")
                    ).to_arrow_reader(BATCH_ROWS)
                    for batch in rows:
                        if batch["problem"].null_count < len(batch):
                            row = pc.index(batch["problem"].is_valid(), True).as_py()
                            raise BucketfmError(f"{self.file.place(done + row)}: {batch['problem'][row]}")
                        done += len(batch)
                        yield batch.filter(batch["filled"]) if batch["filled"].false_count else batch
                    if not done:
                        yield pa.RecordBatch.from_pylist([], rows.schema)
                    return
                except (duckdb.Error, OSError) as error:
                    if strict or not _has_line_break(error):
                        raise

    def copy(self, target: Path) -> None:
        """Write the rows to a Parquet file, on all cores.

        A column of IDs that are all integers is written as BIGINT, which is quicker than text in every later pass.
        """
        self.file.check_end()
        with explained(self.file.location):
            try:
                self._copy(target, [column for column, cell in self._roles["ids"].items() if self._has_integers(cell)])
            except duckdb.Error as error:
                if "not an integer" not in str(error):
                    raise
                self._copy(target, [])

    def _copy(self, target: Path, integers: list[str]) -> None:
        try:
            self._scanned(lambda strict: self.connection.execute(self._select(strict, str(target), integers)))
        except duckdb.Error as error:
            if "bad row" not in str(error):
                raise
            for _ in self.batches():  # Only a scan in order knows the line.
                pass
            # No row is bad, so a thread of the lenient scan began inside a quoted cell.
            self.connection.execute(self._select(True, str(target), integers))

    def _scanned(self, query: Callable[[bool], Any]) -> Any:
        for strict in self._modes():
            try:
                return query(strict)
            except duckdb.Error as error:
                if strict or not _has_line_break(error):
                    raise
        return None

    def _modes(self) -> list[bool]:
        """Whether to scan strictly, in the order to try. sql/scan.sql says how the two differ."""
        return [True] if self.file.may_end_in_quotes() else [False, True]

    def _select(self, strict: bool, target: str | None = None, integers: Sequence[str] = ()) -> str:
        self.connection.execute("SET TimeZone = ?", [self.source.timezone])
        scan = self._scan(strict)
        return render("read", "duckdb", scan=scan, strict=strict, target=target, integers=integers, **self._roles)

    def _scan(self, strict: bool) -> str:
        return render("scan", "duckdb", file=self.file, path=address(self.file.location), strict=strict, cells=cells)

    @cached_property
    def _roles(self) -> dict[str, Any]:
        columns, names = self.columns, self.schema.names
        for wanted in ([*(columns.required if self.labelled else []), *self.keys], names.values(), self.keep):
            require_columns(wanted, self.file.names, self.file.location)
        ids = {column: self._cell(names[column]) for column in self.schema.id_columns}
        ids |= {f"k{index}": self._cell(key) for index, key in enumerate(self.keys)}
        numbers = {column: self._cell(names[column]) for column in self.schema.number_columns}
        outcome = [self._cell(name) for name in columns.outcome if self.labelled]
        separators = {fold(name): separator for name, separator in columns.tokens.items()}
        has_time = self.timed and columns.time and self.file.index(columns.time) is not None
        time = self._cell(columns.time) if has_time and columns.time else None
        for cell in (*ids.values(), *numbers.values(), *outcome):
            if cell.kind in ("list", "nested"):
                raise BucketfmError(
                    f"{self.file.location}: the column {cell.name!r} holds lists or records. "
                    "Ignore it, or name a column of lists under the spec's `columns.tokens`."
                )
        return {
            "file": self.file,
            "ids": ids,
            "numbers": numbers,
            "tokens": {
                column: (self._cell(names[column]), separators[fold(names[column])])
                for column in self.schema.token_columns
            },
            "keep": [self._cell(name) for name in self.keep],
            "label": outcome[0] if outcome else None,
            "impressions": outcome[1] if len(outcome) > 1 else None,
            "no_click": self._no_click(outcome[0]) if len(outcome) == 1 else None,
            "time": time,
            "time_format": time and self._time_format(time),
            "utc": self.source.timezone == "UTC",
            "dayno": self.day and (self.day - spelling.EPOCH_DAY).days,
            "decimal": self.source.decimal or self._decimal_mark([*numbers.values(), *outcome], [*ids.values()]),
            "cells": cells,
            "parquet": PARQUET,
            "spelling": spelling,
        }

    def _cell(self, name: str) -> Cell:
        index = self.file.index(name)
        assert index is not None
        declared = self.file.types[index]
        item_kind = kind_of(declared.rpartition("[")[0])
        return Cell(name, f"c{index}", kind_of(declared), item_kind, bool(_FITS_BIGINT.fullmatch(declared)))

    def _sample(self, cell: Cell) -> list[str]:
        if self.file.format == "csv":
            return [row[int(cell.sql[1:])] for row in self.file.sample]
        query = f"SELECT coalesce(CAST({cell.sql} AS VARCHAR), '') FROM {self._scan(False)} LIMIT {SAMPLE_ROWS}"
        return [value for (value,) in self.connection.execute(query).fetchall()]

    def _has_integers(self, cell: Cell) -> bool:
        """A guess from the type or the first rows. `copy` checks every row."""
        return cell.fits_bigint or all(_INTEGER_OR_EMPTY.fullmatch(value) for value in self._sample(cell))

    def _no_click(self, label: Cell) -> int | None:
        """Whether non-clicks are 0 or -1. A file with both has a third class, such as "unknown"."""
        marks = (re.fullmatch(r"(0|-1)([.,]0*)?", value.strip()) for value in self._sample(label))
        return next((int(mark[1]) for mark in marks if mark), None)

    def _decimal_mark(self, numbers: list[Cell], ids: list[Cell]) -> str | None:
        if self.file.format != "csv":
            return None
        values = [value for cell in numbers for value in self._sample(cell)]
        if self.file.separator == ";":
            values += [value for cell in ids for value in self._sample(cell) if re.fullmatch(r"-?\d+,\d\d?", value)]
        return spelling.decimal_mark(values, self.file.separator, str(self.file.location))

    def _time_format(self, time: Cell) -> str:
        if self.columns.time_format or time.kind in ("instant", "clock"):
            return self.columns.time_format or spelling.ISO
        sample, origin = self._sample(time), str(self.file.location)
        formats = spelling.time_formats(sample, origin)
        if len(formats) > 1:
            # Only a day past the 12th tells 01/02 from 02/01, and it may be anywhere in the file.
            counts = ", ".join([f"count(try_strptime(trim(CAST({time.sql} AS VARCHAR)), ?))"] * len(formats))
            fitting = self._scanned(
                lambda strict: self.connection.execute(
                    f"SELECT {counts} FROM {self._scan(strict)}", formats
                ).fetchall()[0]
            )
            formats = [form for form, count in zip(formats, fitting, strict=True) if count == max(fitting)]
        return spelling.only_format(formats, sample, origin)


def kind_of(declared: str) -> str:
    return next(kind for kind, pattern in _KINDS.items() if re.fullmatch(pattern, declared, re.DOTALL))


def _has_line_break(error: Exception) -> bool:
    return "quoted new lines" in str(error)
