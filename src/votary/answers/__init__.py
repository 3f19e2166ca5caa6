"""Text to answer, and equality of answers."""

import re
from collections.abc import Callable, Hashable, Sequence
from fractions import Fraction

from votary.core.errors import InputError, unknown_name
from votary.core.kind import Kind, Reading

__all__ = ["explain", "extract", "grade", "grader", "read_answer", "resolve_kind"]

_NAMES = ("auto", "number", "math", "choice", "bool", "text")
_MARKED = re.compile(r"(?i)\\boxed\{(.*)\}|(?:answer is:?|answer\W{0,2}:|####|^=)\W*?([-\w.$].*)")
_NUMBER = re.compile(r"-?(?:\d[\d,]{0,99}(?:[./]\d{1,99})?|\.\d{1,99})")


class _Plain(Kind):
    format_line = "End with a line of the form `Answer: ...`"

    def __init__(self, name: str) -> None:
        self._name = name

    @property
    def name(self) -> str:
        return self._name

    def read(self, text: str) -> Reading | None:
        marks = list(_MARKED.finditer(text))
        stated = (marks[-1][1] or marks[-1][2] or "" if marks else text).strip(" \n*$").rstrip(".")
        marked = bool(marks) or len(stated.split()) == 1
        if self._name == "choice":
            letter = re.search(r"\b[A-J]\b", stated)
            return Reading(letter[0], marked=marked) if letter else None
        if self._name == "bool":
            word = re.search(r"\b(yes|true)\b|\b(no|false)\b", stated.lower())
            return Reading("yes" if word[1] else "no", marked=marked) if word else None
        if self._name != "text" and (numbers := _NUMBER.findall(stated)):
            return Reading(str(self.key(numbers[0 if marks else -1].replace(",", ""))), marked=marked)
        return Reading(stated) if marked and stated and self._name != "number" else None

    def key(self, answer: str) -> Hashable:
        try:
            return Fraction(answer) if _NUMBER.fullmatch(answer) else answer.casefold()
        except (ValueError, ZeroDivisionError):
            return answer


def resolve_kind(
    kind: str | Kind, *, question: str | None = None, choices: Sequence[str] | None = None, gold: object = None
) -> Kind:
    """The kind to use for one question."""
    if isinstance(kind, Kind):
        return kind
    if kind not in _NAMES:
        raise unknown_name("kind", kind, _NAMES)
    return _Plain("choice" if kind == "auto" and choices else kind)


def read_answer(kind: Kind, text: str, *, cut_off: bool = False) -> Reading | None:
    """The final answer of a response."""
    return None if cut_off else kind.read(text.rpartition("</think>")[2].partition("<think>")[0][-20_000:])


def grader(gold: object, kind: Kind, *, rel_tol: float | None = None) -> Callable[[str], bool]:
    """A judge of extracted answers."""
    reading = kind.read(f"Answer: {gold}")
    if reading is None:
        raise InputError(f"The gold answer {gold!r} cannot be read as {kind.name}.")
    wanted = kind.key(reading.answer)
    return lambda answer: kind.key(answer) == wanted


def explain(text: str, kind: str | Kind = "auto", *, choices: Sequence[str] | None = None) -> Reading | None:
    """Which span of `text` is read, and as what."""
    return read_answer(resolve_kind(kind, choices=choices), text)


def extract(text: str, kind: str | Kind = "auto", *, choices: Sequence[str] | None = None) -> str | None:
    """The final answer of `text` in canonical form."""
    reading = explain(text, kind, choices=choices)
    return reading.answer if reading else None


def grade(response: str, gold: object, kind: str | Kind = "auto", *, choices: Sequence[str] | None = None) -> bool:
    """Whether `response` ends in the answer `gold`."""
    answer = extract(response, kind, choices=choices)
    return answer is not None and grader(gold, resolve_kind(kind, choices=choices))(answer)
