"""Requests that are tried again when that is safe, and failures as our own exceptions."""

import logging
import random
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, Self, TypeVar
from urllib.parse import quote

import httpx
import msgspec

from essaymark import __version__, errors
from essaymark.service.protocol import MAX_WAIT_SECONDS, Problem

FIRST_CONTACT_SECONDS = 4
"""A service that has never answered is more likely misnamed than restarting, so give up sooner."""
FIRST_PAUSE_SECONDS = 0.1
LONGEST_PAUSE_SECONDS = 3
TIMEOUT = httpx.Timeout(MAX_WAIT_SECONDS + 540, connect=10)

_LOOPBACK_HOSTS = ("127.0.0.1", "::1", "localhost")
_NOT_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)
_NOT_DONE = (429, 503)
_PERHAPS_DONE = (502, 504)
_ERRORS = {
    400: errors.InputError,
    401: errors.AccessError,
    403: errors.AccessError,
    404: errors.NotFoundError,
    409: errors.ConflictError,
    413: errors.TooLargeError,
    415: errors.InputError,
    422: errors.InputError,
}

Reply = TypeVar("Reply")

logger = logging.getLogger("essaymark.client")


@contextmanager
def _refusing_broken_text() -> Iterator[None]:
    try:
        yield
    except UnicodeEncodeError:
        raise errors.InputError("A name or ID holds bytes that are not UTF-8 text.") from None


def segment(name: str) -> str:
    """A name or ID as one step of a path, whatever it holds."""
    if not name:
        raise errors.InputError("A name or ID cannot be empty.")
    with _refusing_broken_text():
        return quote(name, safe="").replace(".", "%2E")


def administration_path(name: str) -> str:
    return f"/v1/administrations/{segment(name)}"


def essay_path(essay_id: str) -> str:
    return f"/v1/essays/{segment(essay_id)}"


class Transport:
    def __init__(self, url: str, api_key: str, retry_seconds: float) -> None:
        try:
            address = httpx.URL(url)
        except httpx.InvalidURL as error:
            raise errors.InputError(f"{url!r} is not a URL: {error}") from error
        if address.scheme not in ("http", "https") or not address.host:
            raise errors.InputError(f"{url!r} is not a URL such as https://essays.example.org.")
        api_key = api_key.strip()
        if not (api_key and api_key.isascii() and api_key.isprintable()):
            raise errors.AccessError("The API key is empty or holds characters that no key has.")
        self.url = url.rstrip("/")
        self._retry_seconds = retry_seconds
        self._has_answered = False
        headers = {"Authorization": f"Bearer {api_key}", "User-Agent": f"essaymark/{__version__}"}
        try:
            self._http = httpx.Client(
                base_url=address,
                headers=headers,
                timeout=TIMEOUT,
                # Naming a transport keeps essays bound for this machine away from an HTTP_PROXY.
                transport=httpx.HTTPTransport() if address.host in _LOOPBACK_HOSTS else None,
            )
        except (ValueError, httpx.InvalidURL):
            # The library's own message could repeat the proxy's password.
            raise errors.InputError(
                "HTTPS_PROXY, HTTP_PROXY, ALL_PROXY or NO_PROXY cannot be used. A proxy is a URL "
                "that starts with http://, https://, socks5:// or socks5h://."
            ) from None
        except OSError as error:
            raise errors.InputError(f"SSL_CERT_FILE cannot be used: {error}") from error

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def request(
        self,
        method: str,
        path: str,
        *,
        params: Mapping[str, Any] | None = None,
        json: object = None,
        repeatable: bool = False,
        stream: bool = False,
        **body: Any,
    ) -> httpx.Response:
        """The successful reply from any route. `body` may be httpx's `content`, `data` or `files`.

        A request that the service may already have acted on is sent again only if it is a GET or
        is marked `repeatable`. The caller closes a reply that it asked to `stream`.
        """
        query = {name: value for name, value in (params or {}).items() if value is not None}
        with _refusing_broken_text():
            if json is not None:
                headers = {"Content-Type": "application/json"}
                body = {"content": msgspec.json.encode(json), "headers": headers}
            request = self._http.build_request(method, path, params=query, **body)
        repeatable = repeatable or method == "GET"
        pause, first_failure = FIRST_PAUSE_SECONDS, None
        while True:
            try:
                response = self._http.send(request, stream=stream)
                self._has_answered = True
                if response.is_success:
                    return response
                response.read()
            except httpx.RequestError as error:
                problem = f"The service at {self.url} is not answering: {error or repr(error)}"
                may_retry, asked_pause = repeatable or isinstance(error, _NOT_SENT), 0.0
            else:
                status, problem = response.status_code, self._problem(response)
                if status in _ERRORS:
                    raise _ERRORS[status](problem)
                may_retry = status in _NOT_DONE or (repeatable and status in _PERHAPS_DONE)
                asked_pause = _retry_after(response)

            delay = max(asked_pause, pause * random.uniform(0.5, 1))
            patience = self._retry_seconds
            if not self._has_answered:
                patience = min(patience, FIRST_CONTACT_SECONDS)
            failing_for = time.monotonic() - first_failure if first_failure else 0
            if not may_retry or failing_for + delay > patience:
                raise errors.UnavailableError(problem)
            if first_failure is None:
                first_failure = time.monotonic()
                if self._has_answered:
                    logger.warning("%s (trying again for up to %g seconds)", problem, patience)
            time.sleep(delay)
            pause = min(2 * pause, LONGEST_PAUSE_SECONDS)

    def call(self, kind: type[Reply], method: str, path: str, **options: Any) -> Reply:
        try:
            return msgspec.json.decode(self.request(method, path, **options).content, type=kind)
        except msgspec.DecodeError as error:
            raise errors.UnavailableError(
                f"The reply from {self.url} is not one that this essaymark knows: {error}"
            ) from error

    def pages(self, kind: type[Reply], path: str, params: dict[str, Any]) -> Iterator[Reply]:
        while True:
            page: Any = self.call(kind, "GET", path, params=params)
            yield page
            if page.next_cursor is None:
                return
            params = {**params, "cursor": page.next_cursor}

    def lines(self, path: str, params: dict[str, Any]) -> Iterator[bytes]:
        """The lines of a streamed export."""
        with closing(self.request("GET", path, params=params, stream=True)) as response:
            rest = b""
            try:
                # Not httpx's iter_lines, which also breaks at characters that JSON leaves bare.
                for chunk in response.iter_bytes():
                    *lines, rest = (rest + chunk).split(b"\n")
                    yield from lines
            except httpx.RequestError as error:
                raise errors.UnavailableError(f"The export was cut off: {error}") from error

    def _problem(self, response: httpx.Response) -> str:
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode(response.content, type=Problem).detail
        moved = f", to {response.headers['location']}" if response.has_redirect_location else ""
        return f"{self.url} replied {response.status_code} {response.reason_phrase}{moved}."


def _retry_after(response: httpx.Response) -> float:
    """The header's seconds, which it gives as a number or as a date."""
    value = response.headers.get("Retry-After", "")
    if value.isdecimal():
        return float(value)
    with suppress(ValueError, TypeError):
        return (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds()
    return 0
