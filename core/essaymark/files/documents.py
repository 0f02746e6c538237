"""Essays kept one to a file."""

import hashlib
import html
import io
import os
import re
import subprocess
import sys
import threading
import time
import zipfile
from collections.abc import Hashable, Iterator, Sequence
from contextlib import closing, suppress
from itertools import groupby
from pathlib import PurePosixPath
from typing import IO
from weakref import WeakKeyDictionary

import msgspec

from essaymark.errors import InputError, TooLargeError
from essaymark.files.archives import ZIP_ERRORS, damaged, essay_ids, member_paths
from essaymark.files.lines import decode, encoding_problem
from essaymark.files.source import DOCUMENT_SUFFIXES, Source
from essaymark.files.table import Notes, Row, Table
from essaymark.files.word_processors import (
    MAX_XML_BYTES,
    TextRun,
    is_open_text,
    read_open_document,
    read_rich_text,
    read_word,
    word_main_part,
)
from essaymark.records.essays import MAX_ESSAY_CHARACTERS

MAX_DOCUMENT_BYTES = 32 << 20
MAX_DOCUMENT_SECONDS = 30
MAX_CONVERTER_BYTES = 1 << 30
MOST_STALLED_DOCUMENTS = 3
SIGNATURE_BYTES = 64
TABLE_SHARE = 0.7
HEADER = ("essay_id", "text")

_KINDS = {
    ".docx": "a Word document",
    ".odt": "an OpenDocument text",
    ".rtf": "rich text",
    ".pdf": "a PDF",
    ".html": "a web page",
}
_SIGNATURE = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*(?:(?P<pdf>%PDF)|(?P<rtf>\{\\rtf)|(?P<html>(?i:<!doctype html|<html)))"
)
KEPT_CHARACTERS = 16 << 20
# Up to these sizes, the time and memory that a document needs are known to be small.
_READ_IN_PROCESS = {".txt": MAX_DOCUMENT_BYTES, ".docx": 1 << 20, ".html": MAX_ESSAY_CHARACTERS}
_UNREAD_NOTES = "Documents whose footnotes or comments were not read"
_LISTED_SUFFIXES = ".txt, .docx, .odt, .rtf, .html or .pdf"


class _Converted(msgspec.Struct):
    text: str = ""
    problem: str | None = None
    has_notes: bool = False


# `submit` and the preview read a file more than once, and converting is most of the work.
_kept = WeakKeyDictionary[Source, dict[Hashable, _Converted]]()


def document_suffix(start: bytes, name: str) -> str | None:
    """The format of a document that is no zip: by its first bytes, whatever it is called."""
    if signature := _SIGNATURE.match(start):
        return f".{signature.lastgroup}"
    return ".html" if name.lower().endswith((".html", ".htm")) else None


def package_suffix(source: Source, archive: zipfile.ZipFile) -> str | None:
    """The format of a zip that is one document."""
    try:
        return ".docx" if word_main_part(archive) else ".odt" if is_open_text(archive) else None
    except (*ZIP_ERRORS, SyntaxError, LookupError, TooLargeError) as error:
        raise damaged(source) from error


def read_archive(
    source: Source,
    archive: zipfile.ZipFile,
    members: Sequence[zipfile.ZipInfo],
    encoding: str | None,
) -> Table:
    """An essay for each member that is a document, and a rejected row for each other."""
    paths = member_paths(source.name, members)
    documents = [path for path in paths if path.suffix.lower() in DOCUMENT_SUFFIXES]
    if not documents:
        raise InputError(
            f"{source.name} holds no {_LISTED_SUFFIXES} files. Name a table by its own path."
        )
    ids = dict(zip(documents, essay_ids(documents), strict=True))
    notes = Notes()

    def rows() -> Iterator[Row]:
        with closing(_DocumentReader(encoding, _kept.setdefault(source, {}))) as reader:
            for number, (member, path) in enumerate(zip(members, paths, strict=True), 1):
                read = _Converted(problem=f"is not a {_LISTED_SUFFIXES} file")
                if path.name.endswith("_link.html") and ids[path] != str(path.with_suffix("")):
                    read = _Converted(problem="is a link to the writer's work, not its text")
                elif path in ids:
                    try:
                        with archive.open(member) as file:
                            read = reader.read(path.suffix.lower(), file)
                    except ZIP_ERRORS:
                        read = _Converted(problem="is damaged or encrypted")
                # Word documents are zips too, so the archive's own figures do not cover their XML.
                source.check_unpacked(reader.unpacked, source.size)
                if reader.stalled > MOST_STALLED_DOCUMENTS:
                    raise TooLargeError(
                        f"{source.name} holds over {MOST_STALLED_DOCUMENTS} documents that take "
                        f"too much time or memory to read, such as {path}. Take them out."
                    )
                if read.has_notes:
                    notes.count(_UNREAD_NOTES, number)
                problem = read.problem and f"{path} {read.problem}"
                yield Row(number, [ids.get(path, str(path)), read.text], problem=problem)

    return Table(source.name, HEADER, rows(), notes)


def read_document(name: str, suffix: str, file: IO[bytes], encoding: str | None) -> Table:
    with closing(_DocumentReader(encoding, {})) as reader:
        read = reader.read(suffix, file)
    if read.problem:
        raise InputError(f"{name} {read.problem}.")
    table = Table(name, HEADER, iter([Row(1, [PurePosixPath(name).stem, read.text])]))
    if read.has_notes:
        table.notes.count(_UNREAD_NOTES, 1)
    return table


class _DocumentReader:
    """Reads documents in turn. Most go to a process that can be stopped: no library for
    them bounds its time or memory, and PDFium cannot be shared between threads."""

    def __init__(self, encoding: str | None, kept: dict[Hashable, _Converted]) -> None:
        self._encoding, self._kept = encoding, kept
        self._converter: subprocess.Popen[bytes] | None = None
        self.unpacked = self.stalled = self._characters = 0

    def read(self, suffix: str, file: IO[bytes]) -> _Converted:
        content = file.read(MAX_DOCUMENT_BYTES + 1)
        if len(content) > MAX_DOCUMENT_BYTES:
            return _Converted(
                problem=f"holds over {MAX_DOCUMENT_BYTES:,} bytes, which is too much for one essay"
            )
        suffix = document_suffix(content[:SIGNATURE_BYTES], suffix) or suffix
        size = _xml_size(content) if suffix in (".docx", ".odt") else len(content)
        self.unpacked += size
        if size <= _READ_IN_PROCESS.get(suffix, -1):
            return _convert(suffix, content, self._encoding)
        key = suffix, self._encoding, hashlib.sha256(content).digest()
        read = self._kept.get(key) or self._convert_apart(suffix, content)
        if not read.problem and self._characters < KEPT_CHARACTERS:
            self._kept[key] = read
        self._characters += len(read.text)
        return read

    def _convert_apart(self, suffix: str, content: bytes) -> _Converted:
        self._converter = converter = self._converter or subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # A library's complaint could quote the essay.
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        )
        assert converter.stdin and converter.stdout
        started = time.monotonic()
        timer = threading.Timer(MAX_DOCUMENT_SECONDS, converter.kill)
        timer.start()
        try:
            _send(converter.stdin, (suffix, content, self._encoding))
            return msgspec.msgpack.decode(_receive(converter.stdout), type=_Converted)
        except (OSError, msgspec.DecodeError):
            self.stalled += 1
            self.close()
            cause = f"took over {MAX_DOCUMENT_SECONDS} seconds to read"
            if time.monotonic() - started < MAX_DOCUMENT_SECONDS:
                cause = f"stopped its reader, which has {MAX_CONVERTER_BYTES >> 20:,} MiB of memory"
            return _Converted(problem=f"{cause}. Copy its text into a new document")
        finally:
            timer.cancel()

    def close(self) -> None:
        if converter := self._converter:
            self._converter = None
            with suppress(OSError), converter:
                converter.kill()


def serve() -> None:
    """The converting process: a document in, its text out, until the input ends."""
    if sys.platform == "linux":
        import resource

        with suppress(ValueError):  # The limit may be lower already.
            resource.setrlimit(resource.RLIMIT_DATA, (MAX_CONVERTER_BYTES, MAX_CONVERTER_BYTES))
    replies, sys.stdout = sys.stdout.buffer, sys.stderr
    while request := _receive(sys.stdin.buffer):
        _send(replies, _convert(*msgspec.msgpack.decode(request)))


def _send(pipe: IO[bytes], message: object) -> None:
    encoded = msgspec.msgpack.encode(message)
    pipe.write(len(encoded).to_bytes(4) + encoded)
    pipe.flush()


def _receive(pipe: IO[bytes]) -> bytes:
    return pipe.read(int.from_bytes(pipe.read(4)))


def _xml_size(content: bytes) -> int:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as package:
            sizes = [
                each.file_size for each in package.infolist() if each.filename.endswith(".xml")
            ]
    except ZIP_ERRORS:
        return len(content)
    return sum(size for size in sizes if size <= MAX_XML_BYTES)


def _convert(suffix: str, content: bytes, encoding: str | None) -> _Converted:
    try:
        match suffix:
            case ".txt":
                return _Converted("".join(decode([content], encoding)))
            case ".html":
                return _Converted(_web_page(content, encoding))
            case ".pdf":
                from essaymark.files.pdf import read_pdf

                runs = read_pdf(content)
            case _:
                readers = {".docx": read_word, ".odt": read_open_document, ".rtf": read_rich_text}
                runs = readers[suffix](content)
        return _Converted(_as_text(runs), has_notes=any(run.has_note for run in runs))
    except UnicodeDecodeError as error:
        if suffix in (".txt", ".html"):
            return _Converted(problem=encoding_problem(error))
    except InputError as error:
        if suffix == ".txt":
            raise
        return _Converted(problem=str(error).rstrip("."))
    except MemoryError:
        raise
    except Exception:  # The libraries raise whatever a damaged file leads them to.
        pass
    return _Converted(problem=f"is damaged, encrypted or not {_KINDS[suffix]}")


def _web_page(content: bytes, encoding: str | None) -> str:
    """The page as it is, unless its styles and pictures make it too long to be an essay."""
    import turbohtml

    from essaymark.analysis.reading import read_markup

    document = turbohtml.parse(content)
    rows = [row.text for row in document.select("table:has(th) tr:has(> td + td)")]
    if len(rows) > 1 and sum(map(len, rows)) > TABLE_SHARE * len(document.select("body")[0].text):
        raise InputError("is a table in a web page. Download it again as CSV or .xlsx")
    page = "".join(decode([content], encoding or document.encoding))
    if len(page) <= MAX_ESSAY_CHARACTERS:
        return page
    visible = read_markup(page)
    hidden = [TextRun(f"\n{part.text}", hidden=True) for part in visible.hidden]
    return _as_text([TextRun(visible.text.text), *hidden])


def _as_text(runs: Sequence[TextRun]) -> str:
    """Plain text. If some is hidden, HTML that hides it, so that the result can account for it."""
    # A document that is faint throughout is on a dark page, or in an odd font.
    has_ink = any(run.text.strip() and not (run.hidden or run.faint) for run in runs)
    pieces: list[tuple[str, bool]] = []
    for (hidden, faint), group in groupby(runs, lambda run: (run.hidden, run.faint and has_ink)):
        # PDF and rich text give an emoji as its two halves.
        halves = "".join(run.text for run in group).encode("utf-16", "surrogatepass")
        text = halves.decode("utf-16", "replace")
        is_unseen = hidden or (faint and not text.isspace())
        if is_unseen and not hidden:
            pieces.append(("\n" * text.count("\n") or " ", False))
        pieces.append((text, is_unseen))
    if not any(is_unseen and text.strip() for text, is_unseen in pieces):
        return "".join(text for text, is_unseen in pieces if not is_unseen).rstrip("\n")
    marked = (
        f"<span hidden>{html.escape(text, False)}</span>" if is_unseen else html.escape(text, False)
        for text, is_unseen in pieces
    )
    return f"<pre>{''.join(marked)}</pre>"
