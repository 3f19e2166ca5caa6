"""Finds a short phrase in a statement or in prose."""

import re

from votary.answers.base import WITHHELD
from votary.answers.formula.notation import TEXT_COMMAND
from votary.answers.formula.reading import MAX_LENGTH, value_of
from votary.answers.formula.units import is_unit
from votary.answers.phrase.dates import find_dates, is_date
from votary.answers.phrase.words import words
from votary.answers.prose import emphasised, is_talk, refuses, sentences
from votary.core.kind import Reading

MAX_WORDS = 8
"""The longest phrase that is picked out of prose."""

_WRAPPER = re.compile(rf"(?:{TEXT_COMMAND}|\\boxed|\\mathbf)\s*\{{([^{{}}]*)\}}")
_EDGES = ' \t\n*_`"“”«»「」$:,;'
_FILLER = re.compile(r"(?:[\s*_`:,]|(?:probably|likely|most likely|clearly|therefore|thus|indeed|simply|actually)\b)*")
_REMARK = re.compile(
    r"""[,;]? (?:because|since)\b|[,;] (?:which|who|as|but|so|though|although)\b| [-–—] |—| \(|;|(?<=\w)\*\*|", ?"|"\s*\}"""
)
_HEDGE = re.compile(r"\b(?:either|or|maybe|perhaps)\b")
_ABOUT_THE_ANSWER = re.compile(
    r"""(?:not|n't|(?:in)?correct|wrong|(?:un)?clear|helpful|useful|obvious|consistent|reasonable|valid|verified|confirmed
        |based|given|found|obtained|derived|supported|provided|shown|as[ ]follows|below|above|the[ ](?:same|following)
        |going|that|to|what|one[ ]of|in[ ]the[ ]form|expressed|rounded|already|also|still|simple|straightforward|unique)\b""",
    re.VERBOSE,
)
_COPULA = re.compile(
    r"\b(?:is|are|was|were)(?: (?:called|named|known as|(?:\w+ed |written |sung )?(?:in|by|on)))? |: |(?<=\b[Ii]t['’]s) "
)
_LOOKS_LIKE_A_FORMULA = re.compile(r"[\\^=+*/<>√π∞±|!]|^[-(\[{$]")
_NAME_WITH_DIGITS = re.compile(r"\d{4} ?[-–] ?\d{2,4}$|[A-Z][A-Za-z]*-?\d|[a-zA-Z]{3,}[ ,.]+\d")


def plain_phrase(written: str) -> str:
    """`written` without LaTeX wrappers, emphasis, quotes and a full stop."""
    text = written[:MAX_LENGTH].replace("\\ ", " ").replace("\text{", "\\text{")
    for _ in range(2):
        text = _WRAPPER.sub(r"\1", text)
    text = " ".join(re.sub(r"\\[][()]|\*\*", "", text).split()).strip(_EDGES)
    text = text if re.search(r"\.\w\.$", text) else text.rstrip(".。!" + _EDGES)
    return text[1:-1] if len(text) > 2 and text[0] + text[-1] in ("''", "‘’", "[]") and "," not in text else text


def is_phrase(written: str) -> bool:
    """Whether `written` is words, a name or a date rather than a formula."""
    if written.isdigit():
        return False
    text = plain_phrase(written)
    if is_date(text):
        return True
    if _LOOKS_LIKE_A_FORMULA.search(text.replace("/", "") if not re.search(r"\d|\b\w/\w\b", text) else text):
        return False
    if re.search(r"\d", text):
        # "12 Monkeys" is a title and "12 monkeys" a number.
        titled = any(not is_unit(word) for word in re.findall(r"\b[A-Z][a-z]{2,}", text))
        return (titled and ":" not in text) or bool(
            _NAME_WITH_DIGITS.match(text)
            and not re.search(r"\b(?:is|are|about|approximately|minus|negative|sin|cos|tan|log|sqrt)\b", text)
        )
    if not re.search(r"[^\W\d_]{2}", text):
        return not text.isascii() and text.isalpha() and not re.search("[α-ωΑ-Ω]", text) and _is_no_number(text)
    return _is_no_number(text) and not re.fullmatch(
        r"(?:arc)?(?:sin|cos|tan|cot|sec|csc|ln|log)h? ?\(?\w\)?|[a-z]{1,2}(?: - [a-z]{1,2})+", text
    )


def _is_no_number(text: str) -> bool:
    """Unlike "forty-two", "pi" and "no solution"."""
    value = value_of(text)
    if not value or (
        value.number is not None and re.search(r" [A-Z]", text) and not re.search("(?i)hundred|thousand", text)
    ):
        return True
    return value.number is None and value.region is None and value.key not in ("{}", "inf", "-inf")


def phrase_at(text: str, start: int, end: int) -> Reading | None:
    """The phrase with which the statement `text[start:end]` opens."""
    filler = _FILLER.match(text, start, end)
    start = filler.end() if filler else start
    statement = text[start:end]
    if refuses(statement):
        return WITHHELD
    if _ABOUT_THE_ANSWER.match(statement):
        return None
    remark = _REMARK.search(statement, 1)
    end = start + remark.start() if remark else end
    if _HEDGE.search(text[start:end]) or re.match(r"\W*or\b", text[end : end + 8]):
        return WITHHELD
    phrase = plain_phrase(text[start:end])
    return Reading(phrase, span=(start, end)) if any(map(str.isalnum, phrase)) else None


def phrase_in(text: str, question: str) -> Reading | None:
    """The phrase that prose offers: what is in bold, a date, or what its first or concluding sentence says is so."""
    spans = sentences(text)
    concluding = [span for span in spans if re.match(r"\W*(?:so|therefore|thus|hence)\b", text[slice(*span)], re.I)]
    asked = set(words(question[-300:]))
    # An answer comes first unless reasoning leads up to it.
    for start, end in concluding[-1:] if concluding[-1:] == spans[-1:] else spans[:1] if len(spans) < 4 else spans[-1:]:
        sentence = text[start:end]
        copulas = [(match.end(), len(sentence)) for match in _COPULA.finditer(sentence)]
        subject = [(0, match.start()) for match in _COPULA.finditer(sentence)][:1] if asked else []
        whole = [] if is_talk(sentence) or len(spans) == 1 or len(sentence.split()) > 3 else [(0, len(sentence))]
        for left, right in (*emphasised(sentence), *find_dates(sentence)[::-1], *copulas[::-1], *subject, *whole):
            reading = phrase_at(text, start + left, start + right)
            if reading is WITHHELD:
                return reading
            found = set(words(reading.answer)) if reading else set()
            is_new = found - asked - {"the", "a", "it", "this", "of"} if asked else found
            if (
                reading
                and is_new
                and len(found) <= MAX_WORDS
                and not is_talk(reading.answer)
                and len(found & asked) <= max(2, len(is_new))
            ):
                return reading
    return None
