"""Picks the formula that prose with no marker arrives at."""

import re

from votary.answers.formula.spotting import Spot, spots
from votary.answers.prose import emphasised, sentences

MAX_SENTENCES = 8
"""How far from the end the answer may stand."""

_LIST_NUMBER = re.compile(r"[\s#*(-]*(?:step )?\d{1,2}(?:\)|\**:|\.?$)", re.IGNORECASE)
_AFTERTHOUGHT = re.compile(
    r"\W*(?:note|check|to (?:check|verify)|this is because|that is because|let me know|if you)\b", re.I
)
_RESULT_FOLLOWS = re.compile(
    r"(?:\b(?:is|are|was|were|be|equals?|gets?|gives?|total of|comes to)|[:是为は])[ *]*(?:about |approximately )?$"
)
_CIRCUMSTANCE_FOLLOWS = re.compile(
    r"\b(?:in|for|after|over|during|within|on|at|from|(?<!total )of|by|per|each|every|all|the|these|those|his|her|their|than|with|among|across|between|step|no|this|that|which)[ *]+$",
    re.IGNORECASE,
)
_REASON = re.compile(r"\b(?:because|since|if|when|after|which|as)\b")
_DENIAL = re.compile(r"(?:\bnot|n't)(?: be| equal(?: to)?)?[ *]+$")
_DIGITS = re.compile(r"\d+(?:[.,]\d+)*")


def conclusion(text: str, question: str) -> Spot | None:
    """The likeliest result in the last sentence that has any formula."""
    afterthought = None
    for start, end in reversed(sentences(text)[-MAX_SENTENCES:]):
        list_number = _LIST_NUMBER.match(text, start, end)
        if list_number and text[end:].strip(" .\n") + text[list_number.end() : end]:
            start = list_number.end()
        sentence = text[start:end]
        if text.startswith("?", end) or not (best := _best(sentence, question)):
            continue
        best = Spot([(start + left, start + right) for left, right in best.parts], start + best.end, best.hedged)
        if not _AFTERTHOUGHT.match(sentence):
            return best
        afterthought = afterthought or best
    return afterthought


def _best(sentence: str, question: str) -> Spot | None:
    candidates = [spot for spot in spots(sentence) if _may_be_result(sentence, spot)]
    if len(candidates) < 2:
        return candidates[0] if candidates else None
    bold, given = emphasised(sentence), set(_DIGITS.findall(question))
    reason = _REASON.search(sentence, candidates[0].span[1])

    def promise(spot: Spot) -> tuple[bool, ...]:
        start, end = spot.span
        before, formula = sentence[max(0, start - 30) : start], sentence[start:end]
        return (
            any(left < end and start < right for left, right in bold),
            not formula.replace("-", "").replace(" ", "").isalpha(),
            not reason
            or start < reason.start()
            or "," in sentence[reason.end() : start]
            or bool(_RESULT_FOLLOWS.search(before)),
            "=" in formula or bool(_RESULT_FOLLOWS.search(before)),
            not given or not set(_DIGITS.findall(formula)) <= given,
            not _CIRCUMSTANCE_FOLLOWS.search(before),
        )

    return max(reversed(candidates), key=promise)


def _may_be_result(sentence: str, spot: Spot) -> bool:
    start, end = spot.span
    before, formula = sentence[max(0, start - 30) : start], sentence[start:end].lower()
    is_pronoun = formula in ("one", "一") and not (
        _RESULT_FOLLOWS.search(before) and not sentence.startswith(" of", end)
    )
    is_in_a_name = before[-1:].isascii() and before[-1:].isalpha()  # H2O
    return not (is_pronoun or is_in_a_name or _DENIAL.search(before))
