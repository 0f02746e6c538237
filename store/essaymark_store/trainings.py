"""Jobs that train a model on administrations' ratings, and the reports that they leave.

A worker holds a job under a lease. If that runs out the job starts again, so anything may die.
"""

from datetime import datetime, timedelta
from itertools import chain, islice
from typing import Any, Literal

import msgspec
from msgspec import Struct
from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    DateTime,
    ForeignKey,
    Identity,
    Integer,
    Row,
    Table,
    Text,
    any_,
    delete,
    func,
    insert,
    literal,
    select,
    update,
)
from sqlalchemy.dialects.postgresql import ARRAY

from essaymark.errors import ConflictError, InputError, NotFoundError, counted
from essaymark.evaluation import Evaluation, Weights
from essaymark.model.model import Kind
from essaymark.training.data import FEWEST_ESSAYS, FEWEST_TO_CALIBRATE
from essaymark_store import models, runs, tables
from essaymark_store.review.ledger import checked_note
from essaymark_store.review.training import rated_essays, rated_traits
from essaymark_store.runs import Pins, Run
from essaymark_store.tables import metadata, tenants
from essaymark_store.tenants import Caller
from essaymark_store.terms import Terms, pin

MAX_UNFINISHED = 5
MAX_ATTEMPTS = 3
JOBS_LISTED = 20

_TIME = DateTime(timezone=True)

trainings = Table(
    "trainings",
    metadata,
    Column("id", Integer, Identity(), primary_key=True),
    Column("tenant_id", ForeignKey("tenants.id", ondelete="CASCADE"), nullable=False),
    Column("by", Text, nullable=False),
    Column("created_at", _TIME, nullable=False, server_default=func.now()),
    Column("request", Text, nullable=False),
    Column("pins", Text, nullable=False),
    Column("runs", ARRAY(Integer), nullable=False),
    Column("status", Text, nullable=False, server_default="queued"),
    Column("attempts", Integer, nullable=False, server_default="0"),
    Column("stage", Text),
    Column("done", Integer),
    Column("total", Integer),
    Column("error", Text),
    Column("model_version", Text),
    Column("report", Text),
    Column("lease", Text),
    Column("free_at", _TIME, nullable=False, server_default=func.now()),
)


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


class Job(Struct, frozen=True):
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


class Report(Struct, frozen=True):
    """Totals only: no essay's ID or text."""

    evaluation: Evaluation
    traits: dict[str, Evaluation]
    weights: list[Weights]
    notes: list[str]
    fast: dict[str, Evaluation]
    format: int = 1


_FIELDS = trainings.c[Job.__struct_fields__]
_UNFINISHED = trainings.c.status.in_(("queued", "running"))
_DUE = _UNFINISHED & (trainings.c.free_at <= func.now())


def start(connection: Connection, key: Caller, asked: TrainingRequest) -> Job:
    """Queue a job. Its ratings may still prove unusable once a worker reads them."""
    tenant_id = key.tenant_id
    models.check_new_name(asked.name)
    checked_note(asked.note, "note")
    if not asked.administrations:
        raise InputError("Choose at least one administration to train on.")
    sources = [runs.current(connection, tenant_id, name) for name in set(asked.administrations)]
    ours = select(tenants.c.id).where(tenants.c.id == tenant_id)
    connection.execute(ours.with_for_update(key_share=True))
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
        request=_json(asked),
        pins=_json(pins),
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


def recent(connection: Connection, tenant_id: int) -> list[Job]:
    """Those that have made no model, the newest first."""
    return _jobs(connection, tenant_id, trainings.c.status != "finished")


def numbered(connection: Connection, tenant_id: int, job_id: int) -> Job:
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


def report_of(connection: Connection, tenant_id: int, version: str) -> tuple[Job, Report] | None:
    """If that version of a model was trained here."""
    made = (trainings.c.tenant_id == tenant_id) & (trainings.c.model_version == version)
    row = connection.execute(select(*_FIELDS, trainings.c.report).where(made)).first()
    return (_job(row), msgspec.json.decode(row.report, type=Report)) if row else None


def forget_errors(connection: Connection, run: Run) -> None:
    """A job's error can name an essay, which must not outlast its deletion."""
    its_runs = select(tables.runs.c.id).where(
        tables.runs.c.administration_id == run.administration_id,
        tables.runs.c.id == any_(trainings.c.runs),
    )
    connection.execute(delete(trainings).where(trainings.c.status == "failed", its_runs.exists()))


def next_due(connection: Connection) -> list[int]:
    """The oldest job that nobody holds, if there is one."""
    oldest = select(trainings.c.id).where(_DUE).order_by(trainings.c.id).limit(1)
    return list(connection.scalars(oldest))


def claim(connection: Connection, job_id: int, lease: str, seconds: int) -> Job | None:
    """Attempts are counted before the work, since a job that kills its worker cannot report it."""
    free = _DUE & (trainings.c.id == job_id)
    gave_up = f"Training was cut off {MAX_ATTEMPTS} times, perhaps for lack of memory."
    _end(connection, free & (trainings.c.attempts >= MAX_ATTEMPTS), "failed", error=gave_up)
    taken = update(trainings).where(free)
    taken = taken.values(status="running", attempts=trainings.c.attempts + 1, lease=lease)
    row = connection.execute(taken.returning(*_FIELDS)).first()
    renew(connection, lease, seconds, None, None, None)
    return _job(row) if row else None


def renew(
    connection: Connection,
    lease: str,
    seconds: int,
    stage: str | None,
    done: int | None,
    total: int | None,
) -> bool:
    """Note the job's progress. False if it has ended, or another worker has taken it."""
    until = func.now() + literal(timedelta(seconds=seconds))
    held = update(trainings).where(trainings.c.lease == lease)
    renewed = held.values(free_at=until, stage=stage, done=done, total=total)
    return bool(connection.execute(renewed).rowcount)


def finish(connection: Connection, lease: str, model_file: bytes, report: Report) -> None:
    """Register the model, if the lease is still the worker's own."""
    held = trainings.c.lease == lease
    query = select(*_FIELDS, trainings.c.tenant_id).where(held).with_for_update()
    if row := connection.execute(query).first():
        model = models.add(connection, row.tenant_id, _job(row).request.name, model_file)
        _end(connection, held, "finished", model_version=model.version, report=_json(report))


def fail(connection: Connection, lease: str, error: str) -> None:
    _end(connection, trainings.c.lease == lease, "failed", error=error)


def _end(connection: Connection, which: ColumnElement[bool], status: str, **left: str) -> None:
    connection.execute(update(trainings).where(which).values(status=status, lease=None, **left))


def _jobs(connection: Connection, tenant_id: int, which: ColumnElement[bool]) -> list[Job]:
    ours = select(*_FIELDS).where(trainings.c.tenant_id == tenant_id, which)
    rows = connection.execute(ours.order_by(trainings.c.id.desc()).limit(JOBS_LISTED))
    return list(map(_job, rows))


def _job(row: Row[*tuple[Any, ...]]) -> Job:
    by, created_at, request, pins, *rest = row[1 : len(Job.__struct_fields__)]
    asked = msgspec.json.decode(request, type=TrainingRequest)
    return Job(row.id, by, created_at, asked, msgspec.json.decode(pins, type=Pins), *rest)


def _json(record: Struct) -> str:
    return msgspec.json.encode(record).decode()
