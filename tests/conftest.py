import os
import signal
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings

from tests.public_data import SETTING

pytest_plugins = ["tests.servers", "tests.browser", "tests.service"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

# A shell starts a background job with SIGINT ignored, and every child would inherit that. A handler
# is not inherited, so with one the tests' commands can be interrupted as at a terminal.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def shared():
    if not os.environ.get(SETTING):
        pytest.skip(f"needs the public essay sets and corpus: set {SETTING} to their folder")
    return Path(os.environ[SETTING])


@pytest.fixture(scope="session")
def analyser():
    from essaymark.analysis.analyser import shared_analyser

    return shared_analyser()


@pytest.fixture(scope="session")
def analyse(analyser):
    return cache(lambda text: analyser.analyse([text])[0])


@pytest.fixture(scope="session")
def encoder():
    from essaymark.analysis.pretrained.encoder import shared_encoder
    from essaymark.errors import UnavailableError

    try:
        return shared_encoder()
    except UnavailableError as error:
        pytest.skip(str(error))


def pytest_sessionfinish(session):
    skipped = session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped")
    if skipped and os.environ.get("ESSAYMARK_ALLOW_NO_SKIPS"):
        print(f"\n{len(skipped)} tests were skipped, and this run allows none.")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
