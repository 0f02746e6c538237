"""The README's and the tutorial's `sh` and `python` blocks, run in order as a reader would."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.real_stack import User, until

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.DOTALL | re.MULTILINE)
# The environment that runs this test stands in for the one that these would make.
INSTALLING = re.compile(r"^.*\bpytest\b.*$|pip install uv && |uv run |^(?:pip|git|cd) .*$", re.M)
UP = re.compile(r"^essaymark up\b.*$", re.MULTILINE)
DEFAULT_URL = "http://127.0.0.1:8000"


@pytest.mark.parametrize("page", ["README.md", "docs/running.md"])
def test_the_pages_commands_work(page, tmp_path):
    if not shutil.which("curl"):
        pytest.skip("needs curl")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    user = User(tmp_path / "home")
    user.environment["PATH"] = os.pathsep.join(
        [str(Path(sys.executable).parent), os.environ["PATH"]]
    )
    blocks = BLOCK.findall((ROOT / page).read_text())
    assert blocks

    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, env=user.environment, capture_output=True)
        assert done.returncode == 0, f"{command[-1]}\n{done.stderr.decode()}"

    with ExitStack() as other_terminal:
        for language, block in blocks:
            if language == "python":
                run(sys.executable, "-c", block)
                continue
            block = block.replace(DEFAULT_URL, user.service.get("url", DEFAULT_URL))
            first, *after_up = UP.split(INSTALLING.sub("", block))
            run("bash", "-euc", first)
            for script in after_up:
                up = other_terminal.enter_context(user.launch("up", "--port=0"))
                other_terminal.callback(up.terminate)
                until(lambda: user.service)
                run("bash", "-euc", script)
