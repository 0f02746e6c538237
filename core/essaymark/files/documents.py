"""Essays kept one to a file, as .txt or .docx."""

import io
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import IO
from xml.etree import ElementTree

from essaymark.errors import InputError, TooLargeError
from essaymark.files.archives import BOUNDED_METHODS, ZIP_ERRORS
from essaymark.files.lines import decode, encoding_problem
from essaymark.files.source import DOCUMENT_SUFFIXES, Source
from essaymark.files.table import Row, Table

MAX_DOCUMENT_BYTES = 32 << 20
# Pictures can make a Word document large, but not its text.
MAX_WORD_BODY_BYTES = 8 << 20
WORD_BODY = "word/document.xml"
HEADER = ("essay_id", "text")

_WORD_MARKS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Formatting (which lists tab stops), text that was moved away, and second copies of text boxes.
_NOT_TEXT = {"pPr", "moveFrom", "del", "Fallback"}


def read_archive(
    source: Source,
    archive: zipfile.ZipFile,
    members: Sequence[zipfile.ZipInfo],
    encoding: str | None,
) -> Table:
    """An essay for each member. Its ID is its path without the extension."""
    name = source.name
    paths = [PurePosixPath(member.filename.replace("\\", "/")) for member in members]
    essays = [path for path in paths if path.suffix.lower() in DOCUMENT_SUFFIXES]
    if not essays:
        raise InputError(f"{name} holds no .txt or .docx files. Name a table by its own path.")
    # The folder that was zipped is no part of an ID; folders inside it are.
    wrapper = paths[0].parts[0] if len(paths[0].parts) > 1 else None
    if wrapper == PurePosixPath(name).stem and all(p.parts[0] == wrapper for p in paths):
        paths = [path.relative_to(wrapper) for path in paths]

    def rows() -> Iterator[Row]:
        # Word documents are zips too, so the archive's own figures do not cover their XML.
        unpacked = 0
        for number, (member, path) in enumerate(zip(members, paths, strict=True), 1):
            try:
                with archive.open(member) as file:
                    row, size = _document_row(number, path, file, encoding)
                unpacked += size
            except ZIP_ERRORS:
                row = Row(number, [str(path), ""], problem=f"{path} is damaged or encrypted")
            source.check_unpacked(unpacked, source.size)
            yield row

    return Table(name, HEADER, rows())


def read_document(name: str, suffix: str, file: IO[bytes], encoding: str | None) -> Table:
    row, _ = _document_row(1, PurePosixPath(PurePosixPath(name).stem + suffix), file, encoding)
    if row.problem:
        raise InputError(f"{row.problem}.")
    return Table(name, HEADER, iter([row]))


def _document_row(
    number: int, path: PurePosixPath, file: IO[bytes], encoding: str | None
) -> tuple[Row, int]:
    """The document's row, and how many bytes of text or XML it unpacked to."""
    suffix = path.suffix.lower()
    if suffix not in DOCUMENT_SUFFIXES:
        return Row(number, [str(path), ""], problem=f"{path} is not a .txt or .docx file"), 0
    essay_id = str(path.with_suffix(""))
    content = b""
    try:
        content = file.read(MAX_DOCUMENT_BYTES + 1)
        _check_size(len(content), MAX_DOCUMENT_BYTES)
        if suffix == ".docx":
            content = _word_body(content)
            text = _word_text(content)
        else:
            text = "".join(decode([content], encoding))
    except UnicodeDecodeError as error:
        problem = encoding_problem(error)
    except TooLargeError as error:
        problem = str(error)
    except (*ZIP_ERRORS, LookupError, ElementTree.ParseError):
        problem = "is damaged, encrypted or not a Word document"
    else:
        return Row(number, [essay_id, text]), len(content)
    return Row(number, [essay_id, ""], problem=f"{path} {problem}"), len(content)


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise TooLargeError(f"holds over {limit:,} bytes, which is too much for one essay")


def _word_body(document: bytes) -> bytes:
    with zipfile.ZipFile(io.BytesIO(document)) as package:
        member = package.getinfo(WORD_BODY)
        _check_size(member.file_size, MAX_WORD_BODY_BYTES)
        if member.compress_type not in BOUNDED_METHODS:
            raise zipfile.BadZipFile
        with package.open(member) as body:
            return body.read(MAX_WORD_BODY_BYTES)


def _word_text(xml: bytes) -> str:
    pieces: list[str] = []
    hidden = 0
    for event, element in ElementTree.iterparse(io.BytesIO(xml), ("start", "end")):
        tag = element.tag.rpartition("}")[2]
        if tag in _NOT_TEXT:
            hidden += 1 if event == "start" else -1
        elif event == "end" and not hidden:
            if tag == "t":
                pieces.append(element.text or "")
            elif tag == "p":
                pieces.append("\n")
                element.clear()
            elif tag in _WORD_MARKS:
                pieces.append(_WORD_MARKS[tag])
    return "".join(pieces).rstrip("\n")
