"""Runs: an administration's results under one model, one knowledge and one set of prompts."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct
from sqlalchemy import Connection, Row, bindparam, select, text

from essaymark import __version__
from essaymark.errors import NotFoundError
from essaymark.results import Versions
from essaymark_store.tables import STATUSES, administrations, runs

SMALL_RUN = 1024


class Pins(Struct, frozen=True):
    """The versions of all that a score depends on, besides the essay."""

    model: str
    pairs: str | None
    extractions: str | None
    prompts: str | None

    def versions(self, engines: Sequence[str] = ()) -> Versions:
        """With the releases that have done the scoring; this one, if none has."""
        return Versions(self.model, self.pairs, self.extractions, ", ".join(engines) or __version__)


class Run(Struct, frozen=True):
    id: int
    administration_id: int
    administration: str
    number: int
    model_name: str
    pins: Pins


RUNS = select(
    runs.c.id,
    runs.c.administration_id,
    administrations.c.name,
    runs.c.number,
    runs.c.model_name,
    runs.c.model_version,
    runs.c.pairs_version,
    runs.c.extractions_version,
    runs.c.prompts_version,
).join(administrations)
TOTAL = sum((runs.c[status] for status in STATUSES[1:]), runs.c[STATUSES[0]])

_NAMED = administrations.c.name == bindparam("name")
_CURRENT = RUNS.where(_NAMED, runs.c.current)
_BY_ID = RUNS.where(runs.c.id == bindparam("id"))
# Not a full lock, so that rows which refer to the administration can still be written.
_LOCK = select(administrations.c.id).where(_NAMED).with_for_update(key_share=True)
_ANALYSE = text("ANALYZE (SKIP_LOCKED) results (run_id, essay_key, status, lease)")


def from_row(row: Row[*tuple[Any, ...]]) -> Run:
    """From a query that starts with the columns of `RUNS`."""
    return Run(row[0], row[1], row[2], row[3], row[4], Pins(*row[5:9]))


def missing(administration: str) -> NotFoundError:
    return NotFoundError(f"There is no administration named {administration!r}.")


def find(connection: Connection, administration: str) -> Run | None:
    row = connection.execute(_CURRENT, {"name": administration}).first()
    return from_row(row) if row else None


def current(connection: Connection, administration: str) -> Run:
    if run := find(connection, administration):
        return run
    raise missing(administration)


def lock_administration(connection: Connection, administration: str) -> int | None:
    """Wait for any other submission, cancellation, rescoring or deletion there. Returns its ID."""
    return connection.scalar(_LOCK, {"name": administration})


def locked(connection: Connection, administration: str) -> Run:
    """The current run, which stays current until the transaction ends."""
    lock_administration(connection, administration)
    return current(connection, administration)


def by_id(connection: Connection, run_id: int) -> Run:
    if row := connection.execute(_BY_ID, {"id": run_id}).first():
        return from_row(row)
    raise NotFoundError("The administration has been deleted.")


def numbered(connection: Connection, administration: str, number: int | None) -> Run:
    """The run of that number, or the current one."""
    latest = current(connection, administration)
    if number is None:
        return latest
    earlier = RUNS.where(
        runs.c.administration_id == latest.administration_id, runs.c.number == number
    )
    if row := connection.execute(earlier).first():
        return from_row(row)
    raise NotFoundError(f"{administration!r} has no run {number}; its latest is {latest.number}.")


def total(connection: Connection, run: Run) -> int:
    return connection.execute(select(TOTAL).where(runs.c.id == run.id)).scalar_one()


def note_growth(connection: Connection, run: Run, added: int) -> None:
    """Refresh the planner's statistics each time that a run doubles.

    Until autovacuum gets there, Postgres takes a new run to be empty, and would read all of it
    for every lease and poll.
    """
    size = total(connection, run)
    if size >= SMALL_RUN and size.bit_length() > (size - added).bit_length():
        connection.execute(_ANALYSE)
