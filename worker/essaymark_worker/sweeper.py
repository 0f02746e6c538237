"""Putting right what a crash leaves behind: lapsed leases, and essays that woke nobody."""

import structlog
from sqlalchemy import Engine

from essaymark_store import deletion, queue
from essaymark_store.broker import Broker

log = structlog.get_logger()


def sweep(engine: Engine, broker: Broker) -> None:
    with engine.begin() as connection:
        expired = queue.expired_leases(connection)
    for lease in expired:
        try:
            take_back(engine, lease)
        except Exception as error:
            # One administration's fault must not keep the others' essays waiting.
            log.error("lease not taken back", lease=lease, exc_info=error)
    with engine.begin() as connection:
        waiting = queue.any_waiting(connection)
    if waiting:
        broker.wake()


def take_back(engine: Engine, lease: str) -> None:
    with engine.begin() as connection:
        essays = queue.abandon(connection, lease)
    if essays:
        log.warning("lease taken back", lease=lease, essays=essays)


def delete_expired(engine: Engine, days: float) -> int:
    """Apply the retention setting, in short transactions. Returns the number of essays deleted."""
    with engine.begin() as connection:
        names = deletion.older_than(connection, days)
    total = 0
    for name in names:
        while True:
            with engine.begin() as connection:
                deleted = deletion.delete_expired(connection, name, days)
            if not deleted:
                break
            total += deleted
            log.info("essays past retention deleted", administration=name, essays=deleted)
    return total
