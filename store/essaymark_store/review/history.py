"""Who did what: ratings, changes to final scores, concerns, and an administration's actions."""

from collections.abc import Collection, Iterator, Sequence
from heapq import merge
from typing import Any

from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import (
    ColumnElement,
    Connection,
    Integer,
    Select,
    Table,
    Text,
    any_,
    insert,
    literal,
    null,
    select,
    union_all,
)

from essaymark.service.review.documents import (
    Action,
    ActionKind,
    Change,
    ChangeKind,
    Concern,
    RatingUpload,
    StoredRating,
)
from essaymark.service.review.final_scores import Final, plain
from essaymark_store import events as feed
from essaymark_store import runs, tables
from essaymark_store.database import among, insert_rows
from essaymark_store.runs import Run
from essaymark_store.tables import actions, changes, essays, former_ratings, rating_uploads

ROWS_PER_FETCH = 2000

_ACTION = actions.c[Action.__struct_fields__]


class Cause(Struct, frozen=True):
    """What an essay's history says of a change."""

    kind: ChangeKind
    key: str | None
    reason: str | None = None
    by: str | None = None
    """Who decided, where that is not the key: the rater, or the model."""


class Move(Struct, frozen=True):
    """A final score is None where the essay has no result."""

    essay_key: int
    cause: Cause
    previous: Final | None
    final: Final | None


def log(connection: Connection, run: Run, moves: Sequence[Move]) -> None:
    """Every move of a final score comes through here, after its standing has been written."""
    rows = [
        {
            "essay_key": move.essay_key,
            "cause": move.cause.kind,
            "by": move.cause.by or move.cause.key or "",
            "key": move.cause.key,
            "reason": move.cause.reason,
            "run": run.number,
            "previous_score": move.previous and move.previous.score,
            "previous_basis": move.previous and move.previous.basis,
            "final_score": move.final and move.final.score,
            "final_basis": move.final and move.final.basis,
        }
        for move in moves
    ]
    insert_rows(connection, changes, rows)
    # An essay's first final score is told by the event for its result.
    changed = [move.essay_key for move in moves if move.previous not in (None, move.final)]
    feed.record(connection, run, "essay.final_score_changed", changed)


def log_unmoved(connection: Connection, run: Run, cause: Cause, which: ColumnElement[bool]) -> None:
    """Note, for any number of `essays`, something that left their final scores as they were."""
    standings = tables.standings
    its_own = (standings.c.essay_key == essays.c.id) & (standings.c.run_id == run.id)
    score, basis = standings.c["final_score", "final_basis"]
    values: dict[str, Any] = {
        "essay_key": essays.c.id,
        "cause": literal(cause.kind),
        "by": literal(cause.key),
        "key": literal(cause.key),
        "reason": literal(cause.reason, Text),
        "run": literal(run.number, Integer),
        "previous_score": score,
        "previous_basis": basis,
        "final_score": score,
        "final_basis": basis,
    }
    rows = select(*values.values()).outerjoin_from(essays, standings, its_own).where(which)
    connection.execute(insert(changes).from_select(list(values), rows))


def log_action(
    connection: Connection,
    run: Run,
    action: ActionKind,
    by: str,
    summary: str,
    reason: str | None = None,
    **details: object,
) -> Action:
    added = insert(actions).values(
        administration_id=run.administration_id,
        action=action,
        by=by,
        run=run.number,
        summary=summary,
        reason=reason,
        **details,
    )
    return Action(*connection.execute(added.returning(*_ACTION)).one())


def actions_in(connection: Connection, run: Run) -> list[Action]:
    ours = select(*_ACTION).where(run.owns(actions))
    return [Action(*row) for row in connection.execute(ours.order_by(actions.c.id))]


def rescore_of(connection: Connection, run: Run) -> tuple[str | None, int]:
    """The key that started this run, and the number of the run that it replaced."""
    query = select(actions.c.by, actions.c.earlier_run).where(
        run.owns(actions),
        actions.c.action == "rescore",
        actions.c.run == run.number,
    )
    row = connection.execute(query).first()
    return (row.by, row.earlier_run) if row else (None, run.number - 1)


def replaced_run(connection: Connection, run: Run) -> Run:
    return runs.numbered(connection, run, rescore_of(connection, run)[1])


def dropped_from(connection: Connection, run: Run, essay_id: str) -> str | None:
    """What people's work the essay's latest replacement did not carry over, if any."""
    query = (
        select(changes.c.reason)
        .join_from(changes, essays)
        .where(run.owns(essays), essays.c.essay_id == essay_id)
        .where(changes.c.cause == "revision")
    )
    return connection.scalar(query.order_by(changes.c.id.desc()).limit(1))


def ratings(connection: Connection, essay_keys: Collection[int]) -> list[StoredRating]:
    """Corrected and voided ones too."""
    return list(_ratings(connection, among(essays.c.id, essay_keys), former=True))


def all_ratings(connection: Connection, run: Run, *, former: bool) -> Iterator[StoredRating]:
    """Those of replaced revisions too."""
    return _ratings(connection, run.owns(essays), former=former)


def uploads(connection: Connection, run: Run) -> list[RatingUpload]:
    """The newest first."""
    ours = select(*rating_uploads.c[RatingUpload.__struct_fields__]).where(run.owns(rating_uploads))
    newest_first = ours.order_by(rating_uploads.c.number.desc())
    return [RatingUpload(*row) for row in connection.execute(newest_first)]


def concerns(connection: Connection, *which: ColumnElement[bool]) -> list[Concern]:
    """The open ones first, then in the order in which they were raised."""
    raised = tables.concerns
    query = (
        select(essays.c.essay_id, essays.c.revision, *raised.c[Concern.__struct_fields__[2:]])
        .join_from(raised, essays)
        .where(*which)
        .order_by(~tables.OPEN, raised.c.raised_at, raised.c.essay_key)
    )
    return [Concern(*row) for row in connection.execute(query)]


def events(connection: Connection, essay_keys: Collection[int]) -> list[Change]:
    query = (
        select(essays.c.revision, *changes.c[Change.__struct_fields__[1:]])
        .join_from(changes, essays)
        .where(among(changes.c.essay_key, essay_keys))
        .order_by(changes.c.id)
    )
    logged = [
        replace(
            Change(*row),
            previous_score=plain(row.previous_score),
            final_score=plain(row.final_score),
        )
        for row in connection.execute(query)
    ]
    cancellations = (
        select(essays.c.revision, *actions.c["at", "by", "run"])
        .join_from(essays, actions, actions.c.administration_id == essays.c.administration_id)
        .where(among(essays.c.id, essay_keys), actions.c.action == "cancel")
        .where(essays.c.id == any_(actions.c.essay_keys))
        .order_by(actions.c.id)
    )
    cancelled = (
        Change(revision, at, "cancel", by, None, None, None, None, None, by, run)
        for revision, at, by, run in connection.execute(cancellations)
    )
    return list(merge(logged, cancelled, key=lambda change: change.at))


def _ratings(
    connection: Connection, which: ColumnElement[bool], *, former: bool
) -> Iterator[StoredRating]:
    def of(table: Table) -> Select:
        names = StoredRating.__struct_fields__[2:]
        fields = (table.c[name] if name in table.c else null().label(name) for name in names)
        query = select(essays.c.essay_id, essays.c.revision, *fields, table.c.id)
        return query.join_from(table, essays).where(which)

    query = (
        union_all(of(former_ratings), of(tables.ratings)).order_by("rated_at", "id")
        if former
        else of(tables.ratings).order_by(tables.ratings.c.id)
    )
    for row in connection.execute(query.execution_options(yield_per=ROWS_PER_FETCH)):
        rating = StoredRating(*row[:-1])
        yield replace(rating, trait=row.trait or None, score=plain(row.score))
