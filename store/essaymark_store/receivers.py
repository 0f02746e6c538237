"""The far end of a webhook: which addresses are public, and signed posts to one."""

import hmac
import secrets
import socket
import ssl
import time
from base64 import b64decode, b64encode
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPResponse
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import httpx
from msgspec import Struct

from essaymark import __version__
from essaymark.errors import InputError

SECRET_PREFIX = "whsec_"
MAX_URL_CHARACTERS = 500
CONNECT_SECONDS = 5
REPLY_SECONDS = 15
ADDRESSES_TRIED = 3

_UNICAST_V6 = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# Some versions of Python call these global: protocol assignments, 6to4 and documentation.
_NEVER_PUBLIC = tuple(map(ip_network, ("192.0.0.0/24", "2002::/16", "3fff::/20")))


class Reply(Struct, frozen=True, gc=False):
    status: int | None
    """None if the receiver did not answer."""
    error: str | None = None
    """In our words alone, or a webhook would be a way to read from other servers."""
    retry_after: int = 0


def parse(url: str) -> httpx.URL:
    if len(url) > MAX_URL_CHARACTERS:
        raise InputError(f"A webhook's URL may have {MAX_URL_CHARACTERS} characters.")
    try:
        parsed = httpx.URL(url)
        parsed.raw_host.decode().encode("idna")
        usable = parsed.host and parsed.scheme in ("http", "https") and url.split() == [url]
    except (httpx.InvalidURL, UnicodeError):
        usable = False
    if not usable or b"%" in parsed.raw_host or not 0 < _port(parsed) < 2**16:
        raise InputError("A webhook needs a URL such as https://sis.example.org/essaymark.")
    if parsed.userinfo or parsed.fragment:
        raise InputError(
            "A webhook's URL can have no user name, password or #fragment. "
            "The receiver knows a delivery by its signature."
        )
    return parsed


def resolve(host: str) -> list[str]:
    return [str(found[4][0]) for found in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


def is_public(address: str) -> bool:
    ip = ip_address(address)
    if ip in _NAT64:
        ip = IPv4Address(ip.packed[-4:])
    if isinstance(ip, IPv6Address) and ip not in _UNICAST_V6:
        return False
    return ip.is_global and not ip.is_multicast and not any(ip in net for net in _NEVER_PUBLIC)


def is_public_https(url: httpx.URL) -> bool:
    """As of now. A name can be pointed elsewhere, so each connection checks again."""
    with suppress(OSError):
        return url.scheme == "https" and all(map(is_public, resolve(url.raw_host.decode())))
    return False


def new_secret() -> str:
    return SECRET_PREFIX + b64encode(secrets.token_bytes(32)).decode()


class Receiver(HTTPConnection):
    """A kept-alive connection that posts by the Standard Webhooks specification.

    This is `http.client` because it follows no redirect, uses no proxy, lets the address that was
    checked be the one connected to, and takes a fraction of httpx's time for each post.
    """

    def __init__(self, url: str, secret: str, *, public_only: bool) -> None:
        self._url = parse(url)
        self._key = b64decode(secret.removeprefix(SECRET_PREFIX))
        self._public_only = public_only
        self._socket: socket.socket | None = None
        self._aborted = False
        self.default_port = 443 if self._url.scheme == "https" else 80
        super().__init__(self._url.raw_host.decode(), _port(self._url))

    def post(self, message_id: str, body: bytes) -> Reply:
        timestamp = str(int(time.time()))
        signed = hmac.digest(self._key, f"{message_id}.{timestamp}.".encode() + body, "sha256")
        headers = {
            "Content-Type": "application/json",
            "User-Agent": f"essaymark/{__version__}",
            "webhook-id": message_id,
            "webhook-timestamp": timestamp,
            "webhook-signature": f"v1,{b64encode(signed).decode()}",
        }
        try:
            self.request("POST", self._url.raw_path.decode(), body, headers)
            response = self.getresponse()
        except (OSError, HTTPException) as error:
            self.close()
            return Reply(None, _cause(TimeoutError() if self._aborted else error))
        with response:
            if not _skip_body(response):
                self.close()
        return _reply(response)

    def connect(self) -> None:
        addresses = resolve(self.host)
        if self._public_only and not all(map(is_public, addresses)):
            raise PermissionError(0, "the name no longer leads to public addresses alone")
        self.sock = _first_to_answer(addresses[:ADDRESSES_TRIED], self.port)
        self.sock.settimeout(REPLY_SECONDS)
        self.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if self._url.scheme == "https":
            self.sock = _tls().wrap_socket(self.sock, server_hostname=self.host)
        self._socket = self.sock
        if self._aborted:
            raise TimeoutError

    def abort(self) -> None:
        """From another thread. A timeout alone would not stop a reply that comes byte by byte."""
        self._aborted = True
        if self._socket:
            with suppress(OSError):
                socket.socket.shutdown(self._socket, socket.SHUT_RDWR)


def _port(url: httpx.URL) -> int:
    return url.port if url.port is not None else 443 if url.scheme == "https" else 80


def _first_to_answer(addresses: Iterable[str], port: int) -> socket.socket:
    *earlier, last = addresses
    for address in earlier:
        with suppress(OSError):
            return socket.create_connection((address, port), CONNECT_SECONDS)
    return socket.create_connection((last, port), CONNECT_SECONDS)


@cache
def _tls() -> ssl.SSLContext:
    return httpx.create_ssl_context()


def _skip_body(response: HTTPResponse) -> bool:
    """Whether it was short enough to be read to its end, so that the connection can be kept."""
    with suppress(OSError, HTTPException, ValueError):
        for _ in range(0 if response.will_close else 4):
            if not response.read1(1 << 14):
                return True
    return False


def _reply(response: HTTPResponse) -> Reply:
    status = response.status
    if HTTPStatus.OK <= status < HTTPStatus.MULTIPLE_CHOICES:
        return Reply(status)
    if HTTPStatus.MULTIPLE_CHOICES <= status < HTTPStatus.BAD_REQUEST:
        return Reply(status, f"HTTP {status}: redirects are not followed")
    asked = response.getheader("Retry-After", "").strip()[:9]
    return Reply(status, f"HTTP {status}", int(asked) if asked.isdecimal() else 0)


def _cause(error: Exception) -> str:
    match error:
        case TimeoutError():
            return "no answer in time"
        case socket.gaierror():
            return "the name could not be looked up"
        case ssl.SSLCertVerificationError():
            return f"its certificate was refused: {error.verify_message}"
        case ssl.SSLError():
            return f"TLS failed: {error.reason}"
        case OSError():
            return (error.strerror or "the connection was closed with no reply").lower()
    return "the reply was not HTTP"
