"""Any number of essays as requests of a modest size."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import asdict

from essaymark.essays import Essay, rejection_reason
from essaymark.protocol import RejectedRow

if TYPE_CHECKING:
    from essaymark.files import EssayRow

BATCH_ESSAYS = 1000
BATCH_BYTES = 3_000_000


class Batch(Struct):
    rows: list[int] = []
    """Each essay's place in the whole submission, from 1."""
    essays: list[Raw] = []
    size: int = 0


def batches(essays: "Iterable[Essay | EssayRow]") -> Iterator[Batch | RejectedRow]:
    """Batches, and each essay that JSON could not even carry or the service would not take."""
    batch = Batch()
    for row, item in enumerate(essays, 1):
        essay, columns = (item, {}) if isinstance(item, Essay) else (item.essay, item.columns)
        if reason := rejection_reason(essay):
            yield RejectedRow(row, reason, essay.essay_id)
            continue
        encoded = msgspec.json.encode({**asdict(essay), "columns": columns})
        if batch.rows and (
            len(batch.rows) == BATCH_ESSAYS or batch.size + len(encoded) > BATCH_BYTES
        ):
            yield batch
            batch = Batch()
        batch.rows.append(row)
        batch.essays.append(Raw(encoded))
        batch.size += len(encoded)
    if batch.rows:
        yield batch
