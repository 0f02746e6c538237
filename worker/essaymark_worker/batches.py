"""One turn of a worker process: lease a batch, score it, write it back."""

import ctypes
import signal
import time
from typing import TypedDict
from uuid import uuid4

import structlog
from sqlalchemy import Engine
from structlog.contextvars import bound_contextvars

from essaymark.errors import EssaymarkError, UnavailableError
from essaymark.measure.duplicates import fingerprint
from essaymark.records.results import Result
from essaymark.scorer import Scorer
from essaymark_store import control, queue, tenants
from essaymark_store.broker import Broker
from essaymark_store.database import outage
from essaymark_store.queue import Finished, Leased
from essaymark_store.runs import Run
from essaymark_worker.scorers import NotReadyError, ScorerCache

# Both by whether the model is deep.
BATCH_SECONDS = {False: 0.5, True: 2.0}
"""Long enough to spread the cost of a lease, short enough that nobody waits long for a turn."""
FIRST_BYTES_PER_SECOND = {False: 100_000, True: 4_000}
BACKLOG_SECONDS, BACKLOG_GROWTH = 1.2, 1.25
"""Longer batches cost less an essay. They grow until a small one shows that others want a turn."""
BATCHES_PER_LEASE = 10
HEARTBEAT_SECONDS = 0.5
MAX_BATCH_ESSAYS = 250
LONG_ESSAY_CHARACTERS = 20_000
WRITE_RETRY_SECONDS = 0.5

log = structlog.get_logger()


class Turn(TypedDict):
    """What Flower shows as the task's result."""

    tenant: str | None
    administration: str
    essays: int


class BatchWorker:
    def __init__(
        self, engine: Engine, broker: Broker, scorers: ScorerCache, lease_seconds: int
    ) -> None:
        self._engine, self._broker, self._scorers = engine, broker, scorers
        self._lease_seconds = lease_seconds
        self._bytes_per_second: dict[bool, float] = dict(FIRST_BYTES_PER_SECOND)
        self._last_bytes = 0

    def take_turn(self, lease: str, *, interrupting: bool = False) -> Turn | None:
        """None if there was nothing to take. A turn `interrupting` a deep one is a fast run's."""
        if (found := self._next_run(fast_only=interrupting)) is None:
            return None
        run, scorer = found
        deep = isinstance(scorer, Scorer) and scorer.model.deep
        speed = self._bytes_per_second[deep]
        longest = min(BACKLOG_SECONDS, self._lease_seconds / BATCHES_PER_LEASE)
        with self._engine.begin() as connection:
            batch = queue.claim(
                connection,
                run,
                lease,
                seconds=self._lease_seconds,
                most=MAX_BATCH_ESSAYS,
                most_bytes=round(speed * BATCH_SECONDS[deep]),
                backlog_bytes=round(min(speed * longest, self._last_bytes * BACKLOG_GROWTH)),
                # An essay that kills its worker must not take the interrupted ones with it again.
                untried_only=interrupting,
            )
            more = queue.any_waiting(connection)
            unmoved = control.unmoved_results(connection, run, [each.key for each in batch])
            tenant = tenants.name_of(connection, run.tenant_id)
        if more:
            self._broker.wake()
        if not batch:
            return None
        with bound_contextvars(tenant=tenant, administration=run.administration):
            if isinstance(scorer, EssaymarkError):
                cause = str(scorer)
                if isinstance(scorer, UnavailableError):
                    cause += " The essay is kept: `essaymark retry` then scores it."
                log.error("run cannot be scored", cause=cause)
                outcomes = [queue.failure(run, each, "model_unusable", cause) for each in batch]
            else:
                fresh = [each for each in batch if each.key not in unmoved]
                outcomes = self._score(scorer, run, lease, fresh) if fresh else []
                kept = (each for each in batch if each.key in unmoved)
                outcomes += [Finished(each, scorer.with_level(unmoved[each.key])) for each in kept]
            written = self._write(run, lease, outcomes, time.monotonic() + self._lease_seconds)
        return Turn(tenant=tenant, administration=run.administration, essays=written)

    def _next_run(self, fast_only: bool) -> tuple[Run, Scorer | EssaymarkError] | None:
        with self._engine.begin() as connection:
            run = queue.next_run(connection, self._scorers.deep if fast_only else ())
            if run and run.pins not in self._scorers:
                # Loading may be slow, or fail every time; other runs need not wait for it.
                queue.pass_turn(connection, run)
        if run is None:
            return None
        scorer: Scorer | EssaymarkError
        try:
            scorer = self._scorers.get(run.pins)
        except NotReadyError:
            return self._next_run(fast_only=True)
        except EssaymarkError as refusal:
            scorer = refusal
        if fast_only and run.pins.model in self._scorers.deep:
            return self._next_run(fast_only=True)
        return run, scorer

    def _score(self, scorer: Scorer, run: Run, lease: str, batch: list[Leased]) -> list[Finished]:
        started, deep = time.monotonic(), scorer.model.deep
        next_beat = started + HEARTBEAT_SECONDS

        def heartbeat() -> None:
            nonlocal started, next_beat
            if (paused := time.monotonic()) >= next_beat:
                self._renew_and_give_way(lease)
                started += time.monotonic() - paused
                next_beat = time.monotonic() + HEARTBEAT_SECONDS

        scorer.measurer.heartbeat = heartbeat
        # Nothing handles the signal, since a process that is stuck in C code would run no handler.
        signal.alarm(self._lease_seconds)
        try:
            results = scorer.score([each.essay for each in batch])
            outcomes = [_outcome(run, *pair) for pair in zip(batch, results, strict=True)]
        finally:
            signal.alarm(0)
        seconds = time.monotonic() - started
        self._last_bytes = sum(len(each.essay.text.encode()) for each in batch)
        speed = self._last_bytes / seconds
        weight = min(seconds / BATCH_SECONDS[deep], 1) / 2
        self._bytes_per_second[deep] += weight * (speed - self._bytes_per_second[deep])
        if deep or any(len(each.essay.text) > LONG_ESSAY_CHARACTERS for each in batch):
            give_back_memory()
        return outcomes

    def _renew_and_give_way(self, lease: str) -> None:
        """Deep work that is getting on keeps its lease, and lets a waiting fast run have a turn."""
        signal.alarm(0)
        try:
            with self._engine.begin() as connection:
                queue.renew(connection, lease, self._lease_seconds)
            if self.take_turn(f"{lease}+{uuid4().hex[:8]}", interrupting=True):
                with self._engine.begin() as connection:
                    queue.renew(connection, lease, self._lease_seconds)
        except Exception as error:  # No fault of the essay that is being scored.
            if outage(error):
                self._broker.excuse(lease)
            else:
                log.error("task failed", exc_info=error)
        signal.alarm(self._lease_seconds)

    def _write(self, run: Run, lease: str, outcomes: list[Finished], deadline: float) -> int:
        while True:
            try:
                with self._engine.begin() as connection:
                    written = queue.finish(connection, run, lease, outcomes)
                break
            except Exception as error:
                if not outage(error):
                    raise
                self._broker.excuse(lease)
                if time.monotonic() > deadline:
                    raise
                time.sleep(WRITE_RETRY_SECONDS)
        log.info(
            "batch scored",
            lease=lease,
            written=written,
            # Not their IDs, which can be students' names and would outlast `delete`.
            essays=[each.leased.key for each in outcomes],
            failed=[each.leased.key for each in outcomes if each.result.status == "failed"],
        )
        return written


def give_back_memory() -> None:
    """glibc would keep what is freed for good: 250 MB after the longest essay."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def _outcome(run: Run, leased: Leased, result: Result) -> Finished:
    if result.status == "rejected":
        return queue.failure(run, leased, "model_unusable", result.reason or "")
    return Finished(leased, result, fingerprint(leased.essay.text, leased.essay.prompt_id))
