"""What became of each submission, kept with its administration."""

from collections.abc import Iterable, Sequence
from datetime import timedelta
from pathlib import PurePosixPath
from typing import Any
from uuid import UUID

import msgspec
from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import ColumnElement, Connection, Row, delete, func, select, text, tuple_, update
from sqlalchemy.dialects.postgresql import insert

from essaymark.errors import NotFoundError
from essaymark.service.protocol import (
    FileReport,
    KeptReceipt,
    KeptRejection,
    Part,
    Receipt,
    ReceiptPage,
    RejectedRow,
    RejectionPage,
    StoredRow,
)
from essaymark_store.database import among
from essaymark_store.runs import Run
from essaymark_store.tables import receipt_rows, receipts

MAX_NOTES = 100
ROWS_PER_CURSOR = 2**31
LONGEST_SUBMISSION = timedelta(days=1)

# A row that was found to be a stored essay may then be rejected for its other cells.
_KEEP_ROWS = text("""
INSERT INTO receipt_rows (administration_id, receipt, row, essay_id, reason)
SELECT :administration, :receipt, *
FROM unnest(CAST(:rows AS int[]), CAST(:essay_ids AS text[]), CAST(:reasons AS text[]))
ON CONFLICT (administration_id, receipt, row)
DO UPDATE SET reason = coalesce(receipt_rows.reason, excluded.reason)
""")


class Remarks(Struct, frozen=True, omit_defaults=True):
    file: FileReport | None = None
    notes: tuple[str, ...] = ()


def start(connection: Connection, run: Run, submission: UUID | None) -> int:
    """The number of a new receipt, or of the one that an earlier part began. Hold the lock."""
    ours = receipts.c.administration_id == run.administration_id
    if submission is not None:
        begun = select(receipts.c.number).where(ours, receipts.c.submission == submission)
        if (number := connection.scalar(begun)) is not None:
            return number
    following = select(func.coalesce(func.max(receipts.c.number), 0) + 1).where(ours)
    new = insert(receipts).values(
        administration_id=run.administration_id,
        number=following.scalar_subquery(),
        submission=submission,
    )
    return connection.execute(new.returning(receipts.c.number)).scalar_one()


def keep_rows(
    connection: Connection, run: Run, number: int, rows: Iterable[RejectedRow | StoredRow]
) -> None:
    by_row = {row.row: row for row in rows}
    if not by_row:
        return
    reasons = (row.reason if isinstance(row, RejectedRow) else None for row in by_row.values())
    arguments = {
        "administration": run.administration_id,
        "receipt": number,
        "rows": list(by_row),
        "essay_ids": [row.essay_id and row.essay_id.replace("\0", "") for row in by_row.values()],
        "reasons": [reason and reason.replace("\0", "") for reason in reasons],
    }
    connection.execute(_KEEP_ROWS, arguments)


def drop_old_matches(connection: Connection, run: Run) -> None:
    """Which essay a row was found to be matters only until its submission is whole."""
    old = select(func.max(receipts.c.number)).where(
        receipts.c.administration_id == run.administration_id,
        receipts.c.received_at < func.now() - LONGEST_SUBMISSION,
    )
    kept = receipt_rows.c
    ours = kept.administration_id == run.administration_id
    spent = kept.receipt <= old.scalar_subquery(), kept.reason.is_(None)
    connection.execute(delete(receipt_rows).where(ours, *spent))


def finish(
    connection: Connection, run: Run, receipt: Receipt, updated: int, part: Part | None
) -> None:
    """Add the counts, unless this part has been counted and only its reply was lost."""
    index = part.index if part else 0
    uncounted = (*_one(run, receipt.number), receipts.c.last_part < index)
    earlier = Remarks()
    if index and (stored := connection.scalar(select(receipts.c.remarks).where(*uncounted))):
        earlier = _remarks(stored)
    notes = tuple(dict.fromkeys([*earlier.notes, *receipt.notes]))[:MAX_NOTES]
    connection.execute(
        update(receipts)
        .where(*uncounted)
        .values(
            accepted=receipts.c.accepted + receipt.accepted,
            duplicate=receipts.c.duplicate + receipt.duplicate,
            updated=receipts.c.updated + updated,
            last_part=index,
            remarks=msgspec.json.encode(Remarks(receipt.file or earlier.file, notes)).decode(),
        )
    )


def page(connection: Connection, run: Run, before: int | None, limit: int) -> ReceiptPage:
    """The newest first."""
    query = _RECEIPTS.where(receipts.c.administration_id == run.administration_id)
    if before is not None:
        query = query.where(receipts.c.number < min(before, ROWS_PER_CURSOR - 1))
    found = connection.execute(query.order_by(receipts.c.number.desc()).limit(limit + 1)).all()
    cursor = str(found[limit - 1].number) if len(found) > limit else None
    return ReceiptPage(tuple(map(_kept, found[:limit])), cursor)


def numbered(connection: Connection, run: Run, number: int) -> KeptReceipt:
    if row := connection.execute(_RECEIPTS.where(*_one(run, number))).first():
        return _kept(row)
    raise NotFoundError(f"{run.administration!r} has no receipt {number}.")


def rejected(
    connection: Connection, run: Run, number: int | None, after: int | None, limit: int
) -> RejectionPage:
    """By receipt and then by row."""
    kept = receipt_rows.c
    query = select(kept.receipt, kept.row, kept.essay_id, kept.reason).where(
        kept.administration_id == run.administration_id, kept.reason.is_not(None)
    )
    if number is not None:
        query = query.where(kept.receipt == numbered(connection, run, number).number)
    if after is not None:
        query = query.where(tuple_(kept.receipt, kept.row) > divmod(after, ROWS_PER_CURSOR))
    found = connection.execute(query.order_by(kept.receipt, kept.row).limit(limit + 1)).all()
    theirs = select(receipts.c.number, receipts.c.remarks).where(
        receipts.c.administration_id == run.administration_id,
        among(receipts.c.number, {row.receipt for row in found}),
    )
    files = {each: _remarks(stored).file for each, stored in connection.execute(theirs)}
    names = {each: file.name for each, file in files.items() if file}
    rows = tuple(KeptRejection(each, names.get(each), *rest) for each, *rest in found[:limit])
    cursor = str(rows[-1].receipt * ROWS_PER_CURSOR + rows[-1].row) if found[limit:] else None
    return RejectionPage(rows, cursor)


def forget(connection: Connection, run: Run, essay_ids: Sequence[str]) -> None:
    """A deleted essay's ID does not stay behind in a receipt."""
    ours = receipt_rows.c.administration_id == run.administration_id
    theirs = among(receipt_rows.c.essay_id, essay_ids)
    connection.execute(delete(receipt_rows).where(ours, theirs, receipt_rows.c.reason.is_(None)))
    # The reason may name the essay's file.
    forgotten = {"essay_id": None, "reason": "its essay has since been deleted"}
    connection.execute(update(receipt_rows).where(ours, theirs).values(forgotten))
    names = set(essay_ids)
    its_receipts = select(receipts.c.number, receipts.c.remarks).where(
        receipts.c.administration_id == run.administration_id, receipts.c.remarks != "{}"
    )
    for number, stored in connection.execute(its_receipts).all():
        before = after = _remarks(stored)
        if (
            before.file
            and before.file.text is None
            and PurePosixPath(before.file.name).stem in names
        ):
            after = replace(after, file=None)
        notes = tuple(
            note for note in before.notes if not any(repr(name) in note for name in names)
        )
        if (after := replace(after, notes=notes)) != before:
            remarks = msgspec.json.encode(after).decode()
            connection.execute(update(receipts).where(*_one(run, number)).values(remarks=remarks))


_RECEIPTS = select(
    receipts,
    select(func.count(receipt_rows.c.reason))
    .where(
        receipt_rows.c.administration_id == receipts.c.administration_id,
        receipt_rows.c.receipt == receipts.c.number,
    )
    .scalar_subquery()
    .label("rejected"),
)


def _one(run: Run, number: int | None) -> tuple[ColumnElement[bool], ...]:
    return receipts.c.administration_id == run.administration_id, receipts.c.number == number


def _remarks(stored: str) -> Remarks:
    return msgspec.json.decode(stored, type=Remarks)


def _kept(row: Row[*tuple[Any, ...]]) -> KeptReceipt:
    remarks = _remarks(row.remarks)
    counts = row.accepted, row.duplicate, row.updated, row.rejected
    return KeptReceipt(row.number, row.received_at, *counts, remarks.file, remarks.notes)
