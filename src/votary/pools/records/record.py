"""What every format is read into."""

from typing import Any, NamedTuple

from votary.core.errors import InputError

MAX_DEPTH = 100
"""How deep lists and objects may nest."""


class Record(NamedTuple):
    place: str
    """The file and the line, row or item, for messages."""
    value: Any
    """A row of a table, an item of JSON, or the text of a plain line."""


def too_deep(place: str) -> InputError:
    return InputError(f"{place}: lists and objects are nested too deeply, over {MAX_DEPTH} levels. Flatten them.")
