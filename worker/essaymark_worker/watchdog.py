"""Killing scoring processes that are frozen: their own alarm cannot end them."""

import os
import signal
import threading
import time
from collections.abc import Iterable
from contextlib import suppress

import structlog

LOOK_SECONDS = 1
MIN_PATIENCE_SECONDS = 10
"""However short the lease, since loading a model can hold Python's lock for a few seconds."""
_PID_BYTES = 4

log = structlog.get_logger()


class Watchdog:
    """Made before the fork. Each child keeps writing its process ID to a pipe that `look` reads."""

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
