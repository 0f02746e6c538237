"""Uploading a file of essays in two steps, pasting one essay, and the receipts."""

import hashlib
from http import HTTPStatus

from fastapi import Response

from essaymark.errors import NotFoundError
from essaymark.files import Reading
from essaymark.files.columns import NO_COLUMN
from essaymark.records.essays import Essay
from essaymark.records.prompts import parse_prompts
from essaymark_api.access import NamedRun
from essaymark_api.pages import prompt_form
from essaymark_api.pages.rendering import address, redirect
from essaymark_api.pages.routing import page_router
from essaymark_api.pages.visits import PageVisit, StaffVisit
from essaymark_api.parameters import Cursor, FieldError, Ordinal
from essaymark_store import intake, models, receipts, runs, status, uploads
from essaymark_store.previews import Choices, Preview
from essaymark_store.runs import Run
from essaymark_store.terms import Terms

REJECTIONS_SHOWN = 500
RECEIPTS_SHOWN = 50
UPLOAD = "/submit/uploads/{upload_id}"

router = page_router()


@router.get("/submit")
async def show_forms(visit: StaffVisit) -> Response:
    return await _forms(visit)


@router.get("/administrations/{name:segment}/add")
async def show_form_to_add(visit: StaffVisit, run: NamedRun) -> Response:
    return visit.page("add.html", status=await visit.call(status.of, run))


@router.post("/submit/file")
async def upload_file(visit: StaffVisit) -> Response:
    return await _hold(visit, None)


@router.post("/administrations/{name:segment}/add")
async def add_file(visit: StaffVisit, run: NamedRun) -> Response:
    return await _hold(visit, run)


@router.get(UPLOAD)
async def show_preview(visit: StaffVisit, upload_id: str) -> Response:
    try:
        name, preview = await visit.call(uploads.read, visit.key, upload_id)
    except NotFoundError as gone:
        return await _forms(visit, HTTPStatus.NOT_FOUND, done=("info", str(gone)))
    existing = await visit.call(runs.all_current, visit.key.tenant_id)
    return visit.page(
        "preview.html",
        name=name,
        preview=preview,
        models=await visit.call(models.to_offer, visit.key.tenant_id),
        administrations=[run.administration for run in existing[:200]],
        no_column=NO_COLUMN,
    )


@router.post(UPLOAD)
async def choose(visit: StaffVisit, upload_id: str) -> Response:
    form = await visit.form()
    name, seen = await visit.call(uploads.read, visit.key, upload_id)
    if form.get("do") == "discard":
        await visit.call(uploads.discard, visit.key, upload_id)
        return visit.done(
            "/submit", f"{name} is discarded, and nothing more of it is scored.", "info"
        )
    choices, submit = _choices(form, seen), form.get("do") == "score"
    async with visit.service.upload_turns:
        receipt, held = await visit.call(
            uploads.choose, visit.key, upload_id, choices, submit=submit
        )
    here = UPLOAD.format(upload_id=upload_id)
    if receipt:
        visit.service.waker.wake()
        if held is None:
            return redirect(address(receipt.administration))
        sent = f"Sheet {choices.reading.sheet} is sent to {receipt.administration}"
        counts = f"{receipt.accepted:,} accepted, {len(receipt.rejected):,} rejected"
        return visit.done(here, f"{sent}: {counts}. Now check sheet {held.unsent_sheets[0]}.")
    if submit:
        return visit.done(here, "Nothing is scored yet. First check what would happen.", "warn")
    return visit.done(here, "The file is read again with your choices.", "info")


@router.get("/administrations/{name:segment}/receipts")
async def show_receipts(
    visit: StaffVisit,
    run: NamedRun,
    receipt: Ordinal | None = None,
    cursor: Cursor = None,
    before: Cursor = None,
) -> Response:
    """One receipt with its rejected rows, and the list of them all."""
    listed = await visit.call(receipts.page, run, before, RECEIPTS_SHOWN)
    shown = await visit.call(receipts.numbered, run, receipt) if receipt else None
    shown = shown or next(iter(listed.receipts), None)
    number = shown.number if shown else None
    return visit.page(
        "receipts.html",
        status=await visit.call(status.of, run),
        receipt=shown,
        rows=await visit.call(receipts.rejected, run, number, cursor, REJECTIONS_SHOWN),
        listed=listed,
    )


@router.post("/submit/essay")
async def paste_essay(visit: StaffVisit) -> Response:
    form = await visit.form()
    text, prompt_id = form.get("text", ""), form.get("prompt_id", "").strip() or None
    digest = hashlib.sha256(ascii((prompt_id, text)).encode()).hexdigest()
    essay = Essay(form.get("essay_id", "").strip() or digest[:16], text, prompt_id)
    terms = Terms(model=form.get("model"), replace="replace" in form, by=visit.key.name)
    run, _ = await visit.call(intake.submit_one, visit.key.tenant_id, essay, None, terms)
    visit.service.waker.wake()
    return redirect(address(run.administration, "essays", essay.essay_id))


async def _forms(visit: PageVisit, code: int = HTTPStatus.OK, **context: object) -> Response:
    offered = await visit.call(models.to_offer, visit.key.tenant_id)
    waiting = await visit.call(uploads.waiting, visit.key)
    return visit.page("submit.html", code, models=offered, waiting=waiting, **context)


async def _hold(visit: PageVisit, run: Run | None) -> Response:
    async with visit.upload(uploads.MAX_BYTES) as upload:
        upload_id = await visit.call(uploads.hold, visit.key, upload.source, run)
    return redirect(UPLOAD.format(upload_id=upload_id))


def _choices(form: dict[str, str], seen: Preview) -> Choices:
    if not (name := form.get("administration", "").strip()):
        raise FieldError("administration", "needs a name")
    prompt_id = form.get("prompt_id", "").strip() or None
    if "id2" in form and form.get("id", NO_COLUMN) == NO_COLUMN:
        raise FieldError("id", "needs a column, if another is joined with it")
    reading = Reading(
        id=tuple(form[each] for each in ("id", "id2") if each in form),
        prompt=None if prompt_id else form.get("prompt"),
        prompt_id=prompt_id,
        **{each: form.get(each) for each in ("text", "base_score", "sheet", "encoding")},
    )
    from_file = parse_prompts(form["prompts"]) if "prompts" in form else {}
    return Choices(
        administration=name,
        model=form.get("model"),
        reading=reading,
        prompts=seen.prompts_after(prompt_form.read(form), from_file),
        replace="replace" in form,
    )
