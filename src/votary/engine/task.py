"""What a Context is given: the question, how to sample it, and who is told of each draw."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from votary.core.errors import MissingCapability, ModelError
from votary.core.kind import Kind
from votary.core.model import Model, ModelLike
from votary.core.sample import Message, Prices, Request, Sample
from votary.core.score import Score
from votary.models.embeddings import Embedder, ServedEmbedder, local_embedder
from votary.models.server import Server
from votary.stats.calibration import Calibration


@dataclass(frozen=True, kw_only=True)
class Task:
    """A question as a strategy may see it, which is without its gold."""

    id: str = ""
    question: str
    """The user's own words, with no instruction added."""
    messages: list[Message]
    """What the model is sent."""
    kind: Kind
    tests: str | None = None
    """Python that the tests verifier runs after a sample's program."""


@dataclass(frozen=True, kw_only=True)
class Sampling:
    """The user's settings for every draw. None means that the user gave no value."""

    temperature: float | None = None
    max_tokens: int | None = None
    budget: int | None = None
    seed: int | None = None
    params: Mapping[str, Any] = field(default_factory=dict)
    strict: bool = False
    total_budget: int | None = None
    """That of the batch, which shares it out itself."""

    @property
    def is_budgeted(self) -> bool:
        return bool(self.budget or self.total_budget)


@dataclass(frozen=True)
class Models:
    """The models that a question may use, and what they cost."""

    main: Model
    resolve: Callable[[ModelLike], Model]
    """Finds the model that a strategy names."""
    prices: Mapping[str, Prices] = field(default_factory=dict)
    """By the model's name. They take the place of a model's own."""
    resolve_embedder: Callable[[str], Model] | None = None
    """Finds a server's embedding model, where `resolve` would not give the server itself."""

    def embedder(self, name: str) -> Embedder:
        if name.startswith("local/"):
            return local_embedder(name)
        if not isinstance(server := (self.resolve_embedder or self.resolve)(name), Server):
            raise MissingCapability(f"Embeddings from {name} need its server, and only local ones can be had here.")
        return ServedEmbedder(server)

    def prices_of(self, model: Model) -> Prices | None:
        return self.prices.get(model.name) or model.prices


@dataclass(frozen=True, kw_only=True)
class Trust:
    """What a profile knows of how often a vote is right."""

    calibrations: Mapping[str, Calibration] = field(default_factory=dict)
    """By the spec of the strategy that each was fitted for. Any other strategy gets no confidence."""
    min_confidence: float | None = None
    tuned_model: str | None = None


class Journal:
    """Hears of each draw as it ends, and may know a draw already. This one does neither."""

    def draws(self) -> Iterator[int]:
        """The draw indices of the samples, in the order in which they are to be taken."""
        return count()

    def recall(self, request: Request) -> Sample | None:
        """The sample that an earlier run drew for this request."""
        return None

    def record(self, request: Request, outcome: Sample | ModelError) -> None:
        """Called in order of arrival, and not for recalled samples."""

    def recall_score(self, text: str) -> Score | None:
        """What the verifier said of `text` in an earlier run."""
        return None

    def record_score(self, text: str, draw: int | None, score: Score, *, reusable: bool) -> None:
        """`draw` is None for a text that is no sample. Only a `reusable` score may be recalled."""
