"""Two files on the questions that they share."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from math import floor
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from votary.evaluation.metrics.curves import MAJ, PASS, doublings
from votary.evaluation.metrics.outcomes import Outcome
from votary.evaluation.metrics.run import Run, known_mean
from votary.pools.pool import some_of
from votary.stats.intervals import Estimate, Floats, paired_interval


class Difference(NamedTuple):
    """A file's metric less the baseline's, with the paired interval."""

    metric: str
    value: float
    baseline_metric: str
    baseline_value: float
    difference: Estimate
    spent: tuple[float, float] | None = None
    """Tokens or cost for a question: the file's, then the baseline's."""

    def to_dict(self) -> dict[str, Any]:
        return self._asdict() | {"difference": self.difference._asdict()}


@dataclass(kw_only=True)
class Comparison:
    run: Run = field(repr=False)
    baseline: Run = field(repr=False)
    questions: int = 0
    equal_k: list[Difference] = field(default_factory=list)
    equal_tokens: list[Difference] = field(default_factory=list)
    equal_cost: list[Difference] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        tables = {
            name: [each.to_dict() for each in getattr(self, name)] for name in ("equal_k", "equal_tokens", "equal_cost")
        }
        return {
            "file": self.run.file,
            "baseline": self.baseline.file,
            "questions": self.questions,
            **tables,
            "notes": self.notes,
        }


class _Side(NamedTuple):
    """A run, and its rows for the shared questions."""

    run: Run
    rows: list[int]

    @property
    def outcomes(self) -> list[Outcome]:
        return [self.run.curves.outcomes[row] for row in self.rows]

    def at(self, metric: str, k: int) -> Floats:
        return self.run.curves.at(metric, k)[self.rows]


def compare(run: Run, baseline: Run) -> Comparison:
    comparison = Comparison(run=run, baseline=baseline)
    ours, theirs = _shared(run, baseline)
    both = list(zip(ours.outcomes, theirs.outcomes, strict=True))
    unlike = [one.id for one, other in both if one.gold and other.gold and one.gold != other.gold]
    same_texts = all(one.fingerprint and one.fingerprint == other.fingerprint for one, other in both)
    if not both:
        comparison.notes.append("The two have no question in common, by text or by id.")
    elif len(unlike) * 2 > len(both) and not same_texts:
        comparison.notes.append("The two share ids, but most of the golds differ, so they are not the same questions.")
    else:
        comparison.questions = len(both)
        if unlike:
            comparison.notes.append(f"Shared questions whose golds differ: {len(unlike):,} ({some_of(unlike)}).")
        if reworded := [
            one.id for one, other in both if one.text and other.text and one.fingerprint != other.fingerprint
        ]:
            comparison.notes.append(
                f"Shared ids whose questions differ in wording: {len(reworded):,} ({some_of(reworded)})."
            )
        if run.stopped_early or baseline.stopped_early:
            comparison.equal_k = list(_own_results(ours, theirs))
        else:
            comparison.equal_k = list(_at_equal_k(ours, theirs))
            comparison.equal_tokens = list(_at_equal_spending(ours, theirs, attrgetter("tokens")))
            comparison.equal_cost = list(_at_equal_spending(ours, theirs, attrgetter("cost")))
    return comparison


def _shared(run: Run, baseline: Run) -> tuple[_Side, _Side]:
    """Ids may be mere positions, so texts come first. They differ in turn where two tools word the prompt."""
    by_text = _matched(run, baseline, attrgetter("fingerprint"))
    by_id = _matched(run, baseline, attrgetter("id"))
    agree = all(by_id.get(row) == other for row, other in by_text.items())
    pairs = by_id if agree else by_text
    return _Side(run, list(pairs)), _Side(baseline, list(pairs.values()))


def _matched(run: Run, baseline: Run, key: Callable[[Outcome], Hashable]) -> dict[int, int]:
    """The baseline's row for each of the run's, where a key stands once in each."""
    indexes = []
    for each in (run, baseline):
        rows: dict[Hashable, list[int]] = {}
        for row, outcome in enumerate(each.curves.outcomes):
            rows.setdefault(key(outcome), []).append(row)
        indexes.append({value: found[0] for value, found in rows.items() if len(found) == 1 and value is not None})
    ours, theirs = indexes
    return {row: theirs[value] for value, row in ours.items() if value in theirs}


def _difference(name: str, ours: Floats, other_name: str, theirs: Floats) -> Difference:
    return Difference(name, float(ours.mean()), other_name, float(theirs.mean()), paired_interval(ours, theirs))


def _at_equal_k(ours: _Side, theirs: _Side) -> Iterator[Difference]:
    for metric in ours.run.curves.metrics:
        for k in ours.run.k:
            if (name := metric + str(k)) in theirs.run.metrics:
                yield _difference(name, ours.at(metric, k), name, theirs.at(metric, k))


def _own_results(ours: _Side, theirs: _Side) -> Iterator[Difference]:
    """An early-stopped run has no curve, but its strategy can be set against another's, or against the full vote."""
    named: list[tuple[str, Floats]] = []
    for side in (ours, theirs):
        results = np.array([each.result_right for each in side.outcomes], float)
        if side.run.strategy and not np.isnan(results).any():
            named.append((side.run.strategy.strategy, results))
        elif not side.run.stopped_early and MAJ in side.run.curves.metrics:
            named.append((MAJ + str(side.run.n), side.at(MAJ, side.run.n)))
    if len(named) == 2:
        yield _difference(*named[0], *named[1])


def _at_equal_spending(ours: _Side, theirs: _Side, spent: Callable[[Outcome], float | None]) -> Iterator[Difference]:
    """For each k of the dearer file, the most samples of the cheaper one that cost no more."""
    our_price, their_price = (known_mean(map(spent, side.outcomes)) for side in (ours, theirs))
    if not (our_price and their_price):
        return
    metric = MAJ if all(MAJ in side.run.curves.metrics for side in (ours, theirs)) else PASS
    dearer, cheaper = (ours, theirs) if our_price >= their_price else (theirs, ours)
    ratio = max(our_price, their_price) / min(our_price, their_price)
    for k in doublings(dearer.run.n):
        affordable = min(floor(k * ratio + 1e-9), cheaper.run.n)
        our_k, their_k = (k, affordable) if dearer is ours else (affordable, k)
        found = _difference(
            metric + str(our_k), ours.at(metric, our_k), metric + str(their_k), theirs.at(metric, their_k)
        )
        yield found._replace(spent=(our_k * our_price, their_k * their_price))
        if affordable == cheaper.run.n:
            return
