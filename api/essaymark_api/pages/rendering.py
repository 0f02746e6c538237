"""From a template to a reply, with the headers that confine a page."""

import math
from http import HTTPStatus
from pathlib import Path
from urllib.parse import urlencode

import jinja2
from fastapi import Request
from fastapi.responses import HTMLResponse, RedirectResponse
from markupsafe import Markup

from essaymark import reports
from essaymark.prompts import level_name
from essaymark.reports import charts
from essaymark.reports.formatting import counted
from essaymark.review.documents import Distribution
from essaymark.review.final_scores import plain
from essaymark.review.overview import by_shift
from essaymark_api import paths
from essaymark_api.exports import attachment
from essaymark_api.pages.assets import asset

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    # Essays must not stay behind on a shared computer, nor their IDs travel to other sites.
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
}
# Named in the address by `?done=`, so that no link can put its own words on a page.
CONFIRMATIONS = {
    "uploaded": "The file was accepted.",
    "updated": "Those essays were here already. Their other columns are updated.",
    "duplicate": "Everything in that file was here already.",
    "policy": "The policy is saved. The history below says what that moved and freed.",
    "given": "The essays are given.",
    "none-free": "Nothing is free: other raters hold what is left, or it needs a different rater.",
    "resending": "Whatever the webhook is owed is being sent again.",
    "taken": "The essays are taken back.",
    "none-held": "That rater holds nothing now.",
    "upload-void": "The upload is void. The history below says what that moved.",
    "override": "The final score is saved.",
    "withdraw": "The override is withdrawn.",
    "corrected": "The rating is corrected.",
    "unchanged": "The rating was that already.",
    "void": "The rating is void.",
    "raise": "The concern is raised, and stays open until an admin closes it.",
    "close": "The concern is closed.",
    "skipped": "That essay is skipped, and will go to another rater.",
    "stopped": "What you took is free for others. Essays that were given to you stay yours, "
    "unless they are urgent.",
}


def render(
    request: Request, template: str, code: int = HTTPStatus.OK, **context: object
) -> HTMLResponse:
    def query(**changes: object) -> str:
        """This page's query with some values changed; None removes one."""
        dropped = {*changes, "done"}
        kept = [pair for pair in request.query_params.multi_items() if pair[0] not in dropped]
        return "?" + urlencode([*kept, *(pair for pair in changes.items() if pair[1] is not None)])

    done = CONFIRMATIONS.get(request.query_params.get("done", ""))
    shared = {"key": None, "problem": None, "done": done, "path": request.url.path, "query": query}
    page = _environment.get_template(template).render(shared | context)
    return HTMLResponse(page.encode(errors="replace"), code, HEADERS)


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
    address=address, asset=asset, stylesheet_url=asset("style.css"), level_name=level_name, zip=zip
)
_environment.filters.update(
    plain=plain, duration=_duration, by_shift=by_shift, distribution_chart=_distribution_chart
)
