"""The stack's Python processes: the API, the workers and Flower."""

import os
import sys
from collections.abc import Mapping
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException

from essaymark_cli.stack.child import Child
from essaymark_cli.stack.home import Home
from essaymark_cli.stack.ports import LOOPBACK, is_listening

# The stack runs a process per core; threads within each would only fight over them.
SINGLE_THREADED = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}


class PythonProgram(Child):
    def __init__(self, home: Home, environment: Mapping[str, str]) -> None:
        super().__init__(home.logs)
        self.home = home
        self.environment = {**os.environ, **SINGLE_THREADED, **environment}

    def launch_module(self, module: str, *arguments: str) -> None:
        self.launch(sys.executable, "-Pm", module, *arguments, env=self.environment)


class Api(PythonProgram):
    name = "api"

    def __init__(self, home: Home, environment: Mapping[str, str], host: str, port: int) -> None:
        super().__init__(home, environment)
        self._host = host
        self._port = port
        reachable = {"0.0.0.0": LOOPBACK, "::": "::1"}.get(host, host)
        self._address = f"[{reachable}]:{port}" if ":" in reachable else f"{reachable}:{port}"
        self.url = f"http://{self._address}"

    def start(self) -> None:
        self.launch_module("essaymark_api", f"--host={self._host}", f"--port={self._port}")

    def is_ready(self) -> bool:
        connection = HTTPConnection(self._address, timeout=5)
        try:
            connection.request("GET", "/readyz")
            return connection.getresponse().status == HTTPStatus.OK
        except (OSError, HTTPException):
            return False
        finally:
            connection.close()


class Worker(PythonProgram):
    name = "worker"

    def __init__(self, home: Home, environment: Mapping[str, str], processes: int) -> None:
        super().__init__(home, environment)
        self._processes = processes
        self._ready_file = home.path / "worker.ready"

    def start(self) -> None:
        self._ready_file.unlink(missing_ok=True)
        self.launch_module(
            "essaymark_worker",
            f"--processes={self._processes}",
            f"--ready-file={self._ready_file}",
        )

    def is_ready(self) -> bool:
        return self._ready_file.exists()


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
