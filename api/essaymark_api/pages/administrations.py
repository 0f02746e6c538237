"""The list of administrations, and one administration's overview, queue and evaluation."""

from typing import Annotated

import anyio
from fastapi import Query, Response

from essaymark import reports
from essaymark.errors import ConflictError
from essaymark.review.overview import MIN_ESSAYS
from essaymark_api.access import NamedRun
from essaymark_api.exports import ResultFormat, export, for_excel
from essaymark_api.pages.rendering import address, redirect, standalone
from essaymark_api.pages.routing import page_router
from essaymark_api.pages.visits import StaffVisit
from essaymark_api.parameters import Cursor
from essaymark_api.review_exports import export_queue, export_sheet
from essaymark_api.routes.review import Offset
from essaymark_store import control, models, receipts, results, status
from essaymark_store.review import concerns, evaluation, listing, queue

PAGE_SIZE = 50

router = page_router()


@router.get("/administrations")
async def list_administrations(visit: StaffVisit, cursor: Cursor = None) -> Response:
    page = await visit.call(status.list_page, visit.key.tenant_id, cursor, PAGE_SIZE)
    concerned = await visit.call(concerns.open_in, visit.key.tenant_id)
    return visit.page("administrations.html", page=page, concerned=concerned)


@router.get("/administrations/{name:segment}")
async def show_overview(
    visit: StaffVisit, run: NamedRun, offset: Offset = 0, group: Offset = 0
) -> Response:
    view = visit.query(listing.View)
    # Status comes first: if it says that scoring has finished, so will the list.
    current = await visit.call(status.of, run)
    essays = await visit.call(listing.rows, run, view, offset, PAGE_SIZE + 1)
    return visit.page(
        "administration.html",
        status=current,
        receipts=(await visit.call(receipts.page, run, None, 1)).receipts,
        notes=(await visit.call(models.card, current.versions.model)).notes,
        group=min(group, len(current.distribution) - 1),
        essays_for_drift=MIN_ESSAYS,
        view=view,
        essays=essays[:PAGE_SIZE],
        more=len(essays) > PAGE_SIZE,
        offset=offset,
        page_size=PAGE_SIZE,
        flower_url=visit.service.settings.flower_url if visit.key.is_operator else None,
    )


@router.get("/administrations/{name:segment}/results.{format}")
async def download_results(visit: StaffVisit, run: NamedRun, format: ResultFormat) -> Response:
    return for_excel(await anyio.to_thread.run_sync(export, visit.service, run, format))


@router.post("/administrations/{name:segment}/cancel")
async def cancel(visit: StaffVisit, run: NamedRun) -> Response:
    await visit.form()
    await visit.call(control.cancel, run, visit.key.name)
    visit.service.waker.wake()
    return redirect(address(run.administration))


@router.post("/administrations/{name:segment}/retry")
async def retry(visit: StaffVisit, run: NamedRun) -> Response:
    await visit.form()
    await visit.call(control.retry, run, visit.key.name)
    visit.service.waker.wake()
    return redirect(address(run.administration))


@router.get("/administrations/{name:segment}/queue")
async def show_queue(visit: StaffVisit, run: NamedRun, offset: Offset = 0) -> Response:
    return visit.page(
        "queue.html",
        status=await visit.call(status.of, run),
        page=await visit.call(queue.page, run, offset, PAGE_SIZE),
        offset=offset,
        page_size=PAGE_SIZE,
    )


@router.get("/administrations/{name:segment}/queue.csv")
async def download_queue(
    visit: StaffVisit, run: NamedRun, blind: bool = False, rater: str = ""
) -> Response:
    if blind:
        return for_excel(await visit.call(export_sheet, run, "csv", rater))
    return for_excel(await visit.call(export_queue, run, "csv"))


@router.get("/administrations/{name:segment}/evaluation")
async def show_evaluation(
    visit: StaffVisit,
    run: NamedRun,
    by: Annotated[list[str], Query(default_factory=list)],
    trait: str = "",
    sample: bool = False,
    download: bool = False,
) -> Response:
    scope = evaluation.Scope(tuple(by), trait or None, sample)
    body, lack = None, None
    try:
        report = await visit.call(evaluation.of, run, scope)
    except ConflictError as error:
        lack = str(error)
    else:
        if download:
            return standalone(
                reports.evaluation_page(report, run.administration),
                f"{run.administration}-evaluation.html",
            )
        body = reports.evaluation_body(report)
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
