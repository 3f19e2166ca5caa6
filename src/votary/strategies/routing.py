"""Spending more only where it is needed: by the look of the question, or by how the first try went."""

import inspect
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace

from votary.core.errors import InputError, check_number
from votary.core.model import Model, ModelLike
from votary.core.result import Result
from votary.engine.context import Context
from votary.engine.strategy import Strategy
from votary.strategies.difficulty import sign_of_reasoning
from votary.strategies.voting import Greedy, Vote

_GREEDY, _CAREFUL_VOTE = Greedy(), Vote(n=32, stop="careful")

_CLASSIFY = """Decide whether a question needs several steps of reasoning or calculation. Do not answer it.

<question>
{question}
</question>

Reply with one word: "hard" if it does, or "easy" if it is small talk, a request for writing, or a fact to recall."""


@dataclass(frozen=True, kw_only=True)
class Route(Strategy):
    """Sends a question that needs reasoning to `hard`, and any other to `easy`."""

    easy: Strategy = _GREEDY
    hard: Strategy = _CAREFUL_VOTE
    classifier: str | Model | Callable[[str], bool | str | Awaitable[bool | str]] = "rules"
    """`rules`; `model` for the question's own; another model; or a function of the question, true when it is hard."""

    def __post_init__(self) -> None:
        _check_strategies("route", self.easy, self.hard)
        if not (isinstance(self.classifier, str | Model) or callable(self.classifier)):
            raise InputError(f"The classifier is rules, model, a model's name or a function, not {self.classifier!r}.")

    @property
    def most_samples(self) -> int | None:
        easy, hard = self.easy.most_samples, self.hard.most_samples
        return max(easy, hard) if easy and hard else None

    async def solve(self, context: Context) -> Result:
        is_hard, reason = await self._classify(context)
        chosen = self.hard if is_hard else self.easy
        context.note(f"Routed as {'hard' if is_hard else 'easy'}, to {chosen}: {reason}.")
        return await context.solve(chosen)

    async def _classify(self, context: Context) -> tuple[bool, str]:
        if self.classifier == "rules":
            sign = sign_of_reasoning(context.question)
            has_options = context.kind.name == "choice"
            return bool(sign or has_options), sign or ("it has options" if has_options else "no sign of reasoning")

        if isinstance(self.classifier, str | Model):
            model = None if self.classifier == "model" else self.classifier
            prompt = _CLASSIFY.format(question=context.question[:4000])
            [reply] = await context.consult([prompt], role="route", model=model, max_tokens=256)
            words = set(re.findall(r"\b(easy|hard)\b", reply.text.rpartition("</think>")[2].lower() if reply else ""))
            if len(words) != 1:  # A wasted vote costs less than a wrong answer.
                return True, "the classifier gave no clear verdict"
            return words == {"hard"}, "the classifier model says so"

        verdict = self.classifier(context.question)
        verdict = await verdict if inspect.isawaitable(verdict) else verdict
        if verdict not in (True, False, "easy", "hard"):
            raise InputError(f'A classifier returns True or "hard", or False or "easy", not {verdict!r:.80}.')
        return verdict in (True, "hard"), "the classifier function says so"


@dataclass(frozen=True, init=False)
class Cascade(Strategy):
    """Tries each step in turn, and delivers the first result that is sure enough."""

    steps: tuple[Strategy, ...] = field(metadata={"variadic": True})
    min_agreement: float = 0.7
    min_confidence: float | None = None
    """Needs a profile that calibrates each step but the last."""

    def __init__(
        self,
        *steps: Strategy,
        min_agreement: float = 0.7,
        min_confidence: float | None = None,
        model: ModelLike | None = None,
    ) -> None:
        if len(steps) < 2:
            raise InputError("A cascade has two steps or more, as in cascade(vote(n=3), vote(n=16, model=openai/x)).")
        _check_strategies("cascade", *steps)
        check_number("min_agreement", min_agreement, most=1)
        if min_confidence is not None:
            check_number("min_confidence", min_confidence, most=1)
        vars(self).update(steps=steps, min_agreement=min_agreement, min_confidence=min_confidence, model=model)

    @property
    def most_samples(self) -> int | None:
        each = [step.most_samples for step in self.steps]
        return sum(filter(None, each)) if all(each) else None

    async def solve(self, context: Context) -> Result:
        fallback = None
        for number, step in enumerate(self.steps, 1):
            result = await context.solve(step)
            if not (doubt := self._doubt(step, result, is_last=number == len(self.steps))):
                context.note(f"Step {number}, {step}, delivers: {result.agreement:.0%} agree.")
                return result
            context.note(f"Step {number}, {step}, is unsure: {doubt}.")
            # A later step is the stronger, unless a spent budget or a fault left it with nothing.
            fallback = result if result.votes or fallback is None else fallback
        assert fallback is not None
        return replace(fallback, flags=fallback.flags | {"unsure"})

    def _doubt(self, step: Strategy, result: Result, *, is_last: bool) -> str | None:
        if result.answer is None:
            return "it gives no answer"
        if "tie" in result.flags:
            return "the vote is tied"
        if result.agreement < self.min_agreement:
            return f"{result.agreement:.0%} agree, and {self.min_agreement:.0%} must"
        if self.min_confidence is None or (result.confidence is None and is_last):
            return None
        if result.confidence is None:
            raise InputError(f"min_confidence needs a profile that was tuned for {step}. Or use min_agreement.")
        if result.confidence < self.min_confidence:
            return f"the confidence is {result.confidence:.0%}, and {self.min_confidence:.0%} is needed"
        return None


def _check_strategies(holder: str, *parts: object) -> None:
    for part in parts:
        if not isinstance(part, Strategy):
            raise InputError(f"{holder} holds strategies such as greedy or vote(n=8), and {part!r:.80} is not one.")
