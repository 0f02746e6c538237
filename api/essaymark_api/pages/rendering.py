"""From a template to a reply, with the headers that confine a page."""

import hashlib
import hmac
import math
import secrets
from contextvars import ContextVar
from http import HTTPStatus
from pathlib import Path
from typing import Literal
from urllib.parse import quote, unquote, urlencode, urlsplit

import jinja2
from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from markupsafe import Markup

from essaymark import reports
from essaymark.errors import NotFoundError, counted
from essaymark.records.prompts import level_name
from essaymark.records.results import glossary
from essaymark.reports import charts
from essaymark.service.review.documents import Distribution
from essaymark.service.review.final_scores import plain
from essaymark.service.review.overview import by_shift
from essaymark_api import paths
from essaymark_api.endpoints import Router
from essaymark_api.exports import attachment
from essaymark_api.pages.forms import Refusal, address_of
from essaymark_api.pages.prompt_form import key_of
from essaymark_api.pages.wording import for_a_page

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    # Essays must not stay behind on a shared computer, nor their IDs travel to other sites.
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
}
DONE_COOKIE = "essaymark_done"
MAX_DONE_BYTES = 1000
"""A cookie holds 4,096, and escaping may treble them."""
REFUSAL: ContextVar[Refusal | None] = ContextVar("refusal", default=None)

Tone = Literal["good", "info", "warn"]

_STATIC = Path(__file__).parent / "static"
_ASSETS = {
    "style.css": (reports.stylesheet() + (_STATIC / "pages.css").read_text("utf-8"), "text/css"),
    "icon.svg": ((_STATIC / "icon.svg").read_text("utf-8"), "image/svg+xml"),
    **{js.name: (js.read_text("utf-8"), "text/javascript") for js in sorted(_STATIC.glob("*.js"))},
}
_ASSETS_VERSION = hashlib.sha256(repr(_ASSETS).encode()).hexdigest()[:12]

router = Router(include_in_schema=False)


@router.get("/assets/{name}")
async def get_asset(name: str) -> Response:
    """It needs no key, since the sign-in page uses these too."""
    if name not in _ASSETS:
        raise NotFoundError(f"There is no asset {name!r}.")
    content, media_type = _ASSETS[name]
    headers = {"Cache-Control": "max-age=31536000, immutable"}
    return Response(content, headers=headers, media_type=media_type)


def asset(name: str) -> str:
    """Its address, which changes with its content, so that browsers may keep it for good."""
    return f"/assets/{name}?v={_ASSETS_VERSION}"


def render(
    request: Request, template: str, code: int = HTTPStatus.OK, secret: str = "", **context: object
) -> HTMLResponse:
    def query(**changes: object) -> str:
        """This page's query with some values changed; None removes one."""
        kept = [pair for pair in request.query_params.multi_items() if pair[0] not in changes]
        return "?" + urlencode([*kept, *(pair for pair in changes.items() if pair[1] is not None)])

    # Reload and Back must not send a form again, so its reply takes the address of the form's page.
    refusal, here, instead = REFUSAL.get(), address_of(request), None
    if request.method == "POST":
        form = getattr(request.state, "form", None)
        here = instead = (form and form.page) or "/"
    done = _said_before(request, secret)
    shared = {
        "key": None,
        "problem": None,
        "done": done,
        "path": urlsplit(here).path,
        "query": query,
        "asked": {name: value for name, value in request.query_params.items() if name != "page"},
        "shown_at": here if refusal else instead,
        "is_unsent": bool(refusal) or code >= HTTPStatus.BAD_REQUEST or template == "confirm.html",
        "token": {"token": form_token(secret), "once": secrets.token_hex(16), "page": here},
    }
    page = _environment.get_template(template).render(shared | context)
    reply = HTMLResponse(page.encode(errors="replace"), code, HEADERS)
    if done:
        reply.delete_cookie(DONE_COOKIE)
    return reply


def warm_up() -> None:
    """Or each page's first visitor would wait for its templates to compile."""
    glossary()
    for environment in (_environment, reports.standalone_environment()):
        for name in environment.list_templates(["html"]):
            environment.get_template(name)


def form_token(secret: str, subject: str = "form") -> str:
    """Only a page served to the holder of the cookie can show this, and it does not reveal it."""
    return hmac.new(secret.encode(), subject.encode(), "sha256").hexdigest()


def say_next(request: Request, onward: Response, secret: str, tone: Tone, message: str) -> Response:
    """Sealed, so that no other server can put its words on a page, and for that page alone."""
    said = quote(f"{tone} {message}".encode(errors="replace")[:MAX_DONE_BYTES], safe="")
    seal = form_token(secret, f"{unquote(urlsplit(onward.headers['location']).path)} {said}")
    return with_cookie(request, onward, DONE_COOKIE, f"{seal}:{said}", max_age=60)


def _said_before(request: Request, secret: str) -> list[str] | None:
    seal, _, said = request.cookies.get(DONE_COOKIE, "").partition(":")
    expected = form_token(secret, f"{unquote(urlsplit(address_of(request)).path)} {said}")
    if secret and hmac.compare_digest(seal.encode(), expected.encode()):
        return unquote(said, errors="ignore").split(" ", 1)
    return None


def with_cookie(
    request: Request, response: Response, name: str, value: str, max_age: int | None = None
) -> Response:
    secure = request.url.scheme == "https"
    response.set_cookie(name, value, max_age, httponly=True, samesite="lax", secure=secure)
    return response


def redirect(to: str) -> RedirectResponse:
    return RedirectResponse(to, HTTPStatus.SEE_OTHER)


def standalone(page: str, name: str) -> HTMLResponse:
    return HTMLResponse(page, headers=attachment(name))


def address(administration: str, *steps: str) -> str:
    """Of an administration's page, or of one below it."""
    return "/".join(("/administrations", *(paths.encode(s) for s in (administration, *steps) if s)))


def _duration(seconds: float) -> str:
    if seconds < 90:
        return counted(math.ceil(seconds), "second")
    if seconds < 90 * 60:
        return counted(round(seconds / 60), "minute")
    return counted(round(seconds / 3600), "hour")


def _distribution_chart(distribution: Distribution) -> Markup:
    points = list(distribution.scores)
    series = [
        charts.Series(name, [100 * counts.get(point, 0) / total for point in points])
        for name, counts in (
            ("These essays", distribution.scores),
            ("Training essays", distribution.training_scores),
        )
        if (total := sum(counts.values()))
    ]
    spoken = "; ".join(
        f"{point}: {count:,}" for point, count in distribution.scores.items() if count
    )
    return charts.bar_chart(
        points, series, f"Essays at each score. {spoken}.", x_label="Score", y_label="% of essays"
    )


_environment = reports.environment(jinja2.FileSystemLoader(Path(__file__).parent / "templates"))
_environment.globals.update(
    address=address,
    asset=asset,
    stylesheet_url=asset("style.css"),
    level_name=level_name,
    zip=zip,
    prompt_key=key_of,
)
_environment.filters.update(
    for_a_page=for_a_page,
    plain=plain,
    segment=paths.encode,
    duration=_duration,
    by_shift=by_shift,
    distribution_chart=_distribution_chart,
)
