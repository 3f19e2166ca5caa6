"""Counting votes."""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from typing import TypeVar

from votary.core.errors import InputError

T = TypeVar("T")


@dataclass(slots=True)
class Group:
    """The votes for one answer."""

    members: list[int] = field(default_factory=list)
    """Their positions in the count."""
    spellings: list[str] = field(default_factory=list)
    weight: float = 0.0

    @property
    def answer(self) -> str:
        """The most common spelling, then the shortest, so that it does not depend on the order of the votes."""
        counts = Counter(self.spellings)
        return min(counts, key=lambda spelling: (-counts[spelling], len(spelling), spelling))


class Tally:
    """A running count. Answers that share a key pool their votes, and None is counted but casts no vote."""

    def __init__(self, key: Callable[[str], Hashable]) -> None:
        self.counted = 0
        self._key = key
        self._groups: dict[Hashable, Group] = {}

    def add(self, answer: str | None, weight: float = 1.0) -> None:
        if answer is not None:
            key = self._key(answer)
            group = self._groups.get(key) or self._groups.setdefault(key, Group())
            group.members.append(self.counted)
            group.spellings.append(answer)
            group.weight += weight
        self.counted += 1

    def ranking(self) -> list[Group]:
        """The heaviest group first. Of groups that tie, the one seen first leads."""
        # Rounding makes 0.1 + 0.2 tie with 0.3, whatever the order of the sums.
        return sorted(self._groups.values(), key=lambda group: -float(f"{group.weight:.12g}"))


def is_tied(ranking: list[Group]) -> bool:
    return len(ranking) > 1 and math.isclose(ranking[0].weight, ranking[1].weight, rel_tol=1e-11)


def majority_vote(samples: Iterable[T]) -> T | None:
    """The most frequent item, as given. The first seen wins a tie. None if there are no items."""
    items = list(samples)
    if not items:
        return None
    try:
        return Counter(items).most_common(1)[0][0]
    except TypeError:  # Lists and dicts have no hash.
        return max(items, key=items.count)


def consensus_vote(responses: Iterable[T]) -> T | None:
    """The most frequent response, as given. Use `vote` to read the answers out of them first."""
    return majority_vote(responses)


def best_of_n(samples: Iterable[T], verifier: Callable[[T], float]) -> T:
    """The item with the highest `verifier(item)`. The first wins a tie, and NaN never wins."""
    scored = [(score, item) for item in samples if not math.isnan(score := verifier(item))]
    if not scored:
        raise InputError("There is no best item: the list is empty, or the verifier scored every item NaN.")
    return max(scored, key=lambda pair: pair[0])[1]
