"""Golds from a second file, joined to recorded samples."""

from dataclasses import replace
from pathlib import Path

from votary.core.errors import InputError
from votary.pools.pool import PoolInfo
from votary.pools.questions import ALIASES, Question, parse_question
from votary.pools.records import Record, read_records


class Golds:
    """A question file that need not hold the questions' texts. A plain line is a gold."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._by_id: dict[str, Question] = {}
        self._by_position: dict[str, Question] = {}
        places: dict[str, str] = {}
        records = read_records(path, (*ALIASES["question"], *ALIASES["id"], *ALIASES["gold"]))
        for position, (place, value) in enumerate(records):
            question = parse_question(Record(place, value if isinstance(value, dict) else {"gold": value}), "")
            if question.id in places:
                raise InputError(f"{place}: the id {question.id!r} is also at {places[question.id]}. Change one.")
            if question.id:
                self._by_id[question.id], places[question.id] = question, place
            self._by_position[str(position)] = question
        questions = self._by_position.values()
        if all(each.gold is None and each.tests is None for each in questions):
            raise InputError(f"{path} holds no golds. Put them under `gold` or `answer`.")
        self._by_text = {each.question.strip(): each for each in questions if isinstance(each.question, str)}
        self._by_text.pop("", None)
        if any(id.isdecimal() for id in self._by_id):  # A number that is missing there is not a position.
            self._by_position = {}

    def __contains__(self, question_id: object) -> bool:
        return question_id in (self._by_id or self._by_position)

    def join(self, question: Question, info: PoolInfo) -> Question:
        """`question` with the gold of the same id, else of the same text, else at the position that its id gives."""
        by_id = self._by_id.get(question.id)
        by_text = self._by_text.get(question.question.strip()) if isinstance(question.question, str) else None
        # An id may be no more than a position, so a text that is found elsewhere overrules it.
        found = by_text if by_text and (not by_id or by_id.question != by_text.question) else by_id
        if not found and (found := self._by_position.get(question.id)):
            info.note(f"The golds of {self._path} are matched by position, counting from 0.")
        if not found:
            info.note(f"Questions that are not in {self._path}", question.id)
            return question
        return replace(
            question,
            question=question.question or found.question,
            gold=question.gold if found.gold is None else found.gold,
            choices=found.choices or question.choices,
            tests=found.tests or question.tests,
        )
