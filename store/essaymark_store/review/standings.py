"""Keeping each essay's standing, and the tallies, in step with its result and its ratings."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from msgspec import Struct, structs
from sqlalchemy import ColumnElement, Connection, delete, select

from essaymark.results import Result
from essaymark.review.standing import Outcome, Rating, Standing, stand
from essaymark_store import events, runs
from essaymark_store.database import among
from essaymark_store.review.ledger import Ledger
from essaymark_store.review.tables import OVERALL, changes, insert_rows, ratings, standings
from essaymark_store.runs import Run

_OUTCOME = [standings.c[name] for name in Outcome.__struct_fields__]
_STANDING = [standings.c[name] for name in Standing.__struct_fields__]
_REPLACE = "ON CONFLICT (essay_key, run_id) DO UPDATE SET " + ", ".join(
    f"{column.name} = excluded.{column.name}" for column in _STANDING
)


class Cause(Struct, frozen=True):
    """What an essay's history says of a change to its final score."""

    cause: str
    by: str
    reason: str | None = None


def record(connection: Connection, run_id: int, outcomes: Sequence[tuple[int, Result]]) -> None:
    """Take in results that have just been written, each with its essay's key."""
    if not outcomes:
        return
    ledger = Ledger.locked(connection, runs.by_id(connection, run_id))
    found = {key: Outcome.of(result) for key, result in outcomes}
    for key, result in outcomes:
        ledger.unsaved[result.prompt_id].count_outcome(found[key], result.features, +1)
    decided = _decide(ledger, found, _overrides_in_force(connection, found))
    _write(ledger, found, decided)
    ledger.save()


def forget(connection: Connection, run_id: int, outcomes: Sequence[tuple[int, Result]]) -> None:
    """Take out stored results that no longer count: deleted, replaced or to be tried again."""
    if not outcomes:
        return
    ledger = Ledger.locked(connection, runs.by_id(connection, run_id))
    results = dict(outcomes)
    removal = delete(standings).where(_rows(ledger, results))
    removed = connection.execute(removal.returning(standings.c.essay_key, *_OUTCOME, *_STANDING))
    for key, (outcome, standing) in _records(removed).items():
        ledger.unsaved[outcome.prompt_id].count_outcome(outcome, results[key].features, -1)
        _count(ledger, outcome, standing, -1)
    ledger.save()


def read(ledger: Ledger, keys: Collection[int]) -> dict[int, tuple[Outcome, Standing]]:
    """An essay with no finished result has no standing."""
    query = select(standings.c.essay_key, *_OUTCOME, *_STANDING).where(_rows(ledger, keys))
    return _records(ledger.connection.execute(query))


def refresh(
    ledger: Ledger,
    causes: Mapping[int, Cause],
    new_overrides: Mapping[int, float | None] | None = None,
) -> None:
    """Decide these essays again, and add to the history of those whose final score changes."""
    stored = read(ledger, causes)
    outcomes = {key: outcome for key, (outcome, _) in stored.items()}
    overrides = {**_overrides_in_force(ledger.connection, stored), **(new_overrides or {})}
    moved = {}
    history = []
    for key, new in _decide(ledger, outcomes, overrides).items():
        outcome, old = stored[key]
        if new != old:
            _count(ledger, outcome, old, -1)
            moved[key] = new
        if new_overrides or (new.final_score, new.final_basis) != (
            old.final_score,
            old.final_basis,
        ):
            history.append(
                {
                    "essay_key": key,
                    **structs.asdict(causes[key]),
                    "previous_score": old.final_score,
                    "previous_basis": old.final_basis,
                    "final_score": new.final_score,
                    "final_basis": new.final_basis,
                }
            )
    _write(ledger, outcomes, moved)
    insert_rows(ledger.connection, changes, history)
    changed = [
        row["essay_key"]
        for row in history
        if (row["final_score"], row["final_basis"])
        != (row["previous_score"], row["previous_basis"])
    ]
    events.record(ledger.connection, ledger.run, "essay.final_score_changed", changed)
    ledger.save()


def whole_run(run: Run) -> ColumnElement[bool]:
    return (standings.c.administration_id == run.administration_id) & (standings.c.run_id == run.id)


def _overrides_in_force(connection: Connection, keys: Collection[int]) -> dict[int, float | None]:
    query = (
        select(changes.c.essay_key, changes.c.final_score, changes.c.final_basis)
        .where(among(changes.c.essay_key, keys), changes.c.cause == "override")
        .order_by(changes.c.id)
    )
    rows = connection.execute(query)
    return {key: score if basis == "override" else None for key, score, basis in rows}


def _decide(
    ledger: Ledger, outcomes: Mapping[int, Outcome], overrides: Mapping[int, float | None]
) -> dict[int, Standing]:
    given: dict[int, list[Rating]] = defaultdict(list)
    overall = (
        select(ratings.c.essay_key, ratings.c.score, ratings.c.reason)
        .where(among(ratings.c.essay_key, outcomes), ratings.c.trait == OVERALL)
        .order_by(ratings.c.id)
    )
    for key, score, reason in ledger.connection.execute(overall):
        given[key].append(Rating(score, reason))
    return {
        key: stand(
            ledger.policy, ledger.scale(outcome.prompt_id), outcome, given[key], overrides.get(key)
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
