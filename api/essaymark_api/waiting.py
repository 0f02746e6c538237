"""Holding a reply until an essay is final, on Postgres's notices rather than by polling."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

import psycopg

from essaymark.service.protocol import MAX_WAIT_SECONDS
from essaymark_store import results
from essaymark_store.database import connection_parameters

RECONNECT_SECONDS = 1
LOOK_ANYWAY_SECONDS = 5
"""Some connection poolers drop notices."""

Answer = TypeVar("Answer")


class Notices:
    def __init__(self, database_url: str) -> None:
        self._parameters = connection_parameters(database_url)
        self._inboxes: set[asyncio.Queue[range]] = set()

    async def listen(self) -> None:
        while True:
            # Not just a lost connection: during a failover, a standby refuses to LISTEN.
            with suppress(psycopg.Error):
                connecting = psycopg.AsyncConnection.connect(**self._parameters, autocommit=True)
                async with await connecting as connection:
                    await connection.execute(f"LISTEN {results.CHANNEL}")
                    self._deliver(results.EVERY_KEY)  # for whatever finished while we were away
                    async for notice in connection.notifies():
                        self._deliver(results.announced(notice.payload))
            await asyncio.sleep(RECONNECT_SECONDS)

    async def wait(
        self, seconds: float, look: Callable[[], Awaitable[tuple[Answer, int | None]]]
    ) -> Answer:
        """Repeat `look`, which gives an answer and the key of an essay that it still waits for."""
        clock = asyncio.get_running_loop().time
        deadline = clock() + min(seconds, MAX_WAIT_SECONDS)
        # The inbox opens before the first look, so that no notice falls between the two.
        inbox: asyncio.Queue[range] = asyncio.Queue()
        self._inboxes.add(inbox)
        try:
            while True:
                answer, pending = await look()
                if pending is None or clock() >= deadline:
                    return answer
                with suppress(TimeoutError):
                    async with asyncio.timeout_at(min(deadline, clock() + LOOK_ANYWAY_SECONDS)):
                        while pending not in await inbox.get():
                            pass
        finally:
            self._inboxes.remove(inbox)

    def _deliver(self, essay_keys: range) -> None:
        for inbox in self._inboxes:
            inbox.put_nowait(essay_keys)
