"""Question files, with the field names that public data sets use."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from os import PathLike
from pathlib import Path
from string import ascii_lowercase, ascii_uppercase
from typing import Any

from votary.core.errors import InputError
from votary.core.sample import Message
from votary.pools.records import Record, field_name, read_records

# For each field, the names it goes by. The first one present wins.
ALIASES = {
    "question": ("question", "problem", "prompt", "input", "query", "messages", "questions", "puzzles"),
    "id": ("id", "task_id", "unique_id", "question_id", "problem_id", "doc_id", "qid", "idx"),
    "gold": (
        *("gold", "gold_answer", "final_answer", "expected_answer", "correct_answer", "right_answer", "answer_key"),
        *("answer", "answers", "target", "ground_truth", "expected", "reference", "label"),
    ),
    "choices": ("choices", "options"),
    "tests": ("tests", "test", "test_list"),
}

QuestionSource = str | PathLike[str] | Iterable[str | Mapping[str, Any]]


@dataclass(frozen=True, slots=True, kw_only=True)
class Question:
    id: str
    question: str | list[Message]
    gold: str | list[str] | None = None
    """A list holds alternatives."""
    choices: list[str] | None = None
    tests: str | None = None


def read_questions(source: QuestionSource) -> Iterator[Question]:
    """The questions of a file, or of strings and dicts in hand. Without an id, a question's position is its id."""
    if isinstance(source, str | PathLike):
        name = str(source)
        records: Iterable[Record] = read_records(Path(source), (*ALIASES["question"], *ALIASES["id"], *ALIASES["gold"]))
    else:
        name = "The list"
        records = (Record(f"Question {number}", item) for number, item in enumerate(source, 1))

    places: dict[str, str] = {}
    for position, record in enumerate(records):
        question = parse_question(record, str(position))
        if not question.question:
            raise InputError(f"{record.place}: no question. Put it under `question`, or remove the record.")
        if question.id in places:
            raise InputError(f"{record.place}: the id {question.id!r} is also at {places[question.id]}. Change one.")
        places[question.id] = record.place
        yield question
    if not places:
        raise InputError(f"{name} holds no questions.")


def parse_question(record: Record, default_id: str) -> Question:
    """The question fields of a record. Its text is empty if it has none."""
    if isinstance(record.value, str):
        return Question(id=default_id, question=record.value.strip())
    if not isinstance(record.value, Mapping):
        raise InputError(f"{record.place}: expected an object or a string, not {type(record.value).__name__}.")
    row = {field_name(str(name)): value for name, value in record.value.items() if not is_blank(value)}
    found = {field: row.get(name) for field, name in _names_in(tuple(row)).items()}

    options = _options(found["choices"], row, record.place)
    return Question(
        id=default_id if found["id"] is None else as_text(found["id"]),
        question=_prompt(found["question"], record.place),
        gold=_gold(found["gold"], list(options)),
        choices=list(options.values()) or None,
        tests=_tests(found["tests"], row.get("entry_point")),
    )


@lru_cache(maxsize=256)
def _names_in(present: tuple[str, ...]) -> dict[str, str]:
    return {field: next((name for name in names if name in present), field) for field, names in ALIASES.items()}


def is_blank(value: Any) -> bool:
    return value is None or value == [] or value != value or (isinstance(value, str) and not value.strip())


def as_text(value: Any) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    if isinstance(value, list | dict):
        return json.dumps(value, sort_keys=True, ensure_ascii=False, default=str)
    return str(value).strip()


def _prompt(value: Any, place: str) -> str | list[Message]:
    if isinstance(value, list) and all(isinstance(message, dict) and "role" in message for message in value):
        return value
    if isinstance(value, list | dict):
        raise InputError(f"{place}: a question is a string, or a list of chat messages that each have a `role`.")
    return value if isinstance(value, str) else "" if value is None else as_text(value)


def _options(value: Any, row: Mapping[str, Any], place: str) -> dict[str, str]:
    """The option texts by the labels that the file gives them."""
    if value is None:
        return _option_columns(row)
    if isinstance(value, str):
        try:
            value = json.loads(value) if value.lstrip()[0] in "[{" else re.split(r"\s*[|\n]\s*", value.strip())
        except (ValueError, RecursionError):
            value = None
    if isinstance(value, dict) and isinstance(value.get("text"), list):
        value = dict(zip(value.get("label", ascii_uppercase), value["text"], strict=False))
    elif isinstance(value, list) and len(value) <= len(ascii_uppercase):
        value = dict(zip(ascii_uppercase, value, strict=False))
    if not isinstance(value, dict) or len(value) < 2:
        raise InputError(f'{place}: choices are 2 to 26 options, written as ["red", "blue"] or as red|blue.')
    return {str(label): as_text(text) for label, text in value.items()}


def _option_columns(row: Mapping[str, Any]) -> dict[str, str]:
    for prefix in ("", "option_", "choice_"):
        options = {}
        for letter in ascii_lowercase:
            if prefix + letter not in row:
                break
            options[letter.upper()] = as_text(row[prefix + letter])
        # Columns named just `a` and `b` are as likely to be a sum's operands.
        if len(options) >= (2 if prefix else 3):
            return options
    return {}


def _gold(value: Any, labels: list[str]) -> str | list[str] | None:
    if value is None:
        return None
    if isinstance(value, list):
        return [as_text(alternative) for alternative in value if not is_blank(alternative)] or None
    if type(value) is int and 0 <= value < len(labels):  # MMLU gives the right option's index.
        return ascii_uppercase[value]
    if (text := as_text(value)) in labels:
        return ascii_uppercase[labels.index(text)]
    return text.rpartition("####")[2].strip() or None  # GSM8K ends a worked solution with `#### gold`.


def _tests(value: Any, entry_point: Any) -> str | None:
    if value is None:
        return None
    source = "\n".join(map(str, value)) if isinstance(value, list) else str(value)
    # HumanEval defines `check` and leaves calling it to the harness.
    return f"{source}\ncheck({entry_point})\n" if entry_point and "def check(" in source else source
