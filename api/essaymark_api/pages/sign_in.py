"""Signing in with a key, and out again."""

import re
import secrets
from http import HTTPStatus

from fastapi import Request, Response

from essaymark_api.dependencies import Service
from essaymark_api.pages.rendering import redirect
from essaymark_api.pages.routing import SIGN_IN_COOKIE, page_router, sign_in_page, with_cookie
from essaymark_api.pages.visits import (
    SESSION_COOKIE,
    TOKEN_FIELD,
    AnyVisit,
    check_token,
    form_fields,
)
from essaymark_store import keys, sessions
from essaymark_store.review import assignments

# Browsers read `//host` and `/\host` as another site.
_OUR_OWN_PAGE = re.compile(r"/[a-z][!-~]*")
_RATING = re.compile("/administrations/[^/]+/rate/")

router = page_router()


@router.get("/")
async def start(visit: AnyVisit) -> Response:
    return redirect("/review" if visit.key.role == "rater" else "/administrations")


@router.get("/sign-in")
async def show_sign_in(request: Request) -> Response:
    return sign_in_page(request, "/", HTTPStatus.OK)


@router.post("/sign-in")
async def sign_in(request: Request, service: Service) -> Response:
    form = dict(await form_fields(request))
    check_token(form.get(TOKEN_FIELD, ""), request.cookies.get(SIGN_IN_COOKIE, ""))
    then = form["next"] if _OUR_OWN_PAGE.fullmatch(form.get("next", "")) else "/"
    key = await service.call(keys.authenticate, form.get("key", "").strip())
    if key is None:
        return sign_in_page(request, then, problem="That key is unknown, or has been revoked.")
    token = secrets.token_urlsafe()
    await service.call(sessions.start, token, key)
    onward = redirect("/review" if key.role == "rater" and not _RATING.match(then) else then)
    return with_cookie(request, onward, SESSION_COOKIE, token)


@router.post("/sign-out")
async def sign_out(visit: AnyVisit) -> Response:
    await visit.form()
    await visit.call(assignments.stop, visit.key)
    await visit.call(sessions.end, visit.request.cookies.get(SESSION_COOKIE, ""))
    onward = redirect("/sign-in")
    onward.delete_cookie(SESSION_COOKIE)
    return onward
