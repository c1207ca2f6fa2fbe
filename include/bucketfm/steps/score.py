"""Score one day of the embedded log with a published model."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from dataclasses import replace
from datetime import date

import pyarrow as pa

from bucketfm.ensemble.model import Model
from bucketfm.errors import BucketfmError
from bucketfm.features.batch import with_text_ids
from bucketfm.logs.duck import connect
from bucketfm.logs.files import find_parts, unfinished
from bucketfm.logs.layout import Layout
from bucketfm.logs.reader import BATCH_ROWS
from bucketfm.logs.scoring import EVERY_COLUMN, beside, score_parts, write_scores
from bucketfm.logs.store import LogStore
from bucketfm.run import model_home
from bucketfm.spec import Spec
from bucketfm.storage import Location

logger = logging.getLogger(__name__)


def score_day(spec: Spec, day: date, model_folder: Location, version: str) -> Location:
    """Replace `scores/dt=DAY` in the model's home with the day's rows, each with its `ctr` and the `version`."""
    model = Model.load(model_folder.url)
    store = LogStore(spec)
    out = model_home(spec) / f"scores/dt={day}"
    with out.replacing() as draft:
        scored = _loaded(store, day, model) if store.was_loaded(day) else _raw(store, day, model, draft / ".sides")
        marked = (beside(batch, "version", pa.repeat(version, len(batch))) for batch in scored)
        rows = write_scores(marked, draft / "scores.parquet")
        if not rows:
            raise BucketfmError(f"the log of {spec.name} has no rows for {day}.")
        (draft / "_SUCCESS").write_bytes(b"")
    logger.info("Scored %s rows of %s with version %s, into %s", f"{rows:,}", day, version, out)
    return out


def _raw(store: LogStore, day: date, model: Model, scratch: Location) -> Iterator[pa.RecordBatch]:
    """From the source's files, so that every column is passed through and the label may be absent."""
    spec = store.spec
    parts = find_parts(spec.source.files, [day])
    for part in parts:
        if not part.complete:
            raise unfinished(part)
    if not any(part.files for part in parts):
        raise BucketfmError(f"the log of {spec.name} has no files for {day}.")
    # The side tables of this day know the ads that are newer than the model.
    store.keep_side_tables(model.layout.schema, [day], scratch)
    lookups = Layout.of(spec, model.layout.schema, scratch).lookups + model.layout.lookups
    scratch.remove()
    layout = replace(model.layout, source=spec.source, lookups=lookups)
    return score_parts(layout, model.score, parts, [EVERY_COLUMN], day if spec.columns.time else None)


def _loaded(store: LogStore, day: date, model: Model) -> Iterator[pa.RecordBatch]:
    """From the warehouse, for a day that `bucketfm load` put there. Its files may be gone."""
    schema = model.layout.schema
    with connect(store.loader.shelf.folder) as connection:
        query = f"SELECT * EXCLUDE (given) FROM ({store.log(schema, [day])}) WHERE given IS NULL"
        for batch in connection.sql(query).to_arrow_reader(BATCH_ROWS):
            names = [schema.names.get(column, column) for column in batch.schema.names]
            named = with_text_ids(batch, schema).rename_columns(names)
            yield beside(named, "ctr", pa.array(model.score(batch)))
