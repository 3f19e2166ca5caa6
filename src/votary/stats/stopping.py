"""Rules that say when more samples are not worth their price. docs/cost.md explains and measures them."""

import math
import re
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from votary.core.errors import InputError, check_number, check_whole, unknown_name
from votary.core.sample import Sample

MOST_BREVITY = 0.5
"""The most that the lengths of the samples can add to a lead, or take from it."""


class Standing(NamedTuple):
    """Where a vote stands."""

    top: int
    """The leader's votes."""
    second: int
    drawn: int
    left: float
    """The draws still allowed."""
    brevity: float
    """Positive when the leader's samples are shorter than the runner-up's. Long samples are more often wrong."""
    streak: int
    """How many of the latest samples agree."""


Rule = Callable[[Standing], bool]


class Race:
    """The two leading answers, kept up to date a sample at a time."""

    def __init__(self, n: float) -> None:
        self.leader: Hashable | None = None
        """As in the final count, the answer seen first leads a tie."""
        self._n = n
        self._runner_up: Hashable | None = None
        self._ranks: dict[Hashable, tuple[int, int]] = {None: (0, 0)}
        self._log_lengths: dict[Hashable, float] = {}
        self._drawn = self._streak = 0
        self._latest: Hashable | None = None

    def add(self, key: Hashable | None, tokens: int | None = None) -> None:
        """Count a draw. `key` is None if it failed or has no answer."""
        self._drawn += 1
        self._streak = 0 if key is None else self._streak + 1 if key == self._latest else 1
        self._latest = key
        if key is None:
            return
        votes, seniority = self._ranks.get(key, (0, -self._drawn))
        self._ranks[key] = rank = (votes + 1, seniority)
        # The offset keeps a few tokens' difference between very short samples from meaning much.
        self._log_lengths[key] = self._log_lengths.get(key, 0) + math.log((tokens or 0) + 30)
        if rank > self._ranks[self.leader]:
            self.leader, self._runner_up = key, self.leader
        elif key != self.leader and rank > self._ranks[self._runner_up]:
            self._runner_up = key

    def add_wave(self, samples: Iterable[Sample], key: Callable[[str], Hashable], *, failed: int) -> None:
        for sample in samples:
            self.add(None if sample.answer is None else key(sample.answer), sample.output_tokens)
        for _ in range(failed):
            self.add(None)

    @property
    def standing(self) -> Standing:
        top, second, brevity = self._ranks[self.leader][0], self._ranks[self._runner_up][0], 0.0
        if second:
            longer = self._log_lengths[self._runner_up] / second - self._log_lengths[self.leader] / top
            brevity = round(max(-MOST_BREVITY, min(2 * longer, MOST_BREVITY)), 9)
        return Standing(top, second, self._drawn, self._n - self._drawn, brevity, self._streak)


def decided(standing: Standing) -> bool:
    """No rival could reach the leader, even with every draw that is left."""
    return standing.top - standing.second > standing.left


@dataclass(frozen=True)
class Lead:
    """Stop once the leader is `margin` ahead, with credit for the signs that more votes would not help."""

    margin: float

    def __post_init__(self) -> None:
        check_number("The margin of lead(...)", self.margin, least=1, most=1000)

    def __call__(self, standing: Standing) -> bool:
        return self.shortfall(standing) <= 1e-9 or decided(standing)

    def shortfall(self, standing: Standing) -> float:
        """The votes that the leader still lacks."""
        needed = self.margin if standing.second else min(self.margin, 1 + self.margin / 2)
        # Where samples scatter over many answers the winner is usually wrong, whichever it is.
        scatter = standing.drawn - standing.top - standing.second
        return needed - (standing.top - standing.second) - scatter / (5 + 2 * self.margin) - standing.brevity


@dataclass(frozen=True)
class Beta:
    """Adaptive-Consistency (Aggarwal et al., 2023): stop when the leader is this likely to beat the runner-up."""

    certainty: float = 0.95

    def __post_init__(self) -> None:
        check_number("The certainty of beta(...)", self.certainty, least=0.51, most=0.9999)

    def __call__(self, standing: Standing) -> bool:
        return _chance_of_leading(standing.top, standing.second) >= self.certainty or decided(standing)


@lru_cache(maxsize=2**16)
def _chance_of_leading(top: int, second: int) -> float:
    """P(p > 1/2) under Beta(top + 1, second + 1), which is a binomial tail."""
    tosses = top + second + 1
    return 1 - sum(math.comb(tosses, heads) for heads in range(second + 1)) / (1 << tosses)


@dataclass(frozen=True)
class Window:
    """Early-stopping self-consistency (Li et al., 2024): stop after a window of samples that all agree."""

    size: int = 5

    def __post_init__(self) -> None:
        check_whole("The size of window(...)", self.size, most=1000)

    def __call__(self, standing: Standing) -> bool:
        return (standing.streak >= self.size and standing.drawn % self.size == 0) or decided(standing)


_FIXED: dict[str, Rule] = {"never": lambda _: False, "decided": decided, "beta": Beta(), "window": Window()}
_MARGINS = {"careful": 3.8, "thrifty": 2.65}
FAMILIES: dict[str, Callable[..., Rule]] = {"lead": Lead, "beta": Beta, "window": Window}


@lru_cache
def rule_named(name: str, n: int | None = None) -> Rule:
    """A preset such as `careful`, or a family with its number, such as `beta(0.9)`, for a vote of up to `n`."""
    if name in _MARGINS:  # Above 64 the full vote settles closer races, and keeping up with it takes a longer lead.
        return Lead(_MARGINS[name] * math.sqrt(max(1, (n or 0) / 64)))
    if name in _FIXED:
        return _FIXED[name]
    family, _, number = name.partition("(")
    if family not in FAMILIES:
        raise unknown_name("stopping rule", name, [*_MARGINS, *_FIXED, "lead"])
    if not re.fullmatch(r"\d{0,9}\.?\d{1,20}\)", number):
        raise InputError(f"The stopping rule {family} takes one number, as in lead(3), beta(0.9) or window(5).")
    return FAMILIES[family](float(number[:-1]) if "." in number else int(number[:-1]))


def draws_until_stop(rule: Rule, standing: Standing) -> int:
    """The fewest further draws after which `rule` could stop: those in which every sample favours the leader."""
    top, second, drawn, left, _, streak = standing
    brevity = MOST_BREVITY if second else 0
    more = 0
    while more < left and not (standing.drawn and rule(standing)):
        more += 1
        standing = Standing(top + more, second, drawn + more, left - more, brevity, streak + more)
    return more
