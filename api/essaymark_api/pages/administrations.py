"""The list of administrations, and one administration's overview, queue and evaluation."""

from typing import Annotated

import anyio
from fastapi import Response
from msgspec import Meta
from sqlalchemy import Connection

from essaymark import reports
from essaymark.errors import ConflictError, counted
from essaymark.evaluation import EvaluationReport
from essaymark.service.review.overview import MIN_ESSAYS
from essaymark_api.access import NamedRun
from essaymark_api.exports import (
    ResultFormat,
    export_blind_queue,
    export_results,
    export_sheet,
    for_excel,
)
from essaymark_api.pages.rendering import address, standalone
from essaymark_api.pages.routing import page_router
from essaymark_api.pages.visits import PageVisit, StaffVisit
from essaymark_api.parameters import Cursor, Number, Subgroups
from essaymark_store import control, models, receipts, results, status
from essaymark_store.review import concerns, evaluation, listing, queue
from essaymark_store.runs import Run

PAGE_SIZE = listing.PAGE_SIZE
REJECTIONS_SHOWN = 5

PageNumber = Annotated[int, Meta(ge=1, le=10**7)]

router = page_router()


@router.get("/administrations")
async def list_administrations(visit: StaffVisit, cursor: Cursor = None) -> Response:
    page = await visit.call(status.list_page, visit.key.tenant_id, cursor, PAGE_SIZE)
    concerned = await visit.call(concerns.open_in, visit.key.tenant_id)
    return visit.page("administrations.html", page=page, concerned=concerned)


@router.get("/administrations/{name:segment}")
async def show_overview(visit: StaffVisit, run: NamedRun, group: Number = 0) -> Response:
    return await visit.call(_overview, visit, run, group)


def _overview(connection: Connection, visit: PageVisit, run: Run, group: int) -> Response:
    view = visit.query(listing.View)
    # Status comes first: if it says that scoring has finished, so will the list.
    current = status.of(connection, run)
    receipt, rejected = next(iter(receipts.page(connection, run, None, 1).receipts), None), None
    if receipt and receipt.rejected:
        rejected = receipts.rejected(connection, run, receipt.number, None, REJECTIONS_SHOWN)
    return visit.page(
        "administration.html",
        status=current,
        receipt=receipt,
        rejected=rejected,
        notes=models.card(connection, current.versions.model).notes,
        group=min(group, len(current.distribution) - 1),
        essays_for_drift=MIN_ESSAYS,
        view=view,
        listed=listing.page(connection, run, view),
        most_prompts=listing.MAX_PROMPT_CHOICES,
        page_size=PAGE_SIZE,
        flower_url=visit.service.settings.flower_url if visit.key.is_operator else None,
    )


@router.get("/administrations/{name:segment}/results.{format}")
async def download_results(visit: StaffVisit, run: NamedRun, format: ResultFormat) -> Response:
    return for_excel(await anyio.to_thread.run_sync(export_results, visit.service, run, format))


@router.post("/administrations/{name:segment}/cancel")
async def cancel(visit: StaffVisit, run: NamedRun) -> Response:
    await visit.form()
    counts = (await visit.call(status.of, run)).counts
    if waiting := counts["queued"] + counts["scoring"]:
        consequence = f"{counted(waiting, 'essay')} will be left without a score. " + (
            "If this is a rescore, it is abandoned, and the earlier scores stand again."
            if run.number > 1
            else "Those that are scored stay so, and you can retry the rest at any time."
        )
        visit.confirm(f"Cancel the rest of {run.administration}?", consequence, "Cancel the rest")
    cancelled = await visit.call(control.cancel, run, visit.key.name)
    visit.service.waker.wake()
    said = f"Cancelled {counted(cancelled.essays, 'essay')}. {cancelled.note or ''}"
    nothing = "Nothing was cancelled: no essay was waiting any more."
    return visit.done(address(run.administration), said if cancelled.essays else nothing, "info")


@router.post("/administrations/{name:segment}/retry")
async def retry(visit: StaffVisit, run: NamedRun) -> Response:
    essay_id = (await visit.form()).get("essay_id")
    retried = await visit.call(control.retry, run, visit.key.name, essay_id)
    visit.service.waker.wake()
    onward = address(run.administration, *(("essays", essay_id) if essay_id else ()))
    if retried:
        return visit.done(onward, f"Queued {counted(retried, 'essay')} again.")
    return visit.done(onward, "Nothing was queued: no essay can be retried now.", "info")


@router.get("/administrations/{name:segment}/queue")
async def show_queue(visit: StaffVisit, run: NamedRun, page: PageNumber = 1) -> Response:
    return visit.page(
        "queue.html",
        status=await visit.call(status.of, run),
        queued=await visit.call(queue.page, run, (page - 1) * PAGE_SIZE, PAGE_SIZE),
        page=page,
        page_size=PAGE_SIZE,
    )


@router.get("/administrations/{name:segment}/queue.csv")
async def download_queue(
    visit: StaffVisit, run: NamedRun, blind: bool = False, rater: str = ""
) -> Response:
    if blind:
        return for_excel(await visit.call(export_sheet, run, "csv", rater))
    return for_excel(await visit.call(export_blind_queue, run))


@router.get("/administrations/{name:segment}/evaluation")
async def show_evaluation(
    visit: StaffVisit,
    run: NamedRun,
    by: Subgroups = (),
    trait: str = "",
    sample: bool = False,
    download: bool = False,
) -> Response:
    scope = evaluation.Scope(by, trait or None, sample)
    body, lack = None, None
    try:
        report = await visit.call(evaluation.of, run, scope)
    except ConflictError as error:
        lack = str(error)
    else:
        if download:
            return standalone(
                reports.evaluation_page(EvaluationReport(report), run.administration),
                f"{run.administration}-evaluation.html",
            )
        body = reports.evaluation_body(EvaluationReport(report))
    model = await visit.call(models.card, run.pins.model)
    return visit.page(
        "evaluation.html",
        status=await visit.call(status.of, run),
        body=body,
        lack=lack,
        scope=scope,
        columns=await visit.call(results.input_columns, run),
        traits=[(each, each) for each in model.traits],
    )
