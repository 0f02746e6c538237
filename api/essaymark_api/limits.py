"""How often a key may ask, and how large a body may be."""

import math
import threading
import time
from http import HTTPStatus

from fastapi import HTTPException, Request
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from essaymark.service.protocol import Key

BURST_SECONDS = 60
MAX_BODY_BYTES = 8 << 20


class RateLimiter:
    """Each key's allowance of requests: a minute's worth at once, refilled evenly."""

    def __init__(self, per_minute: int) -> None:
        self._per_minute = per_minute
        self._paid_until: dict[int, float] = {}
        self._lock = threading.Lock()

    def spend(self, key: Key) -> None:
        with self._lock:
            now = time.monotonic()
            owed = max(self._paid_until.get(key.id, now) - now, 0) + 60 / self._per_minute
            if owed <= BURST_SECONDS:
                self._paid_until[key.id] = now + owed
                return
        raise HTTPException(
            HTTPStatus.TOO_MANY_REQUESTS,
            f"Key {key.name!r} may make {self._per_minute:,} requests a minute. Send essays in "
            "batches and poll with ?wait=, or raise ESSAYMARK_RATE_LIMIT.",
            {"Retry-After": str(math.ceil(owed - BURST_SECONDS))},
        )


def allow(request: Request, most_bytes: int) -> None:
    """Raise this request's limit. Call it once the caller is known, before reading the body."""
    request.state.body_limit = most_bytes


class BodyLimit:
    """Refuses a body by its declared length if it can, and otherwise as soon as it is too long."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        declared = int(Headers(scope=scope).get("content-length", 0))
        received = 0

        def check(size: int) -> None:
            limit = scope["state"].get("body_limit", MAX_BODY_BYTES)
            if size > limit:
                raise HTTPException(
                    HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
                    f"The request's body is over the limit of {limit:,} bytes for this route and "
                    "content type. Send it in parts.",
                )

        async def receive_within_limit() -> Message:
            nonlocal received
            check(declared)
            message = await receive()
            received += len(message.get("body", b""))
            check(received)
            return message

        return await self._app(scope, receive_within_limit, send)
