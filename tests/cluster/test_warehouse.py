"""Hive against DuckDB, on the same rows."""

import json
import os
import re
import socket
from collections import Counter
from datetime import date, datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

from bucketfm.errors import BucketfmError
from bucketfm.run import Run
from bucketfm.steps.bucket import bucket_logs
from bucketfm.steps.check import check_logs
from bucketfm.storage import Location
from bucketfm.warehouse.embedded import EmbeddedWarehouse
from bucketfm.warehouse.hive import HiveWarehouse, feature_types
from bucketfm.warehouse.hive_load import load_files

pytestmark = pytest.mark.cluster

DAYS = [date(2024, 3, 30), date(2024, 3, 31)]
ODD_TEXT = [
    "it's",
    'a";b',
    "${env:HOME}",
    "x\n!sh false",
    "\\",
    "--",
    " 260.0 ",
    "007",
    "-7",
    "+7",
    str(2**63 - 1),
    str(2**63),
    "TRUE",
    "",
    None,
    "æ😀",
    "a\tb",
]
HIVE_TYPES = {
    "int64": "BIGINT",
    "double": "DOUBLE",
    "string": "STRING",
    "bool": "BOOLEAN",
    "timestamp[us]": "TIMESTAMP",
}


def awkward_day(day, rows=1500):
    """Columns named like keywords, odd text, counted rows, and many that are identical."""
    rng = np.random.default_rng(day.toordinal())

    def pick(values):
        return [values[index] for index in rng.integers(len(values), size=rows)]

    table = pa.table(
        {
            "click": rng.binomial(1, 0.3, rows),
            "shown": pick([1, 1, 2, 40]),
            "time": [datetime(day.year, day.month, day.day, 4) + timedelta(minutes=at) for at in pick(range(1100))],
            "user": pick(ODD_TEXT),
            "select": pick([260.0, 1.5, 1.43e19, float("nan"), None]),
            "order": pick([True, False, None]),
            "position": pick([1.0, -0.1, 1e7, float("nan"), float("inf"), None]),
            "rows": pick(["1.5", " 2 ", "", "NA", None]),
            "words": pick(["a';b", "';';a'; 7.0 ';True", "", None, "${x}';!y"]),
            "ad": rng.integers(12, size=rows),
        }
    )
    return pa.concat_tables([table, *[table.slice(0, 5)] * 20])


def ads(snapshot):
    return pa.table({"ad": [str(ad) for ad in range(10)], "group": [f"{snapshot}/{ad % 3}" for ad in range(10)]})


def users_table(hive, folder, name, partitions):
    """A table that bucketfm did not create, with its days spelt 20240131."""
    schema = next(iter(partitions.values())).schema
    columns = ", ".join(f"`{field.name}` {HIVE_TYPES.get(str(field.type), 'ARRAY<BIGINT>')}" for field in schema)
    hive.ask(f"CREATE EXTERNAL TABLE {name} ({columns}) PARTITIONED BY (dt STRING) STORED AS PARQUET")
    for day, table in partitions.items():
        (folder / f"{name}/{day}/rows").write_table(table)
        hive.ask(f"ALTER TABLE {name} ADD PARTITION (dt='{day:%Y%m%d}') LOCATION '{folder.path}/{name}/{day}'")


def write_partitions(folder, partitions):
    for day, table in partitions.items():
        (folder / f"dt={day}").mkdir(parents=True, exist_ok=True)
        pq.write_table(table, folder / f"dt={day}/rows.parquet")
        (folder / f"dt={day}/_SUCCESS").touch()
    return [str(folder)]


def contents(folder):
    table = ds.dataset(folder.path, format="parquet", filesystem=folder.fs, partitioning="hive").to_table()
    # DuckDB holds IDs that are all integers as integers.
    texts = [field.with_type(pa.string()) if re.fullmatch(r"i\d+|k", field.name) else field for field in table.schema]
    return Counter(tuple(sorted(row.items())) for row in table.cast(pa.schema(texts)).to_pylist())


def canonical_rows(warehouse):
    days = warehouse.days(DAYS)
    schema = warehouse.schema(days)
    columns = dict.fromkeys(("clicks", "impressions", "ts", "dayno"), "BIGINT") | feature_types(schema.columns)
    return contents(warehouse.write("canonical", warehouse.log(schema, days), columns))


def warehouses(both, hive):
    on_hive, embedded = (Run.start(spec, DAYS[-1], "test") for spec in both)
    return (on_hive, HiveWarehouse(on_hive, hive)), (embedded, EmbeddedWarehouse(embedded))


@pytest.fixture
def awkward(tmp_path):
    log, side = {day: awkward_day(day) for day in DAYS}, {day: ads(day) for day in (*DAYS, date(2024, 4, 1))}
    settings = {
        "source": {"files": write_partitions(tmp_path / "log", log), "timezone": "Europe/Copenhagen"},
        "columns": {
            "label": "click",
            "impressions": "shown",
            "time": "time",
            "numeric": ["position", "rows"],
            "tokens": {"words": "';"},
        },
        "side_tables": [{"key": "ad", "files": write_partitions(tmp_path / "ads", side)}],
        "window_days": 2,
    }
    return settings, log, side


def test_a_users_table_gives_the_same_buckets_as_duckdb_and_a_rerun_leaves_nothing_stale(
    awkward, specs, hive, platform
):
    settings, log, side = awkward
    users_table(hive, Location(platform["storage"]), "shows", log)
    users_table(hive, Location(platform["storage"]), "ads", side)
    settings["source"]["table"], settings["side_tables"][0]["table"] = "shows", "ads"
    both = warehouses(specs(**settings, buckets={"count": 5}), hive)
    for run, warehouse in both:
        check_logs(run, warehouse)
        bucket_logs(run, warehouse)
    (on_hive, warehouse), (embedded, _) = both
    for table in ("tables/rows", "tables/sample", "tables/counts", "side_tables"):
        assert contents(on_hive.folder / table) == contents(embedded.folder / table), table
    assert on_hive.manifest("buckets") == embedded.manifest("buckets")

    # In the same folder, and without emptying it first as a new run would.
    fewer = Run(on_hive.spec.changed({"buckets.count": 3}), on_hive.day, on_hive.folder)
    bucket_logs(fewer, HiveWarehouse(fewer, hive))
    sizes = hive.ask(f"SELECT bucket, sum(n) FROM {warehouse.table('buckets')} GROUP BY bucket ORDER BY bucket")
    assert sizes == list(enumerate(fewer.manifest("buckets")["sizes"]))
    assert (len(sizes), sum(size for _, size in sizes)) == (3, embedded.manifest("buckets")["non_clicks"])
    assert len((fewer.folder / "tables/rows/part=nonclick").children()) == 3
    assert hive.ask(f"SELECT sum(n) FROM {warehouse.table('clicks')}") == [(embedded.manifest("buckets")["clicks"],)]


def test_loaded_files_give_the_same_rows_as_duckdb_and_a_day_loaded_again_is_replaced(awkward, specs, hive, tmp_path):
    settings, _, _ = awkward
    both = specs(**settings)
    load_files(both[0], hive, settings["source"]["files"])
    write_partitions(tmp_path / "log", {DAYS[-1]: awkward_day(DAYS[-1], rows=50)})
    assert load_files(both[0], hive, [str(tmp_path / f"log/dt={DAYS[-1]}")]) == {DAYS[-1]: 150}
    on_hive, embedded = (canonical_rows(warehouse) for _, warehouse in warehouses(both, hive))
    assert on_hive == embedded
    assert on_hive.total() == 1600 + 150


@pytest.mark.parametrize(
    ("times", "time_format"),
    [
        (["2024-03-31T05:06:07Z", "2024-03-31 05:06:07.5+05:30", "2024-03-31T05:06:07-08", "2024-03-31 05:06"], None),
        ([1711861567, 1711861567123], None),
        ([2024033105, 2024033123], "%Y%m%d%H"),
    ],
)
def test_times_labels_and_lists_are_read_as_duckdb_reads_them(times, time_format, specs, hive, platform, tmp_path):
    labels = ["yes", "false", "1.0", "0"][: len(times)]
    log = {DAYS[-1]: pa.table({"click": labels, "at": times, "tags": [[1, 20]] * len(times)})}
    both = specs(
        source={
            "files": write_partitions(tmp_path / "log", log),
            "table": tmp_path.name,
            "timezone": "America/New_York",
        },
        columns={"label": "click", "time": "at", "time_format": time_format, "tokens": {"tags": " "}},
    )
    users_table(hive, Location(platform["storage"]), tmp_path.name, log)
    on_hive, embedded = (canonical_rows(warehouse) for _, warehouse in warehouses(both, hive))
    assert on_hive == embedded
    assert on_hive.total() == len(times)


def test_a_bad_cell_fails_its_own_day_and_is_left_out_of_later_ones(specs, hive, platform):
    bad = {
        "'maybe', which is not a label": ("maybe", "1", 1711861567),
        "'cheap', which is not a number": ("1", "cheap", 1711861567),
        "'2024033105', which is not a time": ("1", "1", 2024033105),
    }
    rows = [*bad.values(), ("1", "1", 1711861567)]
    log = {
        DAYS[0] + timedelta(index): pa.table([[cell] for cell in row], names=["click", "bid", "at"])
        for index, row in enumerate(rows)
    }
    users_table(hive, Location(platform["storage"]), "bad", log)
    spec, _ = specs(source={"table": "bad"}, columns={"label": "click", "numeric": ["bid"], "time": "at"})
    warehouse = HiveWarehouse(Run.start(spec, max(log), "test"), hive)
    assert warehouse.days(list(log)) == [max(log)]
    for complaint, day in zip(bad, log, strict=False):
        assert complaint in warehouse.broken[day]
    with pytest.raises(BucketfmError, match=r"2024-03-30 is broken.*'click' holds 'maybe'"):
        HiveWarehouse(Run.start(spec, DAYS[0], "test"), hive).days(DAYS[:1])


def test_a_duplicate_key_is_an_error(specs, hive, platform):
    users_table(hive, Location(platform["storage"]), "keyed", {DAYS[0]: pa.table({"click": [1], "ad": [7]})})
    users_table(hive, Location(platform["storage"]), "twice", {DAYS[0]: pa.table({"ad": ["7", "7.0"], "a": [1, 2]})})
    spec, _ = specs(
        source={"table": "keyed"}, columns={"label": "click"}, side_tables=[{"key": "ad", "table": "twice"}]
    )
    with pytest.raises(BucketfmError, match="duplicate key: 'ad' is '7' in 2 rows"):
        HiveWarehouse(Run.start(spec, DAYS[0], "test"), hive).days(DAYS[:1])


def test_a_table_of_someone_elses_is_never_changed(specs, hive, platform, tmp_path):
    spec, _ = specs(source={"table": "theirs"}, columns={"label": "click"})
    run = Run.start(spec, DAYS[0], "test")
    log = {DAYS[0]: pa.table({"click": [1], "ad": ["kept"]})}
    pruned = f"{spec.name}_20200101_0123456789_rows"
    names = ["theirs", f"{spec.name}_{run.folder.name}_rows", f"{spec.name}_metrics", pruned]
    for name in names:
        users_table(hive, Location(platform["storage"]), name, log)
    warehouse = HiveWarehouse(run, hive)
    for attempt in (
        lambda: load_files(
            spec, hive, write_partitions(tmp_path / "log", {DAYS[0]: pa.table({"click": [0], "ad": ["new"]})})
        ),
        lambda: warehouse.write("rows", "SELECT 1 AS a", {"a": "INT"}),
        lambda: warehouse.record({"version": "1"}),
    ):
        with pytest.raises(BucketfmError, match="not created by bucketfm"):
            attempt()

    hive.ask(f"ALTER TABLE {spec.name}_metrics RENAME TO renamed")
    warehouse.catalog.create(f"{pruned}_ours", {"a": "INT"}, run.folder / "ours")
    warehouse.record({"version": "1"})
    assert not warehouse.catalog.exists(f"{pruned}_ours")
    for name in (*names[:2], "renamed", pruned):
        assert hive.ask(f"SELECT ad FROM {name}") == [("kept",)]


@pytest.mark.parametrize("name", ["it's", "a;b", "${env:HOME}", "a\n!sh false", "a`b"])
def test_an_odd_column_name_is_refused_before_anything_is_loaded(name, specs, hive, tmp_path):
    spec, _ = specs(source={}, columns={"label": "click"})
    with pytest.raises(BucketfmError, match="cannot be used with Hive"):
        load_files(spec, hive, write_partitions(tmp_path / "log", {DAYS[0]: pa.table({"click": [1], name: [1]})}))
    assert (f"{spec.name}_log",) not in hive.ask("SHOW TABLES")


@pytest.mark.parametrize("cause", ["no_such_function", "Could not open client transport"])
def test_a_query_that_fails_in_beeline_fails_the_task(cause, specs, platform, monkeypatch):
    from bucketfm.tasks.hive import HiveStepOperator

    spec, _ = specs(source={}, columns={"label": "click"})

    def step(context, open_warehouse):
        open_warehouse(Run.start(spec, DAYS[0], "test")).write("rows", "SELECT no_such_function() AS a", {"a": "INT"})

    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        if "transport" in cause:
            connection = json.loads(os.environ["AIRFLOW_CONN_HIVE_CLI_DEFAULT"]) | {"port": deaf.getsockname()[1]}
            monkeypatch.setenv("AIRFLOW_CONN_HIVE_CLI_DEFAULT", json.dumps(connection))
        with pytest.raises(Exception, match=f"(?s)Error.*{cause}"):
            HiveStepOperator(task_id="step", platform=spec.platform, python_callable=step).execute({})
