"""Bytes to lines of text, a block at a time."""

import io
from collections.abc import Iterable, Iterator

import webencodings

from essaymark.errors import InputError, TooLargeError

MAX_LINE_CHARACTERS = 32 << 20


def decode(blocks: Iterable[bytes], encoding: str | None, errors: str = "strict") -> Iterator[str]:
    """Decode as a browser does: by the byte order mark, else as `encoding`, else as UTF-8."""
    try:
        yield from webencodings.iter_decode(blocks, encoding or "utf-8", errors)[0]
    except LookupError:
        raise InputError(
            f"There is no encoding called {encoding!r}. Usual ones are utf-8, windows-1252, "
            "macintosh and utf-16le."
        ) from None


def encoding_problem(error: UnicodeDecodeError) -> str:
    expected = error.encoding.upper() if error.encoding.startswith("utf") else "in that encoding"
    return (
        f"is not {expected} (byte 0x{error.object[error.start]:02X}). Save it as UTF-8, or name "
        "its encoding: for a file from Excel or Word on Windows, pass --encoding windows-1252"
    )


def read_lines(blocks: Iterable[bytes], name: str, encoding: str | None) -> Iterator[str]:
    """Lines with their endings, which may be LF, CRLF or CR."""
    count = 0
    unfinished = ""
    try:
        for text in decode(blocks, encoding):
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
