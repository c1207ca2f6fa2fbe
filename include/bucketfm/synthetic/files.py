"""Write a synthetic log as daily partitions, a part at a time, so that memory does not grow with it."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from datetime import date, timedelta
from functools import cached_property, partial
from itertools import chain
from os import PathLike
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from bucketfm.errors import BucketfmError
from bucketfm.storage import Location
from bucketfm.synthetic.worlds import PairsOnly, SearchAds, World
from bucketfm.threads import map_in_threads

FIRST_DAY = date(2026, 1, 1)
TRUTH = "true_ctr"

_PART_ROWS = 250_000
_RECIPE = "synthetic.json"

Folder = str | PathLike[str] | Location


@dataclass(frozen=True)
class _Recipe:
    """All that decides a day's rows."""

    rows_per_day: int
    seed: int
    first_day: str
    click_rate: float
    pairs_only: bool
    suffix: str
    format: int = 1

    @cached_property
    def world(self) -> World:
        return PairsOnly(self.seed) if self.pairs_only else SearchAds(self.seed, self.rows_per_day)

    @cached_property
    def bias(self) -> float:
        """What brings the first day's mean probability to the click rate."""
        rng = np.random.default_rng([self.seed, 0])
        _, logits = self.world.draw(rng, 0, rng.integers(86400, size=30_000))
        bias = 0.0
        for _ in range(20):
            bias += _log_odds(self.click_rate) - _log_odds(_sigmoid(logits + bias).mean())
        return bias

    def part(self, day: int, first_row: int) -> pa.Table:
        rng = np.random.default_rng([self.seed, 1 + day, first_row])
        seconds = np.arange(first_row, min(first_row + _PART_ROWS, self.rows_per_day)) * 86400 // self.rows_per_day
        columns, logits = self.world.draw(rng, day, seconds)
        truth = _sigmoid(logits + self.bias)
        clicks = (rng.random(len(truth)) < truth).astype(np.int32)
        times = np.datetime64(self.first_day, "s") + day * 86400 + seconds
        return pa.table({"click": clicks, "time": times, **columns, TRUTH: truth.astype(np.float32)})


def write_log(
    folder: Folder,
    days: int = 7,
    rows_per_day: int = 30_000,
    seed: int = 0,
    *,
    first_day: date = FIRST_DAY,
    click_rate: float = 1 / 26,
    pairs_only: bool = False,
    csv: bool = False,
) -> list[date]:
    """Write `log/dt=DAY/` for each day, and the side tables. Returns the days.

    A day's rows do not depend on `days`, and whole days are not written again, so a second call extends the log.
    """
    if days < 1 or rows_per_day < 1 or not 0 < click_rate < 1:
        raise BucketfmError("a synthetic log needs at least one day, one row a day, and a click rate between 0 and 1.")
    root = Location(str(folder))
    recipe = _Recipe(rows_per_day, seed, first_day.isoformat(), click_rate, pairs_only, "csv" if csv else "parquet")
    _claim(root, recipe)
    dates = [first_day + timedelta(index) for index in range(days)]
    partitions = [root / "log" / f"dt={day}" for day in dates]
    missing = [index for index, partition in enumerate(partitions) if not (partition / "_SUCCESS").exists()]
    # The side tables come first, so that no whole day lacks its ads.
    written = [(date.fromisoformat(old.name[3:]) - first_day).days + 1 for old in _partitions(root)]
    for table in recipe.world.side_tables if missing else []:
        size = table.size(max([days, *written]))
        keys = (np.arange(first, min(first + _PART_ROWS, size)) for first in range(0, size, _PART_ROWS))
        _write_file(root / f"{table.name}.{recipe.suffix}", (pa.table(table.rows(some)) for some in keys))
    for index in missing:
        with partitions[index].replacing() as draft:
            draft.make_folder()
            map_in_threads(partial(_write_part, draft, recipe, index), range(0, rows_per_day, _PART_ROWS))
            (draft / "_SUCCESS").write_bytes(b"")
        logging.getLogger(__name__).info(f"Wrote {rows_per_day:,} synthetic rows for {dates[index]}")
    return dates


def spec_settings(folder: Folder) -> dict[str, Any]:
    """A spec, for `check_spec`, of the log that `write_log` left in this folder."""
    root = Location(str(folder))
    recipe = _Recipe(**(root / _RECIPE).read_json())
    return {
        "name": "synthetic",
        "source": {"files": [str(root / "log")]},
        "columns": {"label": "click", "time": "time", "numeric": recipe.world.numeric, "ignore": [TRUTH]},
        "side_tables": [
            {"key": table.key, "files": [str(root / f"{table.name}.{recipe.suffix}")]}
            for table in recipe.world.side_tables
        ],
    }


def _partitions(root: Location) -> list[Location]:
    return [child for child in (root / "log").children() if child.name.startswith("dt=")]


def _claim(root: Location, recipe: _Recipe) -> None:
    """Refuse to mix two logs, or to write over someone's files."""
    if (root / _RECIPE).exists():
        if (root / _RECIPE).read_json() != asdict(recipe):
            raise BucketfmError(f"{root} holds a synthetic log made with other settings. Remove it, or name another.")
    elif root.children():
        raise BucketfmError(f"{root} already holds other files. Name a new or empty folder for the synthetic log.")
    else:
        (root / _RECIPE).write_json(asdict(recipe))


def _write_part(partition: Location, recipe: _Recipe, day: int, first_row: int) -> None:
    file = partition / f"part-{first_row // _PART_ROWS:05}.{recipe.suffix}"
    _write_file(file, iter([recipe.part(day, first_row)]))


def _write_file(file: Location, tables: Iterator[pa.Table]) -> None:
    first = next(tables)
    writer = pyarrow.csv.CSVWriter if file.name.endswith(".csv") else pyarrow.parquet.ParquetWriter
    with file.replacing() as draft, file.fs.open(draft.path, "wb") as stream, writer(stream, first.schema) as out:
        for table in chain([first], tables):
            out.write_table(table)


def _sigmoid(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-logits))


def _log_odds(probability: float) -> float:
    return float(np.log(probability / (1 - probability)))
