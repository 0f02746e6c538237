"""Putting right what a crash leaves behind: lapsed leases, and essays that woke nobody."""

import time

import structlog
from sqlalchemy import Engine

from essaymark_store import deletion, queue, uploads
from essaymark_store.broker import Broker

DELETING_SECONDS = 40

log = structlog.get_logger()


def sweep(engine: Engine, broker: Broker) -> None:
    with engine.begin() as connection:
        expired = queue.expired_leases(connection)
        uploads.delete_expired(connection)
    for lease in expired:
        try:
            take_back(engine, broker, lease)
        except Exception as error:
            # One administration's fault must not keep the others' essays waiting.
            log.error("lease not taken back", lease=lease, exc_info=error)
    with engine.begin() as connection:
        waiting = queue.any_waiting(connection)
    if waiting:
        broker.wake()


def take_back(engine: Engine, broker: Broker, lease: str) -> None:
    excused = broker.is_excused(lease)
    with engine.begin() as connection:
        essays = queue.abandon(connection, lease, excused=excused)
    if essays:
        log.warning("lease taken back", lease=lease, essays=essays, excused=excused)


def delete_expired(engine: Engine, default_days: float | None) -> int:
    """Apply each tenant's retention, in short transactions. Returns the number of essays deleted.

    It stops after `DELETING_SECONDS`, to give its process back to scoring.
    """
    total, deadline = 0, time.monotonic() + DELETING_SECONDS
    while time.monotonic() < deadline:
        with engine.begin() as connection:
            due = deletion.past_retention(connection, default_days)
        before = total
        for run, days in due:
            with engine.begin() as connection:
                deleted = deletion.delete_expired(connection, run, days)
            total += deleted
            log.info("essays past retention deleted", run=run.id, essays=deleted)
            if time.monotonic() > deadline:
                break
        if total == before:
            break
    return total
