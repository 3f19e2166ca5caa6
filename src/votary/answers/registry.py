"""The built-in kinds by name, and the choice that `auto` makes among them."""

import re
from collections.abc import Callable, Sequence
from string import ascii_uppercase

from votary.answers.auto import Auto
from votary.answers.boolean import Bool
from votary.answers.choice import Choice
from votary.answers.gold import alternatives
from votary.answers.math import Math
from votary.answers.number import Number
from votary.answers.options import find_options
from votary.answers.phrase.spotting import is_phrase, plain_phrase
from votary.answers.text import Text
from votary.core.errors import InputError, unknown_name
from votary.core.kind import Kind

Options = tuple[str, ...]

KINDS: dict[str, Callable[[str, Options], Kind]] = {
    "auto": lambda question, options: Auto(question),
    "number": lambda question, options: Number(question),
    "math": lambda question, options: Math(question),
    "choice": lambda question, options: Choice(options or find_options(question)),
    "bool": lambda question, options: Bool(),
    "text": lambda question, options: Text(question),
}
"""Makes each kind from the question and its options."""

_ASKS_FOR_YES_OR_NO = re.compile(r"\b(?:yes\W? ?(?:or|/) ?\W?no|true\W? ?(?:or|/) ?\W?false)\b(?! questions)")
_ASKS_FOR_A_YEAR = re.compile(r"\bwhen (?:was|were|is|did|does|do|will)\b|\b(?:what|which) year\b")
_LETTER = re.compile(r"[A-J]|\([A-Ja-j]\)")


def resolve_kind(
    kind: str | Kind, *, question: str | None = None, choices: Sequence[str] | None = None, gold: object = None
) -> Kind:
    """The kind that reads every answer to one question."""
    if isinstance(kind, Kind):
        return kind
    if not isinstance(kind, str) or kind not in KINDS:
        raise unknown_name("kind", kind, KINDS)
    if question is not None and not isinstance(question, str):
        raise InputError(f"question must be a string, not {type(question).__name__}.")
    question, options = question or "", _options(choices)
    if kind == "auto":
        kind = _pick(question, options, [] if gold is None else alternatives(gold))
    return KINDS[kind](question, options)


def _options(choices: Sequence[str] | None) -> Options:
    if choices is None:
        return ()
    if (
        isinstance(choices, str | bytes | dict | set)
        or not hasattr(choices, "__len__")
        or len(choices) > len(ascii_uppercase)
    ):
        raise InputError('choices must be a list of at most 26 option texts, such as ["red", "green"].')
    return tuple(map(str, choices))


def _pick(question: str, options: Options, golds: list[str]) -> str:
    """Only what leaves no doubt decides, since a wrong kind reads no answers."""
    if options:
        return "choice"
    if found := find_options(question):
        if all(map(Choice(found).canonical, golds)):
            return "choice"
    if not golds:
        return (
            "bool"
            if _ASKS_FOR_YES_OR_NO.search(question[-300:].lower()) and "how many" not in question.lower()
            else "auto"
        )
    picks = {_pick_for(gold, question) for gold in golds}
    return picks.pop() if len(picks) == 1 else "math" if picks == {"number", "math"} else "text"


def _pick_for(gold: str, question: str) -> str:
    if gold.isdigit():
        is_year = len(gold) == 4 and _ASKS_FOR_A_YEAR.search(question[:300].lower()) and len(question) < 150
        return "text" if is_year else "number"
    plain = plain_phrase(gold)
    if plain.lower() in ("yes", "no", "true", "false"):
        return "bool"
    if _LETTER.fullmatch(plain):
        return "choice"
    if is_phrase(gold) or not Math().canonical(gold):
        return "math" if "\\" in plain else "text"
    is_list_or_product = re.search(r"\d,\d\d?(?!\d)|\d ?[a-zA-Z]$|:", plain)
    return (
        "number"
        if not is_list_or_product
        and re.fullmatch(r"[^=^\\]*", plain.replace("\\$", "").replace("\\%", ""))
        and Number().canonical(gold)
        else "math"
    )
