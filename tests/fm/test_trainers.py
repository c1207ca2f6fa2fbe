"""The contract that both trainers keep."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from bucketfm.errors import BucketfmError
from bucketfm.evaluation.calibration import calibrated_losses
from bucketfm.fm.examples import Examples
from bucketfm.fm.scorer import score
from bucketfm.fm.trainers import DivergedError, Settings, train_member

SETTINGS = Settings(rank=4, rate=0.1, factor_rate=0.08, init_scale=0.05, max_epochs=8)


@pytest.fixture(params=["native", "xlearn"])
def fit(request):
    def fit(world, seed=0, valid_offset=0.0, unseen=None, **changes):
        settings = replace(SETTINGS, **changes)
        return train_member(
            request.param, world.train, world.valid, world.n_features, settings, seed, valid_offset, unseen
        )

    return fit


def log_loss(examples, logits):
    return np.average(np.logaddexp(0, np.where(examples.labels, -logits, logits)), weights=examples.counts)


def same(one, other):
    return one.bias == other.bias and (one.linear == other.linear).all() and (one.factors == other.factors).all()


@pytest.mark.parametrize(("fields", "with_bags", "rank"), [(4, False, 3), (4, False, 14), (3, True, 4), (0, True, 4)])
def test_comes_close_to_the_true_model(fit, make_world, fields, with_bags, rank):
    world = make_world(fields=fields, with_bags=with_bags)
    member = fit(world, rank=rank)
    best, linear_only = log_loss(world.valid, world.valid_logits), fit(world, rank=0).valid_loss
    assert member.weights.rank == rank
    assert member.valid_loss - best < 0.3 * (linear_only - best)


def test_reports_the_logits_and_loss_of_the_weights_it_returns(fit, world):
    valid = replace(world.valid, counts=1 + np.arange(len(world.valid)) % 5)
    member = fit(replace(world, valid=valid), valid_offset=-0.3)
    np.testing.assert_array_equal(member.valid_logits, score(member.weights, valid.features))
    assert member.valid_loss == pytest.approx(
        calibrated_losses(member.valid_logits - 0.3, None, valid.labels, valid.counts).sum()
    )


def test_stops_early_and_returns_the_best_epoch(fit, make_world):
    small = make_world(rows=1600)
    member = fit(small, rank=8, max_epochs=50)
    assert 1 < member.epochs < 50
    assert same(member.weights, fit(small, rank=8, max_epochs=member.epochs).weights)
    assert member.valid_loss < fit(small, rank=8, max_epochs=member.epochs - 1).valid_loss


def test_a_large_set_ends_with_the_first_epoch_that_gains_nothing_clear(fit, world, monkeypatch):
    patient = fit(world, max_epochs=50)
    monkeypatch.setattr("bucketfm.fm.trainers._STEADY_ROWS", 1)
    member = fit(world, max_epochs=50)
    assert 1 < member.epochs <= patient.epochs + 1
    assert member.valid_loss == pytest.approx(patient.valid_loss, rel=0.003)


def test_an_averaged_member_keeps_later_epochs_unless_the_loss_clearly_rises(fit, make_world):
    small, rises = make_world(rows=1600), []
    for seed in range(3):
        member = fit(small, seed, rank=8, max_epochs=50, average=True)
        earlier = [fit(small, seed, rank=8, max_epochs=member.epochs - back, average=True) for back in (1, 2)]
        rises.append(member.valid_loss / min(one.valid_loss for one in earlier))
    assert 1 < max(rises) < 1.002


def test_the_seed_alone_decides_the_weights_also_in_threads(fit, world):
    with ThreadPoolExecutor(3) as pool:
        first, again, other = pool.map(lambda seed: fit(world, seed, max_epochs=2).weights, [1, 1, 2])
    assert same(first, again)
    assert not same(first, other)


def test_a_feature_never_trained_has_no_weights(fit, world):
    features = world.valid.features.copy()
    features[:50, 0] = 105
    weights = fit(replace(world, valid=replace(world.valid, features=features)), max_epochs=2).weights
    assert not weights.linear[80:].any()
    assert not weights.factors[80:].any()
    assert weights.factors[:80].all()


def test_l2_shrinks_the_linear_weights(fit, world):
    free, held = (fit(world, rank=0, l2=l2, max_epochs=1).weights.linear for l2 in (0, 1))
    assert np.abs(held).mean() < 0.5 * np.abs(free).mean()


@pytest.mark.parametrize("scale", [300, 150_000])
def test_a_count_stands_for_that_many_rows(fit, world, scale):
    # Feature 0 has 1 click in 10 and feature 1 has 6 in 10.
    counted = Examples([[0], [0], [1], [1]], [1, 0, 1, 0], np.array([1, 9, 6, 4]) * scale)
    member = fit(replace(world, train=counted, valid=counted), rank=0, max_epochs=3)
    np.testing.assert_allclose(1 / (1 + np.exp(-member.valid_logits[[0, 2]])), [0.1, 0.6], atol=0.03)


def test_dropout_trains_the_unseen_slots_of_the_fields_that_have_one(fit, world):
    unseen = np.array([100, -1, 102, -1])
    dropped = fit(world, unseen=unseen, dropout=0.2, max_epochs=2).weights
    assert (np.flatnonzero(dropped.linear[100:]) == [0, 2]).all()
    assert dropped.linear[109] == 0
    assert not fit(world, unseen=unseen, max_epochs=2).weights.linear[100:].any()


def test_averaging_returns_the_mean_of_the_epochs(fit, world):
    first, second = (fit(world, max_epochs=epochs).weights for epochs in (1, 2))
    mean = fit(world, max_epochs=2, average=True).weights
    np.testing.assert_allclose(mean.factors, (first.factors + second.factors) / 2, atol=1e-6)


def test_divergence_is_an_error(fit, world):
    with pytest.raises(DivergedError, match=r"Lower fm\.rate"):
        fit(world, rate=300, factor_rate=300)


def test_one_row_trains_and_none_is_refused(fit, world):
    assert fit(replace(world, train=world.train.take(slice(1))), max_epochs=1).epochs == 1
    with pytest.raises(BucketfmError, match="needs rows"):
        fit(replace(world, train=world.train.take(slice(0))))


def test_a_feature_beyond_the_vocabulary_is_refused(fit, world):
    with pytest.raises(ValueError, match="outside the vocabulary"):
        fit(replace(world, n_features=79))


def test_the_trainers_agree_given_the_same_settings(world):
    native, xlearn = (train_member(name, world.train, world.valid, 110, SETTINGS, 0) for name in ("native", "xlearn"))
    # They visit rows in different orders, and share AdaGrad's sums differently.
    assert native.valid_loss == pytest.approx(xlearn.valid_loss, abs=0.004)


def test_a_second_process_compiles_nothing(world):
    train_member("native", world.train, world.valid, 110, SETTINGS, 0)
    script = """
import numpy as np
from bucketfm.fm.examples import Examples
from bucketfm.fm.trainers import Settings, train_member
rows = Examples(np.eye(2), [0, 1], [1, 1])
train_member("native", rows, rows, 2, Settings(rank=30), 0)
"""
    environment = {**os.environ, "NUMBA_DEBUG_CACHE": "1"}
    log = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True, check=True)
    assert "data loaded" in log.stdout
    assert "saved" not in log.stdout
