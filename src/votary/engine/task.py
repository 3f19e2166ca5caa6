"""What a Context is given: the question, how to sample it, and who is told of each draw."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from votary.core.errors import ModelError
from votary.core.kind import Kind
from votary.core.sample import Message, Prices, Request, Sample

DEFAULT_TEMPERATURE = 0.7


@dataclass(frozen=True, kw_only=True)
class Task:
    """A question as a strategy may see it, which is without its gold."""

    id: str = ""
    question: str
    """The user's own words, with no instruction added."""
    messages: list[Message]
    """What the model is sent."""
    kind: Kind


@dataclass(frozen=True, kw_only=True)
class Sampling:
    """The user's settings for every draw. None means that the user gave no value."""

    temperature: float | None = None
    max_tokens: int | None = None
    budget: int | None = None
    seed: int | None = None
    params: Mapping[str, Any] = field(default_factory=dict)
    strict: bool = False
    prices: Prices | None = None


class Journal:
    """Hears of each draw as it ends, and may know a draw already. This one does neither."""

    def recall(self, request: Request) -> Sample | None:
        """The sample that an earlier run drew for this request."""
        return None

    def record(self, request: Request, outcome: Sample | ModelError) -> None:
        """Called in order of arrival, and not for recalled samples."""
