"""All that a strategy can do."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from random import Random
from typing import Any

from votary.core.errors import InputError, ModelError, check_whole
from votary.core.model import Model
from votary.core.result import Result
from votary.core.sample import SAMPLE, Message, Request, Sample
from votary.engine.ledger import Ledger
from votary.engine.strategy import Strategy
from votary.engine.task import DEFAULT_TEMPERATURE, Journal, Sampling, Task
from votary.engine.verdict import elect


class Context:
    """One question in progress. It owns the budget, the draw indices, the seeds and the trace."""

    def __init__(self, task: Task, model: Model, sampling: Sampling, journal: Journal) -> None:
        self.question = task.question
        """The user's own words, with no instruction added."""
        self.messages = task.messages
        """What each sample is drawn from."""
        self.kind = task.kind
        self.model = model
        self._sampling = sampling
        self._ledger = Ledger(task, sampling, journal)
        self._exhausted = False
        self._used_temperature = False

    @cached_property
    def random(self) -> Random:
        """Seeded by the user's seed and the question."""
        return Random(self._ledger.seed)

    @property
    def budget(self) -> int | None:
        """The output tokens that are left, or None without a budget."""
        return max(self._ledger.budget.left, 0) if self._ledger.budget else None

    @property
    def exhausted(self) -> bool:
        """Whether another draw would bring nothing, because the budget is spent or the model is down."""
        return self._exhausted or self._ledger.is_down(self.model)

    async def draw(self, n: int | None, *, temperature: float | None = None, logprobs: bool = False) -> list[Sample]:
        """The next `n` samples, in draw order, with their answers read. None draws until the budget is spent.

        Fewer come back when requests fail or the budget runs out, and the Result is then flagged.
        """
        if n is None and self.budget is None:
            raise InputError("n=none draws until the budget is spent, and there is no budget. Give one, or give n.")
        if n is not None and check_whole("n", n, least=0) == 0:
            return []
        self._used_temperature |= temperature in (None, self._sampling.temperature)
        request = self._request(self.messages, temperature, self._sampling.max_tokens, self._sampling.params)
        request = replace(request, logprobs=logprobs)
        prices = self._sampling.prices or self.model.prices
        outcomes = await self._ledger.spend(self.model, n or math.inf, lambda _: request, prices)
        if len(outcomes) < (n or math.inf) and not self._ledger.is_down(self.model):
            self._exhausted = True
            self.note("The budget is spent.", flag="budget" if n else None)
        return [sample for sample in outcomes if sample]

    async def consult(
        self,
        prompts: Sequence[str | list[Message]],
        *,
        role: str = "judge",
        model: Model | None = None,
        temperature: float | None = None,
        max_tokens: int | None = None,
        params: Mapping[str, Any] | None = None,
    ) -> list[Sample | None]:
        """A reply to each prompt, for judges and search steps. They are paid for and logged, but are not samples.

        A reply is None where its request failed or the budget did not reach it.
        """
        if role == SAMPLE or isinstance(prompts, str):
            raise InputError("consult takes a list of prompts, and a role other than 'sample'. Samples come from draw.")
        if not prompts:
            return []
        model = model or self.model
        self._used_temperature |= temperature is None

        def request(place: int) -> Request:
            prompt = prompts[place]
            messages = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
            return replace(self._request(messages, temperature, max_tokens, params or {}), role=role)

        prices = (model is self.model and self._sampling.prices) or model.prices
        replies = await self._ledger.spend(model, len(prompts), request, prices)
        if len(replies) < len(prompts) and not self._ledger.is_down(model):
            self.note(f"The budget does not cover every {role} call.", flag="budget")
        return replies + [None] * (len(prompts) - len(replies))

    def vote(self, samples: Sequence[Sample], *, weights: Sequence[float] | None = None) -> Result:
        """The result of a vote among `samples`."""
        return elect(samples, self.kind, weights)

    def note(self, sentence: str, *, flag: str | None = None) -> None:
        """Add a step to the trace, and perhaps a flag to the Result."""
        self._ledger.trace.append(sentence)
        if flag:
            self._ledger.flags.add(flag)

    async def run(self, strategy: Strategy) -> Result:
        """Solve the question, and complete the result with all that was drawn and spent on the way."""
        result = await strategy.solve(self)
        if not isinstance(result, Result):
            raise InputError(f"{type(strategy).__name__}.solve must return a Result, such as context.vote(samples).")
        ledger = self._ledger
        if ledger.errors and not ledger.usage.samples:
            cause = next((error for error in ledger.errors if error.fatal), ledger.errors[0])
            raise ModelError(f"Every request failed. {cause}", fatal=cause.fatal) from cause.__cause__
        if self._sampling.temperature is not None and not self._used_temperature:
            ledger.flags.add("temperature_ignored")
        by_draw = {sample.draw: sample for sample in (*ledger.samples, *result.samples)}
        return replace(
            result,
            flags=frozenset(result.flags | ledger.flags),
            samples=[by_draw[draw] for draw in sorted(by_draw)],
            usage=ledger.usage,
            trace=ledger.trace,
        )

    def _request(
        self, messages: list[Message], temperature: float | None, max_tokens: int | None, params: Mapping[str, Any]
    ) -> Request:
        temperature = self._sampling.temperature if temperature is None else temperature
        given = {"temperature": temperature, "seed": self._sampling.seed}
        return Request(
            messages,
            temperature=DEFAULT_TEMPERATURE if temperature is None else temperature,
            max_tokens=max_tokens,
            params=params,
            optional=frozenset(name for name, value in given.items() if value is None),
        )
