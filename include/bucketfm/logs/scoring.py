"""Files to score, as a stream of batches, and the scores as CSV or Parquet."""

from __future__ import annotations

import csv
import io
import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import date
from itertools import chain
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from bucketfm.errors import BucketfmError
from bucketfm.logs.duck import connect
from bucketfm.logs.files import Part
from bucketfm.logs.layout import Layout
from bucketfm.logs.raw import RawFile
from bucketfm.logs.reader import Reader
from bucketfm.logs.spelling import EPOCH_DAY
from bucketfm.spec.source import fold
from bucketfm.storage import Location
from bucketfm.threads import read_ahead

logger = logging.getLogger(__name__)

Score = Callable[[Mapping[str, Any]], np.ndarray]

EVERY_COLUMN = "*"

# What a spreadsheet would run. A sign before a plain number or word is left alone, so that IDs survive.
_FORMULA = r"^(\s*[=@]|[\t\r]|\s*[-+][\w.,-]*[^\w.,-])"
_NUMBER = r"^\s*[-+]?[\d.,]+([eE][-+]?\d+)?\s*$"


def score_parts(
    layout: Layout, score: Score, parts: Sequence[Part], keep: Sequence[str] = (), only_day: date | None = None
) -> Iterator[pa.RecordBatch]:
    """The columns to `keep` and `ctr`, for each row in order. A file with no rows gives one empty batch."""
    files = [(location, part.day) for part in parts for location in part.files]
    columns = layout.columns
    header = layout.source.header or []
    unlabelled = [name for name in header if fold(name) not in map(fold, columns.outcome)]
    expected = [*header, *layout.schema.names.values(), *columns.required, *(side.key for side in layout.lookups)]
    is_blank = True
    with connect(*(location for location, _ in files)) as connection:
        for location, day in files:
            if not (file := RawFile.open(connection, location, expected, [header, unlabelled] if header else [])):
                continue
            is_blank = False
            if list(keep) == [EVERY_COLUMN]:
                keep = [name for name in file.names if name]
            plan = layout.plan(file.names, location)
            schema = layout.schema.among(plan.own.values())
            keys = [lookup.key for lookup, _ in plan.joins]
            reader = Reader(connection, file, layout.source, columns, schema, keys=keys, keep=keep, day=day)
            for batch in read_ahead(_without_padding(reader)):
                if only_day:
                    batch = batch.filter(pc.equal(batch["dayno"], (only_day - EPOCH_DAY).days))
                found = {column: batch[own] for column, own in zip(plan.own, schema.columns, strict=True)}
                for index, (lookup, joined) in enumerate(plan.joins):
                    found |= lookup.join(batch[f"k{index}"], joined)
                if batch["dayno"].null_count < len(batch):
                    found["dayno"] = batch["dayno"]
                kept = {name: batch[f"x{index}"] for index, name in enumerate(keep)}
                yield beside(pa.record_batch(kept), "ctr", pa.array(score(found) if len(batch) else [], pa.float64()))
    if is_blank:
        raise BucketfmError(f"{parts[0].location} is empty: it has no header and no rows.")


def beside(batch: pa.RecordBatch, name: str, values: pa.Array) -> pa.RecordBatch:
    """Add a column of ours. An input column of that name gives way."""
    names = [f"{own}_input" if fold(own) == name else own for own in batch.schema.names]
    return pa.record_batch([*batch.columns, values], names=[*names, name])


def write_scores(batches: Iterable[pa.RecordBatch], out: Location) -> int:
    """Write a Parquet or CSV file, by its name, that appears only when whole. Returns the number of rows."""
    suffix = out.name.lower().rpartition(".")[2]
    if suffix not in ("csv", "parquet") or out.fs.isdir(out.path):
        raise BucketfmError(f"cannot write scores to {out}: name a file that ends in .csv or .parquet.")
    with out.replacing() as draft, draft.fs.open(draft.path, "wb") as stream:
        return write_csv(batches, stream) if suffix == "csv" else _write_parquet(batches, stream)


def write_csv(batches: Iterable[pa.RecordBatch], stream: IO[bytes]) -> int:
    rows = 0
    for index, batch in enumerate(batches):
        if index == 0:
            header = io.StringIO()
            csv.writer(header, lineterminator="\n").writerow(_inert(pa.array(batch.schema.names)).to_pylist())
            stream.write(header.getvalue().encode())
        text = pa.BufferOutputStream()
        safe = pa.record_batch([_inert(column) for column in batch.columns], names=batch.schema.names)
        pyarrow.csv.write_csv(safe, text, pyarrow.csv.WriteOptions(include_header=False))
        stream.write(text.getvalue())
        rows += len(batch)
    return rows


def _write_parquet(batches: Iterable[pa.RecordBatch], stream: IO[bytes]) -> int:
    rest = iter(batches)
    first = next(rest)
    rows = 0
    with pq.ParquetWriter(
        stream, first.schema, use_dictionary=[name for name in first.schema.names if name != "ctr"]
    ) as writer:
        for batch in chain([first], rest):
            try:
                writer.write_batch(batch.cast(first.schema))
            except pa.ArrowException as error:
                raise BucketfmError(f"the files type a kept column differently ({error}). Score them apart.") from None
            rows += len(batch)
    return rows


def _inert(column: pa.Array) -> pa.Array:
    """Text as it can go into a CSV file, where a spreadsheet must not take it for a formula."""
    if pa.types.is_nested(column.type):
        column = pa.array([None if value is None else str(value) for value in column.to_pylist()], pa.string())
    if not pa.types.is_string(column.type):
        return column
    risky = pc.match_substring_regex(column, _FORMULA)
    if not risky.true_count:
        return column
    risky = pc.and_not(risky, pc.match_substring_regex(column, _NUMBER))
    return pc.if_else(risky, pc.binary_join_element_wise("'", column, ""), column)


def _without_padding(reader: Reader) -> Iterator[pa.RecordBatch]:
    """Drop the rows of bare separators that a spreadsheet leaves below a table.

    Elsewhere, or alone, such a row is one whose values are all missing, and dropping it would shift the scores.
    """
    held: list[pa.RecordBatch] = []
    for batch in reader.batches():
        end = len(batch)
        if batch["blank"].true_count:
            end = np.flatnonzero(~batch["blank"].to_numpy(zero_copy_only=False)).max(initial=-1) + 1
        if end:
            yield from held
            held = []
        yield batch.slice(0, end)
        if end < len(batch):
            held.append(batch.slice(end))
    if (count := sum(map(len, held))) > 1:
        logger.warning("%s ends in %d rows with no values, which are not scored", reader.file.location, count)
    else:
        yield from held
