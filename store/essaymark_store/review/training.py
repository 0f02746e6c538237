"""What an administration has to train a model on: its rated essays, and their prompts."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection, select

from essaymark.model.card import ANY_PROMPT, SCORE, stated_scale
from essaymark.records.prompts import Prompt, Scale
from essaymark.service.review.documents import RatedText
from essaymark.service.review.tally import combine
from essaymark_store.results import input_columns
from essaymark_store.review import listing, standings
from essaymark_store.review.ledger import Ledger
from essaymark_store.review.tables import OVERALL, changes, ratings
from essaymark_store.runs import Run, total
from essaymark_store.tables import essays

ESSAYS_PER_FETCH = 500


class Material(Struct, frozen=True):
    """What a training can choose from. Prompts and counts are of essays that have been scored."""

    rated: int
    uncounted: int
    """Essays that have no result yet. Any ratings of them are used all the same."""
    prompts: list[str]
    traits: list[str]
    columns: Sequence[str]


def material(connection: Connection, run: Run) -> Material:
    ledger = Ledger(connection, run)
    rated = {key: tally.rated.n for key, tally in ledger.tallies().items() if tally.rated.n}
    prompts = list(filter(None, rated))
    uncounted = total(connection, run) - sum(combine(ledger.tallies().values()).bases.values())
    columns = input_columns(connection, run)
    return Material(
        sum(rated.values()), uncounted, prompts, rated_traits(connection, [run]), columns
    )


def rated_traits(connection: Connection, sources: Sequence[Run]) -> list[str]:
    latest = essays.c.administration_id.in_([run.administration_id for run in sources])
    named = select(ratings.c.trait).distinct().join(essays).where(latest, ~essays.c.superseded)
    return sorted(connection.scalars(named.where(ratings.c.trait != OVERALL)))


def rated_essays(connection: Connection, run: Run) -> Iterator[RatedText]:
    """Each latest revision that a person has scored, whether or not the machine has."""
    ledger = Ledger(connection, run)
    rated = select(ratings).where(ratings.c.essay_key == essays.c.id).exists()
    overridden = select(changes).where(
        changes.c.essay_key == essays.c.id, changes.c.cause == "override"
    )
    query = (
        select(*essays.c["id", "essay_id", "prompt_id", "text", "base_score", "columns"])
        .where(essays.c.administration_id == run.administration_id, ~essays.c.superseded)
        .where(rated | overridden.exists())
        .order_by(essays.c.id)
    )
    for part in connection.execute(
        query.execution_options(yield_per=ESSAYS_PER_FETCH)
    ).partitions():
        keys = [essay.id for essay in part]
        overrides = standings.overrides(ledger, keys)
        flagged = {
            key for key, (outcome, _) in standings.read(ledger, keys).items() if outcome.flagged
        }
        theirs = select(*ratings.c["essay_key", "trait", "score", "reason"]).where(
            ratings.c.essay_key.in_(keys)
        )
        rows = connection.execute(theirs.order_by(ratings.c.essay_key, ratings.c.id))
        given = {key: list(own) for key, own in groupby(rows, lambda row: row.essay_key)}
        for key, essay_id, prompt_id, text, base_score, columns in part:
            if key not in given and key not in overrides:
                continue  # Its override was withdrawn.
            own = given.get(key, [])
            overall = [row for row in own if row.trait == OVERALL]
            yield RatedText(
                essay_id=essay_id,
                prompt_id=prompt_id,
                text=text,
                base_score=base_score,
                input=columns or {},
                scores=tuple(row.score for row in overall),
                reason=overall[0].reason if overall else None,
                override=overrides.get(key),
                traits={r.trait: r.score for r in reversed(own) if r.trait != OVERALL},
                flagged=key in flagged,
            )


def prompts_in_use(connection: Connection, run: Run) -> list[Prompt]:
    """Each prompt that an essay answers, with the scales that its raters are held to."""
    ledger = Ledger(connection, run)
    found = []
    for prompt_id in listing.prompt_ids(connection, run):
        prompt = replace(ledger.prompt(prompt_id) or Prompt(""), prompt_id=prompt_id or ANY_PROMPT)
        scales = {t: _known_scale(ledger, prompt_id, t) for t in ledger.trait_scales(prompt_id)}
        prompt = replace(prompt, traits={name: scale for name, scale in scales.items() if scale})
        if scale := _known_scale(ledger, prompt_id, None):
            low, high, step = scale.min_score, scale.max_score, scale.step
            prompt = replace(prompt, min_score=low, max_score=high, step=step)
        found.append(prompt)
    return found


def _known_scale(ledger: Ledger, prompt_id: str | None, trait: str | None) -> Scale | None:
    """One model's guess at a scale must not reach the next as a fact."""
    stated = stated_scale(ledger.prompts.get(prompt_id or ANY_PROMPT), trait or SCORE)
    if ledger.model.scale_is_guessed(prompt_id, trait):
        return stated
    return ledger.model.scale(prompt_id, ledger.prompts, trait) or stated
