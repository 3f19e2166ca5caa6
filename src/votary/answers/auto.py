"""The kind `auto` when nothing says what the answer is: it reads numbers, formulas, letters and phrases alike."""

import re
from dataclasses import dataclass, replace

from votary.answers.base import WITHHELD
from votary.answers.boolean import Bool
from votary.answers.choice import Choice
from votary.answers.math import Math
from votary.answers.phrase.dates import find_dates
from votary.answers.phrase.spotting import is_phrase, phrase_at, plain_phrase
from votary.answers.prose import sentences
from votary.answers.rules import SAME, Rules
from votary.answers.text import Text
from votary.core.kind import Reading

_YES_OR_NO = re.compile(r"yes|no|true|false", re.IGNORECASE)
_LETTER = re.compile(
    r"(?:(?i:option|choice) )?(?:([A-J])|\(([A-Ja-j])\)|([A-J])\))|(?:\(([A-J])\)|([A-J])[).]) ?(?:[^-+*/=^(A-Z ]|[A-Z][a-z]* ?$).*"
)
_ASKS_QUANTITY = re.compile(
    r"\bhow (?:many|much|long|far|old|fast)\b|\b(?:calculate|compute|evaluate|solve|simplify)\b|\d ?[-+*/×^=] ?\d|\$"
)
_ASKS_NAME = re.compile(
    r"(?:^|[.,?] )(?:in |on |at )?(?:who|whom|whose|where|which|what(?: is|'s| was) the (?:name|capital))\b"
)
_ASKS_YES_OR_NO = re.compile(
    r"(?:^|[.:?]\s+)(?:is|are|was|were|do|does|did|can|could|will|would|should|has|have)\b(?! you)"
)


@dataclass(frozen=True)
class Auto(Math):
    """A marked answer counts whatever it is. The question only decides what to look for first in unmarked prose."""

    format_line = "End with a line of the form `Answer: <answer>`."

    @property
    def name(self) -> str:
        return "auto"

    def canonical(self, written: str) -> str | None:
        return _verdict_or_letter(written) or super().canonical(written)

    def key(self, answer: str) -> str:
        return super().key(_verdict_or_letter(answer) or answer)

    def match(self, answer: str, gold: str, rules: Rules) -> str | None:
        if label := _verdict_or_letter(gold):
            return SAME if self.key(answer).lower() == self.key(label).lower() or answer.upper() == label else None
        reason = super().match(answer, gold, rules)
        return reason or (Text(self.question).match(answer, gold, rules) if is_phrase(gold) else None)

    def match_prose(self, text: str, gold: str) -> str | None:
        is_name = is_phrase(gold) and not _verdict_or_letter(gold)
        return Text(self.question).match_prose(text, gold) if is_name else None

    def opening(self, text: str, start: int, end: int) -> Reading | None:
        statement = text[start:end]
        if statement.isdigit():
            return super().opening(text, start, end)
        if re.match(r"(?i)\W*(?:yes|no|true|false)\b", statement) and (verdict := Bool().opening(text, start, end)):
            return verdict
        if re.match(
            r"[\s*(\[]*(?:[Oo]ption )?\(?[A-J](?:[*\])]*(?:$|,| or | and |/[A-J]$| because)|\) \w|\. \d)", statement
        ):
            return Choice().opening(text, start, end)
        phrase = phrase_at(text, start, end)
        if phrase and phrase.span and is_phrase(phrase.answer) and not _is_sentence_with_number(phrase.answer):
            return self._reading(text, phrase.span)
        return super().opening(text, start, end)

    def bare(self, text: str) -> str | None:
        if len(text) < 300 and (label := _verdict_or_letter(text)):
            return label
        if len(text) > 300 or not is_phrase(text):
            return super().bare(text)
        is_short = len(text.split()) <= 5 and not _is_sentence_with_number(text) and not self._asks(_ASKS_QUANTITY)
        phrase = Text().bare(text) if is_short else None
        return phrase and self.canonical(phrase)

    def mentioned(self, text: str) -> Reading | None:
        verdict, number, phrase = Bool().mentioned, super().mentioned, self._phrase
        says_yes_or_no = re.match(r"\W*(?:Yes|No)[*]*[,.!]", text) and not self._asks(_ASKS_QUANTITY)
        if says_yes_or_no or self._asks(_ASKS_YES_OR_NO):
            return verdict(text) or (
                None if self._asks(_ASKS_YES_OR_NO) and " or " not in self.question else number(text) or phrase(text)
            )
        if self._asks(_ASKS_QUANTITY):
            return number(text)
        last = sentences(text)[-1:]
        if self._asks(_ASKS_NAME) or (last and find_dates(text[slice(*last[0])])):
            return phrase(text) or number(text)
        return number(text) or phrase(text)

    def _phrase(self, text: str) -> Reading | None:
        reading = Text(self.question).mentioned(text)
        answer = reading and reading.answer and self.canonical(reading.answer)
        return replace(reading, answer=answer) if reading and answer else reading and WITHHELD

    def _asks(self, pattern: re.Pattern[str]) -> bool:
        return bool(pattern.search(self.question[-300:].lower()))


def _verdict_or_letter(written: str) -> str | None:
    """The canonical form of "True", "(b)" and "B) 12"."""
    if len(written) > 300 or written[:1].isdigit():
        return None
    text = plain_phrase(written)
    if _YES_OR_NO.fullmatch(text):
        return Bool().canonical(text)
    letter = _LETTER.fullmatch(text)
    return next(filter(None, letter.groups())).upper() if letter else None


def _is_sentence_with_number(text: str) -> bool:
    """As is "she has 18 left", unlike "Apollo 11" and "4 July 1776"."""
    return bool(re.search(r"\b[a-z]{2,},? \W*\d", text)) and not find_dates(text)
