"""Accepting ratings, singly or as an upload."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

from msgspec import Struct
from sqlalchemy import Connection, Row, delete, func, select, tuple_
from sqlalchemy.dialects.postgresql import insert

from essaymark.errors import AccessError, ConflictError, InputError, NotFoundError, TooLargeError
from essaymark.files.table import tidy
from essaymark.records.prompts import Scale, level_called
from essaymark.service.protocol import RatingReceipt, RejectedRow
from essaymark.service.review.documents import NewRating, Saved
from essaymark.service.review.standing import UNSCORABLE, Reason
from essaymark_store import tables
from essaymark_store.database import among, insert_rows, slices
from essaymark_store.names import check_name, checked_note, folded
from essaymark_store.review import assignments, queue, standings
from essaymark_store.review.history import Cause
from essaymark_store.review.ledger import Ledger
from essaymark_store.runs import Run
from essaymark_store.tables import (
    OVERALL,
    SINGLED_OUT,
    former_ratings,
    handouts,
    rating_uploads,
    ratings,
)
from essaymark_store.tenants import Caller

# Workers wait while ratings are stored, and keep trying for as long as a lease lasts.
MAX_RATINGS = 50_000
RATINGS_PER_STEP = 2000


class GivenScore(Struct, frozen=True):
    """One score, as checked against its scale. None marks the essay unscorable."""

    score: float | None
    level: str | None = None

    def __str__(self) -> str:
        return self.level or (UNSCORABLE if self.score is None else f"{self.score:g}")

    def same_as(self, other: "GivenScore | Row[Any]") -> bool:
        if self.score is None or other.score is None:
            return self.score is other.score
        return math.isclose(self.score, other.score)


def add(
    connection: Connection,
    run: Run,
    entries: Iterable[NewRating | RejectedRow],
    by: str,
    source: str | None = None,
    token: str | None = None,
) -> RatingReceipt:
    """Store what can be stored. A rating that is there already, unchanged, is a duplicate.

    Requests with the same `token` make one upload.
    """
    listed = list(islice(entries, MAX_RATINGS + 1))
    if len(listed) > MAX_RATINGS:
        raise TooLargeError(
            f"One request may hold {MAX_RATINGS:,} ratings. Split them, or use "
            "`essaymark ratings add`, which takes a file of any length."
        )
    ledger = Ledger.current(connection, run)
    ours = run.owns(rating_uploads)
    continued = select(rating_uploads.c.number).where(ours, rating_uploads.c.token == token)
    upload = connection.scalar(continued) if token else None
    following = select(func.coalesce(func.max(rating_uploads.c.number), 0) + 1).where(ours)
    number = upload or connection.execute(following).scalar_one()

    rejected = [entry for entry in listed if isinstance(entry, RejectedRow)]
    readable = [entry for entry in listed if isinstance(entry, NewRating)]
    accepted = spare = beyond = 0
    for step in slices(readable, RATINGS_PER_STEP):
        batch = RatingBatch(ledger, step, by, number)
        for rating in step:
            try:
                accepted += batch.take(rating)
            except (InputError, NotFoundError, ConflictError) as refusal:
                rejected.append(RejectedRow(rating.row, str(refusal), rating.essay_id))
        spare += batch.store()
        beyond += batch.beyond
    if accepted:
        upload = number
        row = {"number": number, "token": token, "by": by, "source": source and tidy(source)}
        added = insert(rating_uploads).values(
            administration_id=run.administration_id, ratings=accepted, **row
        )
        more = {"ratings": rating_uploads.c.ratings + accepted, "void": False}
        connection.execute(added.on_conflict_do_update(rating_uploads.primary_key, set_=more))
    return RatingReceipt(
        administration=run.administration,
        accepted=accepted,
        duplicate=len(listed) - accepted - len(rejected),
        rejected=tuple(sorted(rejected, key=lambda rejection: rejection.row)),
        rows=len(listed),
        upload=upload,
        spare=spare,
        beyond=beyond,
        released=ledger.released_at is not None,
    )


def add_one(connection: Connection, run: Run, key: Caller, rating: NewRating) -> Saved:
    """A rater's key rates under its own name, and only what it holds or has held."""
    if key.role == "rater" and folded(rating.rater) != folded(key.name):
        raise AccessError(f"Key {key.name!r} may rate only under its own name.")
    ledger = Ledger.current(connection, run)
    essay = assignments.allowed(ledger, key, rating.essay_id, rating.revision)
    batch = RatingBatch(ledger, [rating], key.name)
    if not batch.take(rating):
        raise ConflictError(f"{rating.rater!r} has already rated this essay.")
    late = essay.ever_held and not essay.held
    return Saved("added", late, bool(batch.store()), ledger.released_at is not None)


def checked_scores(
    ledger: Ledger, prompt_id: str | None, rating: NewRating
) -> dict[str, GivenScore]:
    """By trait."""
    scale = ledger.rating_scale(prompt_id)
    check_shown(rating.scale, scale)
    scores = {}
    if isinstance(rating.score, str):
        scores[OVERALL] = _by_name(ledger, prompt_id, rating.score)
    elif rating.score is not None:
        scores[OVERALL] = _on_scale("score", rating.score, scale)
    for trait, score in rating.traits.items():
        scales = ledger.trait_scales(prompt_id)
        if not trait or trait not in scales:
            known = ", ".join(scales) or "none; give them scales in the prompts file"
            raise InputError(f"There is no trait {trait[:200]!r}. The prompt's traits: {known}.")
        scores[trait] = _on_scale(f"{trait} score", score, scales[trait])
    if not scores:
        raise InputError("The rating has no score.")
    return scores


def check_shown(shown: str | None, scale: Scale) -> None:
    """A rescore can change the scale while a form is open or a sheet is out."""
    if shown not in (None, str(scale)):
        raise ConflictError(f"The scale has changed from {shown!s:.60}, and is now {scale}.")


class RatingBatch:
    """Checks ratings one by one against what is stored, then stores them together."""

    def __init__(
        self, ledger: Ledger, entries: Sequence[NewRating], by: str, upload: int | None = None
    ) -> None:
        self._ledger, self._by, self._upload = ledger, by, upload
        self._essays = ledger.find(entry.essay_id for entry in entries)
        keys = [essay.id for essay in self._essays.values()]
        execute = ledger.connection.execute
        self._earlier = execute(select(ratings).where(among(ratings.c.essay_key, keys))).all()
        self._scores: dict[tuple[int, str, str], list[GivenScore]] = defaultdict(list)
        for row in self._earlier:
            self._scores[row.essay_key, row.folded_rater, row.trait].append(
                GivenScore(row.score, row.level)
            )
        # A file that is sent again must not bring back a rating that an admin singled out.
        voided = select(former_ratings).where(among(former_ratings.c.essay_key, keys), SINGLED_OUT)
        self._voided = {
            (row.essay_key, row.folded_rater, row.trait, row.score): row.ended_by
            for row in (execute(voided) if upload else ())
        }
        self._new: list[dict[str, Any]] = []
        self.beyond = 0

    def take(self, rating: NewRating) -> bool:
        """Whether it adds anything. Raises if it cannot be accepted."""
        rater = " ".join(rating.rater.split())
        if not rater:
            raise InputError("The rating names no rater.")
        check_name("rater", rater)
        who, note = folded(rater), checked_note(rating.note, "note")
        found = self._essays.get(rating.essay_id)
        essay = self._ledger.checked(found, rating.essay_id, rating.revision)
        new = {}
        for trait, given in checked_scores(self._ledger, essay.prompt_id, rating).items():
            earlier = self._scores[essay.id, who, trait]
            if earlier and not any(map(given.same_as, earlier)):
                raise ConflictError(
                    f"{rater!r} has already given this essay {earlier[0]}, and nobody rates an "
                    "essay twice. The rater or an admin can correct that rating."
                )
            if not earlier:
                if admin := self._voided.get((essay.id, who, trait, given.score)):
                    raise ConflictError(f"This rating was voided by {admin!r}, and stays void.")
                new[trait] = given
        if OVERALL in new and (score := new[OVERALL].score) is not None:
            self.beyond += not self._ledger.scale(essay.prompt_id).holds(score)
        for trait, given in new.items():
            self._scores[essay.id, who, trait].append(given)
            self._new.append(
                {"essay_key": essay.id, "rater": rater, "folded_rater": who, "trait": trait}
                | {"score": given.score, "level": given.level, "reason": None, "spare": False}
                | {"note": note, "key": self._by, "upload": self._upload}
            )
        return bool(new)

    def store(self) -> int:
        """Returns how many of the ratings came after their essays had been settled."""
        overall = [row for row in self._new if row["trait"] == OVERALL]
        self._answer_requests(overall)
        insert_rows(self._ledger.connection, ratings, self._new)
        raters: dict[int, list[str]] = defaultdict(list)
        for row in overall:
            raters[row["essay_key"]].append(row["rater"])
        causes = {key: Cause("rating", self._by, by=", ".join(n)) for key, n in raters.items()}
        standings.refresh(self._ledger, causes)
        return sum(row["spare"] for row in overall)

    def _answer_requests(self, rows: list[dict[str, Any]]) -> None:
        """Set why each rating was asked for and whether it is still wanted, and end its hold."""
        ledger, holds = self._ledger, tables.assignments
        execute, keys = ledger.connection.execute, {row["essay_key"] for row in rows}
        stored = standings.read(ledger, keys)
        queued = queue.reasons(ledger, stored)
        held = execute(select(holds).where(among(holds.c.essay_key, keys)))
        given = {(hold.essay_key, folded(hold.rater)): hold for hold in held}
        listed = execute(select(handouts).where(among(handouts.c.essay_key, keys)))
        handed = {handout.essay_key: handout for handout in listed}
        others = defaultdict(list)
        for earlier in self._earlier:
            if earlier.trait == OVERALL:
                others[earlier.essay_key].append(earlier)

        answered = []
        for row in rows:
            key = row["essay_key"]
            hold, handout = given.get((key, row["folded_rater"])), handed.get(key)
            asked: Reason | None = (hold and hold.reason) or (handout and handout.reason) or None
            now = queued.get(key)
            row["reason"] = (now or asked) if others[key] else (asked or now)
            # An admin who names two raters for an essay, or sends two sheets, means both to count.
            overtaken = (hold and hold.kind != "named") or (
                handout
                and handout.on_sheet_at
                and any(not r.upload and r.rated_at > handout.on_sheet_at for r in others[key])
            )
            wanted = key in stored and stored[key][1].final_basis.startswith("awaiting")
            row["spare"] = bool(overtaken and others[key] and not wanted)
            if hold:
                answered.append((key, hold.rater))
        if answered:
            execute(delete(holds).where(tuple_(holds.c.essay_key, holds.c.rater).in_(answered)))


def _by_name(ledger: Ledger, prompt_id: str | None, name: str) -> GivenScore:
    levels = ledger.levels(prompt_id)
    if level := level_called(levels, name):
        return GivenScore(ledger.rating_scale(prompt_id).first_from(level.cut), level.name)
    if folded(name) == UNSCORABLE:
        return GivenScore(None)
    named = f", a level ({', '.join(level.name for level in levels)})" if levels else ""
    raise InputError(f"{name[:20]!r} is no score: give a number{named} or {UNSCORABLE!r}.")


def _on_scale(name: str, score: float, scale: Scale) -> GivenScore:
    if not scale.holds(score):
        raise InputError(f"The {name} {score:g} is not on the scale, {scale}.")
    return GivenScore(scale.nearest(score))
