"""How a run stands."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from votary.answers import grader, resolve_kind
from votary.core.errors import InputError, ModelError
from votary.core.kind import Kind
from votary.core.sample import Sample, Usage
from votary.pools.questions import Question


@dataclass(kw_only=True)
class RunStatus:
    """A run's progress while it goes, and its summary when it ends."""

    questions: int
    finished: int = 0
    """Questions that need nothing more, those of earlier runs included."""
    incomplete: int = 0
    """Questions with failed requests, which the next run draws again."""
    doubtful: int = 0
    """Questions whose vote was flat or tied, or that got no answer."""
    last_error: str | None = None
    logged: int = 0
    """The samples that the log held when this run began."""
    planned: int | None = 0
    """The most samples that this run will draw, where the strategy has a limit."""
    tokens_left: int | None = None
    """What was left of a total budget when this run began."""
    usage: Usage = field(default_factory=Usage)
    """What this run has spent."""

    samples: int = 0
    """The samples of the questions that have a result."""
    unanswered: int = 0
    followed_format: int = 0
    graded: int = 0
    """The questions that have a result and a gold that can be read."""
    unreadable_golds: int = 0
    right: int = 0
    right_share_sum: float = 0.0

    @property
    def accuracy(self) -> float | None:
        """The share of the graded questions that the strategy got right."""
        return self.right / self.graded if self.graded else None

    @property
    def sample_accuracy(self) -> float | None:
        """The share of a graded question's samples that are right, averaged over questions."""
        return self.right_share_sum / self.graded if self.graded else None

    def count_draw(self, outcome: Sample | ModelError) -> None:
        if isinstance(outcome, Sample):
            self.usage += Usage.of([outcome])
        else:
            self.usage += Usage(failed=1)
            self.last_error = str(outcome)

    def count_result(
        self, question: Question, result: Mapping[str, Any], samples: Sequence[Sample], kind: str | Kind
    ) -> None:
        self.incomplete += "partial" in result["flags"]
        self.finished += "partial" not in result["flags"]
        self.samples += len(samples)
        self.unanswered += sum(sample.answer is None for sample in samples)
        self.followed_format += sum(sample.marked for sample in samples)
        if question.gold is None:
            return
        text = question.question if isinstance(question.question, str) else None
        try:
            is_right = grader(
                question.gold, resolve_kind(kind, question=text, choices=question.choices, gold=question.gold)
            )
        except InputError:
            self.unreadable_golds += 1
            return
        self.graded += 1
        self.right += result["answer"] is not None and is_right(result["answer"])
        right_samples = sum(sample.answer is not None and is_right(sample.answer) for sample in samples)
        self.right_share_sum += right_samples / max(len(samples), 1)

    def to_dict(self) -> dict[str, Any]:
        """The JSON that `votary run --json` prints."""
        return {
            "questions": self.questions,
            "finished": self.finished,
            "incomplete": self.incomplete,
            "doubtful": self.doubtful,
            "graded": self.graded,
            "accuracy": self.accuracy,
            "sample_accuracy": self.sample_accuracy,
            "samples": self.samples,
            "no_answer": self.unanswered / self.samples if self.samples else None,
            "followed_format": self.followed_format / self.samples if self.samples else None,
            "usage": asdict(self.usage),
        }
