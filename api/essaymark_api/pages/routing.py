"""What every page's route does: it refuses forms from other sites, and shows errors as pages."""

import secrets
from collections.abc import Awaitable, Callable, Coroutine
from http import HTTPStatus
from typing import Any, TypeVar

import msgspec
from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute

from essaymark.errors import AccessError
from essaymark.protocol import Problem
from essaymark_api import problems
from essaymark_api.pages.rendering import render
from essaymark_api.pages.visits import form_token

SIGN_IN_COOKIE = "essaymark_sign_in"
"""Ties the sign-in form to a browser that has no session yet."""
NOT_SAVED = "Your session had ended, so nothing was saved yet. Sign in to go back to your choices."

Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])
Resume = Callable[[Request], Awaitable[str]]

_RESUMED_AT: dict[Callable[..., Any], Resume] = {}


def resumed_at(resume: Resume) -> Callable[[Endpoint], Endpoint]:
    """Gives the address at which a form is taken up again, if it finds its session ended."""

    def register(endpoint: Endpoint) -> Endpoint:
        _RESUMED_AT[endpoint] = resume
        return endpoint

    return register


def page_router() -> APIRouter:
    return APIRouter(route_class=_PageRoute)


def sign_in_page(
    request: Request, then: str, code: int = HTTPStatus.UNAUTHORIZED, problem: str | None = None
) -> Response:
    secret = request.cookies.get(SIGN_IN_COOKIE) or secrets.token_urlsafe()
    page = render(
        request, "sign_in.html", code, next=then, token=form_token(secret), problem=problem
    )
    if code == HTTPStatus.UNAUTHORIZED:
        page.headers["WWW-Authenticate"] = "Bearer"
    return with_cookie(request, page, SIGN_IN_COOKIE, secret)


def with_cookie(request: Request, response: Response, name: str, value: str) -> Response:
    secure = request.url.scheme == "https"
    response.set_cookie(name, value, httponly=True, samesite="lax", secure=secure)
    return response


class _PageRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_as_page(request: Request) -> Response:
            try:
                _check_origin(request)
                return await handle(request)
            except Exception as error:
                reply = await _problem_reply(request, error)
                resume = _RESUMED_AT.get(self.endpoint)
                if resume and reply.status_code == HTTPStatus.UNAUTHORIZED:
                    return sign_in_page(request, await resume(request), problem=NOT_SAVED)
                return _as_page(request, reply)

        return handle_as_page


def _check_origin(request: Request) -> None:
    # A server on another port of this host can set our cookies, so tokens alone would not do.
    source = request.headers.get("sec-fetch-site", "same-origin")
    if request.method == "POST" and source not in ("same-origin", "none"):
        raise AccessError("That form came from another site.")


async def _problem_reply(request: Request, error: Exception) -> Response:
    """What a JSON route would have replied."""
    for kind in type(error).__mro__:
        if handler := request.app.exception_handlers.get(kind):
            return await handler(request, error)
    return problems.unexpected(error)


def _as_page(request: Request, reply: Response) -> Response:
    if reply.status_code == HTTPStatus.UNAUTHORIZED:
        asked = request.scope["raw_path"].decode("latin-1")
        asked += f"?{request.url.query}" if request.url.query else ""
        return sign_in_page(request, asked if request.method == "GET" else "/")
    problem = msgspec.json.decode(reply.body, type=Problem)
    page = render(
        request, "problem.html", problem.status, title=problem.title, detail=problem.detail
    )
    if "Retry-After" in reply.headers:
        page.headers["Retry-After"] = reply.headers["Retry-After"]
    return page
