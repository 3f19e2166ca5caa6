"""The responses to one question, from files or from standard input."""

import csv
import io
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from votary.core.errors import InputError
from votary.pools.files import decode, open_bytes
from votary.pools.names import SAMPLE_FIELDS, field_name
from votary.pools.records import parse_json, read_records
from votary.pools.values import as_text

_TEXT_NAMES = (*SAMPLE_FIELDS["text"], "content")
_LIST_NAMES = ("samples", "texts", "responses", "completions")


def read_texts(paths: Sequence[Path], *, field: str | None, as_json: bool) -> list[str]:
    """Of several files, each is a response, unless it is a table or JSONL. With `as_json`, any object is one."""
    texts = []
    for path in paths:
        suffix = Path(path.name.lower().removesuffix(".gz")).suffix
        if suffix in (".csv", ".tsv", ".xlsx", ".parquet"):
            names = [field_name(field)] if field else _TEXT_NAMES
            texts += [_named(row, names, place) for place, row in read_records(path, names)]
            continue
        with open_bytes(path) as file:
            data = file.read()
        if len(paths) == 1 or field or suffix in (".jsonl", ".ndjson"):
            is_json = suffix in (".json", ".jsonl", ".ndjson")
            texts += texts_in(data, str(path), field=field, as_json=as_json, is_json=is_json)
        else:
            texts.append(decode(data, str(path)))
    if not texts:
        raise InputError(f"{paths[0]} holds no responses. Give at least one.")
    return texts


def texts_in(data: bytes, source: str, *, field: str | None, as_json: bool, is_json: bool = False) -> list[str]:
    """The items of a JSON array or of JSON lines, the cells of the CSV column `field`, or else the lines."""
    whole = decode(data, source).strip()
    lines = [(number, line) for number, line in enumerate(whole.split("\n"), 1) if line.strip()]
    if not lines:
        raise InputError(f"{source} holds no responses. Give at least one.")
    if isinstance(document := _parsed(whole), list | dict):
        items = document if isinstance(document, list) else [document]
    elif is_json or all(isinstance(_parsed(line), str | dict) for _, line in lines):
        items = [parse_json(line, source, number) for number, line in lines]
    elif field:
        items = list(csv.DictReader(io.StringIO(whole, newline=None)))
    else:
        return [line for _, line in lines]

    if len(items) > 1 and any(isinstance(item, dict) and isinstance(item.get("samples"), list) for item in items):
        raise InputError(f"{source} holds the samples of several questions. Use votary eval or votary replay.")
    if len(items) == 1 and isinstance(items[0], dict):
        items = next((items[0][name] for name in (field, *_LIST_NAMES) if isinstance(items[0].get(name), list)), items)
    return list(_texts_of(items, source, field, as_json))


def _texts_of(items: list[Any], source: str, field: str | None, as_json: bool) -> Iterator[str]:
    for number, item in enumerate(items, 1):
        if isinstance(item, dict) and (field or not as_json or _wraps_json(item)):
            row = {field_name(str(name)): value for name, value in item.items()}
            yield _named(row, [field_name(field)] if field else _TEXT_NAMES, f"{source}, item {number}")
        else:
            yield _as_text(item)


def _wraps_json(item: dict[str, Any]) -> bool:
    """Whether an object is the record of a response that holds JSON, rather than that JSON itself."""
    return any(isinstance(text := item.get(name), str) and "{" in text and '":' in text for name in _TEXT_NAMES)


def _named(row: Any, names: Sequence[str], place: str) -> str:
    if not isinstance(row, dict) or (name := next((name for name in names if name in row), None)) is None:
        raise InputError(
            f"{place} has no `{names[0]}`. Name the field that holds the response with --field, "
            "or vote on whole objects with --kind json or --strategy fields."
        )
    return _as_text(row[name])


def _as_text(value: Any) -> str:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=as_text)
    return str(value) if isinstance(value, str) else "" if value is None else as_text(value)


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None
