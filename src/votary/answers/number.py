"""The kind `number`: one real number, however it is written."""

import re
from dataclasses import dataclass

from votary.answers.formula.reading import canonical, value_of
from votary.answers.math import Math
from votary.answers.phrase.dates import is_date
from votary.answers.rules import Rules
from votary.core.kind import Reading

_DECIMAL_COMMA = re.compile(r"(?<![\d,])(?:(\d+),(\d\d?)|(0),(\d+))(?![\d,])")
_UNIT_LETTER = re.compile(r"(?<=\d)(?=[mgsLh]$)")
_THOUSANDS_LETTER = re.compile(r"(?<=[$€£])([\d.]+)[kK]\b")


@dataclass(frozen=True)
class Number(Math):
    """A formula whose value is a real number."""

    format_line = "End with a line of the form `Answer: <number>`."

    @property
    def name(self) -> str:
        return "number"

    def canonical(self, written: str) -> str | None:
        number = _as_number(written)
        value = value_of(number)
        if value and value.number is None and value.aside:  # the 5 of "x + y = 5"
            return self.canonical(number.rpartition("=")[2]) if "=" in number else None
        # Without a number it may still be one that is too large to work out.
        is_number = value and value.shape == "scalar" and (value.number is not None or _is_too_large(value.key, number))
        return canonical(self._as_asked(number)) if is_number and not is_date(number) else None

    def key(self, answer: str) -> str:
        return super().key(self.canonical(answer) or answer)

    def match(self, answer: str, gold: str, rules: Rules) -> str | None:
        answer, gold = (text if text.isdigit() else self._comparable(text) for text in (answer, gold))
        return super().match(answer, gold, rules)

    def opening_phrase(self, text: str, start: int, end: int) -> Reading | None:
        return None

    def _comparable(self, written: str) -> str:
        """As written, since its unit and its decimal places matter, unless that takes the reading of this kind."""
        value = value_of(_as_number(written))
        return _as_number(written) if value and value.number is not None else self.canonical(written) or written


def _as_number(written: str) -> str:
    """Where only a number can be meant, 3,5 is no list and 5m is no product."""
    if written.isdigit():
        return written
    written = _DECIMAL_COMMA.sub(lambda match: ".".join(filter(None, match.groups())), written)
    return _UNIT_LETTER.sub(" ", _THOUSANDS_LETTER.sub(r"\1 thousand", written))


def _is_too_large(key: str, written: str) -> bool:
    return key.startswith("~") and "j" not in key and bool(re.search(r"[\^!eE]|_\{?\d", written))
