"""Working through a stream of items on several cores, in order and in bounded memory."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from itertools import chain, islice
from typing import Any, TypeVar

from essaymark.errors import EssaymarkError

BATCH_ITEMS = 32
BATCHES_AHEAD_PER_JOB = 3

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_work: Callable[[list[Any]], list[Any]]


def map_batches(
    work: Callable[[list[Item]], list[Outcome]], items: Iterable[Item], jobs: int
) -> Iterator[tuple[Item, Outcome]]:
    """Each item with its outcome. The processes are forked, so they share what is loaded."""
    stream = iter(items)
    batches = iter(lambda: list(islice(stream, BATCH_ITEMS)), [])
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
