"""Uploading a file of essays, or pasting one."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping
from http import HTTPStatus

import anyio
from fastapi import Response

from essaymark.errors import EssaymarkError
from essaymark.essays import Essay
from essaymark.protocol import Receipt
from essaymark_api.access import NamedRun
from essaymark_api.pages.rendering import address, redirect
from essaymark_api.pages.routing import page_router
from essaymark_api.pages.visits import StaffVisit, Visit
from essaymark_api.parameters import Cursor
from essaymark_api.problems import status_of
from essaymark_api.routes.submissions import Options, ReceiptNumber, take_file
from essaymark_api.uploads import Upload, receive_file
from essaymark_store import intake, models, receipts
from essaymark_store.terms import Terms

REJECTIONS_SHOWN = 500
RECEIPTS_SHOWN = 50

router = page_router()


@router.get("/submit")
async def show_forms(visit: StaffVisit) -> Response:
    return await _forms(visit, upload={}, paste={})


@router.post("/submit/file")
async def upload_file(visit: StaffVisit) -> Response:
    form: dict[str, str] = {}
    try:
        async with receive_file(visit.request) as received, visit.service.upload_turns:
            form = visit.checked(received.fields)
            options = [field for field in form.items() if field[0] != "administration"]
            name = form.get("administration", "").strip() or await _named_after(received)
            upload = Upload(received.source, options)
            receipt = await visit.call(take_file, visit.key, name, upload, Options())
    except EssaymarkError as error:
        return await _forms(visit, upload=form, paste={}, error=error)
    visit.service.waker.wake()
    if receipt.number is None:
        return visit.page("receipt.html", receipt=receipt, onward="/submit", shown=REJECTIONS_SHOWN)
    if receipt.rejected:
        return redirect(f"{address(name, 'receipts')}?receipt={receipt.number}")
    done = "uploaded" if receipt.accepted else "updated" if receipt.updated else "duplicate"
    return redirect(f"{address(name)}?done={done}")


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
    # A form sends each line break as CRLF, whatever was pasted.
    text = form.get("text", "").replace("\r\n", "\n")
    prompt_id = form.get("prompt_id", "").strip() or None
    digest = hashlib.sha256(ascii((prompt_id, text)).encode()).hexdigest()
    essay_id = form.get("essay_id", "").strip() or digest[:16]
    essay = Essay(essay_id, text, prompt_id)
    try:
        terms = Terms(model=form.get("model"))
        run = await visit.call(intake.submit_one, visit.key.tenant_id, essay, None, terms)
    except EssaymarkError as error:
        return await _forms(visit, upload={}, paste=form, error=error)
    visit.service.waker.wake()
    return redirect(address(run.administration, "essays", essay_id))


def acknowledge(visit: Visit, receipt: Receipt, onward: str) -> Response:
    """Go straight on, unless there are rejected rows to show."""
    if receipt.rejected:
        return visit.page("receipt.html", receipt=receipt, onward=onward, shown=REJECTIONS_SHOWN)
    return redirect(f"{onward}?done={'uploaded' if receipt.accepted else 'duplicate'}")


async def _named_after(upload: Upload) -> str:
    # The name holds a hash of the whole file.
    return await anyio.to_thread.run_sync(lambda: upload.source.administration)


async def _forms(
    visit: Visit,
    upload: Mapping[str, str],
    paste: Mapping[str, str],
    error: EssaymarkError | None = None,
) -> Response:
    registered = await visit.call(models.list_all, visit.key.tenant_id)
    newest_first = sorted(registered, key=lambda model: model.registered_at, reverse=True)
    # The first is chosen unasked, and a deep starter would start a large download.
    newest_first.sort(key=lambda model: model.name in set(models.BUILT_IN) - {models.STARTER})
    return visit.page(
        "submit.html",
        status_of(error) if error else HTTPStatus.OK,
        problem=error,
        models=[(model.name, model.name) for model in newest_first],
        upload=defaultdict(str, upload),
        paste=defaultdict(str, paste),
    )
