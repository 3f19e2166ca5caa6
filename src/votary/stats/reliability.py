"""Fitting a calibration, judging it, and finding where to abstain."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr, expit

from votary.stats.calibration import Calibration, Evidence
from votary.stats.intervals import Floats

BINS = 10
DOUBT = 0.05
"""The chance, over the questions that it was tuned on, that an abstention threshold breaks its promise."""
_RIDGE = 2.0


def fit_calibration(evidence: Sequence[Evidence], right: Floats, *, questions: float) -> Calibration:
    """Newton's method on a ridge-penalised likelihood. The orders of one question together weigh as one case."""
    features = np.array([each.features() for each in evidence])
    centre, spread = features.mean(0), features.std(0)
    spread[spread < 1e-9] = np.inf  # A feature that never varies gets no weight.
    design = np.column_stack([np.ones(len(features)), (features - centre) / spread])
    each_weighs = questions / len(features)
    # The intercept's slight penalty keeps a pool with no wrong answer from promising certainty.
    penalty = np.diag([0.1] + [_RIDGE] * features.shape[1])
    fitted = np.zeros(design.shape[1])
    for _ in range(50):
        chance = expit(design @ fitted)
        slope = each_weighs * design.T @ (right - chance) - penalty @ fitted
        curvature = each_weighs * (design.T * chance * (1 - chance)) @ design + penalty
        fitted += (step := np.linalg.solve(curvature, slope))
        if np.abs(step).max() < 1e-7:
            break
    weights = fitted[1:] / spread
    return Calibration(
        float(fitted[0] - weights @ centre), weights.tolist(), features.min(0).tolist(), features.max(0).tolist()
    )


class Bin(NamedTuple):
    confidence: float
    accuracy: float
    share: float


def reliability(confidence: Floats, right: Floats) -> list[Bin]:
    """Those of ten equal bins of confidence that hold a case."""
    places = np.minimum((confidence * BINS).astype(int), BINS - 1)
    members = (places == place for place in np.unique(places))
    return [Bin(float(confidence[each].mean()), float(right[each].mean()), float(each.mean())) for each in members]


def calibration_error(confidence: Floats, right: Floats) -> float:
    """The expected calibration error (ECE)."""
    return sum(each.share * abs(each.confidence - each.accuracy) for each in reliability(confidence, right))


def brier_score(confidence: Floats, right: Floats) -> float:
    return float(np.mean(right * (1 - confidence) ** 2 + (1 - right) * confidence**2))


def risk_by_coverage(confidence: Floats, right: Floats) -> list[tuple[float, float]]:
    """The share answered, and the error rate among those, as the threshold of confidence falls."""
    thresholds = _thresholds(confidence)
    return [(float((confidence >= each).mean()), float(1 - right[confidence >= each].mean())) for each in thresholds]


def abstention_threshold(
    target: float, *, planning: tuple[Floats, Floats], testing: tuple[Floats, Floats]
) -> float | None:
    """The lowest confidence at which the answered questions provably keep to the error rate `target`, if any.

    Learn then Test (Angelopoulos et al., 2021), in a fixed sequence. Each argument is (confidence, right).
    `testing` holds one case for each of some questions that nothing was fitted on. `planning` only sets the order.
    """
    confidence, right = testing

    def prospect(threshold: float) -> float:
        """By how many standard errors the test should pass."""
        answered = planning[1][planning[0] >= threshold]
        return float((target - 1 + answered.mean()) * np.sqrt(len(answered)))

    # Strict thresholds answer too few questions to prove anything, so start at the most promising one.
    thresholds = _thresholds(planning[0])
    proven = None
    for threshold in [*thresholds[thresholds.index(max(thresholds, key=prospect)) :], 0.0]:
        answered = right[confidence >= threshold]
        if bdtr(int((answered < 1).sum()), len(answered), target) > DOUBT:
            break
        proven = threshold
    return proven


def _thresholds(confidence: Floats) -> list[float]:
    """From strict to lax, in steps of 2% of the cases."""
    return sorted(set(np.quantile(confidence, np.linspace(0, 0.98, 50), method="lower").tolist()), reverse=True)
