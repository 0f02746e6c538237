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
from essaymark_api.pages.rendering import address, redirect
from essaymark_api.pages.routing import page_router
from essaymark_api.pages.visits import StaffVisit, Visit
from essaymark_api.problems import status_of
from essaymark_api.routes.submissions import Options, take_file
from essaymark_api.uploads import Upload, receive_file
from essaymark_store import intake, models
from essaymark_store.terms import Terms

REJECTIONS_SHOWN = 500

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
            receipt = await visit.call(take_file, visit.key.tenant_id, name, upload, Options())
    except EssaymarkError as error:
        return await _forms(visit, upload=form, paste={}, error=error)
    visit.service.waker.wake()
    return acknowledge(visit, receipt, address(name))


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
    return visit.page(
        "submit.html",
        status_of(error) if error else HTTPStatus.OK,
        problem=error,
        models=[(model.name, model.name) for model in newest_first],
        upload=defaultdict(str, upload),
        paste=defaultdict(str, paste),
    )
