"""Running a strategy on responses that the user already has."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

from votary.config.models import default_model_name
from votary.config.setup import JudgingOptions, Options, Setup
from votary.config.specs import resolve_strategy
from votary.core.errors import InputError, MissingCapability, ModelError, unknown_name
from votary.core.model import Model
from votary.core.result import Result
from votary.core.sample import SAMPLE, Request, Sample
from votary.engine.task import Journal, Task
from votary.models.local.model import can_run_locally
from votary.strategies.consensus.base import MOST_TEXTS, Consensus


async def solve_in_hand(samples: Sequence[Sample], task: Task, options: Mapping[str, Any]) -> Result:
    journal = _InHand(samples)
    result = await _setup_for(len(samples), options).solve(task, journal)
    if journal.errors and result.usage.samples <= len(samples):
        raise ModelError(f"Every request to the judge failed. {journal.errors[0]}", fatal=journal.errors[0].fatal)
    return result


def _setup_for(count: int, options: Mapping[str, Any]) -> Setup:
    if unknown := options.keys() - {*JudgingOptions.__annotations__, "kind", "strict"}:
        raise unknown_name("option for responses in hand", min(unknown), JudgingOptions.__annotations__)
    strategy = resolve_strategy(options["strategy"])
    if not hasattr(strategy, "n") or strategy.parts or strategy.alters_samples:
        raise InputError(f"{strategy} must draw its own samples. Use vote, best_of, select, cluster, claims or fields.")
    if not count:
        raise InputError("There are no responses to compare. Give at least one.")
    if isinstance(strategy, Consensus) and count > MOST_TEXTS:
        raise InputError(f"Free text is compared in pairs, so give at most {MOST_TEXTS} responses, not {count:,}.")

    has_model = any(options.get(name) for name in ("model", "base_url", "client")) or default_model_name()
    settings: dict[str, Any] = {**options, "strategy": replace(strategy, n=count)}  # type: ignore[call-arg]
    if not (has_model or can_run_locally()):
        settings["model"] = _NoJudge()
    return Setup.of(cast(Options, settings), default_strategy="")


class _InHand(Journal):
    """Knows every draw already, so the model is asked only to judge."""

    def __init__(self, samples: Sequence[Sample]) -> None:
        self.errors: list[ModelError] = []
        self._samples = samples

    def recall(self, request: Request) -> Sample | None:
        if request.role != SAMPLE:
            return None
        if request.draw >= len(self._samples):
            raise InputError(f"The strategy asks for more than the {len(self._samples):,} responses in hand.")
        return self._samples[request.draw]

    def record(self, request: Request, outcome: Sample | ModelError) -> None:
        if isinstance(outcome, ModelError):
            self.errors.append(outcome)


class _NoJudge(Model):
    async def sample(self, request: Request) -> Sample:
        raise MissingCapability(
            'This strategy needs a judge. Name a model, or run `pip install ".[local]"` in votary\'s folder.'
        )
