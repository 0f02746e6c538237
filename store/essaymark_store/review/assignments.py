"""Giving essays to raters, who may read no others, and freeing them again."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Select, case, exists, func, select, update

from essaymark.analysis import readable_text
from essaymark.errors import AccessError, ConflictError, NotFoundError
from essaymark.records.prompts import Prompt
from essaymark.service.review.documents import Assignment, Holder, Workload
from essaymark.service.review.standing import WELFARE, Reason
from essaymark_store import keys, runs, tables, tenants
from essaymark_store.database import among, insert_rows, on_conflict_update
from essaymark_store.names import checked_note, is_storable
from essaymark_store.results import these
from essaymark_store.review import history, queue, standings
from essaymark_store.review.history import Cause
from essaymark_store.review.ledger import Ledger, end_holds
from essaymark_store.runs import Run
from essaymark_store.tables import (
    HELD,
    OPEN,
    PENDING,
    administrations,
    assignments,
    concerns,
    essays,
)
from essaymark_store.tenants import Caller

# After this long an unrated essay is free for another rater.
TAKEN_FOR = timedelta(hours=1)
GIVEN_FOR = timedelta(days=7)
MAX_GIVEN_AT_ONCE = 10_000

_RENEWED = ("place", "reason", "expires_at", "kind", "given_at", "ended")
_RENEW = on_conflict_update(assignments, _RENEWED)


def give_named(connection: Connection, run: Run, rater: str, essay_ids: Sequence[str]) -> int:
    """Give these essays, whether or not the queue holds them."""
    ledger = Ledger.current(connection, run)
    rater = _key_name(ledger, rater)
    found = ledger.find(essay_ids)
    wanted = [ledger.checked(found.get(name), name, None).id for name in essay_ids]
    rated = select(essays.c.essay_id).where(
        among(essays.c.id, wanted), queue.rated(essays.c.id, rater)
    )
    if (essay_id := connection.scalar(rated.limit(1))) is not None:
        raise ConflictError(f"{rater!r} has already rated essay {essay_id!r}.")
    reasons = queue.reasons(ledger, standings.read(ledger, wanted))
    return _give(connection, rater, {key: reasons.get(key) for key in wanted}, "named")


def give_next(connection: Connection, run: Run, rater: str, count: int) -> int:
    """Give up to `count` essays from the head of the queue."""
    ledger = Ledger.current(connection, run)
    rater = _key_name(ledger, rater)
    return _give(connection, rater, _free(ledger, rater, count), "given")


def take_next(connection: Connection, run: Run, key: Caller) -> Assignment | None:
    """An essay with a welfare concern, else one that the rater holds, else the first that is free.

    Holding one at a time keeps a rater from leafing through an administration.
    """
    ledger = Ledger.current(connection, run)
    first = next(iter(held_by(connection, key, run.administration)), None)
    if ledger.may_take(key) and not (first and first.welfare):
        free = _free(ledger, key.name, 1, urgent_only=first is not None)
        if _give(connection, key.name, free, "taken"):
            return held_by(connection, key, run.administration)[0]
    return first


def take_most_urgent(connection: Connection, usual: Run, key: Caller) -> Assignment | None:
    """As `take_next`, unless an essay with a welfare concern waits in another administration."""
    concerned = administrations.c.id.in_(select(concerns.c.administration_id).where(OPEN))
    for run in reversed(runs.all_current(connection, key.tenant_id, concerned)):
        ledger = Ledger(connection, run)
        theirs = any(each.welfare for each in held_by(connection, key, run.administration))
        if theirs or (ledger.may_take(key) and _free(ledger, key.name, 1, urgent_only=True)):
            return take_next(connection, run, key)
    return take_next(connection, usual, key)


def skip(connection: Connection, run: Run, key: Caller, essay_id: str, note: str | None) -> None:
    """Free the essay for others. The queue does not offer it to this rater again."""
    note = checked_note(note, "note")
    ledger = Ledger.current(connection, run)
    essay = _as_known_to(ledger, key, essay_id)
    if essay is None or not essay.ever_held or essay.rated:
        raise ConflictError(f"You hold no essay {essay_id!r}, so there is nothing to skip.")
    if essay.ended not in ("skipped", "taken_back"):
        mine = (assignments.c.essay_key == essay.id) & (assignments.c.rater == key.name)
        connection.execute(update(assignments).where(mine).values(ended="skipped"))
        cause = Cause("skip", key.name, note)
        history.log_unmoved(connection, ledger.run, cause, essays.c.id == essay.id)


def stop(connection: Connection, key: Caller) -> int:
    """Free what the rater took, and all that is urgent. What an admin gave stays theirs."""
    freed = (assignments.c.kind == "taken") | queue.CONCERNED
    return end_holds(connection, "stopped", _theirs(key), freed)


def take_back(connection: Connection, run: Run, rater: str) -> int:
    ledger = Ledger.current(connection, run)
    theirs = assignments.c.rater == _key_name(ledger, rater)
    return end_holds(connection, "taken_back", run.owns(essays), theirs)


def holders(connection: Connection, run: Run) -> list[Holder]:
    query = (
        select(assignments.c.rater, func.count(), func.max(assignments.c.expires_at))
        .join_from(assignments, essays)
        .where(run.owns(essays), HELD)
        .group_by(assignments.c.rater)
        .order_by(assignments.c.rater)
    )
    return [Holder(*row) for row in connection.execute(query)]


def held_by(
    connection: Connection, key: Caller, administration: str | None, limit: int = 1
) -> list[Assignment]:
    """Those with a welfare concern first, then in the order in which they were given."""
    query = (
        select(essays.c.id, essays.c.administration_id, assignments.c.expires_at)
        .join_from(assignments, essays)
        .where(HELD, _theirs(key))
        .order_by(~queue.CONCERNED, assignments.c.place)
    )
    if administration is not None:
        query = query.join(administrations, administrations.c.id == essays.c.administration_id)
        query = query.where(administrations.c.name == administration)
    rows = connection.execute(query.limit(limit)).all()
    holding = among(administrations.c.id, {row.administration_id for row in rows})
    held_in = runs.all_current(connection, key.tenant_id, holding)
    ledgers = {run.administration_id: Ledger(connection, run) for run in held_in}
    return [_blind(ledgers[row.administration_id], row.id, row.expires_at) for row in rows]


def workloads(connection: Connection, key: Caller) -> list[Workload]:
    """The administrations that have essays for this key, the most urgent and newest first."""
    mine = (
        select(essays.c.administration_id, func.count(), func.bool_or(queue.CONCERNED))
        .join_from(assignments, essays)
        .where(HELD, _theirs(key))
        .group_by(essays.c.administration_id)
    )
    held = {ours: (count, urgent) for ours, count, urgent in connection.execute(mine)}
    found = []
    for run in runs.all_current(connection, key.tenant_id):
        ledger = Ledger(connection, run)
        sizes = {part.reason: part.size for part in ledger.to_rate() if ledger.may_take(key)}
        count, urgent = held.get(run.administration_id, (0, False))
        if sizes or count:
            urgent = urgent or WELFARE in sizes
            found.append(Workload(run.administration, count, sum(sizes.values()), urgent))
    return sorted(found, key=lambda workload: not workload.welfare)


def holding(connection: Connection, key: Caller, essay_id: str, administration: str | None) -> Run:
    """Where the rater has, or had, an essay with this ID. Tells nothing of other essays."""
    mine = assignments.c.rater == key.name
    ever_held = exists().where(assignments.c.essay_key == essays.c.id, mine)
    query = (
        runs.RUNS.add_columns(queue.held(essays.c.id, mine))
        .join(essays, essays.c.administration_id == administrations.c.id)
        .where(tables.runs.c.current, administrations.c.tenant_id == key.tenant_id)
        .where(essays.c.essay_id == essay_id, ever_held | queue.rated(essays.c.id, key.name))
    )
    if administration is not None:
        query = query.where(administrations.c.name == administration)
    rows = connection.execute(query).all()
    found = {runs.from_row(row) for row in [row for row in rows if row[-1]] or rows}
    if not found:
        raise _not_theirs(essay_id)
    if len(found) > 1:
        names = sorted(run.administration for run in found)
        raise ConflictError(f"You have an essay {essay_id!r} in each of {names}; name one.")
    return found.pop()


def known_to(ledger: Ledger, key: Caller, essay_id: str) -> Row[Any]:
    """The essay with this key's hold on it, whatever has become of hold, rating or text since."""
    essay = _as_known_to(ledger, key, essay_id)
    if essay is None and key.role == "rater":
        raise _not_theirs(essay_id)
    return ledger.checked(essay, essay_id, None)


def allowed(ledger: Ledger, key: Caller, essay_id: str, revision: int | None = None) -> Row[Any]:
    """As `known_to`, if the key may still read and rate it."""
    essay = known_to(ledger, key, essay_id)
    if key.role == "rater" and not (essay.ever_held or essay.rated):
        raise _not_theirs(essay_id)
    if key.role == "rater" and essay.ended == "taken_back" and not essay.rated:
        raise AccessError(f"An admin has taken essay {essay_id!r} back from you.")
    if essay.superseded:
        raise ConflictError(f"The text of essay {essay_id!r} has been replaced since you had it.")
    return ledger.checked(essay, essay_id, revision)


def read(connection: Connection, run: Run, key: Caller, essay_id: str) -> Assignment:
    """An essay that the rater holds, has held or has rated."""
    ledger = Ledger(connection, run)
    essay = allowed(ledger, key, essay_id)
    return _blind(ledger, essay.id, essay.expires_at if essay.held else None)


def _as_known_to(ledger: Ledger, key: Caller, essay_id: str) -> Row[Any] | None:
    """The latest revision; for a rater, the latest that they have held or rated."""
    mine = (assignments.c.essay_key == essays.c.id) & (assignments.c.rater == key.name)
    rated, ever_held = queue.rated(essays.c.id, key.name), assignments.c.rater.is_not(None)
    query: Select[Any] = (
        select(
            *essays.c["id", "essay_id", "revision", "prompt_id", "superseded"],
            *assignments.c["expires_at", "ended"],
            case((HELD, True), else_=False).label("held"),
            ever_held.label("ever_held"),
            rated.label("rated"),
        )
        .outerjoin_from(essays, assignments, mine)
        .where(ledger.run.owns(essays))
        .where(essays.c.essay_id == (essay_id if is_storable(essay_id) else None))
        .order_by(essays.c.revision.desc())
    )
    if key.role == "rater":
        query = query.where(ever_held | rated | queue.once_rated(essays.c.id, key.name))
    return ledger.connection.execute(query.limit(1)).first()


def _not_theirs(essay_id: str) -> AccessError:
    return AccessError(
        f"You have no essay {essay_id[:200]!r}. It was not given to you, or it has been deleted, "
        "or an admin has voided your rating of it."
    )


def _theirs(key: Caller) -> ColumnElement[bool]:
    return (assignments.c.rater == key.name) & tenants.owns(key.tenant_id, essays)


def _free(
    ledger: Ledger, rater: str, count: int, *, urgent_only: bool = False
) -> dict[int, Reason | None]:
    """The first essays in the queue that nobody holds and that are open to this rater."""
    free: dict[int, Reason | None] = {}
    for section in ledger.to_rate():
        urgent = section.reason == WELFARE
        if len(free) == count or (urgent_only and not urgent):
            break
        queued = queue.members(ledger, section)
        # A concern does not wait out the week of a rater who is away.
        recent = [assignments.c.given_at > func.now() - TAKEN_FOR] if urgent else []
        query = (
            select(queued.c.essay_key)
            .where(~queue.held(queued.c.essay_key, *recent))
            .where(queue.open_to(queued.c.essay_key, rater))
            .order_by(queued.c.priority, queued.c.essay_key)
            .limit(count - len(free))
        )
        free.update(dict.fromkeys(ledger.connection.scalars(query), section.reason))
    return free


def _give(
    connection: Connection, rater: str, reasons: Mapping[int, Reason | None], kind: str
) -> int:
    if reasons and kind != "named":
        end_holds(connection, "urgent", among(assignments.c.essay_key, reasons))
    expires_at = datetime.now(UTC) + (TAKEN_FOR if kind == "taken" else GIVEN_FOR)
    rows = [
        {"essay_key": key, "rater": rater, "reason": reason, "expires_at": expires_at, "kind": kind}
        for key, reason in reasons.items()
    ]
    insert_rows(connection, assignments, rows, _RENEW)
    return len(rows)


def _key_name(ledger: Ledger, rater: str) -> str:
    if key := keys.by_name(ledger.connection, ledger.run.tenant_id, rater):
        return key.name
    raise NotFoundError(f"There is no key named {rater!r}; add one with the role of rater.")


def _blind(ledger: Ledger, essay_key: int, expires_at: datetime | None) -> Assignment:
    fields = essays.c["essay_id", "revision", "prompt_id", "text"]
    waiting = exists().where(these(ledger.run, [essay_key]), tables.results.c.status.in_(PENDING))
    query = select(*fields, queue.CONCERNED.label("welfare"), waiting.label("unscreened"))
    query = query.where(essays.c.id == essay_key)
    row = ledger.connection.execute(query).one()
    prompt_id = row.prompt_id
    return Assignment(
        administration=ledger.run.administration,
        essay_id=row.essay_id,
        revision=row.revision,
        prompt=ledger.prompt(prompt_id) or (Prompt(prompt_id) if prompt_id else None),
        scale=ledger.rating_scale(prompt_id),
        traits=ledger.trait_scales(prompt_id),
        welfare=row.welfare,
        expires_at=expires_at,
        text=readable_text(row.text, hidden=row.welfare),
        unscreened=row.unscreened,
        scale_guessed=ledger.scale_is_guessed(prompt_id),
    )
