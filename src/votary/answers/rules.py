"""How closely an answer must match the gold, and the verdicts that all kinds share."""

import math
from dataclasses import dataclass
from numbers import Real

from votary.core.errors import InputError
from votary.core.kind import Reading

SAME = "the same answer"

WITHHELD = Reading("")
"""A hedge, a refusal or a broken formula. It is no answer, and it overrules the answers before it."""


@dataclass(frozen=True, slots=True)
class Rules:
    rel_tol: float | None = None
    strict: bool = False

    def __post_init__(self) -> None:
        tolerance: object = self.rel_tol
        if tolerance is not None and (
            isinstance(tolerance, bool) or not isinstance(tolerance, Real) or not 0 <= float(tolerance) < math.inf
        ):
            raise InputError(f"rel_tol must be a number from 0 up, such as 0.01 for 1%, not {tolerance!r}.")
