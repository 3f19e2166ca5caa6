"""95% intervals for a mean over questions."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import betaincinv

Floats = NDArray[np.float64]

_TAIL = 0.025


class Estimate(NamedTuple):
    """A mean and its 95% interval."""

    value: float
    low: float
    high: float


def mean_interval(scores: ArrayLike) -> Estimate:
    """The mean of one score from 0 to 1 for each question. For scores of 0 or 1, this is Clopper and Pearson's."""
    return _estimate(np.asarray(scores, float), worst=0, best=1)


def paired_interval(scores: ArrayLike, others: ArrayLike) -> Estimate:
    """The mean of `scores` less `others`, which are for the same questions in the same order."""
    return _estimate(np.asarray(scores, float) - np.asarray(others, float), worst=-1, best=1)


def _estimate(values: Floats, *, worst: float, best: float) -> Estimate:
    # Each end allows for one more question, as bad or as good as can be. So 30 out of 30 is not certainty.
    mean = float(values.mean())
    low = _reweighted_mean(np.append(values, worst), _TAIL)
    high = _reweighted_mean(np.append(values, best), 1 - _TAIL)
    return Estimate(mean, min(low, mean), max(high, mean))


def _reweighted_mean(values: Floats, quantile: float) -> float:
    """A quantile of the mean under uniformly random weights, from the Beta distribution with the same two moments."""
    least, span = values.min(), np.ptp(values)
    if span < 1e-12:
        return float(least)
    scaled = (values - least) / span
    mean, variance = scaled.mean(), scaled.var() / (len(values) + 1)
    size = mean * (1 - mean) / variance - 1
    return float(least + span * betaincinv(mean * size, (1 - mean) * size, quantile))
