"""What is decided for a whole administration: its policy, what it may be rescored with, release."""

from typing import Any, NamedTuple

from msgspec.structs import replace
from sqlalchemy import Connection, select
from sqlalchemy.dialects.postgresql import insert

from essaymark.errors import ConflictError, counted
from essaymark.records.prompts import Scale, level_name
from essaymark.service.review.documents import Action
from essaymark.service.review.final_scores import WITHOUT_A_SCORE, is_possible
from essaymark.service.review.policy import Policy
from essaymark.service.review.tally import combine
from essaymark_store import runs, tables
from essaymark_store.database import encoded
from essaymark_store.names import checked_note
from essaymark_store.review import history, standings
from essaymark_store.review.history import Cause
from essaymark_store.review.ledger import Ledger, end_holds
from essaymark_store.runs import Pins, Run
from essaymark_store.tables import OVERALL, PENDING, changes, essays, ratings, results

# Workers cannot write to an administration while its essays are decided again, and past this many
# they could lose their leases waiting.
MAX_DECIDED_WHILE_SCORING = 50_000


def of(connection: Connection, run: Run) -> Policy:
    return Ledger(connection, run).policy


def change(connection: Connection, run: Run, policy: Policy, by: str) -> None:
    """Set the policy, decide every essay again under it, and free all that raters hold."""
    ledger = Ledger.current(connection, run)
    if policy == ledger.policy:
        return
    ledger.check_unreleased("its policy cannot change")
    ledger.policy = policy
    _check_rater_scale(ledger)
    _check_not_scoring(ledger, "Change its policy")
    document = {"document": encoded(policy)}
    row = insert(tables.policies).values(administration_id=run.administration_id, **document)
    connection.execute(row.on_conflict_do_update(tables.policies.primary_key, set_=document))

    freed = end_holds(connection, "policy", run.owns(essays))
    moved = standings.refresh_all(ledger, Cause("policy", by, f"the policy is now {policy.kind}"))
    summary = (
        f"Set the policy to {policy}. That moved {counted(moved, 'final score')}, "
        f"and freed {counted(freed, 'essay')} that raters held."
    )
    history.log_action(connection, ledger.run, "policy", by, summary)


class Readiness(NamedTuple):
    final_scores: int
    lacks: list[str]
    """What stands in the way of a release, in words."""
    unrated: int
    """Essays that were chosen for review, and would be released with the machine's score."""


def readiness(connection: Connection, run: Run) -> Readiness:
    ledger = Ledger(connection, run)
    bases = combine(ledger.tallies().values()).bases
    scores = sum(count for basis, count in bases.items() if basis not in WITHOUT_A_SCORE)
    lacks = [
        f"{counted(count, 'essay')} with {lack}"
        for count, lack in (
            (runs.total(connection, run) - scores, "no final score"),
            (ledger.open_concerns(), "an open welfare concern"),
        )
        if count
    ]
    unrated = sum(part.size for part in ledger.to_rate() if part.reason in ("uncertain", "sample"))
    return Readiness(scores, lacks, unrated if ledger.policy.kind == "machine" else 0)


def release(
    connection: Connection, run: Run, by: str, *, force: bool = False, note: str | None = None
) -> Action:
    """Lock the final scores. With `force`, even though some are missing or a concern is open."""
    note = checked_note(note, "note")
    ledger = Ledger.current(connection, run)
    run = ledger.run
    ledger.check_unreleased("it cannot be released again")
    if is_rescoring(connection, run):
        raise ConflictError(
            f"{run.administration!r} is being rescored. Wait for that, or cancel it, first."
        )
    _check_not_scoring(ledger, "Release it")
    scores, lacks, unrated = readiness(connection, run)
    if lacks and not force:
        raise ConflictError(
            f"{run.administration!r} was not released: it has {' and '.join(lacks)}. See to "
            "them, or force the release; a missing score can then come only from an override."
        )

    summary = f"Released {counted(scores, 'final score')} of run {run.number}"
    summary += f", in spite of {' and '.join(lacks)}." if lacks else "."
    if unrated:
        summary += f" {counted(unrated, 'essay')} chosen for review had not been rated."
    action = history.log_action(connection, run, "release", by, summary, note)
    ledger.released_at, cause = action.at, Cause("release", by, note)
    end_holds(connection, "release", run.owns(essays))
    final = tables.standings.c.final_score
    settled = select(tables.standings.c.essay_key).where(
        standings.whole_run(run), final.is_not(None)
    )
    history.log_unmoved(connection, run, cause, essays.c.id.in_(settled.correlate(None)))
    standings.refresh_all(ledger, cause, final.is_(None))
    return action


def is_rescoring(connection: Connection, run: Run) -> bool:
    """Whether essays that a rescore queued are still waiting; not ones retried or sent since."""
    started = select(tables.runs.c.created_at).where(tables.runs.c.id == run.id).scalar_subquery()
    waiting = select(results.c.essay_key).where(
        results.c.run_id == run.id, results.c.status.in_(PENDING), results.c.queued_at == started
    )
    return run.number > 1 and bool(connection.scalar(select(waiting.exists())))


def check_rescore(connection: Connection, run: Run, pins: Pins, model_name: str) -> None:
    """Refuse a model and prompts that the policy, the ratings or the overrides would not fit."""
    old = Ledger(connection, run)
    new = Ledger(connection, replace(run, pins=pins, model_name=model_name))
    old.check_unreleased("it cannot be rescored")
    _check_rater_scale(new)
    latest = run.owns(essays) & ~essays.c.superseded
    rated = select(essays.c.prompt_id, *ratings.c["trait", "level", "score"]).distinct()
    rated = rated.join_from(ratings, essays).where(latest, ratings.c.score.is_not(None))
    overridden = select(essays.c.id, essays.c.prompt_id).join_from(changes, essays)
    prompt_of = dict(
        connection.execute(overridden.where(latest, changes.c.cause == "override")).all()
    )
    given: list[tuple[Any, ...]] = [
        *(("Raters have scored", *row) for row in connection.execute(rated)),
        *(
            ("An admin has overridden a score in", prompt_of[key], OVERALL, None, score)
            for key, score in standings.overrides(old, prompt_of).items()
        ),
    ]
    for who, prompt_id, trait, level, score in given:
        before, widest = _scales(old, prompt_id, trait)
        after, allowed = _scales(new, prompt_id, trait)
        where = f"{run.administration!r}{trait and f' for {trait}'}"
        remedy = "Void or withdraw those first, or submit the essays as a new administration."
        if before and after and not _is_one_scale(score, before, widest, after, allowed):
            raise ConflictError(f"{who} {where} on {before}, but this scores on {after}. {remedy}")
        if level and level != level_name(new.levels(prompt_id), score):
            raise ConflictError(
                f"{who} {where} as {level}, stored as {score:g}, and these levels would make that "
                f"another. {remedy}"
            )


def _scales(ledger: Ledger, prompt_id: str | None, trait: str) -> tuple[Any, Any]:
    """The machine's scale and the raters', or Nones. They differ where the first was guessed."""
    model, prompts = ledger.model, ledger.prompts
    raters = (
        ledger.trait_scales(prompt_id).get(trait)
        if trait
        else model.rating_scale(prompt_id, prompts)
    )
    return model.scale(prompt_id, prompts, trait or None) or raters, raters


def _is_one_scale(
    score: float, old: Scale, old_raters: Scale, new: Scale, new_raters: Scale
) -> bool:
    """Whether both can be the scale of one rubric, on which the score means what it meant."""
    ends_agree = all(
        raters.min_score <= scale.min_score and scale.max_score <= raters.max_score
        for scale, raters in ((old, new_raters), (new, old_raters))
    )
    fits = new_raters.holds(score) if old_raters.holds(score) else is_possible(score, new_raters)
    return old_raters == new_raters or (ends_agree and fits)


def _check_rater_scale(ledger: Ledger) -> None:
    """Raise if the policy would compare a rating with a score on another scale.

    The model knows when its training scores were sums of ratings. Otherwise the raters' scale is
    the one that the administration's prompts state.
    """
    if ledger.policy.kind == "machine":
        return
    model, prompts = ledger.model, ledger.prompts
    for prompt_id in dict.fromkeys((*model.scorers, *prompts)):
        scale, training = model.scale(prompt_id, prompts), model.summary(prompt_id)
        if scale is None or training is None:
            continue
        stated = prompts[prompt_id].scale if prompt_id in prompts else None
        if not training.single_rater_scale:
            fault = "which is a sum of ratings"
        elif stated and stated != model.rating_scale(prompt_id, prompts):
            fault = f"but raters score it from {stated}"
        else:
            continue
        subject = f"prompt {prompt_id!r}" if prompt_id else "essays"
        raise ConflictError(
            f"This policy sets the machine's score beside one rater's, and the model scores "
            f"{subject} from {scale}, {fault}. Train a model on one rater's scores."
        )


def _check_not_scoring(ledger: Ledger, remedy: str) -> None:
    counts = select(tables.runs.c.queued + tables.runs.c.scoring, tables.runs.c.scored)
    ours = counts.where(tables.runs.c.id == ledger.run.id)
    waiting, scored = ledger.connection.execute(ours).one()
    if waiting and scored > MAX_DECIDED_WHILE_SCORING:
        raise ConflictError(
            f"{ledger.run.administration!r} is still being scored, and has over "
            f"{MAX_DECIDED_WHILE_SCORING:,} results. {remedy} once it has finished."
        )
