"""An administration's agreement and fairness, from its results and its ratings."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import Any

from msgspec import Struct, structs
from sqlalchemy import JSON, ColumnElement, Connection, Select, cast, func, null, select
from sqlalchemy.dialects.postgresql import aggregate_order_by

from essaymark.errors import ConflictError, InputError
from essaymark.evaluation import Evaluation, Rated, evaluate, trim
from essaymark.evaluation.verdict import with_traits
from essaymark.evaluation.wording import level_note
from essaymark.files.table import name_key
from essaymark.records.prompts import Scale
from essaymark_store.results import input_columns
from essaymark_store.review.ledger import Ledger
from essaymark_store.review.standings import whole_run
from essaymark_store.runs import Run
from essaymark_store.tables import OVERALL, essays, ratings, results, standings

ROWS_PER_FETCH = 5000
TRAINED_ON = "the model was trained on it"


class Scope(Struct, frozen=True):
    by: tuple[str, ...] = ()
    """Columns that came with the essays, whose values are subgroups."""
    trait: str | None = None
    sample: bool = False
    """Whether to use the random sample alone."""


def of(connection: Connection, run: Run, scope: Scope) -> Evaluation:
    """Each essay's first rating is its human score, and later ones are further raters'."""
    ledger = Ledger(connection, run)
    columns = input_columns(connection, ledger.run)
    groups = [column_named(name, columns) for name in scope.by]
    if scope.trait and scope.trait not in ledger.model.traits:
        known = ", ".join(ledger.model.traits) or "none"
        raise InputError(f"The model scores no trait {scope.trait!r}. Its traits: {known}.")

    overall = _evaluation(ledger, scope, groups)
    if scope.trait:
        return overall
    traits: dict[str, Evaluation | None] = dict.fromkeys(ledger.model.traits)
    for trait in traits:
        with suppress(ConflictError):
            traits[trait] = _evaluation(ledger, structs.replace(scope, trait=trait), groups)
    return with_traits(overall, traits)


def _evaluation(ledger: Ledger, scope: Scope, groups: Sequence[str]) -> Evaluation:
    rows, left_out, trained_on = _rated(ledger, scope, groups)
    if not rows:
        which = "essay of the random sample" if scope.sample else "scored essay"
        hidden = left_out[TRAINED_ON]
        other = f", other than {hidden:,} that the model was trained on" if hidden else ""
        raise ConflictError(
            f"No {which} in {ledger.run.administration!r} has such a rating yet{other}."
        )
    scales: dict[str | None, Scale] = {
        prompt_id: ledger.trait_scales(prompt_id)[scope.trait]
        if scope.trait
        else ledger.rating_scale(prompt_id)
        for prompt_id in {row.prompt_id for row in rows}
    }
    levels = {} if scope.trait else {prompt_id: ledger.levels(prompt_id) for prompt_id in scales}
    mean_is_fitted = 2 * trained_on > len(rows)
    evaluation = evaluate(rows, scales, left_out, levels, mean_is_fitted=mean_is_fitted)
    notes = (*_on_training(ledger, trained_on), *_cautions(ledger, scope, rows))
    return structs.replace(evaluation, notes=(*notes, *evaluation.notes))


def column_named(name: str, columns: Sequence[str]) -> str:
    for column in sorted(columns, key=lambda column: column != name):
        if name_key(column) == name_key(name):
            return column
    known = ", ".join(map(repr, columns)) or "none"
    raise InputError(f"The essays came with no column {name!r}. Their other columns: {known}.")


def _rated(
    ledger: Ledger, scope: Scope, groups: Sequence[str]
) -> tuple[list[Rated], Counter[str], int]:
    """The rows, why others were left out, and how many rows have an out-of-fold score."""
    rows, trained_on = [], 0
    left_out: Counter[str] = Counter()
    # Raters may have a wider scale than the machine keeps to.
    own_scale = cache(partial(ledger.model.scale, prompts=ledger.prompts, trait=scope.trait))
    query = _query(ledger, scope).execution_options(yield_per=ROWS_PER_FETCH)
    for prompt_id, machine, out_of_fold, seen, given, columns in ledger.connection.execute(query):
        if machine is None:
            left_out["the machine gave no score"] += 1
        elif not given:
            left_out["the rater marked it unscorable"] += 1
        elif seen and out_of_fold is None:
            left_out[TRAINED_ON] += 1
        else:
            trained_on += seen
            member_of = {name: (columns or {}).get(name, "") for name in groups}
            machine = out_of_fold if seen else machine
            machine = float(trim(machine, own_scale(prompt_id) or ledger.scale(prompt_id)))
            rows.append(Rated(prompt_id, machine, given[0], tuple(given[1:]), member_of))
    return rows, left_out, trained_on


def _query(ledger: Ledger, scope: Scope) -> Select:
    key = standings.c.essay_key
    mine = (ratings.c.essay_key == key) & (ratings.c.trait == (scope.trait or OVERALL))
    given = func.array_agg(aggregate_order_by(ratings.c.score, ratings.c.id)).filter(
        ratings.c.score.is_not(None)
    )
    its_result = (results.c.run_id == ledger.run.id) & (results.c.essay_key == key)
    scores: list[ColumnElement[Any]] = [*standings.c["raw_score", "out_of_fold_score"]]
    if scope.trait:
        document = cast(results.c.document, JSON)
        scores = [
            select(document[field][scope.trait].as_float()).where(its_result).scalar_subquery()
            for field in ("traits", "out_of_fold_traits")
        ]
    seen = standings.c.out_of_fold_score.is_not(None)
    columns = select(essays.c["columns"]).where(essays.c.id == key).scalar_subquery()
    query = (
        select(standings.c.prompt_id, *scores, seen, given, columns if scope.by else null())
        .join_from(standings, ratings, mine)
        .where(whole_run(ledger.run))
        .group_by(key, standings.c.run_id)
        .order_by(key)
    )
    # Release 0.1 marked these as sampled if a later seed drew them.
    picked = func.bool_or(ratings.c.reason.is_not_distinct_from("uncertain"))
    return query.where(standings.c.sampled).having(~picked) if scope.sample else query


def _on_training(ledger: Ledger, trained_on: int) -> Iterator[str]:
    if trained_on:
        yield (
            f"The model was trained on {trained_on:,} of these essays. Each is judged by its "
            "out-of-fold score, from a fit without it, and not by the score that it was given."
        )
    if ledger.model.may_hide_training_essays:
        yield (
            "This model is too old to know its own training essays. If any of these was among "
            "them, agreement is overstated: train it again to find out."
        )


def _cautions(ledger: Ledger, scope: Scope, rows: Sequence[Rated]) -> Iterator[str]:
    scored = sum(tally.scored for tally in ledger.tallies().values())
    if scope.sample:
        yield f"These are {len(rows):,} essays drawn at random from the {scored:,} scored."
        if picked := _picked_before_the_draw(ledger):
            yield (
                f"The draw also fell on {picked:,} that had been rated for being uncertain. They "
                "are left out, so agreement may be overstated. Set the sample before review begins."
            )
    elif len(rows) < scored:
        yield (
            f"{len(rows):,} of {scored:,} scored essays are rated. Essays rated for being flagged "
            "or uncertain understate agreement; the random sample alone does not."
        )
    twice = sum(bool(row.others) for row in rows)
    if ledger.policy.kind != "machine" and 0 < twice < len(rows):
        yield (
            "This policy calls a second rater where the first and the machine disagree, so "
            "agreement between raters is measured on unusually hard essays."
        )
    if scope.trait:
        yield "Trait scores are stored rounded, so only out-of-fold ones are continuous here."
    elif by_name := ledger.connection.scalar(_ratings_of(ledger, func.count(ratings.c.level))):
        yield level_note(by_name)


def _picked_before_the_draw(ledger: Ledger) -> int:
    picked = _ratings_of(ledger, standings.c.essay_id).where(ratings.c.reason == "uncertain")
    draws = map(ledger.policy.draw, ledger.connection.scalars(picked.distinct()))
    return sum(draw < ledger.policy.sampled_share for draw in draws)


def _ratings_of(ledger: Ledger, column: ColumnElement[Any]) -> Select:
    rated = select(column).join_from(
        standings, ratings, ratings.c.essay_key == standings.c.essay_key
    )
    return rated.where(whole_run(ledger.run))
