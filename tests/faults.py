"""Ways to hurt a running stack. The tests try each once, and the soak tries them over and over."""

from collections.abc import Callable
from contextlib import suppress

import psutil
import psycopg
from msgspec.structs import replace
from redis import Redis

from essaymark import Result
from tests.real_stack import Stack, alive, until

RECOVERY_SECONDS = 60


def scoring_processes(stack: Stack) -> list[psutil.Process]:
    return [child for child in stack.child("worker").children() if not _delivers(child)]


def delivery_processes(stack: Stack) -> list[psutil.Process]:
    return list(filter(_delivers, stack.child("worker").children()))


def _delivers(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return "essaymark_worker.deliveries" in process.cmdline()
    return False


def kill(stack: Stack, name: str, *, with_children: bool = False) -> None:
    victim = stack.child(name)
    for process in [victim, *(victim.children() if with_children else [])]:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    until(lambda: stack.service["pids"][name] != victim.pid, RECOVERY_SECONDS)


def kill_worker_child(stack: Stack) -> None:
    until(lambda: scoring_processes(stack))[0].kill()


def flush_redis(stack: Stack) -> None:
    with Redis.from_url(stack.redis_url) as redis:
        redis.flushall()


def freeze_worker_past_its_lease(stack: Stack) -> None:
    frozen = [stack.child("worker"), *scoring_processes(stack)]
    for process in frozen:
        process.suspend()
    try:
        with psycopg.connect(stack.database_url, autocommit=True) as database:
            live_leases = "SELECT 1 FROM results WHERE lease_ends_at > now() - interval '1 second'"
            until(lambda: not database.execute(live_leases).fetchone(), pause=0.2)
    finally:
        for process in frozen:
            with suppress(psutil.NoSuchProcess):
                process.resume()


def freeze_scoring_processes(stack: Stack) -> None:
    """For good: the worker must replace them."""
    frozen = until(lambda: scoring_processes(stack))
    for process in frozen:
        with suppress(psutil.NoSuchProcess):
            process.suspend()
    until(lambda: not alive(frozen), RECOVERY_SECONDS)


FAULTS: dict[str, Callable[[Stack], None]] = {
    "worker child killed": kill_worker_child,
    "worker killed": lambda stack: kill(stack, "worker"),
    "Redis killed": lambda stack: kill(stack, "redis"),
    "Redis flushed": flush_redis,
    "Postgres killed": lambda stack: kill(stack, "postgres", with_children=True),
    "API killed": lambda stack: kill(stack, "api"),
    "worker frozen past its lease": freeze_worker_past_its_lease,
    "scoring processes frozen": freeze_scoring_processes,
}


def finished(stack: Stack, administration: str) -> int:
    status = stack.client.status(administration)
    assert sum(status.counts.values()) == status.total
    return status.total - status.counts["queued"] - status.counts["scoring"]


def comparable_results(stack: Stack, administration: str) -> list[Result]:
    return [replace(result, administration=None) for result in stack.client.results(administration)]
