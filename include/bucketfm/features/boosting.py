"""Learning the encoder's bins and trees from the samples, with LightGBM."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from importlib import import_module
from itertools import combinations
from types import ModuleType
from typing import TYPE_CHECKING, Any

import joblib
import numpy as np

from bucketfm.features.encoder import Encoder
from bucketfm.features.history import LIFT
from bucketfm.features.labelled import Labelled
from bucketfm.features.trees import Trees
from bucketfm.spec import Spec
from bucketfm.threads import map_in_threads

if TYPE_CHECKING:
    import lightgbm

_MISSING = -1e38  # LightGBM wants a finite value, and Batch keeps real ones above this.
_PAPER_TREES, _PAPER_LEAVES = 30, 128
_LEAF_TREES = 10
_FEW_CLICKS = 10_000
_LIFT_STEP = 0.1
_MAX_RATIOS, _LEAST_LIKENESS, _CORRELATION_ROWS = 16, 0.1, 10_000
_SMALL_SAMPLE = 2_000_000  # Rows times inputs. Below this, slow learning costs little, and threads gain nothing.
_THREADED_LEAF = 100_000  # The same for each leaf. Below this, threads spend longer waking than working.

_COMMON = {
    "objective": "binary",
    "max_bin": 63,
    "use_missing": False,
    "deterministic": True,
    "force_col_wise": True,
    "verbosity": -1,
}
_REGULARISED = {"min_data_in_leaf": 40, "lambda_l2": 10, "feature_fraction": 0.5}
_SLOW = {"learning_rate": 0.03, "num_iterations": 800, "early_stopping_round": 100}
_SLOW |= {"bagging_fraction": 0.6, "bagging_freq": 1}
# A small sample gets a second forest. Alone it is no better, but it errs in other ways.
_RANDOM_SPLITS: dict[str, Any] = {"extra_trees": True, "num_leaves": 32, "bagging_seed": 1, "feature_fraction_seed": 1}
_RANDOM_SPLITS |= {"learning_rate": 0.05, "num_iterations": 400, "early_stopping_round": 60}
_QUICK = {"learning_rate": 0.12, "num_iterations": 200, "early_stopping_round": 15}


@dataclass(frozen=True)
class _Sample:
    """Tree inputs [inputs, rows], and weights in which each class averages 1."""

    inputs: np.ndarray
    labels: np.ndarray
    weights: np.ndarray

    def reading(self, inputs: list[int]) -> _Sample:
        return replace(self, inputs=self.inputs[inputs])


def learn_encoder(counted: Encoder, train: Labelled, valid: Labelled, spec: Spec) -> Encoder:
    """Add bins and trees to an encoder. Only an encoder with a history needs its vocabulary for that."""
    is_paper, clicks = spec.recipe == "paper", int(train.labels.sum())
    # Finer bins and larger trees as there are more clicks to fill them.
    size = 8 if clicks < _FEW_CLICKS else 16 if clicks < 50_000 else 32
    encoder = replace(counted, edges=[] if is_paper else [_bin_edges(values, size) for values in train.batch.numbers])
    encoder = replace(encoder, ranked=clicks < _FEW_CLICKS and not is_paper)
    readable = encoder.label_free_inputs
    if not readable or spec.features.trees == 0:
        return encoder
    encoder = replace(encoder, ratios=[] if is_paper else _alike_numbers(train.batch.numbers))

    # The sample thinned each class by its own factor. Trees learn better at that balance, and `offset` undoes it.
    thinning = np.bincount(train.labels, train.counts) / np.bincount(train.labels)
    offset = float(np.log(thinning[1] / thinning[0]))

    def sample(rows: Labelled) -> _Sample:
        inputs = np.maximum(encoder.tree_inputs(rows.batch), np.float32(_MISSING))
        if encoder.history and encoder.history.first_day is None and clicks < _FEW_CLICKS:
            # A frequent ID's lift takes one value for each fold, and the gaps between those hint at the fold's labels.
            lifts = inputs[len(rows.batch.numbers) + LIFT : -1 - len(encoder.ratios) : encoder.history.width]
            lifts[:] = np.exp(np.round(np.log(lifts) / _LIFT_STEP) * _LIFT_STEP)
        return _Sample(inputs, rows.labels, rows.counts / thinning[rows.labels])

    fitted = sample(train)
    shape = {
        "num_iterations": spec.features.trees or (_PAPER_TREES if is_paper else _LEAF_TREES),
        "num_leaves": spec.features.leaves or (_PAPER_LEAVES if is_paper else size // 2),
        "seed": spec.seed,
    }
    tuned = {} if is_paper else _REGULARISED | {"learning_rate": 0.3, "feature_fraction": 0.7}
    leaf_trees = _fit(fitted.reading(readable), None, shape | tuned)
    encoder = replace(encoder, leaf_trees=replace(leaf_trees, inputs=np.array(readable, np.int32)[leaf_trees.inputs]))
    if is_paper:
        return encoder
    held_out, common = sample(valid), _REGULARISED | {"num_leaves": size, "seed": spec.seed}
    paces = (_SLOW, _SLOW | _RANDOM_SPLITS) if fitted.inputs.size <= _SMALL_SAMPLE else (_QUICK,)
    forest = Trees.mean(map_in_threads(lambda pace: _fit(fitted, held_out, common | pace), paces))
    forest.values[0] += offset
    return replace(encoder, forest=forest)


def _bin_edges(values: np.ndarray, bins: int) -> np.ndarray:
    """Edges for bins of about equal size. Bin 0 is for missing values alone."""
    present = values[np.isfinite(values)]
    quantiles = np.quantile(present, np.arange(1, bins) / bins, method="lower") if len(present) else []
    return np.unique(np.array([-np.inf, *quantiles], np.float32))


def _alike_numbers(numbers: np.ndarray) -> list[tuple[int, int]]:
    """The pairs whose logs are most correlated. Two such counts often share a scale, and their ratio is a rate."""
    logs = np.log1p(numbers[:, :_CORRELATION_ROWS].clip(min=0), dtype=np.float64)
    logs -= logs.mean(axis=1, keepdims=True)
    logs /= np.linalg.norm(logs, axis=1, keepdims=True) + 1e-9
    likeness = np.abs(np.einsum("ar,br->ab", logs, logs))
    pairs = sorted(combinations(range(len(numbers)), 2), key=lambda pair: -likeness[pair])
    return [pair for pair in pairs[: min(len(numbers), _MAX_RATIOS)] if likeness[pair] > _LEAST_LIKENESS]


def load_lightgbm() -> ModuleType:
    """Imported late, because that takes a second."""
    # OpenMP reads this as it loads. Threads that spin while they wait are many times slower beside other tasks.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    return import_module("lightgbm")


def _fit(train: _Sample, valid: _Sample | None, settings: dict[str, Any]) -> Trees:
    lightgbm = load_lightgbm()
    is_small = train.inputs.size <= _SMALL_SAMPLE
    wants_threads = not is_small and train.inputs.size > _THREADED_LEAF * settings["num_leaves"]
    parameters = _COMMON | {"num_threads": joblib.cpu_count() if wants_threads else 1} | settings
    rows = lightgbm.Dataset(train.inputs.T, train.labels, weight=train.weights, params=parameters)
    held_out = [rows.create_valid(valid.inputs.T, valid.labels, weight=valid.weights)] if valid else []
    booster = lightgbm.train(parameters, rows, valid_sets=held_out, keep_training_booster=True)
    if is_small:
        booster.best_iteration = 0  # Keeps the trees after it: a small valid stops too soon, the more so for a blend.
    return as_trees(booster, settings["num_leaves"])


def as_trees(booster: lightgbm.Booster, leaves: int) -> Trees:
    dumped = booster.dump_model()["tree_info"]
    trees = Trees.blank(len(dumped), leaves)

    def copy(tree: int, node: dict[str, Any]) -> int:
        """Copy a subtree, and return the leaf that it grew from: a split leaf's number passes to its left child."""
        if "split_index" not in node:
            trees.values[tree, node.get("leaf_index", 0)] = node["leaf_value"]
            return node.get("leaf_index", 0)
        split = node["split_index"]
        trees.inputs[tree, split] = node["split_feature"]
        trees.thresholds[tree, split] = _round_down(node["threshold"])
        copy(tree, node["right_child"])
        trees.parents[tree, split] = leaf = copy(tree, node["left_child"])
        return leaf

    for tree, info in enumerate(dumped):
        copy(tree, info["tree_structure"])
    return trees


def _round_down(threshold: float) -> np.float32:
    """The float32 that parts float32 values exactly as `threshold` does."""
    nearest = np.float32(threshold)
    return nearest if float(nearest) <= threshold else np.nextafter(nearest, np.float32(-np.inf))
