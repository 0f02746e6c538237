"""One essay: its result explained, its history, and overriding its final score."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime
from http import HTTPStatus

from fastapi import Response
from msgspec import Struct
from sqlalchemy import Connection

from essaymark import reports
from essaymark.errors import EssaymarkError, InputError, NotFoundError
from essaymark.protocol import History
from essaymark_api.access import NamedRun
from essaymark_api.pages.rendering import address, redirect, standalone
from essaymark_api.pages.routing import page_router
from essaymark_api.pages.visits import AdminVisit, StaffVisit, Visit, convert
from essaymark_api.problems import status_of
from essaymark_store import essays, runs
from essaymark_store.review import ratings
from essaymark_store.review.ledger import Ledger
from essaymark_store.runs import Run

router = page_router()


class _Choice(Struct):
    result: int | None = None
    """A place among the history's results; by default that of the current one."""
    download: bool = False


class _Override(Struct):
    score: float | None = None
    reason: str = ""
    withdraw: bool = False


@router.get("/administrations/{name:segment}/essays/{essay_id:segment}")
async def show_essay(visit: StaffVisit, run: NamedRun, essay_id: str) -> Response:
    return await visit.call(_essay_page, visit, run, essay_id, {})


@router.post("/administrations/{name:segment}/essays/{essay_id:segment}/override")
async def override(visit: AdminVisit, run: NamedRun, essay_id: str) -> Response:
    form = await visit.form()
    try:
        asked = convert(form, _Override)
        if asked.score is None and not asked.withdraw:
            raise InputError("Give the final score.")
        score = None if asked.withdraw else asked.score
        await visit.call(ratings.override, run, essay_id, score, asked.reason, visit.key.name)
    except EssaymarkError as error:
        return await visit.call(_essay_page, visit, run, essay_id, form, error)
    return redirect(f"{address(run.administration, 'essays', essay_id)}?done=overridden")


def _essay_page(
    connection: Connection,
    visit: Visit,
    run: Run,
    essay_id: str,
    entered: Mapping[str, str],
    error: EssaymarkError | None = None,
) -> Response:
    choice = visit.query(_Choice)
    history = essays.history(connection, run.tenant_id, essay_id, run.administration)
    place = _place(history, choice.result)
    shown = history.results[place]
    result = shown.result
    text = next(each.text for each in history.revisions if each.revision == result.revision)
    ledger = Ledger(connection, runs.numbered(connection, run, shown.run))
    training, prompt = ledger.model.summary(result.prompt_id), ledger.prompt(result.prompt_id)
    if choice.download:
        page = reports.essay_page(result, text, training, prompt)
        return standalone(page, reports.page_name(essay_id))
    return visit.page(
        "essay.html",
        status_of(error) if error else HTTPStatus.OK,
        problem=error,
        entered=defaultdict(str, entered),
        history=history,
        shown=shown,
        place=place,
        body=reports.essay_body(result, text, training, prompt),
        timeline=_timeline(history),
    )


def _place(history: History, asked: int | None) -> int:
    for place, past in enumerate(history.results):
        if place == asked or (asked is None and past.current):
            return place
    raise NotFoundError(f"Essay {history.essay_id!r} has no such result.")


def _timeline(history: History) -> list[tuple[datetime, str, object]]:
    moments: list[tuple[datetime, str, object]] = [
        *((each.submitted_at, "revision", each) for each in history.revisions),
        *((each.finished_at, "result", each) for each in history.results if each.finished_at),
        *((each.rated_at, "rating", each) for each in history.ratings),
        *((each.at, "change", each) for each in history.events),
    ]
    return sorted(moments, key=lambda moment: moment[0])
