import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bucketfm

# A model of a small synthetic log, as each format stored it, and what it predicted then. Never write these again.
FORMATS = [Path(__file__).with_name(f"format_{number}") for number in (1, 2)]
STORED = FORMATS[-1]
FILES = sorted(file.name for file in (STORED / "model").iterdir())


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(STORED / "model", tmp_path / "model")


@pytest.mark.parametrize("stored", FORMATS, ids=lambda folder: folder.name)
def test_a_model_of_each_format_still_gives_its_predictions(stored):
    rows = pd.read_csv(stored / "synthetic_rows.csv")
    np.testing.assert_allclose(bucketfm.load(stored / "model").predict(rows), rows.ctr, rtol=1e-5)


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(
    "harm", [lambda content: content[: len(content) // 2], lambda content: content.replace(b"1", b"2", 2)]
)
def test_a_damaged_file_is_named_and_nothing_is_scored(copy, name, harm):
    content = (copy / name).read_bytes()
    (copy / name).write_bytes(harm(content) if harm(content) != content else b"")
    with pytest.raises(bucketfm.BucketfmError, match=f"{name} is missing, truncated or changed"):
        bucketfm.load(copy)


def test_a_later_format_asks_for_an_upgrade(copy):
    (copy / "model.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(bucketfm.BucketfmError, match=r"format 99.*Upgrade"):
        bucketfm.load(copy)


def test_another_folder_is_not_a_model(tmp_path):
    with pytest.raises(bucketfm.BucketfmError, match="is not a model"):
        bucketfm.load(tmp_path)
