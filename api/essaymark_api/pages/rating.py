"""Reading an essay and rating it, without the machine's score. Each essay has its own address."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Literal
from urllib.parse import urlencode

from fastapi import Response
from msgspec import Struct
from msgspec.structs import asdict

from essaymark.errors import EssaymarkError, UnavailableError
from essaymark.files import parse_number
from essaymark.service.review.documents import Assignment, NewRating, OwnRating
from essaymark.service.review.standing import UNSCORABLE
from essaymark_api.access import NamedRun
from essaymark_api.pages.rendering import address, redirect
from essaymark_api.pages.routing import page_router
from essaymark_api.pages.visits import AnyVisit
from essaymark_api.parameters import convert
from essaymark_api.problems import status_of
from essaymark_store.review import assignments, concerns, corrections

# A longer scale gets a box to type in.
MOST_BUTTONS = 21
TRAIT_PREFIX = "trait:"
ESSAY = "/administrations/{name:segment}/rate/{essay_id:segment}"
NONE_FREE = "Nothing is free: other raters hold what is left, or it needs a different rater."
SKIPPED = "That essay is skipped, and will go to another rater."
STOPPED = (
    "What you took is free for others. Essays that were given to you stay yours, "
    "unless they are urgent."
)

router = page_router()


class _Sent(Struct):
    """What the address says of the rater's last form."""

    outcome: Literal["added", "corrected", "unchanged"] | None = None
    last: str | None = None
    """The ID of the essay that they rated."""
    late: bool = False
    spare: bool = False
    released: bool = False
    concern: bool = False


@router.get("/review")
async def show_workloads(visit: AnyVisit) -> Response:
    sent, recent = visit.query(_Sent), await visit.call(corrections.recent, visit.key)
    workloads = await visit.call(assignments.workloads, visit.key)
    last = _last(sent, recent)
    return visit.page("review.html", workloads=workloads, recent=recent, sent=sent, last=last)


@router.post("/review/stop")
async def stop(visit: AnyVisit) -> Response:
    await visit.form()
    await visit.call(assignments.stop, visit.key)
    return visit.done("/review", STOPPED)


@router.post("/administrations/{name:segment}/next")
async def take_next(visit: AnyVisit, run: NamedRun) -> Response:
    await visit.form()
    essay = await visit.call(assignments.take_most_urgent, run, visit.key)
    return redirect(_address(essay)) if essay else visit.done("/review", NONE_FREE, "warn")


@router.get(ESSAY)
async def show_essay(visit: AnyVisit, run: NamedRun, essay_id: str) -> Response:
    sent, essay, own, error = visit.query(_Sent), None, None, None
    try:
        essay = await visit.call(assignments.read, run, visit.key, essay_id)
        own = next(iter(await visit.call(corrections.recent, visit.key, run, essay_id)), None)
    except EssaymarkError as refusal:
        error = refusal
    entered = _choices(visit.request.query_params)
    if not (essay and entered.items() >= _opened_on(essay).items()):
        entered = {}
    if own:
        stored = {"score": own.score, **{TRAIT_PREFIX + name: n for name, n in own.traits.items()}}
        entered = {name: str(value) for name, value in stored.items()} | entered
    if visit.refusal:
        sent = _Sent()
        visit.refusal.message += _unsaved(visit.refusal.form.entered)
    return visit.page(
        "rate.html",
        status_of(error) if error else HTTPStatus.OK,
        problem=error,
        administration=run.administration,
        essay_id=essay_id,
        essay=essay,
        own=own,
        entered=entered,
        sent=sent,
        last=None if own else _last(sent, await visit.call(corrections.recent, visit.key)),
        most_buttons=MOST_BUTTONS,
    )


@router.post(ESSAY)
async def save(visit: AnyVisit, run: NamedRun, essay_id: str) -> Response:
    form, key, sent = await visit.form(), visit.key, {}
    # First and on its own, so that it stands whatever becomes of the rest.
    if _has_concern(form):
        await visit.call(concerns.report, run, key, essay_id, form.get("concern"))
        visit.sent.fields[:] = [each for each in visit.sent.fields if each[0] != "concern"]
        visit.sent.fields.append(("raised", "true"))
        sent["concern"] = "true"
    if form.get("do") == "concern":
        here = address(run.administration, "rate", essay_id)
        return redirect(f"{here}?{urlencode(sent | _choices(form))}")
    if form.get("do") == "skip":
        await visit.call(assignments.skip, run, key, essay_id, form.get("note"))
    else:
        saved = await visit.call(corrections.save, run, key, _rating(essay_id, key.name, form))
        sent |= {name: str(value).lower() for name, value in asdict(saved).items() if value}
        sent["last"] = essay_id
    try:
        essay = await visit.call(assignments.take_most_urgent, run, key)
    except UnavailableError:
        essay = None  # The rater must still be told that their form was saved.
    onward = f"{_address(essay) if essay else '/review'}?{urlencode(sent)}"
    return visit.done(onward, SKIPPED) if form.get("do") == "skip" else redirect(onward)


def _rating(essay_id: str, rater: str, form: Mapping[str, str]) -> NewRating:
    traits = {
        name.removeprefix(TRAIT_PREFIX): form[name]
        for name in form
        if name.startswith(TRAIT_PREFIX)
    }
    number = parse_number(form.get("score", ""))
    given = {"score": form.get("score") if number is None else number, "traits": traits}
    if form.get("do") == UNSCORABLE:
        given = {"score": UNSCORABLE}
    opened_on = {name: form.get(name) for name in ("revision", "scale", "note")}
    return convert({"essay_id": essay_id, "rater": rater, **opened_on, **given}, NewRating)


def _has_concern(form: Mapping[str, str]) -> bool:
    return form.get("do") == "concern" or bool(form.get("concern", "").strip())


def _choices(form: Mapping[str, str]) -> dict[str, str]:
    """The scores, with what they were chosen for."""
    return {
        name: value
        for name, value in form.items()
        if name in ("score", "revision", "scale") or name.startswith(TRAIT_PREFIX)
    }


def _address(essay: Assignment) -> str:
    return address(essay.administration, "rate", essay.essay_id)


def _last(sent: _Sent, recent: list[OwnRating]) -> OwnRating | None:
    return next((each for each in recent if sent.outcome and each.essay_id == sent.last), None)


def _opened_on(essay: Assignment) -> dict[str, str]:
    return {"revision": str(essay.revision), "scale": str(essay.scale)}


def _unsaved(form: Mapping[str, str]) -> str:
    said = ""
    if score := form.get("score"):
        number = parse_number(score)
        said = f" Your score{'' if number is None else f' of {number:g}'} is not saved."
    if "raised" in form:
        return f"{said} Your concern is raised."
    return f"{said} Your concern has not been raised." if _has_concern(form) else said
