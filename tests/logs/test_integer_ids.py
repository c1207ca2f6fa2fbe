"""IDs that are all integers are stored as integers. Nothing that a user sees may depend on that."""

import json
from datetime import date

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from bucketfm.logs.raw import SAMPLE_ROWS


def stored_type(folder):
    (file,) = folder.path.glob(".storage/model/log/rows/*.parquet")
    return pq.read_schema(file).field("i0").type


def test_integers_are_stored_as_integers_however_they_are_spelt(folder):
    late = [" 8 ", "9.00", "", str(-(2**63))]
    rows = folder.read("click,ad\n" + "0,-7\n0,5.0\n" * SAMPLE_ROWS + "".join(f"0,{ad}\n" for ad in late))
    assert stored_type(folder) == pa.int64()
    assert set(rows["ad"]) == {"-7", "5", "8", "9", None, str(-(2**63))}


@pytest.mark.parametrize("late", ["007", "+7", "7.5", "1e3", "0x7", "1_000", "-0", str(2**63), "seven"])
def test_an_id_past_the_first_rows_that_is_no_integer_keeps_its_text(folder, late):
    rows = folder.read("click,ad\n" + "0,7\n" * (SAMPLE_ROWS + 50) + f"0,{late}\n")
    assert set(rows["ad"]) == {"7", late}


@pytest.mark.parametrize(("kind", "late"), [(pa.uint64(), 2**64 - 1), (pa.float64(), 7.5)])
def test_so_does_one_in_a_typed_file(folder, kind, late):
    ads = pa.array([7] * (SAMPLE_ROWS + 50) + [late], kind)
    pq.write_table(pa.table({"click": [0] * len(ads), "ad": ads}), folder.path / "log.parquet")
    assert set(folder.rows(folder.store("log.parquet"))["ad"]) == {"7", str(late)}


@pytest.mark.parametrize("other_in_log", ["8", "007"])
@pytest.mark.parametrize("other_in_side", ["9", "07"])
@pytest.mark.parametrize("ignore", [[], ["ad"]])
def test_files_and_keys_of_either_type_go_together(folder, other_in_log, other_in_side, ignore):
    folder.write("log/a.csv", "click,ad,row\n0,7,a\n")
    folder.write("log/b.csv", f"click,ad,row\n0,{other_in_log},b\n")
    folder.write("ads", f"ad,brand\n7,1\n{other_in_side},2\n")
    rows = pd.DataFrame(folder.rows(folder.store("log", sides=[{"key": "ad", "files": "ads"}], ignore=ignore)))
    assert rows.set_index("row").brand.fillna("").to_dict() == {"a": "1", "b": ""}
    assert ignore or set(rows.ad) == {"7", other_in_log}


def test_a_day_that_format_1_loaded_is_read_beside_a_new_one(folder):
    home = folder.path / ".storage/model/log"
    piece = {"file": "old.parquet", "origin": "old.csv", "header": ["click", "ad"], "keys": ["ad"], "rows": 1}
    piece |= {"features": {"ids": ["ad"], "numbers": [], "tokens": []}, "days": {"2024-01-01": 1}}
    entry = {"format": 1, "part": None, "stamp": "", "loaded_at": 1.0, "pieces": [piece]}
    folder.write(home / "entries/2024-01-01.json", json.dumps(entry))
    (home / "rows").mkdir()
    old = {"clicks": [1], "impressions": [1], "ts": pa.nulls(1, pa.int64()), "dayno": pa.array([19723], pa.int32())}
    pq.write_table(pa.table(old | {"i0": ["7"], "k0": ["7"]}), home / "rows/old.parquet")

    folder.write("ads", "ad,brand\n7,x\n8,y\n")
    store = folder.store([], sides=[{"key": "ad", "files": "ads"}])
    store.loader.load([str(folder.write("new.csv", "click,ad\n0,8\n"))], date(2024, 1, 2))
    rows = folder.rows(store)
    assert sorted(zip(rows["dayno"], rows["ad"], rows["brand"], strict=True)) == [(19723, "7", "x"), (19724, "8", "y")]
