"""Deleting essays, administrations and tenants. Ratings follow by foreign key.

An essay with an open welfare concern is deleted only by `force`, and never for its age.
"""

from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any

from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    Engine,
    Select,
    Table,
    delete,
    exists,
    func,
    select,
    update,
)

from essaymark.errors import ConflictError, NotFoundError, counted
from essaymark_store import control, essays, receipts, resent, runs, tables, trainings, uploads
from essaymark_store.database import among
from essaymark_store.results import announce, these
from essaymark_store.runs import Run
from essaymark_store.tables import (
    OPEN,
    TOTAL,
    administrations,
    concerns,
    model_names,
    results,
    tenants,
)
from essaymark_store.tenants import DEFAULT, owns

EXPIRED_AT_ONCE = 1000

_raised_on, _latest = tables.essays.alias(), tables.essays.alias()
# The latest revisions of essays that have an open concern, on whichever revision it was raised.
_CONCERNED = (
    select(_latest.c.id)
    .join_from(concerns, _raised_on, concerns.c.essay_key == _raised_on.c.id)
    .join(_latest, _latest.c.essay_id == _raised_on.c.essay_id)
    .where(OPEN, _latest.c.administration_id == concerns.c.administration_id, ~_latest.c.superseded)
)
_MAY_EXPIRE = ~results.c.superseded & results.c.essay_key.not_in(_CONCERNED)


def delete_essay(connection: Connection, run: Run, essay_id: str, *, force: bool = False) -> None:
    """Remove every revision with its results, ratings and columns, and refuse its ID from now."""
    uploads.discard_for(connection, run)  # First, as whoever holds a file next locks the run.
    run = runs.locked(connection, run)
    resent.leave_tombstones(connection, run, essay_id)
    _delete_essays(connection, run, [essay_id], force)


def delete_administration(connection: Connection, run: Run, *, force: bool = False) -> int:
    """Remove it whole, which frees its name. Returns the number of essays that it held."""
    uploads.discard_for(connection, run)
    return _delete_administration(connection, run, force)


def _delete_administration(connection: Connection, run: Run, force: bool) -> int:
    run = runs.locked(connection, run)
    # This waits for any worker that is writing, and shuts out the rest.
    control.cancel_run(connection, run)
    if not force:
        _check_no_concern(connection, run.owns(concerns))
    trainings.forget_errors(connection, run)
    total = runs.total(connection, run)
    its_runs = runs.matching(connection, run.owns(tables.runs))
    in_its_runs = among(results.c.run_id, [each.id for each in its_runs])
    its_essays = tables.essays.c.id.in_(select(results.c.essay_key).where(in_its_runs))
    _delete_rows(connection, its_essays)
    connection.execute(delete(results).where(in_its_runs))
    connection.execute(delete(administrations).where(administrations.c.id == run.administration_id))
    return total


def erase_tenant(engine: Engine, tenant_id: int, *, force: bool = False) -> list[int]:
    """Remove all that it owns. Returns the number of essays in each of its administrations.

    It takes several transactions, to hold no worker up for long. If cut short, call it again.
    """
    if tenant_id == DEFAULT:
        raise ConflictError("The tenant 'default' runs the installation, and cannot be erased.")
    with engine.begin() as connection:
        if not force:
            _check_no_concern(connection, owns(tenant_id, concerns))
        live = (tables.keys.c.tenant_id == tenant_id) & tables.keys.c.revoked_at.is_(None)
        connection.execute(update(tables.keys).where(live).values(revoked_at=func.now()))
    ours = tenants.c.id == tenant_id
    sizes: list[int] = []
    while True:
        with engine.begin() as connection:
            # The lock shuts out a submission that began before its key was revoked.
            connection.execute(select(tenants.c.id).where(ours).with_for_update())
            if not (remaining := runs.all_current(connection, tenant_id)):
                connection.execute(delete(tenants).where(ours))
                uses = (model_names.c.version, tables.runs.c.model_version)
                _delete_unused(connection, tables.models, *uses)
                _delete_unused(connection, tables.prompts, tables.runs.c.prompts_version)
                return sizes
        for run in remaining:
            with suppress(NotFoundError), engine.begin() as connection:
                sizes.append(delete_administration(connection, run, force=True))


def past_retention(connection: Connection, default_days: float | None) -> list[tuple[Run, float]]:
    """The current runs that have something to delete, each with its tenant's retention in days."""
    days = func.coalesce(tenants.c.retention_days, default_days)
    limit = func.now() - days * timedelta(days=1)
    first_key = _earliest(tables.runs.c.id, 1).correlate(tables.runs)
    first_sent = select(tables.essays.c.submitted_at).where(
        tables.essays.c.id == first_key.scalar_subquery()
    )
    has_old = (TOTAL == 0) | (first_sent.scalar_subquery() < limit)
    query = runs.RUNS.add_columns(days.label("days")).join_from(administrations, tenants)
    query = query.where(tables.runs.c.current, administrations.c.created_at < limit, has_old)
    return [(runs.from_row(row), row.days) for row in connection.execute(query)]


def delete_expired(connection: Connection, run: Run, days: float) -> int:
    """Delete some of the essays last revised over `days` ago. An emptied administration goes."""
    try:
        run = runs.locked(connection, run)
    except NotFoundError:
        return 0
    limit = func.now() - timedelta(days=days)
    earliest = connection.scalars(_earliest(run.id, EXPIRED_AT_ONCE))
    old = among(tables.essays.c.id, earliest) & (tables.essays.c.submitted_at < limit)
    expired = connection.scalars(select(tables.essays.c.essay_id).where(old)).all()
    if len(expired) == runs.total(connection, run):
        _delete_administration(connection, run, force=False)
    elif expired:
        # Receipts hold the IDs of rejected rows, and the names of files.
        old = run.owns(tables.receipts) & (tables.receipts.c.received_at < limit)
        connection.execute(delete(tables.receipts).where(old))
        _delete_essays(connection, run, expired, force=False)
    return len(expired)


def _earliest(run_id: int | ColumnElement[int], most: int) -> Select[Any]:
    """The keys of the run's first essays that may expire."""
    its_own = select(results.c.essay_key).where(results.c.run_id == run_id, _MAY_EXPIRE)
    return its_own.order_by(results.c.essay_key).limit(most)


def _delete_essays(
    connection: Connection, current: Run, essay_ids: Sequence[str], force: bool
) -> None:
    keys = essays.all_keys(connection, current, essay_ids)
    for run in runs.matching(connection, current.owns(tables.runs)):
        control.detach(connection, run, keys)
        connection.execute(delete(results).where(these(run, keys)))
    if not force:  # Only now, since a worker may have been about to raise one.
        _check_no_concern(connection, among(concerns.c.essay_key, keys))
    _delete_rows(connection, among(tables.essays.c.id, keys))
    trainings.forget_errors(connection, current)
    receipts.forget(connection, current, essay_ids)
    announce(connection, keys)


def _delete_rows(connection: Connection, which: ColumnElement[bool]) -> None:
    # Each essay takes a dozen cascades, and planning each anew would be most of the work. A plan
    # that was kept from when the tables were small could read them whole.
    connection.exec_driver_sql("DISCARD PLANS; SET LOCAL plan_cache_mode = auto")
    connection.execute(delete(tables.essays).where(which))


def _check_no_concern(connection: Connection, which: ColumnElement[bool]) -> None:
    if count := connection.scalar(select(func.count()).where(OPEN, which)):
        raise ConflictError(
            f"Nothing was deleted: that would erase {counted(count, 'open concern')} about a "
            "writer's welfare. See to each and close it first, or force the deletion."
        )


def _delete_unused(connection: Connection, table: Table, *uses: Column[str]) -> None:
    """Models and prompts are stored by hash, so two tenants may share a row."""
    unused = [~exists().where(use == table.c.version) for use in uses]
    free = select(table.c.version).where(*unused).with_for_update(skip_locked=True)
    # Asked again once they are locked, since one may have been taken up meanwhile.
    locked = among(table.c.version, connection.scalars(free))
    connection.execute(delete(table).where(locked, *unused))
