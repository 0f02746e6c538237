"""Request bodies: how large they may be, and reading the small ones."""

from http import HTTPStatus
from typing import Annotated, Any, TypeVar

import msgspec
from fastapi import Depends, HTTPException, Request
from msgspec import Meta
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from essaymark.errors import InputError

MAX_BODY_BYTES = 8 << 20

Text = Annotated[str, Meta(pattern=r"^[^\x00]*$")]
"""Postgres cannot store a NUL."""

Record = TypeVar("Record")


def allow(request: Request, most_bytes: int) -> None:
    """Raise this request's limit. Call it once the caller is known, before reading the body."""
    request.state.body_limit = most_bytes


def decode(body: bytes, kind: type[Record]) -> Record:
    try:
        return msgspec.json.decode(body, type=kind)
    except msgspec.ValidationError as error:
        raise InputError(f"The request's body cannot be used: {error}.") from error
    except (msgspec.DecodeError, UnicodeError) as error:
        raise InputError(
            f"The request's body is not JSON in UTF-8, or holds half of a surrogate pair ({error})."
        ) from error
    except RecursionError:
        raise InputError("The request's body is nested too deeply.") from None


def json_body(kind: type) -> Any:
    """A dependency that reads the body as `kind`. Put it after the one that checks the key."""

    async def read(request: Request) -> object:
        return decode(await request.body() or b"{}", kind)

    return Depends(read)


class BodyLimit:
    """Refuses a body by its declared length if it can, and otherwise as soon as it is too long."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        declared = int(Headers(scope=scope).get("content-length", 0))
        received = 0

        def check(size: int) -> None:
            limit = scope["state"].get("body_limit", MAX_BODY_BYTES)
            if size > limit:
                raise HTTPException(
                    HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
                    f"The request's body is over the limit of {limit:,} bytes for this route and "
                    "content type. Send it in parts.",
                )

        async def receive_within_limit() -> Message:
            nonlocal received
            check(declared)
            message = await receive()
            received += len(message.get("body", b""))
            check(received)
            return message

        return await self._app(scope, receive_within_limit, send)
