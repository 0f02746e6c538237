"""Each tenant's feed of events.

An event is recorded in the transaction that causes it, with no position. Once it has committed,
`publish` gives it the next position in its tenant's feed. Publishers take turns, so positions
become visible in order whichever transaction commits first, and no writer waits for another.

A position is at least the time in microseconds. A database restored from a backup therefore goes
on above every cursor that was given out since, where a counter would give those out again.

An event holds internal numbers, not IDs, and is deleted with its essay or run.
`administration.finished` is recorded by a trigger on `runs`, since so much can end a wave.
"""

from collections.abc import Collection

from msgspec.structs import replace
from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    func,
    literal_column,
    select,
    text,
)
from sqlalchemy.dialects.postgresql import insert

from essaymark.errors import InputError
from essaymark.service.protocol import Event, EventData, EventPage, EventType
from essaymark.service.review.final_scores import plain
from essaymark_store.database import AnyRow, among, paged
from essaymark_store.runs import Run
from essaymark_store.tables import administrations, essays, events, feeds, runs, tenants

PUBLISHED_AT_ONCE = 10_000

_EVENTS = (
    select(
        *events.c["message_id", "type", "created_at", "position"],
        tenants.c.name.label("tenant"),
        administrations.c.name,
        runs.c.number,
        *essays.c["essay_id", "revision"],
        *events.c["status", "final_score", "final_basis", "level", "counts"],
        events.c.id,
    )
    .join_from(events, runs, runs.c.id == events.c.run_id)
    .join(administrations, administrations.c.id == runs.c.administration_id)
    .join(tenants, tenants.c.id == events.c.tenant_id)
    .outerjoin(essays, essays.c.id == events.c.essay_key)
)

_CLOCK = "(extract(epoch FROM clock_timestamp()) * 1000000)::bigint"
_RECORD = """
INSERT INTO events (tenant_id, run_id, type, essay_key, status, final_score, final_basis, level)
SELECT %(tenant)s, %(run)s, %(type)s, key,
    (SELECT status FROM results WHERE run_id = %(run)s AND essay_key = key),
    standing.final_score, standing.final_basis, standing.level
FROM unnest(%(keys)b::bigint[]) AS key LEFT JOIN LATERAL
    (SELECT * FROM standings WHERE run_id = %(run)s AND essay_key = key LIMIT 1) AS standing ON true
"""
# Rows that are locked are being deleted, and waiting for them could deadlock. As an array, the rest
# are looked up by key however many the planner expects.
_PUBLISH = text(f"""
WITH numbered AS (
    SELECT id, number + (SELECT greatest(:head, {_CLOCK})) AS position FROM unnest(ARRAY(
        SELECT id FROM events WHERE tenant_id = :tenant AND position IS NULL
        ORDER BY id LIMIT :most FOR NO KEY UPDATE SKIP LOCKED
    )) WITH ORDINALITY AS waiting(id, number)
), published AS (
    UPDATE events SET position = numbered.position FROM numbered WHERE events.id = numbered.id
    RETURNING events.id, events.type, events.position
), queued AS (
    INSERT INTO deliveries (webhook_id, event_id, urgent)
    SELECT webhook.id, published.id, published.type = 'essay.welfare'
    FROM published JOIN (SELECT * FROM webhooks WHERE tenant_id = :tenant FOR KEY SHARE) AS webhook
        ON published.id > webhook.after_event AND published.type = ANY(webhook.types)
)
UPDATE feeds SET head = greatest(head, (SELECT max(position) FROM published))
WHERE tenant_id = :tenant RETURNING (SELECT count(*) FROM published)
""")


def record(connection: Connection, run: Run, type: EventType, essay_keys: Collection[int]) -> None:
    """Call it once the essays' results and standings are written: it copies from them."""
    if essay_keys:
        place = {"tenant": run.tenant_id, "run": run.id}
        connection.exec_driver_sql(_RECORD, {**place, "type": type, "keys": list(essay_keys)})


def unpublished(tenant_id: int | ColumnElement[int]) -> ColumnElement[bool]:
    """Whether the tenant has such events. It asks for the first, so that the index is used."""
    waiting = select(events.c.id).where(
        events.c.tenant_id == tenant_id, events.c.position.is_(None)
    )
    return waiting.order_by(events.c.id).limit(1).scalar_subquery().is_not(None)


def publish(connection: Connection, tenant_id: int) -> int:
    """Add committed events to the feed, queue them for its webhooks, and return their number."""
    feed = insert(feeds).values(tenant_id=tenant_id, head=0)
    locked = feed.on_conflict_do_update(feeds.primary_key, set_={"head": feeds.c.head})
    head = connection.scalar(locked.returning(feeds.c.head))
    asked = {"tenant": tenant_id, "head": head, "most": PUBLISHED_AT_ONCE}
    return connection.execute(_PUBLISH, asked).scalar_one()


def page(
    connection: Connection, tenant_id: int, *, after: int, limit: int, types: Collection[str] = ()
) -> EventPage:
    """The events that follow the position `after`. All that has committed is within reach."""
    waiting = connection.scalar(select(unpublished(tenant_id)))
    backlog = bool(waiting) and publish(connection, tenant_id) == PUBLISHED_AT_ONCE
    ours = select(feeds.c.head).where(feeds.c.tenant_id == tenant_id).scalar_subquery()
    state = select(func.coalesce(ours, 0), literal_column(_CLOCK, BigInteger))
    head, now = connection.execute(state).one()
    if after > max(head, now):
        raise InputError("This feed has given no such cursor. Send none to start from the first.")
    keys = select(events.c.id, events.c.position).where(
        events.c.tenant_id == tenant_id, events.c.position > after, events.c.position <= head
    )
    if types:
        keys = keys.where(events.c.type.in_(types))
    chosen, more = paged(connection, keys.order_by(events.c.position), limit)
    found = read(connection, [row.id for row in chosen])
    reached = chosen[-1].position if more else max(head, after)
    return EventPage(tuple(found.values()), str(reached), more or backlog)


def read(connection: Connection, event_ids: list[int]) -> dict[int, Event]:
    """In the order given, leaving out any that has been deleted."""
    rows = connection.execute(_EVENTS.where(among(events.c.id, event_ids)))
    found = {row.id: _event(row) for row in rows}
    return {event_id: found[event_id] for event_id in event_ids if event_id in found}


def _event(row: AnyRow) -> Event:
    message_id, type, created_at, position, *concerned, _ = row
    data = EventData(*concerned)
    data = replace(data, final_score=plain(data.final_score))
    return Event(message_id, type, created_at, str(position), data)
