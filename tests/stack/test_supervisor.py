import signal
import sys
from types import SimpleNamespace

from essaymark.settings import Settings
from essaymark_cli.stack import supervisor
from essaymark_cli.stack.home import Home
from essaymark_cli.stack.programs import Worker
from essaymark_cli.stack.supervisor import Options, Supervisor

BEAT = """
import pathlib, sys, time
while True:
    pathlib.Path(sys.argv[1].partition("=")[2]).touch()
    time.sleep(0.02)
"""


class IdleWorker(Worker):
    def launch_module(self, module, processes, ready_file):
        self.launch(sys.executable, "-Sc", BEAT, ready_file)


def test_a_worker_is_restarted_once_it_freezes_and_not_before(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(supervisor, "FROZEN_SECONDS", 1)
    home = Home(Settings(home=tmp_path))
    worker, stack = IdleWorker(home, {}, 1), Supervisor(home, Options(workers=1))
    stack._programs, stack.service = [worker], SimpleNamespace(pids=None)
    monkeypatch.setattr(stack, "_pids", lambda: None)
    worker.start()
    try:
        worker.wait_until_ready()
        first, rounds = worker.process, iter(range(8, -1, -1))
        stack.watch(lambda: next(rounds))
        assert worker.process is first

        first.send_signal(signal.SIGSTOP)
        stack.watch(lambda: worker.process is first)
        assert first.returncode == -signal.SIGKILL
        assert "worker has not responded" in capsys.readouterr().err
    finally:
        worker.kill()
