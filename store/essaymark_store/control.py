"""Changing what is to be scored: cancelling, retrying, replacing and rescoring."""

from collections.abc import Mapping, Sequence
from typing import Literal

from msgspec.structs import replace
from sqlalchemy import (
    ColumnElement,
    Connection,
    and_,
    case,
    exists,
    func,
    insert,
    literal,
    select,
    update,
)

from essaymark.errors import ConflictError, counted
from essaymark.records.prompts import Prompt, match_prompt
from essaymark.records.results import Result
from essaymark.service.protocol import Affected
from essaymark.service.review.final_scores import Final
from essaymark_store import essays, models, near_duplicates, runs, tables
from essaymark_store.database import among, slices
from essaymark_store.queue import Priority
from essaymark_store.results import announce, decode, these
from essaymark_store.review import corrections, history, policies, standings
from essaymark_store.review.history import Cause
from essaymark_store.review.ledger import Ledger
from essaymark_store.runs import Pins, Run
from essaymark_store.tables import PENDING, results
from essaymark_store.terms import Terms, add_prompts, answered_prompts, pin, prompts_of

KEYS_AT_ONCE = 1000

_NO_LEASE = {"lease": None, "lease_ends_at": None}
_RETRIABLE = results.c.status.in_(("failed", "cancelled"))


def cancel(connection: Connection, run: Run, by: str) -> Affected:
    """Cancel the essays that are not final yet. Their workers' results will be ignored.

    If that cuts a rescore short, the run that it was to replace is the current one again.
    """
    run = runs.locked(connection, run)
    rescoring = policies.is_rescoring(connection, run)
    keys, note = cancel_run(connection, run), None
    if not keys:
        return Affected(run.administration, 0)
    if rescoring:
        cause = Cause("cancel", by, f"the rescore, run {run.number}")
        earlier = history.replaced_run(connection, run)
        try:
            with connection.begin_nested():
                _go_back(connection, run, earlier, cause)
            note = f"The rescore is abandoned, and run {earlier.number} is the current one again."
        except ConflictError as error:
            note = (
                f"Run {earlier.number} is kept, but cannot be the current one again; retry the "
                f"cancelled essays to finish the rescore. {error}"
            )
    summary = f"Cancelled {counted(len(keys), 'essay')}. {note or ''}".strip()
    history.log_action(connection, run, "cancel", by, summary, essay_keys=keys)
    return Affected(run.administration, len(keys), note)


def cancel_run(connection: Connection, run: Run) -> Sequence[int]:
    pending = and_(results.c.run_id == run.id, results.c.status.in_(PENDING))
    # In the order in which workers lock them, or the two could deadlock. Queued essays too, since
    # a worker may lease one at any moment.
    in_order = select(results.c.essay_key).where(pending).order_by(results.c.essay_key)
    connection.execute(select(func.count()).select_from(in_order.with_for_update().subquery()))
    cancelled = update(results).where(pending).values(status="cancelled", **_NO_LEASE)
    keys = connection.scalars(cancelled.returning(results.c.essay_key)).all()
    announce(connection)
    return keys


def retry(connection: Connection, run: Run, by: str, essay_id: str | None = None) -> int:
    """Queue the failed and cancelled essays again, or just the one named."""
    run = runs.locked(connection, run)
    chosen = and_(run.latest_results, _RETRIABLE)
    if essay_id is not None:
        _, key = essays.locate(connection, run.tenant_id, essay_id, run.administration)
        chosen &= results.c.essay_key == key
    if Ledger(connection, run).released_at:
        # A failed essay that people have scored would be without its final score for a while.
        final = tables.standings.c
        scored = select(final.essay_key).where(
            standings.whole_run(run), final.final_score.is_not(None)
        )
        chosen &= results.c.essay_key.not_in(scored.where(final.status == "failed"))
    failed = select(results.c.essay_key).where(chosen, results.c.status == "failed")
    keys = connection.scalars(failed).all()
    _lock_run(connection, run)
    _withdraw(connection, run, keys)
    retried = _queue_again(connection, chosen)
    if essay_id is not None and not retried:
        raise ConflictError(
            f"Essay {essay_id!r} has neither failed nor been cancelled, or its score is released."
        )
    if retried:
        summary = f"Queued {counted(retried, 'essay')} again."
        history.log_action(connection, run, "retry", by, summary)
    return retried


def rescore(connection: Connection, run: Run, terms: Terms) -> int:
    """Start a new run over the latest revisions. The old run keeps its results.

    Unless a model is named, it is the old run's very version, even if its name has moved on.
    """
    old = runs.locked(connection, run)
    given = _prompts_to_rescore_with(connection, old, terms)
    return _rescore(connection, old, replace(terms, prompts=given))


def _prompts_to_rescore_with(connection: Connection, run: Run, terms: Terms) -> dict[str, Prompt]:
    """The run's prompts and the new ones, each also under the ID by which stored essays know it."""
    named = terms.model and models.named(connection, run.tenant_id, terms.model).version
    model = models.card(connection, named or run.pins.model)
    given = {**runs.load_prompts(connection, run.pins.prompts), **terms.prompts}
    if not terms.prompts:
        return given
    listed = dict(given)
    for essay in essays.one_of_each_kind(connection, run):
        known_as = essay.prompt_id or ""
        if meant := match_prompt(known_as or model.placed(essay, listed).prompt_id, terms.prompts):
            given[known_as] = replace(terms.prompts[meant], prompt_id=known_as)
        if reason := model.unlisted_prompt(essay, given):
            raise ConflictError(f"Essay {essay.essay_id!r} cannot be rescored: {reason}.")
    return given


def change_prompts(
    connection: Connection, run: Run, edited: Mapping[str, Prompt], by: str, *, may_rescore: bool
) -> Literal["unchanged", "saved", "needs_rescore", "rescoring"]:
    """Other prompts stay as they are. A change that can alter a stored result takes a new run."""
    run = runs.locked(connection, run)
    Ledger(connection, run).check_unreleased("its prompts cannot change")
    answered, held = answered_prompts(connection, run), prompts_of(connection, run)
    held = {key: Prompt(key) for key in answered} | held
    for key in edited.keys() - held.keys():
        if twin := match_prompt(key, held):
            raise ConflictError(f"There is already a prompt {twin!r}: edit that one.")
    changed = {key: prompt for key, prompt in edited.items() if prompt != held.get(key)}
    if not changed:
        return "unchanged"
    terms = Terms(
        prompts=held | changed, pairs=run.pins.pairs, extractions=run.pins.extractions, by=by
    )
    model = models.card(connection, run.pins.model)
    for key, prompt in changed.items():
        before = model.overruled(held.get(key) or Prompt(key))
        if parts := model.overruled(prompt).items() - before.items():
            raise ConflictError(
                f"Model {run.model_name!r} keeps the {min(parts)[0]} that prompt {key!r} had in "
                "training. To change that, first rescore with a generic model, such as the starter."
            )
    model.check_levels(terms.prompts)
    if all(held[k].without_rubric() == changed[k].without_rubric() for k in answered & {*changed}):
        runs.set_prompts(connection, run, terms.prompts)
        return "saved"
    if not may_rescore:
        return "needs_rescore"
    _rescore(connection, run, terms)
    return "rescoring"


def _rescore(connection: Connection, old: Run, terms: Terms) -> int:
    name = terms.model or old.model_name
    same_version = None if terms.model else old.pins.model
    pins = pin(connection, old.tenant_id, name, terms, same_version)
    _check_move(connection, old, name, pins)

    # A rescore that this one cuts short is nothing to go back to.
    cut_short = policies.is_rescoring(connection, old)
    earlier = history.rescore_of(connection, old)[1] if cut_short else old.number
    cancel_run(connection, old)
    runs.change(connection, old, current=False)
    number = runs.matching(connection, old.owns(tables.runs))[0].number + 1
    run = runs.start(connection, old.administration_id, number, name, pins)
    _copy_to(connection, run, old.latest_results, literal(Priority.BULK.value), literal("queued"))
    queued = runs.total(connection, run)
    runs.note_growth(connection, run, queued)
    summary = f"Queued {counted(queued, 'essay')} for model {name!r}, version {pins.model}."
    history.log_action(connection, run, "rescore", terms.by, summary, earlier_run=earlier)
    return queued


def unmoved_results(connection: Connection, run: Run, keys: Sequence[int]) -> dict[int, Result]:
    """Where a run only brings other prompts: the earlier results whose scores those leave alone."""
    if run.number == 1:
        return {}
    earlier = history.replaced_run(connection, run)
    ledgers = Ledger(connection, earlier), Ledger(connection, run)
    same_model = replace(earlier.pins, prompts=run.pins.prompts) == run.pins
    if not same_model or ledgers[0].prompts == ledgers[1].prompts:
        return {}

    def is_unmoved(result: Result) -> bool:
        before, after = (each.prompt(result.prompt_id) for each in ledgers)
        bare = Prompt((before or after or Prompt("")).prompt_id)
        first, second = ((each or bare).without_rubric(levels=False) for each in (before, after))
        return first == second and result.versions == run.pins.versions()

    found = _stored(connection, these(earlier, keys), results.c.status != "failed")
    return {key: result for key, result in found if is_unmoved(result)}


def cancelled_among(connection: Connection, run: Run, essay_keys: Sequence[int]) -> list[int]:
    if not essay_keys:
        return []
    cancelled = and_(these(run, essay_keys), results.c.status == "cancelled")
    return list(connection.scalars(select(results.c.essay_key).where(cancelled)))


def resume(connection: Connection, run: Run, essay_keys: Sequence[int]) -> None:
    """Queue cancelled essays again, since their sender has asked for them once more."""
    for keys in slices(essay_keys, KEYS_AT_ONCE):
        _queue_again(connection, and_(these(run, keys), ~results.c.superseded))


def supersede(connection: Connection, run: Run, essay_keys: Sequence[int], by: str) -> list[str]:
    """Keep these revisions and their results, but count them no longer. Says what that drops."""
    if not essay_keys:
        return []
    finals = detach(connection, run, essay_keys)
    _mark_superseded(connection, run, essay_keys)
    return corrections.note_replacement(connection, run, essay_keys, finals, by)


def detach(connection: Connection, run: Run, essay_keys: Sequence[int]) -> dict[int, Final]:
    """Take essays away from the run's workers, its near-duplicates and its review."""
    for keys in slices(sorted(essay_keys), KEYS_AT_ONCE):
        ours = select(results.c.essay_key).where(these(run, keys)).order_by(results.c.essay_key)
        connection.execute(ours.with_for_update())
    for keys in slices(essay_keys, KEYS_AT_ONCE):
        near_duplicates.forget(connection, keys)
    _lock_run(connection, run)
    return _withdraw(connection, run, essay_keys)


def _withdraw(connection: Connection, run: Run, essay_keys: Sequence[int]) -> dict[int, Final]:
    """Take the essays' results out of the run's review and statistics. Returns their finals."""
    finals: dict[int, Final] = {}
    for keys in slices(essay_keys, KEYS_AT_ONCE):
        if outcomes := _stored(connection, these(run, keys), ~results.c.superseded):
            finals |= standings.forget(connection, run.id, outcomes)
    return finals


def _stored(connection: Connection, *which: ColumnElement[bool]) -> list[tuple[int, Result]]:
    query = select(results.c.essay_key, results.c.document).where(results.c.document.is_not(None))
    return [(key, decode(document)) for key, document in connection.execute(query.where(*which))]


def _mark_superseded(connection: Connection, run: Run, essay_keys: Sequence[int]) -> None:
    status = case((results.c.status.in_(PENDING), "cancelled"), else_=results.c.status)
    for keys in slices(essay_keys, KEYS_AT_ONCE):
        connection.execute(
            update(results)
            .where(these(run, keys))
            .values(superseded=True, status=status, **_NO_LEASE)
        )
        replaced = among(tables.essays.c.id, keys)
        connection.execute(update(tables.essays).where(replaced).values(superseded=True))
        announce(connection, keys)


def _check_move(connection: Connection, run: Run, model_name: str, pins: Pins) -> None:
    policies.check_rescore(connection, run, pins, model_name)
    model = models.card(connection, pins.model)
    for essay in essays.one_of_each_kind(connection, run):
        if reason := model.refusal(essay):
            raise ConflictError(
                f"Model {model_name!r} cannot score essay {essay.essay_id!r}: {reason}."
            )


def _go_back(connection: Connection, abandoned: Run, run: Run, cause: Cause) -> None:
    """Make `run` current again, with the essays, revisions and ratings that have come since."""
    its_own, stored = results.alias(), tables.essays
    known = exists().where(its_own.c.run_id == run.id, its_own.c.essay_key == results.c.essay_key)
    arrived_since = abandoned.latest_results & ~known
    answered = (
        select(stored.c.prompt_id).distinct().join(results, results.c.essay_key == stored.c.id)
    )
    old_prompts = set(connection.scalars(answered.where(results.c.run_id == run.id)))
    given = runs.load_prompts(connection, abandoned.pins.prompts)
    brought = set(connection.scalars(answered.where(arrived_since))) - old_prompts
    added = {key: given[key] for key in given.keys() & brought}
    run = add_prompts(connection, run, added, old_prompts)
    _check_move(connection, abandoned, run.model_name, run.pins)

    replaced = select(results.c.essay_key).join(stored, results.c.essay_key == stored.c.id)
    keys = connection.scalars(replaced.where(run.latest_results, stored.c.superseded)).all()
    detach(connection, run, keys)
    _mark_superseded(connection, run, keys)
    # What only the abandoned run has scored is scored again, so that no essay loses its result.
    scored = select(its_own.c.essay_key).where(
        its_own.c.run_id == abandoned.id, its_own.c.document.is_not(None)
    )
    unscored = run.latest_results & (results.c.status == "cancelled")
    _queue_again(connection, unscored & results.c.essay_key.in_(scored))
    status = case((results.c.status == "cancelled", "cancelled"), else_="queued")
    _copy_to(connection, run, arrived_since, results.c.priority, status)
    runs.change(connection, abandoned, current=False)
    runs.change(connection, run, current=True)
    standings.refresh_all(Ledger.locked(connection, run), cause)


def _copy_to(
    connection: Connection,
    run: Run,
    which: ColumnElement[bool],
    priority: ColumnElement[int],
    status: ColumnElement[str],
) -> None:
    """Give the run a row for each of these results of another run."""
    rows = select(literal(run.id), priority, status, *results.c["essay_key", "text_bytes"])
    names = ["run_id", "priority", "status", "essay_key", "text_bytes"]
    connection.execute(insert(results).from_select(names, rows.where(which)))


def _lock_run(connection: Connection, run: Run) -> None:
    # Workers hold the run's row when they ask for the review's lock, so we must too.
    ours = select(tables.runs.c.id).where(tables.runs.c.id == run.id)
    connection.execute(ours.with_for_update(key_share=True))


def _queue_again(connection: Connection, chosen: ColumnElement[bool]) -> int:
    return connection.execute(
        update(results)
        .where(chosen)
        .values(
            status="queued",
            priority=Priority.BULK,
            attempts=0,
            needs_review=False,
            document=None,
            queued_at=func.now(),
            finished_at=None,
        )
    ).rowcount
