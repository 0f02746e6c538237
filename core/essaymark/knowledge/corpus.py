"""Reading a corpus: text, JSON lines or wikiextractor's output, in files or folders."""

import bz2
import gzip
import html
import lzma
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, count
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from backports import zstd

from essaymark.errors import InputError, TooLargeError
from essaymark.files.json_rows import is_json
from essaymark.system.processes import batches_by_size

MAX_LINE_CHARACTERS = 32_000_000
PIECE_CHARACTERS = 200_000
"""A longer document comes in several pieces, cut between paragraphs."""

_OPENERS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": zstd.open,
}
_DOC_START = re.compile(r'<doc id=.*?(?: title="(.*)")?>$')

Lines = Iterator[tuple[int, str]]


class Document(NamedTuple):
    title: str
    """Empty for plain text."""
    text: str
    """One paragraph a line (footnote 2 of the word association paper)."""


class _Article(msgspec.Struct):
    text: str
    title: str | None = None


def corpus_files(paths: Iterable[Path]) -> list[Path]:
    """Each file once, in a fixed order. Hidden files and folders inside a folder are passed by."""
    files: list[Path] = []
    for path in paths:
        if path.is_dir():
            inside = (file for file in sorted(path.rglob("*")) if file.is_file())
            files += (file for file in inside if not _is_hidden(file.relative_to(path)))
        elif path.is_file():
            files.append(path)
        else:
            raise InputError(f"{path} is neither a file nor a folder.")
    return list({file.resolve(): file for file in files}.values())


def read_documents(paths: Iterable[Path]) -> Iterator[Document]:
    for file in corpus_files(paths):
        yield from read_file(file)


def read_file(path: Path) -> Iterator[Document]:
    """The format is told from the first line, as wikiextractor's files have no extension."""
    lines = numbered_lines(path)
    if (first := next(lines, None)) is None:
        return
    lines = chain([first], lines)
    if is_json(path.stem if path.suffix.lower() in _OPENERS else path.name, first[1]):
        yield from _json_lines(lines, path)
    elif _DOC_START.match(first[1]):
        yield from _marked_up(lines)
    elif first[1].startswith("<mediawiki"):
        raise InputError(f"{path} is a raw Wikipedia dump; run wikiextractor on it first.")
    else:
        yield from _pieces("", (line for _, line in lines))


def _is_hidden(path: Path) -> bool:
    return any(part.startswith(".") for part in path.parts)


def numbered_lines(path: Path) -> Lines:
    """The lines of a plain or compressed file that are not blank."""
    with _OPENERS.get(path.suffix.lower(), open)(path, "rt", encoding="utf-8-sig") as file:
        for number in count(1):
            try:
                line = file.readline(MAX_LINE_CHARACTERS + 1)
            except UnicodeDecodeError as error:
                raise InputError(
                    f"{path} is not UTF-8 text. Convert it, or leave it out."
                ) from error
            except (OSError, EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError) as error:
                raise InputError(f"{path} is damaged or cut short: {error}") from error
            if not line:
                return
            if len(line) > MAX_LINE_CHARACTERS:
                raise TooLargeError(
                    f"Line {number:,} of {path} has over {MAX_LINE_CHARACTERS:,} characters. "
                    "Put each paragraph, or each JSON document, on a line of its own."
                )
            if not line.isspace():
                yield number, line.rstrip("\n")


def _json_lines(lines: Lines, path: Path) -> Iterator[Document]:
    decoder = msgspec.json.Decoder(_Article)
    for number, line in lines:
        try:
            document = decoder.decode(line)
        except (msgspec.DecodeError, RecursionError) as error:
            raise InputError(
                f'Line {number:,} of {path} is not a JSON object with a "text": {error}.'
            ) from error
        yield from _pieces(document.title or "", document.text.split("\n"))


def _marked_up(lines: Lines) -> Iterator[Document]:
    texts = (line for _, line in lines)
    for line in texts:
        if start := _DOC_START.match(line):
            title = html.unescape(start[1] or "")
            body = map(html.unescape, iter(texts.__next__, "</doc>"))
            # The first line repeats the title, as a heading.
            kept = (text for index, text in enumerate(body) if index or text != title)
            yield from _pieces(title, kept)


def _pieces(title: str, paragraphs: Iterable[str]) -> Iterator[Document]:
    for piece in batches_by_size(paragraphs, lambda text: len(text) + 1, PIECE_CHARACTERS):
        yield Document(title, "\n".join(piece))
