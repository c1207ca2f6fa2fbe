"""The xLearn trainer.

xLearn ends the process on any fault, at times with status 0, so it runs in a child and its output is checked. Each
child runs one epoch from the last one's model: xLearn has no seed, row weights or offset, and this way the first
weights and the early stopping are ours.
"""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
from collections.abc import Generator, Iterator
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from bucketfm.errors import BucketfmError
from bucketfm.fm import xlearn_files
from bucketfm.fm.examples import Examples
from bucketfm.fm.problem import Problem
from bucketfm.fm.weights import Weights

_BATCH_ROWS = 8192

_ONE_EPOCH = """
import json, sys
sys.modules["numpy"] = None  # Spares xLearn's optional import of scikit-learn, a second each time.
import xlearn
model = xlearn.create_fm()
model.setTrain("rows")
model.setPreModel("before")
model.disableEarlyStop()
model.fit(json.loads(sys.argv[1]), "after")
"""


def require_xlearn() -> None:
    if find_spec("xlearn") is None:
        raise BucketfmError("xLearn is not installed. Install bucketfm[xlearn] (x86 only), or use the native trainer.")


def epochs(problem: Problem) -> Generator[Weights, None, None]:
    """Train without end, and yield the kept features' weights after each epoch.

    xLearn has one rate and one L2. But it scales linear weights by some number a and factors by a^2, which we may
    choose: with a = factor_rate / rate, both rates are as asked. So is factor_l2; the linear weights get
    factor_l2 * a^2 in place of l2.
    """
    require_xlearn()
    settings, initial = problem.settings, problem.initial
    scale = settings.factor_rate / settings.rate if settings.rank else 1.0
    l2 = settings.factor_l2 * scale**4 if settings.rank else settings.l2
    parameters = {"task": "binary", "opt": "adagrad", "epoch": 1, "nthread": 1, "log": "log"}
    parameters |= {"lr": settings.rate / scale, "lambda": l2}
    first = Weights(initial.bias, initial.linear, initial.factors / scale**2)
    with TemporaryDirectory(prefix="bucketfm-xlearn-") as name:
        folder = Path(name)
        xlearn_files.write_model(folder / "before", first, scale**-2, scale**2, scale**4)
        while True:
            if settings.dropout or not (folder / "rows").exists():
                xlearn_files.write_rows(folder / "rows", _batches(problem), norm=scale**2)
            found = _run_epoch(folder, parameters)
            yield Weights(found.bias, found.linear * scale, found.factors[:, : settings.rank] * scale**2)


def _batches(problem: Problem) -> Iterator[Examples]:
    """One epoch's rows, shuffled. A visit that weighs less than 1 is made with that probability."""
    rng = problem.rng
    order, weights = problem.visits()
    order = rng.permutation(order[rng.random(len(order)) < weights[order]])
    for first in range(0, len(order), _BATCH_ROWS):
        batch = problem.train.take(order[first : first + _BATCH_ROWS])
        if problem.settings.dropout:
            dropped = (rng.random(batch.features.shape, np.float32) < problem.settings.dropout) & (problem.unseen >= 0)
            np.copyto(batch.features, problem.unseen, where=dropped)
        yield batch


def _run_epoch(folder: Path, parameters: dict[str, Any]) -> Weights:
    child = subprocess.run(
        [sys.executable, "-c", _ONE_EPOCH, json.dumps(parameters)],
        cwd=folder,
        env={"USER": "bucketfm", **os.environ},  # xLearn aborts without a user name.
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    try:
        child.check_returncode()
        (folder / "after").replace(folder / "before")
        return xlearn_files.read_model(folder / "before")
    except (subprocess.CalledProcessError, OSError, ValueError) as error:
        last_lines = re.sub(r"\x1b\[[0-9;]*m", "", child.stdout).strip().splitlines()[-3:]
        # Not a BucketfmError: after a kill or a full disk, a retry may help.
        raise ChildProcessError(
            f"xLearn ended with status {child.returncode} and no whole model. Check the free memory, and the free "
            f"space in {folder.parent}. Its last words: {' | '.join(last_lines)}"
        ) from error
