"""Keeping a worker's processes going: its scoring children, and its side workers.

A side worker is a Celery worker for one kind of task, in a process that shares nothing with
scoring. A scoring worker starts one when there is work for it, so there is no more to deploy.
"""

import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

import structlog
from celery import Celery, Task
from celery.worker import WorkController
from sqlalchemy import Connection, Engine

from essaymark_store.broker import Broker
from essaymark_store.database import first_line, outage

LOOK_SECONDS = 1
BUSY_LOOK_SECONDS = 2
"""A look and its tasks cost as much as some fifty posts, so a stream of events is bunched."""
SILENT_SECONDS = 120
"""A process that has not looked for work for this long is replaced."""
MIN_PATIENCE_SECONDS = 10
"""However short the lease, since loading a model can hold Python's lock for a few seconds."""
_PID_BYTES = 4

log = structlog.get_logger()


@contextmanager
def logging_failure() -> Iterator[None]:
    """An exception that reached Celery would be shown in Flower, and may quote an essay."""
    try:
        yield
    except Exception as error:
        if cause := outage(error):
            log.warning("database unavailable", cause=first_line(cause))
        else:
            log.error("task failed", exc_info=error)


class Watchdog:
    """Kills scoring processes that are frozen: their own alarm cannot end them.

    It is made before the fork. Each child keeps writing its process ID to a pipe that `look` reads.
    """

    def __init__(self, patience_seconds: float) -> None:
        self._patience = round(max(patience_seconds, MIN_PATIENCE_SECONDS) / LOOK_SECONDS)
        self._read_end, self._write_end = os.pipe()
        os.set_blocking(self._read_end, False)
        # Counted in looks and not in seconds, as the parent may have been held up too.
        self._missed_looks: dict[int, int] = {}

    def start_heartbeat(self) -> None:
        def beat() -> None:
            while True:
                os.write(self._write_end, os.getpid().to_bytes(_PID_BYTES))
                time.sleep(LOOK_SECONDS / 2)

        threading.Thread(target=beat, daemon=True).start()

    def look(self, children: Iterable[int]) -> None:
        heard = self._heard()
        self._missed_looks = {
            pid: self._missed_looks.get(pid, 0) + 1 for pid in children if pid not in heard
        }
        for pid, missed in self._missed_looks.items():
            if missed == self._patience:
                log.warning("frozen scoring process killed", pid=pid)
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)

    def _heard(self) -> set[int]:
        beats = b""
        with suppress(BlockingIOError):
            while True:
                beats += os.read(self._read_end, 4096)
        starts = range(0, len(beats), _PID_BYTES)
        return {int.from_bytes(beats[start : start + _PID_BYTES]) for start in starts}


class SideProcess:
    """The scoring worker's hold on a `module` whose main calls `serve`."""

    def __init__(
        self, engine: Engine, module: str, is_needed: Callable[[Connection], object]
    ) -> None:
        self._engine, self._module, self._is_needed = engine, module, is_needed
        self._process: subprocess.Popen[bytes] | None = None
        self._heard_at = 0.0
        self._heartbeats, self._childs_end = os.pipe()
        os.set_blocking(self._heartbeats, False)

    def tend(self) -> None:
        """Start it if it is needed, and again if it has died or hung."""
        with suppress(BlockingIOError):
            os.read(self._heartbeats, 1 << 16)
            self._heard_at = time.monotonic()
        if self._process:
            code = self._process.poll()
            if code is None and time.monotonic() < self._heard_at + SILENT_SECONDS:
                return
            if code != 0:
                log.warning("side process lost", module=self._module, code=code)
            self.stop()
        with self._engine.begin() as connection:
            if not self._is_needed(connection):
                return
        command = [sys.executable, "-Pm", self._module, str(os.getpid()), str(self._childs_end)]
        self._process = subprocess.Popen(command, pass_fds=[self._childs_end])
        self._heard_at = time.monotonic()

    def stop(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()
            self._process = None


def new_worker(app: Celery, name: str, concurrency: int, **options: object) -> WorkController:
    return app.Worker(
        hostname=f"{name}-{os.getpid()}@{socket.gethostname()}",
        concurrency=concurrency,
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        **options,
    )


def serve(
    redis_url: str,
    queue: str,
    name: str,
    work: Callable[[int, str], object],
    due: Callable[[], list[int] | None],
    threads: int = 1,
) -> None:
    """Run `work`, as the task `name`, on each ID that is `due`, with the task's own ID.

    It ends with its parent, or once `due` gives None.
    """
    parent, heartbeats = map(int, sys.argv[1:])
    broker = Broker(redis_url)

    @broker.app.task(name=name, bind=True, shared=False)
    def perform(task: Task, job_id: int) -> object:
        with logging_failure():
            return work(job_id, task.request.id)
        return None

    def dispatch() -> None:
        # A message that is lost or repeated does no harm: the task asks Postgres what is due.
        ids: list[int] | None = []
        with suppress(BrokenPipeError):
            while os.getppid() == parent and ids is not None:
                os.write(heartbeats, b".")
                ids = []
                with logging_failure():
                    ids = due()
                    for each in ids if ids and broker.answers() else ():
                        broker.send(name, each, queue=queue)
                time.sleep(BUSY_LOOK_SECONDS if ids else LOOK_SECONDS)
        os._exit(0)

    worker = new_worker(broker.app, queue, threads, queues=[queue], pool_cls="threads")
    threading.Thread(target=dispatch, daemon=True).start()
    worker.start()
