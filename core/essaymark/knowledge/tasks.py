"""The unit of parallel work in a build, and its share of the build's memory.

A task reads files and writes one output, whole or not at all. It is done once that output exists,
so it may be run again, in any process that can see the folder, and a stopped build resumes.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import Struct

from essaymark.system.processes import Progress

Step = Literal["tokenise", "renumber", "count", "extract"]

PROCESS_BYTES = 300_000_000
"""What a process holds between tasks: libraries, and the tokenizer's or the parser's caches."""
MIN_TASK_BYTES = 200_000_000
MIN_MEMORY = PROCESS_BYTES + MIN_TASK_BYTES


class Task(Struct, frozen=True):
    folder: str
    step: Step
    start: int
    stop: int
    """A range of shards to tokenise or extract from, or of the triangle's rows."""
    memory: int
    """The bytes that the task may use, beyond what an idle process holds."""

    @property
    def output(self) -> Path:
        return Path(self.folder, self.step, f"{self.start}-{self.stop}")

    @property
    def shards(self) -> Path:
        return shards_folder(Path(self.folder).parent)


Runner = Callable[[Sequence[Task]], Iterator[Task]]
"""Runs tasks somewhere, and yields each as it finishes."""


def shards_folder(work: Path) -> Path:
    return work / "shards"


@dataclass(frozen=True)
class FileBuild:
    """The making of one of a pack's files."""

    folder: Path
    shards: int
    base: Path | None
    """The file that is being extended, if any."""
    task_memory: int
    runner: Runner
    progress: Progress

    def run(self, stage: str, step: Step, ranges: Iterable[tuple[int, int]]) -> list[Path]:
        """The outputs of a step's tasks, in order, after running those that are not yet done."""
        (self.folder / step).mkdir(exist_ok=True)
        tasks = [Task(str(self.folder), step, *span, self.task_memory) for span in ranges]
        waiting = [task for task in tasks if not task.output.exists()]
        done = len(tasks) - len(waiting)
        self.progress(stage, done, len(tasks))
        for _ in self.runner(waiting):
            done += 1
            self.progress(stage, done, len(tasks))
        return [task.output for task in tasks]

    def run_on_shards(self, stage: str, step: Step) -> list[Path]:
        return self.run(stage, step, ((shard, shard + 1) for shard in range(self.shards)))


class Budget(NamedTuple):
    jobs: int
    task_memory: int


def default_memory() -> int:
    """Half of the machine's."""
    return max(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") // 2, MIN_MEMORY)


def share_memory(memory: int, jobs: int) -> Budget:
    """As many of the jobs as fit beside the process that directs them."""
    fitting = min(jobs, (memory - PROCESS_BYTES) // MIN_MEMORY)
    if fitting <= 1:
        return Budget(min(jobs, 1), memory - PROCESS_BYTES)
    return Budget(fitting, (memory - PROCESS_BYTES) // fitting - PROCESS_BYTES)
