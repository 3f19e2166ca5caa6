"""What the built-in kinds share: the last stated answer wins, then a bare answer, then prose."""

import re
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace

from votary.answers.formula.reading import MAX_LENGTH
from votary.answers.prose import breaks_off, is_placeholder, refuses, trimmed
from votary.answers.rules import SAME, Rules
from votary.answers.statements import Form, Statement, find_statements
from votary.core.kind import Kind, Reading

WITHHELD = Reading("")
"""A hedge, a refusal or a broken formula. It is no answer, and it overrules the answers before it."""

_EXPLANATION = re.compile(r"\W*(?:explanation|reason|solution|justification|rationale|here|this is because)", re.I)


class BuiltinKind(Kind):
    """A kind says how to read an answer in three places: alone, at the start of a statement, and in prose."""

    @abstractmethod
    def canonical(self, written: str) -> str | None:
        """The canonical form of `written` if all of it is one answer, as a gold or the inside of a box is."""

    @abstractmethod
    def opening(self, text: str, start: int, end: int) -> Reading | None:
        """The answer with which the statement `text[start:end]` opens."""

    @abstractmethod
    def mentioned(self, text: str) -> Reading | None:
        """The answer that prose with no marker arrives at."""

    def bare(self, text: str) -> str | None:
        """The canonical form of a response that is an answer and nothing else."""
        reading = self.opening(text, 0, len(text))
        return reading.answer if reading and reading.span and not text[reading.span[1] :].strip(".!*_ ") else None

    def boxed(self, text: str, boxes: list[Statement]) -> Reading | None:
        """The answer in the last of `boxes`."""
        return self.opening(text, boxes[-1].start, boxes[-1].end)

    def match(self, answer: str, gold: str, rules: Rules) -> str | None:
        """The rule by which `answer` is right, or None."""
        return SAME if self.key(answer) == self.key(gold) else None

    def match_prose(self, text: str, gold: str) -> str | None:
        """The rule by which a response that marks no answer is right, beyond what `mentioned` read in it."""
        return None

    def read(self, text: str) -> Reading | None:
        reading = self.stated(text) or self.unmarked(text)
        return None if reading is WITHHELD else reading

    def stated(self, text: str) -> Reading | None:
        """The last answer that `text` declares, which may be WITHHELD."""
        statements = find_statements(text)
        for index in reversed(range(len(statements))):
            if reading := self._firm(text, statements[: index + 1]):
                return self._overruling(text, statements[index + 1 :], reading) or reading
        return self._overruling(text, statements, None)

    def all_stated(self, text: str) -> Iterator[Reading]:
        """Every answer that `text` declares in so many words, from the last."""
        statements = find_statements(text)
        while statements:
            if reading := self._firm(text, statements):
                yield reading
            start = reading.span[0] if reading and reading.span else statements[-1].start
            statements = [statement for statement in statements[:-1] if statement.end < start]

    def unmarked(self, text: str) -> Reading | None:
        start, end = trimmed(text, 0, len(text))
        if start >= end or is_placeholder(text[start:end]) or breaks_off(text):
            return None
        if end - start <= MAX_LENGTH and (answer := self.bare(text[start:end])):
            return Reading(answer, span=(start, end))
        reading = self.mentioned(text)
        if not reading or not reading.span or refuses(text[max(0, reading.span[0] - 100) :][:1000]):
            return None
        return replace(reading, marked=False)

    def _firm(self, text: str, statements: list[Statement]) -> Reading | None:
        """The answer of the last statement, if it opens with one."""
        _, start, end, form = statements[-1]
        if form is Form.BROKEN:
            return WITHHELD
        if form is Form.BOX:
            return self.boxed(text, [statement for statement in statements if statement.form is Form.BOX])
        return self.opening(text, start, end) or (WITHHELD if refuses(text[start:end]) else None)

    def _overruling(self, text: str, statements: list[Statement], earlier: Reading | None) -> Reading | None:
        """The answer inside a sentence on an answer line, as in "Answer: She has 18 left"."""
        for marker, start, end, form in reversed(statements):
            sentence, rest = text[start:end], text[end:]
            if form is not Form.LINE or (earlier and earlier.answer in sentence.replace(",", "")):
                continue
            # A base model writes "Answer:" and only then starts to reason.
            if marker < 10 and not _EXPLANATION.match(rest) and self.mentioned(rest):
                continue
            reading = self.mentioned(sentence)
            if reading and reading.span:
                return replace(reading, span=(start + reading.span[0], start + reading.span[1]))
            if reading:
                return WITHHELD
        return None
