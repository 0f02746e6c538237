"""Sharing a build's memory between its processes."""

import os
from typing import NamedTuple

PROCESS_BYTES = 300_000_000
"""What a process holds between tasks: libraries, and the tokenizer's or the parser's caches."""
MIN_TASK_BYTES = 200_000_000
MIN_MEMORY = PROCESS_BYTES + MIN_TASK_BYTES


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
