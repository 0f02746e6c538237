"""What became of each submission, kept with its administration."""

from collections.abc import Iterable, Sequence
from datetime import timedelta
from pathlib import PurePosixPath
from uuid import UUID

import msgspec
from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, delete, func, select, tuple_, update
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
from essaymark_store.database import AnyRow, among, encoded, insert_rows, paged
from essaymark_store.runs import Run
from essaymark_store.tables import receipt_rows, receipts

MAX_NOTES = 100
ROWS_PER_CURSOR = 2**31
LONGEST_SUBMISSION = timedelta(days=1)

# A row that was found to be a stored essay may then be rejected for its other cells.
_KEEP_REASON = """ON CONFLICT (administration_id, receipt, row)
DO UPDATE SET reason = coalesce(receipt_rows.reason, excluded.reason)"""
_REJECTED = select(func.count(receipt_rows.c.reason)).where(
    receipt_rows.c.administration_id == receipts.c.administration_id,
    receipt_rows.c.receipt == receipts.c.number,
)
_RECEIPTS = select(receipts, _REJECTED.scalar_subquery().label("rejected"))


class Remarks(Struct, frozen=True, omit_defaults=True):
    file: FileReport | None = None
    notes: tuple[str, ...] = ()


_remarks = msgspec.json.Decoder(Remarks).decode


def start(connection: Connection, run: Run, submission: UUID | None) -> int:
    """The number of a new receipt, or of the one that an earlier part began. Hold the lock."""
    ours = run.owns(receipts)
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
    place = {"administration_id": run.administration_id, "receipt": number}
    by_row = {}
    for row in rows:
        texts = {"essay_id": row.essay_id, "reason": getattr(row, "reason", None)}
        storable = {name: text and text.replace("\0", "") for name, text in texts.items()}
        by_row[row.row] = {**place, "row": row.row, **storable}
    insert_rows(connection, receipt_rows, list(by_row.values()), _KEEP_REASON)


def drop_old_matches(connection: Connection, run: Run) -> None:
    """Which essay a row was found to be matters only until its submission is whole."""
    old = select(func.max(receipts.c.number)).where(
        run.owns(receipts),
        receipts.c.received_at < func.now() - LONGEST_SUBMISSION,
    )
    kept = receipt_rows.c
    spent = kept.receipt <= old.scalar_subquery(), kept.reason.is_(None)
    connection.execute(delete(receipt_rows).where(run.owns(receipt_rows), *spent))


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
            remarks=encoded(Remarks(receipt.file or earlier.file, notes)),
        )
    )


def page(
    connection: Connection, run: Run, before: int | None = None, limit: int = 100
) -> ReceiptPage:
    """The newest first."""
    query = _RECEIPTS.where(run.owns(receipts))
    if before is not None:
        query = query.where(receipts.c.number < min(before, ROWS_PER_CURSOR - 1))
    found, more = paged(connection, query.order_by(receipts.c.number.desc()), limit)
    return ReceiptPage(tuple(map(_kept, found)), str(found[-1].number) if more else None)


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
        run.owns(receipt_rows), kept.reason.is_not(None)
    )
    if number is not None:
        query = query.where(kept.receipt == numbered(connection, run, number).number)
    if after is not None:
        query = query.where(tuple_(kept.receipt, kept.row) > divmod(after, ROWS_PER_CURSOR))
    found, more = paged(connection, query.order_by(kept.receipt, kept.row), limit)
    theirs = select(receipts.c.number, receipts.c.remarks).where(
        run.owns(receipts),
        among(receipts.c.number, {row.receipt for row in found}),
    )
    files = {each: _remarks(stored).file for each, stored in connection.execute(theirs)}
    names = {each: file.name for each, file in files.items() if file}
    rows = tuple(KeptRejection(each, names.get(each), *rest) for each, *rest in found)
    cursor = str(rows[-1].receipt * ROWS_PER_CURSOR + rows[-1].row) if more else None
    return RejectionPage(rows, cursor)


def forget(connection: Connection, run: Run, essay_ids: Sequence[str]) -> None:
    """A deleted essay's ID does not stay behind in a receipt."""
    ours = run.owns(receipt_rows)
    theirs = among(receipt_rows.c.essay_id, essay_ids)
    connection.execute(delete(receipt_rows).where(ours, theirs, receipt_rows.c.reason.is_(None)))
    # The reason may name the essay's file.
    forgotten = {"essay_id": None, "reason": "its essay has since been deleted"}
    connection.execute(update(receipt_rows).where(ours, theirs).values(forgotten))
    names = set(essay_ids)
    its_receipts = select(receipts.c.number, receipts.c.remarks).where(
        run.owns(receipts), receipts.c.remarks != "{}"
    )
    for number, stored in connection.execute(its_receipts).all():
        before = _remarks(stored)
        file = before.file
        if file and file.text is None and PurePosixPath(file.name).stem in names:
            file = None
        notes = tuple(n for n in before.notes if not any(repr(name) in n for name in names))
        if (after := Remarks(file, notes)) != before:
            kept = update(receipts).where(*_one(run, number))
            connection.execute(kept.values(remarks=encoded(after)))


def _one(run: Run, number: int | None) -> tuple[ColumnElement[bool], ...]:
    return run.owns(receipts), receipts.c.number == number


def _kept(row: AnyRow) -> KeptReceipt:
    remarks = _remarks(row.remarks)
    counts = row.accepted, row.duplicate, row.updated, row.rejected
    return KeptReceipt(row.number, row.received_at, *counts, remarks.file, remarks.notes)
