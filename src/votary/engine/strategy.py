"""The protocol for strategies, and their written form."""

import json
import re
from abc import ABC, abstractmethod
from dataclasses import Field, fields, is_dataclass
from typing import TYPE_CHECKING, ClassVar

from votary.core.model import Model
from votary.core.result import Result

if TYPE_CHECKING:
    from votary.engine.context import Context

BARE_WORD = r"[A-Za-z_][\w./:@+-]*"
CONSTANTS = {"none": None, "true": True, "false": False}


class Strategy(ABC):
    """A way to spend samples on a question: a frozen dataclass of settings with one method."""

    asks_for_answer: ClassVar[bool] = True
    """Whether the automatic instruction applies. A strategy for free text turns it off."""

    @abstractmethod
    async def solve(self, context: "Context") -> Result: ...

    @property
    def most_samples(self) -> int | None:
        """The most samples that it draws for a question, where that is known."""
        return None

    @property
    def stops_early(self) -> bool:
        """Whether what it draws depends on what it sees. Such samples cannot estimate pass@k or maj@k."""
        return True

    def __str__(self) -> str:
        """The spec: the name, with `n` and every setting that is not the default."""
        name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", type(self).__name__).lower()
        values: list[tuple[Field[object], object]] = (
            [(each, getattr(self, each.name)) for each in fields(self)] if is_dataclass(self) else []
        )
        shown = [
            f"{each.name}={_written(value)}" for each, value in values if each.name == "n" or value != each.default
        ]
        return f"{name}({', '.join(shown)})" if shown else name


def _written(value: object) -> str:
    if isinstance(value, Model):
        value = value.name
    if value is None or isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        return value if re.fullmatch(BARE_WORD, value) and value.lower() not in CONSTANTS else json.dumps(value)
    if isinstance(value, tuple | list):
        return f"[{', '.join(map(_written, value))}]"
    return str(getattr(value, "__name__", value))
