import numpy as np
import pandas as pd
import pytest


def test_one_ordered_column_has_all_long_ids_read_as_numbers_and_only_the_telling_pair_is_found(workshop):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        {
            name: rng.integers(size, size=40_000)
            for name, size in {"a": 10**6, "b": 10**6, "c": 12, "d": 12, "e": 12}.items()
        }
    )
    logits = -2 + 1.5 * rows.a / 10**6 + 0.8 * np.where((rows.c + rows.d) % 2, 1, -1)
    found = workshop.bucket(rows.assign(click=(rng.logistic(size=40_000) < logits).astype(int))).run.manifest("buckets")
    assert found["ordered_ids"] == [0, 1]
    assert found["pairs"] == [[2, 3]]


def test_ids_that_say_nothing_by_their_size_stay_ids(workshop):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"a": rng.integers(500, size=20_000), "b": rng.integers(10**6, size=20_000)})
    clicks = rng.logistic(size=20_000) < rng.normal(-1, 1, 500)[rows.a]
    found = workshop.bucket(rows.assign(click=clicks.astype(int))).run.manifest("buckets")
    assert found["ordered_ids"] == found["pairs"] == []


@pytest.mark.parametrize(("room", "pairs"), [(2000, [[0, 1]]), (500, [])])
def test_a_pair_with_more_values_than_there_is_room_for_is_left_out(workshop, monkeypatch, room, pairs):
    monkeypatch.setattr("bucketfm.features.screening._MAX_PAIR_VALUES", room)
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.integers(30, size=(40_000, 2)), columns=["a", "b"])
    clicks = rng.logistic(size=40_000) < np.where((rows.a + rows.b) % 2, 0, -2)
    assert workshop.bucket(rows.assign(click=clicks.astype(int))).run.manifest("buckets")["pairs"] == pairs
