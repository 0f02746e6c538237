"""Any number of essays as requests of a modest size."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count
from typing import TYPE_CHECKING, TypeAlias
from uuid import uuid4

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import asdict
from msgspec.structs import replace as changed

from essaymark.records.essays import Essay
from essaymark.service.protocol import Part, Receipt, RejectedRow

if TYPE_CHECKING:
    from essaymark.files import EssayRow, Rejection

BATCH_ROWS = 1000
BATCH_BYTES = 3_000_000

Sendable: TypeAlias = "Iterable[Essay | EssayRow | Rejection]"


class Batch(Struct):
    rows: "list[EssayRow | Rejection]" = []
    essays: list[Raw] = []
    sent: list[int] = []
    unnamed: list[int] = []
    rejected: list[RejectedRow] = []
    """The rows that JSON could not even carry, or that the service would not take."""
    size: int = 0


def send(
    essays: Sendable, replace: bool, post: Callable[[list[Raw], Part], Receipt]
) -> "Iterator[tuple[list[EssayRow | Rejection], Receipt]]":
    """Each batch's rows, with their receipt. The service keeps one receipt for them all."""
    from essaymark import files

    rows = _numbered(essays)
    submission, indices = uuid4(), count()
    unrecorded: list[RejectedRow] = []
    # The service sees a batch at a time, and would let a row replace an earlier one of its list.
    for batch in _batches(files.reject_reused_ids(rows) if replace else rows):
        part = Part(
            submission=submission,
            index=next(indices),
            rows=tuple(batch.sent),
            unnamed=tuple(batch.unnamed),
            file=essays.report() if isinstance(essays, files.EssayFile) else None,
        )
        receipt = post(batch.essays, part)
        unrecorded += batch.rejected
        # Until an essay is accepted there is no administration to keep them in.
        if receipt.number is None:
            unrecorded += receipt.rejected
        while unrecorded and receipt.number is not None:
            rejected, unrecorded = tuple(unrecorded[:BATCH_ROWS]), unrecorded[BATCH_ROWS:]
            post([], Part(submission=submission, index=next(indices), rejected=rejected))
        rejections = sorted([*batch.rejected, *receipt.rejected], key=lambda each: each.row)
        yield batch.rows, changed(receipt, rejected=tuple(rejections))


def combined(administration: str, receipts: Sequence[Receipt]) -> Receipt:
    if not receipts:
        return Receipt(administration, 0, 0, ())
    lists = {
        name: tuple(row for receipt in receipts for row in getattr(receipt, name))
        for name in ("rejected", "duplicates", "updated", "replaced")
    }
    return changed(
        receipts[-1],
        accepted=sum(receipt.accepted for receipt in receipts),
        duplicate=sum(receipt.duplicate for receipt in receipts),
        notes=tuple(dict.fromkeys(note for receipt in receipts for note in receipt.notes)),
        **lists,
    )


def _numbered(essays: Sendable) -> "Iterator[EssayRow | Rejection]":
    from essaymark.files import EssayFile, EssayRow, checked

    if isinstance(essays, EssayFile):
        return iter(essays)
    rows = (EssayRow(n, e, {}) if isinstance(e, Essay) else e for n, e in enumerate(essays, 1))
    return (checked(row) if isinstance(row, EssayRow) else row for row in rows)


def _batches(rows: "Iterable[EssayRow | Rejection]") -> Iterator[Batch]:
    from essaymark.files import Rejection

    batch = Batch()
    for row in rows:
        if len(batch.rows) == BATCH_ROWS or batch.size > BATCH_BYTES:
            yield batch
            batch = Batch()
        batch.rows.append(row)
        if isinstance(row, Rejection):
            batch.rejected.append(RejectedRow(row.row, row.reason, row.essay_id))
            batch.size += len(row.reason) + sum(map(len, row.columns.values()))
            continue
        encoded = msgspec.json.encode({**asdict(row.essay), "columns": row.columns})
        batch.essays.append(Raw(encoded))
        batch.sent.append(row.row)
        batch.unnamed += [row.row] * row.unnamed
        batch.size += len(encoded)
    if batch.rows:
        yield batch
