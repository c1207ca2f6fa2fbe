"""What the steps ask of a warehouse."""

from collections.abc import Sequence
from datetime import date
from typing import Protocol

from bucketfm.logs.joins import SplitLog
from bucketfm.spec import Schema
from bucketfm.storage import Location
from bucketfm.warehouse.templates import Dialect


class Warehouse(Protocol):
    """A run's view of the log, and its working tables."""

    dialect: Dialect

    def days(self, window: Sequence[date] | None) -> list[date]:
        """The complete days of the window, or of the whole log, made ready to read. A log without days has none."""

    def schema(self, days: Sequence[date]) -> Schema:
        """The feature columns, side tables included, as of the last of `days`."""

    def log(self, schema: Schema, days: Sequence[date]) -> str:
        """A SELECT of canonical rows: `clicks`, `impressions`, `ts`, `dayno`, `given` and `schema.columns`."""

    def split_log(self, schema: Schema, days: Sequence[date]) -> SplitLog:
        """The same rows, before and after their side tables are joined."""

    def keep_side_tables(self, schema: Schema, days: Sequence[date], folder: Location) -> None:
        """Store in `folder` what scoring needs to join the side tables without a warehouse."""

    def write(
        self,
        name: str,
        select: str,
        columns: dict[str, str],
        partition_by: Sequence[str] = (),
        slices: Sequence[str] = (),
    ) -> Location:
        """Replace the working table `name` with the rows of `select`, as Parquet in the run's `tables/<name>`.

        `columns` gives each column's type, in order, partition columns last: BIGINT, INT, DOUBLE, STRING, or ID.
        An ID is its canonical text or, if the engine holds the whole column so, the integer that this text spells.
        `slices` are conditions of which each row meets one. An engine may take them in turn, to work in less memory.
        """

    def expose(self, name: str, table: str, part: str) -> None:
        """Make the `part=<part>` partitions of a working table a table of their own."""

    def table(self, name: str) -> str:
        """How a FROM clause names a working table."""
