"""The stack's processes other than Postgres: Redis, the API, the workers and Flower."""

import os
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from essaymark.system.downloads import server_programs
from essaymark_cli.stack.child import Child
from essaymark_cli.stack.home import Home
from essaymark_cli.stack.ports import LOOPBACK, free_port, is_listening, reply

# The stack runs a process per core; threads within each would only fight over them.
SINGLE_THREADED = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
# Not /readyz: on a full disk the stack must still start, to export and delete.
HEALTH_REQUEST = b"GET /healthz HTTP/1.0\r\n\r\n"


class Redis(Child):
    """On loopback only, behind a password, and keeping nothing on disk."""

    name = "redis"

    def __init__(self, home: Path, password: str) -> None:
        super().__init__(home / "logs")
        self.port = free_port()
        self.url = f"redis://:{password}@{LOOPBACK}:{self.port}/0"
        self._password = password
        self._program = server_programs() / "redis-server"

    def start(self) -> None:
        # Configured through stdin, because every user can read a command line.
        self.launch(
            self._program, "-", stdin=subprocess.PIPE, cwd=self.log.parent, env={"LC_ALL": "C"}
        )
        assert self.process.stdin
        with self.process.stdin as configuration:
            lines = [f"bind {LOOPBACK}", f"port {self.port}", f"requirepass {self._password}"]
            configuration.write("\n".join([*lines, 'save ""', ""]).encode())

    def is_ready(self) -> bool:
        return is_listening(LOOPBACK, self.port)

    def is_silent(self) -> bool:
        return reply(LOOPBACK, self.port, b"PING\r\n") is None


class PythonProgram(Child):
    def __init__(self, home: Home, environment: Mapping[str, str]) -> None:
        super().__init__(home.logs)
        self.home = home
        self.environment = {**os.environ, **SINGLE_THREADED, **environment}

    def launch_module(self, module: str, *arguments: str) -> None:
        self.launch(sys.executable, "-Pm", module, *arguments, env=self.environment)


class Api(PythonProgram):
    name = "api"

    def __init__(
        self,
        home: Home,
        environment: Mapping[str, str],
        host: str,
        port: int,
        lazy_pages: bool = False,
    ) -> None:
        super().__init__(home, environment)
        self._arguments = [f"--host={host}", f"--port={port}", *["--lazy-pages"] * lazy_pages]
        self._port = port
        self._reachable = reachable = {"0.0.0.0": LOOPBACK, "::": "::1"}.get(host, host)
        self.url = "http://" + (f"[{reachable}]" if ":" in reachable else reachable) + f":{port}"

    def start(self) -> None:
        self.launch_module("essaymark_api", *self._arguments)

    def is_ready(self) -> bool:
        answer = reply(self._reachable, self._port, HEALTH_REQUEST, seconds=5) or b""
        return answer.startswith(b"HTTP/1.1 200")

    def is_silent(self) -> bool:
        return reply(self._reachable, self._port, HEALTH_REQUEST) is None


class Worker(PythonProgram):
    name = "worker"

    def __init__(self, home: Home, environment: Mapping[str, str], processes: int) -> None:
        super().__init__(home, environment)
        self._processes = processes
        self._ready_file = home.path / "worker.ready"
        self._touched_at: int | None = None

    def start(self) -> None:
        self._ready_file.unlink(missing_ok=True)
        self.launch_module(
            "essaymark_worker",
            f"--processes={self._processes}",
            f"--ready-file={self._ready_file}",
        )

    def is_ready(self) -> bool:
        return self._ready_file.exists()

    def is_silent(self) -> bool:
        former, self._touched_at = self._touched_at, None
        with suppress(OSError):
            self._touched_at = self._ready_file.stat().st_mtime_ns
        return former is not None and former == self._touched_at


class Flower(PythonProgram):
    name = "flower"
    stop_seconds = 0  # It keeps nothing that could be lost.

    def __init__(self, home: Home, redis_url: str, port: int, password: str) -> None:
        sign_in = f"essaymark:{password}"
        # In the environment, because every user can read a command line.
        super().__init__(home, {"CELERY_BROKER_URL": redis_url, "FLOWER_BASIC_AUTH": sign_in})
        self._port = port
        self.url = f"http://{LOOPBACK}:{port}"
        self.url_with_password = f"http://{sign_in}@{LOOPBACK}:{port}"

    def start(self) -> None:
        self.launch_module(
            "celery",
            "flower",
            f"--address={LOOPBACK}",
            f"--port={self._port}",
            "--read-only",
            "--max-tasks=10000",
            "--purge-offline-workers=600",
            # Or it would run whatever flowerconfig.py lies in the current folder.
            f"--conf={os.devnull}",
        )

    def is_ready(self) -> bool:
        return is_listening(LOOPBACK, self._port)
