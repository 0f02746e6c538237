"""Reading back who rated what, and every change to a final score."""

from collections.abc import Collection, Iterator

from msgspec.structs import replace
from sqlalchemy import Connection, Select, select

from essaymark.review.documents import Change, StoredRating
from essaymark.review.final_scores import plain
from essaymark_store.database import among
from essaymark_store.review import tables
from essaymark_store.tables import essays

ROWS_PER_FETCH = 2000

_RATINGS = (
    select(
        essays.c.essay_id,
        essays.c.revision,
        *tables.ratings.c["rater", "trait", "score", "reason", "rated_at"],
    )
    .join_from(tables.ratings, essays)
    .order_by(tables.ratings.c.id)
)


def ratings(connection: Connection, essay_keys: Collection[int]) -> list[StoredRating]:
    return list(_stored(connection, _RATINGS.where(among(essays.c.id, essay_keys))))


def all_ratings(connection: Connection, administration_id: int) -> Iterator[StoredRating]:
    """Those of replaced revisions too."""
    query = _RATINGS.where(essays.c.administration_id == administration_id)
    return _stored(connection, query.execution_options(yield_per=ROWS_PER_FETCH))


def events(connection: Connection, essay_keys: Collection[int]) -> list[Change]:
    changes = tables.changes
    query = (
        select(essays.c.revision, *changes.c[Change.__struct_fields__[1:]])
        .join_from(changes, essays)
        .where(among(changes.c.essay_key, essay_keys))
        .order_by(changes.c.id)
    )
    return [
        replace(
            Change(*row),
            previous_score=plain(row.previous_score),
            final_score=plain(row.final_score),
        )
        for row in connection.execute(query)
    ]


def _stored(connection: Connection, query: Select) -> Iterator[StoredRating]:
    for row in connection.execute(query):
        yield replace(StoredRating(*row), trait=row.trait or None, score=plain(row.score))
