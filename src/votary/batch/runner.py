"""Running a strategy over many questions."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

from votary.batch.resuming import QuestionJournal, check_same_question, header_for, raises_limits
from votary.batch.review import Review
from votary.batch.sharing import Contender, share_out
from votary.batch.status import RunStatus
from votary.config.setup import Options, Setup
from votary.core.errors import InputError, ModelError, check_whole
from votary.core.loops import together, wait_for
from votary.core.result import Result
from votary.core.sample import SAMPLE, Sample, Usage
from votary.engine.budget import Budget
from votary.engine.context import Context
from votary.engine.task import Task
from votary.pools.questions import Question, QuestionSource, read_questions
from votary.pools.runlog import Entry
from votary.pools.saving import check_outputs
from votary.pools.writer import LogWriter, open_for_writing
from votary.strategies.voting import Vote

DEFAULT_STRATEGY = "vote(n=16)"
DEFAULT_SHARING_STRATEGY = "vote(n=64)"
HOPELESS_AFTER = 5
"""A run ends when so many questions have failed and not one sample has ever come."""


def run(
    questions: QuestionSource,
    *,
    out: str | PathLike[str],
    limit: int | None = None,
    total_budget: int | None = None,
    review: str | PathLike[str] | None = None,
    on_progress: Callable[[RunStatus], object] | None = None,
    **options: Unpack[Options],
) -> RunStatus:
    """Ask every question, writing each sample to the run log `out` as it arrives. If it exists, go on from it.

    Args:
        questions: A file, or a list of strings or dicts.
        limit: Ask only the first so many.
        total_budget: Output tokens for all the questions together. The contested ones get the most.
        review: A CSV or JSONL file for the questions whose vote was flat or tied, or that got no answer.
        on_progress: Called with the plan before the first draw, and again whenever the status changes.

    The other options are those of `ask`. The default strategy is `vote(n=16)`, or `vote(n=64)` under a total budget.
    """
    setup = Setup.of(options, default_strategy=DEFAULT_STRATEGY if total_budget is None else DEFAULT_SHARING_STRATEGY)
    if total_budget is not None:
        setup = replace(setup, sampling=replace(setup.sampling, total_budget=check_whole("total_budget", total_budget)))
        if not isinstance(setup.strategy, Vote) or setup.sampling.budget or options.get("profile"):
            raise InputError("A total budget is shared among plain votes. Use vote(...), with no budget or profile.")
        if setup.verifier or setup.strategy.weight == "score":
            raise InputError("A total budget takes no verifier. Score the log afterwards, with votary eval --verifier.")
    chosen = list(read_questions(questions))[: None if limit is None else check_whole("limit", limit)]
    check_outputs([out, review], [questions, options.get("profile")])
    with open_for_writing(Path(out)) as log:
        job = _Run(setup, chosen, log, on_progress or (lambda _: None))
        job.finish()
    if review is not None:
        job.review.save(Path(review), chosen)
    return job.status


class _Run:
    def __init__(
        self,
        setup: Setup,
        questions: Sequence[Question],
        log: LogWriter,
        report: Callable[[RunStatus], object],
    ) -> None:
        total_budget = setup.sampling.total_budget
        planned = 0 if setup.strategy.most_samples and not total_budget else None
        self.status = RunStatus(questions=len(questions), planned=planned, tokens_left=total_budget)
        self.review = Review()
        self._setup, self._log, self._report = setup, log, report
        self._stopped_by: ModelError | None = None
        # A log with no sample, such as one that a misspelt model name left, binds no one to its settings.
        self._new_settings = not log.earlier.has_replies or raises_limits(log.earlier, setup.settings())
        self._corrected: list[Question] = []
        # Under a total budget, no question is finished until all are.
        self._reopen = self._new_settings or bool(
            total_budget and not all(map(self._result_of, map(self._earlier, questions)))
        )
        self._waiting = [question for question in questions if self._plan(question)]

    def finish(self) -> None:
        self._report(self.status)
        if self._new_settings:
            self._log.write_header(**header_for(self._setup))
        for question in self._corrected:
            self._journal(question, None).record_question(question, self._task(question, self._earlier(question)))
        if self._waiting:
            self._setup.load()
            self._report(self.status)
            total = self._setup.sampling.total_budget
            wait_for(self._share(total) if total else self._ask_each())
        if error := self._stopped_by:
            message = str(error).removeprefix("Every request failed. ")
            raise ModelError(f"{message} Then run the same command to go on.", fatal=True) from error.__cause__

    def _plan(self, question: Question) -> bool:
        """Count what the log holds on a question, and say whether it needs more."""
        logged = 0
        if entry := self._earlier(question):
            check_same_question(self._log.earlier, entry, question)
            if entry.question != question:  # Only its gold or its tests differ.
                self._corrected.append(question)
            self.status.logged += (logged := len(entry.samples))
            if self.status.tokens_left is not None:
                self.status.tokens_left -= Usage.of(entry.samples).output_tokens
            if not self._reopen and (result := self._result_of(entry)):
                self._count_result(question, result, entry.samples)
                return False
        if self.status.planned is not None:
            self.status.planned += max(0, (self._setup.strategy.most_samples or 0) - logged)
        return True

    async def _ask_each(self) -> None:
        queue = iter(self._waiting)

        async def worker() -> None:
            while not self._stopped_by and (question := next(queue, None)):
                context, journal = self._open(question, self._earlier(question))
                result = await context.solve(self._setup.strategy)
                await context.score_the_rest()
                self._close(question, context, journal, result)

        # As many questions as requests, since a question may have only one request in flight.
        await together(worker() for _ in range(min(self._setup.models.main.concurrency, len(self._waiting))))

    async def _share(self, total: int) -> None:
        vote, budget, journals, contenders = self._setup.strategy, Budget(total), [], []
        assert isinstance(vote, Vote)
        for question in self._waiting:
            context, journal = self._open(question, earlier := self._earlier(question))
            journals.append(journal)
            contenders.append(Contender(context, vote, earlier.samples if earlier else []))
            for sample in earlier.samples if earlier else []:
                budget.charge(sample.output_tokens or 0, SAMPLE, whole=not sample.cut_off)
        await share_out(contenders, budget, self._setup.sampling.max_tokens, lambda: self._stopped_by)
        for question, journal, contender in zip(self._waiting, journals, contenders, strict=True):
            if not self._stopped_by:
                self._close(question, contender.context, journal, contender.result())

    def _open(self, question: Question, earlier: Entry | None) -> tuple[Context, QuestionJournal]:
        task, journal = self._task(question, earlier), self._journal(question, earlier)
        if earlier is None:
            journal.record_question(question, task)
        return self._setup.context(task, journal), journal

    def _close(self, question: Question, context: Context, journal: QuestionJournal, result: Result) -> None:
        status = self.status
        try:
            result = context.conclude(result)
        except ModelError as error:
            status.incomplete += 1
            if status.incomplete >= min(HOPELESS_AFTER, status.questions) and not status.logged + status.usage.samples:
                self._stopped_by = error
        else:
            journal.record_result(result)
            self._count_result(question, result.to_dict(), result.samples)
        self._report(status)

    def _earlier(self, question: Question) -> Entry | None:
        log = self._log.earlier
        entry = log.entry(question.id) if log.has_replies and question.id in log else None
        if entry and entry.scores and entry.question.tests != question.tests:  # Other tests gave those scores.
            return replace(entry, scores={}, result=None)
        return entry

    @staticmethod
    def _result_of(entry: Entry | None) -> dict[str, Any] | None:
        """The logged result, unless it lacks draws or scores that failed."""
        result = entry.result if entry else None
        return result if result and {"partial", "unscored"}.isdisjoint(result["flags"]) else None

    def _task(self, question: Question, earlier: Entry | None) -> Task:
        task = self._setup.task(question.question, question.choices, id=question.id, tests=question.tests)
        # Another version of votary may word the instruction otherwise, and one pool needs one prompt.
        return replace(task, messages=earlier.messages) if earlier else task

    def _journal(self, question: Question, earlier: Entry | None) -> QuestionJournal:
        return QuestionJournal(
            self._log, question.id, earlier, self._count_draw, budgeted=self._setup.sampling.is_budgeted
        )

    def _count_draw(self, outcome: Sample | ModelError) -> None:
        self.status.count_draw(outcome)
        if isinstance(outcome, ModelError) and outcome.fatal:
            self._stopped_by = outcome
        self._report(self.status)

    def _count_result(self, question: Question, result: dict[str, Any], samples: Sequence[Sample]) -> None:
        self.review.consider(question, result)
        self.status.count_result(question, result, samples, self._setup.kind)
        self.status.doubtful = len(self.review)
