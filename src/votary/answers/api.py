"""Reading and grading answers without a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction

from votary.answers.base import WITHHELD, BuiltinKind
from votary.answers.gold import Gold
from votary.answers.registry import resolve_kind
from votary.answers.response import read_answer, visible
from votary.answers.rules import Rules
from votary.core.errors import InputError
from votary.core.kind import Kind, Reading

OneGold = str | int | float | bool | Fraction | Decimal
AnyGold = OneGold | Sequence[OneGold]


@dataclass(frozen=True, slots=True)
class Explanation:
    """How a response was read, and with a gold answer, how it was judged."""

    kind: str
    answer: str | None
    """The answer in canonical form."""
    span: tuple[int, int] | None
    """Where it stands in the response."""
    quote: str | None
    """The response within that span."""
    marked: bool
    """Whether the response declares it as the answer."""
    correct: bool | None
    """None without a gold answer."""
    reason: str

    def __str__(self) -> str:
        lines = {"kind": self.kind}
        if self.span:
            how = "a marked answer" if self.marked else "prose"
            lines["read"] = f"{self.quote!r} at {self.span[0]}:{self.span[1]}, from {how}"
        lines["answer"] = f"none: {self.reason}" if self.answer is None and self.correct is None else repr(self.answer)
        if self.correct is not None:
            lines["verdict"] = f"{'right' if self.correct else 'wrong'}: {self.reason}"
        return "\n".join(f"{name:<8}{value}" for name, value in lines.items())


def extract(text: str, kind: str | Kind = "auto", *, choices: Sequence[str] | None = None) -> str | None:
    """The final answer of `text` in canonical form, or None if it gives none.

    `choices` are the texts of the options, labelled A, B, C...
    """
    reading = read_answer(resolve_kind(kind, choices=choices), text)
    return reading.answer if reading else None


def grade(
    response: str,
    gold: AnyGold,
    kind: str | Kind = "auto",
    *,
    choices: Sequence[str] | None = None,
    question: str | None = None,
    rel_tol: float | None = None,
    strict: bool = False,
) -> bool:
    """Whether the final answer of `response` is `gold`, or any of a list of alternatives.

    `rel_tol` lets a number differ by that share of the gold. `strict` is for reward functions: it needs one marked
    answer, and never matches by containment or rounding. Raises InputError if the gold cannot be read.
    """
    if gold is None:
        raise InputError("The gold answer is None. Give the right answer, or a list of alternatives.")
    return bool(
        explain(response, gold, kind, choices=choices, question=question, rel_tol=rel_tol, strict=strict).correct
    )


def explain(
    response: str,
    gold: AnyGold | None = None,
    kind: str | Kind = "auto",
    *,
    choices: Sequence[str] | None = None,
    question: str | None = None,
    rel_tol: float | None = None,
    strict: bool = False,
) -> Explanation:
    """Which span of `response` is read and as what, and with a gold answer, why `grade` says what it does."""
    kind = resolve_kind(kind, question=question, choices=choices, gold=gold)
    rules = Rules(rel_tol, strict)
    right = None if gold is None else Gold(gold, kind, rules)
    part = visible(response)
    stated = kind.stated(part.text) if isinstance(kind, BuiltinKind) else None
    reading = stated or (kind.unmarked(part.text) if isinstance(kind, BuiltinKind) else kind.read(part.text))

    if reading is WITHHELD:
        reading, objection = None, "its final answer is a hedge, a refusal or not of this kind"
    elif reading is None:
        objection = "no answer was found" if part.text else "nothing stands outside its reasoning"
    else:
        objection = _strict_objection(kind, part.text, reading, stated) if strict else ""

    match = right.match(reading.written or reading.answer) if right and reading and not objection else None
    if right and not match and not stated and not strict:
        match = right.match_prose(part.text)
    if match:
        reason = f"matches {match[0]!r}: {match[1]}"
    else:
        reason = objection or (f"differs from {' and '.join(map(repr, right.alternatives[:3]))}" if right else "")

    span = reading and part.locate(reading).span
    return Explanation(
        kind=kind.name,
        answer=reading.answer if reading else None,
        span=span,
        quote=response[slice(*span)] if span else None,
        marked=bool(reading and reading.marked),
        correct=bool(match) if right else None,
        reason=reason,
    )


def _strict_objection(kind: Kind, text: str, reading: Reading, stated: Reading | None) -> str:
    if not reading.marked:
        return "strict grading needs a marked answer"
    if stated and isinstance(kind, BuiltinKind):
        key, count = kind.key(reading.answer), 0
        for count, other in enumerate(kind.all_stated(text), start=1):  # noqa: B007
            if other is WITHHELD or kind.key(other.answer) != key:
                return "strict grading needs one answer, and several are stated"
        if not count:
            return "strict grading needs the answer itself after the marker, not a sentence"
    return ""
