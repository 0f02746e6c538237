"""The manual: its commands, run in order as a reader would, and its links."""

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
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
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


def prose_of(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)$", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose_of(page)):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert not broken


def test_every_source_file_that_a_page_names_exists():
    folders = ("core", "store", "worker", "api", "cli", "scripts", "benchmarks", "tests")
    paths = [path.as_posix() for folder in folders for path in (ROOT / folder).rglob("*")]
    missing = [
        f"{page.name}: {name}"
        for page in PAGES
        for name in re.findall(r"`([\w/]+\.(?:py|toml|sh))`", prose_of(page))
        if not (ROOT / name).exists() and not any(path.endswith(f"/{name}") for path in paths)
    ]
    assert not missing
