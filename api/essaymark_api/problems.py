"""Every error as an RFC 9457 problem document."""

import errno
from collections.abc import Mapping
from http import HTTPStatus

import msgspec
import structlog
from fastapi import Response
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from essaymark import errors
from essaymark.service.protocol import Problem
from essaymark_store.database import first_line, outage

MEDIA_TYPE = "application/problem+json"
RETRY_SECONDS = 2
MAX_DETAIL_CHARACTERS = 5000
EXPECTED = (errors.EssaymarkError, HTTPException, ClientDisconnect)

_STATUS_OF: dict[type, HTTPStatus] = {
    errors.TooLargeError: HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    errors.NotFoundError: HTTPStatus.NOT_FOUND,
    errors.ConflictError: HTTPStatus.CONFLICT,
    errors.AccessError: HTTPStatus.FORBIDDEN,
    errors.UnavailableError: HTTPStatus.SERVICE_UNAVAILABLE,
    errors.EssaymarkError: HTTPStatus.UNPROCESSABLE_ENTITY,
}

log = structlog.get_logger()


def reply(error: Exception) -> Response:
    problem, headers = describe(error)
    return Response(msgspec.json.encode(problem), problem.status, headers, MEDIA_TYPE)


def describe(error: Exception) -> tuple[Problem, Mapping[str, str]]:
    """With the headers of its reply. An error that is not the caller's is logged."""
    status, detail = _status_and_detail(error)
    headers = error.headers if isinstance(error, HTTPException) else None
    if status == HTTPStatus.SERVICE_UNAVAILABLE:
        headers = {"Retry-After": str(RETRY_SECONDS)}
    problem = Problem(
        type="about:blank",
        title=HTTPStatus(status).phrase,
        status=int(status),
        detail=detail[:MAX_DETAIL_CHARACTERS].encode(errors="replace").decode(),
        request_id=structlog.contextvars.get_contextvars().get("request_id"),
    )
    return problem, headers or {}


def status_of(error: errors.EssaymarkError) -> HTTPStatus:
    return next(_STATUS_OF[kind] for kind in type(error).__mro__ if kind in _STATUS_OF)


def _status_and_detail(error: Exception) -> tuple[int, str]:
    if isinstance(error, errors.EssaymarkError):
        return status_of(error), str(error)
    if isinstance(error, HTTPException):
        return error.status_code, error.detail
    if isinstance(error, ClientDisconnect):
        return HTTPStatus.BAD_REQUEST, "The request was cut off. Nothing was stored."
    if cause := outage(error):
        log.warning("database unavailable", cause=first_line(cause))
        busy = "The database is down, full or busy. Send the request again shortly."
        return HTTPStatus.SERVICE_UNAVAILABLE, busy
    log.error("request failed", exc_info=error)
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return HTTPStatus.SERVICE_UNAVAILABLE, "The server's disk is full. Nothing was stored."
    ours = "The fault is ours; the log has it under this request_id."
    return HTTPStatus.INTERNAL_SERVER_ERROR, ours
