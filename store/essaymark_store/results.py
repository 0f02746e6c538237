"""Reading results, and telling those who wait for one that it is final.

A result is stored as the JSON that the API serves, so that reading it back parses nothing.
"""

from collections.abc import Collection, Sequence

import msgspec
from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, Select, and_, bindparam, case, func, select

from essaymark.errors import NotFoundError
from essaymark.records.results import Result
from essaymark.service.review.final_scores import plain
from essaymark_store.database import AnyRow, among, encoded, paged
from essaymark_store.runs import Run
from essaymark_store.tables import PENDING, administrations, essays, results, standings


class StoredResult(Struct, frozen=True, gc=False):
    """An essay's result so far, as JSON, with the other columns of its row in the input."""

    key: int
    pending: bool
    document: bytes
    columns: dict[str, str]
    text: str | None = None

    @property
    def result(self) -> Result:
        return decode(self.document)


class ResultFilter(Struct, frozen=True):
    """Which of a run's essays to list, and whether with their text."""

    status: str | None = None
    prompt_id: str | None = None
    text: bool = False


class Bookmark(Struct, frozen=True):
    """How far a listing has got, and the run's last essay key when it began."""

    after: int
    last_key: int


EVERY_ESSAY = ResultFilter()
PROMPTS_NAMED = 20

# These change as people rate the essay, and are added when it is read.
_OPEN_FIELDS = ("final_score", "final_basis", "level")
decode = msgspec.json.Decoder(Result).decode

CHANNEL = "essaymark_finished"
EVERY_KEY = range(2**63 - 1)
_NOTIFY = select(func.pg_notify(CHANNEL, bindparam("span")))

_ALIASES = essays.alias(), essays.alias(), results.alias()
WITH_ESSAYS = results.join(essays, essays.c.id == results.c.essay_key).outerjoin(
    standings,
    and_(standings.c.run_id == results.c.run_id, standings.c.essay_key == results.c.essay_key),
)
_ENTRIES = select(
    *results.c["essay_key", "status", "document"],
    *essays.c["essay_id", "prompt_id", "revision", "columns"],
    *standings.c[_OPEN_FIELDS],
).select_from(WITH_ESSAYS)


def to_store(result: Result) -> str:
    fields = msgspec.structs.asdict(result)
    for name in _OPEN_FIELDS:
        del fields[name]
    return encoded(fields)


def extended(document: bytes, **fields: object) -> bytes:
    """The JSON object with more members."""
    return b"%b,%b" % (document[:-1], msgspec.json.encode(fields)[1:])


def announce(connection: Connection, essay_keys: Collection[int] | None = None) -> None:
    """Sent on commit, as a span of keys, so that a batch wakes few besides its own waiters."""
    span = range(min(essay_keys), max(essay_keys) + 1) if essay_keys else EVERY_KEY
    connection.execute(_NOTIFY, {"span": f"{span.start} {span.stop}"})


def announced(payload: str) -> range:
    return range(*map(int, payload.split()))


def entries(
    connection: Connection, run: Run, essay_keys: Sequence[int], *, text: bool = False
) -> dict[int, StoredResult]:
    query = _ENTRIES.add_columns(essays.c.text) if text else _ENTRIES
    rows = connection.execute(query.where(these(run, essay_keys)))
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
    connection: Connection,
    run: Run,
    limit: int,
    place: Bookmark | None = None,
    scope: ResultFilter = EVERY_ESSAY,
) -> tuple[list[StoredResult], Bookmark | None]:
    """The essays that follow `place` in order of arrival, and the next place if there are more.

    An essay that is replaced after the listing began keeps the place that it had, so it comes once.
    """
    if place is None:
        last_key = select(func.max(results.c.essay_key)).where(results.c.run_id == run.id)
        place = Bookmark(0, connection.scalar(last_key) or 0)
    places = _places(run, place, scope)
    while True:
        # Keys are found first: joined in one query, the other tables may be read from their start.
        rows, more = paged(connection, places, limit)
        keys = [shown for _, shown in rows]
        found = entries(connection, run, keys, text=scope.text)
        if len(found) == len(keys):  # or one has just been deleted
            following = Bookmark(rows[-1][0], place.last_key) if more else None
            return [found[key] for key in keys], following


def _places(run: Run, place: Bookmark, scope: ResultFilter) -> Select[int, int]:
    """Each essay's place, and the key of the revision to show there."""
    key, in_run = results.c.essay_key, results.c.run_id == run.id
    this, later, scored = _ALIASES
    its_result = select(scored.c.status).where(scored.c.run_id == run.id)
    latest = (
        select(func.max(later.c.id))
        .where(this.c.id == key, (this.c.id <= place.last_key) | (this.c.revision == 1))
        .where(later.c.essay_id == this.c.essay_id, later.c.revision >= this.c.revision)
        .where(later.c.administration_id == this.c.administration_id)
        .where(its_result.where(scored.c.essay_key == later.c.id).scalar_subquery().is_not(None))
        .having(~func.bool_or((later.c.id > this.c.id) & (later.c.id <= place.last_key)))
    )
    unchanged = ~results.c.superseded & (key <= place.last_key)
    shown = case((unchanged, key), else_=latest.scalar_subquery())
    listed = select(key, shown.label("shown")).where(in_run, key > place.after)
    if scope.status:
        listed = listed.where(results.c.superseded | (results.c.status == scope.status))
    # The offset keeps this a step of its own, whose order the rest keeps. Ordered again outside,
    # it would be planned for the whole run rather than for a page.
    each = listed.order_by(key).offset(0).subquery()
    query = select(each).where(each.c.shown.is_not(None))
    if scope.status:
        status = its_result.where(scored.c.essay_key == each.c.shown)
        query = query.where(status.scalar_subquery() == scope.status)
    if scope.prompt_id is not None:
        prompt_id = select(essays.c.prompt_id).where(essays.c.id == each.c.shown)
        query = query.where(prompt_id.scalar_subquery() == scope.prompt_id)
    return query


def check_prompt(connection: Connection, run: Run, prompt_id: str) -> None:
    """Refuse a prompt that no essay answers, or a typing mistake would pass for an empty list."""
    prompt = select(essays.c.prompt_id).where(essays.c.id == results.c.essay_key).scalar_subquery()
    answered = select(prompt).select_from(results).where(results.c.run_id == run.id)
    if connection.scalar(answered.where(prompt == prompt_id).limit(1)) is None:
        known = connection.scalars(answered.distinct().limit(PROMPTS_NAMED))
        names = ", ".join(sorted(repr(name) for name in known if name))
        raise NotFoundError(
            f"No essay in {run.administration!r} answers the prompt {prompt_id[:200]!r}. "
            + (f"Its prompts include {names}." if names else "Its essays name no prompt.")
        )


def input_columns(connection: Connection, run: Run) -> list[str]:
    ours = administrations.c.id == run.administration_id
    return connection.scalar(select(administrations.c.input_columns).where(ours)) or []


def these(run: Run, essay_keys: Sequence[int]) -> ColumnElement[bool]:
    return and_(results.c.run_id == run.id, among(results.c.essay_key, essay_keys))


def _entry(run: Run, row: AnyRow) -> StoredResult:
    key, status, stored, essay_id, prompt_id, revision, columns = row[:7]
    final_score, basis, level, *text = row[7:]
    stored = stored or to_store(
        Result(
            essay_id=essay_id,
            administration=run.administration,
            prompt_id=prompt_id,
            status=status,
            revision=revision,
        )
    )
    document = extended(
        stored.encode(), final_score=plain(final_score), final_basis=basis, level=level
    )
    return StoredResult(key, status in PENDING, document, columns or {}, *text)
