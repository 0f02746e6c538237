"""Reading the review queue, and the sheet for raters."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from msgspec.structs import replace
from sqlalchemy import (
    ColumnElement,
    Connection,
    Exists,
    Select,
    Subquery,
    exists,
    func,
    literal,
    null,
    select,
)
from sqlalchemy.dialects.postgresql import insert

from essaymark.analysis import readable_text
from essaymark.service.review.documents import QueueEntry, QueuePage
from essaymark.service.review.final_scores import plain
from essaymark.service.review.queue import Section, window
from essaymark.service.review.sheets import Sheet, blind_sheet
from essaymark.service.review.standing import WELFARE, Outcome, Reason, Standing
from essaymark_store import keys
from essaymark_store.database import among
from essaymark_store.names import check_name, folded
from essaymark_store.review.ledger import Ledger
from essaymark_store.review.standings import read as read_standings
from essaymark_store.runs import Run
from essaymark_store.tables import (
    HELD,
    OPEN,
    OVERALL,
    SINGLED_OUT,
    assignments,
    concerns,
    essays,
    former_ratings,
    handouts,
    ratings,
    results,
    standings,
)

ROWS_PER_FETCH = 500

CONCERNED = exists().where(concerns.c.essay_key == essays.c.id, OPEN)
"""Whether a row of `essays` has an open concern."""


def page(
    connection: Connection, run: Run, offset: int, limit: int, *, text: bool = False
) -> QueuePage:
    ledger = Ledger(connection, run)
    queue = ledger.queue()
    entries = tuple(_listed(ledger, window(queue, offset, limit), text))
    total = sum(section.size for section in queue)
    return QueuePage(total, entries, offset + limit if offset + limit < total else None)


def entry(connection: Connection, run: Run, essay_id: str) -> QueueEntry | None:
    """The essay's place among those that raters or an admin must settle, if it has one."""
    ledger = Ledger(connection, run)
    key = ledger.essay(essay_id).id
    stored = read_standings(ledger, [key])
    reason = reasons(ledger, stored).get(key)
    if stored and stored[key][1].need == "unscorable" and not ledger.released_at:
        reason = "unscorable"
    if reason is None:
        return None
    return next(_entries(ledger, _any_essays(run).where(essays.c.id == key), reason, False))[1]


def whole(connection: Connection, run: Run, *, text: bool) -> Iterator[QueueEntry]:
    ledger = Ledger(connection, run)
    return _listed(ledger, [section for section in ledger.queue() if section.size], text)


def sheet(connection: Connection, run: Run, rater: str | None) -> Sheet:
    """The essays that want a rating and that nobody holds.

    A named rater's sheet adds those that they hold, and leaves out those that they may not rate.
    """
    ledger = Ledger(connection, run)
    if rater := (rater or "").strip() or None:
        check_name("rater", rater)
    prompt_ids = {*ledger.tallies(), *ledger.prompts}
    traits = {t: None for each in sorted(prompt_ids, key=str) for t in ledger.trait_scales(each)}
    entries = (
        replace(entry, text=readable_text(entry.text or "", hidden=entry.reason == WELFARE))
        for entry in _on_sheet(ledger, rater)
    )
    return blind_sheet(entries, ledger.rating_scale, list(traits), rater)


def members(ledger: Ledger, section: Section) -> Subquery:
    """The section's standings. Order them by `priority`, then `essay_key`."""
    return (
        select(standings)
        .where(standings.c.run_id == ledger.run.id, standings.c.need == section.need)
        .order_by(standings.c.priority, standings.c.essay_key)
        .offset(section.start)
        .limit(section.size)
        .subquery()
    )


def reasons(ledger: Ledger, stored: Mapping[int, tuple[Outcome, Standing]]) -> dict[int, Reason]:
    """Why the queue wants each of these essays rated; those that it does not are left out."""
    found: dict[int, Reason] = {}
    for section in ledger.to_rate():
        keys = [key for key in stored.keys() - found.keys() if stored[key][1].need == section.need]
        if keys and section.reason == "uncertain":
            last = members(ledger, Section(section.reason, section.need, 1, section.size - 1))
            end = ledger.connection.execute(select(last.c.priority, last.c.essay_key)).one()
            keys = [key for key in keys if (stored[key][1].priority, key) <= tuple(end)]
        found.update(dict.fromkeys(keys, section.reason))
    return found


def held(essay_key: ColumnElement[int], *which: ColumnElement[bool]) -> Exists:
    return exists().where(assignments.c.essay_key == essay_key, HELD, *which)


def rated(essay_key: ColumnElement[int], rater: str) -> Exists:
    theirs = (ratings.c.folded_rater == folded(rater)) & (ratings.c.trait == OVERALL)
    return exists().where(ratings.c.essay_key == essay_key, theirs)


def once_rated(
    essay_key: ColumnElement[int] | int, rater: str, *which: ColumnElement[bool]
) -> Exists:
    """Whether a rating of theirs has been corrected or voided."""
    theirs = former_ratings.c.folded_rater == folded(rater)
    return exists().where(former_ratings.c.essay_key == essay_key, theirs, *which)


def open_to(essay_key: ColumnElement[int], rater: str) -> ColumnElement[bool]:
    """Whether the rater has not rated the essay, skipped it, or had their rating of it voided."""
    skipped = (assignments.c.rater == rater) & (assignments.c.ended == "skipped")
    return (
        ~rated(essay_key, rater)
        & ~exists().where(assignments.c.essay_key == essay_key, skipped)
        & ~once_rated(essay_key, rater, SINGLED_OUT)
    )


def _listed(ledger: Ledger, queue: Iterable[Section], text: bool) -> Iterator[QueueEntry]:
    for section in queue:
        query = (
            _concerned(ledger).offset(section.start).limit(section.size)
            if section.reason == WELFARE
            else _in_section(ledger, section)
        )
        if section.reason == "uncertain":
            yield from _handed_out(ledger, query, section.reason, text, on_sheet=False)
        else:
            yield from (entry for _, entry in _entries(ledger, query, section.reason, text))


def _on_sheet(ledger: Ledger, rater: str | None) -> Iterator[QueueEntry]:
    key = keys.by_name(ledger.connection, ledger.run.tenant_id, rater) if rater else None
    if key:
        theirs = (
            _any_essays(ledger.run)
            .join(assignments, assignments.c.essay_key == essays.c.id)
            .where(ledger.run.owns(essays), assignments.c.rater == key.name, HELD)
            .order_by(assignments.c.place)
        )
        # The sheet shows no reason but `welfare`, and the hold remembers the true one.
        parts: list[tuple[Any, Reason]] = [(CONCERNED, "welfare"), (~CONCERNED, "first_rating")]
        for which, reason in parts:
            yield from (entry for _, entry in _entries(ledger, theirs.where(which), reason, True))
        if not ledger.may_take(key):
            return
    for section in ledger.to_rate():
        query = _in_section(ledger, section).where(~held(essays.c.id))
        if rater:
            query = query.where(open_to(essays.c.id, key.name if key else rater))
        yield from _handed_out(ledger, query, section.reason, text=True, on_sheet=True)


def _handed_out(
    ledger: Ledger, query: Select[Any], reason: Reason, text: bool, *, on_sheet: bool
) -> Iterator[QueueEntry]:
    """Remembers why these were listed, since the queue moves on before their ratings come back."""
    essay_keys = []
    for key, entry in _entries(ledger, query, reason, text):
        essay_keys.append(key)
        yield entry
    rows = (
        select(essays.c.id, literal(reason), func.clock_timestamp() if on_sheet else null())
        .where(among(essays.c.id, essay_keys))
        .order_by(essays.c.id)
        # An essay that is being deleted is passed over.
        .with_for_update(read=True, key_share=True, skip_locked=True)
    )
    added = insert(handouts).from_select(["essay_key", "reason", "on_sheet_at"], rows)
    fresh = {"reason": reason, **({"on_sheet_at": added.excluded.on_sheet_at} if on_sheet else {})}
    changed = None if on_sheet else handouts.c.reason != reason
    ledger.connection.execute(
        added.on_conflict_do_update(handouts.primary_key, set_=fresh, where=changed)
    )


def _in_section(ledger: Ledger, section: Section) -> Select[Any]:
    queued = members(ledger, section)
    return (
        select(*queued.c["status", "score", "uncertainty", "advisories"])
        .join_from(queued, essays, essays.c.id == queued.c.essay_key)
        .order_by(queued.c.priority, queued.c.essay_key)
    )


def _concerned(ledger: Ledger) -> Select[Any]:
    """With or without a result, and whether or not the text has been replaced since."""
    run = ledger.run
    theirs = select(concerns.c.essay_key).where(run.owns(concerns), OPEN)
    return _any_essays(run).where(essays.c.id.in_(theirs)).order_by(essays.c.id)


def _any_essays(run: Run) -> Select[Any]:
    its_result = (results.c.run_id == run.id) & (results.c.essay_key == essays.c.id)
    its_standing = (standings.c.run_id == run.id) & (standings.c.essay_key == essays.c.id)
    status = func.coalesce(results.c.status, "cancelled").label("status")
    return (
        select(status, *standings.c["score", "uncertainty", "advisories"])
        .outerjoin_from(essays, results, its_result)
        .outerjoin(standings, its_standing)
    )


def _entries(
    ledger: Ledger, query: Select[Any], reason: Reason, text: bool
) -> Iterator[tuple[int, QueueEntry]]:
    rated_by = select(ratings.c.rater).where(
        ratings.c.essay_key == essays.c.id, ratings.c.trait == OVERALL
    )
    given_to = (
        select(assignments.c.rater)
        .where(assignments.c.essay_key == essays.c.id, HELD)
        .correlate(essays)
    )
    query = query.add_columns(
        *essays.c["id", "essay_id", "revision", "prompt_id"],
        func.array(rated_by.order_by(ratings.c.id).scalar_subquery()).label("rated_by"),
        func.array(given_to.order_by(assignments.c.place).scalar_subquery()).label("given_to"),
        *([essays.c.text] if text else []),
    )
    for row in ledger.connection.execute(query.execution_options(yield_per=ROWS_PER_FETCH)):
        fields = row._asdict()
        key = fields.pop("id")
        entry = QueueEntry(reason=reason, **fields)
        yield key, replace(entry, score=plain(entry.score), advisories=entry.advisories or [])
