"""From raw columns to probabilities: a batch, one request of 100 ads, and the size of the model."""

import statistics
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import typer
from catboost import CatBoostClassifier, FeaturesData

from benchmarks.baseline import IDS, NUMBERS, joined, read_side_tables
from benchmarks.measure import print_header, print_row, print_title, size_of
from benchmarks.peers.boosters import CATBOOST
from benchmarks.pipeline import LAST_DAY, Bench
from bucketfm.evaluation.metrics import auc

ADS_PER_REQUEST = 100
REQUESTS = 300

Predict = Callable[[pd.DataFrame], np.ndarray]


def fit_catboost(bench: Bench, rows: int) -> Path:
    """Fitted once, on the window's last rows. Fewer rows give it smaller tables and fewer trees, so quicker scoring."""
    folder = bench.folder / f"catboost-{rows}"
    if not (folder / "model.cbm").exists():
        log = pd.read_parquet(bench.source / "log", filters=[("dt", "<=", str(LAST_DAY))]).tail(rows)
        log = joined(log, read_side_tables(bench.source))
        train, valid = log.iloc[: len(log) * 9 // 10], log.iloc[len(log) * 9 // 10 :]
        model = CatBoostClassifier(**CATBOOST, cat_features=IDS)
        model.fit(train[NUMBERS + IDS], train["click"], eval_set=(valid[NUMBERS + IDS], valid["click"]))
        folder.mkdir(exist_ok=True)
        model.save_model(folder / "model.cbm")
    return folder


def catboost_ways(folder: Path) -> list[Predict]:
    """Its documented ways to score a table. The quickest counts."""
    model = CatBoostClassifier().load_model(folder / "model.cbm")

    def from_frame(rows: pd.DataFrame, threads: int) -> np.ndarray:
        return model.predict_proba(rows, thread_count=threads)[:, 1]

    def from_arrays(rows: pd.DataFrame) -> np.ndarray:
        arrays = rows[NUMBERS].to_numpy(np.float32), rows[IDS].astype(str).to_numpy(object)
        return model.predict_proba(FeaturesData(*arrays, NUMBERS, IDS), thread_count=1)[:, 1]

    return [partial(from_frame, threads=-1), partial(from_frame, threads=1), from_arrays]


def requests_from(rows: pd.DataFrame) -> list[pd.DataFrame]:
    """Each has one user and query, and its own candidates, so that none finds the last one's weights in the cache."""
    starts = range(0, min(len(rows), REQUESTS * ADS_PER_REQUEST) - ADS_PER_REQUEST + 1, ADS_PER_REQUEST)
    chunks = [rows.iloc[start : start + ADS_PER_REQUEST] for start in starts]
    shared = ["user_id", "query_id", "keyword_id", "depth"]
    return [chunk.assign(**{name: chunk[name].iloc[0] for name in shared}) for chunk in chunks]


def latency(predict: Predict, requests: list[pd.DataFrame]) -> float:
    return statistics.median(timeit.timeit(partial(predict, request), number=1) for request in requests)


def time_batch(predict: Predict, rows: pd.DataFrame) -> tuple[float, np.ndarray]:
    started = timeit.default_timer()
    probabilities = predict(rows)
    return timeit.default_timer() - started, probabilities


def main(
    rows: Annotated[int, typer.Option(help="The size at which benchmarks.pipeline was run.")] = 500_000,
    work: Path = Path(".bucketfm/bench"),
    contenders: Annotated[str, typer.Option(help="Ratios are to the first.")] = "default,paper,catboost,baseline",
    batch_rows: int = 1_000_000,
    catboost_rows: int = 100_000,
) -> None:
    """Score the day after the window with the models that benchmarks.pipeline left, and with CatBoost."""
    bench = Bench.prepare(work, rows)
    batch = bench.next_day(batch_rows)
    labels = batch.pop("click")
    requests, side_tables = requests_from(batch), read_side_tables(bench.source)
    print_title(f"Scoring {len(batch):,} synthetic rows, with models of a log of {rows:,}")
    print_header("model", "batch", f"request of {ADS_PER_REQUEST}", "size", "AUC", "size of its members")
    first = None
    for name in contenders.split(","):
        if name == "catboost":
            folder = fit_catboost(bench, catboost_rows)
            # It has no side tables, so it is handed joined rows, and the join is not timed.
            table, *asked = (joined(part, side_tables)[NUMBERS + IDS] for part in [batch, *requests])
            ways = catboost_ways(folder)
        elif bench.result_file(name).exists():
            folder, table, asked, ways = bench.model_folder(name), batch, requests, [bench.model(name).predict]
        else:
            raise typer.BadParameter(f"run `python -m benchmarks.pipeline --rows {rows} --contenders {name}` first")
        # The baseline loads its 25 models for every call, which is no way to serve requests.
        request = min(latency(way, asked) for way in ways) if name != "baseline" else 0.0
        tries = ways if name == "baseline" else ways * 3
        seconds, probabilities = min((time_batch(way, table) for way in tries), key=lambda timing: timing[0])
        figures = seconds, 1000 * request, size_of(folder) / 1e6
        first = first or figures
        cells = [
            f"{figure:,.2f} {unit} ({figure / ours:.1f}x)" if figure and ours else ""
            for figure, ours, unit in zip(figures, first, ("s", "ms", "MB"), strict=True)
        ]
        is_ours = name not in ("catboost", "baseline")
        weights = Path(bench.run(name).folder.path).glob("members/*/weights.safetensors") if is_ours else []
        members = f"{sum(file.stat().st_size for file in weights) / 1e6:,.2f} MB" if is_ours else ""
        print_row(name, *cells, f"{auc(labels, probabilities):.4f}", members)


if __name__ == "__main__":
    typer.run(main)
