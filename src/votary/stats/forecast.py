"""Guesses at pass@k and maj@k beyond the n samples in hand. Each extends the curve from a smaller k, such as n/4."""

from math import log
from typing import NamedTuple


class Point(NamedTuple):
    k: int
    value: float


def forecast_pass(earlier: Point, last: Point, k: int) -> float:
    """The share of questions left unsolved falls as a power of k."""
    if last.value >= 1:
        return 1.0
    power = log((1 - last.value) / (1 - earlier.value)) / log(last.k / earlier.k)
    return 1 - (1 - last.value) * float((k / last.k) ** power)


def forecast_vote(earlier: Point, last: Point, k: int) -> float:
    """A vote's distance from its limit falls as 1/k."""
    slope = (last.value - earlier.value) / (1 / earlier.k - 1 / last.k)
    return min(1.0, max(0.0, last.value + slope * (1 / last.k - 1 / k)))
