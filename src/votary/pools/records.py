"""JSONL, JSON, CSV and TSV files as one stream of records."""

import csv
import json
import re
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from votary.core.errors import InputError
from votary.pools.files import MAX_LINE, read_lines

_DELIMITERS = ",\t;|"
_DECODER = json.JSONDecoder(strict=False)
_DECIMAL_COMMA = re.compile(r"-?(\d+|[1-9]\d{0,2}([.\s]\d{3})+)(,\d+)?")
_EITHER_WAY = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
_HEADER_WITHIN = 20
"""A table's header may stand below this many lines of titles and notes."""


class Record(NamedTuple):
    place: str
    """The file and the line or item, for error messages."""
    value: Any
    """A row of a table, an item of JSON, or the text of a plain line."""


class TornLine(InputError):
    """A file of JSON lines ends in the middle of one, as when its writer was stopped."""

    def __init__(self, place: str) -> None:
        super().__init__(f"{place}: not valid JSON (the file ends in the middle of it). Mend or remove it.")
        self.place = place


@lru_cache(maxsize=1024)
def field_name(written: str) -> str:
    """`Gold Answer`, `gold-answer` and `goldAnswer` are all `gold_answer`."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", written).lower()
    return re.sub(r"[\W_]+", "_", words).strip("_")


def read_records(path: Path, fields: Collection[str]) -> Iterator[Record]:
    """The records of a file. `fields` are names that the caller knows, by which a table's header is found."""
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    rest = read_lines(path)
    head = list(islice(rest, _HEADER_WITHIN))
    lines = chain(head, rest)
    first = next((line.strip() for line in head if line.strip()), "")

    if suffix in (".json", ".jsonl", ".ndjson") or re.match(r'\{\s*("|$)|\[\s*([{"]|$)', first):
        return _json_records(path, head, lines)
    if header := _find_header(head, fields):
        records = _table_records(path, lines, *header)
        return _with_decimal_points(records, head) if header[1] == ";" else records
    if suffix in (".csv", ".tsv") and first:
        raise InputError(
            f"{path} has no header that names a known column; it begins with {first[:80]!r}. "
            f"Name a column one of: {', '.join(fields)}."
        )
    return (Record(f"{path}, line {number}", line.strip()) for number, line in enumerate(lines, 1) if line.strip())


def parse_json(text: str, path: Path | str, line: int = 1) -> Any:
    """Parse JSON that starts on `line` of a file, and name the place of a fault."""
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        line += min(error.lineno - 1, text.rstrip().count("\n"))
        raise InputError(f"{path}, line {line}: not valid JSON ({error.msg}). Mend or remove it.") from None
    except (RecursionError, ValueError):
        raise InputError(f"{path}, line {line}: JSON nested too deeply, or with too long a number.") from None


def _json_records(path: Path, head: list[str], lines: Iterable[str]) -> Iterator[Record]:
    filled = [line.strip() for line in head if line.strip()]
    if not filled or (len(filled) > 1 and filled[0][0] != "[" and filled[0][-1] not in "{[,"):
        yield from _json_lines(str(path), lines)
        return
    document = parse_json(_whole(path, lines), path)
    for number, item in enumerate(_items(document), 1):
        yield Record(f"{path}, item {number}", item)


def _json_lines(name: str, lines: Iterable[str]) -> Iterator[Record]:
    for number, line in enumerate(lines, 1):
        if line.isspace():
            continue
        place = f"{name}, line {number}"
        try:
            value = parse_json(line.lstrip("\ufeff"), name, number)
        except InputError:
            if _breaks_off(line):
                raise TornLine(place) from None
            raise
        yield Record(place, value)


def _breaks_off(line: str) -> bool:
    """Whether the last line of a file is sound JSON as far as it goes."""
    try:
        _DECODER.decode(line)
    except json.JSONDecodeError as error:
        at_the_end = error.msg.startswith("Unterminated") or re.fullmatch(r"[\w.+\\-]{0,12}", line[error.pos :])
        return bool(at_the_end) and line.startswith("{") and not line.endswith("\n")
    except (RecursionError, ValueError):
        pass
    return False


def _whole(path: Path, lines: Iterable[str]) -> str:
    kept, size = [], 0
    for line in lines:
        kept.append(line)
        if (size := size + len(line)) > MAX_LINE:
            raise InputError(f"{path} is a JSON document of over {MAX_LINE:,} characters. Save it as JSONL.")
    return "".join(kept)


def _items(document: Any) -> list[Any]:
    if isinstance(document, dict):
        for name, value in document.items():
            if field_name(name) in ("examples", "questions", "data", "rows", "items") and isinstance(value, list):
                return value
    return document if isinstance(document, list) else [document]


def _find_header(head: list[str], fields: Collection[str]) -> tuple[int, str] | None:
    """The index of the line that names the most known columns, and its delimiter."""
    best, most = None, (0, 0)
    for index, line in enumerate(head):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True), [])
            known = sum(field_name(cell) in fields for cell in cells)
            if known > most[0] or (known and best and best[0] == index and (known, len(cells)) > most):
                best, most = (index, delimiter), (known, len(cells))
    return best


def _table_records(path: Path, lines: Iterable[str], header_index: int, delimiter: str) -> Iterator[Record]:
    csv.field_size_limit(MAX_LINE)
    rows = csv.reader(islice(lines, header_index, None), delimiter=delimiter, skipinitialspace=True, strict=True)
    place = f"{path}, line {header_index + 1}"
    try:
        header = next(rows)
        names = [field_name(cell) for cell in header]
        if repeated := next((name for name in names if name and names.count(name) > 1), None):
            raise InputError(f"{place}: two columns are named {repeated!r}. Rename one.")
        while True:
            place = f"{path}, line {header_index + rows.line_num + 1}"
            if (row := next(rows, None)) is None:
                return
            if any(cell.strip() for cell in row[len(names) :]):
                raise InputError(
                    f"{place}: {len(row)} cells under a header of {len(names)}. "
                    f"Put double quotes round any cell that holds {delimiter!r}."
                )
            if any(cell.strip() for cell in row) and row != header:
                yield Record(place, dict(zip(names, row, strict=False)))
    except csv.Error as error:
        raise InputError(f"{place}: a quote is left open or stands inside a cell ({error}). Double it.") from None


def _with_decimal_points(records: Iterable[Record], head: list[str]) -> Iterator[Record]:
    """Spreadsheets put semicolons between cells where the comma is the decimal mark."""
    cells = [cell.strip('" \n') for line in head for cell in line.split(";")]
    clear = [cell for cell in cells if not _EITHER_WAY.fullmatch(cell)]
    has_points = any(re.fullmatch(r"-?[\d,]*\.\d+", cell) for cell in clear)
    has_commas = any("," in cell and _DECIMAL_COMMA.fullmatch(cell) for cell in clear)

    def converted(cell: str) -> str:
        if has_points or not _DECIMAL_COMMA.fullmatch(cell) or (_EITHER_WAY.fullmatch(cell) and not has_commas):
            return cell
        return re.sub(r"[.\s]", "", cell).replace(",", ".")

    for place, row in records:
        yield Record(place, {name: converted(cell) for name, cell in row.items()})
