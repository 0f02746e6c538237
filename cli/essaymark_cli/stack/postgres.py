"""The local Postgres: on loopback only, behind a password."""

import os
import pwd
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, BinaryIO

from essaymark.errors import UnavailableError
from essaymark.system.downloads import server_programs
from essaymark_cli.stack.child import POLL_SECONDS, Child
from essaymark_cli.stack.home import try_lock
from essaymark_cli.stack.ports import LOOPBACK, free_port

NAME = "essaymark"
"""Of both the role and the database."""
ROOT_STAND_IN = "nobody"
FORMER_SERVER_SECONDS = 30

# Written once into postgresql.conf, where the user may change them.
TUNING = {
    "max_connections": "500",
    "shared_buffers": "256MB",
    "work_mem": "16MB",
    "max_wal_size": "2GB",
    "random_page_cost": "1.1",
    "default_toast_compression": "lz4",
    "io_method": "sync",
    "jit": "off",
    # The password is 192 random bits; stretching it would only slow each connection.
    "scram_iterations": "16",
    # A failed statement's text, parameters and context can all hold an essay.
    "log_min_error_statement": "panic",
    "log_error_verbosity": "terse",
    "log_parameter_max_length": "0",
}


class Postgres(Child):
    name = "postgres"
    stop_signal = signal.SIGINT  # Postgres's fast shutdown
    stop_seconds = 120.0
    orphan_signal = signal.SIGINT

    def __init__(self, home: Path, password: str) -> None:
        super().__init__(home / "logs")
        self.folder = home / "postgres"
        self.port = free_port()
        self.url = f"postgresql://{NAME}:{password}@{LOOPBACK}:{self.port}/{NAME}"
        self._password = password
        self._programs = server_programs()

    def start(self) -> None:
        with self._lock_out_former_server() as lock:
            if not self.folder.exists():
                self._initialise()
            _hand_over(self.folder)
            # Its process ID may by now be a stranger's, and Postgres would then refuse to start.
            (self.folder / "postmaster.pid").unlink(missing_ok=True)
            self._launch_in(
                self.folder,
                "postgres",
                f"--port={self.port}",
                f"--listen_addresses={LOOPBACK}",
                "--unix_socket_directories=",
                pass_fds=[lock.fileno()],
            )

    def is_ready(self) -> bool:
        try:
            return (self.folder / "postmaster.pid").read_text().split()[-1:] == ["ready"]
        except FileNotFoundError:
            return False

    def _lock_out_former_server(self) -> BinaryIO:
        """Every process of a server inherits this lock, so having it proves that all are gone."""
        deadline = time.monotonic() + FORMER_SERVER_SECONDS
        while not (lock := try_lock(self.folder.with_suffix(".lock"))):
            if time.monotonic() > deadline:
                raise UnavailableError(f"An earlier Postgres is still using {self.folder}.")
            time.sleep(POLL_SECONDS)
        return lock

    def _initialise(self) -> None:
        try:
            pwd.getpwuid(os.geteuid())
        except KeyError:
            raise UnavailableError(
                f"Postgres needs a user with a name, and user {os.geteuid()} has none. "
                "Add it with `useradd`, or set ESSAYMARK_DATABASE_URL."
            ) from None
        draft = self.folder.with_suffix(".new")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(mode=0o700)
        _hand_over(draft)
        self._run_in(
            draft,
            "initdb",
            f"--username={NAME}",
            "--auth-local=reject",
            "--auth-host=scram-sha-256",
            "--encoding=UTF8",
            "--locale=C",
            "--locale-provider=builtin",
            "--builtin-locale=C.UTF-8",
            "--no-sync",
            "--no-instructions",
            *(f"--set={name}={value}" for name, value in TUNING.items()),
        )
        script = f"ALTER ROLE {NAME} PASSWORD '{self._password}'\nCREATE DATABASE {NAME}\n"
        single_user = ["--single", "-F", "--exit_on_error=on", "postgres"]
        self._run_in(draft, "postgres", *single_user, script=script)
        self._run_in(draft, "initdb", "--sync-only")
        draft.rename(self.folder)

    def _run_in(self, folder: Path, program: str, *arguments: str, script: str = "") -> None:
        self._launch_in(folder, program, *arguments, stdin=subprocess.PIPE)
        self.process.communicate(script.encode())
        if self.process.returncode:
            raise self.failure("could not make its data folder")

    def _launch_in(self, folder: Path, program: str, *arguments: str, **options: Any) -> None:
        owner = _stand_in()
        # Root's stand-in may not pass through root's folders. Started inside its own, it need not.
        data = "/proc/self/cwd" if owner else str(folder)
        environment = {"PGDATA": data, "PATH": os.defpath, "LC_ALL": "C", "TZ": "UTC"}
        try:
            self.launch(
                self._programs / program,
                *arguments,
                cwd=folder,
                env=environment,
                **owner,
                **options,
            )
        except PermissionError as error:
            raise UnavailableError(
                f"Cannot run {self._programs / program}: {error.strerror}. Set ESSAYMARK_CACHE to "
                f"a folder that allows programs and, for root, that `{ROOT_STAND_IN}` can reach."
            ) from error


def _hand_over(folder: Path) -> None:
    """Gives root's stand-in a folder that root has made, or copied from another home."""
    if (owner := _stand_in()) and folder.stat().st_uid == 0:
        for path in [*folder.rglob("*"), folder]:
            os.chown(path, owner["user"], owner["group"], follow_symlinks=False)


def _stand_in() -> dict[str, Any]:
    """Popen's options for the user who runs Postgres in root's place; none for anybody else."""
    if os.geteuid() != 0:
        return {}
    if sys.platform != "linux":
        raise UnavailableError("Postgres does not run as root. Run essaymark as another user.")
    user = pwd.getpwnam(ROOT_STAND_IN)
    return {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
