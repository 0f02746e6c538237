"""The local Redis: on loopback only, behind a password, and keeping nothing on disk."""

import subprocess
from pathlib import Path

from essaymark.downloads import server_programs
from essaymark_cli.stack.child import Child
from essaymark_cli.stack.ports import LOOPBACK, free_port, is_listening


class Redis(Child):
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
