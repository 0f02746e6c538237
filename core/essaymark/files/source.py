"""A file's bytes: where they come from, what they are called, and how many there may be."""

import hashlib
import io
import re
import shutil
import sys
import tempfile
import unicodedata
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import IO

from essaymark.errors import InputError, TooLargeError

MAX_FILE_BYTES = 4 << 30
MAX_UNPACKED_BYTES = 8 << 30
# Essays shrink about 3 times and one essay repeated about 150; only filler shrinks this much.
MAX_COMPRESSION_RATIO = 400
ALWAYS_UNPACKED_BYTES = 8 << 20

DIGEST_CHARACTERS = 10
MAX_STEM_CHARACTERS = 60
DOCUMENT_SUFFIXES = (".txt", ".docx", ".odt", ".rtf", ".pdf", ".html", ".htm")


class Source:
    """A seekable binary file and the name by which its owner knows it."""

    def __init__(self, file: IO[bytes], name: str) -> None:
        self.file = file
        self.name = name or "upload"
        self.size = file.seek(0, io.SEEK_END)
        file.seek(0)
        if self.size > MAX_FILE_BYTES:
            raise TooLargeError(
                f"{self.name} has {self.size:,} bytes; the limit is {MAX_FILE_BYTES:,}. Split it."
            )

    @cached_property
    def digest(self) -> str:
        """A hash of the contents. Asking for it does not disturb a reading in progress."""
        position = self.file.tell()
        self.file.seek(0)
        digest = hashlib.sha256()
        while block := self.file.read(1 << 20):
            digest.update(block)
        self.file.seek(position)
        return digest.hexdigest()[:DIGEST_CHARACTERS]

    @property
    def administration(self) -> str:
        """The name for the file's essays when the user gives none."""
        stem = PurePosixPath(self.name.replace("\\", "/").removesuffix(".gz")).stem
        plain = unicodedata.normalize("NFKD", stem).encode("ascii", "ignore").decode()
        slug = re.sub(r"[^A-Za-z0-9._]+", "-", plain)[:MAX_STEM_CHARACTERS].strip("._-")
        return f"{slug or 'essays'}-{self.digest}"

    def check_unpacked(self, size: int, packed: int, limit: int = MAX_UNPACKED_BYTES) -> None:
        """Refuse to unpack `packed` bytes of this file to `size` bytes if that is past a limit."""
        if size > limit:
            raise TooLargeError(f"{self.name} unpacks to over {limit:,} bytes. Split it.")
        if size > max(ALWAYS_UNPACKED_BYTES, packed * MAX_COMPRESSION_RATIO):
            raise TooLargeError(
                f"{self.name} unpacks to over {MAX_COMPRESSION_RATIO} times its size, "
                "which essays never do. Send it uncompressed."
            )


@contextmanager
def open_source(path: Path) -> Iterator[Source]:
    """Open a file, a pipe, `-` for standard input, or a folder, which is read as its zip."""
    with ExitStack() as stack:
        name = path.name
        file: IO[bytes]
        try:
            if path.is_dir():
                name = f"{path.resolve().name}.zip"
                file = stack.enter_context(tempfile.TemporaryFile())
                _zip_folder(path, file)
            elif str(path) == "-":
                name, file = "stdin", sys.stdin.buffer
            else:
                file = stack.enter_context(path.open("rb"))
            if not file.seekable():
                pipe, file = file, stack.enter_context(tempfile.TemporaryFile())
                shutil.copyfileobj(pipe, file)
        except OSError as error:
            raise InputError(f"Cannot read {error.filename or path}: {error.strerror}.") from error
        yield Source(file, name)


def is_clutter(name: str) -> bool:
    """Whether a path in a folder or zip is something that systems and editors leave behind."""
    return any(
        part.startswith((".", "~$")) or part in ("__MACOSX", "Thumbs.db", "desktop.ini")
        for part in PurePosixPath(name).parts
    )


def _zip_folder(folder: Path, file: IO[bytes]) -> None:
    # Sorted and undated, so that the same essays always give the same hash.
    with zipfile.ZipFile(file, "w") as archive:
        for path in sorted(folder.rglob("*")):
            name = path.relative_to(folder).as_posix().encode(errors="replace").decode()
            if not path.is_file() or is_clutter(name):
                continue
            # Other files are listed, to be accounted for, but their contents stay at home.
            with archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as member:
                if name.lower().endswith(DOCUMENT_SUFFIXES):
                    with path.open("rb") as document:
                        shutil.copyfileobj(document, member)
