"""Going on from what a run log holds."""

import re
from collections.abc import Callable, Iterator
from dataclasses import asdict
from datetime import UTC, datetime
from itertools import chain, count
from typing import Any

from votary import __version__
from votary.config.setup import Setup
from votary.core.errors import InputError, ModelError
from votary.core.result import Result
from votary.core.sample import SAMPLE, Request, Sample
from votary.core.score import Score
from votary.engine.task import Journal, Task
from votary.pools.questions import Question
from votary.pools.runlog import Entry, RunLog, request_digest, sample_fields, score_fields, text_digest
from votary.pools.writer import LogWriter

_N = re.compile(r"\bn=(\d+)")


def header_for(setup: Setup) -> dict[str, Any]:
    return {
        "votary": __version__,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "base_url": getattr(setup.models.main, "base_url", None),
        "stops_early": setup.strategy.stops_early or setup.sampling.total_budget is not None,
        "settings": setup.settings(),
    }


def raises_limits(log: RunLog, settings: dict[str, Any]) -> bool:
    """Whether `settings` are the log's with a higher `n` or total budget. Any other change is refused."""
    before = log.header["settings"]
    changes = [(name, before.get(name), now) for name, now in settings.items() if now != before.get(name)]
    if refused := [
        f"{name} was {_shown(was)} and is now {_shown(now)}"
        for name, was, now in changes
        if not _raised(name, was, now)
    ]:
        raise InputError(
            f"{log.path} was written with other settings: {'; '.join(refused)}. "
            "Only n and the total budget may change, and only upwards. Use the same settings, or name a new log."
        )
    return bool(changes)


def _raised(name: str, was: Any, now: Any) -> bool:
    if name == "strategy" and _N.sub("", was) == _N.sub("", now):
        # In a nested strategy, a higher n would shift the draws of whatever comes after it.
        return len(old := _N.findall(was)) == 1 and int(old[0]) < int(_N.findall(now)[0])
    return name == "total_budget" and bool(was and now and was < now)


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
        self,
        log: LogWriter,
        id: str,
        earlier: Entry | None,
        watch: Callable[[Sample | ModelError], None],
        *,
        budgeted: bool = False,
    ) -> None:
        self._log, self._id, self._watch = log, id, watch
        self._samples = {sample.draw: sample for sample in earlier.samples} if earlier else {}
        self._calls = earlier.calls if earlier else {}
        self._scores = earlier.scores if earlier else {}
        self._messages = earlier.messages if earlier else []
        self._put_off = earlier.failed - self._samples.keys() if earlier and budgeted else set()

    def draws(self) -> Iterator[int]:
        """Under a budget, failed draws come after those that were paid for, so that they get only what is left."""
        known = range(max(self._samples, default=-1) + 1)
        return chain(sorted(known, key=self._put_off.__contains__), count(len(known)))

    def recall(self, request: Request) -> Sample | None:
        return self._samples.get(request.draw) if request.role == SAMPLE else self._calls.get(request_digest(request))

    def record(self, request: Request, outcome: Sample | ModelError) -> None:
        if isinstance(outcome, ModelError):
            self._log.write("failure", id=self._id, role=request.role, draw=request.draw, error=str(outcome))
        elif request.role == SAMPLE:
            reworded = {} if request.messages == self._messages else {"messages": request.messages}
            self._log.write("sample", id=self._id, **sample_fields(outcome), **reworded)
        else:
            call = {"role": request.role, "request": request_digest(request), "messages": request.messages}
            self._log.write("call", id=self._id, **call, **sample_fields(outcome))
        self._watch(outcome)

    def recall_score(self, text: str) -> Score | None:
        return self._scores.get(text_digest(text))

    def record_score(self, text: str, draw: int | None, score: Score, *, reusable: bool) -> None:
        earlier = None if draw is None else self._samples.get(draw)
        is_logged = self.recall_score(text) == score if draw is None else earlier and earlier.score == score.value
        if not is_logged or score.value is None:
            about = {"draw": draw, "text": text_digest(text), "reusable": reusable}
            self._log.write("score", id=self._id, **about, **score_fields(score))

    def record_question(self, question: Question, task: Task, **extras: Any) -> None:
        self._messages = task.messages
        present = {name: value for name, value in asdict(question).items() if value is not None}
        self._log.write("question", **present, kind=task.kind.name, messages=task.messages, **extras)

    def record_result(self, result: Result) -> None:
        self._log.write("result", id=self._id, **result.to_dict())
