"""Reading results: one, a list, or a run's in pages."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, Row, and_, select

from essaymark.results import Result
from essaymark.review.final_scores import plain
from essaymark_store import documents
from essaymark_store.database import among
from essaymark_store.review.tables import standings
from essaymark_store.runs import Run
from essaymark_store.tables import PENDING, administrations, essays, results


class Entry(Struct, frozen=True, gc=False):
    """An essay's result so far, as JSON, with the other columns of its row in the input."""

    key: int
    pending: bool
    document: bytes
    columns: dict[str, str]

    @property
    def result(self) -> Result:
        return documents.decode(self.document)


_ENTRIES = (
    select(
        results.c.essay_key,
        results.c.status,
        results.c.document,
        essays.c.essay_id,
        essays.c.prompt_id,
        essays.c.revision,
        essays.c["columns"],
        standings.c.final_score,
        standings.c.final_basis,
    )
    .join_from(results, essays, essays.c.id == results.c.essay_key)
    .outerjoin(
        standings,
        and_(standings.c.run_id == results.c.run_id, standings.c.essay_key == results.c.essay_key),
    )
)


def entries(connection: Connection, run: Run, essay_keys: Sequence[int]) -> dict[int, Entry]:
    rows = connection.execute(_ENTRIES.where(these(run, essay_keys)))
    return {row.essay_key: _entry(run, row) for row in rows}


def read(connection: Connection, run: Run, essay_keys: Sequence[int]) -> list[Result]:
    """In the order given, leaving out any essay that has been deleted."""
    found = entries(connection, run, essay_keys)
    return [found[key].result for key in essay_keys if key in found]


def last_pending(connection: Connection, run: Run, essay_keys: Sequence[int]) -> int | None:
    """Of these essays, the one that is likely to be final last; None once they all are."""
    states = select(results.c.essay_key, results.c.status).where(these(run, essay_keys))
    return max((key for key, state in connection.execute(states) if state in PENDING), default=None)


def page(
    connection: Connection, run: Run, *, after: int, limit: int, status: str | None = None
) -> list[Entry]:
    """In order of arrival, from the essay that follows the key `after`."""
    keys = select(results.c.essay_key).where(
        results.c.run_id == run.id, results.c.essay_key > after, ~results.c.superseded
    )
    if status:
        keys = keys.where(results.c.status == status)
    # The keys are found first: joined in one query, the other tables may be read from their start.
    chosen = connection.scalars(keys.order_by(results.c.essay_key).limit(limit)).all()
    found = entries(connection, run, chosen)
    return [found[key] for key in chosen if key in found]


def input_columns(connection: Connection, run: Run) -> list[str]:
    ours = administrations.c.id == run.administration_id
    return connection.scalar(select(administrations.c.input_columns).where(ours)) or []


def these(run: Run, essay_keys: Sequence[int]) -> ColumnElement[bool]:
    return and_(results.c.run_id == run.id, among(results.c.essay_key, essay_keys))


def _entry(run: Run, row: Row[*tuple[Any, ...]]) -> Entry:
    key, status, stored, essay_id, prompt_id, revision, columns, final_score, final_basis = row
    stored = stored or documents.to_store(
        Result(
            essay_id=essay_id,
            administration=run.administration,
            prompt_id=prompt_id,
            status=status,
            revision=revision,
        )
    )
    document = documents.extended(
        stored.encode(), final_score=plain(final_score), final_basis=final_basis
    )
    return Entry(key, status in PENDING, document, columns or {})
