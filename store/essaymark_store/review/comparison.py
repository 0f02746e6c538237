"""What differs between two runs of an administration."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Lock
from typing import Any, NamedTuple

from cachetools import TTLCache
from sqlalchemy import (
    Connection,
    Engine,
    Row,
    Select,
    Text,
    bindparam,
    func,
    literal_column,
    or_,
    select,
    true,
)

from essaymark.errors import ConflictError, InputError, counted
from essaymark.evaluation.evaluate import natural_order
from essaymark.service.review.documents import Comparison, MovedEssay, Movement, Moves
from essaymark.service.review.final_scores import plain
from essaymark_store import runs, tables
from essaymark_store.results import input_columns
from essaymark_store.review import history
from essaymark_store.review.evaluation import column_named
from essaymark_store.review.ledger import Ledger
from essaymark_store.review.standings import whole_run
from essaymark_store.runs import Run
from essaymark_store.tables import standings, tallies

ROWS_PER_FETCH = 5000
MAX_SUBGROUPS = 1000
MAX_COUNTED_AT_ONCE = 5000
"""Past this many essays, `Comparisons` answers first and counts afterwards."""
COMPARISONS_KEPT = 64
KEPT_SECONDS = 3600

_COMPARED = ("score", "final_score", "level")
# Looked up for each essay. Postgres takes two new runs to be empty, and in a plain join would read
# the whole of one for each essay of the other.
_other = standings.alias()
_earlier = (
    select(*_other.c[_COMPARED])
    .where(_other.c.essay_key == standings.c.essay_key, _other.c.run_id == bindparam("earlier"))
    .limit(1)
    .lateral()
)
_VALUES = [table.c[name] for name in _COMPARED for table in (_earlier, standings)]


class _Count(NamedTuple):
    stamp: Hashable
    future: Future[Comparison]
    before: Comparison | None


class Comparisons:
    """For pages, which must answer at once: large comparisons are counted in a thread, and kept."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._thread, self._lock = engine, ThreadPoolExecutor(1), Lock()
        self._counts: TTLCache[Hashable, _Count] = TTLCache(COMPARISONS_KEPT, KEPT_SECONDS)

    def latest(
        self,
        connection: Connection,
        run: Run,
        numbers: Sequence[int],
        by: Sequence[str],
        limit: int,
    ) -> tuple[Comparison | None, bool]:
        """The last count, if there is one, and whether it is up to date."""
        if runs.total(connection, run) <= MAX_COUNTED_AT_ONCE:
            return of(connection, run, numbers, by, limit), True
        pair = _runs(connection, run, numbers)
        # Every change of a standing writes its tally anew, and so gives that row a new `xmin`.
        written = select(tallies.c.run_id, literal_column("xmin").cast(Text))
        stamp = frozenset(
            connection.execute(written.where(tallies.c.run_id.in_(r.id for r in pair)))
        )
        # A former run changes only by a deletion, which must not be shown an older count.
        former = frozenset(row for row in stamp if row.run_id != run.id)
        key = (*(each.id for each in pair), former, *by, limit)

        def count() -> Comparison:
            with self._engine.begin() as own:
                return of(own, run, [each.number for each in pair], by, limit)

        with self._lock:
            last = self._counts.get(key)
            if last and not last.future.done():
                return last.before, False
            self._counts.pop(key, None)  # So that a count which failed is tried again.
            found = last.future.result() if last else None
            if last and last.stamp == stamp:
                self._counts[key] = last
                return found, True
            self._counts[key] = _Count(stamp, self._thread.submit(count), found)
            return found, False


def of(
    connection: Connection, run: Run, numbers: Sequence[int], by: Sequence[str], limit: int
) -> Comparison:
    """Each run's final scores are as they stood when it ceased to be the current one."""
    before, after = (Ledger(connection, each) for each in _runs(connection, run, numbers))
    columns = list(dict.fromkeys(column_named(name, input_columns(connection, run)) for name in by))
    total, moved = Movement(None), 0
    prompts: dict[str | None, Movement] = {}
    subgroups: dict[str, dict[str | None, Movement]] = {column: {} for column in columns}
    cells = [tables.essays.c["columns"][column].astext.label(None) for column in columns]
    alike = _pairs(before.run, after.run).add_columns(func.count().label("essays"), *cells)
    if cells:
        alike = alike.join(tables.essays, tables.essays.c.id == standings.c.essay_key)
    for row in connection.execute(alike.group_by(standings.c.prompt_id, *_VALUES, *cells)):
        groups = [total, _group(prompts, row.prompt_id)]
        for (column, found), cell in zip(subgroups.items(), row[8:], strict=True):
            groups.append(_group(found, (cell or "").strip() or None))
            if len(found) > MAX_SUBGROUPS:
                raise InputError(f"Column {column!r} has over {MAX_SUBGROUPS:,} values.")
        directions = _directions(before, after, _essay("", row))
        for group in groups:
            group.essays += row.essays
            for moves, direction in zip(_moves(group), directions, strict=True):
                moves.moved += row.essays * (direction is not None)
                moves.up += row.essays * (direction == 1)
                moves.down += row.essays * (direction == -1)
        moved += row.essays * (set(directions) != {None})
    return Comparison(
        administration=run.administration,
        runs=(before.run.number, after.run.number),
        total=total,
        prompts=_in_order(prompts),
        subgroups={column: _in_order(found) for column, found in subgroups.items()},
        notes=tuple(_notes(before, after, total.essays, prompts)),
        moved=moved,
        essays=tuple(_moved(before, after, limit)) if moved else (),
    )


def moved_essays(connection: Connection, run: Run, numbers: Sequence[int]) -> Iterator[MovedEssay]:
    before, after = (Ledger(connection, each) for each in _runs(connection, run, numbers))
    return _moved(before, after, None)


def _moved(before: Ledger, after: Ledger, limit: int | None) -> Iterator[MovedEssay]:
    in_both = before.tallies().keys() & after.tallies()
    rescaled = [each or "" for each in in_both if before.scale(each) != after.scale(each)]
    has_score = func.coalesce(*_VALUES[:4]).is_not(None)
    differs = or_(
        *(old.is_distinct_from(new) for old, new in zip(_VALUES[::2], _VALUES[1::2], strict=True)),
        func.coalesce(standings.c.prompt_id, "").in_(rescaled) & has_score,
    )
    query = _pairs(before.run, after.run).add_columns(standings.c.essay_id).where(differs)
    for row in before.connection.execute(query.order_by(standings.c.essay_key).limit(limit)):
        yield _essay(row.essay_id, row)


def _runs(connection: Connection, run: Run, numbers: Sequence[int]) -> list[Run]:
    """By default the current run, after the one that it replaced."""
    if not numbers and run.number == 1:
        has_more = len(runs.history(connection, run)) > 1
        other = "Name the two runs." if has_more else "A rescore makes a second."
        raise ConflictError(f"{run.administration!r} is at its first run. {other}")
    numbers = numbers or (history.rescore_of(connection, run)[1], run.number)
    if len(numbers) != 2 or numbers[0] == numbers[1]:
        raise InputError("Name two different runs, the earlier first.")
    return [runs.numbered(connection, run, number) for number in numbers]


def _pairs(before: Run, after: Run) -> Select[Any]:
    return (
        select(standings.c.prompt_id, *_VALUES)
        .join_from(standings, _earlier, true())
        .where(whole_run(after))
        .params(earlier=before.id)
        .execution_options(yield_per=ROWS_PER_FETCH)
    )


def _essay(essay_id: str, row: Row[Any]) -> MovedEssay:
    fields: list[Any] = [row.prompt_id, *map(plain, row[1:5]), *row[5:7]]
    return MovedEssay(essay_id, *fields)


def _directions(before: Ledger, after: Ledger, essay: MovedEssay) -> list[int | None]:
    """For score, final score and level: None if it stayed, 0 if it moved neither up nor down."""
    prompt_id = essay.prompt_id
    one_scale = before.scale(prompt_id) == after.scale(prompt_id)
    directions = [
        _direction(old, new) if one_scale or old is new is None else 0
        for old, new in (
            (essay.score_before, essay.score_after),
            (essay.final_score_before, essay.final_score_after),
        )
    ]
    if essay.level_before == essay.level_after:
        return [*directions, None]
    ranks: dict[str | None, int] = {each.name: n for n, each in enumerate(after.levels(prompt_id))}
    if before.levels(prompt_id) and None not in (essay.final_score_before, essay.final_score_after):
        ranks[None] = -1 if ranks else 0
    old, new = ranks.get(essay.level_before), ranks.get(essay.level_after)
    return [*directions, _direction(old, new) or 0]


def _direction(old: float | None, new: float | None) -> int | None:
    if old == new:
        return None
    return 0 if old is None or new is None else 1 if new > old else -1


def _moves(group: Movement) -> tuple[Moves, Moves, Moves]:
    return group.scores, group.final_scores, group.levels


def _group(groups: dict[str | None, Movement], name: str | None) -> Movement:
    return groups.get(name) or groups.setdefault(name, Movement(name))


def _in_order(groups: dict[str | None, Movement]) -> tuple[Movement, ...]:
    return tuple(groups[name] for name in sorted(groups, key=natural_order))


def _notes(
    before: Ledger, after: Ledger, compared: int, prompts: dict[str | None, Movement]
) -> Iterator[str]:
    for ledger in (before, after):
        run = ledger.run
        its_own = select(func.count()).where(whole_run(run))
        finished = ledger.connection.execute(its_own).scalar_one()
        if finished > compared:
            yield (
                f"Left out: {counted(finished - compared, 'essay')} with a result in run "
                f"{run.number} alone, since the other had not scored that text."
            )
    changed = defaultdict(list)
    for prompt_id, group in prompts.items():
        if (old := before.scale(prompt_id)) != (new := after.scale(prompt_id)):
            changed[old, new].append(group.essays)
    for (old, new), counts in changed.items():
        yield (
            f"The scale went from {old} to {new} for {counted(sum(counts), 'essay')}. "
            "Their scores count as moved, but neither up nor down."
        )
