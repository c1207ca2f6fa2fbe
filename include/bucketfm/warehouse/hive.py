"""The Hive warehouse: the user's log table, and a run's working tables as Parquet in the run's folder."""

from __future__ import annotations

import logging
import re
from collections.abc import Sequence
from datetime import date, timedelta
from typing import Any

import pyarrow as pa

from bucketfm.errors import BucketfmError
from bucketfm.logs.joins import SplitLog
from bucketfm.logs.spelling import EPOCH_DAY
from bucketfm.run import Run, model_home
from bucketfm.spec import Schema
from bucketfm.storage import Location
from bucketfm.warehouse.hive_catalog import Catalog, Session
from bucketfm.warehouse.hive_log import HiveLog, side_table
from bucketfm.warehouse.hive_text import literal, table_name
from bucketfm.warehouse.templates import Dialect, render

logger = logging.getLogger(__name__)

ARROW_TYPES = {
    "BIGINT": pa.int64(),
    "INT": pa.int32(),
    "DOUBLE": pa.float64(),
    "STRING": pa.string(),
    "BOOLEAN": pa.bool_(),
    "ARRAY<STRING>": pa.list_(pa.string()),
}
_METRICS = {
    **dict.fromkeys(("version", "day", "run", "published_at", "verdict", "reason"), "STRING"),
    **dict.fromkeys(("auc", "auc_low", "auc_high", "logloss", "champion_auc"), "DOUBLE"),
}


def arrow_schema(columns: dict[str, str]) -> pa.Schema:
    return pa.schema({name: ARROW_TYPES[kind] for name, kind in columns.items()})


def feature_types(columns: Sequence[str]) -> dict[str, str]:
    return {column: "DOUBLE" if column.startswith("n") else "STRING" for column in columns}


class HiveWarehouse:
    dialect: Dialect = "hive"

    def __init__(self, run: Run, session: Session) -> None:
        self.run = run
        self.catalog = Catalog(session)
        self.source = HiveLog(run.spec, self.catalog)
        self.broken: dict[date, str] = {}
        self._database = run.spec.platform.hive.database
        self._columns: dict[str, dict[str, str]] = {}

    def days(self, window: Sequence[date] | None) -> list[date]:
        """The days in the metastore. One with a cell that cannot be read is an error only if it is the run's own."""
        days = self.source.days(window)
        if days and (window is None or self.run.day in days):
            self.broken = self.problems(self.source.rows(self.source.schema(), days), self.source.schema(), days)
            for day, problem in self.broken.items():
                if self.run.day in (day, None):
                    raise BucketfmError(f"{day} is broken: {problem}")
                logger.warning("%s is left out: %s", day, problem)
        return [day for day in days if day not in self.broken]

    def problems(self, log: str, schema: Schema, days: Sequence[date]) -> dict[date, str]:
        """What is wrong with each day of `log` that has a bad cell. A bad side table is an error."""
        sides = [
            {
                "table": side_table(self.run.spec, index),
                "key": side.key,
                "rows": self.source.side_rows(index, schema, days)[0],
            }
            for index, side in enumerate(self.run.spec.side_tables)
        ]
        select = render("hive_problems", "hive", log=log, sides=sides, literal=literal)
        rows = self.write("problems", select, {"dayno": "INT", "problem": "STRING"}).dataset().to_table().to_pylist()
        found = [row for row in rows if row["problem"]]
        for row in found:
            if row["dayno"] is None:
                raise BucketfmError(row["problem"])
        return {EPOCH_DAY + timedelta(row["dayno"]): row["problem"] for row in found}

    def schema(self, days: Sequence[date]) -> Schema:
        return self.source.schema()

    def log(self, schema: Schema, days: Sequence[date]) -> str:
        if not days:
            raise BucketfmError(f"{self.source.table} has no partitions. Load a day into it.")
        return self.source.rows(schema, days)

    def split_log(self, schema: Schema, days: Sequence[date]) -> SplitLog:
        return self.source.split(schema, days)

    def keep_side_tables(self, schema: Schema, days: Sequence[date], folder: Location) -> None:
        for index in range(len(self.run.spec.side_tables)):
            select, columns = self.source.side_rows(index, schema, [max(days)])
            keyed = f"SELECT * FROM ({select}) side WHERE k IS NOT NULL"
            self._fill(f"side_{index}", keyed, feature_types(["k", *columns]), folder / str(index))

    def write(
        self,
        name: str,
        select: str,
        columns: dict[str, str],
        partition_by: Sequence[str] = (),
        slices: Sequence[str] = (),
    ) -> Location:
        columns = {column: "STRING" if kind == "ID" else kind for column, kind in columns.items()}
        return self._fill(name, select, columns, self.run.folder / f"tables/{name}", partition_by)

    def expose(self, name: str, table: str, part: str) -> None:
        folder = self.run.folder / f"tables/{table}/part={part}"
        columns = {column: kind for column, kind in self._columns[table].items() if column != "part"}
        self.catalog.drop(self._name(name))
        self.catalog.create(self._name(name), columns, folder, ["bucket"])
        if partitions := [f"PARTITION ({child.name})" for child in folder.children() if child.name[0] != "_"]:
            self.catalog.session.ask(f"ALTER TABLE {self.table(name)} ADD {' '.join(partitions)}")

    def table(self, name: str) -> str:
        return table_name(self._name(name))

    def record(self, published: dict[str, Any]) -> None:
        """Add a version to the table of metrics, and drop the tables of runs whose folders were pruned."""
        spec = self.run.spec
        folder = model_home(spec) / "hive/metrics"
        metrics = f"{self._database}.{spec.name}_metrics"
        self.catalog.ensure(metrics, _METRICS, folder)
        self.catalog.point(metrics, None, folder)  # The model's storage may have moved.
        row = pa.Table.from_pylist([published], arrow_schema(_METRICS))
        (folder / f"{published['version']}.parquet").write_table(row)
        # Judged by the folders, and not by this run's own pruning, so that a retry or a later run finishes the job.
        tables = self.catalog.names(self._database, f"{spec.name}_")
        kept = {run.name for run in self.run.folder.parent.children()}
        for table in tables:
            found = re.fullmatch(rf"{spec.name}_((?:\d{{8}}|all)_[0-9a-f]{{10}})_\w+", table)
            if found and found[1] not in kept and self.catalog.is_ours(f"{self._database}.{table}"):
                self.catalog.drop(f"{self._database}.{table}")

    def discard(self) -> None:
        """Drop this run's tables, and remove its folder."""
        for table in self.catalog.names(self._database, f"{self.run.spec.name}_{self.run.folder.name}_"):
            self.catalog.drop(f"{self._database}.{table}")
        self.run.folder.remove()

    def _name(self, name: str) -> str:
        return f"{self._database}.{self.run.spec.name}_{self.run.folder.name}_{name}"

    def _fill(
        self, name: str, select: str, columns: dict[str, str], folder: Location, partition_by: Sequence[str] = ()
    ) -> Location:
        # INSERT OVERWRITE alone would leave the partitions that this query does not write.
        self.catalog.drop(self._name(name))
        folder.remove()
        self.catalog.create(self._name(name), columns, folder, partition_by)
        values = {"table": self.table(name), "select": select, "columns": columns, "partition_by": partition_by}
        self.catalog.session.run(render("hive_insert", "hive", **values))
        self._columns[name] = columns
        if not partition_by and not folder.children():
            (folder / "empty.parquet").write_table(arrow_schema(columns).empty_table())
        return folder
