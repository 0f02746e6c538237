"""Delivering webhooks, in a side worker of threads."""

import threading
import time
from collections import deque
from contextlib import closing, suppress
from http import HTTPStatus

import msgspec
import structlog
from sqlalchemy import Engine

from essaymark.system import logs
from essaymark.system.settings import read_settings
from essaymark_store import events, receivers, webhooks
from essaymark_store.database import WORKER_SESSION, create_engine
from essaymark_store.receivers import Receiver, Reply
from essaymark_store.webhooks import DeliveryBatch
from essaymark_worker.supervision import logging_failure, serve

QUEUE = "webhooks"
TASK = "essaymark.deliver_events"

THREADS = 1000
"""Started as they are needed. A webhook takes one, so slow ones leave the rest theirs."""
SENDING_SECONDS = 3
"""No post starts later in a batch, so that it ends within its lease."""
CONNECTIONS = 8
SLOW_POST_SECONDS = 0.01
"""Events go in order on one connection, unless the first posts take longer than this each."""
TRIAL_POSTS = 25

log = structlog.get_logger()


def due_webhooks(engine: Engine) -> list[int]:
    """Publish the new events, and say which webhooks have something to be sent."""
    with engine.begin() as connection:
        tenant_ids = webhooks.tenants_with_news(connection)
    for tenant_id in tenant_ids:
        with logging_failure(), engine.begin() as connection:
            events.publish(connection, tenant_id)
    with engine.begin() as connection:
        return webhooks.due(connection)


def take_turn(engine: Engine, webhook_id: int, lease: str) -> int:
    """Send the webhook what is due, and return the number of events that it accepted."""
    accepted = 0
    while True:
        with engine.begin() as connection:
            batch = webhooks.claim(connection, webhook_id, lease)
        if batch is None:
            return accepted
        replies = _send(batch)
        with engine.begin() as connection:
            webhooks.settle(connection, batch, replies)
        errors = [reply.error for reply in replies.values() if reply.error]
        if errors:
            log.warning(
                "deliveries failed", webhook=webhook_id, events=len(errors), last=errors[-1]
            )
        accepted += len(replies) - len(errors)
        all_sent = len(replies) == len(batch.events) < webhooks.BATCH_EVENTS
        if all_sent or not replies:
            return accepted


def _send(batch: DeliveryBatch) -> dict[int, Reply]:
    unsent = deque(batch.events.items())
    replies: dict[int, Reply] = {}
    last_start = time.monotonic() + SENDING_SECONDS
    posting: dict[threading.Thread, Receiver] = {}

    def post_in_turn(receiver: Receiver) -> None:
        unanswered = 0
        with logging_failure(), closing(receiver), suppress(IndexError):
            while time.monotonic() < last_start:
                event_id, event = unsent.popleft()
                replies[event_id] = Reply(None, "no answer in time")
                replies[event_id] = reply = receiver.post(event.id, msgspec.json.encode(event))
                unanswered = 0 if reply.status else unanswered + 1
                told_to_stop = reply.retry_after or reply.status == HTTPStatus.GONE
                if told_to_stop or unanswered == webhooks.FAILURES_BEFORE_PAUSE:
                    unsent.clear()

    def open_connections(count: int) -> None:
        for _ in range(min(count, len(unsent))):
            receiver = Receiver(batch.url, batch.secret, public_only=batch.public)
            thread = threading.Thread(target=post_in_turn, args=[receiver], daemon=True)
            posting[thread] = receiver
            thread.start()

    def wait_until(deadline: float) -> None:
        for thread in posting:
            thread.join(max(deadline - time.monotonic(), 0))

    open_connections(1)
    wait_until(time.monotonic() + TRIAL_POSTS * SLOW_POST_SECONDS)
    if len(replies) < TRIAL_POSTS:
        open_connections(CONNECTIONS - 1)
    wait_until(last_start + receivers.REPLY_SECONDS)
    for thread, receiver in posting.items():
        if thread.is_alive():
            receiver.abort()
    wait_until(time.monotonic() + 1)
    return replies.copy()


def main() -> None:
    logs.configure()
    settings = read_settings()
    engine = create_engine(settings.require("database_url"), connections=4, **WORKER_SESSION)

    def deliver(webhook_id: int, lease: str) -> dict[str, int]:
        return {"events": take_turn(engine, webhook_id, lease)}

    serve(
        settings.require("redis_url"), QUEUE, TASK, deliver, lambda: due_webhooks(engine), THREADS
    )


if __name__ == "__main__":
    main()
