"""Accepting ratings and overrides."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

from sqlalchemy import Connection, Row, delete, select, tuple_

from essaymark.errors import ConflictError, InputError, NotFoundError, TooLargeError
from essaymark.prompts import Scale
from essaymark.protocol import Receipt, RejectedRow
from essaymark.review.documents import NewRating
from essaymark.review.standing import Reason
from essaymark_store.database import among
from essaymark_store.names import check_name
from essaymark_store.review import queue, standings
from essaymark_store.review.ledger import Ledger
from essaymark_store.review.standings import Cause
from essaymark_store.review.tables import OVERALL, assignments, insert_rows, ratings
from essaymark_store.runs import Run
from essaymark_store.tables import essays

# Workers wait while ratings are stored, so one request must take much less than a lease.
MAX_RATINGS = 50_000
RATINGS_PER_STEP = 2000
MAX_REASON_CHARACTERS = 2000


def add(connection: Connection, run: Run, entries: Iterable[NewRating | RejectedRow]) -> Receipt:
    """Store what can be stored. A rating that is there already, unchanged, is a duplicate."""
    listed = list(islice(entries, MAX_RATINGS + 1))
    if len(listed) > MAX_RATINGS:
        raise TooLargeError(
            f"One request may hold {MAX_RATINGS:,} ratings. Split them, or use "
            "`essaymark ratings add`, which takes a file of any length."
        )
    ledger = Ledger.current(connection, run)
    rejected = [entry for entry in listed if isinstance(entry, RejectedRow)]
    readable = [entry for entry in listed if isinstance(entry, NewRating)]
    accepted = 0
    for start in range(0, len(readable), RATINGS_PER_STEP):
        step = readable[start : start + RATINGS_PER_STEP]
        batch = _Batch(ledger, step)
        for rating in step:
            try:
                accepted += batch.take(rating)
            except (InputError, NotFoundError, ConflictError) as refusal:
                rejected.append(RejectedRow(rating.row, str(refusal), rating.essay_id))
        batch.store()
    duplicate = len(listed) - accepted - len(rejected)
    return Receipt(
        run.administration, accepted, duplicate, tuple(sorted(rejected, key=lambda r: r.row))
    )


def add_one(connection: Connection, run: Run, rating: NewRating) -> None:
    batch = _Batch(Ledger.current(connection, run), [rating])
    if not batch.take(rating):
        raise ConflictError(f"{rating.rater!r} has already rated this essay.")
    batch.store()


def override(
    connection: Connection,
    run: Run,
    essay_id: str,
    score: float | None,
    reason: str,
    by: str,
) -> None:
    """Set an essay's final score, or with None withdraw the override. Zero is on every scale."""
    if not 0 < len(reason.strip()) <= MAX_REASON_CHARACTERS:
        raise InputError(f"Give a reason of up to {MAX_REASON_CHARACTERS:,} characters.")
    ledger = Ledger.current(connection, run)
    essay = find(ledger, [essay_id]).get(essay_id)
    if essay is None:
        raise NotFoundError(f"There is no essay {essay_id!r} in {run.administration!r}.")
    stored = standings.read(ledger, [essay.id]).get(essay.id)
    if stored is None:
        raise ConflictError(f"Essay {essay_id!r} has no result yet, so nothing to override.")
    scale = ledger.scale(essay.prompt_id)
    if score is None and stored[1].final_basis != "override":
        raise ConflictError(f"Essay {essay_id!r} has no override to withdraw.")
    if score and not scale.min_score <= score <= scale.max_score:
        raise InputError(f"The score {score:g} is neither 0 nor within the scale, {scale}.")
    standings.refresh(ledger, {essay.id: Cause("override", by, reason.strip())}, {essay.id: score})


def find(ledger: Ledger, essay_ids: Iterable[str]) -> dict[str, Row[Any]]:
    """The latest revision of each essay that exists."""
    query = select(*essays.c["id", "essay_id", "revision", "prompt_id"]).where(
        essays.c.administration_id == ledger.run.administration_id,
        among(essays.c.essay_id, {name for name in essay_ids if _is_storable(name)}),
        ~essays.c.superseded,
    )
    return {essay.essay_id: essay for essay in ledger.connection.execute(query)}


def _is_storable(name: str) -> bool:
    return "\0" not in name and name == name.encode(errors="replace").decode()


class _Batch:
    """Checks ratings one by one against what is stored, then stores them together."""

    def __init__(self, ledger: Ledger, entries: Sequence[NewRating]) -> None:
        self._ledger = ledger
        self._essays = find(ledger, (entry.essay_id for entry in entries))
        keys = [essay.id for essay in self._essays.values()]
        earlier = select(*ratings.c["essay_key", "rater", "trait", "score"])
        rows = ledger.connection.execute(earlier.where(among(ratings.c.essay_key, keys)))
        self._scores = {(key, rater, trait): score for key, rater, trait, score in rows}
        self._new: list[tuple[int, str, str]] = []

    def take(self, rating: NewRating) -> bool:
        """Whether it adds anything. Raises if it cannot be accepted."""
        rater = rating.rater.strip()
        if not rater:
            raise InputError("The rating names no rater.")
        check_name("rater", rater)
        essay = self._essay(rating)
        scores = self._checked_scores(essay.prompt_id, rating)
        places = {(essay.id, rater, trait): score for trait, score in scores.items()}
        for place, score in places.items():
            if not math.isclose(earlier := self._scores.get(place, score), score):
                raise ConflictError(
                    f"{rater!r} has already given this essay {earlier:g}, and nobody rates an "
                    "essay twice. An admin can override its final score."
                )
        new = [place for place in places if place not in self._scores]
        self._scores.update(places)
        self._new += new
        return bool(new)

    def store(self) -> None:
        overall = [(key, rater) for key, rater, trait in self._new if trait == OVERALL]
        reasons = self._close_assignments(overall)
        rows = [
            {
                "essay_key": key,
                "rater": rater,
                "trait": trait,
                "score": self._scores[key, rater, trait],
                "reason": reasons.get((key, rater)),
            }
            for key, rater, trait in self._new
        ]
        insert_rows(self._ledger.connection, ratings, rows)
        raters: dict[int, list[str]] = defaultdict(list)
        for key, rater in overall:
            raters[key].append(rater)
        causes = {key: Cause("rating", ", ".join(names)) for key, names in raters.items()}
        standings.refresh(self._ledger, causes)

    def _close_assignments(
        self, rated: list[tuple[int, str]]
    ) -> dict[tuple[int, str], Reason | None]:
        """Why each rating was asked for: by the queue as it is, or when it gave out the essay."""
        keys = {key for key, _ in rated}
        stored = standings.read(self._ledger, keys)
        queued = queue.reasons(self._ledger, {key: pair[1] for key, pair in stored.items()})
        place = (assignments.c.essay_key, assignments.c.rater)
        held = select(assignments).where(among(assignments.c.essay_key, keys))
        given = {(r.essay_key, r.rater): r.reason for r in self._ledger.connection.execute(held)}
        if closed := given.keys() & rated:
            self._ledger.connection.execute(delete(assignments).where(tuple_(*place).in_(closed)))
        return {(key, rater): queued.get(key) or given.get((key, rater)) for key, rater in rated}

    def _essay(self, rating: NewRating) -> Row[Any]:
        name = rating.essay_id
        essay = self._essays.get(name)
        if essay is None:
            administration = self._ledger.run.administration
            raise NotFoundError(f"There is no essay {name[:200]!r} in {administration!r}.")
        if rating.revision not in (None, essay.revision):
            raise ConflictError(
                f"The rating is of revision {rating.revision}, but the essay is now at "
                f"revision {essay.revision}. Rate the new text."
            )
        return essay

    def _checked_scores(self, prompt_id: str | None, rating: NewRating) -> dict[str, float]:
        scores = {}
        if rating.score is not None:
            scores[OVERALL] = _on_scale("score", rating.score, self._ledger.scale(prompt_id))
        for trait, score in rating.traits.items():
            scales = self._ledger.trait_scales(prompt_id)
            if not trait or trait not in scales:
                known = ", ".join(scales) or "none; give them scales in the prompts file"
                raise InputError(
                    f"There is no trait {trait[:200]!r}. The prompt's traits: {known}."
                )
            scores[trait] = _on_scale(f"{trait} score", score, scales[trait])
        if not scores:
            raise InputError("The rating has no score.")
        return scores


def _on_scale(name: str, score: float, scale: Scale) -> float:
    if not scale.holds(score):
        raise InputError(f"The {name} {score:g} is not on the scale, {scale}.")
    return scale.nearest(score)
