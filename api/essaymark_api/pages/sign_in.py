"""Signing in with a key or a rater's link, and out again."""

import re
import secrets
from http import HTTPStatus

from fastapi import Request, Response
from msgspec.structs import replace

from essaymark.errors import AccessError
from essaymark_api import bodies
from essaymark_api.pages.forms import OUR_OWN_PAGE, Refusal, SentForm, read_form
from essaymark_api.pages.rendering import form_token, redirect, render, with_cookie
from essaymark_api.pages.routing import SIGN_IN_COOKIE, form_again, page_router, sign_in_page
from essaymark_api.pages.visits import SESSION_COOKIE, AnyVisit, check_token, identify
from essaymark_api.resources import resources_of
from essaymark_store import keys, sessions
from essaymark_store.review import assignments

SEND_AGAIN = "Your session had ended, so this form was not sent. Check it, and send it again."

_RATING = re.compile("/administrations/[^/]+/rate/")

router = page_router()


@router.get("/")
async def start(visit: AnyVisit) -> Response:
    return redirect("/review" if visit.key.role == "rater" else "/administrations")


@router.get("/sign-in")
async def show_sign_in(request: Request) -> Response:
    return sign_in_page(request, "/", HTTPStatus.OK)


@router.post("/sign-in")
async def sign_in(request: Request) -> Response:
    sent = await read_form(request)
    form = sent.entered
    then = form["next"] if OUR_OWN_PAGE.fullmatch(form.get("next", "")) else "/"
    unsent = form.get("unsent", "")
    try:
        check_token(sent, request.cookies.get(SIGN_IN_COOKIE, ""))
    except AccessError:
        expired = "That page had expired. Sign in again."
        return sign_in_page(request, then, HTTPStatus.FORBIDDEN, expired, unsent)
    key = await resources_of(request).call(keys.authenticate, form.get("key", "").strip())
    if key is None:
        unknown = "That key is unknown, or has been revoked."
        return sign_in_page(request, then, problem=unknown, unsent=unsent)
    token = secrets.token_urlsafe()
    await resources_of(request).call(sessions.start, token, key)
    onward: Response = redirect(
        "/review" if key.role == "rater" and not _RATING.match(then) else then
    )
    if unsent:
        earlier = replace(bodies.decode(unsent.encode(), SentForm), page=then)
        refusal = Refusal(earlier, HTTPStatus.OK, SEND_AGAIN)
        onward = await form_again(request, refusal, {"cookie": f"{SESSION_COOKIE}={token}"})
    return with_cookie(request, onward, SESSION_COOKIE, token)


@router.get("/join")
async def show_invitation(request: Request) -> Response:
    """It uses nothing up, since mail scanners open links. The secret has not even been sent."""
    return await _join_page(request)


@router.post("/join")
async def join(request: Request) -> Response:
    sent, browser = await read_form(request), request.cookies.get(SIGN_IN_COOKIE, "")
    secret, stays = sent.entered.get("link", "").strip().rpartition("#")[2], "stay" in sent.entered
    # The same for both halves of a double click, of which only one finds the link unused.
    token = form_token(browser, f"join {secret}")
    lifetime = sessions.REMEMBERED_LIFETIME if stays else sessions.LIFETIME
    try:
        check_token(sent, browser)
    except AccessError:
        return await _join_page(request, "That page had expired. Open your link again.")
    try:
        await resources_of(request).call(sessions.join, secret, token, lifetime)
    except AccessError as error:
        return await _join_page(request, str(error))
    max_age = int(lifetime.total_seconds()) if stays else None
    return with_cookie(request, redirect("/review"), SESSION_COOKIE, token, max_age)


async def _join_page(request: Request, problem: str | None = None) -> Response:
    browser = request.cookies.get(SIGN_IN_COOKIE) or secrets.token_urlsafe()
    visit, days = await identify(request), sessions.REMEMBERED_LIFETIME.days
    code = HTTPStatus.FORBIDDEN if problem else HTTPStatus.OK
    page = render(
        request,
        "join.html",
        code,
        browser,
        problem=problem,
        signed_in=visit and visit.key,
        days=days,
    )
    return with_cookie(request, page, SIGN_IN_COOKIE, browser)


@router.post("/sign-out")
async def sign_out(visit: AnyVisit) -> Response:
    await visit.form()
    await visit.call(assignments.stop, visit.key)
    await visit.call(sessions.end, visit.request.cookies.get(SESSION_COOKIE, ""))
    onward = redirect("/sign-in")
    onward.delete_cookie(SESSION_COOKIE)
    return onward
