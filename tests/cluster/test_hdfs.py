import socket
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import psutil
import pyarrow as pa
import pytest

from bucketfm.ensemble.manifest import seal
from bucketfm.registry import gate
from bucketfm.registry.folders import place_once
from bucketfm.registry.records import Candidate
from bucketfm.registry.store import Registry
from bucketfm.spec import check_spec
from bucketfm.storage import Location
from cluster import servers

pytestmark = pytest.mark.cluster


@pytest.fixture
def folder(platform, request):
    return Location(platform["storage"]) / request.node.name


def test_every_server_listens_on_loopback_only(platform):
    for server in (servers.HADOOP, servers.NODE, servers.HIVE):
        listening = [found for found in server.process().net_connections() if found.status == psutil.CONN_LISTEN]
        assert {found.laddr.ip for found in listening} == {"127.0.0.1"}


def test_files_are_replaced_and_read_in_ranges(folder):
    file = folder / "a b#?.bin"
    file.write_bytes(b"first")
    file.write_bytes(b"0123456789")
    assert folder.children() == [file]
    ranges = [(2, 5), (7, None), (-2, None), (None, -8), (4, 4)]
    assert [file.fs.cat_file(file.path, *span) for span in ranges] == [b"234", b"789", b"89", b"01", b""]


def test_parquet_is_read_by_column(folder):
    table = pa.table({"a": range(200_000), "b": map(str, range(200_000))})
    (folder / "000000_0").write_table(table)
    assert folder.dataset().to_table(columns=["b"]) == table.select(["b"])


def test_a_folder_is_never_renamed_into_a_full_one(folder):
    for name in ("a", "b"):
        (folder / f"{name}/{name}").write_bytes(b"")
    with pytest.raises(FileExistsError):
        folder.fs.mv((folder / "a").path, (folder / "b").path)
    assert [child.name for child in (folder / "b").children()] == ["b"]


def test_one_of_several_writers_wins_a_name(folder):
    def claim(writer):
        (folder / str(writer)).write_json(writer)
        try:
            folder.fs.rename_new((folder / str(writer)).path, (folder / "prize").path)
        except FileExistsError:
            return None
        return writer

    with ThreadPoolExecutor(8) as pool:
        winners = [writer for writer in pool.map(claim, range(8)) if writer is not None]
    assert winners == [(folder / "prize").read_json()]


def test_concurrent_runs_promote_the_newest_day(folder):
    spec = check_spec({"name": "m", "source": {}, "columns": {"label": "c"}, "platform": {"storage": folder.url}}, "")
    metrics = {"auc": 0.7, "auc_low": 0.68, "auc_high": 0.72, "logloss": 0.2, "normalized_entropy": 0.9}
    model = folder / "model"
    (model / "weights").write_bytes(b"1")
    seal(model, {})

    def publish(day):
        registry = Registry(spec)
        sizes = {"predicted_over_observed": 1, "rows": 9999, "clicks": 999}
        candidate = Candidate(name=f"v{day}", day=date(2024, 3, day), run="r", **metrics, **sizes)

        def judge(standing):
            registry.report(candidate.name).write_bytes(b"report")
            return gate.judge(candidate, standing, spec.gate, lambda _: "no rows")

        place_once(model, registry.folder(candidate.name))
        registry.add(candidate.name, judge)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(publish, [4, 4, 1, 2, 3, 3]))
    publish(4)
    assert sorted(version.name for version in Registry(spec).versions()) == ["v1", "v2", "v3", "v4"]
    assert Registry(spec).champion().name == "v4"


@pytest.mark.parametrize("look", [Location.exists, Location.children, lambda folder: folder.fs.find(folder.path)])
def test_an_outage_is_not_taken_for_an_empty_folder(look):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(ConnectionError, match="cannot reach HDFS"):
            look(Location(f"webhdfs://127.0.0.1:{deaf.getsockname()[1]}/folder"))
