"""Uploading a file of essays, or pasting one."""

import hashlib

import anyio
from fastapi import Response

from essaymark.essays import Essay
from essaymark_api.access import NamedRun
from essaymark_api.pages.rendering import address, redirect
from essaymark_api.pages.routing import page_router
from essaymark_api.pages.visits import StaffVisit
from essaymark_api.parameters import Cursor
from essaymark_api.routes.submissions import Options, ReceiptNumber, take_file
from essaymark_api.uploads import Upload
from essaymark_store import intake, models, receipts
from essaymark_store.terms import Terms

REJECTIONS_SHOWN = 500
RECEIPTS_SHOWN = 50

router = page_router()


@router.get("/submit")
async def show_forms(visit: StaffVisit) -> Response:
    registered = await visit.call(models.list_all, visit.key.tenant_id)
    newest_first = sorted(registered, key=lambda model: model.registered_at, reverse=True)
    # The first is chosen unasked, and a deep starter would start a large download.
    newest_first.sort(key=lambda model: model.name in set(models.BUILT_IN) - {models.STARTER})
    return visit.page("submit.html", models=[(model.name, model.name) for model in newest_first])


@router.post("/submit/file")
async def upload_file(visit: StaffVisit) -> Response:
    async with visit.upload() as received:
        form = dict(received.fields)
        name = form.pop("administration", "").strip() or await _named_after(received)
        upload = Upload(received.source, list(form.items()))
        receipt = await visit.call(take_file, visit.key, name, upload, Options())
    visit.service.waker.wake()
    if receipt.number is None:
        return visit.page("receipt.html", receipt=receipt, onward="/submit", shown=REJECTIONS_SHOWN)
    if receipt.rejected:
        return redirect(f"{address(name, 'receipts')}?receipt={receipt.number}")
    return redirect(address(name))


@router.get("/administrations/{name:segment}/receipts")
async def show_receipts(
    visit: StaffVisit, run: NamedRun, receipt: ReceiptNumber = None, cursor: Cursor = None
) -> Response:
    """One receipt with its rejected rows, and the list of those before it."""
    listed = await visit.call(receipts.page, run, None, RECEIPTS_SHOWN)
    shown = await visit.call(receipts.numbered, run, receipt) if receipt else None
    shown = shown or next(iter(listed.receipts), None)
    number = shown.number if shown else None
    rejected = await visit.call(receipts.rejected, run, number, cursor, REJECTIONS_SHOWN)
    return visit.page(
        "receipts.html", name=run.administration, receipt=shown, rows=rejected, listed=listed
    )


@router.post("/submit/essay")
async def paste_essay(visit: StaffVisit) -> Response:
    form = await visit.form()
    text = form.get("text", "")
    prompt_id = form.get("prompt_id", "").strip() or None
    digest = hashlib.sha256(ascii((prompt_id, text)).encode()).hexdigest()
    essay_id = form.get("essay_id", "").strip() or digest[:16]
    essay = Essay(essay_id, text, prompt_id)
    terms = Terms(model=form.get("model"))
    run = await visit.call(intake.submit_one, visit.key.tenant_id, essay, None, terms)
    visit.service.waker.wake()
    return redirect(address(run.administration, "essays", essay_id))


async def _named_after(upload: Upload) -> str:
    # The name holds a hash of the whole file.
    return await anyio.to_thread.run_sync(lambda: upload.source.administration)
