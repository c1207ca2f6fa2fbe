"""A side table as the rows of some days see it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from bucketfm.errors import BucketfmError
from bucketfm.logs.duck import address, connect
from bucketfm.logs.files import Part, complete_parts, find_parts
from bucketfm.logs.loader import Loader
from bucketfm.logs.shelf import Piece, Scan, Shelf, digest, feature_names
from bucketfm.logs.spelling import EPOCH_DAY
from bucketfm.spec import Schema
from bucketfm.spec.source import SideTable


@dataclass(frozen=True)
class Side:
    shelf: Shelf
    key: str
    snapshots: dict[date | None, list[Piece]]
    """Oldest first. A table without dates has one, under None."""

    @classmethod
    def open(cls, loader: Loader, table: SideTable, days: Sequence[date]) -> Side:
        snapshots: dict[date | None, list[Piece]] = defaultdict(list)
        for part in _parts(table, days):
            snapshots[part.day] += loader.side(table, part)
        for day, pieces in snapshots.items():
            origin = f"the side table {', '.join(table.files)}" + (f" of {day}" if day else "")
            _check_keys(loader.shelf, table.key, pieces, origin)
        return cls(loader.shelf, table.key, snapshots)

    @property
    def latest(self) -> list[Piece]:
        return list(self.snapshots.values())[-1]

    @property
    def daynos(self) -> list[int]:
        return [(day - EPOCH_DAY).days for day in self.snapshots if day]

    def names(self, schema: Schema) -> dict[str, str]:
        """The features that this table supplies, by canonical column."""
        own = set(schema.among(feature_names(self.latest)).names.values())
        return {column: name for column, name in schema.names.items() if name in own}

    def scans(self, schema: Schema) -> list[Scan]:
        pieces = [piece for snapshot in self.snapshots.values() for piece in snapshot]
        return self.shelf.scans(pieces, self.names(schema) | {"k": self.key})


def _parts(table: SideTable, days: Sequence[date]) -> list[Part]:
    """A row reads the newest snapshot that is not later than its day."""
    parts = [part for part in find_parts(table.files) if part.complete]
    dated = {part.day for part in parts if part.day}
    if not dated:
        return complete_parts(table.files)
    origin = f"the side table {', '.join(table.files)} has dated snapshots"
    if not all(part.day for part in parts):
        raise BucketfmError(f"{origin}, and files outside them. Move those into a dt= folder.")
    if not days:
        raise BucketfmError(f"{origin}, but the log has no days. Name its time column, or use one undated file.")
    if min(dated) > max(days):
        raise BucketfmError(f"{origin}, but none from {max(days)} or before. Add one, or choose a later day.")
    first = max((day for day in dated if day <= min(days)), default=min(dated))
    return sorted(
        (part for part in parts if part.day and first <= part.day <= max(days)), key=lambda part: str(part.day)
    )


def _check_keys(shelf: Shelf, key: str, pieces: list[Piece], origin: str) -> None:
    if not any(piece.rows for piece in pieces):
        raise BucketfmError(f"{origin} has no rows. Write it again.")
    name, stamp = digest(origin, key), digest([piece.file for piece in pieces])
    if (checked := shelf.read(name)) and checked.stamp == stamp:
        return
    query = """SELECT k0, count(*) FROM read_parquet(?, hive_partitioning = false, union_by_name = true)
        WHERE k0 IS NOT NULL GROUP BY k0 HAVING count(*) > 1 ORDER BY k0 LIMIT 1"""
    with connect(shelf.folder) as connection:
        repeated = connection.execute(query, [[address(shelf.file(piece)) for piece in pieces]]).fetchone()
    if repeated:
        raise BucketfmError(
            f"{origin} has a duplicate key: {key!r} is {str(repeated[0])!r} in {repeated[1]} rows. "
            "Keep one row for each."
        )
    shelf.write(name, None, stamp, [])
