"""A pack: a folder of pair counts, extractions or both, each one file with its own version."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

from msgspec import Struct

from essaymark.association import PAIRS_FILE, PairCounts, PairSummary, read_summary
from essaymark.errors import ConflictError, KnowledgeError
from essaymark.facts import EXTRACTIONS_FILE, Extractions, open_indexed

STARTER = Path(__file__).parent.parent / "starter"

Kind = Literal["pairs", "facts"]
FILES: dict[Kind, str] = {"pairs": PAIRS_FILE, "facts": EXTRACTIONS_FILE}


@dataclass(frozen=True)
class Knowledge:
    pairs: PairCounts | None = None
    extractions: Extractions | None = None


class KnowledgeVersion(Struct, frozen=True, omit_defaults=True):
    kind: Kind
    version: str
    size: int
    """Pairs, or extractions."""
    words: int | None = None
    paragraphs: int | None = None
    pruned: bool | None = None
    loaded_at: datetime | None = None

    @classmethod
    def of_pairs(cls, held: PairSummary, loaded_at: datetime | None = None) -> "KnowledgeVersion":
        details = held.words, held.paragraphs, held.pruned
        return cls("pairs", held.version, held.pairs, *details, loaded_at)

    @classmethod
    def of_file(cls, kind: Kind, path: Path) -> "KnowledgeVersion":
        if kind == "pairs":
            return cls.of_pairs(read_summary(path))
        extractions = Extractions.open(path)
        return cls(kind, extractions.version, len(extractions))


def pack_folder(path: Path | str | None = None) -> Path:
    """The folder of a pack that exists; None is the starter."""
    folder = STARTER if path is None else Path(path)
    if not any((folder / name).is_file() for name in FILES.values()):
        raise KnowledgeError(
            f"{folder} is not a knowledge pack, which is a folder that holds {PAIRS_FILE} or "
            f"{EXTRACTIONS_FILE}. `essaymark knowledge build` makes one, or finishes one that "
            "was interrupted."
        )
    return folder


def pack_versions(path: Path) -> list[KnowledgeVersion]:
    files = {kind: pack_folder(path) / name for kind, name in FILES.items()}
    return [KnowledgeVersion.of_file(kind, file) for kind, file in files.items() if file.exists()]


def open_pack(path: Path | str | None = None) -> Knowledge:
    folder = pack_folder(path)
    pairs, extractions = folder / PAIRS_FILE, folder / EXTRACTIONS_FILE
    return Knowledge(
        PairCounts.open(pairs) if pairs.exists() else None,
        open_indexed(extractions) if extractions.exists() else None,
    )


@contextmanager
def locked_pack(path: Path) -> Iterator[None]:
    """The sole right to change a pack, whose folder is made if need be. Readers need no lock."""
    from filelock import FileLock, Timeout  # A slow import, which scoring does not need.

    path.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(path / ".lock").acquire(blocking=False)
    except Timeout as error:
        raise ConflictError(f"Another command is changing {path}; wait for it to end.") from error
    with held:
        yield
