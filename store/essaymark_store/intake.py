"""Accepting essays. A submission is one transaction: all of it is stored, or none."""

from collections.abc import Iterable, Iterator
from itertools import islice

import msgspec
from msgspec import Struct
from sqlalchemy import Connection, bindparam, func, insert, select, update

from essaymark.errors import ConflictError, InputError, TooLargeError
from essaymark.essays import Essay, rejection_reason
from essaymark.files import EssayRow, Rejection
from essaymark.protocol import Receipt, RejectedRow
from essaymark_store import control, models, runs, tombstones
from essaymark_store.database import among, driver
from essaymark_store.queue import Priority
from essaymark_store.runs import Run
from essaymark_store.tables import administrations, essays, results
from essaymark_store.terms import Terms, open_run

Row = EssayRow | Rejection

CHUNK_ROWS = 1000
CHUNK_CHARACTERS = 2_000_000
MAX_REJECTED_ROWS = 100_000
MAX_INPUT_COLUMNS = 2000

REUSED = (
    "this ID is already used for another text, prompt or base score; "
    "give it an ID of its own, or ask to replace the stored essay (--replace, ?replace=true)"
)
REPEATED = "an earlier row has this ID with another text, prompt or base score"
DELETED = "the essay with this ID was deleted from this administration, and cannot be sent again"

_COPY = (
    "COPY essays (administration_id, essay_id, revision, prompt_id, base_score, columns, text) "
    "FROM STDIN (FORMAT binary)"
)
_COPY_TYPES = ("int4", "text", "int4", "text", "float8", "bytea", "text")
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
    connection: Connection, tenant_id: int, administration: str, rows: Iterable[Row], terms: Terms
) -> Receipt:
    """Store and queue the rows, in flat memory however many there are."""
    run = open_run(connection, tenant_id, administration, terms)
    intake = _Intake(connection, run, terms, Priority.BULK)
    unread = iter(rows)
    chunk = _next_chunk(unread)
    while chunk:
        chunk = intake.take(chunk, unread)
    return intake.finish()


def submit_one(
    connection: Connection, tenant_id: int, essay: Essay, administration: str | None, terms: Terms
) -> Run:
    """Store an essay that somebody is waiting for: it goes ahead of the run's backlog."""
    if reason := rejection_reason(essay):
        raise InputError(f"The essay was not accepted: {reason}.")
    if administration is None:
        name = terms.model or models.default_name(connection, tenant_id)
        model = models.named(connection, tenant_id, name)
        administration = f"single-{model.name[:100]}-{model.version[:8]}"
        if runs.find(connection, tenant_id, administration) is None:
            terms = msgspec.structs.replace(terms, model=model.name)
    run = open_run(connection, tenant_id, administration, terms)
    intake = _Intake(connection, run, terms, Priority.SINGLE)
    intake.take([EssayRow(1, essay, {})], iter(()))
    for rejected in intake.finish().rejected:
        error = ConflictError if rejected.reason in (REUSED, DELETED) else InputError
        raise error(f"The essay was not accepted: {rejected.reason}.")
    return run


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
    revision: int
    key: int | None
    """None if an earlier row of this submission brought it."""


class _Intake:
    def __init__(self, connection: Connection, run: Run, terms: Terms, priority: Priority) -> None:
        self._connection, self._run, self._priority = connection, run, priority
        self._may_replace = terms.replace
        self._model = models.card(connection, run.pins.model)
        # With the administration locked, its essays past this key are ours.
        self._last_key_before: int = connection.execute(_LAST_KEY).scalar_one()
        self._accepted = self._duplicate = 0
        self._rejected: list[RejectedRow] = []
        self._confirmed_keys: set[int] = set()
        self._replaced_keys: list[int] = []
        self._cancelled_keys: list[int] = []
        self._columns: dict[str, str] = {}

    def take(self, chunk: list[Row], unread: Iterator[Row]) -> list[Row]:
        """Store a chunk. The next is read, and returned, while Postgres is busy with this one."""
        ids = [row.essay.essay_id for row in chunk if isinstance(row, EssayRow)]
        known = self._stored(ids)
        deleted = tombstones.find(self._connection, self._run, ids)
        resent: list[int] = []
        with driver(self._connection).cursor() as cursor, cursor.copy(_COPY) as copy:
            copy.set_types(_COPY_TYPES)
            for row in chunk:
                if isinstance(row, Rejection):
                    self._reject(row.row, row.reason, row.essay_id)
                    continue
                essay = row.essay
                earlier = known.get(essay.essay_id)
                if earlier and earlier.essay == essay:
                    self._duplicate += 1
                    if earlier.key is not None:
                        resent.append(earlier.key)
                        earlier.key = None
                elif reason := self._refusal(essay, earlier, deleted):
                    self._reject(row.row, reason, essay.essay_id)
                else:
                    known[essay.essay_id] = new = self._accept(row, earlier)
                    copy.write_row(self._record(row, new.revision))
            following = _next_chunk(unread)
        self._cancelled_keys += control.cancelled_among(self._connection, self._run, resent)
        if self._may_replace:
            self._confirmed_keys.update(resent)
        return following

    def finish(self) -> Receipt:
        # Results are written last, since that locks the run's row, which its workers need.
        connection, run = self._connection, self._run
        control.supersede(connection, run, self._replaced_keys)
        control.resume(connection, run, self._cancelled_keys)
        if self._accepted:
            place = {"run": run.id, "rank": self._priority, "within": run.administration_id}
            connection.execute(_ENQUEUE, {**place, "after": self._last_key_before})
            runs.note_growth(connection, run, self._accepted)
        if self._columns:
            self._record_columns()
        return Receipt(run.administration, self._accepted, self._duplicate, tuple(self._rejected))

    def _stored(self, ids: list[str]) -> dict[str, _Known]:
        """The latest revision under each ID, counting the earlier chunks of this submission."""
        content = (essays.c[name] for name in Essay.__struct_fields__)
        rows = self._connection.execute(
            select(essays.c.id, essays.c.revision, *content)
            .where(essays.c.administration_id == self._run.administration_id)
            .where(among(essays.c.essay_id, ids), ~essays.c.superseded)
            .order_by(essays.c.revision)
        )
        return {
            fields[0]: _Known(
                Essay(*fields), revision, key if key <= self._last_key_before else None
            )
            for key, revision, *fields in rows
        }

    def _refusal(self, essay: Essay, earlier: _Known | None, deleted: set[str]) -> str | None:
        if earlier and (earlier.key is None or earlier.key in self._confirmed_keys):
            return REPEATED
        if earlier and not self._may_replace:
            return REUSED
        return DELETED if essay.essay_id in deleted else self._model.refusal(essay)

    def _accept(self, row: EssayRow, earlier: _Known | None) -> _Known:
        self._accepted += 1
        self._columns.update(row.columns)
        if len(self._columns) > MAX_INPUT_COLUMNS:
            raise _too_many_columns()
        if earlier is None or earlier.key is None:
            return _Known(row.essay, 1, None)
        self._replaced_keys.append(earlier.key)
        return _Known(row.essay, earlier.revision + 1, None)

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
        ours = administrations.c.id == self._run.administration_id
        before = self._connection.scalar(select(administrations.c.input_columns).where(ours))
        names = list(dict.fromkeys([*(before or ()), *self._columns]))
        if len(names) > MAX_INPUT_COLUMNS:
            raise _too_many_columns()
        if names != before:
            self._connection.execute(
                update(administrations).where(ours).values(input_columns=names)
            )


def _too_many_columns() -> TooLargeError:
    return TooLargeError(
        f"An administration may pass through {MAX_INPUT_COLUMNS:,} columns; leave some out."
    )
