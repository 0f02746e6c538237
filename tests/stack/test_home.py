import os

import pytest

from essaymark.system.settings import Settings
from essaymark_cli.stack.home import Home, Service


@pytest.fixture
def home(tmp_path):
    return Home(Settings(home=tmp_path))


def service():
    urls = dict.fromkeys(("url", "flower_url", "database_url", "redis_url"), "")
    return Service(**urls, api_key="key", pids={}, supervisor_pid=os.getpid(), on_demand=False)


def test_only_one_supervisor_can_claim_a_home(home):
    with home.claim():
        assert home.claim() is None


def test_the_file_that_a_killed_stack_left_is_not_believed(home):
    with home.claim():
        home.publish(service())
        assert home.running_service() == service()
    assert home.running_service() is None
    with home.claim():
        assert home.running_service() is None
