"""maj@k: the exact mean, over all k-subsets of the samples, of a plurality vote whose ties are shared.

Keep each of the n samples with chance k/n. Each answer's votes are then an independent binomial count, and given
that k were kept, they are a uniform k-subset. An answer with j votes earns 1/(t+1) if t rivals have j and the rest
have fewer, and 1/(t+1) is the integral of u^t from 0 to 1. So its share is the coefficient of z^k in

    P(j votes) z^j  ∫ ∏ over rivals [ Σ_{i<j} P(i votes) z^i  +  u P(j votes) z^j ] du.

Gauss-Legendre quadrature gives the integral, and a mean over roots of unity the coefficient. Both work on arrays, so
thousands of questions are done together, and as every term is a probability nothing overflows.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from functools import cache
from itertools import chain
from math import ceil, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtrc, gammaln

from votary.core.errors import InputError, check_whole
from votary.stats.intervals import Floats
from votary.stats.subsets import all_among

Ints = NDArray[np.int64]
Complexes = NDArray[np.complex128]

_NEGLIGIBLE = 1e-16
_SAMPLES_AT_ONCE = 160_000


class Contest(NamedTuple):
    """One answer against the others that a question's samples gave."""

    votes: int
    rivals: tuple[int, ...]
    """The votes of each other answer."""


def maj_at_k(answers: Iterable[Hashable | None], gold: Hashable, k: int) -> float:
    """The chance that `gold` wins a plurality vote among k of `answers`: the exact mean over all k-subsets.

    Answers are compared as given. A tie is shared, and None is a sample with no answer, which casts no vote.
    """
    k, counts = check_whole("k", k), Counter(answers)
    if k > (n := counts.total()):
        raise InputError(f"k = {k} needs at least {k} answers, and there are {n}. Lower k or draw more samples.")
    del counts[None]
    return float(win_chances(n, [Contest(counts.pop(gold, 0), tuple(counts.values()))], [k])[0, 0])


def win_chances(n: int, contests: Sequence[Contest], ks: Sequence[int]) -> Floats:
    """For each contest among n samples and each k, the share of the k-subsets that the answer wins."""
    distinct = {contest: row for row, contest in enumerate(dict.fromkeys(contests))}
    chances = 1 - all_among(n, [n - contest.votes for contest in distinct], ks)
    rivalled = [contest for contest in distinct if contest.votes and contest.rivals]
    rivalled.sort(key=lambda contest: len(contest.rivals))  # A batch needs as many points as its most crowded contest.
    at_once = max(16, _SAMPLES_AT_ONCE // n)
    for start in range(0, len(rivalled), at_once):
        batch = rivalled[start : start + at_once]
        rows, arrays = [distinct[contest] for contest in batch], _Arrays.of(batch)
        for column, k in enumerate(ks):
            chances[rows, column] -= _lost(n, k, arrays) if k < n else [_lost_in_full(each) for each in batch]
    return chances.clip(0, 1).round(13)[[distinct[contest] for contest in contests]]


class _Arrays(NamedTuple):
    """Contests side by side. Rivals of one size are one entry, and a contest's entries stand together."""

    votes: Ints
    contest: Ints
    size: Ints
    times: Ints

    @classmethod
    def of(cls, contests: Sequence[Contest]) -> "_Arrays":
        votes, rivals = zip(*contests, strict=True)
        sizes = np.fromiter(chain.from_iterable(rivals), np.int64)
        rows, span = np.repeat(np.arange(len(rivals)), list(map(len, rivals))), sizes.max() + 1
        entries, times = np.unique(rows * span + sizes, return_counts=True)
        return cls(np.array(votes), entries // span, entries % span, times)


def _lost_in_full(contest: Contest) -> float:
    return 1 if max(contest.rivals) > contest.votes else 1 - 1 / (1 + contest.rivals.count(contest.votes))


def _lost(n: int, k: int, arrays: _Arrays) -> Floats:
    """The share of the k-subsets in which each answer has a vote and yet does not win."""
    votes, contest, size, count = arrays
    p = k / n
    # The number kept stays within a few standard deviations of k, so few roots tell z^k from the other powers.
    points = min(n + 1, ceil(8 * sqrt(k * (1 - p))) + 12) | 1
    z = np.exp(2j * np.pi * np.arange(points // 2 + 1) / points)  # The other roots are their conjugates.
    unbound = (1 - p + p * z) ** np.arange(n + 1)[:, None]
    coefficient = np.where(z == 1, 1, 2) * z**-k
    coefficient /= (unbound[n] * coefficient).sum().real

    # Contests have many entries in common, so each kind of entry is worked out once.
    kinds, kind = np.unique(size * (n + 1) + count, return_inverse=True)
    kind_size, kind_count = np.divmod(kinds, n + 1)
    fewer = _binomial(0, kind_size, p)[:, None] * np.ones_like(z)
    lost = np.zeros(len(votes))
    for j in range(1, min(k // 2, votes.max(), size.max()) + 1):
        own = _binomial(j, votes, p)
        level = _binomial(j, kind_size, p)[:, None] * z**j
        # A rival that cannot reach j votes is as harmless as a sample with no answer.
        reach = bdtrc(np.minimum(j - 1, kind_size), kind_size, p)
        if reach.max() < _NEGLIGIBLE:
            break
        threat = np.flatnonzero(own[contest] * reach[kind] > _NEGLIGIBLE)
        if len(threat):
            starts = np.flatnonzero(np.diff(contest[threat], prepend=-1))
            rows = contest[threat[starts]]
            u, weights = _quadrature(min(np.add.reduceat(count[threat], starts).max(), k // j - 1))
            live = np.unique(kind[threat])
            factors = (fewer[live, None] + u[:, None] * level[live, None]) ** kind_count[live, None, None]
            held_off = _integrals(factors, np.searchsorted(live, kind[threat]), starts, weights)
            others = n - votes[rows]
            harmless = others - np.add.reduceat((size * count)[threat], starts)
            not_won = unbound[others] - unbound[harmless] * held_off
            lost[rows] += own[rows] * np.einsum("cz,z->c", not_won, coefficient * z**j).real
        fewer += level
    return lost


def _integrals(factors: Complexes, chosen: NDArray[np.intp], starts: NDArray[np.intp], weights: Floats) -> Complexes:
    """The product of each run of `factors[chosen]`, integrated over u."""
    # `reduceat` is several times slower on such short runs, and `@` wakes threads that cost more than they save.
    lengths = np.diff(starts, append=len(chosen))
    longest_first = np.argsort(-lengths)
    products = factors[chosen[starts[longest_first]]]
    for step in range(1, lengths.max()):
        longer = longest_first[: np.count_nonzero(lengths > step)]
        products[: len(longer)] *= factors[chosen[starts[longer] + step]]
    integrals: Complexes = np.einsum("u,cuz->cz", weights, products.view(float)).view(complex)
    return integrals[np.argsort(longest_first)]


def _binomial(j: int, size: Ints, p: float) -> Floats:
    rest = np.maximum(size - j, 0)
    log = gammaln(size + 1) - gammaln(j + 1) - gammaln(rest + 1) + j * np.log(p) + rest * np.log1p(-p)
    return np.where(size >= j, np.exp(log), 0)


@cache
def _quadrature(degree: int) -> tuple[Floats, Floats]:
    """Points and weights that integrate a polynomial of this degree from 0 to 1."""
    # Like u^t itself, what a many-way tie adds is smooth enough for far fewer points than its degree asks.
    points, weights = np.polynomial.legendre.leggauss(min(degree // 2 + 1, ceil(3 * sqrt(degree)) + 2))
    return (points + 1) / 2, weights / 2
