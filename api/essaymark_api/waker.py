"""Waking the workers from a thread, so that no request waits on Redis or fails with it."""

import threading

from essaymark_store.broker import Broker


class Waker(threading.Thread):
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
