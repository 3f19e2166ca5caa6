"""Running a strategy over many questions."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Unpack

from votary.answers import grader, resolve_kind
from votary.batch.resuming import QuestionJournal, check_same_question, header_for, raises_n
from votary.batch.status import RunStatus
from votary.config.setup import Options, Setup
from votary.core.errors import InputError, ModelError, check_whole
from votary.core.loops import together, wait_for
from votary.core.sample import Sample, Usage
from votary.engine.task import Task
from votary.pools.questions import Question, QuestionSource, read_questions
from votary.pools.runlog import Entry
from votary.pools.writer import LogWriter, open_for_writing

DEFAULT_STRATEGY = "vote(n=16)"
HOPELESS_AFTER = 5
"""A run ends when so many questions have failed and not one sample has ever come."""


def run(
    questions: QuestionSource,
    *,
    out: str | PathLike[str],
    limit: int | None = None,
    on_progress: Callable[[RunStatus], object] | None = None,
    **options: Unpack[Options],
) -> RunStatus:
    """Ask every question, writing each sample to the run log `out` as it arrives.

    `questions` is a file, or a list of strings or dicts; `limit` keeps the first so many. The other options are
    those of `ask`, and the default strategy is `vote(n=16)`. If `out` exists, the run goes on from what it holds.
    `on_progress` is called with the plan before the first draw, and again whenever the status changes.
    """
    setup = Setup.of(options, default_strategy=DEFAULT_STRATEGY)
    chosen = read_questions(questions)[: None if limit is None else check_whole("limit", limit)]
    with open_for_writing(Path(out)) as log:
        return _Run(setup, chosen, log, on_progress or (lambda _: None)).finish()


class _Run:
    def __init__(
        self, setup: Setup, questions: Sequence[Question], log: LogWriter, report: Callable[[RunStatus], object]
    ) -> None:
        self._setup, self._log, self._report = setup, log, report
        self._status = RunStatus(questions=len(questions), planned=0 if setup.strategy.most_samples else None)
        self._stopped_by: ModelError | None = None
        # A log with no sample, such as one that a misspelt model name left, binds no one to its settings.
        self._new_settings = not log.earlier.has_replies or raises_n(log.earlier, setup.settings())
        self._corrected: list[Question] = []
        self._waiting = [question for question in questions if self._plan(question)]

    def finish(self) -> RunStatus:
        self._report(self._status)
        if self._new_settings:
            self._log.write_header(**header_for(self._setup))
        for question in self._corrected:
            self._journal(question, None).record_question(question, self._task(question, self._earlier(question)))
        if self._waiting:
            self._setup.model.load()
            self._report(self._status)
            wait_for(self._ask_all())
        if self._stopped_by:
            message = str(self._stopped_by).removeprefix("Every request failed. ")
            raise ModelError(
                f"{message} Then run the same command to go on.", fatal=True
            ) from self._stopped_by.__cause__
        return self._status

    def _plan(self, question: Question) -> bool:
        """Count what the log holds on a question, and say whether it needs more."""
        logged = 0
        if entry := self._earlier(question):
            check_same_question(self._log.earlier, entry, question)
            if entry.question != question:  # Only its gold or its tests differ.
                self._corrected.append(question)
            self._status.logged += (logged := len(entry.samples))
            if entry.result and "partial" not in entry.result["flags"] and not self._new_settings:
                self._status.finished += 1
                self._score(question, entry.result["answer"], entry.samples)
                return False
        if self._status.planned is not None:
            self._status.planned += max(0, (self._setup.strategy.most_samples or 0) - logged)
        return True

    async def _ask_all(self) -> None:
        queue = iter(self._waiting)

        async def worker() -> None:
            while not self._stopped_by and (question := next(queue, None)):
                await self._ask(question)

        # As many questions as requests, since a question may have only one request in flight.
        await together(worker() for _ in range(min(self._setup.model.concurrency, len(self._waiting))))

    async def _ask(self, question: Question) -> None:
        earlier = self._earlier(question)
        task, journal = self._task(question, earlier), self._journal(question, earlier)
        if earlier is None:
            journal.record_question(question, task)
        status = self._status
        try:
            result = await self._setup.solve(task, journal)
        except ModelError as error:
            status.incomplete += 1
            if status.incomplete >= min(HOPELESS_AFTER, status.questions) and not status.logged + status.usage.samples:
                self._stopped_by = error
        else:
            journal.record_result(result)
            status.incomplete += "partial" in result.flags
            status.finished += "partial" not in result.flags
            self._score(question, result.answer, result.samples)
        self._report(status)

    def _earlier(self, question: Question) -> Entry | None:
        log = self._log.earlier
        return log.entry(question.id) if log.has_replies and question.id in log else None

    def _task(self, question: Question, earlier: Entry | None) -> Task:
        task = self._setup.task(question.question, question.choices, id=question.id)
        # Another version of votary may word the instruction otherwise, and one pool needs one prompt.
        return replace(task, messages=earlier.messages) if earlier else task

    def _journal(self, question: Question, earlier: Entry | None) -> QuestionJournal:
        return QuestionJournal(self._log, question.id, earlier, self._count)

    def _count(self, outcome: Sample | ModelError) -> None:
        if isinstance(outcome, Sample):
            self._status.usage += Usage.of([outcome])
        else:
            self._status.usage += Usage(failed=1)
            self._status.last_error = str(outcome)
            if outcome.fatal:
                self._stopped_by = outcome
        self._report(self._status)

    def _score(self, question: Question, answer: str | None, samples: Sequence[Sample]) -> None:
        status = self._status
        status.samples += len(samples)
        status.unanswered += sum(sample.answer is None for sample in samples)
        status.followed_format += sum(sample.marked for sample in samples)
        if question.gold is None:
            return
        text = question.question if isinstance(question.question, str) else None
        try:
            kind = resolve_kind(self._setup.kind, question=text, choices=question.choices, gold=question.gold)
            is_right = grader(question.gold, kind)
        except InputError:
            status.unreadable_golds += 1
            return
        status.graded += 1
        status.right += answer is not None and is_right(answer)
        right_samples = sum(sample.answer is not None and is_right(sample.answer) for sample in samples)
        status.right_share_sum += right_samples / max(len(samples), 1)
