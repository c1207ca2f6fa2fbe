import numpy as np
import pytest

from bucketfm.storage import Location


@pytest.mark.parametrize("name", ["plain", "with [brackets] and *"])
def test_a_folder_is_replaced_whole_or_not_at_all(tmp_path, name):
    folder = Location(str(tmp_path / name / "model"))

    def write(file, then=lambda: None):
        with folder.replacing() as draft:
            (draft / file).write_bytes(b"1")
            then()

    write("first")
    with pytest.raises(ZeroDivisionError):
        write("failed", lambda: 1 / 0)
    assert [file.name for file in folder.children()] == ["first"]
    write("second")
    assert sorted(path.name for path in (tmp_path / name).rglob("*")) == ["model", "second"]


def test_removing_a_name_that_looks_like_a_pattern_spares_its_matches(tmp_path):
    for name in ("a[1]", "a1"):
        (Location(str(tmp_path / name)) / "file").write_bytes(b"1")
    Location(str(tmp_path / "a[1]")).remove()
    assert [path.name for path in tmp_path.iterdir()] == ["a1"]


def test_arrays_may_be_read_by_whoever_may_read_other_files(tmp_path):
    Location(str(tmp_path / "arrays")).write_arrays({"ones": np.ones(3)})
    (tmp_path / "plain").touch()
    assert (tmp_path / "arrays").stat().st_mode == (tmp_path / "plain").stat().st_mode
