"""One process of the stack: started apart from the terminal, and never outliving its parent."""

import ctypes
import os
import shutil
import signal
import subprocess
import sys
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from pathlib import Path
from typing import Any

from essaymark.errors import UnavailableError

POLL_SECONDS = 0.02
START_SECONDS = 600
"""Generous, since Postgres may first have to replay its log after a crash."""
MAX_LOG_BYTES = 50_000_000
LOG_LINES_IN_ERRORS = 12

_PR_SET_PDEATHSIG = 1


class Child(ABC):
    name: str
    stop_signal = signal.SIGTERM
    stop_seconds = 5.0
    orphan_signal = signal.SIGKILL
    """What the kernel sends it if its parent is killed."""

    def __init__(self, logs: Path) -> None:
        self.log = logs / f"{self.name}.log"
        self.was_launched = False
        self.process: subprocess.Popen[bytes]

    @abstractmethod
    def start(self) -> None: ...

    @abstractmethod
    def is_ready(self) -> bool: ...

    def is_running(self) -> bool:
        return self.process.poll() is None

    def is_silent(self) -> bool:
        """Whether it shows no sign of life just now. One that is still starting is not silent."""
        return False

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + START_SECONDS
        while not self.is_ready():
            if not self.is_running():
                raise self.failure("could not start")
            if time.monotonic() > deadline:
                raise self.failure(f"was not ready after {START_SECONDS} seconds")
            time.sleep(POLL_SECONDS)

    def ask_to_stop(self) -> None:
        self.process.send_signal(self.stop_signal)
        self.process.send_signal(signal.SIGCONT)

    def wait_until_stopped(self) -> None:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(self.stop_seconds)
        self.kill()

    def stop(self) -> None:
        self.ask_to_stop()
        self.wait_until_stopped()

    def kill(self) -> None:
        """Ends the process and whatever it has left behind."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def trim_log(self) -> None:
        # Copied and emptied rather than renamed, because the process holds it open.
        with suppress(OSError):
            if self.log.stat().st_size > MAX_LOG_BYTES:
                shutil.copy(self.log, self.log.with_suffix(".log.1"))
                os.truncate(self.log, 0)

    def failure(self, what: str) -> UnavailableError:
        lines = self.log.read_text(errors="replace").splitlines()[-LOG_LINES_IN_ERRORS:]
        return UnavailableError(
            "\n  ".join([f"{self.name} {what}. The end of {self.log}:", *lines])
        )

    def launch(self, *command: str | Path, **options: Any) -> None:
        """Call it from the main thread: the kernel ties the child to the thread that forked it."""
        self.log.parent.mkdir(mode=0o700, exist_ok=True)
        parent = os.getpid()
        libc = ctypes.CDLL(None)

        def die_with_parent() -> None:
            libc.prctl(_PR_SET_PDEATHSIG, int(self.orphan_signal))
            if os.getppid() != parent:
                os._exit(1)

        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                command,
                stdout=log,
                stderr=log,
                start_new_session=True,
                umask=0o077,
                preexec_fn=die_with_parent if sys.platform == "linux" else None,
                **{"stdin": subprocess.DEVNULL, **options},
            )
        self.was_launched = True
