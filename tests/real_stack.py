"""A real `essaymark up` in a home of its own, for the benchmarks and the tests."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import psutil

from essaymark import Client

ESSAYMARK = Path(sys.executable).with_name("essaymark")
KEPT_SETTINGS = ("ESSAYMARK_CACHE",)


def until(condition: Callable[[], Any], seconds: float = 120, pause: float = 0.05) -> Any:
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Still false after {seconds} seconds: {condition}")
        time.sleep(pause)
    return value


def alive(processes: list[psutil.Process]) -> list[psutil.Process]:
    living = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                living.append(process)
    return living


def cpu_seconds(process: psutil.Process) -> float:
    while True:
        children, own = process.children(recursive=True), sum(process.cpu_times()[:4])
        # A child that ends meanwhile leaves its time to its parent, so count again.
        with suppress(psutil.NoSuchProcess):
            return own + sum(sum(each.cpu_times()[:4]) for each in children)


class User:
    """Somebody who types commands, and who can never reach the developer's own service."""

    def __init__(self, home: Path, program: Path = ESSAYMARK, **settings: object) -> None:
        self.home, self.program = home, program
        self.environment = {
            **{n: v for n, v in os.environ.items() if n in KEPT_SETTINGS or "ESSAYMARK_" not in n},
            **{f"ESSAYMARK_{n.upper()}": str(v) for n, v in {"home": home, **settings}.items()},
        }

    def launch(self, *arguments: object, **options: Any) -> subprocess.Popen[str]:
        piped = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = [self.program, *map(str, arguments)]
        return subprocess.Popen(command, env=self.environment, text=True, **{**piped, **options})

    def run(
        self, *arguments: object, code: int | None = 0, **options: Any
    ) -> subprocess.CompletedProcess[str]:
        """Run a command, which must end with `code` and without a traceback."""
        with self.launch(*arguments, **options) as process:
            try:
                out, err = process.communicate()
            finally:
                process.kill()
        assert code in (None, process.returncode), f"exit code {process.returncode}: {err}"
        assert "Traceback" not in err, err
        return subprocess.CompletedProcess(process.args, process.returncode, out, err)

    @property
    def service(self) -> dict[str, Any]:
        """What service.json holds now; nothing if there is no such file."""
        with suppress(FileNotFoundError):
            return json.loads((self.home / "service.json").read_text())
        return {}

    def processes(self) -> list[psutil.Process]:
        supervisor = psutil.Process(self.service["supervisor_pid"])
        return [supervisor, *supervisor.children(recursive=True)]


class Stack(User):
    def __init__(self, home: Path, workers: int = 2, **settings: Any) -> None:
        super().__init__(home, **settings)
        self._workers = workers
        self.output = home / "up.txt"

    def __enter__(self) -> Self:
        self.home.mkdir(parents=True, exist_ok=True)
        with self.output.open("a") as output:
            arguments = ("up", "--port=0", f"--workers={self._workers}")
            self.up = self.launch(*arguments, stdout=output, stderr=output)
        try:
            until(self._is_ready, seconds=600)
        except BaseException:
            self.__exit__()
            raise
        service = self.service
        self.url, self.api_key = service["url"], service["api_key"]
        self.database_url, self.redis_url = service["database_url"], service["redis_url"]
        self.flower_url = service["flower_url"]
        self.client = Client(self.url, self.api_key)
        return self

    def __exit__(self, *exception: object) -> None:
        self.up.terminate()
        self.up.wait()

    def child(self, name: str) -> psutil.Process:
        return psutil.Process(self.service["pids"][name])

    def _is_ready(self) -> bool:
        assert self.up.poll() is None, self.output.read_text()
        return self.service.get("supervisor_pid") == self.up.pid
