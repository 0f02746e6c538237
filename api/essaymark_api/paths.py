"""IDs and names in URLs, whatever they hold.

Servers decode `%2F` before routing, which would make the ID `a/history` into another route. So
slashes and percent signs stay encoded until a `{name:segment}` parameter has been matched.
"""

from collections.abc import Awaitable, Callable
from urllib.parse import quote, unquote

from fastapi import Request, Response
from starlette.convertors import Convertor, register_url_convertor
from starlette.types import ASGIApp, Receive, Scope, Send

from essaymark.errors import InputError


def encode(name: str) -> str:
    # Clients drop "." and ".." from a path.
    return quote(name, safe="") if name.strip(".") else name.replace(".", "%2E")


class _Segment(Convertor[str]):
    regex = "[^/]+"

    def convert(self, value: str) -> str:
        return unquote(value)

    def to_string(self, value: str) -> str:
        return encode(value)


class _Rest(_Segment):
    """Takes bare slashes too, so that `/v1/essays/a/b` finds the essay `a/b`."""

    regex = "(?s:.+)"


register_url_convertor("segment", _Segment())
register_url_convertor("rest", _Rest())


class EncodedPaths:
    def __init__(
        self, app: ASGIApp, refuse: Callable[[Request, Exception], Awaitable[Response]]
    ) -> None:
        self._app, self._refuse = app, refuse

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] == "http":
            steps = map(unquote, scope["raw_path"].partition(b"?")[0].split(b"/"))
            scope["path"] = "/".join(s.replace("%", "%25").replace("/", "%2F") for s in steps)
            if "\0" in scope["path"] or b"%00" in scope["query_string"]:
                app = await self._refuse(Request(scope), InputError("The URL holds a NUL (%00)."))
        await app(scope, receive, send)
