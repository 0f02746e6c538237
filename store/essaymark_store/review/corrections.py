"""Putting a score right: correcting and voiding ratings, and overriding a final score."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from msgspec.structs import replace
from sqlalchemy import (
    ColumnElement,
    Connection,
    Row,
    Text,
    delete,
    func,
    insert,
    literal,
    select,
    update,
)

from essaymark.errors import AccessError, ConflictError, InputError, NotFoundError, counted
from essaymark.service.review.documents import Action, NewRating, OwnRating, Saved
from essaymark.service.review.final_scores import Final, is_possible, plain
from essaymark.service.review.standing import UNSCORABLE
from essaymark_store.database import among, slices
from essaymark_store.names import checked_note, folded
from essaymark_store.review import assignments, history, queue, standings
from essaymark_store.review.history import Cause, Move
from essaymark_store.review.ledger import Ledger, end_holds
from essaymark_store.review.ratings import (
    GivenScore,
    RatingBatch,
    add_one,
    check_shown,
    checked_scores,
)
from essaymark_store.runs import Run
from essaymark_store.tables import (
    OVERALL,
    administrations,
    essays,
    former_ratings,
    rating_uploads,
    ratings,
)
from essaymark_store.tenants import Caller

RECENT = 20
ESSAYS_NAMED = 20

_COPIED = [column.name for column in ratings.c if column.name != "id"]


def correct(
    connection: Connection, run: Run, key: Caller, rating: NewRating, reason: str | None = None
) -> Saved:
    """Change the scores that `rating` gives. Only an admin may for another rater, with a reason."""
    own = folded(rating.rater) == folded(key.name)
    if not own and key.role != "admin":
        raise AccessError(f"Key {key.name!r} may correct only its own ratings.")
    reason = checked_note(reason, "reason", required=not own)
    ledger = Ledger.current(connection, run)
    essay = assignments.allowed(ledger, key, rating.essay_id, rating.revision)
    scores = checked_scores(ledger, essay.prompt_id, rating)
    stored = {row.trait: row for row in _given_by(ledger, essay.id, rating.rater)}
    was_voided = select(queue.once_rated(essay.id, rating.rater))
    if not stored and not (key.role == "admin" and connection.scalar(was_voided)):
        raise NotFoundError(f"{rating.rater!r} has no rating of essay {essay.essay_id!r}.")

    changes = []
    for trait, given in scores.items():
        old = stored.get(trait)
        if old and not (given.same_as(old) and given.level == old.level):
            changes.append(
                f"{GivenScore(old.score, old.level)} to {given}{trait and f' for {trait}'}"
            )
            this = ratings.c.id == old.id
            _keep(connection, this, "corrected", key.name, reason)
            note = checked_note(rating.note, "note")
            fresh = {"score": given.score, "level": given.level, "note": note, "upload": None}
            now = func.clock_timestamp()
            connection.execute(
                update(ratings).where(this).values(**fresh, key=key.name, rated_at=now)
            )
    if changes:
        said = f"{rating.rater}: {', '.join(changes)}{f'. {reason}' if reason else ''}"
        standings.refresh(ledger, {essay.id: Cause("correction", key.name, said)})
    if missing := scores.keys() - stored.keys():
        traits = {trait: score for trait, score in rating.traits.items() if trait in missing}
        rest = replace(
            rating,
            rater=next((row.rater for row in stored.values()), rating.rater),
            score=rating.score if OVERALL in missing else None,
            traits=traits,
            note=rating.note or reason,
        )
        batch = RatingBatch(ledger, [rest], key.name)
        batch.take(rest)
        batch.store()
    spare = OVERALL in stored and stored[OVERALL].spare
    released = ledger.released_at is not None
    return Saved("corrected" if changes or missing else "unchanged", False, spare, released)


def save(connection: Connection, run: Run, key: Caller, rating: NewRating) -> Saved:
    """A rater's form: their rating of the essay, be it the first, a correction or a repeat."""
    ledger = Ledger.current(connection, run)
    if assignments.allowed(ledger, key, rating.essay_id, rating.revision).rated:
        return correct(connection, run, key, rating)
    return add_one(connection, run, key, rating)


def recent(
    connection: Connection, key: Caller, run: Run | None = None, essay_id: str | None = None
) -> list[OwnRating]:
    """The key's own latest ratings, the newest first."""
    mine = (ratings.c.folded_rater == folded(key.name)) & ~essays.c.superseded
    query = (
        select(administrations.c.name, *essays.c["essay_id", "revision"], ratings)
        .join_from(ratings, essays)
        .join(administrations, administrations.c.id == essays.c.administration_id)
        .where(mine, administrations.c.tenant_id == key.tenant_id)
    )
    if run is not None:
        query = query.where(administrations.c.id == run.administration_id)
    if essay_id is not None:
        query = query.where(essays.c.essay_id == essay_id)
    overall = query.where(ratings.c.trait == OVERALL).order_by(ratings.c.rated_at.desc())
    rows = connection.execute(overall.limit(RECENT)).all()
    traits: dict[int, dict[str, Any]] = defaultdict(dict)
    theirs = among(ratings.c.essay_key, [row.essay_key for row in rows])
    for row in connection.execute(query.where(theirs, ratings.c.trait != OVERALL)):
        traits[row.essay_key][row.trait] = plain(row.score)
    return [
        OwnRating(
            *(row.name, row.essay_id, row.revision),
            row.level or (UNSCORABLE if row.score is None else plain(row.score)),
            *(traits[row.essay_key], row.note, row.rated_at),
        )
        for row in rows
    ]


def void(
    connection: Connection,
    run: Run,
    essay_id: str,
    rater: str,
    reason: str,
    by: str,
    revision: int | None = None,
) -> None:
    """Withdraw one rater's scores for an essay, traits and all."""
    checked_note(reason, "reason", required=True)
    ledger = Ledger.current(connection, run)
    rows = _given_by(ledger, ledger.essay(essay_id, revision).id, rater)
    if not rows:
        raise NotFoundError(f"{rater!r} has no rating of essay {essay_id!r}.")
    _void(ledger, rows, Cause("void", by, f"{rows[0].rater}: {reason.strip()}"), reason, False)


def void_upload(connection: Connection, run: Run, upload: int, reason: str, by: str) -> Action:
    """Withdraw all of an upload's ratings, but for those that have been corrected since."""
    checked_note(reason, "reason", required=True)
    ledger = Ledger.current(connection, run)
    ours = run.owns(rating_uploads)
    if upload not in connection.scalars(select(rating_uploads.c.number).where(ours)):
        raise NotFoundError(f"{run.administration!r} has no upload {upload}.")
    its_own = (
        select(*ratings.c["id", "essay_key", "rater"])
        .join_from(ratings, essays)
        .where(run.owns(essays), ratings.c.upload == upload)
    )
    rows = connection.execute(its_own).all()
    if not rows:
        raise ConflictError(f"Every rating of upload {upload} is already void or corrected.")
    cause = Cause("void", by, f"upload {upload}: {reason.strip()}")
    moved = _void(ledger, rows, cause, reason, with_upload=True)
    connection.execute(
        update(rating_uploads).where(ours, rating_uploads.c.number == upload).values(void=True)
    )
    voided = counted(len({(row.essay_key, row.rater) for row in rows}), "rating")
    summary = f"Voided {voided} of upload {upload}, which moved {counted(moved, 'final score')}."
    return history.log_action(connection, ledger.run, "void", by, summary, reason.strip())


def override(
    connection: Connection,
    run: Run,
    essay_id: str,
    score: float | None,
    reason: str,
    by: str,
    revision: int | None = None,
    shown_scale: str | None = None,
) -> None:
    """Set an essay's final score, or with None withdraw the override."""
    checked_note(reason, "reason", required=True)
    ledger = Ledger.current(connection, run)
    essay = ledger.essay(essay_id, revision)
    stored = standings.read(ledger, [essay.id]).get(essay.id)
    if stored is None:
        raise ConflictError(f"Essay {essay_id!r} has no result yet, so nothing to override.")
    scale, final = ledger.rating_scale(essay.prompt_id), stored[1].final
    check_shown(shown_scale, scale)
    if score is None and final.basis != "override":
        raise ConflictError(f"Essay {essay_id!r} has no override to withdraw.")
    if score is not None and not is_possible(score, scale):
        raise InputError(
            f"No policy could give {score:g}. Give a point within the scale, {scale}, "
            "a score midway between two points, or 0."
        )
    cause = Cause("override", by, reason.strip())
    if final == Final(score, "override"):
        last = history.events(connection, [essay.id])[-1]
        if Cause(last.cause, last.key, last.reason) == cause:
            return  # The same request again.
    standings.refresh(ledger, {essay.id: cause}, {essay.id: score})


def note_replacement(
    connection: Connection,
    run: Run,
    essay_keys: Sequence[int],
    finals: Mapping[int, Final],
    by: str,
) -> list[str]:
    """Enter in the history that new revisions replace these. Says what people's work is dropped."""
    overrides = standings.overrides(Ledger(connection, run), essay_keys)
    these = among(essays.c.id, essay_keys)
    rated = set(connection.scalars(select(ratings.c.essay_key).join(essays).where(these)))
    end_holds(connection, "replaced", these)
    moves = []
    for key in essay_keys:
        dropped = [f"the override of {overrides[key]:g}"] if key in overrides else []
        dropped += ["the ratings"] if key in rated else []
        reason = f"The new text dropped {' and '.join(dropped)}." if dropped else None
        moves.append(Move(key, Cause("revision", by, reason), finals.get(key), None))
    history.log(connection, run, moves)

    notes = []
    for lost, keys in (("override", overrides.keys()), ("ratings", rated)):
        if keys:
            first = select(essays.c.essay_id).where(among(essays.c.id, sorted(keys)[:ESSAYS_NAMED]))
            named = ", ".join(map(repr, connection.scalars(first.order_by(essays.c.id))))
            more = f" and {len(keys) - ESSAYS_NAMED:,} more" if len(keys) > ESSAYS_NAMED else ""
            notes.append(
                f"The new text dropped the {lost} of {counted(len(keys), 'essay')}: {named}{more}."
            )
    return notes


def _given_by(ledger: Ledger, essay_key: int, rater: str) -> list[Row[Any]]:
    """Where release 0.1 stored both `Ann` and `ann`, the spelling says which is meant."""
    query = select(ratings).where(
        ratings.c.essay_key == essay_key, ratings.c.folded_rater == folded(rater)
    )
    rows = ledger.connection.execute(query.order_by(ratings.c.id)).all()
    spellings = [row.rater for row in rows if row.trait == OVERALL]
    if len(spellings) < 2:
        return list(rows)
    meant = rater if rater in spellings else spellings[0]
    return [row for row in rows if row.rater == meant]


def _void(
    ledger: Ledger, rows: Collection[Row[Any]], cause: Cause, reason: str, with_upload: bool
) -> int:
    these = among(ratings.c.id, [row.id for row in rows])
    _keep(ledger.connection, these, "void", cause.key, reason.strip(), with_upload)
    ledger.connection.execute(delete(ratings).where(these))
    steps = slices(sorted({row.essay_key for row in rows}), standings.ESSAYS_PER_STEP)
    return sum(standings.refresh(ledger, dict.fromkeys(keys, cause)) for keys in steps)


def _keep(
    connection: Connection,
    which: ColumnElement[bool],
    ended: str,
    by: str | None,
    reason: str | None,
    with_upload: bool = False,
) -> None:
    """Copy ratings into the history before they change."""
    ending = {"ended": ended, "ended_by": by, "ended_reason": reason}
    values = [*(literal(value, Text) for value in ending.values()), literal(with_upload)]
    rows = select(*ratings.c[tuple(_COPIED)], *values).where(which).order_by(ratings.c.id)
    connection.execute(insert(former_ratings).from_select([*_COPIED, *ending, "with_upload"], rows))
