"""Retries, against a small server that replies from a script."""

import os
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import unquote

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from essaymark import Client, errors
from essaymark.service.client.transport import segment
from essaymark_cli.stack.ports import free_port

HANG_UP = None


class Scripted(BaseHTTPRequestHandler):
    def reply(self):
        self.server.times.append(time.monotonic())
        if (step := self.server.script.pop(0)) is not HANG_UP:
            status, headers = step
            self.send_response(status)
            for name, value in {**headers, "Content-Length": "0"}.items():
                self.send_header(name, value)
            self.end_headers()

    do_GET = do_POST = reply


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), Scripted) as running:
        running.times = []
        running.client = Client(f"http://127.0.0.1:{running.server_port}", "key", retry_seconds=5)
        threading.Thread(target=running.serve_forever, args=[0.01]).start()
        yield running
        running.shutdown()


@pytest.mark.parametrize("status", [429, 503])
def test_a_refusal_is_retried_no_sooner_than_retry_after(server, status):
    server.script = [(status, {"Retry-After": "1"}), (200, {})]
    assert server.client.request("POST", "/").status_code == 200
    assert server.times[1] - server.times[0] >= 1


@pytest.mark.parametrize("value", ["3600", "Fri, 01 Jan 2100 00:00:00 GMT"])
def test_a_retry_after_past_our_patience_is_an_error_at_once(server, value):
    server.script = [(503, {"Retry-After": value})]
    with pytest.raises(errors.UnavailableError, match="503"):
        server.client.request("GET", "/")
    assert len(server.times) == 1


@pytest.mark.parametrize("doubt", [HANG_UP, (502, {})])
def test_a_request_that_may_have_been_done_is_repeated_only_if_that_is_harmless(server, doubt):
    server.script = [doubt, (200, {}), doubt]
    assert server.client.request("POST", "/", repeatable=True).status_code == 200
    with pytest.raises(errors.UnavailableError):
        server.client.rescore("spring")
    assert len(server.times) == 3


def test_a_redirect_is_reported_and_not_followed(server):
    server.script = [(308, {"Location": "/elsewhere"})]
    with pytest.raises(errors.UnavailableError, match="/elsewhere"):
        server.client.status("spring")


def test_a_reply_from_another_program_is_an_error_of_ours(server):
    server.script = [(200, {})]
    with pytest.raises(errors.UnavailableError, match="not one that this essaymark knows"):
        server.client.status("spring")


def test_a_proxy_setting_does_not_divert_a_local_service(server, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{free_port()}")
    server.script = [(200, {})]
    assert Client(server.client.url, "key", retry_seconds=0).request("GET", "/").is_success


@pytest.mark.parametrize(
    "url", ["localhost:8000", "ftp://localhost", "http://", "http://localhost:port"]
)
def test_a_malformed_url_is_refused(url):
    with pytest.raises(errors.InputError, match="is not a URL"):
        Client(url, "key")


def test_a_name_that_is_not_text_is_refused_before_anything_is_sent(server):
    broken = b"\xff".decode(errors="surrogateescape")
    for call in (
        lambda: server.client.status(broken),
        lambda: server.client.result("a", broken),
        lambda: server.client.add_key(broken, "client"),
    ):
        with pytest.raises(errors.InputError, match="not UTF-8"):
            call()
    assert not server.times


@given(st.sampled_from([".", "..", "a/../b"]) | st.text(min_size=1))
def test_any_id_stays_one_step_of_a_path(essay_id):
    path = httpx.URL(f"http://localhost/v1/{segment(essay_id)}/history").raw_path.decode()
    assert [unquote(step) for step in path.split("/")] == ["", "v1", essay_id, "history"]


@pytest.fixture
def no_proxies(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


def test_a_socks_proxy_is_used_for_other_machines_alone(server, no_proxies, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as proxy, ThreadPoolExecutor() as background:
        monkeypatch.setenv("ALL_PROXY", f"socks5h://127.0.0.1:{proxy.getsockname()[1]}")
        server.script = [(200, {})]
        assert Client(server.client.url, "key").request("GET", "/").status_code == 200

        remote = Client("https://essays.invalid", "key", retry_seconds=0)
        asking = background.submit(remote.request, "GET", "/")
        proxy.settimeout(30)
        with proxy.accept()[0] as connection:
            assert connection.recv(100)[0] == 5
            connection.sendall(b"\x05\xff")  # No acceptable way to sign in.
        with pytest.raises(errors.UnavailableError):
            asking.result()


@pytest.mark.parametrize(
    ("variable", "value"),
    [("ALL_PROXY", "socks4://me:hidden@127.0.0.1:1"), ("SSL_CERT_FILE", "/no/such/file")],
)
def test_an_unusable_network_setting_is_named(no_proxies, monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)
    with pytest.raises(errors.InputError, match=variable) as refusal:
        Client("https://essays.invalid", "key")
    assert "hidden" not in str(refusal.value)
