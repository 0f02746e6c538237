"""Each key's allowance of requests: a minute's worth at once, refilled evenly."""

import math
import threading
import time
from http import HTTPStatus

from fastapi import HTTPException

from essaymark.service.protocol import Key

BURST_SECONDS = 60


class RateLimiter:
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
