"""Unbiased estimates from `c` right samples among `n`, and what independent samples would give."""

from collections.abc import Iterable
from math import comb

from votary.core.errors import InputError, check_number, check_whole


def pass_at_k(n: int, c: int, k: int) -> float:
    """The chance that any of k samples is right, given c right among n (Chen et al., 2021)."""
    n, c, k = _counts(n, c, k)
    subsets = comb(n, k)
    return (subsets - comb(n - c, k)) / subsets


def pass_hat_k(n: int, c: int, k: int) -> float:
    """The chance that all of k samples are right, given c right among n: pass^k (Yao et al., 2024)."""
    n, c, k = _counts(n, c, k)
    return comb(c, k) / comb(n, k)


def compute_sample_accuracy(correct: Iterable[bool]) -> float:
    """The share of True; 0.0 for an empty list."""
    verdicts = [bool(verdict) for verdict in correct]
    return sum(verdicts) / len(verdicts) if verdicts else 0.0


def majority_accuracy(p: float, n: int) -> float:
    """The chance that most of n independent samples are right, if each is with chance p. A tie counts half."""
    from scipy.special import betainc

    # With ties shared, an even n does as well as the odd one below it, whose binomial tail is this Beta integral.
    p, majority = check_number("p", p, most=1), (check_whole("n", n) + 1) // 2
    return float(betainc(majority, majority, p))


def best_of_n_accuracy(p: float, n: int) -> float:
    """The chance that any of n independent samples is right: what a perfect verifier would reach."""
    return 1 - (1 - check_number("p", p, most=1)) ** check_whole("n", n, least=0)


def _counts(n: int, c: int, k: int) -> tuple[int, int, int]:
    n, c, k = check_whole("n", n, least=0), check_whole("c", c, least=0), check_whole("k", k)
    if c > n:
        raise InputError(f"c = {c} right samples cannot be among n = {n}. Count both within one question.")
    if k > n:
        raise InputError(f"k = {k} needs at least {k} samples, and n is {n}. Lower k or draw more samples.")
    return n, c, k
