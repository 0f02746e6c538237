"""Prometheus metrics. Those of the queue are read from Postgres, so any API process has them."""

from functools import partial

from prometheus_client import CollectorRegistry, Gauge, Histogram, ProcessCollector, generate_latest

from essaymark_store.status import Backlog

LATENCY_BUCKETS = (0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 60)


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

    def render(self, backlog: Backlog, redis_answers: bool, with_process: bool) -> bytes:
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
        process = generate_latest(self._registry) if with_process else b""
        return process + generate_latest(registry)
