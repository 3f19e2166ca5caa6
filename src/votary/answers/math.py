"""The kind `math`: formulas, equal when they have the same value."""

import re
from dataclasses import dataclass
from fractions import Fraction

from votary.answers.base import WITHHELD, BuiltinKind
from votary.answers.formula.matching import match_formulas
from votary.answers.formula.notation import normalise
from votary.answers.formula.ranking import conclusion
from votary.answers.formula.reading import MAX_LENGTH, canonical, value_of
from votary.answers.formula.spotting import Spot, spot_at
from votary.answers.phrase.spotting import is_phrase, phrase_at, plain_phrase
from votary.answers.phrase.words import phrase_key
from votary.answers.prose import refuses, trimmed
from votary.answers.rules import SAME, Rules
from votary.answers.statements import Statement
from votary.core.kind import Reading

_PLAIN = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")
_FILLER = re.compile(
    r"""(?:[\s*_`"'“‘:,]|<(?=\d[\d.,]*>)|[约約]|\b(?:
        about|approximately|approx\.|around|roughly|exactly|just|simply|indeed|clearly|therefore|thus|then|still|actually
      | probably|likely|equal[ ]to|that|either|Rs\.?|USD|US(?=\$))(?![a-z]))*""",
    re.VERBOSE | re.IGNORECASE,
)
_BETWEEN_BOXES = re.compile(
    r"(?:[\s$,;*]|\\[][(),; ]|\\q?quad|\\text\{|\}|\b(?:and|(?P<hedge>or))\b)*(?P<name>[a-zA-Z](?:_\{?\d\}?)? ?= ?)?\$?"
)
_SENTENCE_GOES_ON = re.compile(r" ?(?:\$?\d|(?:is|are|was|were) )")
_ASKED_IN = re.compile(
    r"\b(?:what|which|how many|in|as a|the|number of) (percent|dozen|thousand|million|billion)(?:age|s)?\b[^.]*\.?\s*$"
)


@dataclass(frozen=True)
class Math(BuiltinKind):
    question: str = ""

    format_line = r"Put the final answer in \boxed{}."

    @property
    def name(self) -> str:
        return "math"

    def canonical(self, written: str) -> str | None:
        if is_phrase(written):
            return plain_phrase(written) or None
        return canonical(self._as_asked(written)) if value_of(written) else None

    def key(self, answer: str) -> str:
        answer = answer[: MAX_LENGTH + 1] if len(answer) > 10 * MAX_LENGTH else answer
        if is_phrase(answer):
            return phrase_key(answer)
        # 45% is 0.45, but to "what percent?" it is the 45 that other samples give.
        if "%" in answer and self._asked_in() == "percent":
            answer = answer.replace("\\%", "").replace("%", "")
        value = value_of(self._as_asked(answer))
        return value.key if value else f"unreadable: {answer.strip()}"

    def match(self, answer: str, gold: str, rules: Rules) -> str | None:
        if is_phrase(answer) or is_phrase(gold):
            if phrase_key(answer) == phrase_key(gold):
                return SAME
            if is_phrase(answer) and is_phrase(gold):
                return None
        return match_formulas(self._as_asked(answer), self._as_asked(gold), rules)

    def boxed(self, text: str, boxes: list[Statement]) -> Reading | None:
        """Boxes with nothing but "and", "or" or commas between them are one list."""
        first, *_ = joined = boxes[-1:]
        pieces, hedged = [text[first.start : first.end]], False
        for box in reversed(boxes[:-1]):
            gap = _BETWEEN_BOXES.fullmatch(text, box.end + 1, joined[0].marker)
            if not gap or not re.search(r"[,;]|and|or", gap[0].replace("\\,", "").replace("\\;", "")):
                break
            hedged |= bool(gap["hedge"] and not gap["name"])
            joined.insert(0, box)
            pieces.insert(0, text[box.start : box.end])
        if len(pieces) > 1 and len(set(map(self.key, pieces))) > 1 and not self._restate_each_other(pieces):
            answer = None if hedged else self.canonical(", ".join(pieces))
            return Reading(answer, span=(joined[0].start, first.end)) if answer else WITHHELD
        written = pieces[0]
        answer = self.canonical(written)
        if not answer or (not _PLAIN.fullmatch(answer) and refuses(answer)):
            return WITHHELD
        return Reading(answer, span=trimmed(text, joined[0].start, joined[0].end), written=written)

    def opening(self, text: str, start: int, end: int) -> Reading | None:
        if _PLAIN.fullmatch(text, start, end) and not text[end:].strip(". \n"):
            return self._reading(text, (start, end))
        filler = _FILLER.match(text, start, end)
        # A hedge may stand in the next sentence: "It is 12. Or maybe 13."
        window = (
            text[: end + 40] if re.match(r"[.!]\s+(?:or|maybe|perhaps)\b", text[end : end + 12], re.I) else text[:end]
        )
        spot = spot_at(window, filler.end() if filler else start)
        if not spot:
            return self.opening_phrase(text, start, end)
        # In "3 apples cost $6" and "one of them" the number is no answer.
        if _SENTENCE_GOES_ON.match(window, spot.end) or text.startswith(("one of", "One of"), spot.span[0]):
            return None
        if text[slice(*spot.span)].isalpha() and spot.span[1] - spot.span[0] == 1 and spot.end > spot.span[1]:
            return self.opening_phrase(text, start, end)
        return self._spotted(window, spot)

    def opening_phrase(self, text: str, start: int, end: int) -> Reading | None:
        """An answer in words, such as "even" or "no solution"."""
        reading = phrase_at(text, start, end)
        if not reading or not reading.span:
            return reading
        return None if re.search(r"[\d$\\=]", text[start:end]) else self._reading(text, reading.span)

    def bare(self, text: str) -> str | None:
        spot = spot_at(text, 0)
        if spot and not text[spot.end :].strip(".!*_ 。"):
            return self._spotted(text, spot).answer or None
        is_formula = (
            "\\" in text
            and "\n\n" not in text
            and not re.search(r"(?<![\\a-z{])[a-zA-Z]{2,} [a-z]{2}|\$.*\$.*\$", text)
        )
        return self.canonical(text) if is_formula and not refuses(text) else None

    def mentioned(self, text: str) -> Reading | None:
        found = conclusion(text, self.question)
        return found and self._spotted(text, found)

    def _spotted(self, text: str, spot: Spot) -> Reading:
        pieces = [text[start:end] for start, end in spot.parts]
        if spot.hedged and self._restate_each_other(pieces):
            return self._reading(text, spot.parts[0])
        # "x = 2 or x = 3" lists solutions, but "2 or 3" fails to choose.
        if spot.hedged and not re.search(r"[=<>≤≥]|\\[lg]e|\\in\b|\(.*,", pieces[0]):
            return WITHHELD
        return self._reading(text, spot.span)

    def _reading(self, text: str, span: tuple[int, int]) -> Reading:
        written = text[slice(*span)]
        answer = self.canonical(written)
        return Reading(answer, span=span, written=written) if answer else WITHHELD

    def _restate_each_other(self, pieces: list[str]) -> bool:
        """As do "1/3 or 0.33" and "2 hours or 120 minutes"."""
        if len(pieces) != 2:
            return False
        first, second = map(value_of, pieces)
        if not first or not second or not first.number or not second.number:
            return bool(first and second and first.key == second.key)
        if first.unit and second.unit and first.unit != second.unit:
            return True
        is_rounding = "." in pieces[1] and "." not in pieces[0] and first.number.denominator > 1
        return abs(second.number / first.number - 1) <= (Fraction(1, 50) if is_rounding else 0)

    def _as_asked(self, written: str) -> str:
        """To "how many dozen?", the answer "7 dozen" is 7."""
        has_scale = any(scale in written for scale in ("dozen", "thousand", "illion"))
        if not has_scale or self._asked_in() in ("", "percent"):
            return written
        return re.sub(rf"\b{self._asked_in()}s?\b", "", normalise(written) if written.isascii() else written)

    def _asked_in(self) -> str:
        asked = _ASKED_IN.search(self.question[-200:].lower())
        return asked[1] if asked else ""
