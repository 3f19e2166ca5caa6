"""Files as bytes and as lines: gzipped or not, in any common encoding, with any line ending."""

import codecs
import gzip
import io
import json
import re
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from votary.core.errors import InputError

MAX_SIZE = 256 * 2**20
"""The most that is held at once: a line, a JSON document or a workbook."""
MAX_GROWTH = 256
"""Past `MAX_SIZE`, a compressed file may unpack to so many times its size."""
MAX_EMPTY_LINES = 2**20
"""In a row. A spreadsheet may save so many below a table."""

ZIP, PARQUET = b"PK\x03\x04", b"PAR1"

Stream = io.BufferedReader | gzip.GzipFile

_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an .xls workbook, or one with a password. Save it as .xlsx with no password",
    b"%PDF": "a PDF. Save its table as CSV",
    b"ARROW1": "an Arrow file. Save it as Parquet",
    b"\xff\xff\xff\xff": "an Arrow file. Save it as Parquet",
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard. Unpack it",
    b"\xfd7zXZ": "compressed with xz. Unpack it",
    b"BZh91AY": "compressed with bzip2. Unpack it",
    b"version https://git-lfs": "only a Git LFS pointer. Fetch the file with `git lfs pull`",
}
_CONTROL = re.compile(r"[\x00-\x08]")


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


# Taking stray bytes one by one, not file by file, lets a file be read in one pass.
codecs.register_error("votary-windows-1252", _as_windows_1252)


def suffix_of(path: Path) -> str:
    """`.csv` for `Questions.CSV.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def open_bytes(path: Path) -> Iterator[Stream]:
    """Open a file and unpack it if it is gzipped. A failure to read it becomes an InputError."""
    try:
        with path.open("rb") as file:
            yield _unzipped(file, path) if file.peek(2).startswith(b"\x1f\x8b") else file
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path} is a damaged or incomplete gzip file ({error}). Copy it again.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}. Check the path.") from None


def _unzipped(file: io.BufferedReader, path: Path) -> gzip.GzipFile:
    if file.seekable():  # A gzip file does not state its size, so its start is unpacked on trial.
        start = file.read(MAX_SIZE // MAX_GROWTH)
        with suppress(EOFError), gzip.GzipFile(fileobj=io.BytesIO(start)) as trial:
            check_growth(path, len(start), trial.seek(MAX_SIZE + 1))
        file.seek(0)
    return gzip.GzipFile(fileobj=file)


def check_growth(path: Path, packed: int, unpacked: int) -> None:
    if unpacked > max(MAX_SIZE, MAX_GROWTH * packed):
        raise InputError(
            f"{path} unpacks to over {MAX_SIZE // 2**20} MiB and over {MAX_GROWTH} times its size. "
            "If you trust it, save it without compression."
        )


@contextmanager
def seekable(file: Stream) -> Iterator[IO[bytes]]:
    """A file that can be read here and there. A pipe or a gzipped one is copied out first."""
    if isinstance(file, io.BufferedReader) and file.seekable():
        yield file
        return
    with TemporaryFile() as copy:
        shutil.copyfileobj(file, copy)
        copy.seek(0)
        yield copy


@contextmanager
def open_seekable(path: Path) -> Iterator[IO[bytes]]:
    """JSON lines as UTF-8, for reading here and there."""
    with open_bytes(path) as file:
        if isinstance(file, io.BufferedReader) and file.peek(2).startswith(b'{"'):
            yield file
            return
        with TemporaryFile() as copy:
            copy.writelines(line.encode() for line in lines_of(file, path))
            copy.seek(0)
            yield copy


def read_lines(path: Path) -> Iterator[str]:
    """The lines of a text file, one at a time, each ending in `\\n` but perhaps the last."""
    with open_bytes(path) as file:
        yield from lines_of(file, path)


def lines_of(file: Stream, path: Path) -> Iterator[str]:
    with io.TextIOWrapper(file, _encoding(file.peek(512)[:512], path), errors="votary-windows-1252") as text:
        empty = 0
        while line := text.readline(MAX_SIZE + 1):
            if len(line) > MAX_SIZE:
                raise InputError(f"{path} has a line of over {MAX_SIZE:,} characters. Write one record a line.")
            if (empty := empty + 1 if line.isspace() else 0) > MAX_EMPTY_LINES:
                raise InputError(f"{path} has over {MAX_EMPTY_LINES:,} empty lines in a row. Remove them.")
            yield line.lstrip("\ufeff")  # Files that were joined end to end each bring a byte-order mark.


def decode(data: bytes, source: str) -> str:
    """Text that came as bytes, such as standard input."""
    return data.decode(_encoding(data[:512], source), "votary-windows-1252").replace("\r\n", "\n")


def _encoding(head: bytes, source: Path | str) -> str:
    for magic, what in _OTHER_FORMATS.items():
        if head.startswith(magic):
            raise InputError(f"{source} is {what}.")
    encoding = json.detect_encoding(head)  # Despite its home, it tells the UTFs apart in any text.
    if len(_CONTROL.findall(head.decode(encoding, "ignore"))) > 1 + len(head) / 50:  # A model may write a stray NUL.
        raise InputError(f"{source} is a binary file, not text. Save it as CSV or JSONL.")
    return encoding
