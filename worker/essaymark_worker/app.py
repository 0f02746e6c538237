"""The Celery worker: its tasks, its timer, and what it loads before it forks."""

import gc
import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import structlog
from celery import Task, signals

from essaymark.errors import ConflictError, UnavailableError
from essaymark.measure.measurer import WARM_UP_TEXT
from essaymark.scorer import Scorer
from essaymark.system.settings import Settings
from essaymark_store import (
    bootstrap,
    deletion,
    models,
    near_duplicates,
    tenants,
    terms,
    trainings,
    webhooks,
)
from essaymark_store.broker import SCORE_TASK, Broker, create_app
from essaymark_store.database import WORKER_SESSION, create_engine, first_line, outage
from essaymark_store.runs import Pins
from essaymark_worker import sweeper
from essaymark_worker.batches import BatchWorker, Turn
from essaymark_worker.scorers import ScorerCache
from essaymark_worker.supervision import (
    LOOK_SECONDS,
    SideProcess,
    Watchdog,
    logging_failure,
    new_worker,
)

COMPARISON_TASK = "essaymark.find_near_duplicates"
RETENTION_TASK = "essaymark.delete_expired"

SWEEP_SECONDS = 1
COMPARISON_SECONDS = 5
RETENTION_SECONDS = 60
MIGRATION_RETRY_SECONDS = 0.1
OUTAGE_RETRY_SECONDS = 1
REMIND_SECONDS = 30

log = structlog.get_logger()


class ScoringWorker:
    def __init__(self, settings: Settings) -> None:
        database_url, redis_url = settings.require("database_url"), settings.require("redis_url")
        self._retention_days = settings.retention_days
        self._engine = create_engine(database_url, **WORKER_SESSION)
        self._patient_engine = create_engine(database_url)
        self._broker = Broker(redis_url)
        self._scorers = ScorerCache(self._patient_engine, settings.home / "knowledge")
        self._batches = BatchWorker(
            self._engine, self._broker, self._scorers, settings.lease_seconds
        )
        self._watchdog = Watchdog(settings.lease_seconds)
        self._ready_file: Path | None = None
        self._app = create_app(redis_url)
        self._app.conf.update(worker_lost_wait=0.5, worker_proc_alive_timeout=60)
        self._register_tasks()

    def run(self, processes: int, ready_file: Path | None) -> int:
        """Work until stopped, and return the exit code."""
        self._ready_file = ready_file
        self._load_before_fork()
        side_processes = [
            SideProcess(self._engine, "essaymark_worker.deliveries", webhooks.any_registered),
            SideProcess(self._engine, "essaymark_worker.training", trainings.next_due),
        ]

        @signals.worker_ready.connect
        def start_timers(sender: Any, **details: Any) -> None:
            # Timers run in the event loop: a thread would make it unsafe to fork new children.
            every = partial(self._every, sender.timer)
            every(SWEEP_SECONDS, lambda: sweeper.sweep(self._engine, self._broker))
            every(LOOK_SECONDS, lambda: self._watchdog.look(sender.pool.info["processes"]))
            for process in side_processes:
                every(SWEEP_SECONDS, process.tend)
            every(COMPARISON_SECONDS, self._ask_for_comparisons)
            pause = min(RETENTION_SECONDS, (self._retention_days or 1) * 86_400)
            every(pause, self._ask_for_retention)

        @signals.worker_process_init.connect
        def start_child(**details: Any) -> None:
            self._engine.dispose(close=False)  # Those connections are the parent's.
            self._watchdog.start_heartbeat()

        @signals.worker_process_shutdown.connect
        def leave_at_once(exitcode: int, **details: Any) -> None:
            # The pool would first sleep for a second, and every local command waits for that.
            os._exit(exitcode)

        @signals.task_failure.connect
        def take_back_from_dead_child(task_id: str, **details: Any) -> None:
            self._take_back(task_id)
            self._broker.wake()

        worker = new_worker(self._app, "scoring", processes)
        worker.start()
        for process in side_processes:
            process.stop()
        return worker.exitcode or 0

    def _register_tasks(self) -> None:
        @self._app.task(name=SCORE_TASK, bind=True, shared=False)
        def score_batch(task: Task) -> Turn | None:
            # The lease is named for the task, so the parent knows what a dead child was holding.
            with logging_failure():
                return self._batches.take_turn(lease=task.request.id)
            self._take_back(task.request.id)
            return None

        @self._app.task(name=COMPARISON_TASK, shared=False)
        def find_near_duplicates(run_id: int) -> None:
            with logging_failure(), self._patient_engine.begin() as connection:
                near_duplicates.compare(connection, run_id)

        @self._app.task(name=RETENTION_TASK, shared=False)
        def delete_expired() -> None:
            with logging_failure():
                sweeper.delete_expired(self._patient_engine, self._retention_days)

    def _load_before_fork(self) -> None:
        """The children share all this memory; and a worker that cannot score does not start."""
        Scorer.analyse([WARM_UP_TEXT])  # Slow to load, and needs no database yet.
        self._scorers.get(self._wait_for_starter()).score([WARM_UP_TEXT])
        self._patient_engine.dispose()
        gc.freeze()  # Or the collector would write to every shared page.

    def _wait_for_starter(self) -> Pins:
        said, remind_at = "", 0.0
        while True:
            try:
                with self._patient_engine.begin() as connection:
                    bootstrap.check_prepared(connection)
                    return terms.pin(connection, tenants.EVERYONE, models.STARTER, terms.Terms())
            # A conflict: the starter is still the last release's, and cannot be used.
            except (UnavailableError, ConflictError) as error:
                cause, pause = str(error), MIGRATION_RETRY_SECONDS
            except Exception as error:
                if not (fault := outage(error)):
                    raise
                cause, pause = first_line(fault), OUTAGE_RETRY_SECONDS
            if cause != said or time.monotonic() > remind_at:
                log.warning("waiting for Postgres", cause=cause)
                said, remind_at = cause, time.monotonic() + REMIND_SECONDS
            time.sleep(pause)

    def _every(self, timer: Any, seconds: float, action: Callable[[], None]) -> None:
        def guarded() -> None:
            with logging_failure():
                action()
            if self._ready_file:  # Its time shows whoever supervises us that we are not frozen.
                with logging_failure():
                    self._ready_file.touch()

        guarded()
        timer.call_repeatedly(seconds, guarded)

    def _ask_for_comparisons(self) -> None:
        with self._engine.begin() as connection:
            due = near_duplicates.take_due(connection)
        for run_id in due:
            self._broker.send(COMPARISON_TASK, run_id)

    def _ask_for_retention(self) -> None:
        with self._engine.begin() as connection:
            due = deletion.past_retention(connection, self._retention_days)
        if due:
            self._broker.send(RETENTION_TASK)

    def _take_back(self, lease: str) -> None:
        with logging_failure():
            sweeper.take_back(self._engine, self._broker, lease)
