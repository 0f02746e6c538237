"""A knowledge build's tasks on Celery, with a queue and workers apart from scoring's.

The shared folder is the only record. A worker holds a task's lock file while it runs, and the
build sends again whatever is neither finished, running nor queued, so Redis and workers may die.
"""

import multiprocessing
import os
import shutil
import sys
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec
import structlog
from celery import Celery
from celery.exceptions import SecurityWarning
from filelock import FileLock, Timeout

from essaymark import __version__
from essaymark.errors import KnowledgeError, UnavailableError
from essaymark.knowledge.building import run_task
from essaymark.knowledge.tasks import Runner, Task
from essaymark.system import logs
from essaymark.system.atomic import replacing
from essaymark.system.processes import follow_parent
from essaymark_store.broker import REDIS_FAULTS, create_app

QUEUE = "knowledge"
BUILD_TASK = "essaymark.build_knowledge"

MAX_ATTEMPTS = 3
POLL_SECONDS = 0.1
RESEND_SECONDS = 5
IDLE_NOTICE_SECONDS = 30
STOP_SECONDS = 5

log = structlog.get_logger()


def work(redis_url: str, jobs: int) -> None:
    """Runs builds' tasks until stopped."""
    app = create_app(redis_url)
    app.task(name=BUILD_TASK, shared=False)(_perform)
    name = f"{QUEUE}-{multiprocessing.current_process().pid}@%h"
    options = ["--queues", QUEUE, "--concurrency", str(jobs), "--hostname", name]
    quiet = ["--without-gossip", "--without-mingle"]
    app.worker_main(["--quiet", "worker", *options, *quiet])


@contextmanager
def celery_runner(redis_url: str, jobs: int, warn: Callable[[str], None]) -> Iterator[Runner]:
    """Sends tasks to the queue, and lends it `jobs` processes of this machine meanwhile."""
    helper = multiprocessing.get_context("spawn").Process(target=_help, args=(redis_url, jobs))
    with create_app(redis_url) as app:
        try:
            _queued(app)
        except REDIS_FAULTS as error:
            raise UnavailableError(f"Redis cannot be reached: {error}") from error
        if jobs:
            helper.start()
        try:
            yield lambda tasks: _run(app, tasks, warn)
        finally:
            if jobs:
                helper.terminate()
                helper.join(STOP_SECONDS)
                helper.kill()


def _help(redis_url: str, jobs: int) -> None:
    follow_parent()
    # Celery announces its shutdown on stdout, which belongs to the build's own output.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    warnings.simplefilter("ignore", SecurityWarning)  # It runs as whoever ran the build.
    logs.configure()
    work(redis_url, jobs)


def _run(app: Celery, tasks: Sequence[Task], warn: Callable[[str], None]) -> Iterator[Task]:
    if not tasks:
        return
    outputs, states = tasks[0].output.parent, _state(tasks[0], "lock").parent
    shutil.rmtree(states, ignore_errors=True)
    states.mkdir(parents=True, exist_ok=True)
    waiting = {task.output.name: task for task in tasks}
    next_send, last_activity = 0.0, time.monotonic()
    while waiting:
        if time.monotonic() >= next_send:
            idle = [task for task in waiting.values() if not _is_running(task)]
            with suppress(*REDIS_FAULTS):
                if not next_send or not _queued(app):
                    _send(app, idle)
            next_send = time.monotonic() + RESEND_SECONDS
            if len(idle) < len(waiting):
                last_activity = time.monotonic()
        time.sleep(POLL_SECONDS)
        for name in waiting.keys() & {path.name for path in outputs.iterdir()}:
            last_activity = time.monotonic()
            yield waiting.pop(name)
        for failure in states.glob("*.failed"):
            if failure.stem in waiting:
                raise KnowledgeError(
                    f"A worker could not {tasks[0].step} part {failure.stem}: "
                    f"{failure.read_text()} Finished work is kept: run the command again to resume."
                )
        if time.monotonic() - last_activity > IDLE_NOTICE_SECONDS:
            last_activity = time.monotonic()
            warn(
                "No worker is taking this build's tasks. Check that Redis is up, and run "
                f"`essaymark knowledge worker` from this release where {outputs} can be seen."
            )


def _send(app: Celery, tasks: Sequence[Task]) -> None:
    for task in tasks:
        app.send_task(BUILD_TASK, (__version__, msgspec.to_builtins(task)), queue=QUEUE)


def _queued(app: Celery) -> int:
    with app.connection_for_write() as connection:
        connection.ensure_connection(max_retries=0)
        return connection.default_channel.queue_declare(QUEUE).message_count


def _state(task: Task, kind: str) -> Path:
    return Path(task.folder, "workers", task.step, f"{task.output.name}.{kind}")


def _is_running(task: Task) -> bool:
    try:
        with FileLock(_state(task, "lock"), blocking=False):
            return False
    except Timeout:
        return True


def _perform(release: str, fields: dict[str, Any]) -> None:
    if release != __version__:
        log.error("task is from another release", theirs=release, ours=__version__)
        return
    task = msgspec.convert(fields, Task)
    if not _state(task, "lock").parent.is_dir():
        log.info("build has ended, or its folder is not shared", folder=task.folder)
        return
    # The timeout outlasts the build's glance at the lock, but not another worker's turn.
    with suppress(Timeout), FileLock(_state(task, "lock"), timeout=1):
        if not task.output.exists() and (problem := _attempt(task)):
            with replacing(_state(task, "failed")) as temporary:
                temporary.write_text(problem)


def _attempt(task: Task) -> str | None:
    # Counted before the work, because a task that kills its worker cannot report it afterwards.
    with _state(task, "attempts").open("ab") as attempts:
        attempts.write(b".")
        if attempts.tell() > MAX_ATTEMPTS:
            return f"its process died {MAX_ATTEMPTS} times, perhaps for lack of memory."
    try:
        run_task(task)
    except Exception as error:
        log.exception("task failed", step=task.step, part=task.output.name)
        return f"{type(error).__name__}: {error}."
    return None
