import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bucketfm.features.batch import Batch
from bucketfm.features.vocabulary import MISSING_SLOT, RARE_SLOT, SLOTS, UNSEEN_SLOT


@pytest.fixture(scope="module")
def model(workshop):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        {
            "ad": [f"a{ad}" for ad in rng.integers(20, size=3000)],
            "bid": rng.random(3000),
            "words": [
                "|".join(f"w{word}" for word in rng.integers(9, size=size)) for size in rng.integers(4, size=3000)
            ],
        }
    )
    rows["click"] = (rng.random(3000) < 0.1 + 0.2 * rows.bid + 0.5 * rows.words.str.contains("w0")).astype(int)
    train = rows[:2000].copy()
    train.loc[0, "ad"] = "once"
    columns = {"numeric": ["bid"], "tokens": {"words": "|"}}
    return workshop.train(train, columns, rows[2000:2500], rows[2500:], features={"min_count": 2, "trees": 3}).model


def encode(model, rows):
    return model.encoder.encode(Batch.of(model.layout.frame(rows), model.layout.schema, model.encoder.ordered_ids))


def test_missing_rare_and_unseen_ids_are_kept_apart(model):
    rows = pd.DataFrame({"ad": [None, "once", "never", "a1", "a2"], "bid": 0.5, "words": ""})
    missing, rare, unseen, first, second = encode(model, rows).features[:, 0]
    assert (missing, rare, unseen) == (MISSING_SLOT, RARE_SLOT, UNSEEN_SLOT)
    assert first != second
    assert min(first, second) >= 2 * SLOTS


def test_a_missing_number_has_a_bin_of_its_own(model):
    bins = encode(model, pd.DataFrame({"ad": "a1", "bid": [np.nan, np.inf, -1e300, 0.0], "words": ""})).features[:, 1]
    assert bins[0] == bins[1] != bins[2] == bins[3]


def test_on_a_small_log_a_number_is_also_one_feature_that_rises_with_it(model):
    encoded = encode(model, pd.DataFrame({"ad": "a1", "bid": [0.01, 0.3, 0.7, 0.99, np.nan], "words": ""}))
    assert encoded.bags.features.tolist() == [model.encoder.vocabulary.size] * 5
    assert encoded.features[:, 1].min() > model.encoder.vocabulary.size
    assert encoded.bags.values.tolist() == [-1.75, -0.75, 0.75, 1.75, 0]


def test_tokens_are_learned_and_a_long_list_weighs_as_one_id(model):
    rows = pd.DataFrame({"ad": "a1", "bid": 0.5, "words": ["w0|w1|w2|w3", None, "w4"]})
    bags = encode(model, rows).bags
    assert bags.starts.tolist() == [0, 5, 6, 8]
    assert np.delete(bags.values, bags.starts[:-1]).tolist() == [0.5] * 4 + [1]
    telling, _, other = model.predict(rows)
    assert telling > other + 0.1


cells = st.tuples(
    st.none() | st.sampled_from(["a1", "a2", "once"]) | st.text(max_size=3),
    st.floats(),
    st.none() | st.lists(st.sampled_from(["w0", "w1", "new"])).map("|".join),
)


@given(st.lists(cells, min_size=1, max_size=12))
def test_any_row_is_encoded_in_range_and_scores_alone_as_in_a_batch(model, rows):
    rows = pd.DataFrame(rows, columns=["ad", "bid", "words"])
    features = encode(model, rows).features
    assert ((features >= 0) & (features < model.encoder.n_features)).all()
    assert (np.diff(features) > 0).all()
    together = model.predict(rows)
    assert ((together > 0) & (together < 1)).all()
    assert together.tolist() == [model.predict(rows[at : at + 1])[0] for at in range(len(rows))]
