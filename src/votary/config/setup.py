"""The options that `ask` and `run` share, checked and resolved once."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import TYPE_CHECKING, Any, TypedDict, cast

from votary.answers import resolve_kind
from votary.config.models import resolve_models
from votary.config.profiles import Profile
from votary.config.prompts import Framing, as_messages, check_json, question_of, wants_json, wants_structure
from votary.config.specs import resolve_strategy
from votary.config.verifiers import resolve_verifier
from votary.core.errors import InputError, check_number, check_whole, unknown_name
from votary.core.kind import Kind
from votary.core.model import Model, ModelLike
from votary.core.result import Result
from votary.core.sample import Prompt
from votary.engine.context import Context
from votary.engine.strategy import Strategy
from votary.engine.task import Journal, Models, Sampling, Task, Trust
from votary.engine.verifier import Verifier, VerifierLike
from votary.strategies.consensus import Consensus

if TYPE_CHECKING:
    from openai import AsyncOpenAI, OpenAI


class JudgingOptions(TypedDict, total=False):
    """The options that still apply where the samples are in hand."""

    model: ModelLike | None
    strategy: str | Strategy | None
    verifier: VerifierLike | None

    budget: int | None
    seed: int | None
    params: Mapping[str, Any] | None
    prices: Sequence[float] | Mapping[str, Sequence[float]] | None

    base_url: str | Sequence[str] | None
    api_key: str | None
    client: "OpenAI | AsyncOpenAI | None"
    concurrency: int | None
    timeout: float | None
    retries: int | None


class Options(JudgingOptions, total=False):
    """docs/asking.md describes each."""

    kind: str | Kind | None
    strict: bool | None
    profile: str | PathLike[str] | Profile | None

    temperature: float | None
    max_tokens: int | None

    instruction: str | None
    system: str | None
    examples: Sequence[Sequence[str]] | None


_CONNECTION = ("base_url", "api_key", "client", "concurrency", "timeout", "retries")
_OWN_PARAMS = {
    "n": "the strategy, as in vote(n=16)",
    "seed": "seed",
    "temperature": "temperature",
    "max_tokens": "max_tokens",
    "max_completion_tokens": "max_tokens",
    "model": "model",
    "messages": "the prompt",
    "stream": "votary.Server(..., stream=True)",
}


@dataclass(frozen=True)
class Setup:
    """Everything but the question."""

    models: Models
    strategy: Strategy
    kind: str | Kind
    sampling: Sampling
    framing: Framing
    trust: Trust
    verifier: Verifier | None = None

    @classmethod
    def of(cls, options: Options, *, default_strategy: str) -> "Setup":
        if unknown := options.keys() - Options.__annotations__.keys():
            raise unknown_name("option", min(unknown), Options.__annotations__)
        options, trust = _under_profile(options)
        strategy = options.get("strategy")
        strategy = resolve_strategy(default_strategy if strategy is None else strategy)
        verifier = None if (given := options.get("verifier")) is None else resolve_verifier(given)
        kind = options.get("kind") or "auto"
        kind = "code" if kind == "auto" and verifier and verifier.runs_programs else kind
        resolve_kind(kind)  # A typo should not wait for a model to load.
        sampling = _sampling(options)

        instruction = options.get("instruction", "auto")
        if instruction == "auto" and wants_structure(sampling.params):
            instruction = None
        framing = Framing(instruction=instruction, system=options.get("system"), examples=options.get("examples") or ())

        model = strategy.model or options.get("model") or _first_named_model(strategy)
        models = resolve_models(model, options.get("prices"), **{name: options.get(name) for name in _CONNECTION})
        return cls(models, strategy, kind, sampling, framing, trust, verifier)

    def load(self) -> None:
        """Do the slow set-up of every model that the strategy names, so that none fails halfway through a run."""
        for model in self.named_models():
            model.load()
        self.load_checks()

    def load_checks(self) -> None:
        """Set up what looks at the samples, which would otherwise fail only after they have been paid for."""
        if self.verifier:
            self.verifier.load()
        self.named_models()  # Resolving a name is what finds a missing key.
        self.verifier_models()
        for part in consensus_parts(self.strategy):
            part.load(self.models)

    @property
    def has_checks(self) -> bool:
        return bool(self.verifier or consensus_parts(self.strategy))

    def named_models(self) -> list[Model]:
        return [self.models.main, *map(self.models.resolve, models_named_in(self.strategy))]

    def verifier_models(self) -> list[Model]:
        return list(map(self.models.resolve, self.verifier.models)) if self.verifier else []

    def task(
        self, prompt: Prompt, choices: Sequence[str] | None = None, *, id: str = "", tests: str | None = None
    ) -> Task:
        messages = as_messages(prompt)
        question = question_of(messages)
        implied = "code" if tests else "json" if wants_json(self.sampling.params) else "auto"
        kind = resolve_kind(implied if self.kind == "auto" else self.kind, question=question, choices=choices)
        framing = self.framing
        if framing.instruction == "auto" and not asks_for_answer(self.strategy):
            framing = replace(framing, instruction=None)
        return Task(id=id, question=question, messages=framing.frame(messages, kind, choices), kind=kind, tests=tests)

    def context(self, task: Task, journal: Journal) -> Context:
        return Context(task, self.models, self.sampling, self.trust, journal, self.verifier)

    async def solve(self, task: Task, journal: Journal) -> Result:
        context = self.context(task, journal)
        return context.conclude(await context.solve(self.strategy))

    def settings(self) -> dict[str, Any]:
        """Every setting that bears on the samples and results, as JSON, with no key."""
        prices = self.models.prices_of(self.models.main)
        return {
            "model": self.models.main.name,
            "strategy": str(self.strategy),
            "verifier": self.verifier and str(self.verifier),
            "kind": self.kind if isinstance(self.kind, str) else self.kind.name,
            **vars(self.sampling),
            "params": _without_keys(self.sampling.params),
            "prices": prices and list(prices),
            **vars(self.framing),
            "examples": [list(pair) for pair in self.framing.examples],
            "min_confidence": self.trust.min_confidence,
        }


def consensus_parts(strategy: Strategy) -> list[Consensus]:
    return [part for part in strategy.walk() if isinstance(part, Consensus)]


def models_named_in(strategy: Strategy) -> list[ModelLike]:
    """Those that its parts draw from, and their judges."""
    named = [*(part.model for part in strategy.walk()), *(part.judge for part in consensus_parts(strategy))]
    return [model for model in named if model is not None]


def asks_for_answer(strategy: Strategy) -> bool:
    """A strategy that holds only those for free text is one itself."""
    return strategy.asks_for_answer and (not strategy.parts or any(map(asks_for_answer, strategy.parts)))


def _under_profile(options: Options) -> tuple[Options, Trust]:
    """The options with a profile's beneath them."""
    profile = options.get("profile")
    if profile is None:
        return options, Trust()
    profile = profile if isinstance(profile, Profile) else Profile.load(profile)
    given = {name: value for name, value in options.items() if value is not None or name == "instruction"}
    return cast(
        Options, {"strategy": profile.strategy, "kind": profile.kind, **profile.options, **given}
    ), profile.trust


def _first_named_model(strategy: Strategy) -> ModelLike | None:
    """Where every part names its model, the default one is not needed, and must not be downloaded."""
    named = [part.model or _first_named_model(part) for part in strategy.parts]
    return named[0] if named and all(named) else None


def _sampling(options: Options) -> Sampling:
    temperature, max_tokens = options.get("temperature"), options.get("max_tokens")
    budget, seed = options.get("budget"), options.get("seed")
    params = options.get("params") or {}
    if not isinstance(params, Mapping):
        raise InputError(f'params is a dict such as {{"top_p": 0.9}}, not a {type(params).__name__}.')
    check_json("params", dict(params))
    if taken := params.keys() & _OWN_PARAMS.keys():
        raise InputError(
            f"votary sets {min(taken)!r} itself. Take it out of params, and use {_OWN_PARAMS[min(taken)]}."
        )
    return Sampling(
        temperature=None if temperature is None else check_number("temperature", temperature),
        max_tokens=None if max_tokens is None else check_whole("max_tokens", max_tokens),
        budget=None if budget is None else check_whole("budget", budget),
        seed=None if seed is None else check_whole("seed", seed, least=0),
        params=dict(params),
        strict=bool(options.get("strict")),
    )


def _without_keys(value: Any, name: str = "") -> Any:
    if isinstance(value, Mapping):
        return {key: _without_keys(inner, str(key)) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_without_keys(inner, name) for inner in value]
    secret = re.search(r"(?i)(api|access).?key|^key$|authorization|password|secret|(^|[-_])token$", name)
    return "[hidden]" if secret and isinstance(value, str) else value
