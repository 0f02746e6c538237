"""Deleting essays and administrations, on request or by age. Ratings follow by foreign key."""

from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import Connection, delete, func, select

from essaymark_store import control, essays, notices, runs, tables, tombstones
from essaymark_store.database import among
from essaymark_store.results import these
from essaymark_store.runs import Run
from essaymark_store.tables import administrations, results

EXPIRED_AT_ONCE = 1000


def delete_essay(connection: Connection, essay_id: str, administration: str | None) -> Run:
    """Remove every revision with its results, ratings and columns, and refuse its ID from now."""
    holder, _ = essays.locate(connection, essay_id, administration)
    run = runs.locked(connection, holder.administration)
    _delete_essays(connection, run, [essay_id])
    tombstones.leave(connection, run.administration, essay_id)
    return run


def delete_administration(connection: Connection, administration: str) -> int:
    """Remove it whole, which frees its name. Returns the number of essays that it held."""
    run = runs.locked(connection, administration)
    # This waits for any worker that is writing, and shuts out the rest.
    control.cancel_run(connection, run)
    total = runs.total(connection, run)
    its_runs = select(tables.runs.c.id).where(
        tables.runs.c.administration_id == run.administration_id
    )
    in_its_runs = among(results.c.run_id, connection.scalars(its_runs))
    its_essays = tables.essays.c.id.in_(select(results.c.essay_key).where(in_its_runs))
    connection.execute(delete(tables.essays).where(its_essays))
    connection.execute(delete(results).where(in_its_runs))
    connection.execute(delete(administrations).where(administrations.c.id == run.administration_id))
    return total


def older_than(connection: Connection, days: float) -> list[str]:
    """The administrations that may hold essays of that age."""
    old = administrations.c.created_at < func.now() - timedelta(days=days)
    return list(connection.scalars(select(administrations.c.name).where(old)))


def delete_expired(connection: Connection, administration: str, days: float) -> int:
    """Delete some of the essays last revised over `days` ago; call again until it returns 0."""
    runs.lock_administration(connection, administration)
    if (run := runs.find(connection, administration)) is None:
        return 0
    earliest = (
        select(results.c.essay_key)
        .where(results.c.run_id == run.id, ~results.c.superseded)
        .order_by(results.c.essay_key)
        .limit(EXPIRED_AT_ONCE)
    )
    expired = connection.scalars(
        select(tables.essays.c.essay_id).where(
            among(tables.essays.c.id, connection.scalars(earliest)),
            tables.essays.c.submitted_at < func.now() - timedelta(days=days),
        )
    ).all()
    if len(expired) == runs.total(connection, run):
        delete_administration(connection, administration)
    elif expired:
        _delete_essays(connection, run, expired)
    return len(expired)


def _delete_essays(connection: Connection, current: Run, essay_ids: Sequence[str]) -> None:
    keys = essays.all_keys(connection, current, essay_ids)
    every_run = runs.RUNS.where(administrations.c.id == current.administration_id)
    for row in connection.execute(every_run.order_by(tables.runs.c.number.desc())).all():
        run = runs.from_row(row)
        control.detach(connection, run, keys)
        connection.execute(delete(results).where(these(run, keys)))
    connection.execute(delete(tables.essays).where(among(tables.essays.c.id, keys)))
    notices.announce(connection, keys)
