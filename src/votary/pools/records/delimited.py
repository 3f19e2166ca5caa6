"""Tables in text, with commas, tabs, semicolons or bars between their cells."""

import csv
from collections.abc import Collection, Iterable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path

from votary.core.errors import InputError
from votary.pools.files import MAX_SIZE
from votary.pools.records.decimals import with_decimal_points
from votary.pools.records.record import Record
from votary.pools.records.tables import Header, Row, find_header, table_records

_DELIMITERS = ",\t;|"
_LONGEST_HEADER = 100_000
_reader = partial(csv.reader, skipinitialspace=True)


def find_delimiter(head: list[str], fields: Collection[str]) -> tuple[str, Header | None]:
    """The delimiter that gives the first lines the best header, and that header."""

    def header_with(delimiter: str) -> Header | None:
        cut = (line[:_LONGEST_HEADER] for line in head)
        return find_header((next(_reader([line], delimiter=delimiter), []) for line in cut), fields)

    headers = {delimiter: header for delimiter in _DELIMITERS if (header := header_with(delimiter))}
    best = max(headers, key=lambda delimiter: (headers[delimiter].known, headers[delimiter].width), default=",")
    return best, headers.get(best)


def delimited_records(path: Path, lines: Iterable[str], delimiter: str, header: Header) -> Iterator[Record]:
    rows = _rows(path, islice(lines, header.above, None), delimiter, first_line=header.above + 1)
    return with_decimal_points(table_records(rows), likely=delimiter == ";")


def _rows(path: Path, lines: Iterable[str], delimiter: str, *, first_line: int) -> Iterator[Row]:
    csv.field_size_limit(MAX_SIZE)
    reader, name = _reader(lines, delimiter=delimiter, strict=True), str(path)
    place, width = f"{name}, line {first_line}", 0
    try:
        for cells in reader:
            width = width or len(cells)
            if len(cells) > width and any(cell.strip() for cell in cells[width:]):
                raise InputError(
                    f"{place}: {len(cells)} cells under a header of {width}. "
                    f"Put double quotes round any cell that holds {delimiter!r}."
                )
            yield place, cells
            place = f"{name}, line {first_line + reader.line_num}"
    except csv.Error as error:
        raise InputError(f"{place}: a quote is left open or stands inside a cell ({error}). Double it.") from None
