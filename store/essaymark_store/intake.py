"""Accepting essays. A submission is one transaction: all of it is stored, or none."""

from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from itertools import islice

import msgspec
from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection, bindparam, delete, func, insert, select, text, update

from essaymark.errors import ConflictError, InputError, TooLargeError
from essaymark.files import EssayFile, EssayRow, Rejection
from essaymark.files.table import column_label
from essaymark.records.essays import Essay, rejection_reason
from essaymark.service.protocol import Part, Receipt, RejectedRow, StoredRow
from essaymark_store import control, models, receipts, resent, runs
from essaymark_store.database import driver, encoded
from essaymark_store.names import folded
from essaymark_store.queue import Priority
from essaymark_store.results import input_columns
from essaymark_store.review import listing
from essaymark_store.review.ledger import Ledger
from essaymark_store.runs import Run
from essaymark_store.tables import administrations, essays, results
from essaymark_store.terms import Terms, open_run

Row = EssayRow | Rejection

CHUNK_ROWS = 1000
CHUNK_CHARACTERS = 2_000_000
MAX_REJECTED_ROWS = 100_000
MAX_LISTED_ROWS = 100_000
MAX_INPUT_COLUMNS = 2000

REUSED = (
    "this ID is already used for another text, prompt or base score; "
    "give it an ID of its own, or ask to replace the stored essay (--replace, ?replace=true)"
)
REPEATED = "an earlier row has this ID with another text, prompt or base score"
OTHER_WRITER = (
    "an earlier row has this ID and text, but other cells under {}; "
    "if this is another writer's essay, give it an ID of its own"
)
OTHER_CELLS = (
    "this essay is already stored, but with other cells under {}; to update them, ask to replace "
    "(--replace, ?replace=true), or if it is another writer's, give it an ID of its own"
)
DELETED = "the essay with this ID was deleted from this administration, and cannot be sent again"
RELEASED = "this administration's final scores are released, so it takes no new text"

_COPY = (
    "COPY essays (administration_id, essay_id, revision, prompt_id, base_score, columns, text) "
    "FROM STDIN (FORMAT binary)"
)
_COPY_TYPES = ("int4", "text", "int4", "text", "float8", "bytea", "text")
# Quicker to send and to plan than an array.
_LISTED_ID = text("essay_id = ANY(ARRAY(SELECT json_array_elements_text(CAST(:ids AS json))))")
_UPDATE_COLUMNS = update(essays).where(essays.c.id == bindparam("key"))
_LAST_KEY = select(func.coalesce(func.max(essays.c.id), 0))
_ENQUEUE = insert(results).from_select(
    ["run_id", "priority", "essay_key", "text_bytes"],
    select(
        bindparam("run", type_=results.c.run_id.type),
        bindparam("rank", type_=results.c.priority.type),
        essays.c.id,
        func.octet_length(essays.c.text),
    ).where(
        essays.c.administration_id == bindparam("within"),
        essays.c.id > bindparam("after"),
        # Given one bound alone, a planner without statistics would read the whole table.
        essays.c.id <= _LAST_KEY.correlate(None).scalar_subquery(),
    ),
)


def submit(
    connection: Connection,
    tenant_id: int,
    administration: str,
    rows: Iterable[Row],
    terms: Terms,
    part: Part | None = None,
) -> Receipt:
    """Store and queue the rows, in flat memory however many there are, and keep the receipt."""
    run, is_new = open_run(connection, tenant_id, administration, terms)
    number = receipts.start(connection, run, part.submission if part else None)
    intake = _Intake(connection, run, terms, Priority.BULK, number)
    unread = iter(rows)
    chunk = _next_chunk(unread)
    while chunk:
        chunk = intake.take(chunk, unread)
    file = rows.report() if isinstance(rows, EssayFile) else part.file if part else None
    receipt = intake.finish()
    remarks = _namesake_notes(connection, run) if is_new else []
    receipt = replace(receipt, file=file, notes=(*receipt.notes, *remarks))

    # An empty list that names a model or prompts prepares for essays that are sent one by one.
    preparing = not (file or part or receipt.rejected) and (terms.model or terms.prompts)
    if is_new and not preparing and not runs.total(connection, run):
        if isinstance(rows, EssayFile) and not receipt.rejected:
            raise InputError(f"{rows.table.name} holds no essays.")
        connection.execute(delete(administrations).filter_by(id=run.administration_id))
        return replace(receipt, number=None)
    # A deleted essay's ID is not to be stored again.
    rejected = [*receipt.rejected, *(part.rejected if part else ())]
    nameless = (replace(row, essay_id=None) if row.reason == DELETED else row for row in rejected)
    receipts.keep_rows(connection, run, number, nameless)
    if receipt.duplicate and not (part and part.index):
        receipts.drop_old_matches(connection, run)
    receipts.finish(connection, run, receipt, intake.updated, part)
    return receipt


def submit_one(
    connection: Connection, tenant_id: int, essay: Essay, administration: str | None, terms: Terms
) -> tuple[Run, list[str]]:
    """Store an essay that somebody is waiting for, ahead of the run's backlog. Adds any notes."""
    if reason := rejection_reason(essay):
        raise InputError(f"The essay was not accepted: {reason}.")
    if administration is None:
        name = terms.model or models.default_name(connection, tenant_id)
        model = models.named(connection, tenant_id, name)
        administration = f"single-{model.name[:100]}-{model.version[:8]}"
        if runs.find(connection, tenant_id, administration) is None:
            terms = replace(terms, model=model.name)
    run, is_new = open_run(connection, tenant_id, administration, terms)
    intake = _Intake(connection, run, terms, Priority.SINGLE)
    intake.take([EssayRow(1, essay, {})], iter(()))
    for rejected in intake.finish().rejected:
        error = ConflictError if rejected.reason in (REUSED, DELETED, RELEASED) else InputError
        raise error(f"The essay was not accepted: {rejected.reason}.")
    return run, _namesake_notes(connection, run) if is_new else []


def spelt_as_stored(connection: Connection, tenant_id: int, name: str) -> str:
    """The administration that has this name but for case and spacing, or else the name itself."""
    return (
        name if runs.find(connection, tenant_id, name) else _first_like(connection, tenant_id, name)
    )


def _first_like(connection: Connection, tenant_id: int, name: str) -> str:
    theirs = select(administrations.c.name).where(administrations.c.tenant_id == tenant_id)
    key, stored = folded(name), connection.scalars(theirs.order_by(administrations.c.id))
    return next((each for each in stored if folded(each) == key), name)


def _namesake_notes(connection: Connection, new: Run) -> list[str]:
    if (name := _first_like(connection, new.tenant_id, new.administration)) == new.administration:
        return []
    return [f"This administration is new, and separate from {name!r}, which is spelt alike."]


def _next_chunk(unread: Iterator[Row]) -> list[Row]:
    chunk, characters = [], 0
    for row in islice(unread, CHUNK_ROWS):
        chunk.append(row)
        characters += len(row.essay.text) if isinstance(row, EssayRow) else 0
        characters += sum(map(len, row.columns.values()))
        if characters > CHUNK_CHARACTERS:
            break
    return chunk


class _Known(Struct, gc=False):
    essay: Essay
    columns: dict[str, str] | None
    revision: int
    key: int | None
    """None if an earlier row of this submission brought it, or repeated it."""


class _Intake:
    def __init__(
        self, connection: Connection, run: Run, terms: Terms, priority: Priority, receipt: int = 0
    ) -> None:
        self._connection, self._run, self._priority = connection, run, priority
        self._receipt = receipt
        self._may_replace, self._by = terms.replace, terms.by
        ledger = Ledger(connection, run)
        self._model, self._prompts = ledger.model, ledger.prompts
        self._sent_prompts = terms.prompts or self._prompts
        self._released = ledger.released_at is not None
        # With the administration locked, its essays past this key are ours.
        self._last_key_before: int = connection.execute(_LAST_KEY).scalar_one()
        self._accepted = self._duplicate = self.updated = 0
        self._rejected: list[RejectedRow] = []
        self._listed: dict[str, list[StoredRow]] = {"duplicates": [], "updated": [], "replaced": []}
        self._respelt: dict[tuple[str | None, str | None], None] = {}
        self._confirmed_keys: set[int] = set()
        self._replaced_keys: list[int] = []
        self._cancelled_keys: list[int] = []
        self._columns: dict[str, str] = {}
        self._to_list: dict[str, EssayRow] = {}

    def take(self, chunk: list[Row], unread: Iterator[Row]) -> list[Row]:
        """Store a chunk. The next is read, and returned, while Postgres is busy with this one."""
        rows = [self._placed(row) for row in chunk if isinstance(row, EssayRow)]
        known = self._stored([row.essay.essay_id for row in rows])
        rows = self._recognised(rows, known)
        deleted = resent.deleted_ids(self._connection, self._run, rows)
        repeated: list[int] = []
        updates: list[dict[str, object]] = []
        with driver(self._connection).cursor() as cursor, cursor.copy(_COPY) as copy:
            copy.set_types(_COPY_TYPES)
            essay_rows = iter(rows)
            for row in chunk:
                if isinstance(row, Rejection):
                    self._reject(row.row, row.reason, row.essay_id)
                    continue
                row = next(essay_rows)
                essay, earlier = row.essay, known.get(row.essay.essay_id)
                if earlier and self._is_same(earlier.essay, essay):
                    self._take_again(row, earlier, repeated, updates)
                elif reason := self._refusal(essay, earlier, deleted):
                    self._reject(row.row, reason, essay.essay_id)
                else:
                    known[essay.essay_id] = new = self._accept(row, earlier)
                    copy.write_row(self._record(row, new.revision))
            entries = listing.entries(self._to_list.values())
        with listing.entering(self._connection, self._run, entries, all_new=not updates):
            following = _next_chunk(unread)
        if updates:
            self._connection.execute(_UPDATE_COLUMNS, updates)
        self._to_list.clear()
        self._cancelled_keys += control.cancelled_among(self._connection, self._run, repeated)
        if self._may_replace:
            self._confirmed_keys.update(repeated)
        return following

    def finish(self) -> Receipt:
        # Results are written last, since that locks the run's row, which its workers need.
        connection, run = self._connection, self._run
        notes = control.supersede(connection, run, self._replaced_keys, self._by)
        control.resume(connection, run, self._cancelled_keys)
        if self._accepted:
            place = {"run": run.id, "rank": self._priority, "within": run.administration_id}
            connection.execute(_ENQUEUE, {**place, "after": self._last_key_before})
            runs.note_growth(connection, run, self._accepted)
        if self._columns:
            self._record_columns()
        return Receipt(
            run.administration,
            self._accepted,
            self._duplicate,
            tuple(self._rejected),
            duplicates=tuple(self._listed["duplicates"]),
            updated=tuple(self._listed["updated"]),
            replaced=tuple(self._listed["replaced"]),
            notes=(*notes, *self._notes()),
            number=self._receipt,
        )

    def _notes(self) -> Iterator[str]:
        for written, meant in islice(self._respelt, receipts.MAX_NOTES):
            subject = f"Prompt {written!r} was" if written else "An essay with no prompt ID was"
            yield f"{subject} taken as {meant!r}."
        if self._cancelled_keys:
            yield f"Cancelled essays that were queued again: {len(self._cancelled_keys):,}."

    def _placed(self, row: EssayRow) -> EssayRow:
        essay = self._model.placed(row.essay, self._sent_prompts)
        essay = self._model.placed(essay, self._prompts)
        if essay is row.essay:
            return row
        self._respelt[row.essay.prompt_id, essay.prompt_id] = None
        return replace(row, essay=essay)

    def _is_same(self, stored: Essay, sent: Essay) -> bool:
        """The stored one may have come before its prompt did, and so be spelt otherwise."""
        return stored == sent or self._model.placed(stored, self._sent_prompts) == sent

    def _stored(self, ids: list[str]) -> dict[str, _Known]:
        """The latest revision under each ID, counting the earlier chunks of this submission."""
        rows = self._connection.execute(
            select(*essays.c["id", "revision", "columns"], *essays.c[Essay.__struct_fields__])
            .where(self._run.owns(essays), _LISTED_ID, ~essays.c.superseded)
            .order_by(essays.c.revision),
            {"ids": encoded(ids)},
        )
        return {
            fields[0]: _Known(
                Essay(*fields), columns, revision, key if key <= self._last_key_before else None
            )
            for key, revision, columns, *fields in rows
        }

    @cached_property
    def _held_essays(self) -> bool:
        return bool(runs.total(self._connection, self._run))

    def _recognised(self, rows: list[EssayRow], known: dict[str, _Known]) -> list[EssayRow]:
        """The rows, each under the ID that an earlier file gave it, if it came with none."""
        strangers = [row for row in rows if row.unnamed and row.essay.essay_id not in known]
        if not (strangers and self._held_essays):
            return rows
        if not (ids := resent.stored_ids(self._connection, self._run, self._receipt, strangers)):
            return rows
        known.update(self._stored(list(ids.values())))
        taken = (
            StoredRow(r.row, ids[r.essay.essay_id]) for r in strangers if r.essay.essay_id in ids
        )
        receipts.keep_rows(self._connection, self._run, self._receipt, taken)

        def renamed(row: EssayRow) -> EssayRow:
            if (essay_id := ids.get(row.essay.essay_id)) is None:
                return row
            essay = replace(row.essay, essay_id=essay_id, text=known[essay_id].essay.text)
            return replace(row, essay=essay)

        return list(map(renamed, rows))

    def _take_again(
        self, row: EssayRow, earlier: _Known, repeated: list[int], updates: list[dict[str, object]]
    ) -> None:
        """The essay is stored already, though perhaps with other cells beside it."""
        if changed := resent.changed_columns(earlier.columns, row.columns):
            names = ", ".join(map(column_label, changed[:5]))
            if self._came_earlier(earlier) or not self._may_replace:
                reason = OTHER_WRITER if self._came_earlier(earlier) else OTHER_CELLS
                self._reject(row.row, reason.format(names), row.essay.essay_id)
                return
            earlier.columns = {**(earlier.columns or {}), **row.columns}
            updates.append({"key": earlier.key, "columns": earlier.columns})
            self._note_columns(replace(row, columns=earlier.columns))
            self.updated += 1
            self._list("updated", row)
        self._duplicate += 1
        self._list("duplicates", row)
        if earlier.key is not None:
            repeated.append(earlier.key)
            earlier.key = None

    def _came_earlier(self, known: _Known) -> bool:
        return known.key is None or known.key in self._confirmed_keys

    def _refusal(self, essay: Essay, earlier: _Known | None, deleted: set[str]) -> str | None:
        if earlier and self._came_earlier(earlier):
            return REPEATED
        if self._released:
            return RELEASED
        if earlier and not self._may_replace:
            return REUSED
        if essay.essay_id in deleted:
            return DELETED
        return self._model.refusal(essay) or self._model.unlisted_prompt(essay, self._prompts)

    def _accept(self, row: EssayRow, earlier: _Known | None) -> _Known:
        self._accepted += 1
        self._note_columns(row)
        if earlier is None or earlier.key is None:
            return _Known(row.essay, row.columns, 1, None)
        self._replaced_keys.append(earlier.key)
        self._list("replaced", row)
        return _Known(row.essay, row.columns, earlier.revision + 1, None)

    def _note_columns(self, row: EssayRow) -> None:
        self._to_list[row.essay.essay_id] = row
        self._columns.update(row.columns)
        _check_width(self._columns)

    def _list(self, outcome: str, row: EssayRow) -> None:
        if len(listed := self._listed[outcome]) < MAX_LISTED_ROWS:
            listed.append(StoredRow(row.row, row.essay.essay_id))

    def _record(self, row: EssayRow, revision: int) -> tuple[object, ...]:
        essay = row.essay
        columns = msgspec.json.encode(row.columns) if row.columns else None
        place = (self._run.administration_id, essay.essay_id, revision)
        return (*place, essay.prompt_id, essay.base_score, columns, essay.text)

    def _reject(self, row: int, reason: str, essay_id: str) -> None:
        self._rejected.append(RejectedRow(row, reason, essay_id or None))
        if len(self._rejected) > MAX_REJECTED_ROWS:
            first = self._rejected[0]
            raise InputError(
                f"Over {MAX_REJECTED_ROWS:,} rows cannot be used, so none was stored. "
                f"The first is row {first.row}: {first.reason}."
            )

    def _record_columns(self) -> None:
        before = input_columns(self._connection, self._run)
        names = list(dict.fromkeys([*before, *self._columns]))
        _check_width(names)
        if names != before:
            ours = update(administrations).filter_by(id=self._run.administration_id)
            self._connection.execute(ours.values(input_columns=names))


def _check_width(columns: Collection[str]) -> None:
    if len(columns) > MAX_INPUT_COLUMNS:
        raise TooLargeError(
            f"An administration may pass through {MAX_INPUT_COLUMNS:,} columns; leave some out."
        )
