"""What becomes of a page that fails: its form comes back as it was sent, or a page says why."""

import asyncio
import secrets
from collections.abc import Callable, Coroutine, Mapping
from contextlib import suppress
from http import HTTPStatus
from typing import Any

import httpx
import msgspec
from fastapi import Request, Response
from fastapi.routing import APIRoute
from sqlalchemy.exc import SQLAlchemyError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from essaymark.errors import AccessError, ChoiceError, EssaymarkError
from essaymark_api import problems
from essaymark_api.bodies import FORM, media_type
from essaymark_api.endpoints import Router
from essaymark_api.pages import forms
from essaymark_api.pages.forms import Refusal, SentForm
from essaymark_api.pages.rendering import HEADERS, REFUSAL, redirect, render, with_cookie
from essaymark_api.pages.visits import Answered, identify
from essaymark_api.parameters import FieldError

HOME = "/administrations/{name:segment}"
SIGN_IN_COOKIE = "essaymark_sign_in"
"""Ties the sign-in form to a browser that has no session yet."""
NOT_SAVED = (
    "Your session had ended, so nothing was saved yet. Sign in to go back to your form. If you "
    "joined by a link, open a new one in another tab, and then reload this page."
)


def page_router(prefix: str = "") -> Router:
    return Router(prefix=prefix, route_class=_PageRoute, include_in_schema=False)


def sign_in_page(
    request: Request,
    then: str,
    code: int = HTTPStatus.UNAUTHORIZED,
    problem: str | None = None,
    unsent: str = "",
) -> Response:
    """`unsent` is a form that found its session ended, as JSON."""
    secret = request.cookies.get(SIGN_IN_COOKIE) or secrets.token_urlsafe()
    page = render(request, "sign_in.html", code, secret, next=then, problem=problem, unsent=unsent)
    if code == HTTPStatus.UNAUTHORIZED:
        page.headers["WWW-Authenticate"] = "Bearer"
    return with_cookie(request, page, SIGN_IN_COOKIE, secret)


async def form_again(request: Request, refusal: Refusal, headers: Mapping[str, str]) -> Response:
    """The page that the form was on, as it is now, with what was entered and why it was refused."""
    if refusal.form.page and refusal.status < HTTPStatus.TOO_MANY_REQUESTS:
        address = str(request.base_url).rstrip("/") + refusal.form.page
        before = REFUSAL.set(refusal)
        try:
            transport = httpx.ASGITransport(request.app)
            page = await transport.handle_async_request(
                httpx.Request("GET", address, headers=headers)
            )
        finally:
            REFUSAL.reset(before)
        if page.is_success and page.headers.get("content-type", "").startswith("text/html"):
            alert = render(request, "alert.html", problem=refusal.message).body
            html = (await page.aread()).decode()
            if refilled := forms.refill(html, refusal, bytes(alert).decode()):
                return Response(refilled, refusal.status, HEADERS, "text/html")
    return await _problem_page(request, refusal.status, refusal.message, refusal.form)


class _PageRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def answer(request: Request) -> Response:
            try:
                if request.method == "POST" and _is_from_elsewhere(request):
                    raise AccessError("That form came from another site.")
                return await handle(request)
            except Answered as early:
                return early.reply
            except Exception as error:
                return await _failed(request, error)

        async def answer_repeats_too(request: Request) -> Response:
            request.state.reply = reply = asyncio.Future[Response]()
            try:
                reply.set_result(await answer(request))
                return reply.result()
            finally:
                reply.cancel()

        return answer_repeats_too


def _is_from_elsewhere(request: Request) -> bool:
    # A server on another port of this host can set our cookies, so tokens alone would not do.
    return request.headers.get("sec-fetch-site", "same-origin") not in ("same-origin", "none")


async def _failed(request: Request, error: Exception) -> Response:
    problem, headers = problems.describe(error)
    detail = problem.detail.replace("this request_id", f"{problem.request_id}")
    form = await _sent_form(request)
    if problem.status == HTTPStatus.UNAUTHORIZED:
        if request.method == "GET":
            return sign_in_page(request, forms.address_of(request))
        if not (form and form.page) or form.action == "/sign-out":
            return sign_in_page(request, "/")
        unsent = msgspec.json.encode(form).decode()
        return sign_in_page(request, form.page, problem=NOT_SAVED, unsent=unsent)
    if form:
        field = error.option if isinstance(error, ChoiceError | FieldError) else None
        refusal = Refusal(form, problem.status, detail, field)
        who = {k: v for k, v in request.headers.items() if k in ("cookie", "authorization")}
        page = await form_again(request, refusal, who)
    else:
        page = await _problem_page(request, problem.status, detail)
    if "Retry-After" in headers:
        page.headers["Retry-After"] = headers["Retry-After"]
    return page


async def _sent_form(request: Request) -> SentForm | None:
    """As much as can be had of it, though the page may have failed before it read any."""
    if request.method != "POST" or _is_from_elsewhere(request) or request.url.path == "/sign-in":
        return None
    if not hasattr(request.state, "form"):
        with suppress(HTTPException, EssaymarkError, ClientDisconnect, RuntimeError):
            await forms.read_form(request, files=False)
    unread = SentForm.of(request, (), has_file=media_type(request) == FORM)
    return getattr(request.state, "form", unread)


async def _problem_page(
    request: Request, status: int, detail: str, sent: SentForm | None = None
) -> Response:
    if not hasattr(request.state, "visit") and status < HTTPStatus.INTERNAL_SERVER_ERROR:
        with suppress(SQLAlchemyError, EssaymarkError):
            await identify(request)
    context: dict[str, Any] = {"status": status, "detail": detail, "sent": sent}
    if visit := getattr(request.state, "visit", None):
        return visit.page("problem.html", status, **context)
    return render(request, "problem.html", status, **context)


async def handle_error(request: Request, error: Exception) -> Response:
    """Shows a browser a page where no page's route replied, as for an address with a typo."""
    # Some HTTP libraries ask for HTML by default, but programs send a key.
    if "text/html" not in request.headers.get("accept", "") or "authorization" in request.headers:
        return problems.reply(error)
    problem, _ = problems.describe(error)
    above = forms.address_of(request).partition("?")[0].rpartition("/")[0]
    if problem.status == HTTPStatus.METHOD_NOT_ALLOWED and not above.startswith("/v1"):
        return redirect(above if forms.OUR_OWN_PAGE.fullmatch(above) else "/")  # A form's address.
    detail = problem.detail
    if problem.status == HTTPStatus.UNAUTHORIZED:
        detail = f"This address is for programs. {detail}"
    elif problem.detail == HTTPStatus.NOT_FOUND.phrase:
        detail = "There is no page at this address."
    return await _problem_page(request, problem.status, detail)
