"""The guard is tested with a stand-in resolver, and nothing is connected to but loopback."""

import ssl
import subprocess

import pytest

from essaymark.errors import InputError
from essaymark_store import receivers
from essaymark_store.receivers import Receiver, Reply
from tests.receiver import Inbox

SECRET = receivers.new_secret()


def post(inbox, url=None, times=1, public_only=False):
    inbox.secret = SECRET
    receiver = Receiver(url or inbox.url, SECRET, public_only=public_only)
    try:
        return [receiver.post("1", b'{"id": "1"}') for _ in range(times)][-1]
    finally:
        receiver.close()


def test_only_global_unicast_addresses_are_public():
    others = """0.0.0.0 127.0.0.1 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 192.0.0.8
        198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 fe80::1 fe80::1%eth0 fc00::1 fec0::1
        ff0e::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 2002:a00:1:: 2001::1"""
    assert not list(filter(receivers.is_public, others.split()))
    assert all(map(receivers.is_public, ["11.0.0.1", "2a00::1", "64:ff9b::11.0.0.1"]))


@pytest.mark.parametrize(
    "url",
    [
        *("sis.example.org", "ftp://a.example/", "https://", "https://a.example:0/"),
        *("https://a.example:70000/", "https://me:pw@a.example/", "https://a.example/#x"),
        *("https://a.example/\r\nX: 1", "https://a b/", "https://a..example/", "https://[::1"),
        *("https://\ud800/", "https://a%2e.example/", "https://a.example/" + "x" * 500),
    ],
    ids=lambda url: ascii(url[:30]),
)
def test_a_url_that_could_not_be_posted_to_is_refused(url):
    with pytest.raises(InputError):
        receivers.parse(url)


@pytest.fixture
def secure_inbox(tmp_path, monkeypatch):
    """A receiver with a certificate for sis.example, which we trust."""
    key, certificate = tmp_path / "key", tmp_path / "certificate"
    command = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=sis"
    names = ("-addext", "subjectAltName=DNS:sis.example", "-keyout", key, "-out", certificate)
    subprocess.run([*command.split(), *names], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    receivers._tls.cache_clear()
    with Inbox(tls=context) as inbox:
        yield inbox
    receivers._tls.cache_clear()


def test_the_address_that_was_checked_is_the_one_connected_to(secure_inbox, monkeypatch):
    answers = iter([["127.0.0.1"], ["127.0.0.2"], ["127.0.0.1", "127.0.0.2"]])
    monkeypatch.setattr(receivers, "resolve", lambda host: next(answers))
    monkeypatch.setattr(receivers, "is_public", lambda address: address == "127.0.0.1")
    url = f"https://sis.example:{secure_inbox.server_port}/"
    assert post(secure_inbox, url, times=3, public_only=True) == Reply(204)
    for _ in range(2):
        assert "public" in post(secure_inbox, url, public_only=True).error
    assert (secure_inbox.posts, secure_inbox.connections) == (3, 1)


def test_a_certificate_for_another_name_is_refused(secure_inbox, hosts):
    hosts["other.example"] = ["127.0.0.1"]
    reply = post(secure_inbox, f"https://other.example:{secure_inbox.server_port}/")
    assert "certificate was refused: Hostname mismatch" in reply.error
    assert secure_inbox.posts == 0


def test_no_redirect_or_proxy_is_followed(hosts, monkeypatch):
    with Inbox() as other:
        moved = f"HTTP/1.1 307 Moved\r\nLocation: {other.url}\r\nContent-Length: 0\r\n\r\n".encode()
        monkeypatch.setenv("http_proxy", other.url)
        with Inbox(lambda event: moved) as inbox:
            assert post(inbox) == Reply(307, "HTTP 307: redirects are not followed")
    assert other.connections == 0


OK = b"HTTP/1.1 200 OK\r\n"


@pytest.mark.parametrize(
    ("answer", "expected", "connections"),
    [
        (OK + b"Content-Length: 2\r\n\r\nok", Reply(200), 1),
        (OK + b"Transfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\n\r\n", Reply(200), 1),
        (OK + b"Connection: close\r\n\r\n", Reply(200), 2),
        (OK + b"Content-Length: 9999999999\r\n\r\n" + b"x" * 70_000, Reply(200), 2),
        (b"HTTP/1.0 429 Secret\r\nRetry-After: 7\r\n\r\nsecret", Reply(429, "HTTP 429", 7), 2),
        (b"secret banner\r\n", Reply(None, "the reply was not HTTP"), 2),
        (None, Reply(None, "the connection was closed with no reply"), 2),
    ],
    ids=["short", "chunked", "closing", "endless", "busy", "not HTTP", "dropped"],
)
def test_a_reply_is_judged_by_its_status_and_never_quoted(hosts, answer, expected, connections):
    with Inbox(lambda event: answer) as inbox:
        assert post(inbox, times=2) == expected
    assert inbox.connections == connections
