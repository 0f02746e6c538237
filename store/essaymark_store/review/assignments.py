"""Giving essays to raters, who may read no others."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, Connection, Exists, Row, delete, exists, func, select

from essaymark.errors import AccessError, ConflictError, NotFoundError
from essaymark.prompts import Prompt
from essaymark.review.documents import Assignment, Workload
from essaymark.review.standing import WELFARE, Reason
from essaymark_store import keys, runs
from essaymark_store.database import among
from essaymark_store.review import queue, standings
from essaymark_store.review.ledger import Ledger
from essaymark_store.review.ratings import find
from essaymark_store.review.tables import OVERALL, assignments, insert_rows, ratings
from essaymark_store.runs import Run
from essaymark_store.tables import administrations, essays
from essaymark_store.tenants import Caller

# After this long an unrated essay is free for another rater.
TAKEN_FOR = timedelta(hours=1)
GIVEN_FOR = timedelta(days=7)
MAX_GIVEN_AT_ONCE = 10_000

_RENEW = "ON CONFLICT (essay_key, rater) DO UPDATE SET expires_at = excluded.expires_at"
_OPEN = (
    select(
        administrations.c.name.label("administration"),
        *essays.c["essay_id", "revision", "prompt_id", "text"],
        *assignments.c["reason", "expires_at"],
    )
    .join_from(assignments, essays)
    .join(administrations, administrations.c.id == essays.c.administration_id)
    .where(queue.LIVE, ~essays.c.superseded)
)


def give_named(connection: Connection, run: Run, rater: str, essay_ids: Sequence[str]) -> int:
    """Give these essays, whether or not the queue holds them."""
    ledger = Ledger.current(connection, run)
    _check_key(connection, run, rater)
    found = find(ledger, essay_ids)
    if missing := [name for name in essay_ids if name not in found]:
        raise NotFoundError(f"There is no essay {missing[0]!r} in {run.administration!r}.")
    wanted = [found[name].id for name in essay_ids]
    rated = select(essays.c.essay_id).where(among(essays.c.id, wanted), _rated(essays.c.id, rater))
    if (essay_id := connection.scalar(rated.limit(1))) is not None:
        raise ConflictError(f"{rater!r} has already rated essay {essay_id!r}.")
    stored = standings.read(ledger, wanted)
    reasons = queue.reasons(ledger, {key: standing for key, (_, standing) in stored.items()})
    return _give(connection, rater, {key: reasons.get(key) for key in wanted}, GIVEN_FOR)


def give_next(connection: Connection, run: Run, rater: str, count: int) -> int:
    """Give up to `count` essays from the head of the queue."""
    ledger = Ledger.current(connection, run)
    _check_key(connection, run, rater)
    return _give(connection, rater, _free(ledger, rater, count), GIVEN_FOR)


def take_next(connection: Connection, run: Run, key: Caller) -> Assignment | None:
    """The essay that the rater has yet to finish, else the first in the queue that is free.

    Holding one at a time keeps a rater from leafing through an administration.
    """
    ledger = Ledger.current(connection, run)
    if not held_by(connection, key, run.administration) and _may_take(ledger, key):
        _give(connection, key.name, _free(ledger, key.name, 1), TAKEN_FOR)
    return next(iter(held_by(connection, key, run.administration)), None)


def take_back(connection: Connection, run: Run, rater: str) -> int:
    theirs = delete(assignments).where(
        assignments.c.rater == rater,
        assignments.c.essay_key == essays.c.id,
        essays.c.administration_id == run.administration_id,
    )
    return connection.execute(theirs).rowcount


def held_by(
    connection: Connection, key: Caller, administration: str | None, limit: int = 1
) -> list[Assignment]:
    """In the order in which they were given."""
    query = _OPEN.where(_held(key))
    if administration is not None:
        query = query.where(administrations.c.name == administration)
    rows = connection.execute(query.order_by(assignments.c.place).limit(limit)).all()
    names = {row.administration for row in rows}
    ledgers = {n: Ledger(connection, runs.current(connection, key.tenant_id, n)) for n in names}
    return [_blind(ledgers[row.administration], row) for row in rows]


def workloads(connection: Connection, key: Caller) -> list[Workload]:
    """The administrations that have essays for this key, the most urgent and newest first."""
    counts = _OPEN.with_only_columns(administrations.c.name, func.count())
    mine = counts.where(_held(key)).group_by(administrations.c.name)
    held = dict(connection.execute(mine).all())
    found = []
    for run in runs.all_current(connection, key.tenant_id):
        ledger = Ledger(connection, run)
        sizes = (
            {part.reason: part.size for part in ledger.queue()} if _may_take(ledger, key) else {}
        )
        name, waiting = run.administration, sum(sizes.values())
        if waiting or name in held:
            found.append(Workload(name, held.get(name, 0), waiting, bool(sizes.get("welfare"))))
    return sorted(found, key=lambda workload: not workload.welfare)


def holding(connection: Connection, key: Caller, essay_id: str, administration: str | None) -> Run:
    """The administration in which the rater holds this essay. Tells nothing of other essays."""
    query = _OPEN.with_only_columns(administrations.c.name).where(
        _held(key), essays.c.essay_id == essay_id
    )
    names = [name for name in connection.scalars(query) if administration in (None, name)]
    if not names:
        raise AccessError(
            f"You hold no essay {essay_id!r}. It was not given to you, or you have rated it, "
            "or it has been revised or given back to the queue."
        )
    if len(names) > 1:
        raise ConflictError(f"You hold an essay {essay_id!r} in each of {names}; name one.")
    return runs.current(connection, key.tenant_id, names[0])


def _held(key: Caller) -> ColumnElement[bool]:
    return (assignments.c.rater == key.name) & (administrations.c.tenant_id == key.tenant_id)


def _may_take(ledger: Ledger, key: Caller) -> bool:
    return ledger.policy.self_serve or key.role != "rater"


def _free(ledger: Ledger, rater: str, count: int) -> dict[int, Reason | None]:
    """The first essays in the queue that nobody holds and that this rater has not rated."""
    free: dict[int, Reason | None] = {}
    for section in ledger.queue():
        if not section.size or len(free) == count:
            continue
        queued = queue.members(ledger, section)
        held = exists().where(assignments.c.essay_key == queued.c.essay_key, queue.LIVE)
        query = (
            select(queued.c.essay_key)
            .where(~held, ~_rated(queued.c.essay_key, rater))
            .order_by(queued.c.priority, queued.c.essay_key)
            .limit(count - len(free))
        )
        free.update(dict.fromkeys(ledger.connection.scalars(query), section.reason))
    return free


def _rated(essay_key: ColumnElement[int], rater: str) -> Exists:
    theirs = (ratings.c.rater == rater) & (ratings.c.trait == OVERALL)
    return exists().where(ratings.c.essay_key == essay_key, theirs)


def _give(
    connection: Connection, rater: str, reasons: Mapping[int, Reason | None], term: timedelta
) -> int:
    expires_at = datetime.now(UTC) + term
    rows = [
        {"essay_key": key, "rater": rater, "reason": reason, "expires_at": expires_at}
        for key, reason in reasons.items()
    ]
    insert_rows(connection, assignments, rows, _RENEW)
    return len(rows)


def _check_key(connection: Connection, run: Run, rater: str) -> None:
    if keys.by_name(connection, run.tenant_id, rater) is None:
        raise NotFoundError(f"There is no key named {rater!r}; add one with the role of rater.")


def _blind(ledger: Ledger, row: Row[Any]) -> Assignment:
    prompt_id = row.prompt_id
    return Assignment(
        administration=row.administration,
        essay_id=row.essay_id,
        revision=row.revision,
        prompt=ledger.prompt(prompt_id) or (Prompt(prompt_id) if prompt_id else None),
        scale=ledger.scale(prompt_id),
        traits=ledger.trait_scales(prompt_id),
        welfare=row.reason == WELFARE,
        expires_at=row.expires_at,
        text=row.text,
    )
