"""Reading an essay and rating it, without the machine's score."""

from collections.abc import Mapping
from http import HTTPStatus

from fastapi import Response

from essaymark.errors import EssaymarkError
from essaymark.review.documents import NewRating
from essaymark_api.access import NamedRun
from essaymark_api.pages.rendering import address, redirect
from essaymark_api.pages.routing import page_router
from essaymark_api.pages.visits import AnyVisit, Visit, convert
from essaymark_api.problems import status_of
from essaymark_api.routes.ratings import rate
from essaymark_store.review import assignments
from essaymark_store.runs import Run

# A longer scale gets a box to type in.
MOST_BUTTONS = 21
TRAIT_PREFIX = "trait:"

router = page_router()


@router.get("/review")
async def show_workloads(visit: AnyVisit) -> Response:
    return visit.page("review.html", workloads=await visit.call(assignments.workloads, visit.key))


@router.post("/administrations/{name:segment}/next")
async def take_next(visit: AnyVisit, run: NamedRun) -> Response:
    await visit.form()
    if await visit.call(assignments.take_next, run, visit.key):
        return redirect(address(run.administration, "rate"))
    return redirect("/review?done=none-free")


@router.get("/administrations/{name:segment}/rate")
async def show_held_essay(visit: AnyVisit, run: NamedRun) -> Response:
    return await _held_essay(visit, run, {})


@router.post("/administrations/{name:segment}/rate")
async def save_rating(visit: AnyVisit, run: NamedRun) -> Response:
    form = await visit.form()
    fields = {field: value for field, value in form.items() if not field.startswith(TRAIT_PREFIX)}
    traits = {
        field.removeprefix(TRAIT_PREFIX): form[field] for field in form if field not in fields
    }
    try:
        rating = convert({**fields, "rater": visit.key.name, "traits": traits}, NewRating)
        await visit.call(rate, visit.key, run.administration, rating)
    except EssaymarkError as error:
        return await _held_essay(visit, run, form, error)
    if await visit.call(assignments.take_next, run, visit.key):
        return redirect(f"{address(run.administration, 'rate')}?done=rated")
    return redirect("/review?done=rated-last")


async def _held_essay(
    visit: Visit, run: Run, entered: Mapping[str, str], error: EssaymarkError | None = None
) -> Response:
    held = await visit.call(assignments.held_by, visit.key, run.administration)
    if error and not (held and held[0].essay_id == entered.get("essay_id")):
        raise error
    if not held:
        return redirect("/review")
    return visit.page(
        "rate.html",
        status_of(error) if error else HTTPStatus.OK,
        problem=error,
        essay=held[0],
        entered=entered,
        most_buttons=MOST_BUTTONS,
    )
