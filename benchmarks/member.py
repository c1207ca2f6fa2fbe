"""One member, from encoded rows in memory to saved weights: bucketfm's trainers against other FM trainers."""

import timeit
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import lightgbm
import numpy as np
import typer
from modern_fm import FMClassifier
from numba import njit

from benchmarks.measure import print_header, print_row, print_title, timed
from benchmarks.peers import text, vw_tool, xlearn_tool
from bucketfm.evaluation.metrics import auc
from bucketfm.fm import native
from bucketfm.fm.examples import Examples
from bucketfm.fm.problem import Problem
from bucketfm.fm.scorer import score
from bucketfm.fm.simd import LANES, load, prefetch, splat, store
from bucketfm.fm.trainers import Settings, train_member
from bucketfm.fm.weights import SparseWeights
from bucketfm.memory import recycled
from bucketfm.spec.learning import Trainer
from bucketfm.storage import Location
from bucketfm.synthetic.worlds import SearchAds

RANK, TREES, LEAVES = 8, 30, 128
USER_SIDE = ["user_id", "gender", "age", "query_id", "keyword_id"]
AD_SIDE = ["ad_id", "title_id", "advertiser_id", "category", "position"]

# Each had the best valid AUC of a small grid, after three epochs on 300,000 rows.
OURS = Settings(rank=RANK, rate=0.03, factor_rate=0.01, l2=0.0, factor_l2=0.002, init_scale=0.01)
VW = ["--learning_rate", 0.02]
MODERN_FM = {"learning_rate": 0.005, "l2_factors": 0.002}
XLEARN = {"k": RANK, "lr": 0.01, "lambda": 0.002, "init": 0.03, "normalize": False}


@dataclass(frozen=True)
class Task:
    train: Examples
    valid: Examples
    test: Examples
    n_features: int
    epochs: int


@dataclass(frozen=True)
class Result:
    seconds: float  # From rows in memory to the saved model.
    from_file: float | None  # The part of that after the tool's own input file, or cache, was written.
    epoch: float | None
    test_scores: np.ndarray


def draw_task(rows: int, epochs: int) -> Task:
    """A 1:1 set whose vocabulary is that of a synthetic log 13 times its size, as the paper's is."""
    rng, held_out = np.random.default_rng(0), max(rows // 15, 1000)
    world = SearchAds(0, rows * 40 // 21)
    columns, logits = world.draw(rng, 6, rng.integers(86400, size=rows + 3 * held_out))
    for table in world.side_tables:
        columns |= table.rows(columns[table.key])
    columns["gender"] = columns["gender"] == "male"
    labels = rng.logistic(size=len(logits)) < logits - np.median(logits)
    numbers = np.stack([columns[name] for name in world.numeric], axis=1)
    sample = lightgbm.Dataset(numbers[: rows // 8], labels[: rows // 8])
    trees = lightgbm.train({"objective": "binary", "num_leaves": LEAVES, "verbose": -1}, sample, TREES)
    fields = [columns[name] for name in USER_SIDE + AD_SIDE] + list(
        np.transpose(trees.predict(numbers, pred_leaf=True))
    )
    features = np.stack(fields, axis=1, dtype=np.int32)
    ends = np.cumsum(features.max(axis=0) + 1)
    features[:, 1:] += ends[:-1].astype(np.int32)
    examples = Examples(features, labels, np.ones(len(labels)))
    parts = slice(rows), slice(rows, rows + held_out), slice(rows + held_out, None)
    train, valid, test = map(examples.take, parts)
    return Task(train, valid, test, int(ends[-1]), epochs)


def run_ours(task: Task, folder: Path, trainer: Trainer = "native") -> Result:
    settings, file = replace(OURS, max_epochs=task.epochs), Location(str(folder / "member"))
    few = task.valid.take(slice(100))
    train_member("native", few, few, task.n_features, settings, 0)  # Loads the compiled kernels.
    with timed() as whole:
        member = train_member(trainer, task.train, task.valid, task.n_features, settings, 0)
        member.sparse.save(file)
    if member.epochs < task.epochs - 1:
        raise SystemExit(
            f"the best epoch was {member.epochs}, so {trainer} may have stopped early. Use fewer --epochs."
        )
    epoch = None
    if trainer == "native":
        epochs = native.epochs(Problem.of([task.train], task.valid, task.n_features, settings, 0, None))
        next(epochs)
        with timed() as later:
            for _ in islice(epochs, task.epochs):
                pass
        epoch = later.seconds / task.epochs
    return Result(whole.seconds, None, epoch, score(SparseWeights.load(file).dense(), task.test.features))


def run_xlearn(task: Task, folder: Path) -> Result:
    settings = XLEARN | {"epoch": task.epochs}
    with timed() as whole:
        text.write_libsvm(folder / "train", task.train.features, task.train.labels)
        with timed() as fitting:
            epochs = xlearn_tool.fit(folder / "train", None, folder / "model", settings)
    text.write_libsvm(folder / "test", task.test.features, task.test.labels)
    scores = xlearn_tool.predict(folder / "model", folder / "test", settings)
    return Result(whole.seconds, fitting.seconds, float(np.mean(epochs)), scores)


def run_vw(task: Task, folder: Path) -> Result:
    """--lrqfa costs time for each pair of features, so it gets only the pairs of a user's and an ad's fields."""
    users, ids = len(USER_SIDE), len(USER_SIDE + AD_SIDE)
    namespaces = {"u": slice(users), "a": slice(users, ids), "l": slice(ids, None)}
    bits = task.n_features.bit_length() + 2
    with timed() as whole:
        text.write_vw(folder / "train", task.train.features, task.train.labels, namespaces)
        cached = vw_tool.cache(folder / "train", bits)
        with timed() as fitting:
            vw_tool.fit(cached, folder / "model", bits, "--lrqfa", f"ua{RANK}", "--passes", task.epochs, *VW)
    text.write_vw(folder / "test", task.test.features, task.test.labels, namespaces)
    scores = vw_tool.predict(folder / "model", folder / "test")
    return Result(whole.seconds, fitting.seconds, fitting.seconds / task.epochs, scores)


def run_modern_fm(task: Task, folder: Path) -> Result:
    model = FMClassifier(n_factors=RANK, max_iter=task.epochs, n_jobs=1, random_state=0, **MODERN_FM)
    with timed() as whole:
        matrix = text.one_hot(task.train.features, task.n_features)
        with timed() as fitting:
            model.fit(matrix, task.train.labels)
        model.save_model(folder / "model")
    scores = model.decision_function(text.one_hot(task.test.features, task.n_features))
    return Result(whole.seconds, None, fitting.seconds / task.epochs, scores)


def memory_limit(task: Task) -> float:
    """The seconds that it takes only to read and write an epoch's cache lines, in a shuffled order of rows."""
    table = recycled((task.n_features, LANES), np.float32)
    table.fill(0)
    order = np.random.default_rng(0).permutation(len(task.train))
    return min(timeit.repeat(lambda: _touch(table, task.train.features, order), number=1, repeat=4))


@njit
def _touch(table: np.ndarray, features: np.ndarray, order: np.ndarray) -> None:
    fields = features.shape[1]
    for visit in range(order.size - 12):
        row, soon, later = order[visit], order[visit + 3], order[visit + 12]
        for field in range(0, fields + LANES - 1, LANES):
            prefetch(features, later * fields + min(field, fields - 1))
        for field in range(fields):
            prefetch(table, features[soon, field] * LANES)
            offset = features[row, field] * LANES
            store(table, offset, load(table, offset) + splat(1))


CONTENDERS: dict[str, Callable[[Task, Path], Result]] = {
    "native": run_ours,
    "xlearn": run_xlearn,
    "vw": run_vw,
    "modern-fm": run_modern_fm,
    "bucketfm-xlearn": lambda task, folder: run_ours(task, folder, "xlearn"),
}


def main(
    rows: int = 1_500_000,
    epochs: int = 3,
    peers: Annotated[str, typer.Option(help="What to run beside native.")] = ",".join(list(CONTENDERS)[1:]),
) -> None:
    """Time each trainer on one thread, for the same epochs on the same synthetic rows."""
    contenders = {name: CONTENDERS[name] for name in ["native", *filter(None, peers.split(","))]}
    task = draw_task(rows, epochs)
    print_title(f"One member: {rows:,} synthetic rows, {task.n_features:,} features, rank {RANK}, {epochs} epochs")
    print_header("trainer", "one epoch", "rows to saved weights", "from its own file", "test AUC")
    results = {}
    for name, run in contenders.items():
        with TemporaryDirectory() as folder:
            results[name] = result = run(task, Path(folder))
        ours = results["native"]
        pairs = (result.epoch, ours.epoch), (result.seconds, ours.seconds), (result.from_file, ours.seconds)
        cells = [f"{theirs:.2f} s ({theirs / our:.1f}x)" if theirs and our else "" for theirs, our in pairs]
        print_row(name, *cells, f"{auc(task.test.labels, result.test_scores):.4f}")
    print(f"\nOnly reading and writing the cache lines of one native epoch takes {memory_limit(task):.3f} s.")


if __name__ == "__main__":
    typer.run(main)
