"""Running real strategies on recorded samples."""

import math
import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from typing import Any, Unpack

import numpy as np

from votary.config.profiles import Profile
from votary.config.prompts import question_of
from votary.config.specs import resolve_strategy
from votary.core.display import counted
from votary.core.errors import InputError, check_whole, unknown_name
from votary.core.kind import Kind, Reading
from votary.core.loops import wait_for
from votary.core.model import Model, ModelLike
from votary.core.sample import SAMPLE, Prices, Request, Sample
from votary.engine.context import Context
from votary.engine.strategy import Strategy
from votary.engine.task import Journal, Models, Sampling, Task, Trust
from votary.evaluation import workers
from votary.evaluation.grading import Graded, ReadOptions
from votary.evaluation.replaying.cases import Case, Recording, credit_by_group, read_recording
from votary.evaluation.replaying.figures import Figures, Replay, Trial
from votary.models.recorded import NotRecorded, Recorded
from votary.pools.importers import File
from votary.pools.runlog import request_digest
from votary.stats.intervals import Floats

TRIALS = 6000
_FEWER_WHEN_UNANIMOUS = 8
"""Where every sample agrees, the order changes only the tokens, so an eighth of the orders will do."""


def replay(
    files: File | Iterable[File] | Iterable[Mapping[str, Any]],
    *,
    strategy: str | Strategy | Sequence[str | Strategy] | None = None,
    profile: str | PathLike[str] | Profile | None = None,
    orders: int | None = None,
    seed: int = 0,
    budget: int | None = None,
    max_tokens: int | None = None,
    models: Sequence[str] | None = None,
    prices: Sequence[float] | Sequence[Sequence[float]] | None = None,
    **options: Unpack[ReadOptions],
) -> Replay:
    """Try strategies on recorded samples, at no cost: their accuracy, samples, tokens and rounds of waiting.

    Args:
        files: A run log or a pool. With several, a strategy picks one with `model=`, and the first is the default.
        strategy: One, or a list to compare. The default is one sample, the full vote and the stopping presets.
        profile: Adds its strategy, and measures its confidence.
        orders: How many random orders to draw each question's samples in. 0 keeps the recorded order.
        models: The name of each file's model, where the file does not say.

    The other options are those of `ask` and `evaluate`.
    """
    profile = profile if profile is None or isinstance(profile, Profile) else Profile.load(profile)
    specs = [
        *([strategy] if isinstance(strategy, str | Strategy) else strategy or []),
        *([profile.strategy] if profile else []),
    ]
    strategies = [resolve_strategy(spec) for spec in specs]
    sampling = Sampling(
        seed=check_whole("seed", seed, least=0),
        budget=None if budget is None else check_whole("budget", budget),
        max_tokens=None if max_tokens is None else check_whole("max_tokens", max_tokens),
    )
    if profile and profile.kind != "auto" and not options.get("kind"):
        options["kind"] = profile.kind
    recording = read_recording(files, models, prices, options)
    if (budget or max_tokens) and not recording.has("output_tokens"):
        raise InputError("A budget or a cap needs the samples' output tokens, and the file does not give them.")
    strategies = strategies or _presets(recording)
    if (logged := recording.infos[0].settings).get("budget") and not budget:  # Or the log could not replay itself.
        sampling = replace(sampling, budget=logged["budget"], max_tokens=max_tokens or logged.get("max_tokens"))
        recording.notes.append(f"The log's own budget of {counted(logged['budget'], 'token')} applies.")

    count = _orders(orders, recording)
    _check_drawn_alike(strategies, recording)
    trust = profile.trust if profile else Trust()
    player = _Player(
        strategies,
        recording.names,
        {} if _mixes_models(recording) else recording.prices,
        _score_type(recording),
        sampling,
        trust,
        count,
        _mixes_models(recording),
    )
    play = partial(_play, player)
    # The user's own objects stay in the user's process.
    is_portable = all(isinstance(spec, str) for spec in specs) and not isinstance(options.get("kind"), Kind)
    played = (
        [each for _, each in workers.in_order(play, recording.cases, heavy=lambda _: True)]
        if is_portable
        else list(map(play, recording.cases))
    )

    notes = []
    if any(stood_in for _, stood_in in played) and recording.infos[0].temperature != 0:
        notes.append(
            "No greedy sample was recorded, so an ordinary one stands in. A greedy one may do a little better."
        )
    if ungraded := sum(not case.has_gold for case in recording.cases):
        notes.append(f"Accuracy leaves out {counted(ungraded, 'question')} with no gold.")
    trials = np.array([each for each, _ in played])
    figures = [Figures.of(str(each), trials[:, :, place]) for place, each in enumerate(strategies)]
    return Replay.of(recording, figures, count, notes)


def _presets(recording: Recording) -> list[Strategy]:
    if recording.infos[0].stopped_early:
        return [resolve_strategy(recording.infos[0].settings["strategy"])]
    n = min(len(case.pools[0]) for case in recording.cases)
    stops = ["never", "decided", "careful", "thrifty"] if n > 1 else []
    specs = ["vote(n=1)", *(f"vote(n={n}, stop={stop})" for stop in stops)]
    if n > 1 and _score_type(recording):
        specs += [f"best_of(n={n})", f"vote(n={n}, weight=score)"]
    return [resolve_strategy(spec) for spec in specs]


def _score_type(recording: Recording) -> type[float] | None:
    """bool where every score is 0 or 1, as those of a pass/fail verifier are. None where there are no scores."""
    scores = {score for case in recording.cases for pool in case.pools for score in pool.scores or ()} - {None}
    return None if not scores else bool if scores <= {0, 1} else float


def _mixes_models(recording: Recording) -> bool:
    return recording.infos[0].stopped_early and bool(
        re.search(r"\(.*\(.*\bmodel=", recording.infos[0].settings.get("strategy", ""))
    )


def _check_drawn_alike(strategies: list[Strategy], recording: Recording) -> None:
    logged = recording.infos[0].settings.get("strategy")
    for strategy in strategies:
        if _mixes_models(recording) and str(strategy) != logged:
            raise InputError(f"This log mixes the samples of several models, so it replays only its own {logged}.")
        if strategy.alters_samples and str(strategy) != logged:
            raise InputError(
                f"Cannot replay {strategy}: it changes what the model is asked, and these samples were drawn in "
                "another way. Record it with votary run, and compare the two logs with votary eval."
            )


def _orders(orders: int | None, recording: Recording) -> int:
    if not any(info.stopped_early for info in recording.infos):
        return recording.orders(orders, trials=TRIALS, least=0)
    if orders:
        raise InputError(
            "A stopping rule or a budget chose this log's samples, so they cannot be shuffled. Use 0 orders."
        )
    recording.notes.append("A stopping rule or a budget chose this log's samples, so they keep their recorded order.")
    return 0


@dataclass(frozen=True)
class _Player:
    strategies: list[Strategy]
    names: list[str]
    prices: dict[str, Prices]
    scores: type[float] | None
    """Whether the recorded scores are degrees or verdicts."""
    sampling: Sampling
    trust: Trust
    orders: int
    is_mixed: bool
    """Whether the one recording serves every model, in the order in which they drew."""

    async def play(self, case: Case) -> tuple[Floats, bool]:
        """A Trial for each strategy and order, and whether a sample stood in for a greedy one."""
        question = case.pools[0].question
        messages = (
            [{"role": "user", "content": question.question}]
            if isinstance(question.question, str)
            else question.question
        )
        task = Task(id=case.id, question=question_of(messages), messages=messages, kind=_KnownAnswers(case))
        pools, journal = [_samples(pool, self.scores or float) for pool in case.pools], _LoggedCalls(case.calls)
        credit = _credit_by_answer(case)

        is_unanimous = (
            len({task.kind.key(each.answer) if each.answer else None for pool in pools for each in pool}) == 1
        )
        count = math.ceil(self.orders / _FEWER_WHEN_UNANIMOUS) if is_unanimous else self.orders
        trials, stood_in = [], False
        for order in case.orders(count, self.sampling.seed or 0):
            for strategy in self.strategies:
                recorded = {
                    name: Recorded(name, pool, places, has_scores=bool(self.scores))
                    for name, pool, places in zip(self.names, pools, order, strict=True)
                }
                models = Models(recorded[self.names[0]], partial(_recording_of, recorded, self.is_mixed), self.prices)
                context = Context(task, models, self.sampling, self.trust, journal)
                try:
                    result = context.conclude(await context.solve(strategy))
                except NotRecorded as error:
                    raise InputError(f"Cannot replay {strategy} on question {case.id!r}: {error}.") from None
                trials.append(Trial.of(result, credit))
                stood_in |= any(0 in model.temperatures for model in recorded.values())
        by_order = np.array(trials, float).reshape(-1, len(self.strategies), len(Trial._fields))
        return np.resize(by_order, (max(self.orders, 1), *by_order.shape[1:])), stood_in


def _play(player: _Player, case: Case) -> tuple[Floats, bool]:
    return wait_for(player.play(case))


def _recording_of(recorded: dict[str, Recorded], is_mixed: bool, model: ModelLike) -> Model:
    if is_mixed:
        return next(iter(recorded.values()))
    name = model if isinstance(model, str) else getattr(model, "name", None) or getattr(model, "__name__", "")
    if name in recorded:
        return recorded[name]
    raise NotRecorded(f"it needs samples of another model. {unknown_name('model', name, recorded)} Add its file")


def _samples(pool: Graded, score_type: type[float]) -> list[Sample]:
    columns = {
        "answer": pool.answers,
        "output_tokens": pool.output_tokens,
        "input_tokens": pool.input_tokens,
        "cost": pool.costs,
        "score": pool.scores and [None if score is None else score_type(score) for score in pool.scores],
        "logprob": pool.logprobs,
    }
    known: dict[str, Any] = {name: values for name, values in columns.items() if values}
    return [
        Sample((pool.texts and pool.texts[place]) or "", **{name: values[place] for name, values in known.items()})
        for place in range(len(pool))
    ]


def _credit_by_answer(case: Case) -> dict[str, float] | None:
    if not case.has_gold:
        return None
    credit: dict[str, float] = {}
    for pool in case.pools:
        by_group = credit_by_group(pool)
        credit |= {
            answer: by_group[group]
            for answer, group in zip(pool.answers or (), pool.groups, strict=True)
            if answer and group >= 0
        }
    return credit


class _KnownAnswers(Kind):
    """The question's kind, with the recorded answers grouped as `eval` groups them."""

    def __init__(self, case: Case) -> None:
        self._kind = case.pools[0].kind
        self._keys: dict[str | None, Hashable] = {}
        for number, pool in enumerate(case.pools):
            pairs = list(zip(pool.answers or (), pool.groups, strict=True))
            shared = {group: self._keys[answer] for answer, group in pairs if answer in self._keys}
            for answer, group in pairs:
                self._keys.setdefault(answer, shared.get(group, (number, group)))

    @property
    def name(self) -> str:
        return self._kind.name

    def read(self, text: str) -> Reading | None:
        return self._kind.read(text)

    def key(self, answer: str) -> Hashable:
        return self._keys.get(answer, answer)


class _LoggedCalls(Journal):
    def __init__(self, calls: Mapping[str, Sample]) -> None:
        self._calls = calls

    def recall(self, request: Request) -> Sample | None:
        return None if request.role == SAMPLE else self._calls.get(request_digest(request))
