"""Going on from what a run log holds."""

import hashlib
import json
import re
from collections.abc import Callable
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from votary import __version__
from votary.config.setup import Setup
from votary.core.errors import InputError, ModelError
from votary.core.result import Result
from votary.core.sample import SAMPLE, Request, Sample
from votary.engine.task import Journal, Task
from votary.pools.questions import Question
from votary.pools.runlog import Entry, RunLog, sample_fields
from votary.pools.writer import LogWriter

_N = re.compile(r"\bn=(\d+)")


def header_for(setup: Setup) -> dict[str, Any]:
    return {
        "votary": __version__,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "base_url": getattr(setup.model, "base_url", None),
        "stops_early": setup.strategy.stops_early,
        "settings": setup.settings(),
    }


def raises_n(log: RunLog, settings: dict[str, Any]) -> bool:
    """Whether `settings` are the log's with a higher `n`. Any other change is refused."""
    before = log.header["settings"]
    changed = [name for name, value in settings.items() if value != before.get(name)]
    old, new = before["strategy"], settings["strategy"]
    grown = _N.sub("", old) == _N.sub("", new) and all(
        int(was) <= int(now) for was, now in zip(_N.findall(old), _N.findall(new), strict=False)
    )
    if refused := [name for name in changed if not (name == "strategy" and grown)]:
        changes = "; ".join(
            f"{name} was {_shown(before.get(name))} and is now {_shown(settings[name])}" for name in refused
        )
        raise InputError(
            f"{log.path} was written with other settings: {changes}. "
            "Only n may change, and only upwards. Use the same settings, or name a new log."
        )
    return bool(changed)


def check_same_question(log: RunLog, entry: Entry, question: Question) -> None:
    if (entry.question.question, entry.question.choices) != (question.question, question.choices):
        raise InputError(
            f"{log.path} holds another question under the id {question.id!r}. Without an `id` field, a question's "
            "position is its id, so add new questions at the end. Restore the question, or name a new log."
        )


def _shown(value: object) -> str:
    return "not set" if value is None else f"{value!s:.100}"


class QuestionJournal(Journal):
    """Writes one question's records, and gives back the draws that an earlier run made."""

    def __init__(
        self, log: LogWriter, id: str, earlier: Entry | None, watch: Callable[[Sample | ModelError], None]
    ) -> None:
        self._log, self._id, self._watch = log, id, watch
        self._samples = {sample.draw: sample for sample in earlier.samples} if earlier else {}
        self._calls = earlier.calls if earlier else {}

    def recall(self, request: Request) -> Sample | None:
        return self._samples.get(request.draw) if request.role == SAMPLE else self._calls.get(_digest(request))

    def record(self, request: Request, outcome: Sample | ModelError) -> None:
        if isinstance(outcome, ModelError):
            self._log.write("failure", id=self._id, role=request.role, draw=request.draw, error=str(outcome))
        elif request.role == SAMPLE:
            self._log.write("sample", id=self._id, **sample_fields(outcome))
        else:
            call = {"role": request.role, "request": _digest(request), "messages": request.messages}
            self._log.write("call", id=self._id, **call, **sample_fields(outcome))
        self._watch(outcome)

    def record_question(self, question: Question, task: Task) -> None:
        present = {name: value for name, value in asdict(question).items() if value is not None}
        self._log.write("question", **present, kind=task.kind.name, messages=task.messages)

    def record_result(self, result: Result) -> None:
        self._log.write("result", id=self._id, **result.to_dict())


def _digest(request: Request) -> str:
    """A judge's prompt depends on the samples, so its draw index alone does not identify it."""
    return hashlib.sha256(json.dumps([request.role, request.draw, request.messages]).encode()).hexdigest()[:16]
