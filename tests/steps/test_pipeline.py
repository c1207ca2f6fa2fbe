"""The steps from end to end, on synthetic logs."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss, roc_auc_score

import bucketfm
from bucketfm.fm.scorer import score
from bucketfm.fm.weights import SparseWeights
from bucketfm.steps.join import join_ensemble
from bucketfm.synthetic import TRUTH


@pytest.fixture(scope="module")
def log(workshop):
    rows, columns = workshop.synthetic(7, 20_000, click_rate=0.1)
    return {"rows": rows[:110_000], "valid": rows[110_000:120_000], "test": rows[120_000:], "columns": columns}


@pytest.fixture(scope="module")
def trained(workshop, log):
    return workshop.train(**log)


@pytest.fixture(scope="module")
def small(log):
    return log | {"rows": log["rows"][-8000:], "valid": log["valid"][:2000], "test": log["test"][:2000]}


def stored(files):
    return {file.name: file.read_bytes() for file in (files.run.folder / "model").children()}


def test_the_published_metrics_are_scikit_learns_on_the_predictions(trained, log):
    test, published = log["test"], trained.run.manifest("joined")["test"]
    predicted = bucketfm.load(str(trained.run.folder / "model")).predict(test)
    assert published["auc"] == pytest.approx(roc_auc_score(test.click, predicted), abs=1e-12)
    assert published["logloss"] == pytest.approx(log_loss(test.click, predicted), abs=1e-12)
    assert published["predicted_over_observed"] == pytest.approx(1, abs=0.1)


def test_members_are_weighted_by_their_auc(trained):
    buckets = pd.DataFrame(trained.run.manifest("joined")["buckets"])
    np.testing.assert_allclose(buckets.weight, buckets.auc / buckets.auc.sum())


def test_the_ensemble_beats_its_members_and_logistic_regression(workshop, trained, log):
    test = trained.encode(trained.read(trained.shards("test")[0]))
    members = [SparseWeights.load(member / "weights.safetensors").dense() for member in trained.members.children()]
    of_members = np.mean([roc_auc_score(test.labels, score(member, test.features)) for member in members])
    of_their_join = roc_auc_score(test.labels, trained.model.ensemble.logits(test.features, None))
    linear = workshop.train(**log, buckets={"count": 1}, fm={"rank": 0}, features={"trees": 0})
    published = trained.run.manifest("joined")["test"]["auc"]
    assert of_members < of_their_join
    assert (
        linear.run.manifest("joined")["test"]["auc"] < published < roc_auc_score(log["test"].click, log["test"][TRUTH])
    )


def test_a_row_scores_the_same_alone_and_in_a_batch(trained, log):
    test = log["test"]
    together = trained.model.predict(test)
    for at in (0, 127, 128, 8191, 8192, len(test) - 1):
        assert trained.model.predict(test[at : at + 1]) == together[at]
    assert trained.model.predict(test[:0]).shape == (0,)


@pytest.mark.parametrize("trainer", ["native", "xlearn"])
def test_the_seed_decides_the_model_and_neither_test_labels_nor_row_order_do(workshop, small, trainer):
    settings = small | {"fm": {"trainer": trainer}, "buckets": {"count": 2}}
    first = stored(workshop.train(**settings))
    shuffled = small["test"].assign(click=np.random.default_rng(0).permutation(small["test"].click))
    assert stored(workshop.train(**settings | {"test": shuffled, "rows": small["rows"][::-1]})) == first
    assert stored(workshop.train(**settings, seed=1)) != first


def test_labels_of_held_out_hours_change_none_of_their_predictions(workshop, log):
    rows = log["rows"][-30_000:]
    first = workshop.train(rows, log["columns"])
    in_test = rows.time >= pd.Timestamp(first.run.manifest("buckets")["test_from"], unit="s")
    shuffled = rows.copy()
    shuffled.loc[in_test, "click"] = np.sort(rows.click[in_test])
    second = workshop.train(shuffled, log["columns"])
    assert (shuffled.click != rows.click).any()
    np.testing.assert_array_equal(first.model.predict(rows[in_test]), second.model.predict(rows[in_test]))


@pytest.mark.parametrize("recipe", ["tuned", "paper"])
@pytest.mark.parametrize(
    "columns", [{"ids": ["advertiser_id", "category"]}, {"ids": [], "numeric": ["match", "position"]}]
)
def test_ids_alone_and_numbers_alone_each_train(workshop, small, columns, recipe):
    files = workshop.train(**small | {"columns": columns}, recipe=recipe)
    assert files.run.manifest("joined")["test"]["auc_low"] > 0.5


def test_the_papers_recipe_has_its_trees_and_undoes_oversampling(workshop, small):
    files = workshop.train(**small, recipe="paper", buckets={"count": 3, "click_copies": 2})
    joined, sizes = files.run.manifest("joined"), files.run.manifest("buckets")
    assert files.offset(0) == pytest.approx(-np.log(3 * 2), abs=0.05)
    assert (joined["settings"]["leaf_trees"], joined["settings"]["forest"]) == ("30 x 128", None)
    assert [part.counts.sum() for part in files.training_set(0)] == [2 * sizes["clicks"], sizes["sizes"][0]]


def test_pairs_alone_are_learned(workshop):
    rows, columns = workshop.synthetic(4, 15_000, pairs_only=True, click_rate=0.2)
    joined = workshop.train(rows, columns).run.manifest("joined")
    assert "query_id x site_id" in joined["settings"]["pairs"]
    assert joined["test"]["auc_low"] > 0.6


def test_a_fixed_column_is_set_aside_in_scoring_but_not_in_calibration(workshop, small):
    files = workshop.train(**small | {"columns": small["columns"] | {"fixed": {"position": 1, "gender": "male"}}})
    test, published = small["test"], files.run.manifest("joined")["test"]
    predicted = files.model.predict(test)
    np.testing.assert_array_equal(predicted, files.model.predict(test.drop(columns=["position", "gender"])))
    assert published["auc"] == pytest.approx(roc_auc_score(test.click, predicted))
    assert published["predicted_over_observed"] < predicted.sum() / test.click.sum()


def test_a_missing_member_fails_the_join(workshop, small):
    files = workshop.train(**small, buckets={"count": 3})
    (files.members / "1").remove()
    with pytest.raises(bucketfm.BucketfmError, match="no member was trained for bucket 1"):
        join_ensemble(files.run)


def test_ids_held_as_text_give_the_same_model_as_integers(workshop, small, monkeypatch):
    as_integers = stored(workshop.train(**small))
    monkeypatch.setattr("bucketfm.logs.reader.Reader._has_integers", lambda *_: False)
    assert stored(workshop.train(**small)) == as_integers


def test_the_number_of_cores_changes_nothing(workshop, small, monkeypatch):
    models = []
    for cores in (1, 3):
        monkeypatch.setattr("joblib.cpu_count", lambda cores=cores: cores)
        models.append(stored(workshop.train(**small)))
    assert models[0] == models[1]
