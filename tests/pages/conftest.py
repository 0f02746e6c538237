import socket
import threading

import httpx
import pytest
import turbohtml
import uvicorn
from fastapi.testclient import TestClient

from essaymark_api.app import create_app
from essaymark_store import keys
from essaymark_store.tenants import DEFAULT
from tests.real_stack import until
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


class Tab:
    """A browser without scripts: it opens pages, and sends their forms as they stand."""

    def __init__(self, app, secret):
        self.http, self.secret = TestClient(app, headers={"Accept": "text/html"}), secret
        self.open("/").press("Sign in", key=secret)

    def open(self, address):
        return self._show(self.http.get(address))

    def press(self, label, file=None, **typed):
        (button,) = [each for each in self.page.select("button") if each.text.strip() == label]
        form = button.closest("form")
        fields = dict(form.form_data())
        fields |= {button.attr("name"): button.attr("value")} if button.attr("name") else {}
        self.request = {
            "url": button.attr("formaction") or form.attr("action"),
            "data": {k: v for k, v in (fields | typed).items() if v is not None},
            "files": file and {"file": file},
        }
        return self.send_again()

    def send_again(self):
        return self._show(self.http.post(**self.request))

    def text(self, selector="main"):
        return " ".join(" ".join(each.text for each in self.page.select(selector)).split())

    def value(self, name):
        return self.page.select_one(f"main [name='{name}']").field_value

    def _show(self, reply):
        assert reply.headers["content-type"].startswith("text/html")
        self.reply, self.status, self.page = reply, reply.status_code, turbohtml.parse(reply.text)
        return self


@pytest.fixture
def tab(api, call):
    return Tab(api.app, call(keys.create, DEFAULT, "head", "admin"))


@pytest.fixture
def programme(api, call):
    return Programme(api, call)
