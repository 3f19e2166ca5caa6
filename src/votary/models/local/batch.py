"""What the scheduler needs from the code that runs a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from votary.models.local.chat import Tokens

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(eq=False)
class Continuation:
    """A row, as the model sees it."""

    prefix: Tokens
    """The prompt but for its last token. The row reads that one itself, which gives it its first logits."""
    tokens: list[int]
    """That token, and then all that the row has written."""


class Batch(Protocol):
    """The model's memory of some rows."""

    def has_room(self, row: Continuation) -> bool:
        """Whether the row can join now. An empty batch always has room."""

    def join(self, row: Continuation) -> bool:
        """Read some more of the row's prefix. Whether that was the last of it, and the row is in."""

    def step(self, rows: Sequence[Continuation]) -> "Tensor":
        """Read each row's latest token, and give the logits of its next. These are all the rows that are in."""

    def leave(self, row: Continuation) -> None:
        """Free what the row held."""
