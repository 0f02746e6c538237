"""Every error as an RFC 9457 problem document."""

import errno
from collections.abc import Mapping
from http import HTTPStatus

import msgspec
import structlog
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from essaymark import errors
from essaymark.service.protocol import Problem
from essaymark_store.database import first_line, outage

MEDIA_TYPE = "application/problem+json"
RETRY_SECONDS = 2
MAX_DETAIL_CHARACTERS = 5000

_STATUS_OF: dict[type, HTTPStatus] = {
    errors.TooLargeError: HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    errors.NotFoundError: HTTPStatus.NOT_FOUND,
    errors.ConflictError: HTTPStatus.CONFLICT,
    errors.AccessError: HTTPStatus.FORBIDDEN,
    errors.UnavailableError: HTTPStatus.SERVICE_UNAVAILABLE,
    errors.EssaymarkError: HTTPStatus.UNPROCESSABLE_ENTITY,
}

log = structlog.get_logger()


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    if status == HTTPStatus.SERVICE_UNAVAILABLE:
        headers = {"Retry-After": str(RETRY_SECONDS)}
    document = Problem(
        type="about:blank",
        title=HTTPStatus(status).phrase,
        status=int(status),
        detail=detail[:MAX_DETAIL_CHARACTERS].encode(errors="replace").decode(),
        request_id=structlog.contextvars.get_contextvars().get("request_id"),
    )
    return Response(msgspec.json.encode(document), status, headers, MEDIA_TYPE)


def status_of(error: errors.EssaymarkError) -> HTTPStatus:
    return next(_STATUS_OF[kind] for kind in type(error).__mro__ if kind in _STATUS_OF)


def unexpected(error: Exception) -> Response:
    """The reply to an error that is not the caller's."""
    if cause := outage(error):
        log.warning("database unavailable", cause=first_line(cause))
        return problem(
            HTTPStatus.SERVICE_UNAVAILABLE,
            "The database is down, full or busy. Send the request again shortly.",
        )
    log.error("request failed", exc_info=error)
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return problem(
            HTTPStatus.SERVICE_UNAVAILABLE, "The server's disk is full. Nothing was stored."
        )
    return problem(
        HTTPStatus.INTERNAL_SERVER_ERROR, "The fault is ours; the log has it under this request_id."
    )


def install(app: FastAPI) -> None:
    @app.exception_handler(errors.EssaymarkError)
    async def ours(request: Request, error: errors.EssaymarkError) -> Response:
        return problem(status_of(error), str(error))

    @app.exception_handler(HTTPException)
    async def refused(request: Request, error: HTTPException) -> Response:
        return problem(error.status_code, error.detail, error.headers)

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        faults = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
        return problem(HTTPStatus.UNPROCESSABLE_ENTITY, "; ".join(faults))

    @app.exception_handler(ClientDisconnect)
    async def cut_off(request: Request, error: ClientDisconnect) -> Response:
        return problem(HTTPStatus.BAD_REQUEST, "The request was cut off. Nothing was stored.")
