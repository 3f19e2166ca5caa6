"""How a run stands."""

from dataclasses import asdict, dataclass, field
from typing import Any

from votary.core.sample import Usage


@dataclass(kw_only=True)
class RunStatus:
    """A run's progress while it goes, and its summary when it ends."""

    questions: int
    finished: int = 0
    """Questions that need nothing more, those of earlier runs included."""
    incomplete: int = 0
    """Questions with failed requests, which the next run draws again."""
    last_error: str | None = None
    logged: int = 0
    """The samples that the log held when this run began."""
    planned: int | None = 0
    """The most samples that this run will draw, where the strategy has a limit."""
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

    def to_dict(self) -> dict[str, Any]:
        """The JSON that `votary run --json` prints."""
        return {
            "questions": self.questions,
            "finished": self.finished,
            "incomplete": self.incomplete,
            "graded": self.graded,
            "accuracy": self.accuracy,
            "sample_accuracy": self.sample_accuracy,
            "samples": self.samples,
            "no_answer": self.unanswered / self.samples if self.samples else None,
            "followed_format": self.followed_format / self.samples if self.samples else None,
            "usage": asdict(self.usage),
        }
