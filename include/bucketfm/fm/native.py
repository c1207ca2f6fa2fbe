"""The native trainer: AdaGrad on the log loss, one row at a time, in Numba.

The time goes on fetching features from memory. So all that a feature needs is in one aligned cache line, read and
written as one vector, and asked for some rows early:

    lanes 0-11  factors        12  linear weight                     13  unused
    lane  14    AdaGrad's sum for all the factors                    15  AdaGrad's sum for the linear weight

A rank above 12 takes further such lines, whose linear lanes stay zero, so one compiled kernel serves all ranks.
"""

import math
from collections.abc import Generator

import numpy as np
from numba import njit

from bucketfm.fm.examples import kernel_arrays, read_only
from bucketfm.fm.problem import Problem, Settings
from bucketfm.fm.simd import LANES, lane_picker, load, prefetch, rough_inverse_root, splat, store, total
from bucketfm.fm.weights import Weights
from bucketfm.memory import recycled

_FACTORS = 12
_LINEAR, _, _FACTOR_SUM, _LINEAR_SUM = range(_FACTORS, LANES)
_sum_of_each_lane = lane_picker([_FACTOR_SUM] * _FACTORS + [_LINEAR_SUM] * (LANES - _FACTORS))

# Vectors that tell the lanes apart: offsets into one line's part of the array that `_lane_constants` builds.
_IS_FACTOR, _IS_LINEAR, _TO_FACTOR_SUM, _TO_LINEAR_SUM, _RATE, _L2, _CONSTANTS = range(0, 7 * LANES, LANES)

_WEIGHTS_AHEAD = 3  # Visits between asking for a row's weights and using them,
_ROWS_AHEAD = 12  # and the same for the row itself, which must arrive first.
_SLOTS = _WEIGHTS_AHEAD + 1


def epochs(problem: Problem) -> Generator[Weights, None, None]:
    """Train without end, and yield the kept features' weights after each epoch."""
    settings, train, initial = problem.settings, problem.train, problem.initial
    constants = _lane_constants(settings)
    table = recycled((initial.n_features, len(constants), LANES), np.float32)
    _fill_table(table, initial.factors)
    bias = np.array([initial.bias, 1.0])  # The weight, and AdaGrad's sum.
    order, visit_weights = problem.visits()
    signed_weights = np.where(train.labels, visit_weights, -visit_weights)
    rows = kernel_arrays(train.features, train.bags)
    unseen, drop_below = read_only(problem.unseen), int(settings.dropout * 2**32)
    sums, taken = recycled((len(constants), LANES), np.float32), np.empty((_SLOTS, len(unseen)), np.int64)
    while True:
        _shuffle(order, problem.rng.integers(2**32, size=len(order), dtype=np.uint32))
        random = problem.rng.integers(2**64, dtype=np.uint64)
        _run_epoch(
            table, bias, constants, settings.rate, order, signed_weights, *rows, unseen, drop_below, random, sums, taken
        )
        linear, factors = np.empty_like(initial.linear), recycled(initial.factors.shape, np.float32)
        _read_table(table, linear, factors)
        yield Weights(float(bias[0]), linear, factors)


def _lane_constants(settings: Settings) -> np.ndarray:
    lines = max(1, math.ceil(settings.rank / _FACTORS))
    constants = np.zeros((lines, _CONSTANTS), np.float32)
    for line, values in enumerate(constants):
        factors = np.arange(min(_FACTORS, settings.rank - line * _FACTORS))
        values[_IS_FACTOR + factors] = 1
        values[_RATE + factors] = settings.factor_rate
        values[_L2 + factors] = settings.factor_l2
        values[_TO_FACTOR_SUM + _FACTOR_SUM] = 1 / max(len(factors), 1)
    first = constants[0]
    first[[_IS_LINEAR + _LINEAR, _TO_LINEAR_SUM + _LINEAR_SUM]] = 1
    first[_RATE + _LINEAR] = settings.rate
    first[_L2 + _LINEAR] = settings.l2
    return constants


@njit(cache=True, nogil=True)
def _shuffle(order: np.ndarray, draws: np.ndarray) -> None:
    """Fisher and Yates. NumPy's own shuffle takes a fifth as long as the epoch."""
    for last in range(len(order) - 1, 0, -1):
        other = (np.uint64(draws[last]) * np.uint64(last + 1)) >> np.uint64(32)
        order[last], order[other] = order[other], order[last]


@njit(cache=True, nogil=True)
def _fill_table(table: np.ndarray, factors: np.ndarray) -> None:
    for feature in range(len(table)):
        for line in range(table.shape[1]):
            store(table, (feature * table.shape[1] + line) * LANES, splat(0))
            table[feature, line, _FACTOR_SUM] = table[feature, line, _LINEAR_SUM] = 1
            for lane in range(min(_FACTORS, factors.shape[1] - line * _FACTORS)):
                table[feature, line, lane] = factors[feature, line * _FACTORS + lane]


@njit(cache=True, nogil=True)
def _read_table(table: np.ndarray, linear: np.ndarray, factors: np.ndarray) -> None:
    for feature in range(len(table)):
        linear[feature] = table[feature, 0, _LINEAR]
        for line in range(table.shape[1]):
            for lane in range(min(_FACTORS, factors.shape[1] - line * _FACTORS)):
                factors[feature, line * _FACTORS + lane] = table[feature, line, lane]


@njit(cache=True, nogil=True, error_model="numpy")
def _run_epoch(
    table: np.ndarray,
    bias: np.ndarray,
    constants: np.ndarray,
    bias_rate: float,
    order: np.ndarray,
    signed_weights: np.ndarray,
    features: np.ndarray,
    starts: np.ndarray,
    bag_features: np.ndarray,
    bag_values: np.ndarray,
    unseen: np.ndarray,
    drop_below: int,
    random: np.uint64,
    sums: np.ndarray,
    taken: np.ndarray,
) -> None:
    """Visit the rows in `order`. A row's signed weight is positive for a click. `sums` and `taken` are scratch.

    With s = sum_i v_i x_i and g = dloss/dlogit, the gradient is g x_i for w_i and g x_i (s - v_i x_i) for v_i.
    The factors' shared AdaGrad sum grows by the mean of (g x_i s)^2: leaving out the feature's own small term makes
    that the same for the whole row, and spares a sum across lanes for each feature.
    """
    fields, lines = features.shape[1], table.shape[1]
    stride, last = lines * LANES, order.size - 1

    def take(visit: int, random: np.uint64) -> np.uint64:
        """Note where a visit's features are, after dropout, and ask for them."""
        row, slot = np.uint32(order[min(visit, last)]), np.uint32(visit % _SLOTS)
        for field in range(fields):
            taken[slot, field] = offset = features[row, field] * stride
            prefetch(table, offset)
        for lane in range(LANES, stride, LANES):
            for field in range(fields):
                prefetch(table, taken[slot, field] + lane)
        for field in range(fields if drop_below else 0):
            if unseen[field] >= 0:
                random = random * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)  # Knuth's LCG.
                dropped = np.int64(random >> np.uint64(32)) < drop_below
                taken[slot, field] = unseen[field] * stride if dropped else taken[slot, field]
        return random

    for visit in range(_WEIGHTS_AHEAD):
        random = take(visit, random)
    for visit in range(order.size):
        # An unsigned index spares Numba's test for a negative one.
        row, soon = np.uint32(order[visit]), np.uint32(order[min(visit + _WEIGHTS_AHEAD, last)])
        later, slot = order[min(visit + _ROWS_AHEAD, last)], np.uint32(visit % _SLOTS)
        for field in range(0, fields + LANES - 1, LANES):
            prefetch(features, later * fields + min(field, fields - 1))
        prefetch(signed_weights, later)
        first = end = 0
        if starts.size:
            first, end = starts[row], starts[row + 1]
            prefetch(starts, later)
            for entry in range(starts[soon], starts[soon + 1]):
                prefetch(table, bag_features[entry] * stride)

        parts = splat(0)
        for line in range(lines):
            lane, at = line * LANES, line * _CONSTANTS
            summed = squares = splat(0)
            for field in range(fields):
                term = load(table, taken[slot, field] + lane)
                summed, squares = summed + term, squares + term * term
            for entry in range(first, end):
                term = load(table, bag_features[entry] * stride + lane) * splat(bag_values[entry])
                summed, squares = summed + term, squares + term * term
            store(sums, lane, summed)
            pairs = splat(0.5) * (summed * summed - squares)
            parts = parts + summed * load(constants, at + _IS_LINEAR) + pairs * load(constants, at + _IS_FACTOR)

        weight = signed_weights[row]
        margin = np.float32(bias[0]) + total(parts)
        slope = -weight / (np.float32(1) + math.exp(margin * np.sign(weight)))
        random = take(visit + _WEIGHTS_AHEAD, random)  # Here, because the CPU is waiting for the slope anyway.
        bias[1] += slope * slope
        bias[0] -= bias_rate * slope / math.sqrt(bias[1])

        for line in range(lines):
            lane, at = line * LANES, line * _CONSTANTS
            own = splat(slope) * load(constants, at + _IS_FACTOR)
            shared = own * load(sums, lane)
            growth = splat(total(shared * shared)) * load(constants, at + _TO_FACTOR_SUM)
            growth = growth + splat(slope * slope) * load(constants, at + _TO_LINEAR_SUM)
            shared = shared + splat(slope) * load(constants, at + _IS_LINEAR)
            rate, l2 = load(constants, at + _RATE), splat(abs(weight)) * load(constants, at + _L2)
            pull, decay = rate * shared, rate * (l2 - own)
            for field in range(fields):
                offset = taken[slot, field] + lane
                state = load(table, offset) + growth
                store(table, offset, state - rough_inverse_root(_sum_of_each_lane(state)) * (pull + decay * state))
            for entry in range(first, end):
                offset, value = bag_features[entry] * stride + lane, splat(bag_values[entry])
                state = load(table, offset) + growth * value * value
                step = rate * rough_inverse_root(_sum_of_each_lane(state))
                store(table, offset, state - step * (shared * value + (l2 - own * value * value) * state))
