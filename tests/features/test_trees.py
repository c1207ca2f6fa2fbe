import lightgbm
import numpy as np
import pytest

from bucketfm.features.boosting import as_trees
from bucketfm.features.trees import Trees


@pytest.mark.parametrize("leaves", [2, 31, 256])
def test_leaves_and_logits_are_lightgbms_own(leaves):
    rng = np.random.default_rng(leaves)
    inputs = rng.normal(size=(5, 5001)).astype(np.float32)
    # Neighbouring float32 values, so that a threshold falls between two of them.
    inputs[4] = 1 + rng.integers(0, 4, 5001) * np.finfo(np.float32).eps
    labels = rng.random(5001) < 0.2 + 0.3 * (inputs[0] * inputs[1] > 0) + 0.3 * (inputs[4] > inputs[4].mean())
    settings = {"objective": "binary", "num_leaves": leaves, "min_data_in_leaf": 3, "num_threads": 1, "verbosity": -1}
    booster = lightgbm.train(settings, lightgbm.Dataset(inputs.T, labels), 12)

    trees, found = as_trees(booster, leaves), np.empty((12, 5001), np.int32)
    trees.find_leaves(inputs, found)
    np.testing.assert_array_equal(found.T, booster.predict(inputs.T, pred_leaf=True))
    np.testing.assert_allclose(trees.logits(inputs), booster.predict(inputs.T, raw_score=True), atol=1e-5)


def test_the_mean_of_forests_of_different_sizes_gives_the_mean_of_their_logits():
    inputs = np.random.default_rng(0).normal(size=(3, 700)).astype(np.float32)
    rows = lightgbm.Dataset(inputs.T, inputs[0] * inputs[1] > 0)
    settings = {"objective": "binary", "num_threads": 1, "verbosity": -1}
    small, large = (as_trees(lightgbm.train(settings | {"num_leaves": size}, rows, size), size) for size in (3, 9))
    expected = (small.logits(inputs) + large.logits(inputs)) / 2
    np.testing.assert_allclose(Trees.mean([small, large]).logits(inputs), expected, atol=1e-6)
