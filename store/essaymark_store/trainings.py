"""Training a model on administrations' ratings: what there is to train on, the jobs and reports.

A worker holds a job under a lease. If that runs out the job starts again, so anything may die.
"""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import chain, groupby, islice
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import (
    ColumnElement,
    Connection,
    any_,
    delete,
    func,
    insert,
    select,
    update,
)

from essaymark.errors import ConflictError, InputError, NotFoundError, counted
from essaymark.evaluation import EvaluationReport
from essaymark.model.card import ANY_PROMPT, SCORE, stated_scale
from essaymark.model.model import Kind
from essaymark.records.prompts import Prompt, Scale
from essaymark.service.review.documents import RatedText
from essaymark.service.review.tally import combine
from essaymark.training.data import FEWEST_ESSAYS, FEWEST_TO_CALIBRATE
from essaymark_store import models, runs, tables
from essaymark_store.database import AnyRow, encoded
from essaymark_store.names import checked_note
from essaymark_store.results import input_columns
from essaymark_store.review import listing, standings
from essaymark_store.review.ledger import Ledger
from essaymark_store.runs import Pins, Run
from essaymark_store.tables import OVERALL, changes, essays, ratings, trainings
from essaymark_store.tenants import Caller, lock
from essaymark_store.terms import Terms, pin

MAX_UNFINISHED = 5
MAX_ATTEMPTS = 3
JOBS_LISTED = 20
ESSAYS_PER_FETCH = 500


class TrainingRequest(Struct, frozen=True, kw_only=True):
    """The choices of `essaymark train --administration`, and the name for its model."""

    name: str
    administrations: tuple[str, ...]
    calibrate: str | None = None
    kind: Kind = "default"
    generic: bool = False
    deep: bool = False
    prompt_id: str | None = None
    traits: tuple[str, ...] = ()
    by: tuple[str, ...] = ()
    without: tuple[str, ...] = ()
    note: str | None = None
    pairs: str | None = None
    extractions: str | None = None


class TrainingJob(Struct, frozen=True):
    id: int
    by: str
    created_at: datetime
    request: TrainingRequest
    pins: Pins
    """The knowledge to train with, and any model to calibrate."""
    runs: list[int]
    status: Literal["queued", "running", "finished", "failed", "cancelled"]
    attempts: int
    stage: str | None
    done: int | None
    total: int | None
    error: str | None

    @property
    def is_pending(self) -> bool:
        return self.status in ("queued", "running")


_FIELDS = trainings.c[TrainingJob.__struct_fields__]
_UNFINISHED = trainings.c.status.in_(("queued", "running"))
_DUE = _UNFINISHED & (trainings.c.free_at <= func.now())


class TrainingChoices(Struct, frozen=True):
    """What a training can choose from. Prompts and counts are of essays that have been scored."""

    rated: int
    uncounted: int
    """Essays that have no result yet. Any ratings of them are used all the same."""
    prompts: list[str]
    traits: list[str]
    columns: Sequence[str]


def material(connection: Connection, run: Run) -> TrainingChoices:
    tallies = Ledger(connection, run).tallies()
    rated = {key: tally.rated.n for key, tally in tallies.items() if tally.rated.n}
    prompts = list(filter(None, rated))
    uncounted = runs.total(connection, run) - sum(combine(tallies.values()).bases.values())
    columns = input_columns(connection, run)
    return TrainingChoices(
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
        .where(run.owns(essays), ~essays.c.superseded)
        .where(rated | overridden.exists())
        .order_by(essays.c.id)
    )
    streamed = connection.execute(query.execution_options(yield_per=ESSAYS_PER_FETCH))
    for part in streamed.partitions():
        keys = [essay.id for essay in part]
        overrides = standings.overrides(ledger, keys)
        stored = standings.read(ledger, keys)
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
                flagged=key in stored and stored[key][0].flagged,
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


def start(connection: Connection, key: Caller, asked: TrainingRequest) -> TrainingJob:
    """Queue a job. Its ratings may still prove unusable once a worker reads them."""
    tenant_id = key.tenant_id
    models.check_new_name(asked.name)
    checked_note(asked.note, "note")
    if not asked.administrations:
        raise InputError("Choose at least one administration to train on.")
    sources = [runs.current(connection, tenant_id, name) for name in set(asked.administrations)]
    lock(connection, tenant_id)
    unfinished = _jobs(connection, tenant_id, _UNFINISHED)
    if same := [job for job in unfinished if job.request == asked]:
        return same[0]
    taken = [model.name for model in models.list_all(connection, tenant_id)]
    if asked.name in (*taken, *(job.request.name for job in unfinished)):
        raise ConflictError(f"Another model is already named {asked.name!r}. Choose a new name.")
    if len(unfinished) >= MAX_UNFINISHED:
        raise ConflictError(f"{MAX_UNFINISHED} trainings are unfinished. Wait, or cancel one.")
    knowledge = Terms(pairs=asked.pairs, extractions=asked.extractions)
    if asked.calibrate:
        knowledge = Terms()  # Its weights fit its own knowledge alone.
    pins = pin(connection, tenant_id, asked.calibrate or models.STARTER, knowledge)
    _check_choices(connection, asked, sources, pins)
    added = insert(trainings).values(
        tenant_id=tenant_id,
        by=key.name,
        request=encoded(asked),
        pins=encoded(pins),
        runs=sorted(run.id for run in sources),
    )
    return _job(connection.execute(added.returning(*_FIELDS)).one())


def _check_choices(
    connection: Connection, asked: TrainingRequest, sources: list[Run], pins: Pins
) -> None:
    fewest = FEWEST_TO_CALIBRATE if asked.calibrate else FEWEST_ESSAYS
    rated = chain.from_iterable(rated_essays(connection, run) for run in sources)
    if (found := len(list(islice(rated, fewest)))) < fewest:
        raise InputError(
            f"People have scored {counted(found, 'essay')}. A calibration needs "
            f"{FEWEST_TO_CALIBRATE} and a new model {FEWEST_ESSAYS}, so add ratings first."
        )
    if unrated := set(asked.traits).difference(rated_traits(connection, sources)):
        raise InputError(f"No essay has a rating for the trait {min(unrated)!r}.")
    if not asked.calibrate:
        return
    if foreign := set(asked.traits).difference(models.card(connection, pins.model).traits):
        raise InputError(f"Calibration cannot add the trait {min(foreign)!r}. Train a new model.")
    if asked.without:
        raise InputError("Calibration cannot leave out a group of features. Train a new model.")


def recent(connection: Connection, tenant_id: int) -> list[TrainingJob]:
    """Those that have made no model, the newest first."""
    return _jobs(connection, tenant_id, trainings.c.status != "finished")


def numbered(connection: Connection, tenant_id: int, job_id: int) -> TrainingJob:
    for job in _jobs(connection, tenant_id, trainings.c.id == job_id):
        return job
    raise NotFoundError("There is no such training.")


def cancel(connection: Connection, tenant_id: int, job_id: int) -> None:
    """Stop an unfinished job. One that has already failed or been cancelled leaves the list."""
    this = trainings.c.id == job_id
    if numbered(connection, tenant_id, job_id).is_pending:
        _end(connection, this & _UNFINISHED, "cancelled")
    else:
        connection.execute(delete(trainings).where(this, trainings.c.status != "finished"))


def report_of(
    connection: Connection, tenant_id: int, version: str
) -> tuple[TrainingJob, EvaluationReport] | None:
    """If that version of a model was trained here."""
    made = (trainings.c.tenant_id == tenant_id) & (trainings.c.model_version == version)
    row = connection.execute(select(*_FIELDS, trainings.c.report).where(made)).first()
    return (_job(row), msgspec.json.decode(row.report, type=EvaluationReport)) if row else None


def forget_errors(connection: Connection, run: Run) -> None:
    """A job's error can name an essay, which must not outlast its deletion."""
    its_runs = select(tables.runs.c.id).where(
        run.owns(tables.runs),
        tables.runs.c.id == any_(trainings.c.runs),
    )
    connection.execute(delete(trainings).where(trainings.c.status == "failed", its_runs.exists()))


def next_due(connection: Connection) -> list[int]:
    """The oldest job that nobody holds, if there is one."""
    oldest = select(trainings.c.id).where(_DUE).order_by(trainings.c.id).limit(1)
    return list(connection.scalars(oldest))


def claim(connection: Connection, job_id: int, lease: str, seconds: int) -> TrainingJob | None:
    """Attempts are counted before the work, since a job that kills its worker cannot report it."""
    free = _DUE & (trainings.c.id == job_id)
    gave_up = f"Training was cut off {MAX_ATTEMPTS} times, perhaps for lack of memory."
    _end(connection, free & (trainings.c.attempts >= MAX_ATTEMPTS), "failed", error=gave_up)
    taken = update(trainings).where(free)
    taken = taken.values(status="running", attempts=trainings.c.attempts + 1, lease=lease)
    row = connection.execute(taken.returning(*_FIELDS)).first()
    renew(connection, lease, seconds)
    return _job(row) if row else None


def renew(
    connection: Connection,
    lease: str,
    seconds: int,
    stage: str | None = None,
    done: int | None = None,
    total: int | None = None,
) -> bool:
    """Note the job's progress. False if it has ended, or another worker has taken it."""
    until = func.now() + timedelta(seconds=seconds)
    held = update(trainings).where(trainings.c.lease == lease)
    renewed = held.values(free_at=until, stage=stage, done=done, total=total)
    return bool(connection.execute(renewed).rowcount)


def finish(connection: Connection, lease: str, model_file: bytes, report: EvaluationReport) -> None:
    """Register the model, if the lease is still the worker's own."""
    held = trainings.c.lease == lease
    query = select(*_FIELDS, trainings.c.tenant_id).where(held).with_for_update()
    if row := connection.execute(query).first():
        model = models.add(connection, row.tenant_id, _job(row).request.name, model_file)
        _end(connection, held, "finished", model_version=model.version, report=encoded(report))


def fail(connection: Connection, lease: str, error: str) -> None:
    _end(connection, trainings.c.lease == lease, "failed", error=error)


def _end(connection: Connection, which: ColumnElement[bool], status: str, **left: str) -> None:
    connection.execute(update(trainings).where(which).values(status=status, lease=None, **left))


def _jobs(connection: Connection, tenant_id: int, which: ColumnElement[bool]) -> list[TrainingJob]:
    ours = select(*_FIELDS).where(trainings.c.tenant_id == tenant_id, which)
    rows = connection.execute(ours.order_by(trainings.c.id.desc()).limit(JOBS_LISTED))
    return list(map(_job, rows))


def _job(row: AnyRow) -> TrainingJob:
    by, created_at, request, pins, *rest = row[1 : len(TrainingJob.__struct_fields__)]
    asked = msgspec.json.decode(request, type=TrainingRequest)
    return TrainingJob(row.id, by, created_at, asked, msgspec.json.decode(pins, type=Pins), *rest)
