import signal
import sys
from types import SimpleNamespace

import pytest

from essaymark.system.settings import Settings
from essaymark_cli.stack import supervisor
from essaymark_cli.stack.home import Home
from essaymark_cli.stack.ports import LOOPBACK, free_port
from essaymark_cli.stack.programs import Api, Redis, Worker
from essaymark_cli.stack.supervisor import StackOptions, Supervisor

BEAT = """
import pathlib, sys, time
while True:
    pathlib.Path(sys.argv[1].partition("=")[2]).touch()
    time.sleep(0.02)
"""


class IdleWorker(Worker):
    """The real one takes seconds to start; `test_app` checks that it touches its file."""

    def launch_module(self, module, processes, ready_file):
        self.launch(sys.executable, "-Sc", BEAT, ready_file)


@pytest.fixture(params=["worker", "redis", "api"])
def child(request, tmp_path, postgres, redis):
    home = Home(Settings(home=tmp_path))
    urls = {"ESSAYMARK_DATABASE_URL": postgres.url, "ESSAYMARK_REDIS_URL": redis.url}
    child = {
        "worker": IdleWorker(home, {}, 1),
        "redis": Redis(tmp_path, "password"),
        "api": Api(home, urls, LOOPBACK, free_port()),
    }[request.param]
    child.start()
    child.wait_until_ready()
    yield child
    child.kill()


def test_a_child_is_restarted_once_it_freezes_and_not_before(child, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(supervisor, "LOOK_SECONDS", 0.2)
    monkeypatch.setattr(supervisor, "FROZEN_SECONDS", 0.4)
    stack = Supervisor(Home(Settings(home=tmp_path)), StackOptions(workers=1))
    stack._programs, stack.service = [child], SimpleNamespace(pids=None)
    monkeypatch.setattr(stack, "_pids", lambda: None)
    first, rounds = child.process, iter(range(4, -1, -1))
    stack.watch(lambda: next(rounds))
    assert child.process is first

    first.send_signal(signal.SIGSTOP)
    stack.watch(lambda: child.process is first)
    assert first.returncode == -signal.SIGKILL
    assert f"{child.name} has not responded" in capsys.readouterr().err
