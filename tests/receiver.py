"""A webhook's receiver on loopback, for the benchmarks and the tests."""

import ssl
import threading
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from standardwebhooks import Webhook

Answer = int | bytes | None
"""A status, a whole reply, or None to drop the connection."""


class Inbox(ThreadingHTTPServer):
    """Checks each post with the specification's own library, and replies as `answer` says."""

    request_queue_size = 64

    def __init__(
        self,
        answer: Callable[[dict[str, Any]], Answer] = lambda event: 204,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"http://127.0.0.1:{self.server_port}/hook"
        self.answer, self.secret = answer, ""
        self.posts = self.connections = 0
        self.accepted: list[dict[str, Any]] = []

    @property
    def ids(self) -> set[str]:
        return {event["id"] for event in self.accepted}

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.shutdown()
        self.server_close()

    def verify_request(self, *request: object) -> bool:
        self.connections += 1
        return True


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: Inbox

    def handle(self) -> None:
        with suppress(ConnectionError):  # The soak kills senders.
            super().handle()

    def do_POST(self) -> None:
        inbox = self.server
        inbox.posts += 1
        body = self.rfile.read(int(self.headers["Content-Length"]))
        event = Webhook(inbox.secret).verify(body, dict(self.headers))
        assert event["id"] == self.headers["webhook-id"]
        answer = inbox.answer(event)
        if isinstance(answer, int):
            if answer < 300:
                inbox.accepted.append(event)
            answer = b"HTTP/1.1 %d Status\r\nContent-Length: 0\r\n\r\n" % answer
        self.close_connection = answer is None
        self.wfile.write(answer or b"")

    def log_message(self, *message: object) -> None:
        pass
