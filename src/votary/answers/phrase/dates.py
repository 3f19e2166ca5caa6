"""Dates, rewritten in one order so that their parts compare like words."""

import re

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_MONTH = f"(?:{'|'.join(_MONTHS)}|sept|{'|'.join(month[:3] for month in _MONTHS)})"
_DAY = r"(?:3[01]|[12]\d|0?[1-9])"
_DATES = [
    rf"\b(?P<year>\d{{4}})(?P<mark>[-/.年])(?P<month>1[0-2]|0?[1-9])(?:(?P=mark)|月)(?P<day>{_DAY})(?:日|\b)",
    rf"\b(?P<month>1[0-2]|0?[1-9])(?P<mark>[-/])(?P<day>{_DAY})(?P=mark)(?P<year>\d{{4}})\b",
    rf"\b(?P<day>{_DAY})(?P<mark>[-/.])(?P<month>1[0-2]|0?[1-9])(?P=mark)(?P<year>\d{{4}})\b",
    rf"\b(?P<day>{_DAY})(?:st|nd|rd|th)?(?: of)? (?P<month>{_MONTH})\b\.?(?:,? (?P<year>\d{{3,4}})\b)?",
    rf"\b(?P<month>{_MONTH})\.? (?:the )?(?P<day>{_DAY})(?:st|nd|rd|th)?\b(?: ?,? ?(?P<year>\d{{3,4}})\b)?",
    rf"\b(?P<month>{_MONTH})\.?(?:,| of)? (?P<year>\d{{4}})\b",
]
_MAY_HOLD_A_DATE = re.compile(rf"\d[-/.年]\d\d?[-/.月]\d|\b{_MONTH}\b")


def standardise_dates(text: str) -> str:
    """Lower-case `text` with each date as "4 july 1776". In digits the month comes first, where it can."""
    if _MAY_HOLD_A_DATE.search(text):
        for pattern in _DATES:
            text = re.sub(pattern, _standard, text)
    return text


def is_date(text: str) -> bool:
    text = text.lower().strip(" *$.")
    return bool(_MAY_HOLD_A_DATE.search(text)) and any(re.fullmatch(pattern, text) for pattern in _DATES)


def find_dates(text: str) -> list[tuple[int, int]]:
    """The spans of the dates that have a day, a month and a year, in the order of the text."""
    matches = (match for pattern in _DATES[:-1] for match in re.finditer(pattern, text, re.IGNORECASE))
    return sorted(match.span() for match in matches if match["year"])


def _standard(match: re.Match[str]) -> str:
    parts = match.groupdict()
    month = parts["month"]
    name = _MONTHS[int(month) - 1] if month.isdigit() else next(name for name in _MONTHS if name.startswith(month))
    return " ".join(filter(None, (parts.get("day", "").lstrip("0"), name, parts["year"])))
