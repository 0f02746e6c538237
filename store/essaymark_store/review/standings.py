"""Keeping each essay's standing, and the tallies, in step with its result and its ratings."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from msgspec import structs
from sqlalchemy import ColumnElement, Connection, delete, func, insert, select

from essaymark.records.results import Result
from essaymark.service.review.final_scores import Final
from essaymark.service.review.standing import (
    WELFARE,
    WITHHELD,
    Judgements,
    Outcome,
    Rating,
    Standing,
    stand,
)
from essaymark_store import events, runs
from essaymark_store.database import among, insert_rows, on_conflict_update
from essaymark_store.review import history
from essaymark_store.review.history import Cause, Move
from essaymark_store.review.ledger import Ledger, end_holds
from essaymark_store.runs import Run
from essaymark_store.tables import (
    OPEN,
    OVERALL,
    assignments,
    changes,
    concerns,
    essays,
    ratings,
    standings,
)

ESSAYS_PER_STEP = 5000
ALWAYS_LOGGED = ("override", "correction", "void")
"""Other causes enter an essay's history only if they move its final score."""

_OUTCOME = standings.c[Outcome.__struct_fields__]
_STANDING = standings.c[Standing.__struct_fields__]
_REPLACE = on_conflict_update(standings, Standing.__struct_fields__)


def record(connection: Connection, run_id: int, outcomes: Sequence[tuple[int, Result]]) -> None:
    """Take in results that have just been written, each with its essay's key."""
    ledger = Ledger.locked(connection, runs.by_id(connection, run_id))
    found = {key: Outcome.of(result) for key, result in outcomes}
    for key, result in outcomes:
        ledger.unsaved[result.prompt_id].count_outcome(found[key], result.features, +1)
    concerned = [
        key
        for key, outcome in found.items()
        if WELFARE in outcome.advisories and _heed_advisory(ledger, key, outcome.essay_id)
    ]
    judged, known = _judgements(ledger, found)
    decided = _decide(ledger, found, judged)
    _write(ledger, found, decided)
    ledger.save()

    rescored = _in_earlier_runs(ledger, found)
    known = rescored | known
    # An essay's first result is its own explanation, unless people have had a hand in it.
    moved = [
        key
        for key, new in decided.items()
        if (new.final != known[key] if key in known else judged[key].ratings or ledger.released_at)
    ]
    rescorer = history.rescore_of(connection, ledger.run)[0] if moved and rescored else None
    rescore, result_of = Cause("rescore", rescorer), Cause("result", None, by=ledger.run.model_name)
    moves = [
        Move(key, rescore if key in rescored else result_of, known.get(key), decided[key].final)
        for key in moved
    ]
    history.log(connection, ledger.run, moves)
    # The history starts again with each revision, but to other systems it is the same essay.
    revised = [key for key, result in outcomes if result.revision != 1 and key not in known]
    events.record(connection, ledger.run, "essay.final_score_changed", revised)
    events.record(connection, ledger.run, "essay.welfare", concerned)


def forget(
    connection: Connection, run_id: int, outcomes: Sequence[tuple[int, Result]]
) -> dict[int, Final]:
    """Take out results that are deleted, replaced or to be tried again. Returns their finals."""
    ledger = Ledger.locked(connection, runs.by_id(connection, run_id))
    results = dict(outcomes)
    removal = delete(standings).where(_rows(ledger, results))
    returning = removal.returning(standings.c.essay_key, *_OUTCOME, *_STANDING)
    removed = _records(connection.execute(returning))
    for key, (outcome, standing) in removed.items():
        ledger.unsaved[outcome.prompt_id].count_outcome(outcome, results[key].features, -1)
        _count(ledger, outcome, standing, -1)
    ledger.save()
    return {key: standing.final for key, (_, standing) in removed.items()}


def read(ledger: Ledger, keys: Collection[int]) -> dict[int, tuple[Outcome, Standing]]:
    """An essay with no finished result has no standing."""
    query = select(standings.c.essay_key, *_OUTCOME, *_STANDING).where(_rows(ledger, keys))
    return _records(ledger.connection.execute(query))


def refresh(
    ledger: Ledger,
    causes: Mapping[int, Cause | None],
    new_overrides: Mapping[int, float | None] | None = None,
) -> int:
    """Decide these essays again, and add to their history. Returns how many final scores moved."""
    stored = read(ledger, causes)
    outcomes = {key: outcome for key, (outcome, _) in stored.items()}
    judged, known = _judgements(ledger, stored)
    for key, score in (new_overrides or {}).items():
        judged[key].override = score
    decided = _decide(ledger, outcomes, judged)
    changed = {key: new for key, new in decided.items() if new != stored[key][1]}
    for key in changed:
        _count(ledger, *stored[key], -1)
    _write(ledger, outcomes, changed)
    ledger.save()

    if settled := [key for key, new in changed.items() if new.need in (None, "unscorable")]:
        needless = among(assignments.c.essay_key, settled) & (assignments.c.kind != "named")
        end_holds(ledger.connection, "settled", needless)
    moves, moved = [], 0
    for key, cause in causes.items():
        previous = known.get(key, stored[key][1].final) if key in stored else None
        final = decided[key].final if key in stored else None
        if cause and (final != previous or cause.kind in ALWAYS_LOGGED):
            moves.append(Move(key, cause, previous, final))
            moved += bool(previous and final and previous.score != final.score)
    history.log(ledger.connection, ledger.run, moves)
    return moved


def refresh_all(ledger: Ledger, cause: Cause, *which: ColumnElement[bool]) -> int:
    key = standings.c.essay_key
    everyone = select(key).where(whole_run(ledger.run), *which).order_by(key)
    steps = ledger.connection.scalars(everyone.execution_options(yield_per=ESSAYS_PER_STEP))
    return sum(refresh(ledger, dict.fromkeys(keys, cause)) for keys in steps.partitions())


def open_concern(ledger: Ledger, key: int, essay_id: str, by: str | None, note: str | None) -> None:
    """Every concern is opened here. Its essay's standing is the caller's to refresh."""
    of_any_revision = (
        select(func.count() + 1)
        .join_from(concerns, essays)
        .where(ledger.run.owns(essays), essays.c.essay_id == essay_id)
    )
    added = insert(concerns).values(
        essay_key=key,
        number=of_any_revision.scalar_subquery(),
        administration_id=ledger.run.administration_id,
        raised_by=by,
        note=note,
    )
    ledger.connection.execute(added)


def overrides(ledger: Ledger, keys: Collection[int]) -> dict[int, float]:
    """Those in force, whether or not the essay has a result at present."""
    judged, _ = _judgements(ledger, keys)
    return {key: each.override for key, each in judged.items() if each.override is not None}


def whole_run(run: Run) -> ColumnElement[bool]:
    return run.owns(standings) & (standings.c.run_id == run.id)


def _heed_advisory(ledger: Ledger, key: int, essay_id: str) -> bool:
    """Whether it opens a concern: once for each text, or a rescore would reopen a closed one."""
    raised = select(concerns).where(concerns.c.essay_key == key, concerns.c.raised_by.is_(None))
    if is_new := not ledger.connection.scalar(select(raised.exists())):
        open_concern(ledger, key, essay_id, None, None)
    return is_new


def _judgements(
    ledger: Ledger, keys: Collection[int]
) -> tuple[dict[int, Judgements], dict[int, Final]]:
    """With them, the final score at which each essay's history has left it, if it says."""
    connection, released = ledger.connection, ledger.released_at is not None
    # An essay with no row for the release had no final score then.
    judged = {key: Judgements(released=released, locked=WITHHELD) for key in keys}
    overall = (
        select(ratings.c.essay_key, *ratings.c[Rating.__struct_fields__])
        .where(among(ratings.c.essay_key, keys), ratings.c.trait == OVERALL)
        .order_by(ratings.c.id)
    )
    for key, *fields in connection.execute(overall):
        judged[key].ratings.append(Rating(*fields))
    concerned = select(concerns.c.essay_key).where(among(concerns.c.essay_key, keys), OPEN)
    for key in connection.scalars(concerned):
        judged[key].concern = True

    known: dict[int, Final] = {}
    trail = (
        select(*changes.c["essay_key", "cause", "run", "final_score", "final_basis"])
        .where(among(changes.c.essay_key, keys), changes.c.final_basis.is_not(None))
        .order_by(changes.c.id)
    )
    for key, cause, run, score, basis in connection.execute(trail):
        each, final = judged[key], Final(score, basis)
        if cause == "override":
            each.override = score if basis == "override" else None
        # What was released stays. If that was an override, what its withdrawal left stays.
        if cause == "release" or each.locked is None:
            each.locked = None if basis == "override" else final
        # Release 0.1 logged no rescores, so its last row need not be the last word.
        if run is not None:
            known[key] = final
    return judged, known


def _in_earlier_runs(ledger: Ledger, keys: Collection[int]) -> dict[int, Final]:
    if ledger.run.number == 1:
        return {}
    query = (
        select(*standings.c["essay_key", "final_score", "final_basis"])
        .where(among(standings.c.essay_key, keys), standings.c.run_id != ledger.run.id)
        .order_by(standings.c.run_id)
    )
    return {key: Final(score, basis) for key, score, basis in ledger.connection.execute(query)}


def _decide(
    ledger: Ledger, outcomes: Mapping[int, Outcome], judged: Mapping[int, Judgements]
) -> dict[int, Standing]:
    policy, scale, levels = ledger.policy, ledger.scale, ledger.levels
    return {
        key: stand(
            policy, scale(outcome.prompt_id), levels(outcome.prompt_id), outcome, judged[key]
        )
        for key, outcome in outcomes.items()
    }


def _write(
    ledger: Ledger, outcomes: Mapping[int, Outcome], decided: Mapping[int, Standing]
) -> None:
    place = {"run_id": ledger.run.id, "administration_id": ledger.run.administration_id}
    rows = []
    for key, standing in decided.items():
        _count(ledger, outcomes[key], standing, +1)
        fields = structs.asdict(outcomes[key]) | structs.asdict(standing)
        rows.append({"essay_key": key, **place, **fields})
    insert_rows(ledger.connection, standings, rows, _REPLACE)


def _count(ledger: Ledger, outcome: Outcome, standing: Standing, sign: int) -> None:
    scale = ledger.scale(outcome.prompt_id)
    ledger.unsaved[outcome.prompt_id].count_standing(outcome, standing, scale, sign)


def _rows(ledger: Ledger, keys: Iterable[int]) -> ColumnElement[bool]:
    return (standings.c.run_id == ledger.run.id) & among(standings.c.essay_key, keys)


def _records(rows: Iterable[Sequence[Any]]) -> dict[int, tuple[Outcome, Standing]]:
    split = 1 + len(_OUTCOME)
    return {row[0]: (Outcome(*row[1:split]), Standing(*row[split:])) for row in rows}
