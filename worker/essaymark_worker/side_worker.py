"""A Celery worker for one kind of task, in a process that shares nothing with scoring.

A scoring worker starts one as its child when there is work for it, so there is no more to deploy.
"""

import os
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import structlog
from celery import Celery
from sqlalchemy import Connection, Engine

from essaymark_store.broker import Broker
from essaymark_store.logs import logging_failure

LOOK_SECONDS = 1
BUSY_LOOK_SECONDS = 2
"""A look and its tasks cost as much as some fifty posts, so a stream of events is bunched."""
SILENT_SECONDS = 120
"""A process that has not looked for work for this long is replaced."""

log = structlog.get_logger()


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


def serve(
    app: Celery, task: str, queue: str, threads: int, due: Callable[[], list[int] | None]
) -> None:
    """Keep sending the task with each ID that is `due`. It ends with its parent, or on None."""
    parent, heartbeats = map(int, sys.argv[1:])
    broker = Broker(app.conf.broker_write_url)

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
                        app.send_task(task, [each], queue=queue, ignore_result=True, retry=False)
                time.sleep(BUSY_LOOK_SECONDS if ids else LOOK_SECONDS)
        os._exit(0)

    worker = app.Worker(
        hostname=f"{queue}-{os.getpid()}@{socket.gethostname()}",
        queues=[queue],
        pool_cls="threads",
        concurrency=threads,
        quiet=True,
        without_gossip=True,
        without_mingle=True,
    )
    threading.Thread(target=dispatch, daemon=True).start()
    worker.start()
