"""Concerns about a writer's welfare. Any reader may raise one; only an admin closes it."""

from sqlalchemy import Connection, distinct, func, select, update

from essaymark.errors import ConflictError
from essaymark.service.review.documents import Concern
from essaymark_store import events
from essaymark_store.names import checked_note
from essaymark_store.review import assignments, history, standings
from essaymark_store.review.ledger import Ledger
from essaymark_store.runs import Run
from essaymark_store.tables import OPEN, administrations, concerns, essays
from essaymark_store.tenants import Caller


def of(connection: Connection, run: Run) -> list[Concern]:
    return history.concerns(connection, run.owns(essays))


def open_in(connection: Connection, tenant_id: int) -> dict[str, int]:
    """The administrations that have open concerns, each with the number of essays concerned."""
    query = (
        select(administrations.c.name, func.count(distinct(concerns.c.essay_key)))
        .join_from(concerns, administrations, administrations.c.id == concerns.c.administration_id)
        .where(OPEN, administrations.c.tenant_id == tenant_id)
        .group_by(administrations.c.id)
        .order_by(administrations.c.id.desc())
    )
    return dict(connection.execute(query).all())


def report(
    connection: Connection, run: Run, key: Caller, essay_id: str, note: str | None
) -> Concern:
    """Never refused for an ended hold, a voided rating or a replaced text."""
    note = checked_note(note, "note")
    ledger = Ledger.current(connection, run)
    essay = assignments.known_to(ledger, key, essay_id)
    theirs = (concerns.c.essay_key == essay.id) & (concerns.c.raised_by == key.name)
    same = OPEN & theirs & concerns.c.note.is_not_distinct_from(note)
    if not history.concerns(connection, same):
        standings.open_concern(ledger, essay.id, essay_id, key.name, note)
        standings.refresh(ledger, {essay.id: None})
        events.record(connection, ledger.run, "essay.welfare", [essay.id])
    return history.concerns(connection, same)[0]


def close(
    connection: Connection, run: Run, essay_id: str, note: str, by: str, through: int | None = None
) -> list[Concern]:
    """Close the essay's open concerns, or those up to the number that the admin has seen."""
    checked_note(note, "note on what was done", required=True)
    ledger = Ledger.current(connection, run)
    ledger.essay(essay_id)
    closing = update(concerns).where(
        OPEN,
        run.owns(concerns),
        concerns.c.essay_key == essays.c.id,
        essays.c.essay_id == essay_id,
    )
    if through is not None:
        closing = closing.where(concerns.c.number <= through)
    closed = {"closed_at": func.clock_timestamp(), "closed_by": by, "closing_note": note.strip()}
    keys = connection.scalars(closing.values(closed).returning(concerns.c.essay_key)).all()
    if not keys:
        raise ConflictError(f"Essay {essay_id!r} has no open concern.")
    standings.refresh(ledger, dict.fromkeys(keys))
    return history.concerns(connection, run.owns(essays), essays.c.essay_id == essay_id)
