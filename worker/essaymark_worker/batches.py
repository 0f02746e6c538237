"""One turn of a worker process: lease a batch, score it, write it back."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypedDict

import structlog
from sqlalchemy import Engine

from essaymark.errors import EssaymarkError
from essaymark.measure.duplicates import fingerprint
from essaymark.results import Result
from essaymark.scorer import Scorer
from essaymark_store import queue
from essaymark_store.broker import Broker
from essaymark_store.database import outage
from essaymark_store.queue import Leased, Outcome
from essaymark_store.runs import Run
from essaymark_worker.scorers import Scorers

BATCH_SECONDS = 0.5
"""Long enough to spread the cost of a lease, short enough that nobody waits long for a turn."""
FIRST_BYTES_PER_SECOND = 100_000
MAX_BATCH_ESSAYS = 250
WRITE_RETRY_SECONDS = 0.5

log = structlog.get_logger()


class Turn(TypedDict):
    """What Flower shows as the task's result."""

    administration: str
    essays: int


class BatchWorker:
    def __init__(
        self, engine: Engine, broker: Broker, scorers: Scorers, lease_seconds: int
    ) -> None:
        self._engine, self._broker, self._scorers = engine, broker, scorers
        self._lease_seconds = lease_seconds
        self._bytes_per_second: float = FIRST_BYTES_PER_SECOND

    def take_turn(self, lease: str) -> Turn | None:
        """None if there was nothing to take."""
        with self._engine.begin() as connection:
            run = queue.next_run(connection)
            if run and run.pins not in self._scorers:
                # Loading may be slow, or fail every time; other runs need not wait for it.
                queue.pass_turn(connection, run)
        if run is None:
            return None
        scorer: Scorer | EssaymarkError
        try:
            scorer = self._scorers.get(run.pins)
        except EssaymarkError as refusal:
            scorer = refusal

        with self._engine.begin() as connection:
            batch = queue.claim(
                connection,
                run,
                lease,
                seconds=self._lease_seconds,
                most=MAX_BATCH_ESSAYS,
                most_bytes=round(self._bytes_per_second * BATCH_SECONDS),
            )
            more = queue.any_waiting(connection)
        deadline = time.monotonic() + self._lease_seconds
        if more:
            self._broker.wake()
        if not batch:
            return None
        if isinstance(scorer, EssaymarkError):
            log.error("run cannot be scored", administration=run.administration, cause=str(scorer))
            outcomes = [queue.failure(run, each, "model_unusable", str(scorer)) for each in batch]
        else:
            outcomes = self._score(scorer, run, batch)
        written = self._write(run, lease, outcomes, deadline)
        return Turn(administration=run.administration, essays=written)

    def _score(self, scorer: Scorer, run: Run, batch: list[Leased]) -> list[Outcome]:
        started = time.monotonic()
        with _killed_after(self._lease_seconds):
            results = scorer.score([each.essay for each in batch])
            outcomes = [_outcome(run, *pair) for pair in zip(batch, results, strict=True)]
        seconds = time.monotonic() - started
        speed = sum(len(each.essay.text.encode()) for each in batch) / seconds
        weight = min(seconds / BATCH_SECONDS, 1) / 2
        self._bytes_per_second += weight * (speed - self._bytes_per_second)
        return outcomes

    def _write(self, run: Run, lease: str, outcomes: list[Outcome], deadline: float) -> int:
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
            administration=run.administration,
            lease=lease,
            written=written,
            # Not their IDs, which can be students' names and would outlast `delete`.
            essays=[each.leased.key for each in outcomes],
            failed=[each.leased.key for each in outcomes if each.result.status == "failed"],
        )
        return written


def _outcome(run: Run, leased: Leased, result: Result) -> Outcome:
    if result.status == "rejected":
        return queue.failure(run, leased, "model_unusable", result.reason or "")
    return Outcome(leased, result, fingerprint(leased.essay.text))


@contextmanager
def _killed_after(seconds: int) -> Iterator[None]:
    # Nothing handles the signal, since a process that is stuck in C code would run no handler.
    signal.alarm(seconds)
    try:
        yield
    finally:
        signal.alarm(0)
