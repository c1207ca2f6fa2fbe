"""The loaded copies of raw files, as canonical Parquet.

Each part of a source has one entry, which lists its Parquet files. A file is never changed, and an entry is swapped in
one step after its files are whole. So runs may load the same day at once, and none of them needs a lock.
"""

from __future__ import annotations

import hashlib
import json
import tempfile
import time
import uuid
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any

from bucketfm.errors import BucketfmError
from bucketfm.logs.duck import address
from bucketfm.logs.files import Part
from bucketfm.spec import Schema
from bucketfm.spec.base import Section
from bucketfm.spec.source import fold
from bucketfm.storage import Location

FORMAT = 2

# A file that was replaced is kept this long, for runs that are still reading it.
GRACE_SECONDS = 24 * 3600


class Piece(Section):
    """One raw file, loaded."""

    file: str
    origin: str
    header: list[str]
    features: Schema
    keys: list[str]
    integers: list[str] = []
    """The ID and key columns that are BIGINT, and not text. Format 1 has none."""
    rows: int
    days: dict[date, int]
    """The number of rows in each."""

    def column(self, name: str, role: str) -> str | None:
        """Where the file has this column, if it was loaded in this role: `i`, `n`, `t`, or `k` for a key."""
        found = self._columns.get((role, fold(name)))
        if not found and role == "k":
            found = self._columns.get(("i", fold(name)))  # A key that is also an ID is stored once.
        if not found and (role == "k" or fold(name) in map(fold, self.header)):
            raise BucketfmError(f"{self.origin} was loaded before the spec gave {name!r} its role. Load it again.")
        return found

    @cached_property
    def _columns(self) -> dict[tuple[str, str], str]:
        names = self.features.names | {f"k{index}": key for index, key in enumerate(self.keys)}
        return {(column[0], fold(name)): column for column, name in names.items()}


class Entry(Section):
    format: int = FORMAT
    part: str | None
    """The raw file or partition. None for a day that `bucketfm load` put here."""
    stamp: str
    loaded_at: float
    pieces: list[Piece]


@dataclass(frozen=True)
class Scan:
    """Loaded files with the same columns. `columns` maps each wanted column to theirs, or to None."""

    paths: list[str]
    columns: dict[str, str | None]
    integers: list[str]
    """The wanted columns that they hold as integers."""


def feature_names(pieces: list[Piece]) -> list[str]:
    return list({fold(name): name for piece in pieces for name in piece.features.names.values()}.values())


def digest(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values, default=str).encode()).hexdigest()[:24]


class Shelf:
    def __init__(self, folder: Location) -> None:
        self.folder = folder
        self._changed = False

    def read(self, name: str) -> Entry | None:
        try:
            content = (self.folder / f"entries/{name}.json").read_json()
        except FileNotFoundError:
            return None
        if content["format"] > FORMAT:
            raise BucketfmError(f"{self.folder} was loaded by a later version of bucketfm. Upgrade this one.")
        return Entry.model_validate(content)

    def write(self, name: str, part: str | None, stamp: str, pieces: list[Piece]) -> None:
        entry = Entry(part=part, stamp=stamp, loaded_at=time.time(), pieces=pieces)
        (self.folder / f"entries/{name}.json").write_json(entry.model_dump(mode="json"))
        self._changed = True

    def names(self) -> list[str]:
        return [file.name.removesuffix(".json") for file in (self.folder / "entries").children()]

    def pieces(self, part: Part, role: str, settings: Any, load: Callable[[Part], list[Piece]]) -> list[Piece]:
        """The part's pieces, loaded now only if its files or the `settings` that read them have changed."""
        name, stamp = digest(role, part.location.url), digest(part.stamp, settings)
        entry = self.read(name)
        if entry and entry.stamp == stamp and all(self.file(piece).exists() for piece in entry.pieces):
            return entry.pieces
        pieces = load(part)
        if not part.is_current():
            raise OSError(f"{part.location} changed while it was being read. Try again once it is complete.")
        self.write(name, part.location.url, stamp, pieces)
        return pieces

    def file(self, piece: Piece) -> Location:
        return self.folder / f"rows/{piece.file}"

    def scans(self, pieces: Iterable[Piece], names: dict[str, str]) -> list[Scan]:
        """How to read the canonical columns and keys that `names` lists from these pieces."""
        scans: dict[str, Scan] = {}
        for piece in pieces:
            columns = {column: piece.column(name, column[0]) for column, name in names.items()}
            integers = [column for column, own in columns.items() if own in piece.integers]
            scan = scans.setdefault(str((columns, integers)), Scan([], columns, integers))
            scan.paths.append(address(self.file(piece)))
        return list(scans.values())

    def add(self, write: Callable[[Path], None]) -> Location:
        """Store the file that `write` makes at a local path."""
        file = self.folder / f"rows/{uuid.uuid4().hex}.parquet"
        with file.replacing() as draft:
            if draft.is_local:
                write(Path(draft.path))
            else:
                with tempfile.TemporaryDirectory() as scratch:
                    write(Path(scratch, file.name))
                    draft.fs.put_file(str(Path(scratch, file.name)), draft.path)
        return file

    def tidy(self) -> None:
        """After a load, remove what no entry has needed for a day, and what killed loads left behind."""
        if not self._changed or not (rows := self.folder / "rows").exists():
            return
        self._changed = False
        needed: set[str] = set()
        for name in self.names():
            entry = self.read(name)
            if entry and (entry.part is None or Location(entry.part).exists()):
                needed.update(piece.file for piece in entry.pieces)
        ledger = self.folder / "unneeded.json"
        before = ledger.read_json() if ledger.exists() else {}
        names = {path.rpartition("/")[2] for path in rows.fs.ls(rows.path, detail=False)}
        since = {name: before.get(name, time.time()) for name in names - needed}
        for name in since:
            if time.time() - since[name] > GRACE_SECONDS:
                with suppress(FileNotFoundError):  # Another run was first.
                    (rows / name).remove()
        ledger.write_json(since)
