from dataclasses import asdict

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from bucketfm.features.batch import Batch
from bucketfm.features.history import AGE, COUNT, LIFT, RECENT_COUNT, TICKS_PER_DAY
from bucketfm.run import Run
from bucketfm.steps.bucket import bucket_logs
from bucketfm.steps.check import check_logs
from bucketfm.steps.extract import extract_features
from bucketfm.steps.files import RunFiles
from bucketfm.warehouse.embedded import EmbeddedWarehouse

COLUMNS = {"time": "time"}
DAY = pd.Timedelta(days=1)
START = pd.Timestamp("2026-03-01")


@pytest.fixture(scope="module")
def log():
    rng = np.random.default_rng(0)
    ads = rng.integers(40, size=10_000)
    times = START + pd.to_timedelta(np.arange(10_000) * 43, "s")
    return pd.DataFrame(
        {"click": (rng.random(10_000) < 0.05 + ads / 100).astype(int), "time": times, "ad": [f"a{ad}" for ad in ads]}
    )


@pytest.fixture(scope="module")
def trained(workshop, log):
    return workshop.train(log, COLUMNS)


def as_scored(files, rows):
    model = files.model
    return model.encoder.tree_inputs(Batch.of(model.layout.frame(rows), files.schema, model.encoder.ordered_ids))


def on_day(log, day):
    return log[(log.time - START) // DAY == day]


def test_a_row_reads_exactly_the_days_before_its_own(trained, log):
    rows, earlier = on_day(log, 3), log[log.time < START + 3 * DAY]
    by_ad = earlier.assign(
        expected=earlier.groupby(earlier.time.dt.date).click.transform("mean"),
        recent=0.3 ** (2 - (earlier.time - START) // DAY),
    ).groupby("ad")
    inputs = as_scored(trained, rows)
    np.testing.assert_array_equal(inputs[COUNT], by_ad.size()[rows.ad])
    np.testing.assert_allclose(inputs[LIFT], ((by_ad.click.sum() + 8) / (by_ad.expected.sum() + 8))[rows.ad], rtol=1e-5)
    np.testing.assert_allclose(
        inputs[AGE], ((START + 3 * DAY - by_ad.time.min()) / DAY)[rows.ad], atol=1 / TICKS_PER_DAY
    )
    np.testing.assert_allclose(inputs[RECENT_COUNT], by_ad.recent.sum()[rows.ad], rtol=1e-5)
    assert not as_scored(trained, on_day(log, 0))[COUNT].any()


def test_neither_its_own_label_nor_its_own_or_a_later_day_reaches_a_row(workshop, trained, log):
    changed = log.copy()
    from_day_2 = log.time >= START + 2 * DAY
    changed.loc[from_day_2, "click"] = 1 - log.click[from_day_2]
    changed.loc[from_day_2, "ad"] = log.ad[from_day_2].to_numpy()[::-1]
    other = workshop.train(changed, COLUMNS)
    np.testing.assert_array_equal(as_scored(other, on_day(log, 2)), as_scored(trained, on_day(log, 2)))
    assert (as_scored(other, on_day(log, 3))[LIFT] != as_scored(trained, on_day(log, 3))[LIFT]).all()


def test_a_row_gets_the_same_history_in_training_and_in_scoring(trained):
    stored = trained.bucket(0).dataset().to_table()
    in_training = trained.encoder.tree_inputs(Batch.of(stored, trained.schema, [], "period"))
    raw = pd.DataFrame({"ad": stored["i0"], "time": pd.to_datetime(stored["ts"].to_numpy(), unit="s")})
    assert in_training[COUNT].any()
    np.testing.assert_array_equal(in_training, as_scored(trained, raw))


def test_a_row_with_no_time_or_a_later_day_reads_the_whole_window(trained, log):
    ad = log[["ad"]].head(1)
    everything = (log.ad == ad.ad[0]).sum()
    assert as_scored(trained, ad)[COUNT] == as_scored(trained, ad.assign(time=START + 90 * DAY))[COUNT] == everything


def test_a_given_test_file_never_enters_the_history(workshop, log):
    files = workshop.train(log[log.time < START + 4 * DAY], COLUMNS, test=on_day(log, 4))
    assert as_scored(files, log[["ad"]].drop_duplicates())[COUNT].sum() == (log.time < START + 4 * DAY).sum()


def test_without_days_a_training_row_reads_only_other_folds(workshop):
    # Each ID is on one row, so any count or lift that it showed would be its own.
    rng = np.random.default_rng(0)
    files = workshop.train(pd.DataFrame({"click": rng.integers(2, size=2000), "ad": [f"a{n}" for n in range(2000)]}))
    inputs = files.encoder.tree_inputs(files.train_sample.batch)
    assert not inputs[COUNT].any()
    assert (inputs[LIFT] == 1).all()
    clicked = files.shards("click")[0].dataset().to_table()["i0"].cast(pa.string()).to_pylist()
    assert (as_scored(files, pd.DataFrame({"ad": clicked}))[LIFT] > 1).all()


@pytest.mark.parametrize("timezone", ["UTC", "Asia/Tokyo"])
def test_the_stored_history_is_the_one_that_training_read(workshop, log, timezone):
    run = workshop.start(log, COLUMNS)
    source = run.spec.source.model_copy(update={"timezone": timezone})
    run = Run.start(run.spec.model_copy(update={"source": source}), None, "zoned")
    check_logs(run, EmbeddedWarehouse(run))
    bucket_logs(run, EmbeddedWarehouse(run))
    extract_features(run, files=(files := RunFiles(run)))
    np.testing.assert_equal(asdict(RunFiles(run).encoder.history), asdict(files.encoder.history))
