"""The embedded warehouse: DuckDB over Parquet, in the calling process."""

from collections.abc import Sequence
from datetime import date

from bucketfm.logs.duck import PARQUET, connect
from bucketfm.logs.joins import SplitLog
from bucketfm.logs.store import LogStore
from bucketfm.run import Run
from bucketfm.spec import Schema
from bucketfm.storage import Location
from bucketfm.warehouse.templates import Dialect


class EmbeddedWarehouse:
    dialect: Dialect = "duckdb"

    def __init__(self, run: Run) -> None:
        self._store = LogStore(run.spec)
        self._tables = run.folder / "tables"

    def days(self, window: Sequence[date] | None) -> list[date]:
        return self._store.days(window)

    def schema(self, days: Sequence[date]) -> Schema:
        return self._store.schema(days)

    def log(self, schema: Schema, days: Sequence[date]) -> str:
        return self._store.log(schema, days)

    def split_log(self, schema: Schema, days: Sequence[date]) -> SplitLog:
        return self._store.split_log(schema, days)

    def keep_side_tables(self, schema: Schema, days: Sequence[date], folder: Location) -> None:
        self._store.keep_side_tables(schema, days, folder)

    def write(
        self,
        name: str,
        select: str,
        columns: dict[str, str],
        partition_by: Sequence[str] = (),
        slices: Sequence[str] = (),
    ) -> Location:
        typed = ", ".join(
            f'"{column}"' if kind == "ID" else f'CAST("{column}" AS {kind}) AS "{column}"'
            for column, kind in columns.items()
        )
        layout = f"PARTITION_BY ({', '.join(partition_by)})" if partition_by else "PER_THREAD_OUTPUT"
        with (self._tables / name).replacing() as draft, connect(self._tables) as duck:
            duck.execute("SET preserve_insertion_order = false")
            for condition in slices or ["true"]:
                rows = f"SELECT {typed} FROM ({select}) WHERE {condition}"
                duck.execute(f"COPY ({rows}) TO {_quoted(draft)} ({PARQUET}, APPEND, {layout})")
        return self._tables / name

    def expose(self, name: str, table: str, part: str) -> None:
        """A part is already a folder of its own, and here a folder is a table."""

    def table(self, name: str) -> str:
        return f"read_parquet({_quoted(self._tables / name / '**/*.parquet')}, hive_partitioning = true)"


def _quoted(location: Location) -> str:
    return "'" + (location.path if location.is_local else location.url).replace("'", "''") + "'"
