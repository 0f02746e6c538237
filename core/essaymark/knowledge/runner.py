"""Running a build's tasks on this machine."""

import multiprocessing
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager

from essaymark.errors import KnowledgeError
from essaymark.knowledge import fact_steps, pair_steps
from essaymark.knowledge.tasks import Runner, Task
from essaymark.system.atomic import replacing
from essaymark.system.processes import follow_parent

_STEPS = {
    "tokenise": pair_steps.tokenise,
    "renumber": pair_steps.renumber,
    "count": pair_steps.count,
    "extract": fact_steps.extract,
}


def run_task(task: Task) -> Task:
    """What a local process and a Celery worker both call."""
    if not task.output.exists():
        with replacing(task.output) as temporary:
            _STEPS[task.step](task, temporary)
    return task


@contextmanager
def local_runner(jobs: int) -> Iterator[Runner]:
    if jobs == 1:
        yield lambda tasks: map(run_task, tasks)
        return
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), follow_parent)

    def run(tasks: Sequence[Task]) -> Iterator[Task]:
        try:
            for future in as_completed([pool.submit(run_task, task) for task in tasks]):
                yield future.result()
        except BrokenProcessPool as error:
            raise KnowledgeError(
                "One of the build's processes died, perhaps for lack of memory. Finished work is "
                "kept: run the command again, with a lower --memory if need be."
            ) from error

    try:
        yield run
    finally:
        pool.shutdown(cancel_futures=True)
