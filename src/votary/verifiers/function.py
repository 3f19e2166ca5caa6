"""A Python function as a verifier."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from votary.core.errors import InputError, ModelError, VotaryError
from votary.core.score import Score
from votary.engine.context import Context
from votary.engine.verifier import Verifier, call


class Function(Verifier):
    """Calls `function(prompt, text)`, plain or async, once for each distinct text."""

    def __init__(self, function: Callable[[str, str], Any]) -> None:
        self._function = function
        try:
            with suppress(ValueError):  # Some built-in functions have no signature.
                inspect.signature(function).bind("prompt", "text")
        except TypeError:
            raise InputError(f"A verifier function takes (prompt, text), and {self} does not.") from None

    async def score(self, context: Context, text: str) -> Score:
        try:
            return Score.of(await call(self._function, context.question, text))
        except VotaryError as error:  # From votary.grade, say. It too costs this text alone.
            raise ModelError(str(error)) from error

    def __str__(self) -> str:
        return getattr(self._function, "__name__", type(self._function).__name__)


def as_verifier(verifier: object) -> Verifier:
    if isinstance(verifier, Verifier):
        return verifier
    if callable(verifier) and not isinstance(verifier, type):
        return Function(verifier)
    raise InputError(f"A verifier is a function of (prompt, text) or a votary.Verifier, not {verifier!r:.80}.")
