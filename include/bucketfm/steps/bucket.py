"""bucket_logs: every pass over the whole log. It splits, buckets, samples and counts, all in SQL."""

import logging
import math
from dataclasses import asdict
from datetime import date
from typing import Any

import pyarrow.compute as pc

from bucketfm.errors import BucketfmError
from bucketfm.features.labelled import Labelled
from bucketfm.features.screening import Findings, screen
from bucketfm.run import Run
from bucketfm.spec.learning import Buckets
from bucketfm.steps.files import RunFiles
from bucketfm.warehouse.base import Warehouse
from bucketfm.warehouse.split import Split, plan_split
from bucketfm.warehouse.tables import WorkingTables

logger = logging.getLogger(__name__)

_SHARD_ROWS = 1_000_000


def bucket_logs(run: Run, warehouse: Warehouse) -> int:
    """Write the tables that the later steps read, and return the number of buckets."""
    with run.timed("bucket_logs"):
        files = RunFiles(run)
        days = [date.fromisoformat(day) for day in run.manifest("checked")["days"]]
        sql = WorkingTables(warehouse, files.schema, days)
        timeline = sql.timeline()
        own = timeline.filter(pc.is_null(timeline["given"]))
        if not own.num_rows:
            raise BucketfmError("the training file has no rows. Give it some, or leave out the valid and test files.")
        given = timeline["given"].to_pylist()
        split = plan_split(own, [part for part in ("test", "valid") if part not in given])
        count = bucket_count(run.spec.buckets, split)
        last_day = pc.max(own["dayno"]).as_py()
        impressions = pc.sum(timeline["impressions"]).as_py()
        shards = math.ceil((impressions - split.non_clicks) / _SHARD_ROWS)
        sizes = sql.deal(split, count, shards, run.spec.seed, last_day)
        if (dealt := sum(size["impressions"] for size in sizes)) != impressions:
            # Not a BucketfmError: a retry may help.
            raise OSError(
                f"the log has {impressions:,} impressions, but {dealt:,} were dealt into buckets. "
                "The log changed meanwhile, or the warehouse lost rows. Run the step again."
            )
        warehouse.expose("clicks", "rows", "click")
        warehouse.expose("buckets", "rows", "nonclick")
        sql.sample(sizes)

        history = run.spec.uses_history and bool(files.schema.ids)
        findings = _screen(files, sum(size["stored_rows"] for size in sizes)) if history else Findings([], [])
        sql.counts(history, findings.pairs)
        files.side_tables.remove()
        warehouse.keep_side_tables(files.schema, days, files.side_tables)

        train = [size for size in sizes if size["part"] in ("click", "nonclick")]
        run.write_manifest(
            "buckets",
            {
                "count": count,
                "clicks": sum(size["impressions"] for size in train if size["clicked"]),
                "non_clicks": sum(size["impressions"] for size in train if not size["clicked"]),
                "sizes": [size["impressions"] for size in train if not size["clicked"]],
                "test_rows": sum(size["stored_rows"] for size in sizes if size["part"] == "test"),
                "dated": last_day is not None,
                **asdict(findings),
                "cuts": {part: asdict(cut) for part, cut in split.cuts.items()},
                "learned_until": _extreme(sizes, "last_ts", max, ("click", "nonclick", "valid")),
                "test_from": _extreme(sizes, "first_ts", min, ("test",)),
            },
        )
        logger.info("Dealt %s non-clicks into %d buckets", f"{run.manifest('buckets')['non_clicks']:,}", count)
        return count


def bucket_count(settings: Buckets, split: Split) -> int:
    """As many buckets as give each set the wanted ratio, up to the cap; past it the buckets grow."""
    if settings.count:
        return settings.count
    return max(1, min(round(split.non_clicks / max(split.clicks, 1) / settings.non_clicks_per_click), settings.cap))


def _screen(files: RunFiles, rows: int) -> Findings:
    every_id = range(len(files.schema.ids))
    train, valid = (Labelled.read(files.sample(part).dataset(), files.schema, every_id) for part in ("train", "valid"))
    return screen(train, valid, rows)


def _extreme(sizes: list[dict[str, Any]], column: str, pick: Any, parts: tuple[str, ...]) -> int | None:
    return pick((size[column] for size in sizes if size["part"] in parts and size[column] is not None), default=None)
