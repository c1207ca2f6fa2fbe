"""The entry point: joins the commands, and turns bad input into one message."""

import logging
import os
import sys

import typer

from bucketfm.cli import cluster, experiment, logs, registry, train
from bucketfm.errors import BucketfmError

app = typer.Typer(
    help="Train, publish and score click-through-rate models.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for commands in (train, logs, registry, experiment, cluster):
    app.add_typer(commands.app)


def main() -> None:
    # LightGBM imports scikit-learn if it can, which takes longer than a small log's trees. No command uses it.
    sys.modules.setdefault("sklearn", None)  # type: ignore[arg-type]
    # Arrow reads this as it loads. Its pool then keeps one bucket's memory for the next: see memory.py.
    os.environ.setdefault("MIMALLOC_PURGE_DELAY", "30000")
    progress = logging.getLogger("bucketfm")
    progress.addHandler(logging.StreamHandler())
    progress.propagate = False  # Airflow, once imported for Hive, logs from the root too.
    progress.setLevel(logging.INFO)
    try:
        app()
    except (BucketfmError, OSError) as error:
        sys.exit(f"error: {error}")
