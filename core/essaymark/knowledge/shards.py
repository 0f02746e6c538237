"""A corpus cut into pieces of even size, which any process can pick up."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
from backports import zstd
from msgspec import Struct

from essaymark.knowledge.corpus import Document, read_file
from essaymark.records.essays import MAX_ESSAY_CHARACTERS
from essaymark.system.atomic import replacing
from essaymark.system.processes import Progress, batches_by_size

SHARD_CHARACTERS = 2_000_000
MAX_PARAGRAPH_CHARACTERS = MAX_ESSAY_CHARACTERS
"""A paragraph's pairs grow with the square of its length, so a longer one is left out."""


class Sharded(Struct):
    files: int
    shards: int = 0
    characters: int = 0
    paragraphs_left_out: int = 0


def write_shards(files: Sequence[Path], folder: Path, progress: Progress) -> Sharded:
    """Reads the whole corpus before any long work, so that a faulty file is reported early."""
    record = folder / "sharded.json"
    if record.exists():
        return msgspec.json.decode(record.read_bytes(), type=Sharded)
    folder.mkdir(parents=True, exist_ok=True)
    sharded = Sharded(len(files))
    corpus = _documents(files, sharded, progress)
    for documents in batches_by_size(corpus, lambda d: len(d.title + d.text), SHARD_CHARACTERS):
        path = folder / str(sharded.shards)
        if not path.exists():
            with replacing(path) as temporary:
                temporary.write_bytes(zstd.compress(msgspec.msgpack.encode(documents), level=-1))
        sharded.shards += 1
        progress("Cutting shards", sharded.shards, None)
    progress("Cutting shards", sharded.shards, sharded.shards)
    with replacing(record) as temporary:
        temporary.write_bytes(msgspec.json.encode(sharded))
    return sharded


def read_shard(folder: Path, number: int) -> list[Document]:
    packed = (folder / str(number)).read_bytes()
    return msgspec.msgpack.decode(zstd.decompress(packed), type=list[Document])


def _documents(files: Sequence[Path], sharded: Sharded, progress: Progress) -> Iterator[Document]:
    for done, file in enumerate(files):
        progress("Reading files", done, len(files))
        for title, text in read_file(file):
            paragraphs = text.split("\n")
            kept = [line for line in paragraphs if len(line) <= MAX_PARAGRAPH_CHARACTERS]
            sharded.paragraphs_left_out += len(paragraphs) - len(kept)
            sharded.characters += sum(map(len, kept))
            if any(kept):
                yield Document(title, "\n".join(kept))
    progress("Reading files", len(files), len(files))
