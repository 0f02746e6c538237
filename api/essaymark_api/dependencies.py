"""What the routes of one API process share."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Annotated, Concatenate, ParamSpec, TypeVar

import anyio
from fastapi import Depends, Request
from sqlalchemy import Connection

from essaymark.system.settings import Settings
from essaymark_api.metrics import Metrics
from essaymark_api.rate_limit import RateLimiter
from essaymark_api.waiting import Notices
from essaymark_api.waker import Waker
from essaymark_store.broker import Broker
from essaymark_store.database import create_engine
from essaymark_store.review.comparison import Comparisons

CONNECTIONS = 20
UPLOADS_AT_ONCE = 4
"""Further uploads wait their turn, so that polls always find a connection."""
LOCK_TIMEOUT = "10s"

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")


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


async def _resources(request: Request) -> Resources:
    return request.app.state.resources


Service = Annotated[Resources, Depends(_resources)]
