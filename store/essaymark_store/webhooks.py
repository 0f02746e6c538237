"""Webhooks, and the deliveries that each is owed.

A delivery's row is removed only once its receiver has accepted it, so whatever dies, it is sent at
least once. One thread at a time holds a webhook, under a lease.
"""

from collections.abc import Collection, Mapping
from datetime import timedelta
from http import HTTPStatus
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict
from sqlalchemy import ColumnElement, Connection, Select, case, delete, func, select, true, update
from sqlalchemy.dialects.postgresql import insert

from essaymark.errors import AccessError, ConflictError, NotFoundError
from essaymark.service.protocol import EVENT_TYPES, Event, NewWebhook, Webhook
from essaymark_store import events, receivers, tables
from essaymark_store.database import among
from essaymark_store.receivers import Reply
from essaymark_store.tables import deliveries, tenants, webhooks
from essaymark_store.tenants import lock

MAX_WEBHOOKS = 20
BATCH_EVENTS = 200
LEASE = timedelta(seconds=30)

RETRIED_FOR = timedelta(days=1)
BACK_OFF = 1.4
"""An event waits a second after its first failure, and this much longer after each."""
LONGEST_WAIT_SECONDS = 3600

FAILURES_BEFORE_PAUSE = 5
"""A receiver that accepts none of this many is left alone for a while, whatever it is owed."""
LONGEST_PAUSE_SECONDS = 60

_NOW = func.now()

_DUE = deliveries.c.due_at <= _NOW
_FREE = (webhooks.c.free_at <= _NOW) & ~webhooks.c.gone


class DeliveryBatch(Struct, frozen=True):
    webhook_id: int
    lease: str
    url: str
    secret: str
    public: bool
    events: dict[int, Event]


def check_address(url: str, may_be_private: bool) -> bool:
    """Whether the URL is public HTTPS. It looks the name up, so hold no transaction."""
    public = receivers.is_public_https(receivers.parse(url))
    if not (public or may_be_private):
        # One message for every cause, or it would tell which internal names exist.
        raise AccessError(
            "A webhook's URL must start with https://, and its host must exist and have only "
            "public addresses. Only an admin of the tenant default may register another."
        )
    return public


def add(
    connection: Connection, tenant_id: int, url: str, types: Collection[str], *, public: bool
) -> NewWebhook:
    """It gets the events from now on. A `public` one is posted only to public addresses."""
    lock(connection, tenant_id)
    if connection.scalar(select(func.count()).where(_of(tenant_id))) == MAX_WEBHOOKS:
        raise ConflictError(f"A tenant may have {MAX_WEBHOOKS} webhooks; remove one first.")
    chosen = tuple(type for type in EVENT_TYPES if type in types or not types)
    secret = receivers.new_secret()
    latest = select(func.coalesce(func.max(tables.events.c.id), 0)).scalar_subquery()
    row = insert(webhooks).values(
        tenant_id=tenant_id, url=url, types=chosen, secret=secret, public=public, after_event=latest
    )
    webhook_id = connection.scalar(row.on_conflict_do_nothing().returning(webhooks.c.id))
    if webhook_id is None:
        raise ConflictError("There is already a webhook with this URL; remove it first.")
    return NewWebhook(**asdict(numbered(connection, tenant_id, webhook_id)), secret=secret)


def list_all(connection: Connection, tenant_id: int | None) -> list[Webhook]:
    """The tenant's, or with None every tenant's."""
    return _described(connection, true() if tenant_id is None else _of(tenant_id))


def remove(connection: Connection, tenant_id: int, webhook_id: int) -> Webhook:
    """Returns it as it stood, with the deliveries that are now dropped."""
    webhook = numbered(connection, tenant_id, webhook_id)
    connection.execute(delete(webhooks).where(webhooks.c.id == webhook_id))
    return webhook


def retry(connection: Connection, tenant_id: int, webhook_id: int) -> Webhook:
    """Send all that it is owed now, what was given up included, for another day."""
    numbered(connection, tenant_id, webhook_id)
    free_at = case((webhooks.c.lease.is_(None), _NOW), else_=webhooks.c.free_at)
    ours = update(webhooks).where(webhooks.c.id == webhook_id)
    connection.execute(ours.values(gone=False, pauses=0, free_at=free_at))
    tried = (deliveries.c.webhook_id == webhook_id) & (deliveries.c.attempts > 0)
    connection.execute(
        update(deliveries).where(tried).values(due_at=_NOW, attempts=0, failing_since=None)
    )
    return numbered(connection, tenant_id, webhook_id)


def any_registered(connection: Connection) -> bool:
    return bool(connection.scalar(select(select(webhooks.c.id).exists())))


def tenants_with_news(connection: Connection) -> list[int]:
    """Those that have a webhook, and events to publish."""
    news = select(webhooks.c.tenant_id).where(events.unpublished(webhooks.c.tenant_id))
    return list(connection.scalars(news.distinct()))


def due(connection: Connection) -> list[int]:
    """The webhooks that nobody holds, and that have something to be sent now."""
    owed = [_next_due(webhooks.c.id, urgent).limit(1).scalar_subquery() for urgent in (True, False)]
    ready = select(webhooks.c.id).where(_FREE, func.coalesce(*owed).is_not(None))
    return list(connection.scalars(ready))


def claim(connection: Connection, webhook_id: int, lease: str) -> DeliveryBatch | None:
    """Lease the webhook, if it is free, with its next events: welfare first."""
    # If a crash of Postgres forgets the lease, events are at worst sent twice.
    connection.exec_driver_sql("SET LOCAL synchronous_commit = off")
    free = update(webhooks).where(webhooks.c.id == webhook_id, _FREE)
    taken = free.values(lease=lease, free_at=_NOW + LEASE)
    row = connection.execute(taken.returning(*webhooks.c["url", "secret", "public"])).first()
    if row is None:
        return None
    chosen: list[int] = []
    for urgent in (True, False):
        first = _next_due(webhook_id, urgent).limit(BATCH_EVENTS - len(chosen))
        chosen += connection.scalars(first.with_for_update(skip_locked=True))
    return DeliveryBatch(
        webhook_id, lease, row.url, row.secret, row.public, events.read(connection, chosen)
    )


def settle(connection: Connection, batch: DeliveryBatch, replies: Mapping[int, Reply]) -> None:
    """Record the replies, and end the lease. An event with no reply was not tried."""
    connection.exec_driver_sql("SET LOCAL synchronous_commit = off")
    accepted = [event_id for event_id, reply in replies.items() if not reply.error]
    failed = {event_id: reply for event_id, reply in replies.items() if reply.error}
    held = update(webhooks).where(
        webhooks.c.id == batch.webhook_id, webhooks.c.lease == batch.lease
    )
    if not connection.execute(held.values(_health(len(accepted), [*failed.values()]))).rowcount:
        return
    if accepted:
        connection.execute(delete(deliveries).where(_unlocked(batch, accepted)))
    if failed:
        wait = func.least(func.power(BACK_OFF, deliveries.c.attempts), LONGEST_WAIT_SECONDS)
        next_try = _NOW + _seconds(wait * (1 + func.random() / 5))
        connection.execute(
            update(deliveries)
            .where(_unlocked(batch, failed))
            .values(
                attempts=deliveries.c.attempts + 1,
                failing_since=func.coalesce(deliveries.c.failing_since, _NOW),
                due_at=case(
                    (deliveries.c.failing_since < _NOW - RETRIED_FOR, None), else_=next_try
                ),
            )
        )


def _health(accepted: int, failed: list[Reply]) -> dict[str, Any]:
    """A webhook's columns after a batch."""
    values: dict[str, Any] = {"lease": None, "free_at": _NOW}
    if accepted:
        values |= {"delivered": webhooks.c.delivered + accepted, "pauses": 0}
    if not failed:
        return values
    pause: Any = min(max(reply.retry_after for reply in failed), LONGEST_WAIT_SECONDS)
    if not accepted and len(failed) >= FAILURES_BEFORE_PAUSE:
        doubled = func.power(2, func.least(webhooks.c.pauses, 10))
        pause = func.greatest(pause, func.least(doubled, LONGEST_PAUSE_SECONDS))
        values["pauses"] = webhooks.c.pauses + 1
    return values | {
        "free_at": _NOW + _seconds(pause),
        "gone": any(reply.status == HTTPStatus.GONE for reply in failed),
        "failed_attempts": webhooks.c.failed_attempts + len(failed),
        "last_error": failed[-1].error,
        "last_failed_at": _NOW,
    }


def _seconds(number: Any) -> Any:
    return func.make_interval(0, 0, 0, 0, 0, 0, number)


def _next_due(webhook_id: int | ColumnElement[int], urgent: bool) -> Select[int]:
    return (
        select(deliveries.c.event_id)
        .where(deliveries.c.webhook_id == webhook_id, deliveries.c.urgent == urgent, _DUE)
        .order_by(deliveries.c.due_at, deliveries.c.event_id)
    )


def _unlocked(batch: DeliveryBatch, event_ids: Collection[int]) -> ColumnElement[bool]:
    # The others are being deleted with their essays, and waiting for them could deadlock.
    ours = deliveries.c.webhook_id == batch.webhook_id
    rows = select(deliveries.c.event_id).where(ours, among(deliveries.c.event_id, event_ids))
    locked = rows.with_for_update(skip_locked=True).correlate(None).scalar_subquery()
    return ours & (deliveries.c.event_id == func.any(func.array(locked)))


def _of(tenant_id: int) -> ColumnElement[bool]:
    return webhooks.c.tenant_id == tenant_id


def numbered(connection: Connection, tenant_id: int, webhook_id: int) -> Webhook:
    for webhook in _described(connection, _of(tenant_id) & (webhooks.c.id == webhook_id)):
        return webhook
    raise NotFoundError(f"There is no webhook {webhook_id}; see `essaymark webhooks list`.")


def _described(connection: Connection, condition: ColumnElement[bool]) -> list[Webhook]:
    waiting = deliveries.c.due_at.is_not(None)
    owed = (
        select(
            func.count().filter(waiting).label("waiting"),
            func.count().filter(~waiting).label("given_up"),
            func.min(deliveries.c.queued_at).filter(waiting).label("waiting_since"),
            func.bool_or(deliveries.c.attempts > 0).label("failing"),
        )
        .where(deliveries.c.webhook_id == webhooks.c.id)
        .lateral()
    )
    # While no worker runs, nothing publishes these, and they must not go unseen.
    event = tables.events.c
    new = (
        select(func.count().label("waiting"), func.min(event.created_at).label("waiting_since"))
        .where(event.tenant_id == webhooks.c.tenant_id, event.position.is_(None))
        .where(event.id > webhooks.c.after_event, event.type == func.any(webhooks.c.types))
        .lateral()
    )
    columns = {
        **webhooks.c,
        "waiting": owed.c.waiting + new.c.waiting,
        "waiting_since": func.least(owed.c.waiting_since, new.c.waiting_since),
        "given_up": owed.c.given_up,
        "tenant": tenants.c.name,
        "events": webhooks.c.types,
        "state": case((webhooks.c.gone, "gone"), (owed.c.failing, "failing"), else_="ok"),
    }
    query = select(*(columns[name] for name in Webhook.__struct_fields__))
    query = query.join_from(webhooks, tenants).join(owed, true()).join(new, true()).where(condition)
    return [Webhook(*row) for row in connection.execute(query.order_by(webhooks.c.id))]
