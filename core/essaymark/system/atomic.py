"""Writing that either finishes or leaves no trace."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A place to write a file or folder, which takes the name `path` if the block ends well."""
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=path.parent) as folder:
        temporary = Path(folder) / path.name
        yield temporary
        # Without this a power cut could leave the new name on an empty file.
        for written in temporary.iterdir() if temporary.is_dir() else [temporary]:
            with written.open("r+b") as file:  # Windows syncs only what is open for writing.
                os.fsync(file.fileno())
        temporary.replace(path)
