"""What operators see: each request's ID and line in the log, and Prometheus metrics."""

import re
import time
import uuid
from collections.abc import Iterator, Sequence
from functools import partial
from http import HTTPMethod, HTTPStatus

import structlog
from msgspec.structs import asdict
from prometheus_client import CollectorRegistry, Gauge, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from essaymark.service.protocol import Webhook
from essaymark_api import problems
from essaymark_store.status import Backlog

HEADER = "X-Request-ID"
UNLOGGED_WHEN_WELL = ("/healthz", "/readyz", "/metrics")
LOGGED_FROM_PATH = ("name",)
"""Never an essay's ID, which can be a student's name and would outlast `delete`."""
MAX_LOGGED_CHARACTERS = 200
LATENCY_BUCKETS = (0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 60)

_WEBHOOK_METRICS: dict[str, tuple[type[CounterMetricFamily | GaugeMetricFamily], str]] = {
    "delivered": (CounterMetricFamily, "Events that the receiver accepted."),
    "failed_attempts": (CounterMetricFamily, "Posts that failed."),
    "waiting": (GaugeMetricFamily, "Events still to be delivered."),
    "given_up": (GaugeMetricFamily, "Events that failed for a day."),
    "oldest_waiting_seconds": (GaugeMetricFamily, "Age of the oldest event still to be delivered."),
}
_USABLE_ID = re.compile(r"[\w.:-]{1,100}", re.ASCII)

log = structlog.get_logger()


class Metrics:
    """Those of the queue are read from Postgres, so any API process has them."""

    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Histogram(
            "essaymark_http_request_seconds",
            "Time to answer a request, any ?wait included.",
            ["method", "route", "status"],
            buckets=LATENCY_BUCKETS,
            registry=registry,
        )

    def render(
        self, backlog: Backlog, webhooks: Sequence[Webhook], redis_answers: bool, with_process: bool
    ) -> bytes:
        """`with_process` adds this process's own figures, which count every tenant's requests."""
        registry = CollectorRegistry()  # The reply's own, since two tenants may ask at once.
        gauge = partial(Gauge, registry=registry)
        essays = gauge("essaymark_essays", "Essays in current runs.", ["status"])
        for status, count in backlog.counts.items():
            essays.labels(status).set(count)
        gauge("essaymark_queue_depth", "Essays waiting for a worker.").set(backlog.counts["queued"])
        gauge(
            "essaymark_oldest_waiting_seconds",
            "Age of the oldest essay that is waiting for a worker.",
        ).set(backlog.oldest_waiting_seconds)
        gauge("essaymark_redis_up", "1 if Redis answers.").set(redis_answers)
        registry.register(_Deliveries(webhooks))
        process = generate_latest(self._registry) if with_process else b""
        return process + generate_latest(registry)


class _Deliveries(Collector):
    """Counted in Postgres, so they outlast any process."""

    def __init__(self, webhooks: Sequence[Webhook]) -> None:
        self._webhooks = webhooks

    def collect(self) -> Iterator[Metric]:
        for name, (kind, meaning) in _WEBHOOK_METRICS.items():
            metric = kind(f"essaymark_webhook_{name}", meaning, labels=["tenant", "webhook"])
            for webhook in self._webhooks:
                since = webhook.waiting_since
                age = time.time() - since.timestamp() if since else 0
                figures = {**asdict(webhook), "oldest_waiting_seconds": age}
                metric.add_metric([webhook.tenant, str(webhook.id)], figures[name])
            yield metric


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
