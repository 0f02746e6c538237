"""Finding an essay by its caller's ID, and all that is stored about it."""

from collections.abc import Sequence

from sqlalchemy import Connection, bindparam, func, select

from essaymark.errors import ConflictError, NotFoundError
from essaymark.records.essays import Essay
from essaymark.service.protocol import History, PastResult, Revision
from essaymark_store import results, runs, tables
from essaymark_store.database import among
from essaymark_store.review import history as review_history
from essaymark_store.runs import Run
from essaymark_store.tables import administrations, essays

NAMED_IN_A_CONFLICT = 20

_HOLDERS = (
    runs.RUNS.add_columns(essays.c.id.label("essay_key"))
    .join(essays, essays.c.administration_id == administrations.c.id)
    .where(essays.c.essay_id == bindparam("essay_id"), ~essays.c.superseded, tables.runs.c.current)
    .where(administrations.c.tenant_id == bindparam("tenant"))
    .limit(NAMED_IN_A_CONFLICT)
)
_NAMED_HOLDER = _HOLDERS.where(administrations.c.name == bindparam("name"))


def locate(
    connection: Connection, tenant_id: int, essay_id: str, administration: str | None
) -> tuple[Run, int]:
    """The current run of the administration that holds the ID, and the latest revision's key."""
    query = _HOLDERS if administration is None else _NAMED_HOLDER
    given = {"tenant": tenant_id, "essay_id": essay_id, "name": administration}
    holders = connection.execute(query, given).all()
    if len(holders) > 1:
        names = ", ".join(sorted(repr(row.name) for row in holders))
        raise ConflictError(
            f"Several administrations hold an essay {essay_id!r}, among them {names}. "
            "Choose one with ?administration=NAME, or --administration."
        )
    if holders:
        return runs.from_row(holders[0]), holders[0].essay_key
    if administration is None:
        raise NotFoundError(f"There is no essay {essay_id!r}.")
    runs.current(connection, tenant_id, administration)
    raise NotFoundError(f"There is no essay {essay_id!r} in {administration!r}.")


def latest_keys(connection: Connection, run: Run, essay_ids: Sequence[str]) -> dict[str, int]:
    wanted = run.owns(essays), among(essays.c.essay_id, essay_ids), ~essays.c.superseded
    return dict(connection.execute(select(essays.c.essay_id, essays.c.id).where(*wanted)).all())


def all_keys(connection: Connection, run: Run, essay_ids: Sequence[str]) -> list[int]:
    """The keys of every revision, earliest first."""
    keys = select(essays.c.id).where(run.owns(essays), among(essays.c.essay_id, essay_ids))
    return list(connection.scalars(keys.order_by(essays.c.id)))


def revision(connection: Connection, essay_key: int) -> Revision:
    fields = essays.c[Revision.__struct_fields__]
    row = connection.execute(select(*fields).where(essays.c.id == essay_key)).first()
    if row is None:
        raise NotFoundError("The essay has been deleted.")
    return Revision(**{**row._mapping, "columns": row._mapping["columns"] or {}})


def history(
    connection: Connection, tenant_id: int, essay_id: str, administration: str | None
) -> History:
    current, latest = locate(connection, tenant_id, essay_id, administration)
    keys = all_keys(connection, current, [essay_id])
    scored = tables.results.c
    rows = connection.execute(
        runs.RUNS.add_columns(scored.essay_key, scored.finished_at)
        .join(tables.results, scored.run_id == tables.runs.c.id)
        .where(administrations.c.id == current.administration_id, among(scored.essay_key, keys))
        .order_by(tables.runs.c.number, scored.essay_key)
    ).all()
    past = []
    for row in rows:
        run = runs.from_row(row)
        is_current = (run.id, row.essay_key) == (current.id, latest)
        for result in results.read(connection, run, [row.essay_key]):
            past.append(PastResult(run.number, run.model_name, is_current, row.finished_at, result))
    return History(
        essay_id,
        current.administration,
        tuple(revision(connection, key) for key in keys),
        tuple(past),
        tuple(review_history.ratings(connection, keys)),
        tuple(review_history.events(connection, keys)),
        tuple(review_history.concerns(connection, among(essays.c.id, keys))),
    )


def one_of_each_kind(connection: Connection, run: Run) -> list[Essay]:
    """An essay, less its text, for each prompt with a base score and each prompt without."""
    kinds = (
        select(func.min(essays.c.essay_id), essays.c.prompt_id, func.min(essays.c.base_score))
        .join_from(tables.results, essays, essays.c.id == tables.results.c.essay_key)
        .where(run.latest_results)
        .group_by(essays.c.prompt_id, essays.c.base_score.is_(None))
    )
    return [Essay(name, "", prompt, base) for name, prompt, base in connection.execute(kinds)]
