"""Text files as people save them: gzipped or not, in any common encoding, with any line ending."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from votary.core.errors import InputError

MAX_LINE = 256 * 2**20
"""The most characters in one line, or in one JSON document."""

_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_BINARY_FORMATS = {b"PK\x03\x04": "a zip archive or a workbook", b"PAR1": "a Parquet file", b"%PDF": "a PDF"}


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


# Falling back byte by byte, not file by file, lets a file be read in one pass.
codecs.register_error("votary-windows-1252", _as_windows_1252)


@contextmanager
def open_bytes(path: Path) -> Iterator[io.BufferedReader | gzip.GzipFile]:
    """Open a file and unpack it if it is gzipped. A failure to read it becomes an InputError."""
    try:
        with path.open("rb") as file:
            yield gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path} is a damaged or incomplete gzip file ({error}). Copy it again.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}. Check the path.") from None


@contextmanager
def open_seekable(path: Path, *, text: bool = True) -> Iterator[IO[bytes]]:
    """Open a file for reading here and there. A gzipped one is copied out first, as is `text` that is not UTF-8."""
    with open_bytes(path) as file:
        if isinstance(file, io.BufferedReader) and (not text or file.peek(2).startswith(b'{"')):
            yield file
            return
        with TemporaryFile() as copy:
            copy.writelines((line.encode() for line in read_lines(path)) if text else file)
            copy.seek(0)
            yield copy


def read_lines(path: Path) -> Iterator[str]:
    """The lines of a text file, one at a time, each ending in `\\n` but perhaps the last."""
    with open_bytes(path) as file:
        text = io.TextIOWrapper(file, _encoding(path, file.peek(512)[:512]), errors="votary-windows-1252")
        while line := text.readline(MAX_LINE + 1):
            if len(line) > MAX_LINE:
                raise InputError(f"{path} has a line of over {MAX_LINE:,} characters. Write one record a line.")
            yield line


def decode(data: bytes, source: str) -> str:
    """Text that came as bytes, such as standard input."""
    return data.decode(_encoding(source, data[:512]), "votary-windows-1252").replace("\r\n", "\n")


def _encoding(path: Path | str, head: bytes) -> str:
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if head.startswith(mark):
            return encoding
    for magic, what in _BINARY_FORMATS.items():
        if head.startswith(magic):
            raise InputError(f"{path} is {what}, not text. Save it as CSV or JSONL.")
    even_zeros, odd_zeros = head[0::2].count(0), head[1::2].count(0)
    if max(even_zeros, odd_zeros) > len(head) / 4 > 4 * min(even_zeros, odd_zeros):
        return "utf-16-le" if odd_zeros > even_zeros else "utf-16-be"
    if even_zeros + odd_zeros > len(head) / 50:  # A model may write a stray NUL.
        raise InputError(f"{path} is a binary file, not text. Save it as CSV or JSONL.")
    return "utf-8-sig"
