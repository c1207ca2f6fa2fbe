"""publish: put a run's model, metrics and report in the registry or, for `bucketfm train --out`, in a folder."""

from __future__ import annotations

import hashlib
import json
import logging
import uuid
from datetime import UTC, date, datetime
from typing import Any

import pyarrow as pa

from bucketfm.registry import gate
from bucketfm.registry.folders import check_destination, place_once, replace_with
from bucketfm.registry.journal import create_once
from bucketfm.registry.pruning import FINISHED_MARK, prune_drafts, prune_runs
from bucketfm.registry.records import Candidate, Standing, Version
from bucketfm.registry.store import Registry
from bucketfm.report.page import Report
from bucketfm.run import Run
from bucketfm.spec import Schema
from bucketfm.storage import Location

__all__ = ["check_destination", "export", "publish"]

logger = logging.getLogger(__name__)


def publish(run: Run) -> dict[str, Any]:
    """Store the run's model as a version, and promote it if it passes the gate. A retry gives the same version."""
    with run.timed("publish"):
        registry = Registry(run.spec)
        candidate = _candidate(run, _version_name(run))
        folder = registry.folder(candidate.name)
        place_once(run.folder / "model", folder)
        sample = _test_sample(run)
        report = Report(run, sample)

        def judge(standing: Standing) -> Version:
            version = gate.judge(
                candidate, standing, run.spec.gate, lambda rival: _contest(run, candidate, sample, rival)
            )
            (folder / "metrics.json").write_json(_metrics(run) | version.model_dump(mode="json"))
            registry.report(version.name).write_bytes(report.html(run.spec.name, version.findings, version))
            return version

        version = registry.add(candidate.name, judge)
        published = version.model_dump(mode="json", exclude={"name", "findings"}) | {
            "version": version.name,
            "promoted": version.promoted,
            "rejected": version.rejected,
            "model": str(folder),
            "report": str(registry.report(version.name)),
        }
        prune_drafts(folder.parent)
        pruned = prune_runs(registry, run.folder.parent)
    # Last of all, as the mark lets other runs prune this one.
    (run.folder / FINISHED_MARK).write_json({"version": version.name, "finished_at": datetime.now(UTC).isoformat()})
    logger.info("Version %s is %s: %s", version.name, version.verdict, version.reason)
    return published | {"pruned_runs": pruned}


def export(run: Run, out: Location) -> dict[str, Any]:
    """Save the model in `out`, which may hold an earlier one. Return its metrics."""
    check_destination(out)
    metrics = _metrics(run)
    findings = gate.floor(_candidate(run, out.name), run.spec.gate)
    with replace_with(run.folder / "model", out) as draft:
        (draft / "metrics.json").write_json(metrics)
        (draft / "report.html").write_bytes(Report(run, _test_sample(run)).html(out.name, findings))
    for finding in findings:
        if not finding.passed:
            logger.warning("This model would fail the gate: %s", finding.detail)
    return metrics | {"model": str(out), "report": str(out / "report.html")}


def _metrics(run: Run) -> dict[str, Any]:
    joined, checked = run.manifest("joined"), run.manifest("checked")
    log = {key: checked[key] for key in ("rows", "impressions", "clicks", "days", "left_out")}
    return joined.pop("test") | joined | {"log": log}


def _test_sample(run: Run) -> pa.Table:
    return (run.folder / "test_sample.parquet").dataset().to_table()


def _day(run: Run) -> date:
    """A run over a whole log goes by the log's last day or, if it has no days, by today."""
    days = run.manifest("checked")["days"]
    return run.day or (date.fromisoformat(days[-1]) if days else datetime.now(UTC).date())


def _version_name(run: Run) -> str:
    """Drawn once for each model that the run's folder holds."""
    model = _digest([run.manifest("model/model"), run.manifest("joined")["test"]])
    file = run.folder / f"version-{model}.json"
    create_once(file, json.dumps(f"{_day(run):%Y%m%d}-{uuid.uuid4().hex[:8]}").encode())
    return file.read_json()


def _candidate(run: Run, name: str) -> Candidate:
    split = run.manifest("buckets")
    # All that decides whether a row is a test row.
    hashed = [run.manifest("checked")["schema"], [table.key for table in run.spec.side_tables]]
    holdout = run.spec.source.test or [run.spec.seed, split["cuts"].get("test"), hashed]
    return Candidate(
        name=name,
        day=_day(run),
        run=run.folder.name,
        learned_until=split["learned_until"],
        holdout=_digest(holdout),
        **run.manifest("joined")["test"],
    )


def _contest(run: Run, candidate: Candidate, sample: pa.Table, champion: Version) -> gate.Contest | str:
    # Imported late: it loads the scorer, which a first version does not need.
    from bucketfm.registry.contest import contest

    schema = Schema(**run.manifest("checked")["schema"])
    return contest(candidate, sample, schema, champion, Registry(run.spec).folder(champion.name))


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]
