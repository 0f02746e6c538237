"""Opening a user's zip in bounded memory, and the names and essay IDs of its files."""

import io
import re
import struct
import unicodedata
import zipfile
import zlib
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePosixPath

from essaymark.errors import InputError, TooLargeError
from essaymark.files.source import Source

MAX_LISTING_BYTES = 32 << 20
"""About 300,000 files. zipfile holds the whole list in memory, at several times this size."""

BOUNDED_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
"""Under the others, zipfile unpacks all that it reads, whatever size the member claims."""

ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError, ValueError)
"""What zipfile raises for a damaged or encrypted member."""

_UTF_8_FLAG = 0x800
_UNICODE_PATH_FIELD = 0x7075
_MOODLE = re.compile(r"(?P<writer>[^/]+_\d+)_assignsubmission_(?:onlinetext|file)[_/].*")
_CANVAS = re.compile(
    r"(?P<name>[^/_A-Z ]+)(?:_(?:LATE|late))?(?P<number>_\d+)"
    r"_(?:(?P<file>\d{4,})_[^/]+|(?:text|link)\.html)"
)


class _Listed(io.RawIOBase):
    """A zip's file. zipfile takes the list of members in one read, which can be refused here."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self.is_listed = False

    def read(self, size: int = -1) -> bytes:
        if size > MAX_LISTING_BYTES and not self.is_listed:
            raise TooLargeError(
                f"{self._source.name} holds too many files: their list has over "
                f"{MAX_LISTING_BYTES:,} bytes. Split it, or put the essays in a CSV file."
            )
        return self._source.file.read(size)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._source.file.seek(offset, whence)

    def seekable(self) -> bool:
        return True


def open_archive(source: Source) -> zipfile.ZipFile:
    try:
        archive = zipfile.ZipFile(file := _Listed(source))
    except TooLargeError:
        raise
    except ZIP_ERRORS as error:
        raise damaged(source) from error
    file.is_listed = True
    if not all(archive.namelist()):
        raise damaged(source)
    if any(member.compress_type not in BOUNDED_METHODS for member in archive.infolist()):
        raise InputError(f"{source.name} is not compressed with Deflate. Zip it again with that.")
    return archive


def damaged(source: Source) -> InputError:
    return InputError(f"{source.name} is damaged, encrypted or cut short. Make it again.")


def member_paths(zip_name: str, members: Sequence[zipfile.ZipInfo]) -> list[PurePosixPath]:
    """The folder that was zipped is no part of a path; folders inside it are."""
    paths = [PurePosixPath(_name(member).replace("\\", "/")) for member in members]
    wrapper = unicodedata.normalize("NFC", PurePosixPath(zip_name).stem)
    if all(len(path.parts) > 1 and path.parts[0] == wrapper for path in paths):
        return [path.relative_to(wrapper) for path in paths]
    return paths


def _name(member: zipfile.ZipInfo) -> str:
    """As its owner wrote it. Many programs do not say how they encoded a name."""
    name = member.orig_filename
    if not member.flag_bits & _UTF_8_FLAG:
        stored = name.encode("cp437")
        try:
            name = _unicode_path(member.extra, stored).decode()
        except UnicodeDecodeError:
            name = stored.decode("cp850")  # Windows, in the West.
    # macOS keeps an accent apart from its letter.
    return unicodedata.normalize("NFC", name)


def _unicode_path(extra: bytes, stored: bytes) -> bytes:
    """zipfile reads this field itself only from Python 3.12."""
    at = 0
    while at + 4 <= len(extra):
        kind, size = struct.unpack_from("<HH", extra, at)
        field = extra[at + 4 : (at := at + 4 + size)]
        if kind == _UNICODE_PATH_FIELD and field[:5] == struct.pack("<BL", 1, zlib.crc32(stored)):
            return field[5:] or stored
    return stored


def essay_ids(paths: Sequence[PurePosixPath]) -> list[str]:
    """For each document, the shortest name that is its own: its writer's, or its path."""
    # Canvas's names are plain enough to arise by chance, but it numbers every file afresh.
    canvas = [_CANVAS.fullmatch(str(path)) for path in paths]
    numbers = Counter(found["file"] for found in canvas if found and found["file"])
    is_canvas = all(canvas) and set(numbers.values()) <= {1}
    choices = []
    for path, found in zip(paths, canvas, strict=True):
        moodle = _MOODLE.fullmatch(str(path)) or _MOODLE.fullmatch("/".join(path.parts[1:]))
        stem = str(path.with_suffix(""))
        writer = found["name"] + found["number"] if found and is_canvas else stem
        choices.append((moodle["writer"] if moodle else writer, stem, str(path)))
    uses = Counter(name for names in choices for name in set(names))
    return [next((name for name in names if uses[name] == 1), names[-1]) for names in choices]
