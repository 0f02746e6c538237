"""How many processes are worth running."""

import math
import os
from contextlib import suppress
from pathlib import Path

_CONTAINER_QUOTA = Path("/sys/fs/cgroup/cpu.max")


def available_cores() -> int:
    """The cores that this process may use; in a container, often far fewer than it can see."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    with suppress(OSError, ValueError):  # No such file, or the quota is "max".
        quota, period = map(int, _CONTAINER_QUOTA.read_text().split())
        return min(cores or 1, math.ceil(quota / period))
    return cores or 1
