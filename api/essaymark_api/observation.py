"""An ID, a line in the log and a timing for every request."""

import re
import time
import uuid
from http import HTTPMethod, HTTPStatus

import structlog
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from essaymark_api import problems
from essaymark_api.metrics import Metrics

HEADER = "X-Request-ID"
UNLOGGED_WHEN_WELL = ("/healthz", "/readyz", "/metrics")
LOGGED_FROM_PATH = ("name",)
"""Never an essay's ID, which can be a student's name and would outlast `delete`."""
MAX_LOGGED_CHARACTERS = 200

_USABLE_ID = re.compile(r"[\w.:-]{1,100}", re.ASCII)

log = structlog.get_logger()


class RequestLog:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        given = Headers(scope=scope).get(HEADER, "")
        request_id = given if _USABLE_ID.fullmatch(given) else uuid.uuid4().hex
        scope.setdefault("state", {})["logged"] = {}
        started, status = time.perf_counter(), 0

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                headers = MutableHeaders(scope=message)
                headers[HEADER] = request_id
                headers["X-Content-Type-Options"] = "nosniff"
            await send(message)

        with structlog.contextvars.bound_contextvars(request_id=request_id):
            try:
                await self._app(scope, receive, send_with_id)
            except Exception as error:
                if status:
                    raise  # The server cuts the connection, so the client knows the reply is short.
                await problems.reply(error)(scope, receive, send_with_id)
            finally:
                self._record(scope, status, time.perf_counter() - started)
        return None

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        # Patterns rather than paths, or callers could make up metrics without end.
        route = getattr(scope.get("route"), "path_format", "other")
        method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
        self._metrics.requests.labels(method, route, status).observe(seconds)
        if status == HTTPStatus.OK and route in UNLOGGED_WHEN_WELL:
            return
        given = scope.get("path_params", {})
        named = {
            key: given[key][:MAX_LOGGED_CHARACTERS] for key in LOGGED_FROM_PATH if key in given
        }
        fields = {"method": method, "route": route, "status": status, **named}
        log.info("request", **fields | scope["state"]["logged"], ms=round(1000 * seconds, 1))
