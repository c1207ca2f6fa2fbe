"""The last step of a score: blend the FMs' logit with the forest's, and match the click rate of valid."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

# How far a slope, and the overall level, are expected to be off. A small valid then moves them little.
_SLOPE_SPREAD = 0.15
_LEVEL_SPREAD = 0.5
_DRIFT = 0.03  # The least by which the log of the click rate is taken to move between train and valid.
_LEAST_ERROR = 2e-5  # A share of the loss. Without it, gains that are sure but tiny would be followed.
_NEWTON_STEPS = 25
_LAST_STEP = 0.01  # Newton's method squares the error, so the step after this one would not matter.


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-np.clip(logits, -30, 30, dtype=np.float64)))


@dataclass(frozen=True)
class Calibration:
    fm_slope: float
    forest_slope: float
    intercept: float

    def probabilities(self, fm_logits: np.ndarray, forest_logits: np.ndarray | None) -> np.ndarray:
        blend = self.fm_slope * fm_logits.astype(np.float64) + self.intercept
        return sigmoid(blend if forest_logits is None else blend + self.forest_slope * forest_logits.astype(np.float64))


def calibrate(
    fm_logits: np.ndarray, forest_logits: np.ndarray | None, labels: np.ndarray, counts: np.ndarray
) -> Calibration:
    """Logistic regression on the logits, from an even blend, with no slope below zero."""
    logits = np.array([fm_logits] if forest_logits is None else [fm_logits, forest_logits], np.float64)
    means = logits.mean(axis=1)
    design = np.vstack([logits - means[:, None], np.ones(len(labels))])
    prior = np.append(np.full(len(means), 1 / len(means)), means.mean())
    precision = np.append(np.full(len(means), _SLOPE_SPREAD**-2), _LEVEL_SPREAD**-2)
    fitted = prior.copy()
    for _ in range(_NEWTON_STEPS):
        # einsum, because BLAS would start threads, and its sums depend on how many.
        predicted = sigmoid(np.einsum("k,kr->r", fitted, design))
        gradient = np.einsum("kr,r->k", design, counts * (predicted - labels)) + precision * (fitted - prior)
        hessian = np.einsum("kr,jr->kj", design * (counts * predicted * (1 - predicted)), design) + np.diag(precision)
        free = np.append((fitted[:-1] > 0) | (gradient[:-1] < 0), True)
        step = np.linalg.solve(hessian[np.ix_(free, free)], gradient[free])
        fitted[free] -= step / max(1.0, np.abs(step).max())
        overshot = (fitted[:-1] < 0).any()
        fitted[:-1] = fitted[:-1].clip(min=0)
        if np.abs(step).max() < _LAST_STEP and not overshot:
            break
    slopes = [*fitted[:-1].tolist(), 0.0]
    return Calibration(slopes[0], slopes[1], float(fitted[-1] - fitted[:-1] @ means))


def steadied(calibration: Calibration, labels: np.ndarray, counts: np.ndarray, train_rate: float) -> Calibration:
    """Move the level back towards train's click rate, by as much of valid's difference from it as chance explains."""
    clicks, non_clicks = counts[labels == 1].sum(dtype=np.int64), counts[labels == 0].sum(dtype=np.int64)
    difference = np.log(train_rate / (1 - train_rate) * non_clicks / clicks)
    noise = 1 / clicks + 1 / non_clicks
    drift = max(_DRIFT**2, difference**2 - 4 * noise)
    return replace(calibration, intercept=calibration.intercept + float(difference * noise / (noise + drift)))


def calibrated_losses(
    fm_logits: np.ndarray, forest_logits: np.ndarray | None, labels: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """Each row's part of the log loss that is left after calibration, which is what every choice on valid goes by."""
    predicted = calibrate(fm_logits, forest_logits, labels, counts).probabilities(fm_logits, forest_logits)
    return -np.log(np.where(labels, predicted, 1 - predicted)) * (counts / counts.sum(dtype=np.int64))


def evidence_of_gain(before: np.ndarray, after: np.ndarray) -> float:
    """How far `calibrated_losses` fell, in paired standard errors."""
    gains = before - after
    return float(gains.sum() / max(gains.std() * len(gains) ** 0.5, _LEAST_ERROR * before.sum()))
