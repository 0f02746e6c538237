"""Prometheus metrics. Those of the queue are read from Postgres, so any API process has them."""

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
        self._essays = Gauge(
            "essaymark_essays", "Essays in current runs.", ["status"], registry=registry
        )
        self._depth = Gauge(
            "essaymark_queue_depth", "Essays waiting for a worker.", registry=registry
        )
        self._oldest = Gauge(
            "essaymark_oldest_waiting_seconds",
            "Age of the oldest essay that is waiting for a worker.",
            registry=registry,
        )
        self._redis = Gauge("essaymark_redis_up", "1 if Redis answers.", registry=registry)

    def render(self, backlog: Backlog, redis_answers: bool) -> bytes:
        for status, count in backlog.counts.items():
            self._essays.labels(status).set(count)
        self._depth.set(backlog.counts["queued"])
        self._oldest.set(backlog.oldest_waiting_seconds)
        self._redis.set(redis_answers)
        return generate_latest(self._registry)
