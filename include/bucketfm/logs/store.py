"""The embedded log: a model's source, loaded once and read as canonical rows."""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Sequence
from datetime import date

from bucketfm.errors import BucketfmError
from bucketfm.logs.duck import connect
from bucketfm.logs.files import Part, complete_parts, find_parts, unfinished
from bucketfm.logs.joins import SplitLog, own_columns
from bucketfm.logs.loader import Loader
from bucketfm.logs.shelf import Piece, feature_names
from bucketfm.logs.sides import Side
from bucketfm.logs.spelling import EPOCH_DAY
from bucketfm.spec import Schema, Spec
from bucketfm.spec.schema import may_be_id, require_columns
from bucketfm.spec.source import fold
from bucketfm.storage import Location
from bucketfm.warehouse.templates import render

logger = logging.getLogger(__name__)

# The pieces that hold each day's rows, oldest first. The day is None in a log without days.
Days = dict[date | None, list[Piece]]


class LogStore:
    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        self.loader = Loader(spec)
        self.broken: dict[date, str] = {}
        """Why each unreadable day was left out of a window."""

    def ready(self, day: date) -> bool:
        """Whether the day is there to be read. Only a file outside any partition has to be loaded to know."""
        if self.was_loaded(day):
            return True
        parts = self._parts([day])
        if any(part.day for part in parts) or not self.spec.columns.time:
            return bool(parts) and all(part.complete for part in parts)
        return any(day in piece.days for part in parts for piece in self.loader.log(part))

    def was_loaded(self, day: date) -> bool:
        """Whether `bucketfm load` has replaced this day since the source last did."""
        entry = self.loader.loaded([day]).get(day)
        return entry is not None and not any(
            part.day or any(day in piece.days for piece in self.loader.log(part))
            for part in self._parts([day])
            if part.complete and part.modified > entry.loaded_at
        )

    def days(self, window: Sequence[date] | None) -> list[date]:
        """The complete days of the window, or of the whole log. A broken day is an error only if it is the last."""
        for part in self._parts(window):
            if window is None and not part.complete:
                logger.warning("Left out: %s", unfinished(part))
        return [day for day in self._find(window, lenient=True) if day]

    def schema(self, days: Sequence[date]) -> Schema:
        """The features of the last day that has a file. Earlier days may lack some: there they are missing values."""
        latest = next(filter(None, reversed(self._find(days or None).values())), None)
        if not latest:
            raise BucketfmError(f"{self._origin} has no rows" + (f" for {max(days)}." if days else ": it is empty."))
        features = feature_names(latest)
        for piece in latest + [piece for pieces in self._given().values() for piece in pieces]:
            require_columns(features, piece.header, piece.origin)
        header = latest[0].header
        for side in self._sides(days[-1:]):
            added = feature_names(side.latest)
            if shared := [name for name in added if fold(name) in map(fold, features)]:
                raise BucketfmError(
                    f"{side.latest[0].origin} has a column {shared[0]!r}, and so has the log or another side table. "
                    "Rename one of them, or ignore both."
                )
            features, header = features + added, header + side.latest[0].header
        columns = self.spec.columns
        # In a log of daily files, an ignored column may have been retired. Elsewhere its name is a slip.
        ignored = filter(may_be_id, columns.ignore) if len(latest[0].days) != 1 else []
        named = [*columns.features, *columns.fixed, *ignored]
        require_columns(named, list({fold(name): name for name in header}.values()), latest[0].origin)
        if not features:
            raise BucketfmError(f"{latest[0].origin} has no column to learn from: all are the label, or ignored.")
        return Schema.of(columns, features)

    def log(self, schema: Schema, days: Sequence[date]) -> str:
        """A SELECT of the canonical rows of `days`, or of all, and of the given valid and test sets."""
        log = self.split_log(schema, days)
        columns = ["clicks", "impressions", "ts", "own.dayno", "given", *schema.columns]
        return f"SELECT {', '.join(columns)} FROM ({log.own}) own {log.joins}"

    def split_log(self, schema: Schema, days: Sequence[date]) -> SplitLog:
        found = self._find(days or None)
        if gone := [day for day in days if day not in found]:
            raise OSError(f"the log of {gone[0]} was removed or is being rewritten. Try again once it is complete.")
        sides = [side for side in self._sides(days) if side.names(schema)]
        joined = {column for side in sides for column in side.names(schema)}
        names, keys = own_columns(schema, joined, [side.key for side in sides])

        shelf = self.loader.shelf
        scans = [("", only, scan) for only, own in _by_days_read(found).items() for scan in shelf.scans(own, names)]
        scans += [(given, (), scan) for given, own in self._given().items() for scan in shelf.scans(own, names)]
        if not scans:
            raise BucketfmError(f"{self._origin} has no rows" + (f" for {max(days)}." if days else ": it is empty."))
        joins = []
        for side, key in zip(sides, keys, strict=True):
            in_side = all("k" in scan.integers for scan in side.scans(schema))
            joins.append((side, key, in_side and all(key in scan.integers for *_, scan in scans)))
        own, joining = (
            render("log", "duckdb", part=part, scans=scans, joins=joins, schema=schema) for part in ("own", "joins")
        )
        return SplitLog(own, list(names), joining)

    def keep_side_tables(self, schema: Schema, days: Sequence[date], folder: Location) -> None:
        """Write each side table as of the last day to `folder/<index>/`: its key as `k`, and its canonical columns."""
        for index, side in enumerate(self._sides(days[-1:])):
            with connect(side.shelf.folder) as connection:
                rows = connection.sql(
                    render("log", "duckdb", part="snapshot", side=side, schema=schema)
                ).to_arrow_table()
            (folder / f"{index}/rows.parquet").write_table(rows)

    @property
    def _origin(self) -> str:
        return ", ".join(self.spec.source.files) or f"the log of {self.spec.name}"

    def _sides(self, days: Sequence[date]) -> list[Side]:
        return [Side.open(self.loader, table, days) for table in self.spec.side_tables]

    def _parts(self, window: Sequence[date] | None) -> list[Part]:
        """The source's parts, without those that a pattern shares with the given valid or test set."""
        source = self.spec.source
        parts = find_parts(source.files, window)
        held_out = {part.location for part in find_parts([given for given in (source.valid, source.test) if given])}
        return [part for part in parts if part.location not in held_out] or parts

    def _find(self, window: Sequence[date] | None, lenient: bool = False) -> Days:
        loaded = {day: entry for day, entry in self.loader.loaded(window).items() if self.was_loaded(day)}
        parts = self._parts(window)
        if window is None and not loaded and not any(part.day and part.complete for part in parts):
            if not self.spec.source.files:
                raise BucketfmError(
                    f"{self._origin} is empty. Name `source.files` in the spec, or use `bucketfm load`."
                )
            complete_parts(self.spec.source.files)
        skipped = {part.day for part in parts if not part.complete} | set(loaded)
        found: Days = defaultdict(list)
        for part in parts:
            try:
                pieces = [] if part.day in skipped else self.loader.log(part)
            except BucketfmError as error:
                if not (lenient and window and part.day and part.day != max(window)):
                    raise
                self.broken[part.day] = str(error)
                logger.warning("%s is left out: %s", part.day, error)
                skipped.add(part.day)
                continue
            if part.day or not self.spec.columns.time:
                found[part.day] += pieces
            else:
                for piece in pieces:
                    for day in piece.days:
                        found[day].append(piece)
        self.loader.shelf.tidy()
        kept = {
            day: own for day, own in found.items() if day not in skipped and (not day or not window or day in window)
        }
        kept |= {day: entry.pieces for day, entry in loaded.items()}
        if kept.get(None) and len(kept) > 1:
            raise BucketfmError(
                f"{kept[None][0].origin} has no day, and the rest of the log has. "
                "Move it into a dt= folder, or name the time column."
            )
        return {day: kept[day] for day in sorted(kept, key=str)}

    def _given(self) -> dict[str, list[Piece]]:
        given = {}
        for name, pattern in (("valid", self.spec.source.valid), ("test", self.spec.source.test)):
            if pattern:
                given[name] = [piece for part in complete_parts([pattern]) for piece in self.loader.log(part)]
                if not any(piece.rows for piece in given[name]):
                    raise BucketfmError(f"{pattern}, given as the {name} set, has no rows.")
        return given


def _by_days_read(found: Days) -> dict[tuple[int, ...], list[Piece]]:
    """Group pieces by the days to take from them, () for all. A file may hold days outside the window, or replaced."""
    taken: dict[str, tuple[Piece, list[int]]] = {}
    for day, pieces in found.items():
        for piece in pieces:
            taken.setdefault(piece.file, (piece, []))[1].extend([(day - EPOCH_DAY).days] if day else [])
    groups = defaultdict(list)
    for piece, daynos in taken.values():
        groups[tuple(daynos) if len(daynos) < len(piece.days) else ()].append(piece)
    return groups
