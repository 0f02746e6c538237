"""The folder that a local stack keeps its data in, and the files through which commands find it."""

import fcntl
import os
import secrets
from pathlib import Path
from typing import BinaryIO

import msgspec
from msgspec import Struct, field

from essaymark.errors import InputError
from essaymark.system.atomic import replacing
from essaymark.system.settings import Settings


def _password() -> str:
    return secrets.token_hex(24)


class Secrets(Struct, frozen=True):
    postgres: str = field(default_factory=_password)
    redis: str = field(default_factory=_password)
    flower: str = field(default_factory=_password)
    api_key: str | None = None
    format: int = 1


class Service(Struct, frozen=True, kw_only=True):
    """What `service.json` holds."""

    url: str
    api_key: str
    flower_url: str
    """With its user name and password."""
    pids: dict[str, int]
    database_url: str
    redis_url: str
    supervisor_pid: int
    on_demand: bool
    """Whether it was started for a command, to stop when no command needs it, and not by `up`."""


class Home:
    def __init__(self, settings: Settings) -> None:
        self.path = path = settings.home
        self.logs = path / "logs"
        self.service_file = settings.service_file
        self.secrets_file = path / "secrets.json"
        self.stack_lock = path / "stack.lock"
        """Held by the running stack's supervisor."""
        self.users_lock = path / "users.lock"
        """Shared by the commands that are using the stack."""

    def create(self) -> None:
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.logs.mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"Cannot keep data in {self.path}: {error.strerror}. "
                "Set ESSAYMARK_HOME to a folder of your own."
            ) from error

    def claim(self) -> BinaryIO | None:
        """The right to run the stack, unless somebody has it."""
        if lock := try_lock(self.stack_lock):
            self.withdraw()
        return lock

    def running_service(self) -> Service | None:
        """None if there is no such file, or if a killed stack left it behind."""
        if not self.service_file.exists():
            return None
        if lock := try_lock(self.stack_lock, shared=True):
            lock.close()
            return None
        try:
            service = msgspec.json.decode(self.service_file.read_bytes(), type=Service)
            os.kill(service.supervisor_pid, 0)  # The lock may just have gone to its successor.
        except (FileNotFoundError, ProcessLookupError):
            return None
        return service

    def publish(self, service: Service) -> None:
        _write_privately(self.service_file, service)

    def withdraw(self) -> None:
        self.service_file.unlink(missing_ok=True)

    def secrets(self) -> Secrets:
        """Made at the first call."""
        if not self.secrets_file.exists():
            self.keep(Secrets())
        try:
            return msgspec.json.decode(self.secrets_file.read_bytes(), type=Secrets)
        except msgspec.DecodeError as error:
            raise InputError(f"{self.secrets_file} is damaged: {error}") from error

    def keep(self, secrets: Secrets) -> None:
        _write_privately(self.secrets_file, secrets)


def try_lock(path: Path, *, shared: bool = False) -> BinaryIO | None:
    """The locked file, to be closed when done; None if somebody else is in the way.

    A child process can inherit the lock, which ends with the last process to hold it.
    """
    file = os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "rb")
    try:
        fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        return None
    return file


def _write_privately(path: Path, record: Struct) -> None:
    with replacing(path) as draft:
        draft.touch(mode=0o600)
        draft.write_bytes(msgspec.json.format(msgspec.json.encode(record)) + b"\n")
