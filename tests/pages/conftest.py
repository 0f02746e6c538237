import socket
import threading

import httpx
import pytest
import uvicorn

from benchmarks.stack import until
from essaymark_api.app import create_app
from essaymark_store import keys
from essaymark_store.tenants import DEFAULT
from tests.review.programme import Programme


@pytest.fixture
def site(api_settings):
    """The address of a running API. Nothing is scored until the test calls `work`."""
    server = uvicorn.Server(uvicorn.Config(create_app(api_settings), log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread.start()
        until(lambda: server.started)
        yield address
        server.should_exit = True
        thread.join()


@pytest.fixture
def spring(site, call):
    headers = {"Authorization": f"Bearer {call(keys.create, DEFAULT, 'owner', 'admin')}"}
    with httpx.Client(base_url=site, headers=headers, trust_env=False, timeout=60) as api:
        yield Programme(api, call)


@pytest.fixture
def sign_in(site, page, call):
    """Signs in with a new key, by keyboard, on the way to `path`."""

    def with_role(role, path="/"):
        page.goto(site + path)
        page.get_by_label("API key").fill(call(keys.create, DEFAULT, f"{role}-1", role))
        page.keyboard.press("Enter")
        page.get_by_role("button", name="Sign out").wait_for()

    return with_role
