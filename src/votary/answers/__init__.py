"""From text to an answer, and equality of answers. Each kind has its module; `docs/answers.md` gives the rules."""

from votary.answers.api import explain, extract, grade
from votary.answers.explanation import Explanation
from votary.answers.gold import grader
from votary.answers.registry import resolve_kind
from votary.answers.response import read_answer

__all__ = ["Explanation", "explain", "extract", "grade", "grader", "read_answer", "resolve_kind"]
