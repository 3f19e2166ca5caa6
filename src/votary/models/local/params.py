"""What the embedded model takes in a request's `params`."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from votary.core.errors import InputError, check_number, check_whole


@dataclass(frozen=True, kw_only=True)
class Params:
    top_p: float
    top_k: int
    """0 for no limit."""
    stop: tuple[str, ...]
    stop_at_answer: bool

    @classmethod
    def checked(cls, params: Mapping[str, Any]) -> "Params":
        """A bad value must fail its own request, and not the batch that it would join."""
        names = [field.name for field in fields(cls)]
        if unknown := params.keys() - names:
            raise InputError(f"The embedded model takes only {', '.join(names)} in params, not {min(unknown)}.")
        given = {name: value for name, value in params.items() if value is not None}
        stop, stop_at_answer = given.get("stop", []), given.get("stop_at_answer", False)
        stops = stop if isinstance(stop, list | tuple) else [stop]
        if not all(isinstance(each, str) for each in stops):
            raise InputError(f"stop is a string or a list of strings, not {stop!r:.80}.")
        if not isinstance(stop_at_answer, bool):
            raise InputError(f"stop_at_answer is true or false, not {stop_at_answer!r:.80}.")
        return cls(
            top_p=check_number("top_p", given.get("top_p", 1), most=1),
            top_k=max(check_whole("top_k", given.get("top_k", 0), least=-1), 0),  # vLLM writes -1 for no limit.
            stop=tuple(filter(None, stops)),
            stop_at_answer=stop_at_answer,
        )
