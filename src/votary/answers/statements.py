"""Finds the places where a text declares its answer: boxes, tags, answer lines and phrases."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from votary.answers.formula.reading import MAX_LENGTH
from votary.answers.prose import is_placeholder, sentence_end

MAX_STATEMENTS = 24
"""Only so many of the last statements are read."""


class Form(Enum):
    BOX = auto()
    """Braces enclose the answer and nothing else."""
    LINE = auto()
    """A label or a tag announces it: "Answer:"."""
    PHRASE = auto()
    """A sentence does: "the answer is"."""
    BROKEN = auto()
    """A box that never closes."""


class Statement(NamedTuple):
    marker: int
    """Where the box or the announcement starts."""
    start: int
    end: int
    form: Form


_COLON = r"[*_\"'} ]{0,5}[:：]"
_VERB = r"(?:is|are|(?:would|will|should|must|has to|seems to|appears to) be|was|becomes|remains|equals|comes (?:out )?to)\b"


def _announcing(noun: str, verbs: str) -> str:
    return (
        rf"{noun}(?:(?P<line>{_COLON})|[*_]*(?: (?:final\w*|correc?t\w*|giusta|esatta))?(?:{_COLON}|,? ?(?:{verbs})))"
    )


# Each pattern runs on the lower-case text, and only if its cue is there. The group `line` makes it a LINE.
_MARKERS = {
    "answer": rf"""answers?(?:
        (?P<line>(?:[ ]\([^()\n]{{1,30}}\))?{_COLON} | [ ]?= | [ ][-–—](?=[ ]) | [*_]*[ ]*(?=\n) | >)
      | [*_]*(?:[ ](?:to|for|in|of)[ ][^.:\n]{{1,80}}?|[ ]here|[ ]choice|,?[ ](?:then|therefore|thus),?)?[ ]{_VERB.replace(" ", "[ ]")}
    )""".replace("\n", "").replace("  ", ""),
    "ans": r"(?<![a-z])ans(?P<line>\.? ?[:=])",
    "####": r"(?<!#)####(?P<line>)(?=[ \t]*(?:[-−$\\(]*\d(?!\d?[.)] +\D)[^\n]{0,40}(?:\n|$)|[^\s]{1,20}\s*$))",
    "a:": r"(?<![^\n])a:(?P<line>)(?![^\n]*\s+b:)",
    "<|begin_of_box|>": r"<\|begin_of_box\|>(?P<line>)",
    "option": rf"(?:correct|best|right|final|selected) option(?:(?P<line>{_COLON})| {_VERB})",
    "choice": rf"(?:correct|best|right|final|my) choice(?:(?P<line>{_COLON})| {_VERB})",
    "final ": rf"final (?:result|value)(?P<line>{_COLON})",
    "antwort": _announcing("antwort", r"ist\b|lautet\b"),
    "antwoord": _announcing("antwoord", r"is\b"),
    "réponse": _announcing("réponse", r"est\b"),
    "respuesta": _announcing("respuesta", r"es\b"),
    "resposta": _announcing("resposta", r"é\b"),
    "risposta": _announcing("risposta", r"è\b"),
    "odpowiedź": _announcing("odpowiedź", r"to\b"),
    "jawaban": _announcing("jawaban(?:nya)?", r"adalah\b"),
    "jibu": _announcing("jibu", r"ni\b"),
    "cevap": _announcing("cevap", r"(?=\d)"),
    "đáp án": _announcing("đáp án", r"là\b"),
    "ответ": _announcing("ответ", "[-–—] "),
    "відповідь": _announcing("відповідь", "[-–—] "),
    "答": _announcing("答[案え]?", "(?:应该|應該|应|就)?[是为為は选選]"),
    "正解": _announcing("正解", "は"),
    "选": r"(?:故|我|应|以)选择?",
    "選": r"(?:故|我|應|以)選擇?",
    "답": _announcing("답변?", "은"),
    "उत्तर": _announcing("उत्तर", "है"),
    "উত্তর": _announcing("উত্তর", "হল"),
    "คำตอบ": _announcing("คำตอบ", "คือ"),
    "جواب": _announcing("جواب", "هو"),
    "إجابة": _announcing("إجابة", "هي"),
}
_CORRECTION = r"\b(?:actually|wait|sorry|oops|correction)\b[^\n]{0,40}?\b(?:it is|it's|should be|make that|i meant?)\b"
_MARKERS |= dict.fromkeys(("actually", "wait", "sorry", "oops", "correction"), _CORRECTION)

_BOX = re.compile(r"(?:\\|\x08|\b)(?:b?oxed|fbox|framebox)(?:\s*\{|(?<=boxed) (?=[-\w\\]))")
_BRACE = re.compile(r"\\.|[{}]", re.DOTALL)
_LEAD = re.compile(r"(?:[\s:：}]|[*_]+(?=[\s:])|```\w*\n|[-•>](?= \D))*")
_UNASSERTED = re.compile(
    r"""\b(?:if|whether|suppose|assum\w+|unless|(?:might|may|could)[ ]\w+|thought|wrong|incorrect|previous|earlier|initial
            |tempting|naive)(?:[ ]that)?(?:[ ](?:the|my|our))?(?:[ ](?:final|correct))?[ ]$ | </$""",
    re.VERBOSE,
)
_HEADING = re.compile(r"(?:^|\n)[#*_ ]*(?:(?:the|my|final|correct|step \d+:) )*$")
_CLOSING_TAG = re.compile(r"</(?:final_)?answer>|<\|end_of_box\|>", re.IGNORECASE)


def find_statements(text: str) -> list[Statement]:
    """The statements in `text` in the order in which they are made, without those that hold a placeholder."""
    lowered = text.replace("İ", "I").lower()  # the one letter whose lower case is longer
    boxes = list(_boxes(text)) if "oxed" in text or "box{" in text else []
    markers = {
        match.span(): match
        for cue, pattern in _MARKERS.items()
        if cue in lowered
        for match in re.finditer(pattern, lowered)
    }
    announced = (_announced(text, markers[span]) for span in sorted(markers)[-MAX_STATEMENTS:])
    outside_boxes = [
        statement
        for statement in announced
        if statement and not any(box.marker < statement.end and statement.marker < box.end for box in boxes)
    ]
    found = [
        each
        for each in boxes + outside_boxes
        if each.form is Form.BROKEN or not is_placeholder(text[each.start : each.end])
    ]
    return sorted(found, key=lambda statement: statement.start)[-MAX_STATEMENTS:]


def _boxes(text: str) -> Iterator[Statement]:
    done = 0
    for box in list(_BOX.finditer(text))[-MAX_STATEMENTS:]:
        if box.start() < done:  # nested in the one before
            continue
        start, limit = box.end(), box.end() + MAX_LENGTH
        end = _closing_brace(text, start, limit) if box[0].endswith("{") else sentence_end(text, start, limit)
        done = end or done
        yield Statement(box.start(), start, end or start, Form.BOX if end else Form.BROKEN)


def _closing_brace(text: str, start: int, limit: int) -> int | None:
    depth = 1
    for brace in _BRACE.finditer(text, start, limit):
        depth += (brace[0] == "{") - (brace[0] == "}")
        if depth == 0:
            return brace.start()
    return None


def _announced(text: str, marker: re.Match[str]) -> Statement | None:
    before = marker.string[max(0, marker.start() - 40) : marker.start()]
    is_heading = marker[0].rstrip("*_ ") in ("answer", "answers")
    if _UNASSERTED.search(before) or (is_heading and not _HEADING.search(before)):
        return None
    lead = _LEAD.match(text, marker.end())
    start = lead.end() if lead else marker.end()
    closing_tag = _CLOSING_TAG.search(text, start, start + MAX_LENGTH) if marker[0].endswith(">") else None
    end = closing_tag.start() if closing_tag else sentence_end(text, start, start + MAX_LENGTH)
    if text.startswith("?", end) or end == start + MAX_LENGTH:
        return None
    return Statement(marker.start(), start, end, Form.PHRASE if marker.groupdict().get("line") is None else Form.LINE)
