"""What is decided for a whole administration: its prompts, rescoring, release and deletion."""

import anyio
from fastapi import Response
from msgspec import Struct

from essaymark.errors import ConflictError, counted
from essaymark_api.access import NamedRun
from essaymark_api.endpoints import Query
from essaymark_api.exports import ResultFormat, export_moved, export_results, for_excel
from essaymark_api.pages import prompt_form
from essaymark_api.pages.rendering import address
from essaymark_api.pages.routing import HOME, page_router
from essaymark_api.pages.visits import AdminVisit, PageVisit, StaffVisit
from essaymark_api.parameters import Number
from essaymark_store import (
    control,
    deletion,
    essays,
    knowledge,
    models,
    results,
    runs,
    status,
    terms,
)
from essaymark_store.review import policies
from essaymark_store.runs import Run
from essaymark_store.terms import Terms

MOVED_SHOWN = 50
PROMPTS_AT_ONCE = 15
UNTIL_SCORED = (
    "An essay has no final score until the new run reaches it. Ratings, overrides and concerns "
    "carry over, and the present results are kept to compare with."
)
COPIES_STAY = "Backups, downloaded files and other systems that had the results still hold them."

router = page_router(HOME)


class _Compared(Struct):
    runs: tuple[int, ...] = ()
    by: str = ""


@router.get("/prompts")
async def show_prompts(visit: StaffVisit, run: NamedRun, find: str = "") -> Response:
    held = list((await visit.call(terms.prompts_of, run)).values())
    found = [each for each in held if find.strip().casefold() in each.prompt_id.casefold()]
    return visit.page(
        "prompts.html",
        status=await visit.call(status.of, run),
        run=run,
        model=await visit.call(models.card, run.pins.model),
        prompts=sorted(found, key=lambda each: each.prompt_id != find)[:PROMPTS_AT_ONCE],
        total=len(held),
        find=find,
    )


@router.post("/prompts")
async def save_prompts(visit: AdminVisit, run: NamedRun) -> Response:
    edited, by = prompt_form.read(await _form_on(visit, run)), visit.key.name
    outcome = await visit.call(control.change_prompts, run, edited, by, may_rescore=False)
    if outcome == "unchanged":
        return visit.done(address(run.administration, "prompts"), "Nothing was changed.", "info")
    if outcome == "saved":
        said = "The prompts are saved. What changed moves no essay's result, so none is rescored."
        return visit.done(address(run.administration, "prompts"), said)
    size = counted(await visit.call(runs.total, run), "essay")
    why = (
        "Essays already answer these prompts, so their results can change. An essay is read again "
        f"only if its prompt has another text, passage, scale or trait. {UNTIL_SCORED}"
    )
    visit.confirm(f"Save the prompts and rescore {size}?", why, "Save and rescore")
    await visit.call(control.change_prompts, run, edited, by, may_rescore=True)
    visit.service.waker.wake()
    said = f"The prompts are saved, and {size} queued to be scored with them."
    return visit.done(address(run.administration, "runs"), said)


@router.get("/runs")
async def show_runs(visit: StaffVisit, run: NamedRun, chosen: Query[_Compared]) -> Response:
    current, pair, by = await visit.call(status.of, run), chosen.runs, chosen.by
    compared, is_fresh = None, True
    if current.done and len(set(pair)) != 1 and (pair or run.number > 1):
        asked = (run, pair, [by] if by else [], MOVED_SHOWN)
        compared, is_fresh = await visit.call(visit.service.comparisons.latest, *asked)
    return visit.page(
        "runs.html",
        status=current,
        runs=await visit.call(runs.history, run),
        columns=await visit.call(results.input_columns, run),
        compared=compared,
        is_fresh=is_fresh,
        pair=pair,
        by=by,
    )


@router.get("/runs/{number}.{format}")
async def download_run(
    visit: StaffVisit, run: NamedRun, number: Number, format: ResultFormat
) -> Response:
    chosen = await visit.call(runs.numbered, run, number)
    return for_excel(await anyio.to_thread.run_sync(export_results, visit.service, chosen, format))


@router.get("/moved.{format}")
async def download_moved(
    visit: StaffVisit, run: NamedRun, chosen: Query[_Compared], format: ResultFormat
) -> Response:
    return for_excel(await visit.call(export_moved, run, format, chosen.runs))


@router.get("/manage")
async def show_decisions(visit: StaffVisit, run: NamedRun, model: str = "") -> Response:
    return visit.page(
        "manage.html",
        status=await visit.call(status.of, run),
        run=run,
        models=await visit.call(models.list_all, run.tenant_id),
        model=model,
        knowledge=await visit.call(knowledge.versions),
        readiness=await visit.call(policies.readiness, run),
    )


@router.post("/rescore")
async def rescore(visit: AdminVisit, run: NamedRun) -> Response:
    form = await _form_on(visit, run)
    pairs, extractions = form.get("pairs"), form.get("extractions")
    asked = Terms(model=form.get("model"), pairs=pairs, extractions=extractions, by=visit.key.name)
    size, model = counted(await visit.call(runs.total, run), "essay"), asked.model or run.model_name
    visit.confirm(f"Rescore {size} with model {model}?", UNTIL_SCORED, "Rescore")
    queued = await visit.call(control.rescore, run, asked)
    visit.service.waker.wake()
    said = f"Queued {counted(queued, 'essay')} to be scored with model {model}."
    return visit.done(address(run.administration, "runs"), said)


@router.post("/release")
async def release(visit: AdminVisit, run: NamedRun) -> Response:
    form = await _form_on(visit, run)
    scores, lacks, _ = await visit.call(policies.readiness, run)
    if "force" in form or not lacks:  # Otherwise it is refused, with the reason.
        in_spite = f"It has {' and '.join(lacks)}. " if lacks else ""
        visit.confirm(
            f"Release {counted(scores, 'final score')} of {run.administration}?",
            f"{in_spite}This cannot be undone. It then takes no more essays and cannot be "
            "rescored, and only an override moves a final score.",
            "Release",
        )
    force, note = "force" in form, form.get("note")
    action = await visit.call(policies.release, run, visit.key.name, force=force, note=note)
    return visit.done(address(run.administration, "manage"), action.summary)


@router.post("/delete")
async def delete_administration(visit: AdminVisit, run: NamedRun) -> Response:
    force = "force" in await _form_on(visit, run)
    visit.confirm(
        f"Delete {run.administration}, with {counted(await visit.call(runs.total, run), 'essay')}?",
        f"Every text, result, rating and concern goes. This cannot be undone. {COPIES_STAY}",
        "Delete the administration",
    )
    deleted = await visit.call(deletion.delete_administration, run, force=force)
    said = f"Deleted {run.administration}, with {counted(deleted, 'essay')}. {COPIES_STAY}"
    return visit.done("/administrations", said)


@router.post("/essays/{essay_id:segment}/delete")
async def delete_essay(visit: AdminVisit, run: NamedRun, essay_id: str) -> Response:
    force = "force" in await visit.form()
    _, essay_key = await visit.call(essays.locate, run.tenant_id, essay_id, run.administration)
    visit.confirm(
        f"Delete essay {essay_id}?",
        f"Every revision, result, rating and concern goes, and {run.administration} refuses this "
        f"ID from then on. This cannot be undone. {COPIES_STAY}",
        "Delete the essay",
    )
    visit.log(essay=essay_key)
    await visit.call(deletion.delete_essay, run, essay_id, force=force)
    return visit.done(address(run.administration), f"Deleted essay {essay_id}. {COPIES_STAY}")


async def _form_on(visit: PageVisit, run: Run) -> dict[str, str]:
    """A form names the run that it was opened on, so that Back or a colleague cannot mislead it."""
    form = await visit.form()
    if form.pop("run", run.stamp) != run.stamp:
        raise ConflictError(
            f"Nothing was done, since {run.administration} has been rescored or its prompts have "
            "changed after this page was opened. Check it, and send the form again."
        )
    return form
