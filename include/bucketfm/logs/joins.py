"""A log's SQL, split at its side tables, for a pass that is cheaper before they are joined."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from bucketfm.spec import Schema


@dataclass(frozen=True)
class SplitLog:
    own: str
    """A SELECT of `clicks`, `impressions`, `ts`, `dayno`, `given` and `columns`."""
    columns: list[str]
    """The canonical columns that the log itself holds, then the side tables' keys that are not among them."""
    joins: str
    """The clauses that add the other canonical columns to those rows, under the name `own`."""


def own_columns(schema: Schema, joined: Collection[str], keys: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    """The user's name for each of a SplitLog's `columns`, and the column that holds each key."""
    names = {column: name for column, name in schema.names.items() if column not in joined}
    ids = [schema.column(key) for key in keys]
    columns = [own if own and own[0] == "i" and own in names else f"k{index}" for index, own in enumerate(ids)]
    return names | {column: key for column, key in zip(columns, keys, strict=True) if column not in names}, columns
