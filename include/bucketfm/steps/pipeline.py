"""The DAG's steps in one process, without Airflow."""

from typing import Any

from bucketfm.fm.xlearn_trainer import require_xlearn
from bucketfm.run import Run
from bucketfm.steps.bucket import bucket_logs
from bucketfm.steps.check import check_logs
from bucketfm.steps.extract import extract_features
from bucketfm.steps.files import RunFiles
from bucketfm.steps.join import join_ensemble
from bucketfm.steps.train import train_bucket
from bucketfm.threads import map_in_threads
from bucketfm.warehouse.base import Warehouse


def run_steps(run: Run, warehouse: Warehouse) -> dict[str, Any]:
    """Run every step up to the join, and return its result."""
    if run.spec.fm.trainer == "xlearn":
        require_xlearn()
    check_logs(run, warehouse)
    count = bucket_logs(run, warehouse)
    files = RunFiles(run)
    extract_features(run, files=files)
    # Threads share the encoder and the clicks.
    map_in_threads(lambda index: train_bucket(run, index, files), range(count))
    return join_ensemble(run, files=files)
