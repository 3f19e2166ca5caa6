"""Rules that say when more samples would change nothing."""

from collections.abc import Callable
from typing import NamedTuple


class Standing(NamedTuple):
    """Where a vote stands."""

    top: float
    """The leader's votes."""
    second: float
    drawn: int
    left: float
    """The draws still allowed."""


Rule = Callable[[Standing], bool]


def never(standing: Standing) -> bool:
    return False


def decided(standing: Standing) -> bool:
    """No rival could reach the leader, even with every draw that is left."""
    return standing.top - standing.second > standing.left


def careful(standing: Standing) -> bool:
    """The leader is four votes ahead."""
    return decided(standing) or standing.top - standing.second >= 4


RULES: dict[str, Rule] = {"never": never, "decided": decided, "careful": careful}


def draws_until_stop(rule: Rule, standing: Standing) -> int:
    """The fewest further draws after which `rule` could stop: those in which every sample backs the leader."""
    top, second, drawn, left = standing
    more = 0
    while more < left and not rule(Standing(top + more, second, drawn + more, left - more)):
        more += 1
    return more
