"""The protocol for reading answers out of text."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import KW_ONLY, dataclass


@dataclass(frozen=True, slots=True)
class Reading:
    """An answer found in a text."""

    answer: str
    """The answer in canonical form."""
    _: KW_ONLY
    span: tuple[int, int] | None = None
    """Where it stands in the text."""
    marked: bool = True
    """Whether the text declares it as the answer (a box, an answer line) rather than merely mentions it."""
    written: str | None = None
    """The answer as it was written, if grading needs more than the canonical form: the unit of 5 cm, the x of x = 5."""


class Kind(ABC):
    """Reads the final answer out of a text, and says when two answers are the same."""

    format_line: str = "End with a line of the form `Answer: <your answer>`."
    """The sentence that asks a model for answers that this kind can read."""

    @property
    def name(self) -> str:
        """What run logs call this kind."""
        return type(self).__name__

    @abstractmethod
    def read(self, text: str) -> Reading | None:
        """The final answer of `text`, which holds no reasoning block. None when it gives no answer."""

    def key(self, answer: str) -> Hashable:
        """A value that is equal for answers that are the same. Votes are grouped by it."""
        return answer
