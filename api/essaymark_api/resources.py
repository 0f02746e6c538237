"""What the routes of one API process share."""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Concatenate, ParamSpec, TypeVar

import anyio
from fastapi import Request
from sqlalchemy import Connection

from essaymark.system.settings import Settings
from essaymark_api.limits import RateLimiter
from essaymark_api.observation import Metrics
from essaymark_api.waiting import Notices
from essaymark_store.broker import Broker
from essaymark_store.database import create_engine
from essaymark_store.review.comparison import Comparisons

CONNECTIONS = 20
UPLOADS_AT_ONCE = 4
"""Further uploads wait their turn, so that polls always find a connection."""
LOCK_TIMEOUT = "10s"

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")


class Waker(threading.Thread):
    """Wakes the workers from a thread, so that no request waits on Redis or fails with it."""

    def __init__(self, broker: Broker) -> None:
        super().__init__(name="waker", daemon=True)
        self._broker = broker
        self._wanted = threading.Event()
        self._stopping = False

    def wake(self) -> None:
        """Call it after the commit that queued essays."""
        self._wanted.set()

    def stop(self) -> None:
        self._stopping = True
        self._wanted.set()

    def run(self) -> None:
        while self._wanted.wait() and not self._stopping:
            self._wanted.clear()
            self._broker.wake(at_most=1)
        self._broker.close()


class Resources:
    def __init__(self, settings: Settings) -> None:
        database_url = settings.require("database_url")
        self.settings = settings
        self.engine = create_engine(
            database_url, connections=CONNECTIONS, lock_timeout=LOCK_TIMEOUT
        )
        self.broker = Broker(settings.require("redis_url"))
        self.waker = Waker(self.broker)
        self.notices = Notices(database_url)
        self.rate_limiter = RateLimiter(settings.rate_limit)
        self.comparisons = Comparisons(self.engine)
        self.metrics = Metrics()
        self.upload_turns = asyncio.Semaphore(UPLOADS_AT_ONCE)

    async def call(
        self,
        function: Callable[Concatenate[Connection, Arguments], Answer],
        /,
        *arguments: Arguments.args,
        **options: Arguments.kwargs,
    ) -> Answer:
        """Run a function of the store in a thread, as one transaction."""

        def transact() -> Answer:
            with self.engine.begin() as connection:
                return function(connection, *arguments, **options)

        return await anyio.to_thread.run_sync(transact)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with anyio.create_task_group() as background:
            background.start_soon(self.notices.listen)
            self.waker.start()
            yield
            background.cancel_scope.cancel()
        self.waker.stop()
        self.engine.dispose()


def resources_of(request: Request) -> Resources:
    return request.app.state.resources
