"""Bytes to lines of text, a block at a time."""

import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain

import chardet
import webencodings

from essaymark.errors import InputError, TooLargeError
from essaymark.files.table import Notes

MAX_LINE_CHARACTERS = 32 << 20
SAMPLE_BYTES = 1 << 14
TIE = 0.995
"""Where only signs such as ° tell Mac Roman from Windows-1252, the commoner one is meant."""

_NOT_ASCII = re.compile(rb"[\x80-\xff]")


def decode(
    blocks: Iterable[bytes],
    encoding: str | None,
    errors: str = "strict",
    notes: Notes | None = None,
) -> Iterator[str]:
    """Decode as a browser does: by the byte order mark, else as `encoding`, else by the bytes."""
    rest = iter(blocks)
    start = next(rest, b"")
    if not encoding:
        # ASCII reads the same either way, so the choice waits for the first other byte.
        while start and start.isascii():
            yield start.decode()
            start = next(rest, b"")
        start += next(rest, b"")
        encoding = _unnamed_encoding(start)
        if notes and encoding != "utf-8":
            notes.add("The file is not UTF-8, and was read as Windows-1252.")
    try:
        yield from webencodings.iter_decode(chain([start], rest), encoding, errors)[0]
    except LookupError:
        raise InputError(
            f"There is no encoding called {encoding!r}. Usual ones are utf-8, windows-1252, "
            "macintosh and utf-16le."
        ) from None


def _unnamed_encoding(block: bytes) -> str:
    if not (first := _NOT_ASCII.search(block)):
        return "utf-8"
    sample = block[max(first.start() - 200, 0) : first.start() + SAMPLE_BYTES]
    # Mac Roman is offered only so that it is refused, rather than misread as Windows-1252.
    choices = ("utf-8", "utf-8-sig", "utf-16", "cp1252", "mac-roman")
    found = chardet.detect_all(sample, ignore_threshold=True, include_encodings=choices)
    tied = [
        each["encoding"] for each in found if each["confidence"] >= TIE * found[0]["confidence"]
    ]
    return "windows-1252" if "Windows-1252" in tied and "utf-8" not in tied else "utf-8"


def encoding_problem(error: UnicodeDecodeError) -> str:
    expected = error.encoding.upper() if error.encoding.startswith("utf") else "in that encoding"
    return (
        f"is not {expected} (byte 0x{error.object[error.start]:02X}). Save it as UTF-8, or name "
        "its encoding, such as --encoding windows-1252 or --encoding macintosh"
    )


def read_lines(
    blocks: Iterable[bytes], name: str, encoding: str | None, notes: Notes | None = None
) -> Iterator[str]:
    """Lines with their endings, which may be LF, CRLF or CR."""
    count = 0
    unfinished = ""
    try:
        for text in decode(blocks, encoding, notes=notes):
            if "\n" in text or "\r" in text:
                *lines, unfinished = io.StringIO(unfinished + text, newline="").readlines()
                count += len(lines)
                yield from lines
            else:
                unfinished += text
            if len(unfinished) > MAX_LINE_CHARACTERS:
                raise TooLargeError(
                    f"Line {count + 1:,} of {name} has over {MAX_LINE_CHARACTERS:,} characters."
                )
    except UnicodeDecodeError as error:
        line = count + unfinished.count("\n") + error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"Line {line:,} of {name} {encoding_problem(error)}.") from None
    yield from io.StringIO(unfinished, newline="")
