"""How far administrations have got. A million essays take no longer than a thousand."""

from msgspec import Struct
from msgspec.structs import asdict
from sqlalchemy import BigInteger, Connection, func, literal, select, true

from essaymark.service.protocol import (
    AdministrationPage,
    AdministrationStatus,
    AdministrationSummary,
)
from essaymark_store import near_duplicates, runs, tables, tenants
from essaymark_store.database import AnyRow, paged
from essaymark_store.queue import Priority
from essaymark_store.review.ledger import Ledger
from essaymark_store.runs import Run
from essaymark_store.tables import STATUSES, administrations, results

ESSAYS_LISTED = 200
MAX_COMPARED_ON_DEMAND = 20_000
"""Up to this size, a finished administration's near-duplicates need not wait for a worker."""

_counters = tables.runs.c
_PROGRESS = runs.RUNS.add_columns(
    *_counters[STATUSES],
    *_counters["needs_review", "engines", "finished_before_wave", "wave_started_at", "counted_at"],
    near_duplicates.OUT_OF_DATE.label("out_of_date"),
    administrations.c.created_at,
    func.clock_timestamp().label("now"),
).where(_counters.current)


class Backlog(Struct, frozen=True):
    counts: dict[str, int]
    oldest_waiting_seconds: float


def of(connection: Connection, run: Run) -> AdministrationStatus:
    """Of whichever run is current in this one's administration."""
    row = connection.execute(_PROGRESS.where(administrations.c.id == run.administration_id)).first()
    if row is None:
        raise runs.deleted()
    run = runs.from_row(row)
    progress, out_of_date = _summary(row), row.out_of_date
    if out_of_date and progress.done and progress.total <= MAX_COMPARED_ON_DEMAND:
        near_duplicates.compare(connection, run.id)
        out_of_date = False
    alike = near_duplicates.page(connection, run.administration_id, limit=ESSAYS_LISTED)
    far = near_duplicates.far_page(connection, run.administration_id, limit=ESSAYS_LISTED)
    return AdministrationStatus(
        **asdict(progress),
        versions=run.pins.versions(row.engines),
        near_duplicates=alike.groups,
        more_near_duplicates=alike.next_cursor is not None,
        near_duplicates_pending=out_of_date,
        far_from_cohort=far.essay_ids,
        more_far_from_cohort=far.next_cursor is not None,
        **asdict(Ledger(connection, run).overview()),
    )


def list_page(
    connection: Connection, tenant_id: int, cursor: int | None, limit: int
) -> AdministrationPage:
    """The newest first."""
    query = _PROGRESS.where(administrations.c.tenant_id == tenant_id)
    if cursor is not None:
        query = query.where(administrations.c.id < literal(cursor, BigInteger))
    rows, more = paged(connection, query.order_by(administrations.c.id.desc()), limit)
    next_cursor = str(rows[-1].administration_id) if more else None
    return AdministrationPage(tuple(map(_summary, rows)), next_cursor)


def backlog(connection: Connection, tenant_id: int | None) -> Backlog:
    """The essays of the tenant's current runs, by status. None stands for every tenant."""
    counted = true() if tenant_id is None else tenants.owns(tenant_id, tables.runs)
    sums = select(*(func.coalesce(func.sum(_counters[status]), 0) for status in STATUSES))
    counts = connection.execute(sums.where(counted, _counters.current)).one()
    ages = []
    for priority in Priority:
        head = (
            select(results.c.queued_at)
            .where(results.c.run_id == _counters.id, results.c.status == "queued")
            .where(results.c.priority == priority.value)
            .order_by(results.c.essay_key)
            .limit(1)
            .lateral()
        )
        seconds = func.extract("epoch", func.now() - func.min(head.c.queued_at))
        age = select(seconds).join_from(tables.runs, head, true())
        if waited := connection.scalar(age.where(counted, _counters.queued > 0)):
            ages.append(float(waited))
    return Backlog(dict(zip(STATUSES, counts, strict=True)), max(ages, default=0))


def _summary(row: AnyRow) -> AdministrationSummary:
    counts = {status: getattr(row, status) for status in STATUSES}
    pending = row.queued + row.scoring
    finished = row.scored + row.unscorable - row.finished_before_wave
    seconds = ((row.now if pending else row.counted_at) - row.wave_started_at).total_seconds()
    rate = finished / seconds if finished > 0 and seconds > 0 else None
    return AdministrationSummary(
        name=row.name,
        total=sum(counts.values()),
        counts=counts,
        needs_review=row.needs_review,
        done=not pending,
        essays_per_second=rate and round(rate, 2),
        seconds_left=round(pending / rate, 1) if rate else None if pending else 0,
        model=row.model_name,
        run=row.number,
        created_at=row.created_at,
    )
