"""One essay: its result explained, its history, and an admin's decisions on it."""

from datetime import datetime
from typing import Literal

from fastapi import Response
from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection

from essaymark import reports
from essaymark.errors import NotFoundError
from essaymark.files import parse_number
from essaymark.service.protocol import History
from essaymark.service.review.documents import NewRating
from essaymark_api.access import NamedRun
from essaymark_api.pages.rendering import address, standalone
from essaymark_api.pages.routing import HOME, page_router
from essaymark_api.pages.visits import AdminVisit, PageVisit, StaffVisit
from essaymark_api.pages.wording import for_a_page
from essaymark_api.parameters import FieldError, Ordinal, convert
from essaymark_store import essays, runs
from essaymark_store.review import concerns, corrections, queue
from essaymark_store.review.ledger import Ledger
from essaymark_store.runs import Run
from essaymark_store.tenants import Caller

DONE = {
    "override": "The final score is saved.",
    "withdraw": "The override is withdrawn.",
    "corrected": "The rating is corrected.",
    "unchanged": "The rating was that already.",
    "void": "The rating is void.",
    "raise": "The concern is raised, and stays open until an admin closes it.",
    "close": "The concern is closed.",
}

router = page_router(HOME)


class _Choice(Struct):
    result: int | None = None
    """A place among the history's results; by default that of the current one."""
    download: bool = False
    writer: bool = False
    """The writer's version, as a file to hand on."""


class _Decision(Struct):
    """What the page's forms send. Each names the revision and the scale that it was opened on."""

    do: Literal["override", "withdraw", "correct", "void", "raise", "close"]
    revision: int
    scale: str | None = None
    score: str = ""
    rater: str = ""
    trait: str = ""
    reason: str = ""
    through: Ordinal | None = None


@router.get("/essays/{essay_id:segment}")
async def show_essay(visit: StaffVisit, run: NamedRun, essay_id: str) -> Response:
    return await visit.call(_essay_page, visit, run, essay_id)


@router.post("/essays/{essay_id:segment}")
async def decide(visit: AdminVisit, run: NamedRun, essay_id: str) -> Response:
    asked = convert(await visit.form(), _Decision)
    done = await visit.call(_decide, run, visit.key, essay_id, asked)
    return visit.done(address(run.administration, "essays", essay_id), DONE[done])


def _decide(connection: Connection, run: Run, key: Caller, essay_id: str, asked: _Decision) -> str:
    """Returns its name in `DONE`."""
    number, why = parse_number(asked.score), (asked.reason, key.name)
    if number is None and (asked.do == "override" or (asked.do == "correct" and asked.trait)):
        raise FieldError("score", "must be a number")
    if asked.do in ("override", "withdraw"):
        score = number if asked.do == "override" else None
        corrections.override(connection, run, essay_id, score, *why, asked.revision, asked.scale)
    elif asked.do == "correct":
        given = asked.score or None if number is None else number
        traits = {asked.trait: number} if asked.trait and number is not None else {}
        scores = (None if traits else given, traits)
        rating = NewRating(essay_id, asked.rater, *scores, asked.revision, scale=asked.scale)
        return corrections.correct(connection, run, key, rating, asked.reason).outcome
    elif asked.do == "void":
        corrections.void(connection, run, essay_id, asked.rater, *why, asked.revision)
    elif asked.do == "raise":
        concerns.report(connection, run, key, essay_id, asked.reason)
    else:
        concerns.close(connection, run, essay_id, *why, asked.through)
    return asked.do


def _essay_page(connection: Connection, visit: PageVisit, run: Run, essay_id: str) -> Response:
    choice = visit.query(_Choice)
    history = essays.history(connection, run.tenant_id, essay_id, run.administration)
    place = _place(history, choice.result)
    shown = history.results[place]
    result = replace(shown.result, notes=tuple(map(for_a_page, shown.result.notes)))
    revision = next(each for each in history.revisions if each.revision == result.revision)
    text = revision.text
    ledger = Ledger(connection, runs.numbered(connection, run, shown.run))
    training, prompt = ledger.model.summary(result.prompt_id), ledger.prompt(result.prompt_id)
    if choice.writer:
        page = reports.writer_page(result, text, prompt)
        return standalone(page, f"feedback-{reports.page_name(essay_id)}")
    if choice.download:
        page = reports.essay_page(result, text, training, prompt)
        return standalone(page, reports.page_name(essay_id))
    return visit.page(
        "essay.html",
        history=history,
        shown=shown,
        place=place,
        body=reports.essay_body(result, text, training, prompt),
        timeline=_timeline(history),
        policy=ledger.policy,
        released_at=ledger.released_at,
        queued=queue.entry(connection, run, essay_id) if shown.current else None,
        columns=revision.columns,
        scale=ledger.rating_scale(result.prompt_id),
        traits=list(ledger.trait_scales(result.prompt_id)),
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
        *((each.raised_at, "concern", each) for each in history.concerns),
        *((each.closed_at, "closing", each) for each in history.concerns if each.closed_at),
    ]
    return sorted(moments, key=lambda moment: moment[0])
