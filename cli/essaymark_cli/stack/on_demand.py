"""The stack that a command starts when none is running. It lasts as long as any command uses it.

Each user holds a shared lock, which the kernel frees however the user ends. So two commands can
share one stack whichever of them finishes first, and a killed one leaves nothing behind.
"""

import fcntl
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import BinaryIO

from essaymark.errors import EssaymarkError, UnavailableError
from essaymark.system.processes import available_cores
from essaymark.system.settings import read_settings
from essaymark_cli.console import say
from essaymark_cli.stack.child import POLL_SECONDS
from essaymark_cli.stack.home import Home, Service, try_lock


@contextmanager
def local_service(home: Home) -> Iterator[Service]:
    """The home's running stack, started for the length of the block if need be."""
    home.create()
    while not (users := try_lock(home.users_lock, shared=True)):
        time.sleep(POLL_SECONDS)  # A stack is stopping.
    supervisor = service = None
    with users:
        try:
            while not (service := home.running_service()):
                if supervisor is None:
                    supervisor = _launch(home)
                elif supervisor.poll() is not None:
                    raise UnavailableError("The local stack could not start.")
                time.sleep(POLL_SECONDS)
            yield service
        finally:
            if _is_last(users):
                if supervisor:
                    supervisor.terminate()
                    supervisor.wait()
                elif service and service.on_demand:
                    _stop_anothers_stack(home)


def _launch(home: Home) -> subprocess.Popen[bytes] | None:
    if not (lock := home.claim()):
        return None
    say(f"Starting Postgres, Redis, the API, workers and Flower in {home.path}")
    with lock:
        return subprocess.Popen(
            [sys.executable, "-Pm", __name__],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            pass_fds=[lock.fileno()],
            start_new_session=True,
        )


def _is_last(users: BinaryIO) -> bool:
    with suppress(BlockingIOError):
        fcntl.flock(users, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False


def _stop_anothers_stack(home: Home) -> None:
    if service := home.running_service():
        os.kill(service.supervisor_pid, signal.SIGTERM)
        while not (lock := try_lock(home.stack_lock)):
            time.sleep(POLL_SECONDS)
        lock.close()


def _supervise() -> None:
    from essaymark_cli.stack.supervisor import StackOptions, supervised

    home = Home(read_settings())
    with ExitStack() as held:

        def is_wanted() -> bool:
            # Kept once won, so that a new command waits until this stack has gone.
            if lock := try_lock(home.users_lock):
                held.enter_context(lock)
            return lock is None

        try:
            with supervised(home, StackOptions(workers=available_cores(), on_demand=True)) as stack:
                stack.start()
                # The command that started the stack may end first, and must not be held open.
                with (home.logs / "stack.log").open("ab") as log:
                    os.dup2(log.fileno(), sys.stderr.fileno())
                stack.watch(is_wanted)
        except (EssaymarkError, OSError) as error:
            sys.exit(f"Error: {error}")


if __name__ == "__main__":
    _supervise()
