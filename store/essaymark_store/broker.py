"""Waking the workers. A wake-up carries nothing, so one that is lost or repeated does no harm.

Redis also notes the leases that Postgres let down, since Postgres may be unable to note anything.
"""

from contextlib import suppress
from typing import Any

import redis
import structlog
from celery import Celery, signals
from kombu.exceptions import KombuError

from essaymark.errors import InputError, UnavailableError

SCORING_QUEUE = "scoring"
SCORE_TASK = "essaymark.score_batch"

SPARE_WAKE_UPS = 2
"""Each woken process that finds more waiting tops the queue up again, so all soon join in."""

EXCUSE_SECONDS = 7 * 86_400

REDIS_FAULTS = (redis.RedisError, KombuError, OSError)
REDIS_TIMEOUT_SECONDS = 5
_TIMEOUTS: dict[str, Any] = {
    "socket_timeout": REDIS_TIMEOUT_SECONDS,
    "socket_connect_timeout": REDIS_TIMEOUT_SECONDS,
}

log = structlog.get_logger()


def check_url(redis_url: str) -> None:
    # The library's own message could repeat part of the password.
    with suppress(ValueError):
        if redis_url.startswith(("redis://", "rediss://")):
            redis.ConnectionPool.from_url(redis_url)
            return
    raise InputError("The Redis URL is not of the form redis://:password@host:port/0.")


def server_version(redis_url: str) -> str:
    """Raises if Redis cannot be reached, or refuses us."""
    check_url(redis_url)
    try:
        with redis.Redis.from_url(redis_url, retry=None, **_TIMEOUTS) as client:
            details: Any = client.info("server")
    except redis.RedisError as error:
        raise UnavailableError(f"Redis cannot be used: {error}") from error
    return str(details["redis_version"])


@signals.setup_logging.connect
def _keep_our_logging(**details: Any) -> None:
    """A Celery worker leaves logging alone if anything listens to this."""


def create_app(redis_url: str) -> Celery:
    check_url(redis_url)
    app = Celery("essaymark", broker=redis_url)
    app.conf.update(
        # Unlike `broker`, these two do not yield to another program's CELERY_BROKER_URL.
        broker_read_url=redis_url,
        broker_write_url=redis_url,
        # Left to itself, Celery accepts any certificate.
        broker_use_ssl=redis_url.startswith("rediss://") and {"ssl_cert_reqs": "required"},
        broker_transport_options={**_TIMEOUTS, "socket_keepalive": True},
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        broker_channel_error_retry=True,
        task_default_queue=SCORING_QUEUE,
        task_ignore_result=True,
        worker_prefetch_multiplier=1,
        worker_send_task_events=True,
        worker_hijack_root_logger=False,
    )
    return app


class Broker:
    def __init__(self, redis_url: str) -> None:
        self.app = create_app(redis_url)
        self._redis = redis.Redis.from_url(redis_url, retry=None, **_TIMEOUTS)

    def send(self, task: str, *arguments: int, queue: str = SCORING_QUEUE) -> None:
        self.app.send_task(task, arguments, queue=queue, ignore_result=True, retry=False)

    def wake(self, at_most: int = SPARE_WAKE_UPS) -> None:
        """Call it after the commit. It never raises: the sweeper makes up for a failure."""
        try:
            waiting: Any = self._redis.llen(SCORING_QUEUE)
            for _ in range(min(at_most, SPARE_WAKE_UPS - waiting)):
                self.send(SCORE_TASK)
        except REDIS_FAULTS as error:
            log.warning("workers not woken", cause=str(error))

    def excuse(self, lease: str) -> None:
        """Note that its essays were scored, and only an outage keeps them from being stored."""
        with suppress(*REDIS_FAULTS):
            self._redis.set(f"essaymark-excused-{lease}", 1, ex=EXCUSE_SECONDS)

    def is_excused(self, lease: str) -> bool:
        with suppress(*REDIS_FAULTS):
            return bool(self._redis.exists(f"essaymark-excused-{lease}"))
        return False

    def answers(self) -> bool:
        try:
            return bool(self._redis.ping())
        except redis.RedisError:
            return False

    def close(self) -> None:
        self.app.close()
        self._redis.close()
