"""Prometheus metrics. Those of the queue are read from Postgres, so any API process has them."""

import time
from collections.abc import Iterator, Sequence
from functools import partial

from msgspec.structs import asdict
from prometheus_client import CollectorRegistry, Gauge, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from essaymark.service.protocol import Webhook
from essaymark_store.status import Backlog

LATENCY_BUCKETS = (0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 60)

_WEBHOOK_METRICS: dict[str, tuple[type[CounterMetricFamily | GaugeMetricFamily], str]] = {
    "delivered": (CounterMetricFamily, "Events that the receiver accepted."),
    "failed_attempts": (CounterMetricFamily, "Posts that failed."),
    "waiting": (GaugeMetricFamily, "Events still to be delivered."),
    "given_up": (GaugeMetricFamily, "Events that failed for a day."),
    "oldest_waiting_seconds": (GaugeMetricFamily, "Age of the oldest event still to be delivered."),
}


class Metrics:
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
