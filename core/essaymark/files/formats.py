"""Tells a file's format from its contents, unpacks it, and hands it to that format's reader."""

import gzip
import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import IO, cast
from zipfile import ZipFile

from essaymark.errors import InputError
from essaymark.files.archives import ZIP_ERRORS, damaged, open_archive
from essaymark.files.delimited import is_table, read_delimited
from essaymark.files.documents import document_suffix, package_suffix, read_archive, read_document
from essaymark.files.json_rows import JSON_SUFFIXES, is_json, read_json
from essaymark.files.lines import decode, read_lines
from essaymark.files.source import Source, is_clutter
from essaymark.files.table import Notes, Table

BLOCK_BYTES = 1 << 18
TABLE_SUFFIXES = (".csv", ".tsv", *JSON_SUFFIXES)

_UNREAD_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Office file. Save it as .xlsx or .docx",
    b"PAR1": "a Parquet file. Save it as CSV or JSON lines",
}

Opener = Callable[[], AbstractContextManager[IO[bytes]]]


def read_table(
    source: Source,
    wanted: Sequence[str],
    sheet: str | None = None,
    encoding: str | None = None,
    suits: Callable[[Table], bool] | None = None,
) -> Table:
    """The file's rows. The `wanted` names help to find its header and, failing `suits`, sheet."""
    source.file.seek(0)
    start = source.file.read(64)
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        archive = open_archive(source)
        # zipfile stops at a member's stated size, so these figures cannot understate.
        unpacked = sum(member.file_size for member in archive.infolist())
        if "xl/workbook.xml" in archive.namelist():
            # Imported here: openpyxl takes a tenth of a second to load.
            from essaymark.files.workbook import MAX_WORKBOOK_BYTES, read_workbook

            source.check_unpacked(unpacked, source.size, MAX_WORKBOOK_BYTES)
            return read_workbook(source.name, source.file, wanted, sheet, suits)
        source.check_unpacked(unpacked, source.size)
        return _read_zip(source, archive, wanted, encoding)
    if suffix := document_suffix(start, source.name):
        source.file.seek(0)
        return read_document(source.name, suffix, source.file, encoding)
    for magic, problem in _UNREAD_FORMATS.items():
        if start.startswith(magic):
            raise InputError(f"{source.name} is {problem}.")

    def opener() -> AbstractContextManager[IO[bytes]]:
        source.file.seek(0)
        if start.startswith(b"\x1f\x8b"):
            return cast(IO[bytes], gzip.GzipFile(fileobj=source.file, mode="rb"))
        return nullcontext(source.file)

    return _read_text(source, opener, wanted, encoding)


def _read_zip(
    source: Source, archive: ZipFile, wanted: Sequence[str], encoding: str | None
) -> Table:
    if suffix := package_suffix(source, archive):
        source.file.seek(0)
        return read_document(source.name, suffix, source.file, encoding)
    if "content.xml" in archive.namelist():
        raise InputError(f"{source.name} is an OpenDocument file. Save it as .xlsx or .docx.")
    members = [m for m in archive.infolist() if not m.is_dir() and not is_clutter(m.filename)]
    members.sort(key=lambda member: member.filename)
    match members:
        case [only] if only.file_size and only.filename.lower().endswith(TABLE_SUFFIXES):
            return _read_text(source, lambda: archive.open(only), wanted, encoding)
    return read_archive(source, archive, members, encoding)


def _read_text(
    source: Source, opener: Opener, wanted: Sequence[str], encoding: str | None
) -> Table:
    notes = Notes()

    def lines() -> Iterator[str]:
        return read_lines(_blocks(source, opener), source.name, encoding, notes)

    # Undecodable bytes are reported, with their line, by the reading proper.
    start = next(decode(_blocks(source, opener), encoding, errors="replace"), "")
    if source.name.lower().endswith(".txt") and not is_table(
        io.StringIO(start, newline=""), wanted
    ):
        with opener() as file:
            return read_document(source.name, ".txt", file, encoding)
    if is_json(source.name, start):
        return read_json(source.name, lines, notes)
    return read_delimited(source.name, lines, wanted, notes)


def _blocks(source: Source, opener: Opener) -> Iterator[bytes]:
    unpacked = 0
    try:
        with opener() as file:
            while block := file.read(BLOCK_BYTES):
                source.check_unpacked(unpacked := unpacked + len(block), source.file.tell())
                yield block
    except ZIP_ERRORS as error:
        raise damaged(source) from error
