"""The kind `bool`: yes or no."""

import re
from dataclasses import dataclass

from votary.answers.base import BuiltinKind
from votary.answers.phrase.wording import plain_phrase
from votary.answers.prose import sentences
from votary.answers.rules import WITHHELD
from votary.answers.statements import Statement
from votary.core.kind import Reading

_YES = "yes|yeah|yep|true|ja|oui|sí|sì|sim|да|是的|是|对|正确|はい|네|예|نعم|हाँ"
_NO = "no|nope|false|untrue|nein|non|não|нет|不是|不对|否|错误|いいえ|아니요|아니오|لا|नहीं"
_UPHOLDING = "true|correct|valid|plausible|possible"
_DENYING = "false|untrue|incorrect|invalid|implausible|impossible|wrong"
_ALONE = {"yes": re.compile(f"{_YES}|{_UPHOLDING}|y|t|1|not (?:{_DENYING})")}
_ALONE["no"] = re.compile(f"{_NO}|{_DENYING}|n|f|0|not (?:{_UPHOLDING})")

_DECORATION = r"(?:\(?[AB][.)][ ]|[\s*_`\"'“‘$({\[:]|\\[a-z]+|\\\()*"
_OPENING = re.compile(
    rf"""{_DECORATION}(?:(?:well|actually|so|definitely|clearly|probably|therefore),?[ ]|a[ ](?=yes|no\b))?{_DECORATION}
    (?P<word>(?P<not>not[ ](?=true|false))?(?:(?P<yes>{_YES})|{_NO}))
    (?=[^\w\s-]|\s*$|[ ]*\n|[ ][^\w\s]|[ ](?:because|since|as|it|it's|he|she|they|there|the|that|this|i|we|you|or|and|but)\b)
    (?P<hedge>[\s*,(]*(?:or|and|/)[\s*]*(?:maybe[ ])?(?:{_YES}|{_NO})\b)?""",
    re.VERBOSE | re.IGNORECASE,
)
_VERDICT = re.compile(
    rf"""(?:\b(?:is|are|was|be|seems|it's|that's)|(?P<nt>n't|\bnot|\bcannot)(?:[ ]be)?)[ ](?:\w+ly[ ]|indeed[ ])?[*"]*
        (?P<word>(?P<yes>{_UPHOLDING})|{_DENYING})\b(?![ ](?:to|for|of|if|only)\b)
    | (?:[,:]|\bso|\bsay|\bis)[ ][*"]*(?P<plain>yes|no)[*"]*(?=[,.!;]|$)""",
    re.VERBOSE | re.IGNORECASE,
)
_OPEN_QUESTION = re.compile(r"\b(?:whether|if)\b|\b(?:true|yes) (?:or|and|nor) (?:false|no)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Bool(BuiltinKind):
    format_line = "End with a line of the form `Answer: <yes or no>`."

    @property
    def name(self) -> str:
        return "bool"

    def canonical(self, written: str) -> str | None:
        word = plain_phrase(written[:100]).lower().strip("()")
        return next((answer for answer, pattern in _ALONE.items() if pattern.fullmatch(word)), None)

    def key(self, answer: str) -> str:
        return self.canonical(answer) or answer.strip().casefold()

    def boxed(self, text: str, boxes: list[Statement]) -> Reading | None:
        return self.opening(text, boxes[-1].start, boxes[-1].end)

    def opening(self, text: str, start: int, end: int) -> Reading | None:
        if match := _OPENING.match(text, start, min(end, start + 200)):
            return (
                WITHHELD if match["hedge"] else _reading(bool(match["yes"]) != bool(match["not"]), match.span("word"))
            )
        return self.whole(text, start, end)

    def mentioned(self, text: str) -> Reading | None:
        """A closing "so, no" if there is one, else an opening "Yes,", else the last verdict on the claim."""
        spans = sentences(text)
        closing = spans and (self._said(text, *spans[-1]) or self._verdict(text, *spans[-1], plain=True))
        if reading := closing or self._said(text, 0, len(text)):
            return reading
        verdicts = (self._said(text, *span) or self._verdict(text, *span) for span in reversed(spans[:1] + spans[-2:]))
        return next(filter(None, verdicts), None)

    def _said(self, text: str, start: int, end: int) -> Reading | None:
        return self.opening(text, start, end) if _OPENING.match(text, start, min(end, start + 200)) else None

    def _verdict(self, text: str, start: int, end: int, *, plain: bool = False) -> Reading | None:
        if _OPEN_QUESTION.search(text, start, end) or text.startswith("?", end):
            return None
        for match in reversed(list(_VERDICT.finditer(text, start, end))):
            if match["plain"]:
                return _reading(match["plain"].lower() == "yes", match.span("plain"))
            if not plain:
                return _reading(bool(match["yes"]) != bool(match["nt"]), match.span())
        return None


def _reading(is_yes: bool, span: tuple[int, int]) -> Reading:
    return Reading("yes" if is_yes else "no", span=span)
