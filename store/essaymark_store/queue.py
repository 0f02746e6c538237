"""Leasing essays to workers and taking back their results: one outcome each, whatever dies.

An essay is `queued`, then `scoring` under a lease, then final. Only the lease's holder can make it
final, and doing so ends the lease, so a late or repeated write finds nothing to change.
"""

from collections.abc import Collection, Sequence
from datetime import timedelta
from enum import IntEnum
from itertools import accumulate, takewhile

from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection, bindparam, func, select, text, update

from essaymark import __version__
from essaymark.records.essays import Essay
from essaymark.records.results import Result
from essaymark_store import events, near_duplicates, runs, tables
from essaymark_store.database import among
from essaymark_store.results import announce, these, to_store
from essaymark_store.review import standings
from essaymark_store.runs import Run
from essaymark_store.tables import essays, results, tenants

MAX_ATTEMPTS = 3
"""One in a batch, the rest alone."""


class Priority(IntEnum):
    """The order within a run."""

    INTERRUPTED = 0
    SINGLE = 1
    BULK = 2


class Leased(Struct, frozen=True):
    key: int
    revision: int
    essay: Essay


class Finished(Struct, frozen=True):
    leased: Leased
    result: Result
    fingerprint: bytes | None = None


_WAITING = tables.runs.c.queued > 0
_ANY_WAITING = select(select(tables.runs.c.id).where(_WAITING).exists())
_LEAST_RECENTLY_SERVED = (
    runs.RUNS.join(tenants)
    .where(_WAITING)
    .order_by(tenants.c.served_at.nulls_first(), tables.runs.c.served_at.nulls_first())
    .limit(1)
)
# Never waits: whoever holds the row is marking it too, or erasing it.
_TENANT_IF_FREE = (
    select(tenants.c.id)
    .where(tenants.c.id == bindparam("tenant"))
    .with_for_update(key_share=True, skip_locked=True)
)
_MARK_TENANT_SERVED = (
    update(tenants)
    .where(tenants.c.id.in_(_TENANT_IF_FREE))
    .values(served_at=func.clock_timestamp())
)
_MARK_SERVED = (
    update(tables.runs)
    .where(tables.runs.c.id == bindparam("run"))
    .values(served_at=func.clock_timestamp())
)
_NOTE_ENGINE = (
    update(tables.runs)
    .where(tables.runs.c.id == bindparam("run"), ~tables.runs.c.engines.contains([__version__]))
    .values(engines=func.array_append(tables.runs.c.engines, __version__))
)
_HEAD = (
    select(*results.c["essay_key", "attempts", "text_bytes", "priority"])
    .where(results.c.run_id == bindparam("run"), text("status = 'queued'"))
    .order_by(results.c.priority, results.c.essay_key)
    .limit(bindparam("most"))
    .with_for_update(skip_locked=True)
)
_MINE = results.c.lease == bindparam("holder")
_HELD = (
    select(results.c.run_id, results.c.essay_key, results.c.attempts)
    .where(_MINE)
    .order_by(results.c.essay_key)
    .with_for_update()
)
_REQUEUE = (
    update(results)
    .where(_MINE)
    .values(status="queued", priority=Priority.INTERRUPTED, lease=None, lease_ends_at=None)
)
_WRITE = """
UPDATE results SET status = new.status, needs_review = new.needs_review, document = new.document,
    lease = NULL, lease_ends_at = NULL, finished_at = now()
FROM unnest(%b::bigint[], %b::text[], %b::boolean[], %b::text[])
    AS new(essay_key, status, needs_review, document)
WHERE results.lease = %s AND results.essay_key = new.essay_key
"""


def any_waiting(connection: Connection) -> bool:
    return bool(connection.scalar(_ANY_WAITING))


def next_run(connection: Connection, skipped_models: Collection[str] = ()) -> Run | None:
    """The run whose turn it is. Tenants take turns, and within each, so do its runs.

    So a small run never waits for a large one, nor a tenant for another that has many. A run that
    is locked, as by a long deletion, keeps its place but lets the others go first.
    """
    connection.exec_driver_sql("SET LOCAL synchronous_commit = off")
    query = _LEAST_RECENTLY_SERVED
    if skipped_models:
        query = query.where(tables.runs.c.model_version.not_in(skipped_models))
    unlocked = query.with_for_update(of=tables.runs, key_share=True, skip_locked=True)
    row = connection.execute(unlocked).first() or connection.execute(query).first()
    return runs.from_row(row) if row else None


def pass_turn(connection: Connection, run: Run) -> None:
    connection.execute(_MARK_SERVED, {"run": run.id})
    connection.execute(_MARK_TENANT_SERVED, {"tenant": run.tenant_id})


def claim(
    connection: Connection,
    run: Run,
    lease: str,
    *,
    seconds: float,
    most: int,
    most_bytes: int,
    backlog_bytes: int = 0,
    untried_only: bool = False,
) -> list[Leased]:
    """Lease the run's next essays. The attempt is counted now, in case the worker never returns.

    It may take `backlog_bytes` while `most` essays are queued. The last ones go in smaller batches,
    so that the workers finish together.
    """
    # A lease that a crash of Postgres forgets leaves its essays queued, so the disk is not awaited.
    connection.exec_driver_sql("SET LOCAL synchronous_commit = off")
    head = connection.execute(_HEAD, {"run": run.id, "most": most}).all()
    if not head or (untried_only and head[0].attempts):
        pass_turn(connection, run)
        return []
    if runs.by_id(connection, run.id).pins != run.pins:
        return []  # A wave has brought prompts that the caller's scorer does not know.
    # An essay that has been tried before may be what killed its worker, so it goes alone.
    # One that somebody is waiting for is not held up by a batch of bulk essays.
    fresh = list(takewhile(lambda row: not row.attempts and row.priority == head[0].priority, head))
    if len(head) == most:
        most_bytes = max(most_bytes, backlog_bytes)
    fitting = sum(size <= most_bytes for size in accumulate(row.text_bytes for row in fresh))
    keys = [row.essay_key for row in head[: max(fitting, 1)]]
    connection.execute(
        update(results)
        .where(these(run, keys))
        .values(
            status="scoring",
            attempts=results.c.attempts + 1,
            lease=lease,
            lease_ends_at=func.clock_timestamp() + timedelta(seconds=seconds),
        )
    )
    pass_turn(connection, run)
    return _read(connection, keys)


def renew(connection: Connection, lease: str, seconds: float) -> None:
    ends_at = func.clock_timestamp() + timedelta(seconds=seconds)
    connection.execute(
        update(results).where(_MINE).values(lease_ends_at=ends_at), {"holder": lease}
    )


def finish(connection: Connection, run: Run, lease: str, outcomes: Sequence[Finished]) -> int:
    """Store the outcomes of the essays that `lease` still holds, and return their number."""
    held = {row.essay_key for row in connection.execute(_HELD, {"holder": lease})}
    outcomes = [outcome for outcome in outcomes if outcome.leased.key in held]
    if not outcomes:
        return 0
    keys = [outcome.leased.key for outcome in outcomes]
    finished = [
        replace(each.result, administration=run.administration, revision=each.leased.revision)
        for each in outcomes
    ]
    prints = {each.leased.key: each.fingerprint for each in outcomes if each.fingerprint}
    near_duplicates.record(connection, run.administration_id, prints)
    columns = (
        keys,
        [result.status for result in finished],
        [result.needs_review for result in finished],
        [to_store(result) for result in finished],
    )
    connection.exec_driver_sql(_WRITE, (*columns, lease))
    if any(result.status != "failed" for result in finished):
        connection.execute(_NOTE_ENGINE, {"run": run.id})
    standings.record(connection, run.id, list(zip(keys, finished, strict=True)))
    events.record(connection, run, "essay.finished", keys)
    announce(connection, keys)
    return len(keys)


def failure(run: Run, leased: Leased, reason: str, note: str) -> Finished:
    """The outcome of an essay that we could not score, through no fault of its writer's."""
    result = Result(
        essay_id=leased.essay.essay_id,
        prompt_id=leased.essay.prompt_id,
        status="failed",
        reason=reason,
        needs_review=True,
        notes=(note,),
        versions=run.pins.versions(),
    )
    return Finished(leased, result)


def expired_leases(connection: Connection) -> list[str]:
    expired = select(results.c.lease).where(
        results.c.lease.is_not(None), results.c.lease_ends_at < func.now()
    )
    return list(connection.scalars(expired.distinct()))


def abandon(connection: Connection, lease: str, *, excused: bool = False) -> int:
    """Queue a lost worker's essays again, or fail the one that has had its last try.

    An `excused` lease was lost to an outage of ours, and its essays get their try back.
    """
    held = connection.execute(_HELD, {"holder": lease}).all()
    if excused:
        connection.execute(_REQUEUE.values(attempts=results.c.attempts - 1), {"holder": lease})
    elif held and held[0].attempts >= MAX_ATTEMPTS:
        run = runs.by_id(connection, held[0].run_id)
        note = f"Its worker died or hung on each of {MAX_ATTEMPTS} tries. It can be retried."
        (leased,) = _read(connection, [held[0].essay_key])
        finish(connection, run, lease, [failure(run, leased, "worker_lost", note)])
    elif held:
        connection.execute(_REQUEUE, {"holder": lease})
    return len(held)


def _read(connection: Connection, keys: list[int]) -> list[Leased]:
    query = select(essays.c.id, essays.c.revision, *essays.c[Essay.__struct_fields__])
    rows = connection.execute(query.where(among(essays.c.id, keys)).order_by(essays.c.id))
    return [Leased(key, revision, Essay(*fields)) for key, revision, *fields in rows]
