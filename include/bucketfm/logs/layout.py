"""What a model keeps so that it can read raw input as its log was read."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bucketfm.errors import BucketfmError
from bucketfm.logs import frames
from bucketfm.logs.frames import Column
from bucketfm.logs.lookup import Lookup
from bucketfm.spec import Schema, Spec
from bucketfm.spec.schema import require_columns
from bucketfm.spec.source import Columns, Source, fold
from bucketfm.storage import Location

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 1


@dataclass(frozen=True)
class Plan:
    """How one input supplies the model's features."""

    own: dict[str, str]
    """The name of each canonical column that the input holds itself."""
    joins: list[tuple[Lookup, list[str]]]
    """The side tables to join, and the columns to take from each."""


@dataclass(frozen=True)
class Layout:
    source: Source
    """How the log was spelt. It names no file."""
    columns: Columns
    schema: Schema
    lookups: list[Lookup]
    _places: dict[tuple[Any, ...], tuple[Plan, dict[str, int]]] = field(default_factory=dict, compare=False, init=False)

    @classmethod
    def of(cls, spec: Spec, schema: Schema, side_folder: Location) -> Layout:
        """`side_folder` is where `Warehouse.keep_side_tables` wrote."""
        source = Source(header=spec.source.header, timezone=spec.source.timezone, decimal=spec.source.decimal)
        lookups = [
            Lookup.of(table.key, (side_folder / str(index)).dataset().to_table())
            for index, table in enumerate(spec.side_tables)
        ]
        return cls(source, spec.columns, schema, lookups)

    def save(self, folder: Location) -> None:
        for index, lookup in enumerate(self.lookups):
            (folder / f"side_{index}.parquet").write_table(lookup.rows, compression="zstd")
        (folder / "layout.json").write_json(
            {
                "format": FORMAT,
                "source": self.source.model_dump(exclude_defaults=True),
                "columns": self.columns.model_dump(exclude_defaults=True),
                "schema": self.schema.model_dump(),
                "side_keys": [lookup.key for lookup in self.lookups],
            }
        )

    @classmethod
    def load(cls, folder: Location) -> Layout:
        saved = (folder / "layout.json").read_json()
        if saved["format"] > FORMAT:
            raise BucketfmError(f"{folder} was written by a later version of bucketfm. Upgrade this one.")
        keys = saved["side_keys"]
        lookups = [Lookup(key, (folder / f"side_{index}.parquet").read_table()) for index, key in enumerate(keys)]
        return cls(Source(**saved["source"]), Columns(**saved["columns"]), Schema(**saved["schema"]), lookups)

    def respelt(self, header: list[str] | None, time_format: str | None, decimal: str | None) -> Layout:
        """The layout for files that are spelt in another way than the log was. A None changes nothing."""
        source = self.source.model_copy(
            update={"header": header or self.source.header, "decimal": decimal or self.source.decimal}
        )
        columns = self.columns.model_copy(update={"time_format": time_format or self.columns.time_format})
        return replace(self, source=source, columns=columns)

    @cached_property
    def fixed(self) -> dict[str, str | float | None]:
        """The canonical value of each canonical column that is unknown when ads are ranked."""
        fixed: dict[str, str | float | None] = {}
        for name, value in self.columns.fixed.items():
            if (column := self.schema.column(name)) is None:
                raise BucketfmError(f"{name!r} has a fixed value, but is not a feature. Add it to `columns.ids`.")
            fixed[column] = float(value) if column.startswith("n") else frames.one_id(value)
        return fixed

    def plan(self, names: list[str], origin: object) -> Plan:
        """An input's own column comes before a side table's, so a request can describe an ad that is new."""
        present = set(map(fold, names))
        features = self.schema.names
        absent = {column for column, name in features.items() if fold(name) not in present}
        needed = absent - set(self.fixed)
        joins = []
        for lookup in self.lookups:
            if columns := [column for column in lookup.columns if column in needed]:
                joins.append((lookup, columns))
                needed -= set(columns)
        own = {column: name for column, name in features.items() if column in needed or column not in absent}
        require_columns([*own.values(), *(lookup.key for lookup, _ in joins)], names, origin)
        return Plan(own, joins)

    def frame(self, rows: pd.DataFrame) -> dict[str, Column]:
        """The canonical columns of a DataFrame, and `dayno` if it has the time. A fixed column may be left out."""
        plan, places = self._locate(rows)
        found: dict[str, Column] = {}
        for column, name in plan.own.items():
            values = frames.values_of(rows, places[name])
            if column[0] == "i":
                found[column] = frames.ids(values, name)
            elif column[0] == "n":
                found[column] = frames.numbers(values, name)
            else:
                found[column] = frames.tokens(values, name, self.columns.tokens[name])
        for lookup, columns in plan.joins:
            keys = frames.ids(frames.values_of(rows, places[lookup.key]), lookup.key)
            found |= lookup.join(keys, columns)
        if (time := self.columns.time) and time in places:
            times = frames.values_of(rows, places[time])
            found["dayno"] = frames.daynos(times, time, self.source.timezone, self.columns.time_format)
        return found

    def _locate(self, rows: pd.DataFrame) -> tuple[Plan, dict[str, int]]:
        """The plan, and each name's place in the frame. A service sends the same columns every time."""
        if not hasattr(rows, "iloc") or rows.ndim != 2:
            raise BucketfmError(f"the rows to score must be a pandas DataFrame, not a {type(rows).__name__}.")
        labels = tuple(np.asarray(rows.columns))
        if (known := self._places.get(labels)) is None:
            plan = self.plan(list(map(str, labels)), "the DataFrame")
            folded = {fold(str(label)): place for place, label in enumerate(labels)}
            names = [*plan.own.values(), *(lookup.key for lookup in self.lookups), *self.columns.required]
            known = plan, {name: folded[fold(name)] for name in names if fold(name) in folded}
            if len(self._places) < 64:
                self._places[labels] = known
        return known
