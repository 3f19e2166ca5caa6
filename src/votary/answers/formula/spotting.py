"""Finds whole formulas among words, so that "6 - √11" is never taken for 6."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from votary.answers.formula.notation import CURRENCY, SYMBOLS
from votary.answers.formula.tokens import FUNCTIONS, SHORT_WORDS
from votary.answers.formula.units import is_unit, unit_named
from votary.answers.numerals import CARDINAL, DENOMINATOR, HAN, SCALES

_SHORT_WORD = SHORT_WORDS.replace(" ", "|")
_PIECE = rf"""
      \$\$[^$]++\$\$ | (?<![\d\\])\$(?:[^$\n\\]|\\.)++(?<![-+=(])\$(?!\d)
    | \\\((?:(?!\\[()]).)*+\\\) | \\\[(?:(?!\\[][]).)*+\\\] | \\begin(?:(?!\\begin|\\end).)*+\\end\{{\w+\*?\}}
    | \\(?:text[a-z]*|mbox|mathrm|operatorname)\{{[^{{}}]*\}} | \\[a-zA-Z]+ | \\[^\n] | <<[^<>]*>>
    | \d+(?:[.,:，．٫٬']\d+)*(?:[eE][-+]?\d+)? | \.\d+
    | [-+*/^_=<>()\[\]{{}}|%°％−–＋－＝²³¹⁰-₉¼-¾⅐-⅞⁄{CURRENCY}{SYMBOLS}] | [负負]?[{HAN}]+(?:分之)?
    | !(?=[ ]?[-+*/=)}}$!]) | (?<=\d)[ ]:[ ](?=\d)
    | (?<![a-zA-Z'’])(?:
          (?i:{CARDINAL}|{"|".join(SCALES)}|pi|sqrt|infinity|percent|squared|cubed|negative|minus|plus)
        | {"|".join(FUNCTIONS - {"min", "sec", "floor"})} | (?i:(?:the[ ])?square[ ]root[ ]of|to[ ]the[ ]power(?:[ ]of)?)
        | (?<=[ -]){DENOMINATOR}(?![ ](?:grad|place)) | (?:a[ ])?half$ | (?:and[ ])?a[ ](?=half|third|quarter|hundred|thousand|.illion|dozen)[a-z]+
        | (?<=[a-z][ ])(?:point|and)(?=[ ](?:{CARDINAL})\b)
        | (?<=\d[ ])(?:times|over|divided[ ]by|multiplied[ ]by|factorial)(?=[ ]\d|(?<=l))
        | (?<=[\d^_*+/=({{])[a-zA-Z]{{1,3}} | [a-zA-Z]{{2,3}}(?=[\^_]) | (?!(?i:{_SHORT_WORD})\b)[a-z]{{2}}(?=[ ]?[-+=/)])
        | (?![aAI][ ][a-z]{{2}})[a-zA-Z]
      )(?![a-zA-Z'’]|-[a-z]{{3}})
"""
_RUN = re.compile(
    rf"(?:{_PIECE})(?:[ \t\xa0\u2009\u202f]*+(?:{_PIECE}|,(?=[^()\[\]{{}}\n]*[)\]}}])))*+", re.VERBOSE | re.DOTALL
)
_HAS_CONTENT = re.compile(
    rf"\d|\\[a-z]|\$.*[a-zA-Z]|[a-z] ?[-+*/^=] ?[a-z]\b|[¼-¾⅐-⅞π∞∅{HAN}]|\b(?i:{CARDINAL}|pi|half|infinity|a [a-z]{{5}})"
)
_ASIDE = re.compile(
    r"[ ]+\((?=[^()]*(?:[a-zA-Z]{3}|=|$)|[^a-wyzA-Z()]*\)(?![ ]?[-+*/=×]))|[ ]+[-–][ ]*$|[ ]*\*\*[ ]+[-–(]"
)
_CLAUSE_WORDS = "and|or|because|since|which|as|so|but|if|when|with|is|are|was|were|in(?= [a-z\\d])|for|after|at|from|to"
_TAIL = re.compile(rf"(?:[*_]*[ -]?(?!(?:{_CLAUSE_WORDS})\b)[a-zA-Z]+(?:/[a-z]+)?\b){{0,3}}[*_]*")
_JOINER = re.compile(
    r"""(?: (?P<hedge>[ ,.;(]*\b(?i:(?:or|maybe|perhaps|possibly|oder|ou)\b[ ,]*)+(?:it(?:'s|[ ]is)[ ])?|或者?|または)
          | (?P<range>[ ]to[ ]) | ,?[ ]and[ ] | [,;，、][ ]? | 和 | (?P<none>[ ]) )
        (?:about[ ]|approximately[ ]|equivalently,?[ ])?""",
    re.VERBOSE,
)


class Spot(NamedTuple):
    """A formula, or several that "and", "or" or commas join."""

    parts: list[tuple[int, int]]
    """The span of each, with its unit."""
    end: int
    """Where the words that describe the last one end."""
    hedged: bool = False
    """Whether "or" joins them."""

    @property
    def span(self) -> tuple[int, int]:
        return self.parts[0][0], self.parts[-1][1]


def spot_at(text: str, position: int, *, joining_things: bool = True) -> Spot | None:
    """The formula that starts at `position`. With `joining_things`, "3 cats and 2 dogs" is one spot."""
    spot = _single(text, position)
    while spot and len(spot.parts) < 50 and (joiner := _JOINER.match(text, spot.end)):
        following = _single(text, joiner.end())
        if not following or not _HAS_CONTENT.search(text, *following.span):
            break
        is_described, next_is_described = spot.end > spot.span[1], following.end > following.span[1]
        if joiner["none"]:  # as in "2 hours 30 minutes"
            joins = all(unit_named(text[slice(*part)].split()[-1]) for part in (spot.span, following.span))
        else:
            joins = (
                bool(joiner["hedge"] or joiner["range"]) or not next_is_described or (is_described and joining_things)
            )
        if not joins or (joiner["range"] and not joining_things):
            break
        spot = Spot(spot.parts + following.parts, following.end, spot.hedged or bool(joiner["hedge"]))
    return spot


def spots(text: str) -> Iterator[Spot]:
    """Every formula in a sentence that is more than a letter."""
    position = 0
    while run := _RUN.search(text, position):
        spot = spot_at(text, run.start(), joining_things=False)
        position = max(spot.span[1], run.start() + 1) if spot else run.end()
        if spot and _HAS_CONTENT.search(text, *spot.span):
            yield spot


def _single(text: str, position: int) -> Spot | None:
    run = _RUN.match(text, position)
    if not run:
        return None
    start, end = _trim(text, *run.span())
    if start >= end:
        return None
    tail = _TAIL.match(text, end)
    assert tail
    unit = re.match(r"[*_]* ?(?:(?:square|sq|cubic) )?([a-zA-Z]+)(?:/[a-z]+| per [a-z]+)?", tail[0])
    return Spot([(start, end + unit.end() if unit and is_unit(unit[1]) else end)], tail.end())


def _trim(text: str, start: int, end: int) -> tuple[int, int]:
    """Leaves out emphasis, brackets that belong to the sentence, and a remark such as the one in "42 (6 × 7)"."""
    while start < end and (text[start] in "*_ )]}>" or text.startswith("- ", start)):
        start += 1
    number = re.match(rf"[-\\{CURRENCY}]*[\d.,/]+[%$*]*", text[start:end])
    if number and _ASIDE.match(text[start + number.end() : end]):
        end = start + number.end()
    run = text[start:end]
    surplus = sum(map(run.count, ")]}")) - sum(map(run.count, "([{"))
    while start < end:
        if text[end - 1] in "*_ ,(" or text.startswith("</", end - 2):
            surplus += text[end - 1] == "("
            end -= 1 + (text[end - 1] == "/")
        elif surplus > 0 and text[end - 1] in ")]}":
            end, surplus = end - 1, surplus - 1
        elif surplus < 0 and text[start] == "(" and "," not in run:
            start, surplus = start + 1, surplus + 1
        else:
            break
    return start, end
