"""Reading the review queue."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from msgspec.structs import replace
from sqlalchemy import ColumnElement, Connection, Select, Subquery, func, select

from essaymark.review.documents import QueueEntry, QueuePage
from essaymark.review.final_scores import plain
from essaymark.review.queue import Section, window
from essaymark.review.standing import Reason, Standing
from essaymark_store.review.ledger import Ledger
from essaymark_store.review.tables import OVERALL, assignments, ratings, standings
from essaymark_store.runs import Run
from essaymark_store.tables import essays

ROWS_PER_FETCH = 500

LIVE = assignments.c.expires_at > func.now()


def page(
    connection: Connection, run: Run, offset: int, limit: int, *, text: bool = False
) -> QueuePage:
    ledger = Ledger(connection, run)
    queue = ledger.queue()
    entries = tuple(_entries(ledger, window(queue, offset, limit), text))
    total = sum(section.size for section in queue)
    return QueuePage(total, entries, offset + limit if offset + limit < total else None)


def whole(connection: Connection, run: Run, *, text: bool) -> Iterator[QueueEntry]:
    ledger = Ledger(connection, run)
    return _entries(ledger, [section for section in ledger.queue() if section.size], text)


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


def reasons(ledger: Ledger, essays: Mapping[int, Standing]) -> dict[int, Reason]:
    """Why the queue holds each of these essays; those that it does not hold are left out."""
    found: dict[int, Reason] = {}
    for section in ledger.queue():
        keys = [key for key in essays.keys() - found.keys() if essays[key].need == section.need]
        if not keys or not section.size:
            continue
        if section.reason == "uncertain":
            last = members(ledger, Section(section.reason, section.need, 1, section.size - 1))
            end = ledger.connection.execute(select(last.c.priority, last.c.essay_key)).one()
            keys = [key for key in keys if (essays[key].priority, key) <= tuple(end)]
        found.update(dict.fromkeys(keys, section.reason))
    return found


def _entries(ledger: Ledger, queue: Iterable[Section], text: bool) -> Iterator[QueueEntry]:
    for section in queue:
        query = _query(ledger, section).execution_options(yield_per=ROWS_PER_FETCH)
        for row in ledger.connection.execute(query.add_columns(essays.c.text) if text else query):
            entry = QueueEntry(reason=section.reason, **row._asdict())
            yield replace(entry, score=plain(entry.score))


def _query(ledger: Ledger, section: Section) -> Select[Any]:
    queued = members(ledger, section)
    rated = select(ratings.c.rater).where(
        ratings.c.essay_key == essays.c.id, ratings.c.trait == OVERALL
    )
    given = select(assignments.c.rater).where(assignments.c.essay_key == essays.c.id, LIVE)
    return (
        select(
            *queued.c["essay_id", "prompt_id", "status", "score", "uncertainty", "advisories"],
            essays.c.revision,
            _array(rated.order_by(ratings.c.id)).label("rated_by"),
            _array(given.order_by(assignments.c.place)).label("given_to"),
        )
        .join_from(queued, essays, essays.c.id == queued.c.essay_key)
        .order_by(queued.c.priority, queued.c.essay_key)
    )


def _array(query: Select[Any]) -> ColumnElement[Any]:
    return func.array(query.scalar_subquery())
