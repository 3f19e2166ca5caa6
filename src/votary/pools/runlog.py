"""The run log's records, and reading them back. docs/files.md describes the format."""

import hashlib
import json
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import IO, Any

from votary.core.errors import InputError
from votary.core.sample import SAMPLE, Message, Request, Sample, updated
from votary.core.score import Score
from votary.pools.questions import Question

VERSION = 1
HEADER_START = b'{"type": "header", "format": "votary-run-log"'

_SAMPLE_DEFAULTS = {each.name: each.default for each in fields(Sample)}
_QUESTION_FIELDS = [each.name for each in fields(Question)]


def sample_fields(sample: Sample) -> dict[str, Any]:
    """A sample as JSON, without the fields that say nothing."""
    values = {name: getattr(sample, name) for name in _SAMPLE_DEFAULTS}
    kept = {name: value for name, value in values.items() if value != _SAMPLE_DEFAULTS[name]}
    if sample.flags:
        kept["flags"] = sorted(sample.flags)
    return {"draw": sample.draw, "answer": sample.answer, **kept}


def request_digest(request: Request) -> str:
    """A judge's prompt depends on the samples, so its draw index alone does not identify it."""
    return hashlib.sha256(json.dumps([request.role, request.draw, request.messages]).encode()).hexdigest()[:16]


def text_digest(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:16]


def score_fields(score: Score) -> dict[str, Any]:
    extras = {"passed": score.passed, "feedback": score.feedback, "steps": list(score.steps)}
    return {"score": score.value} | {name: value for name, value in extras.items() if value not in (None, "", [])}


def _score(record: dict[str, Any]) -> Score:
    steps = tuple(record.get("steps", ()))
    return Score(record["score"], passed=record.get("passed"), feedback=record.get("feedback", ""), steps=steps)


def _sample(record: dict[str, Any]) -> Sample:
    known = {name: value for name, value in record.items() if name in _SAMPLE_DEFAULTS}
    return Sample(**{**known, "flags": frozenset(record.get("flags", ()))})


@dataclass(slots=True)
class Entry:
    """All that a log holds on one question."""

    question: Question
    kind: str
    messages: list[Message]
    """As they were sent."""
    samples: list[Sample] = field(default_factory=list)
    """In draw order. A draw that failed, or had not arrived when the run ended, is missing."""
    calls: dict[str, Sample] = field(default_factory=dict)
    """Replies to judges and steps, by the digest of their request. They never enter a pool."""
    result: dict[str, Any] | None = None
    """None until the question is finished under the log's latest settings."""
    failed: set[int] = field(default_factory=set, kw_only=True)
    """The draws that have failed at some time."""
    scores: dict[str, Score] = field(default_factory=dict)
    """Those that need not be worked out again, by the digest of their text."""


class RunLog:
    """A run log, read a question at a time. Only the records' positions are held in memory."""

    def __init__(self, path: Path, file: IO[bytes]) -> None:
        self.path = path
        self.header: dict[str, Any] = {}
        """The latest header. A run that raises `n` adds one."""
        self.has_replies = False
        self.size = 0
        """The bytes that hold whole records."""
        self.torn = False
        """Whether part of a record follows them."""
        self._file = file
        self._offsets: dict[str, array[int]] = {}
        self._header_offset = 0
        self._scan()

    def __contains__(self, question_id: str) -> bool:
        return question_id in self._offsets

    def __iter__(self) -> Iterator[Entry]:
        return map(self.entry, self._offsets)

    def entry(self, question_id: str) -> Entry:
        latest: dict[str, Any] = {}
        samples, calls, scores, failed, result = {}, {}, {}, set(), None
        for offset in self._offsets[question_id]:
            self._file.seek(offset)
            record = json.loads(self._file.readline())
            match record["type"]:
                case "question":
                    latest = record
                case "sample":
                    samples[record["draw"]] = _sample(record)
                case "call":
                    calls[record["request"]] = _sample(record)
                case "failure" if record.get("role") == SAMPLE:
                    failed.add(record["draw"])
                case "score":
                    if (draw := record.get("draw")) in samples:
                        samples[draw] = updated(samples[draw], score=record["score"])
                    if record.get("reusable"):
                        scores[record["text"]] = _score(record)
                case "result" if offset > self._header_offset:
                    result = record
        question = Question(**{name: latest[name] for name in _QUESTION_FIELDS if name in latest})
        in_order = [samples[draw] for draw in sorted(samples)]
        return Entry(question, latest["kind"], latest["messages"], in_order, calls, result, scores, failed=failed)

    def _scan(self) -> None:
        self._file.seek(0)
        start = self._file.read(len(HEADER_START))
        if not HEADER_START.startswith(start):
            raise InputError(f"{self.path} is not a votary run log. Name a run log, or a new file.")
        self._file.seek(0)
        for number, line in enumerate(self._file, 1):
            try:
                if line.strip():
                    self._index(json.loads(line))
            except InputError:
                raise
            except (ValueError, LookupError, TypeError, RecursionError):
                if line.endswith(b"\n"):
                    raise InputError(f"{self.path}, line {number} is damaged. Mend or delete that line.") from None
                self.torn = True
                return
            self.size += len(line)

    def _index(self, record: dict[str, Any]) -> None:
        if record["type"] == "header":
            if record["version"] > VERSION:
                raise InputError(f"{self.path} is a run log of version {record['version']}. Upgrade votary to read it.")
            self.header, self._header_offset = record, self.size
            return
        if record["type"] == "question":
            self._offsets.setdefault(record["id"], array("q"))
        elif record["type"] in ("sample", "call"):
            if not (isinstance(record["text"], str) and isinstance(record["draw"], int)):
                raise TypeError
            self.has_replies = True
        elif record["type"] == "score" and not isinstance(record["score"], int | float | None):
            raise TypeError
        self._offsets[record["id"]].append(self.size)
