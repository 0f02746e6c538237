"""Garbage collection for our own programs. The library leaves its host's settings alone."""

import atexit
import gc

ALLOCATIONS_BETWEEN_COLLECTIONS = 100_000


def collect_rarely() -> None:
    """Loading and scoring make many objects and few cycles, so most collections find nothing."""
    gc.set_threshold(ALLOCATIONS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # Spares the last collection, which takes 0.1 s.
