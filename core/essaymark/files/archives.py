"""Opening a user's zip in bounded memory."""

import zipfile
import zlib

from essaymark.errors import InputError, TooLargeError
from essaymark.files.source import Source

MAX_LISTING_BYTES = 32 << 20
"""About 300,000 files. zipfile holds the whole list in memory, at several times this size."""

BOUNDED_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
"""Under the others, zipfile unpacks all that it reads, whatever size the member claims."""

ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError, ValueError)
"""What zipfile raises for a damaged or encrypted member."""


def open_archive(source: Source) -> zipfile.ZipFile:
    try:
        # zipfile has no public way to learn the list's size before reading it.
        end = zipfile._EndRecData(source.file)  # type: ignore[attr-defined]
        if end and end[zipfile._ECD_SIZE] > MAX_LISTING_BYTES:  # type: ignore[attr-defined]
            raise TooLargeError(
                f"{source.name} holds too many files: their list has over "
                f"{MAX_LISTING_BYTES:,} bytes. Split it, or put the essays in a CSV file."
            )
        archive = zipfile.ZipFile(source.file)
    except ZIP_ERRORS as error:
        raise damaged(source) from error
    if not all(archive.namelist()):
        raise damaged(source)
    if any(member.compress_type not in BOUNDED_METHODS for member in archive.infolist()):
        raise InputError(f"{source.name} is not compressed with Deflate. Zip it again with that.")
    return archive


def damaged(source: Source) -> InputError:
    return InputError(f"{source.name} is damaged, encrypted or cut short. Make it again.")
