"""The kind `text`: a short phrase, such as a name, a date or a list of words."""

from dataclasses import dataclass

from votary.answers.base import BuiltinKind
from votary.answers.phrase.matching import names
from votary.answers.phrase.spotting import phrase_at, phrase_in, plain_phrase
from votary.answers.phrase.words import phrase_key
from votary.answers.prose import breaks_off, is_talk, refuses, sentences
from votary.answers.rules import SAME, Rules
from votary.core.kind import Reading


@dataclass(frozen=True)
class Text(BuiltinKind):
    question: str = ""

    format_line = "End with a line of the form `Answer: <short answer>`."

    @property
    def name(self) -> str:
        return "text"

    def canonical(self, written: str) -> str | None:
        return plain_phrase(written) or written.strip() or None

    def key(self, answer: str) -> str:
        return phrase_key(answer)

    def opening(self, text: str, start: int, end: int) -> Reading | None:
        return phrase_at(text, start, end)

    def bare(self, text: str) -> str | None:
        return None if is_talk(text) or len(sentences(text)) != 1 else super().bare(text)

    def mentioned(self, text: str) -> Reading | None:
        return phrase_in(text, self.question)

    def match(self, answer: str, gold: str, rules: Rules) -> str | None:
        if self.key(answer) == self.key(gold):
            return SAME
        return None if rules.strict else names(answer, gold)

    def match_prose(self, text: str, gold: str) -> str | None:
        return names(text, gold)
