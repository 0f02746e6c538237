"""Runs: an administration's results under one model, one knowledge and one set of prompts.

A name means nothing outside its tenant. `current` turns the two into a `Run`, and the rest of the
store takes that.
"""

import hashlib
from collections.abc import Mapping, Sequence
from threading import Lock

import msgspec
from cachetools import LRUCache, cached
from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, FromClause, bindparam, select, text, update
from sqlalchemy.dialects.postgresql import insert

from essaymark import __version__
from essaymark.errors import NotFoundError
from essaymark.records.prompts import Prompt, parse_prompts
from essaymark.records.results import Versions
from essaymark_store.database import AnyRow
from essaymark_store.tables import TOTAL, administrations, prompts, results, runs

SMALL_RUN = 1024
VERSION_CHARACTERS = 32
PROMPT_SETS_IN_MEMORY = 16


class Pins(Struct, frozen=True):
    """The versions of all that a score depends on, besides the essay."""

    model: str
    pairs: str | None
    extractions: str | None
    prompts: str | None

    def versions(self, engines: Sequence[str] = ()) -> Versions:
        """With the releases that have done the scoring; this one, if none has."""
        return Versions(self.model, self.pairs, self.extractions, ", ".join(engines) or __version__)

    def columns(self) -> dict[str, str | None]:
        return {f"{name}_version": getattr(self, name) for name in self.__struct_fields__}


class Run(Struct, frozen=True):
    id: int
    administration_id: int
    administration: str
    number: int
    model_name: str
    pins: Pins
    tenant_id: int

    @property
    def stamp(self) -> str:
        """It changes with a rescore, and with any change of the prompts."""
        return f"{self.id}-{self.pins.prompts or ''}"

    @property
    def latest_results(self) -> ColumnElement[bool]:
        """Its rows of `results`, but for those of replaced revisions."""
        return (results.c.run_id == self.id) & ~results.c.superseded

    def owns(self, table: FromClause) -> ColumnElement[bool]:
        """The table's rows that belong to its administration."""
        return table.c.administration_id == self.administration_id


RUNS = select(
    *runs.c["id", "administration_id"],
    administrations.c.name,
    *runs.c["number", "model_name"],
    *runs.c["model_version", "pairs_version", "extractions_version", "prompts_version"],
    administrations.c.tenant_id,
).join_from(runs, administrations)

_CURRENT = RUNS.where(runs.c.current)
_NAMED = _CURRENT.where(
    administrations.c.tenant_id == bindparam("tenant"), administrations.c.name == bindparam("name")
)
_LATEST = _CURRENT.where(runs.c.administration_id == bindparam("id"))
_BY_ID = RUNS.where(runs.c.id == bindparam("id"))
# Not a full lock, so that rows which refer to the administration can still be written.
_LOCK = select(administrations.c.id).with_for_update(key_share=True)
_ANALYSE = text("ANALYZE (SKIP_LOCKED) results (run_id, essay_key, status, lease)")


def from_row(row: AnyRow) -> Run:
    """From a query that starts with the columns of `RUNS`."""
    return Run(row[0], row[1], row[2], row[3], row[4], Pins(*row[5:9]), row[9])


def find(connection: Connection, tenant_id: int, administration: str) -> Run | None:
    row = connection.execute(_NAMED, {"tenant": tenant_id, "name": administration}).first()
    return from_row(row) if row else None


def current(connection: Connection, tenant_id: int, administration: str) -> Run:
    if run := find(connection, tenant_id, administration):
        return run
    raise NotFoundError(f"There is no administration named {administration!r}.")


def matching(connection: Connection, *which: ColumnElement[bool]) -> list[Run]:
    """The newest first."""
    query = RUNS.where(*which).order_by(administrations.c.id.desc(), runs.c.number.desc())
    return list(map(from_row, connection.execute(query)))


def all_current(connection: Connection, tenant_id: int, *which: ColumnElement[bool]) -> list[Run]:
    return matching(connection, runs.c.current, administrations.c.tenant_id == tenant_id, *which)


def latest(connection: Connection, run: Run) -> Run:
    """The run that is current now in this one's administration."""
    if row := connection.execute(_LATEST, {"id": run.administration_id}).first():
        return from_row(row)
    raise deleted()


def lock_administration(connection: Connection, tenant_id: int, name: str) -> int | None:
    """Wait for any other submission, cancellation, rescoring or deletion there. Returns its ID."""
    named = (administrations.c.tenant_id == tenant_id) & (administrations.c.name == name)
    return connection.scalar(_LOCK.where(named))


def locked(connection: Connection, run: Run) -> Run:
    """As `latest`, and it stays current until the transaction ends."""
    connection.execute(_LOCK.where(administrations.c.id == run.administration_id))
    return latest(connection, run)


def by_id(connection: Connection, run_id: int) -> Run:
    if row := connection.execute(_BY_ID, {"id": run_id}).first():
        return from_row(row)
    raise deleted()


def deleted() -> NotFoundError:
    return NotFoundError("The administration has been deleted.")


def numbered(connection: Connection, run: Run, number: int | None) -> Run:
    """The run of that number in this one's administration; by default, this one."""
    if number is None:
        return run
    found = {each.number: each for each in matching(connection, run.owns(runs))}
    if number not in found:
        last = max(found, default=run.number)
        raise NotFoundError(f"{run.administration!r} has no run {number}; its latest is {last}.")
    return found[number]


def start(
    connection: Connection, administration_id: int, number: int, model_name: str, pins: Pins
) -> Run:
    started = insert(runs).values(
        administration_id=administration_id, number=number, model_name=model_name, **pins.columns()
    )
    return by_id(connection, connection.execute(started.returning(runs.c.id)).scalar_one())


def change(connection: Connection, run: Run, **columns: object) -> Run:
    connection.execute(update(runs).where(runs.c.id == run.id).values(columns))
    return by_id(connection, run.id)


def history(connection: Connection, run: Run) -> Sequence[AnyRow]:
    """Each of the administration's runs with its model and its counts, the newest first."""
    about = runs.c["number", "model_name", "model_version", "created_at", "scored"]
    ours = select(*about, TOTAL.label("total")).where(run.owns(runs))
    return connection.execute(ours.order_by(runs.c.number.desc())).all()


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


def save_prompts(connection: Connection, by_id: Mapping[str, Prompt]) -> str | None:
    """Store the set once, under a hash of its contents, which it returns. None if it is empty."""
    if not by_id:
        return None
    document = msgspec.json.encode([by_id[prompt_id] for prompt_id in sorted(by_id)])
    version = hashlib.sha256(document).hexdigest()[:VERSION_CHARACTERS]
    # The lock keeps a set that no run uses yet from being cleared away as a tenant is erased.
    held = select(prompts.c.version).where(prompts.c.version == version)
    while connection.scalar(held.with_for_update(read=True, key_share=True)) is None:
        new = insert(prompts).values(version=version, document=document.decode())
        connection.execute(new.on_conflict_do_nothing())
    return version


def set_prompts(connection: Connection, run: Run, by_id: Mapping[str, Prompt]) -> Run:
    return change(connection, run, prompts_version=save_prompts(connection, by_id))


def load_prompts(connection: Connection, version: str | None) -> dict[str, Prompt]:
    return {} if version is None else dict(_parsed_prompts(connection, version))


@cached(LRUCache(PROMPT_SETS_IN_MEMORY), key=lambda connection, version: version, lock=Lock())
def _parsed_prompts(connection: Connection, version: str) -> dict[str, Prompt]:
    stored = select(prompts.c.document).where(prompts.c.version == version)
    return parse_prompts(connection.execute(stored).scalar_one())
