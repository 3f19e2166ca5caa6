"""One sample, or a vote among many."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace

from votary.core.errors import InputError, check_number, check_whole, unknown_name
from votary.core.result import Result
from votary.core.sample import Sample
from votary.engine.context import Context
from votary.engine.strategy import Strategy
from votary.stats import stopping
from votary.stats.tally import Tally

MOST_SAMPLES = 100_000
WEIGHTS = ("count", "logprob")


@dataclass(frozen=True)
class Greedy(Strategy):
    """One sample at temperature 0."""

    most_samples = 1
    stops_early = False

    async def solve(self, context: Context) -> Result:
        return context.vote(await context.draw(1, temperature=0))


@dataclass(frozen=True)
class Vote(Strategy):
    """Self-consistency (Wang et al., 2023): the answer that most of `n` samples reach."""

    n: int | None = 16
    """None draws until the budget is spent."""
    _: KW_ONLY
    stop: str = "never"
    """`decided` stops once the leader cannot be overtaken, and `careful` once that is unlikely."""
    weight: str = "count"
    """`logprob` weighs each sample by its probability."""
    normalize: bool = True
    """Whether that probability is taken per token. The whole text's favours the shortest sample."""
    min_agreement: float = 0.0
    """Below this share for the winner, the vote abstains."""

    def __post_init__(self) -> None:
        if self.n is not None:
            check_whole("n", self.n, most=MOST_SAMPLES)
        if self.stop not in tuple(stopping.RULES):
            raise unknown_name("stopping rule", self.stop, stopping.RULES)
        if self.weight not in WEIGHTS:
            raise unknown_name("weight", self.weight, WEIGHTS)
        if not isinstance(self.normalize, bool):
            raise InputError(f"normalize is true or false, not {self.normalize!r}.")
        if self.n is None and self.stop == "decided":
            raise InputError("With n=none the leader can always be overtaken. Give n, or use stop=careful.")
        check_number("min_agreement", self.min_agreement, most=1)

    @property
    def most_samples(self) -> int | None:
        return self.n

    @property
    def stops_early(self) -> bool:
        return self.stop != "never" or self.n is None

    async def solve(self, context: Context) -> Result:
        if self.stop == "never":
            samples = await context.draw(self.n, logprobs=self.weight == "logprob")
        else:
            samples = await self._draw_until_settled(context)
        result = context.vote(samples, weights=self._weights(samples))
        if result.answer is not None and result.agreement < self.min_agreement:
            context.note(f"Abstained: {result.agreement:.0%} agree, and {self.min_agreement:.0%} must.")
            return replace(result, answer=None, flags=result.flags | {"abstained"})
        return result

    async def _draw_until_settled(self, context: Context) -> list[Sample]:
        if self.n is None and context.budget is None:
            return await context.draw(None)  # Which refuses, and says why.
        samples: list[Sample] = []
        drawn = 0
        while (more := self._next_wave(context, samples, drawn)) and not context.exhausted:
            samples += await context.draw(more, logprobs=self.weight == "logprob")
            drawn += more
        if not more and drawn != self.n:
            context.note(f"Stopped after {drawn} draws: the vote is settled (stop={self.stop}).")
        return samples

    def _next_wave(self, context: Context, samples: Sequence[Sample], drawn: int) -> int:
        """The fewest draws that could end the vote. None of them is wasted, whatever they say."""
        tally = Tally(context.kind.key)
        for sample, weight in zip(samples, self._weights(samples) or [1.0] * len(samples), strict=True):
            tally.add(sample.answer, weight)
        ranking = tally.ranking()
        backers = len(ranking[0].members) if ranking else 0
        left = math.inf if self.n is None else self.n - drawn

        if self.stop == "decided":
            # A probability is at most 1, so a draw that is left can add no more than one vote's weight.
            scale = math.exp(self._best_logprob(samples)) if self.weight == "logprob" else 1
            top, second, *_ = [group.weight * scale for group in ranking[:2]] + [0, 0]
        else:
            top, second = backers, max((len(group.members) for group in ranking[1:]), default=0)
        more = stopping.draws_until_stop(stopping.RULES[self.stop], stopping.Standing(top, second, drawn, left))

        # A vote that would abstain is not settled while the draws that are left could still lift it.
        if self.min_agreement and left < math.inf:
            whole = len(samples) + left
            while more < left and backers + more < self.min_agreement * (
                whole if self.stop == "decided" else len(samples) + more
            ):
                more += 1
        return more

    def _weights(self, samples: Sequence[Sample]) -> list[float] | None:
        if self.weight == "count":
            return None
        # Relative to the likeliest, as the probability of a whole text is too small for a float.
        best = self._best_logprob(samples)
        return [0.0 if each.answer is None else math.exp(self._logprob(each) - best) for each in samples]

    def _best_logprob(self, samples: Sequence[Sample]) -> float:
        return max((self._logprob(sample) for sample in samples if sample.answer is not None), default=0.0)

    def _logprob(self, sample: Sample) -> float:
        logprob = sample.logprob if sample.logprob is not None and math.isfinite(sample.logprob) else -1e9
        return logprob / max(sample.output_tokens or 1, 1) if self.normalize else logprob
