"""What differs between two runs of an administration."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import Connection, Row, Select, func, null, select

from essaymark.errors import ConflictError, InputError, NotFoundError, counted
from essaymark.evaluation.evaluate import natural_order
from essaymark.review.documents import Comparison, MovedEssay, Movement, Moves
from essaymark.review.final_scores import plain
from essaymark_store import runs, tables
from essaymark_store.results import input_columns
from essaymark_store.review import history
from essaymark_store.review.evaluation import column_named
from essaymark_store.review.ledger import Ledger
from essaymark_store.review.standings import whole_run
from essaymark_store.review.tables import standings
from essaymark_store.runs import Run

ROWS_PER_FETCH = 5000
MAX_SUBGROUPS = 1000

_VALUES = ("score", "final_score", "level")


def of(
    connection: Connection, run: Run, numbers: Sequence[int], by: Sequence[str], limit: int
) -> Comparison:
    """Each run's final scores are as they stood when it ceased to be the current one."""
    before, after = (Ledger(connection, each) for each in _runs(connection, run, numbers))
    columns = [column_named(name, input_columns(connection, run)) for name in by]
    total, listed, moved = Movement(None), [], 0
    prompts: dict[str | None, Movement] = {}
    subgroups: dict[str, dict[str | None, Movement]] = {column: {} for column in columns}
    for row in connection.execute(_pairs(before.run, after.run, with_columns=bool(columns))):
        essay = _essay(row)
        groups = [total, _group(prompts, essay.prompt_id)]
        for column, found in subgroups.items():
            groups.append(_group(found, (row.columns or {}).get(column, "").strip() or None))
            if len(found) > MAX_SUBGROUPS:
                raise InputError(f"Column {column!r} has over {MAX_SUBGROUPS:,} values.")
        directions = _directions(before, after, essay)
        for group in groups:
            group.essays += 1
            for moves, direction in zip(_moves(group), directions, strict=True):
                moves.moved += direction is not None
                moves.up += direction == 1
                moves.down += direction == -1
        if any(direction is not None for direction in directions):
            moved += 1
            listed += [essay] if moved <= limit else []
    return Comparison(
        administration=run.administration,
        runs=(before.run.number, after.run.number),
        total=total,
        prompts=_in_order(prompts),
        subgroups={column: _in_order(found) for column, found in subgroups.items()},
        notes=tuple(_notes(before, after, total.essays, prompts)),
        moved=moved,
        essays=tuple(listed),
    )


def moved_essays(connection: Connection, run: Run, numbers: Sequence[int]) -> Iterator[MovedEssay]:
    before, after = (Ledger(connection, each) for each in _runs(connection, run, numbers))
    both = map(_essay, connection.execute(_pairs(before.run, after.run, with_columns=False)))
    return (each for each in both if set(_directions(before, after, each)) != {None})


def _runs(connection: Connection, run: Run, numbers: Sequence[int]) -> list[Run]:
    """By default the current run, after the one that it replaced."""
    ours = runs.RUNS.where(tables.runs.c.administration_id == run.administration_id)
    found = {each.number: each for each in map(runs.from_row, connection.execute(ours))}
    if not numbers and run.number == 1:
        other = "Name the two runs." if len(found) > 1 else "A rescore makes a second."
        raise ConflictError(f"{run.administration!r} is at its first run. {other}")
    numbers = numbers or (history.rescore_of(connection, run)[1], run.number)
    if len(numbers) != 2 or numbers[0] == numbers[1]:
        raise InputError("Name two different runs, the earlier first.")
    for number in numbers:
        if number not in found:
            raise NotFoundError(
                f"{run.administration!r} has no run {number}; its latest is {max(found)}."
            )
    return [found[number] for number in numbers]


def _pairs(before: Run, after: Run, *, with_columns: bool) -> Select[Any]:
    earlier = standings.alias()
    its_own = select(tables.essays.c["columns"]).where(tables.essays.c.id == standings.c.essay_key)
    return (
        select(
            *standings.c["essay_id", "prompt_id"],
            *(table.c[name] for name in _VALUES for table in (earlier, standings)),
            (its_own.scalar_subquery() if with_columns else null()).label("columns"),
        )
        .join_from(standings, earlier, earlier.c.essay_key == standings.c.essay_key)
        .where(whole_run(after), earlier.c.run_id == before.id)
        .order_by(standings.c.essay_key)
        .execution_options(yield_per=ROWS_PER_FETCH)
    )


def _essay(row: Row[Any]) -> MovedEssay:
    fields: list[Any] = [*row[:2], *map(plain, row[2:6]), *row[6:8]]
    return MovedEssay(*fields)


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
        finished = ledger.connection.execute(
            select(func.count()).where(whole_run(run))
        ).scalar_one()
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
