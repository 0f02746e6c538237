"""Reading an essay and rating it, without the machine's score. Each essay has its own address."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Literal
from urllib.parse import urlencode

from fastapi import Request, Response
from msgspec import Struct
from msgspec.structs import asdict

from essaymark.errors import EssaymarkError, UnavailableError
from essaymark.files import parse_number
from essaymark.review.documents import Assignment, NewRating, OwnRating
from essaymark.review.standing import UNSCORABLE
from essaymark_api.access import NamedRun
from essaymark_api.pages.rendering import address, redirect
from essaymark_api.pages.routing import page_router, resumed_at
from essaymark_api.pages.visits import AnyVisit, Visit, convert, filled, form_fields
from essaymark_api.problems import status_of
from essaymark_store.review import assignments, concerns, corrections
from essaymark_store.runs import Run

# A longer scale gets a box to type in.
MOST_BUTTONS = 21
TRAIT_PREFIX = "trait:"
ESSAY = "/administrations/{name:segment}/rate/{essay_id:segment}"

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
    unsent: Literal["score", "concern"] | None = None
    """What a form held that found its session ended."""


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
    return redirect("/review?done=stopped")


@router.post("/administrations/{name:segment}/next")
async def take_next(visit: AnyVisit, run: NamedRun) -> Response:
    await visit.form()
    essay = await visit.call(assignments.take_most_urgent, run, visit.key)
    return redirect(_address(essay) if essay else "/review?done=none-free")


@router.get(ESSAY)
async def show_essay(visit: AnyVisit, run: NamedRun, essay_id: str) -> Response:
    return await _essay_page(visit, run, essay_id, _choices(visit.request.query_params))


async def _after_signing_in(request: Request) -> str:
    form = filled(await form_fields(request))
    # What a rater has written of a student stays out of addresses.
    query = {**_choices(form), "unsent": "concern" if _has_concern(form) else "score"}
    here = address(request.path_params["name"], "rate", request.path_params["essay_id"])
    return f"{here}?{urlencode(query)}"


@router.post(ESSAY)
@resumed_at(_after_signing_in)
async def save(visit: AnyVisit, run: NamedRun, essay_id: str) -> Response:
    fields, key = await form_fields(visit.request), visit.key
    form, sent = filled(fields), {}
    try:
        visit.checked(fields)
        # First and on its own, so that it stands whatever becomes of the rest.
        if _has_concern(form):
            await visit.call(concerns.report, run, key, essay_id, form.get("concern"))
            form.pop("concern", None)
            sent["concern"] = "true"
        if form.get("do") == "concern":
            here = address(run.administration, "rate", essay_id)
            return redirect(f"{here}?{urlencode(sent | _choices(form))}")
        if form.get("do") == "skip":
            await visit.call(assignments.skip, run, key, essay_id, form.get("note"))
            sent["done"] = "skipped"
        else:
            saved = await visit.call(corrections.save, run, key, _rating(essay_id, key.name, form))
            sent |= {name: str(value).lower() for name, value in asdict(saved).items() if value}
            sent["last"] = essay_id
    except EssaymarkError as error:
        return await _essay_page(visit, run, essay_id, form, error, _Sent(concern=bool(sent)))
    try:
        essay = await visit.call(assignments.take_most_urgent, run, key)
    except UnavailableError:
        essay = None  # The rater must still be told that their form was saved.
    return redirect(f"{_address(essay) if essay else '/review'}?{urlencode(sent)}")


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


async def _essay_page(
    visit: Visit,
    run: Run,
    essay_id: str,
    entered: Mapping[str, str],
    error: EssaymarkError | None = None,
    sent: _Sent | None = None,
) -> Response:
    sent, essay, own = sent or visit.query(_Sent), None, None
    try:
        essay = await visit.call(assignments.read, run, visit.key, essay_id)
        own = next(iter(await visit.call(corrections.recent, visit.key, run, essay_id)), None)
    except EssaymarkError as refusal:
        error = error or refusal

    problem = [str(error)] if error else []
    saved_since = own and str(own.score) == entered.get("score")
    if error or sent.unsent == "concern" or (sent.unsent and not saved_since):
        if score := entered.get("score"):
            number = parse_number(score)
            problem.append(f"Your score{'' if number is None else f' of {number:g}'} is not saved.")
        if sent.unsent == "concern" or "concern" in entered:
            problem.append("Your concern has not been raised.")
    opened_on = essay and {"revision": str(essay.revision), "scale": str(essay.scale)}
    if opened_on and not opened_on.items() <= entered.items():
        entered = {name: entered[name] for name in entered.keys() - _choices(entered).keys()}
    elif opened_on and problem:
        problem.append("It is still in the form: check it, and send it again.")
    if own:
        stored = {"score": own.score, **{TRAIT_PREFIX + name: n for name, n in own.traits.items()}}
        entered = {**{name: str(value) for name, value in stored.items()}, **entered}
    return visit.page(
        "rate.html",
        status_of(error) if error else HTTPStatus.OK,
        problem=" ".join(problem),
        administration=run.administration,
        essay_id=essay_id,
        essay=essay,
        own=own,
        entered=entered,
        sent=sent,
        last=None if own else _last(sent, await visit.call(corrections.recent, visit.key)),
        most_buttons=MOST_BUTTONS,
    )
