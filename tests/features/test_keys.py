import re

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bucketfm.features.keys import MISSING, hash_ids, id_values, keyed

texts = st.text(" -.019aé", max_size=6)


def canonical(text):
    return re.sub(r"^(-?[0-9]+)\.0*$", r"\1", text.strip(" "))


@given(st.lists(texts, min_size=2, max_size=30))
def test_texts_share_a_key_only_if_they_are_the_same_id(ids):
    keys, expected = hash_ids(pa.array(ids)).tolist(), list(map(canonical, ids))
    assert len(set(keys)) == len(set(expected)) == len(set(zip(keys, expected, strict=True)))
    assert [key == MISSING for key in keys] == [not text for text in expected]


@given(st.lists(st.integers(-(2**63), 2**63 - 1), min_size=1))
def test_an_integer_is_the_same_id_as_its_digits(integers):
    as_integers, as_text = np.array(integers, np.int64), pa.array([f" {value}.0" for value in integers])
    np.testing.assert_array_equal(hash_ids(as_integers), hash_ids(as_text))
    np.testing.assert_array_equal(id_values(as_integers), id_values(as_text))
    with_null = pa.chunked_array([[None], integers], pa.int64())
    for of_ids in (hash_ids, id_values):
        np.testing.assert_array_equal(of_ids(with_null), of_ids(with_null.cast(pa.string())))


@pytest.mark.parametrize(
    "arrange",
    [
        lambda ids: pa.array(ids, pa.large_string()),
        lambda ids: pa.array([None, "x", "y", *ids])[3:],
        lambda ids: pa.chunked_array([ids[:1], [], ids[1:]], pa.string()),
        lambda ids: pa.array(ids).dictionary_encode(),
        lambda ids: pa.array([value and int(value) for value in ids], pa.uint64()),
        lambda ids: keyed(pa.array(ids)),
    ],
)
def test_the_layout_of_a_column_changes_nothing(arrange):
    ids = ["7", None, "18446744073709551615", "7"]
    np.testing.assert_array_equal(hash_ids(arrange(ids)), hash_ids(pa.array(ids)))
    np.testing.assert_array_equal(id_values(arrange(ids)), [7, np.nan, np.nan, 7])


def test_an_id_saved_as_a_double_is_that_double_however_it_is_spelt():
    ids = ["5.6319631026007726E18", "5.631963102600773E18", "5631963102600773000", "1.2345678E7", "12345678"]
    by_java, by_python, digits, short, exact = hash_ids(pa.array(ids))
    assert by_java == by_python != digits
    assert short == exact


def test_a_million_ids_get_a_million_keys():
    assert len(np.unique(hash_ids(np.arange(1_000_000)))) == 1_000_000
