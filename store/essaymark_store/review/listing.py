"""An administration's essays as a sorted, filtered list.

The keys of a page are found in narrow tables and their indexes; only then are its essays read.
"""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from threading import Lock
from typing import Annotated, Any, Literal

import numpy as np
from anyascii import anyascii
from cachetools import LRUCache, cached
from msgspec import Meta, Struct
from msgspec.structs import replace
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, Connection, Row, Select, and_, case, func, select, text, true

from essaymark.files import EssayRow
from essaymark_store import runs
from essaymark_store.database import among, driver, encoded
from essaymark_store.results import WITH_ESSAYS, these
from essaymark_store.review.standings import whole_run
from essaymark_store.runs import Run
from essaymark_store.tables import essays, listed_essays, results, standings

Sort = Literal["arrival", "essay_id", "prompt_id", "score", "final_score", "uncertainty", "words"]
Show = Literal[
    "all", "flagged", "awaiting", "rated", "unscorable", "failed", "unfinished", "cancelled"
]
Keys = NDArray[np.int64]
Test = Callable[[ColumnElement[Any]], ColumnElement[bool]]

PAGE_SIZE = 50
MAX_SEARCHED_CHARACTERS = 200
"""A longer cell, such as a passage, is not searched."""
MAX_PROMPT_CHOICES = 200
FEW_MATCHES = 1000
SAMPLED = 200
FILTERS_KEPT = 16
"""So that turning a page, or sorting, does not look for the matches again."""

_DIGITS = re.compile("0*([0-9]+)")
_SHOWN = ("score", "final_score", "final_basis", "level", "uncertainty", "words", "advisories")
_BY_STANDING = {
    "flagged": standings.c.flagged,
    "awaiting": standings.c.final_score.is_(None),
    "rated": standings.c.first_rating.is_not(None),
    "unscorable": standings.c.status == "unscorable",
    "failed": standings.c.status == "failed",
}
_CANCELLED = results.c.status == "cancelled"
# Each of these has an index.
_BY_RESULT = {
    "cancelled": _CANCELLED,
    "unfinished": _CANCELLED | (results.c.status == "queued") | results.c.lease.is_not(None),
}
_LISTED_ORDER = {"essay_id": listed_essays.c.id_order, "prompt_id": listed_essays.c.prompt_order}

_ENTER = """
INSERT INTO listed_essays (administration_id, essay_key, id_order, prompt_order, search)
SELECT %(ours)s, (
    SELECT id FROM essays WHERE essay_id = sent ->> 0 AND administration_id = %(ours)s
    ORDER BY revision DESC LIMIT 1
), sent ->> 1, sent ->> 2, sent ->> 3
FROM jsonb_array_elements(CAST(%(rows)s AS jsonb)) AS sent
"""
_OR_UPDATE = "ON CONFLICT (administration_id, essay_key) DO UPDATE SET search = excluded.search"
# It skips through the index, a step for each prompt.
_PROMPTS = text("""
WITH RECURSIVE found (prompt_order, essay_key) AS (
    (SELECT prompt_order, essay_key FROM listed_essays
    WHERE administration_id = :ours ORDER BY prompt_order LIMIT 1)
    UNION ALL SELECT following.* FROM found, LATERAL (
        SELECT prompt_order, essay_key FROM listed_essays
        WHERE administration_id = :ours AND prompt_order > found.prompt_order
        ORDER BY prompt_order LIMIT 1
    ) AS following
)
SELECT (SELECT prompt_id FROM essays WHERE id = found.essay_key) FROM found LIMIT :most
""")


class View(Struct, frozen=True):
    search: Annotated[str, Meta(max_length=MAX_SEARCHED_CHARACTERS)] = ""
    """Words, each a part of the essay's ID or of a passed-through cell."""
    prompt: str = ""
    show: Show = "all"
    advisory: str = ""
    score: Annotated[float, Meta(ge=-1e15, le=1e15)] | None = None
    sort: Sort = "arrival"
    descending: bool = False
    page: Annotated[int, Meta(ge=1, le=10**9)] = 1

    @property
    def filters(self) -> "View":
        return replace(self, sort="arrival", descending=False, page=1)

    @property
    def is_filtered(self) -> bool:
        return self.filters != View()

    def matching(self, columns: dict[str, str] | None) -> dict[str, str]:
        """The passed-through cells in which the search found something."""
        words = _plain(self.search).split()
        cells = _searched(columns or {}).items() if words else ()
        return {name: cell for name, cell in cells if any(w in _plain(cell) for w in words)}


class EssayPage(Struct, frozen=True):
    matches: int
    essays: Sequence[Row[Any]]
    prompts: Sequence[str]


def entries(stored: Iterable[EssayRow]) -> str:
    """For `entering`: of essays that are new, or have new cells."""
    rows = [
        (
            row.essay.essay_id,
            _natural_order(row.essay.essay_id),
            _prompt_order(row.essay.prompt_id),
            _plain(" ".join((row.essay.essay_id, *_searched(row.columns).values()))),
        )
        for row in stored
    ]
    return encoded(rows)


@contextmanager
def entering(connection: Connection, run: Run, rows: str, all_new: bool) -> Iterator[None]:
    """Postgres lists the essays while the block runs. A trigger takes out those that go."""
    statement = _ENTER if all_new else _ENTER + _OR_UPDATE  # That takes a third longer.
    with driver(connection).pipeline():
        driver(connection).execute(statement, {"ours": run.administration_id, "rows": rows})
        yield


def page(connection: Connection, run: Run, view: View) -> EssayPage:
    matches, is_match = _matches(connection, run, view)
    keys: list[int] = []
    offset = (view.page - 1) * PAGE_SIZE
    wanted = min(PAGE_SIZE, matches - offset)
    stretches = list(_in_order(run, view))
    if backwards := 2 * offset > matches:  # A late page is nearer to the other end.
        stretches = list(_in_order(run, replace(view, descending=not view.descending)))[::-1]
        offset = matches - offset - wanted
    for stretch in stretches:
        if len(keys) >= wanted:
            break
        stretch = stretch.where(is_match(stretch.selected_columns.essay_key))
        more = connection.scalars(stretch.offset(offset).limit(wanted - len(keys))).all()
        if offset and not more:
            counting = select(func.count()).select_from(stretch.order_by(None).subquery())
            offset = max(offset - connection.execute(counting).scalar_one(), 0)
        else:
            keys, offset = [*keys, *more], 0
    keys = keys[::-1] if backwards else keys
    prompts = filter(None, prompt_ids(connection, run, MAX_PROMPT_CHOICES + 2))
    return EssayPage(matches, _rows(connection, run, keys), list(prompts))


def prompt_ids(connection: Connection, run: Run, most: int | None = None) -> Sequence[str | None]:
    """Those that the administration's essays answer, in natural order."""
    return connection.scalars(_PROMPTS, {"ours": run.administration_id, "most": most}).all()


def _question(connection: Connection, run: Run, view: View) -> Hashable:
    """Any commit changes the snapshot, so an answer that is kept is never out of date."""
    snapshot = connection.scalar(text("SELECT CAST(pg_current_snapshot() AS text)"))
    return connection.engine, snapshot, run.id, view.filters


@cached(LRUCache(FILTERS_KEPT), key=_question, lock=Lock())
def _matches(connection: Connection, run: Run, view: View) -> tuple[int, Test]:
    """How many essays match, and a test for their keys. Each table that has a say is read once."""

    def keys_of(query: Select[Any]) -> Keys:
        packed = func.string_agg(func.int8send(query.selected_columns.essay_key), b"")
        return np.frombuffer(connection.scalar(query.with_only_columns(packed)) or b"", ">i8")

    entry, count = listed_essays.c, runs.total(connection, run)
    test: Test = partial(_is_not_in, np.empty(0, np.int64))
    own = [entry.search.contains(word, autoescape=True) for word in _plain(view.search).split()]
    own += [entry.prompt_order == _prompt_order(view.prompt)] if view.prompt else []
    if own:
        # Where most essays match, it is quicker to gather the rest.
        sample = connection.scalars(_listed(run).with_only_columns(and_(*own)).limit(SAMPLED))
        if 2 * sum(sample) > min(count, SAMPLED):
            rest = keys_of(_listed(run).where(~and_(*own)))
            count, test = count - len(rest), partial(_is_not_in, rest)
        else:
            found = keys_of(_listed(run).where(*own))
            count, test = len(found), partial(_is_in, found)
    judged = [_BY_STANDING[view.show]] if view.show in _BY_STANDING else []
    judged += [standings.c.advisories.contains([view.advisory])] if view.advisory else []
    judged += [] if view.score is None else [standings.c.score == view.score]
    queries = [_unfinished(run, view.show)] if view.show in _BY_RESULT else []
    queries += [_finished(run).where(*judged)] if judged else []
    for query in queries:
        # Starting parallel workers would cost as much as the scan.
        connection.execute(text("SET LOCAL max_parallel_workers_per_gather = 0"))
        found = keys_of(query.where(test(query.selected_columns.essay_key)))
        count, test = len(found), partial(_is_in, found)
    return count, test


def _is_not_in(found: Keys, key: ColumnElement[Any]) -> ColumnElement[bool]:
    return ~_is_in(found, key) if len(found) else true()


def _is_in(found: Keys, key: ColumnElement[Any]) -> ColumnElement[bool]:
    if len(found) <= FEW_MATCHES:
        return among(key, found.tolist())
    # A bit for each key filters an index in its own order, where a join would have to sort.
    first, last = int(found.min()), int(found.max())
    bits = np.zeros(last - first + 1, bool)
    bits[found - first] = True
    bit = func.get_bit(np.packbits(bits, bitorder="little").tobytes(), key - first)
    return case((key.between(first, last), bit), else_=0) > 0


def _in_order(run: Run, view: View) -> Iterator[Select[Any]]:
    """The list's stretches. Essays that lack what it is sorted by come last, either way round."""

    def ordered(query: Select[Any], *columns: ColumnElement[Any]) -> Select[Any]:
        columns = (*columns, query.selected_columns.essay_key)
        return query.order_by(*(each.desc() if view.descending else each for each in columns))

    if view.sort in _LISTED_ORDER:
        yield ordered(_listed(run), _LISTED_ORDER[view.sort])
    elif view.sort == "arrival" or view.show in _BY_RESULT:
        yield ordered(_listed(run))
    else:
        column = standings.c["raw_score" if view.sort == "score" else view.sort]
        yield ordered(_finished(run).where(column.is_not(None)), column)
        yield ordered(_finished(run).where(column.is_(None)), column)
        yield ordered(_unfinished(run))


def _listed(run: Run) -> Select[Any]:
    return select(listed_essays.c.essay_key).where(run.owns(listed_essays))


def _finished(run: Run) -> Select[Any]:
    return select(standings.c.essay_key).where(whole_run(run))


def _unfinished(run: Run, show: Show = "unfinished") -> Select[Any]:
    return select(results.c.essay_key).where(run.latest_results, _BY_RESULT[show])


def _rows(connection: Connection, run: Run, keys: list[int]) -> list[Row[Any]]:
    described = essays.c["id", "essay_id", "prompt_id", "columns"]
    query = select(*described, results.c.status, *standings.c[_SHOWN]).select_from(WITH_ESSAYS)
    rows = connection.execute(query.where(these(run, keys)))
    return sorted(rows, key=lambda row: keys.index(row.id))


def _searched(columns: dict[str, str]) -> dict[str, str]:
    return {name: cell for name, cell in columns.items() if len(cell) <= MAX_SEARCHED_CHARACTERS}


def _plain(words: str) -> str:
    """So that `jose` finds `José`."""
    return (words if words.isascii() else anyascii(words.casefold())).lower()


def _natural_order(name: str) -> str:
    """Each number is led by its length, so that 2 comes before 10. It is cut to fit an index."""
    return _DIGITS.sub(lambda number: f"{len(number[1]):03}{number[1]}", _plain(name))[:800]


@lru_cache(1024)
def _prompt_order(prompt_id: str | None) -> str:
    return f"{_natural_order(prompt_id)}\x01{prompt_id}" if prompt_id else ""
