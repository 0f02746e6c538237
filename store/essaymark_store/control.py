"""Changing what is to be scored: cancelling, retrying, replacing and rescoring."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace
from sqlalchemy import ColumnElement, Connection, and_, case, func, insert, literal, select, update

from essaymark.errors import ConflictError
from essaymark_store import (
    documents,
    essays,
    models,
    near_duplicates,
    notices,
    prompts,
    runs,
    tables,
)
from essaymark_store.database import among
from essaymark_store.queue import Priority
from essaymark_store.results import these
from essaymark_store.review import policies, standings
from essaymark_store.runs import Run
from essaymark_store.tables import PENDING, results
from essaymark_store.terms import Terms, pin, prompts_to_rescore_with, start_run

KEYS_AT_ONCE = 1000

_NO_LEASE = {"lease": None, "lease_ends_at": None}
_RETRIABLE = results.c.status.in_(("failed", "cancelled"))


def cancel(connection: Connection, run: Run) -> int:
    """Cancel the essays that are not final yet. Their workers' results will be ignored."""
    return cancel_run(connection, runs.locked(connection, run))


def cancel_run(connection: Connection, run: Run) -> int:
    pending = and_(results.c.run_id == run.id, results.c.status.in_(PENDING))
    # In the order in which their workers lock them, or the two could deadlock.
    leased = select(results.c.essay_key).where(pending, results.c.lease.is_not(None))
    connection.execute(leased.order_by(results.c.essay_key).with_for_update())
    cancelled = connection.execute(
        update(results).where(pending).values(status="cancelled", **_NO_LEASE)
    )
    notices.announce(connection)
    return cancelled.rowcount


def retry(connection: Connection, run: Run, essay_id: str | None = None) -> int:
    """Queue the failed and cancelled essays again, or just the one named."""
    run = runs.locked(connection, run)
    chosen = and_(results.c.run_id == run.id, ~results.c.superseded, _RETRIABLE)
    if essay_id is not None:
        _, key = essays.locate(connection, run.tenant_id, essay_id, run.administration)
        chosen &= results.c.essay_key == key
    failed = select(results.c.essay_key).where(chosen, results.c.status == "failed")
    keys = connection.scalars(failed).all()
    _lock_run(connection, run)
    withdraw(connection, run, keys)
    retried = _queue_again(connection, chosen)
    if essay_id is not None and not retried:
        raise ConflictError(f"Essay {essay_id!r} has neither failed nor been cancelled.")
    return retried


def rescore(connection: Connection, run: Run, terms: Terms) -> int:
    """Start a new run over the latest revisions. The old run keeps its results.

    Unless a model is named, it is the old run's very version, even if its name has moved on.
    """
    old = runs.locked(connection, run)
    name = terms.model or old.model_name
    same_version = None if terms.model else old.pins.model
    terms = replace(terms, prompts=prompts_to_rescore_with(connection, old, terms))
    pins = pin(connection, old.tenant_id, name, terms, same_version)
    model = models.card(connection, pins.model)
    policies.check_model(connection, old, model, prompts.load(connection, pins.prompts))
    for essay in essays.one_of_each_kind(connection, old):
        if reason := model.refusal(essay):
            raise ConflictError(f"Model {name!r} cannot score essay {essay.essay_id!r}: {reason}.")

    cancel_run(connection, old)
    connection.execute(update(tables.runs).where(tables.runs.c.id == old.id).values(current=False))
    run = start_run(connection, old.administration_id, old.number + 1, name, pins)
    latest = select(
        literal(run.id), literal(Priority.BULK.value), results.c.essay_key, results.c.text_bytes
    ).where(results.c.run_id == old.id, ~results.c.superseded)
    connection.execute(
        insert(results).from_select(["run_id", "priority", "essay_key", "text_bytes"], latest)
    )
    queued = runs.total(connection, run)
    runs.note_growth(connection, run, queued)
    return queued


def cancelled_among(connection: Connection, run: Run, essay_keys: Sequence[int]) -> list[int]:
    if not essay_keys:
        return []
    cancelled = and_(these(run, essay_keys), results.c.status == "cancelled")
    return list(connection.scalars(select(results.c.essay_key).where(cancelled)))


def resume(connection: Connection, run: Run, essay_keys: Sequence[int]) -> None:
    """Queue cancelled essays again, since their sender has asked for them once more."""
    for keys in _slices(essay_keys):
        _queue_again(connection, and_(these(run, keys), ~results.c.superseded))


def supersede(connection: Connection, run: Run, essay_keys: Sequence[int]) -> None:
    """Keep these revisions and their results, but count them no longer."""
    detach(connection, run, essay_keys)
    status = case((results.c.status.in_(PENDING), "cancelled"), else_=results.c.status)
    for keys in _slices(essay_keys):
        connection.execute(
            update(results)
            .where(these(run, keys))
            .values(superseded=True, status=status, **_NO_LEASE)
        )
        replaced = among(tables.essays.c.id, keys)
        connection.execute(update(tables.essays).where(replaced).values(superseded=True))
        notices.announce(connection, keys)


def detach(connection: Connection, run: Run, essay_keys: Sequence[int]) -> None:
    """Take essays away from the run's workers, its near-duplicates and its review."""
    if not essay_keys:
        return
    for keys in _slices(sorted(essay_keys)):
        ours = select(results.c.essay_key).where(these(run, keys)).order_by(results.c.essay_key)
        connection.execute(ours.with_for_update())
    for keys in _slices(essay_keys):
        near_duplicates.forget(connection, keys)
    _lock_run(connection, run)
    withdraw(connection, run, essay_keys)


def withdraw(connection: Connection, run: Run, essay_keys: Sequence[int]) -> None:
    """Take the essays' results out of the run's review and statistics."""
    for keys in _slices(essay_keys):
        stored = select(results.c.essay_key, results.c.document).where(
            these(run, keys), ~results.c.superseded, results.c.document.is_not(None)
        )
        if outcomes := [(key, documents.decode(text)) for key, text in connection.execute(stored)]:
            standings.forget(connection, run.id, outcomes)


def _lock_run(connection: Connection, run: Run) -> None:
    # Workers hold the run's row when they ask for the review's lock, so we must too.
    ours = select(tables.runs.c.id).where(tables.runs.c.id == run.id)
    connection.execute(ours.with_for_update(key_share=True))


def _queue_again(connection: Connection, chosen: ColumnElement[bool]) -> int:
    return connection.execute(
        update(results)
        .where(chosen)
        .values(
            status="queued",
            priority=Priority.BULK,
            attempts=0,
            needs_review=False,
            document=None,
            queued_at=func.now(),
            finished_at=None,
        )
    ).rowcount


def _slices(essay_keys: Sequence[int]) -> Iterator[Sequence[int]]:
    for start in range(0, len(essay_keys), KEYS_AT_ONCE):
        yield essay_keys[start : start + KEYS_AT_ONCE]
