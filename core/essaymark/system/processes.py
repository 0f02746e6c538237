"""Long work: on several cores, in order and in bounded memory, with its progress told."""

import atexit
import gc
import math
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from itertools import chain, islice, repeat, takewhile
from pathlib import Path
from typing import Any, TypeVar

from essaymark.errors import EssaymarkError

Progress = Callable[[str, int, int | None], None]
"""Called with a stage's name, the units done, and their total where it is known."""


def silent(stage: str, done: int, total: int | None) -> None:
    pass


_CONTAINER_QUOTA = Path("/sys/fs/cgroup/cpu.max")


def available_cores() -> int:
    """The cores that this process may use; in a container, often far fewer than it can see."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    with suppress(OSError, ValueError):  # No such file, or the quota is "max".
        quota, period = map(int, _CONTAINER_QUOTA.read_text().split())
        return min(cores or 1, math.ceil(quota / period))
    return cores or 1


ALLOCATIONS_BETWEEN_COLLECTIONS = 100_000


def collect_rarely() -> None:
    """Loading and scoring make many objects and few cycles, so most collections find nothing."""
    gc.set_threshold(ALLOCATIONS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # Spares the last collection, which takes 0.1 s.


FIRST_BATCH_ITEMS, BATCH_ITEMS = 32, 64
"""Larger batches are parsed faster, but a short job should still use every core."""
DEEP_BATCH_ITEMS = 4
"""A second's work, beside which the parse is small."""
BATCHES_AHEAD_PER_JOB = 3

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_work: Callable[[list[Any]], list[Any]]


def batches_by_size(
    items: Iterable[Item], size_of: Callable[[Item], int], limit: int
) -> Iterator[list[Item]]:
    """In order. A batch ends with the item that brings it to the limit."""
    batch: list[Item] = []
    size = 0
    for item in items:
        batch.append(item)
        size += size_of(item)
        if size >= limit:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def map_batches(
    work: Callable[[list[Item]], list[Outcome]],
    items: Iterable[Item],
    jobs: int,
    deep: bool = False,
) -> Iterator[tuple[Item, Outcome]]:
    """Each item with its outcome. The processes are forked, so they share what is loaded."""
    stream = iter(items)
    early, later = (DEEP_BATCH_ITEMS,) * 2 if deep else (FIRST_BATCH_ITEMS, BATCH_ITEMS)
    sizes = chain(repeat(early, jobs * BATCHES_AHEAD_PER_JOB), repeat(later))
    batches = takewhile(bool, (list(islice(stream, size)) for size in sizes))
    first = list(islice(batches, jobs))
    if len(first) < 2 or "fork" not in multiprocessing.get_all_start_methods():
        for batch in chain(first, batches):
            yield from zip(batch, work(batch), strict=True)
        return

    pool = ProcessPoolExecutor(len(first), multiprocessing.get_context("fork"), _adopt, (work,))
    submitted = ((batch, pool.submit(_run, batch)) for batch in chain(first, batches))
    pending: deque[tuple[list[Item], Future[list[Outcome]]]] = deque()
    try:
        pending.extend(islice(submitted, jobs * BATCHES_AHEAD_PER_JOB))
        while pending:
            batch, future = pending.popleft()
            pending.extend(islice(submitted, 1))
            yield from zip(batch, future.result(), strict=True)
    except BrokenProcessPool as error:
        raise EssaymarkError(
            "A scoring process died, perhaps for lack of memory. Try again with a lower --jobs."
        ) from error
    finally:
        pool.shutdown(cancel_futures=True)


def follow_parent() -> None:
    """Makes a child process end quietly on Ctrl-C, and at once if its parent is killed."""

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    # A background job ignores Ctrl-C, and must not lose its children to one.
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=wait, daemon=True).start()


def _adopt(work: Callable[[list[Any]], list[Any]]) -> None:
    global _work
    _work = work
    follow_parent()


def _run(batch: list[Any]) -> list[Any]:
    return _work(batch)
