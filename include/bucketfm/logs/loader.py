"""Reads a model's raw files onto its shelf."""

from __future__ import annotations

import logging
import re
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta

import joblib

from bucketfm.errors import BucketfmError
from bucketfm.logs.duck import address, connect, for_thread
from bucketfm.logs.files import Part, complete_parts
from bucketfm.logs.raw import RawFile
from bucketfm.logs.reader import Reader
from bucketfm.logs.shelf import Entry, Piece, Shelf
from bucketfm.logs.spelling import EPOCH_DAY
from bucketfm.run import model_home
from bucketfm.spec import Schema, Spec
from bucketfm.spec.source import SideTable, fold
from bucketfm.storage import Location

logger = logging.getLogger(__name__)

_FILES_AT_ONCE = 4  # They share one memory limit.
_STORED = "read_parquet(?, hive_partitioning = false)"


class Loader:
    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        self.shelf = Shelf(model_home(spec) / "log")
        self._keys = [table.key for table in spec.side_tables]
        self._settings = [
            spec.columns.model_dump(exclude={"fixed"}),
            spec.source.model_dump(include={"timezone", "decimal"}),
        ]

    def log(self, part: Part) -> list[Piece]:
        settings = [self._settings, self.spec.source.header, self._keys]
        return self.shelf.pieces(part, "log", settings, lambda part: self._read(part.files, part.day))

    def side(self, table: SideTable, part: Part) -> list[Piece]:
        settings = [self._settings, table.header]
        return self.shelf.pieces(
            part, f"side {table.key}", settings, lambda part: self._read(part.files, part.day, table)
        )

    def load(self, patterns: Sequence[str], day: date | None = None) -> dict[date, int]:
        """Replace each day that these files hold, or make them all the rows of `day`. Returns the rows of each."""
        found: dict[date, list[Piece]] = defaultdict(list)
        for part in complete_parts(patterns):
            if not (day or part.day or self.spec.columns.time):
                raise BucketfmError(
                    f"{part.location} has no day. Give one with `--date`, or name the time column in the spec."
                )
            for piece in self._read(part.files, day or part.day):
                for own in piece.days:
                    found[own].append(piece)
        if not found:
            raise BucketfmError(f"{', '.join(patterns)} has no rows, so nothing was loaded.")
        for own, pieces in found.items():
            self.shelf.write(own.isoformat(), None, "", pieces)
        self.shelf.tidy()
        return {own: sum(piece.days[own] for piece in found[own]) for own in sorted(found)}

    def loaded(self, window: Sequence[date] | None) -> dict[date, Entry]:
        """The days that `load` put on the shelf."""
        days = [date.fromisoformat(name) for name in self.shelf.names() if "-" in name]
        entries = {day: self.shelf.read(day.isoformat()) for day in days if window is None or day in window}
        return {day: entry for day, entry in entries.items() if entry}

    def _read(self, files: list[Location], day: date | None, table: SideTable | None = None) -> list[Piece]:
        source, columns = self.spec.source, self.spec.columns
        header = table.header if table else source.header
        keys = [table.key] if table else self._keys
        expected = [*(header or []), *keys, *columns.features, *([] if table else columns.required), *columns.ignore]

        def read(location: Location) -> Piece | None:
            with for_thread(shared) as connection:
                if not (file := RawFile.open(connection, location, expected, [header] if header else [])):
                    return None
                names = [name for name in file.names if not table or fold(name) != fold(table.key)]
                schema, is_log = Schema.of(columns, names), table is None
                extra = [key for key in keys if schema.column(key) not in schema.id_columns]
                return self._piece(Reader(connection, file, source, columns, schema, is_log, is_log, extra, day=day))

        # DuckDB reads a compressed file, or a Parquet row group, on one core. A lone file stays where Ctrl-C stops it.
        threads = min(joblib.cpu_count(), _FILES_AT_ONCE)
        with connect(self.shelf.folder, *files) as shared, ThreadPoolExecutor(threads) as pool:
            pieces = list(filter(None, (pool.map if len(files) > 1 else map)(read, files)))
        if pieces:
            logger.info(
                "Loaded %s rows from %s",
                f"{sum(piece.rows for piece in pieces):,}",
                files[0] if len(files) == 1 else files[0].parent,
            )
        return pieces

    def _piece(self, reader: Reader) -> Piece:
        stored = self.shelf.add(reader.copy)
        query = f"SELECT dayno, count(*) FROM {_STORED} GROUP BY ALL ORDER BY ALL"
        counts = reader.connection.execute(query, [address(stored)]).fetchall()
        described = reader.connection.execute(f"DESCRIBE FROM {_STORED}", [address(stored)]).fetchall()
        return Piece(
            file=stored.name,
            origin=reader.file.location.url,
            header=reader.file.names,
            features=reader.schema,
            keys=list(reader.keys),
            integers=[name for name, kind, *_ in described if re.fullmatch(r"[ik]\d+", name) and kind == "BIGINT"],
            rows=sum(rows for _, rows in counts),
            days={EPOCH_DAY + timedelta(dayno): rows for dayno, rows in counts if dayno is not None},
        )
