"""Setting an administration's policy, and keeping it from models that it cannot work with."""

from collections.abc import Mapping

import msgspec
from sqlalchemy import Connection, select
from sqlalchemy.dialects.postgresql import insert

from essaymark.errors import ConflictError
from essaymark.model.card import ModelCard
from essaymark.prompts import Prompt
from essaymark.review.policy import Policy
from essaymark.review.rater_scale import check_rater_scale
from essaymark_store.review import standings, tables
from essaymark_store.review.ledger import Ledger
from essaymark_store.review.standings import Cause
from essaymark_store.runs import Run
from essaymark_store.tables import essays
from essaymark_store.tables import runs as runs_table

ESSAYS_PER_STEP = 5000
# Workers cannot write to an administration while its essays are decided again, and past this many
# they could lose their leases waiting.
MAX_DECIDED_WHILE_SCORING = 50_000


def of(connection: Connection, run: Run) -> Policy:
    return Ledger(connection, run).policy


def change(connection: Connection, run: Run, policy: Policy, by: str) -> None:
    """Set the policy, and decide every essay again under it."""
    ledger = Ledger.current(connection, run)
    if policy == ledger.policy:
        return
    check_rater_scale(policy, ledger.model, ledger.prompts)
    _check_not_scoring(connection, ledger.run)
    document = {"document": msgspec.json.encode(policy).decode()}
    row = insert(tables.policies).values(administration_id=ledger.run.administration_id, **document)
    connection.execute(row.on_conflict_do_update(tables.policies.primary_key, set_=document))
    ledger.policy = policy

    cause = Cause("policy", by, f"the policy is now {policy.kind}")
    key = tables.standings.c.essay_key
    everyone = select(key).where(standings.whole_run(ledger.run)).order_by(key)
    streamed = everyone.execution_options(yield_per=ESSAYS_PER_STEP)
    for keys in connection.scalars(streamed).partitions():
        standings.refresh(ledger, dict.fromkeys(keys, cause))


def check_model(
    connection: Connection, run: Run, model: ModelCard, prompts: Mapping[str, Prompt]
) -> None:
    """Refuse to rescore `run` with a model that its policy or its ratings would not fit."""
    ledger = Ledger(connection, run)
    check_rater_scale(ledger.policy, model, prompts)
    rated = (
        select(essays.c.prompt_id, tables.ratings.c.score)
        .distinct()
        .join_from(tables.ratings, essays)
        .where(essays.c.administration_id == run.administration_id, ~essays.c.superseded)
        .where(tables.ratings.c.trait == tables.OVERALL)
    )
    for prompt_id, score in connection.execute(rated):
        old, new = ledger.scale(prompt_id), model.scale(prompt_id, prompts)
        if new and (not new.holds(score) or (new != old and ledger.policy.kind != "machine")):
            raise ConflictError(
                f"Raters have scored {run.administration!r} from {old}, but this model scores "
                f"from {new}. Submit the essays as a new administration instead."
            )


def _check_not_scoring(connection: Connection, run: Run) -> None:
    counts = select(runs_table.c.queued + runs_table.c.scoring, runs_table.c.scored)
    waiting, scored = connection.execute(counts.where(runs_table.c.id == run.id)).one()
    if waiting and scored > MAX_DECIDED_WHILE_SCORING:
        raise ConflictError(
            f"{run.administration!r} is still being scored, and has over "
            f"{MAX_DECIDED_WHILE_SCORING:,} results. Change its policy once it has finished."
        )
