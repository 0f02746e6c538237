"""Administrations: sending them essays, and following, cancelling, rescoring and deleting them."""

from http import HTTPStatus
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct
from sqlalchemy import Connection

from essaymark import files
from essaymark.errors import InputError
from essaymark.records.prompts import Prompt, parse_prompts
from essaymark.service import protocol
from essaymark.service.protocol import Affected, Receipt
from essaymark_api.access import Admin, NamedRun, Staff, Visit
from essaymark_api.bodies import Upload, file_bodies, media_type
from essaymark_api.endpoints import JSON, Body, Query, Router, accepts, content
from essaymark_api.essay_lists import MAX_LIST_BYTES, EssayList, ListedEssays
from essaymark_api.parameters import Cursor, Force, Limit, Ordinal, Text, parse_upload
from essaymark_store import control, deletion, intake, receipts, runs, status
from essaymark_store.terms import Terms

router = Router(prefix="/v1/administrations", tags=["administrations"])


class SubmissionOptions(Struct):
    model: str | None = None
    replace: Annotated[
        bool, Meta(description="Store changed essays as new revisions, and update other columns.")
    ] = False
    pairs: Annotated[str | None, Meta(description="Other pair counts than the model's.")] = None
    extractions: Annotated[str | None, Meta(description="Others than the model's own.")] = None

    id: Annotated[
        tuple[str, ...], Meta(description="The file's ID column; several are joined.")
    ] = ()
    text: Annotated[str | None, Meta(description="The file's column of essays.")] = None
    prompt: Annotated[str | None, Meta(description="The file's column of prompt IDs.")] = None
    prompt_id: Annotated[str | None, Meta(description="The prompt of the whole file.")] = None
    base_score: Annotated[str | None, Meta(description="The file's column of base scores.")] = None
    sheet: str | None = None
    encoding: str | None = None

    def reading(self) -> files.Reading:
        return msgspec.convert(self, files.Reading, from_attributes=True)

    def terms(self, prompts: dict[str, Prompt], by: str) -> Terms:
        given = msgspec.convert(self, Terms, from_attributes=True)
        return msgspec.structs.replace(given, prompts=prompts, by=by)


class Rescoring(Struct, forbid_unknown_fields=True):
    """The model's version and the prompts default to the run's; the knowledge, to the model's."""

    model: Text | None = None
    prompts: list[dict[str, Any]] | None = None
    pairs: Text | None = None
    extractions: Text | None = None


@router.post(
    "/{name:segment}/essays",
    status_code=HTTPStatus.ACCEPTED,
    openapi_extra=accepts(content(EssayList) | file_bodies("prompts")),
)
async def submit_essays(visit: Staff, name: str, options: Query[SubmissionOptions]) -> Receipt:
    """Add essays to the administration, creating it if it is new. Sending them twice is harmless.

    A file may be CSV, TSV, XLSX or JSON lines, gzipped or not, or documents, alone or zipped.
    """
    listed = media_type(visit.request) == JSON
    async with visit.upload(MAX_LIST_BYTES if listed else files.MAX_FILE_BYTES) as upload:
        if listed:
            receipt = await visit.call(_take_list, visit, name, upload, options)
        else:
            receipt = await visit.call(_take_file, visit, name, upload)
    visit.service.waker.wake()
    return receipt


def _take_list(
    connection: Connection, visit: Visit, name: str, upload: Upload, options: SubmissionOptions
) -> Receipt:
    if options.reading() != files.Reading():
        raise InputError("Columns, sheets and encodings can be named only for an uploaded file.")
    essays = ListedEssays(upload.source)
    options.model = essays.model or options.model
    terms = options.terms(essays.prompts, visit.key.name)
    return intake.submit(connection, visit.key.tenant_id, name, essays, terms, essays.part)


def _take_file(connection: Connection, visit: Visit, name: str, upload: Upload) -> Receipt:
    fields = [field for field in upload.fields if field[0] != "prompts"]
    options = parse_upload(visit.request, fields, SubmissionOptions)
    terms = options.terms(parse_prompts(dict(upload.fields).get("prompts") or "[]"), visit.key.name)
    rows = files.read_essays(upload.source, options.reading())
    return intake.submit(connection, visit.key.tenant_id, name, rows, terms)


@router.get("/{name:segment}/receipts")
async def list_receipts(
    visit: Staff, run: NamedRun, cursor: Cursor = None, limit: Limit = 100
) -> protocol.ReceiptPage:
    """What became of each submission, the newest first."""
    return await visit.call(receipts.page, run, cursor, limit)


@router.get("/{name:segment}/rejected")
async def list_rejected_rows(
    visit: Staff,
    run: NamedRun,
    receipt: Ordinal | None = None,
    cursor: Cursor = None,
    limit: Limit = 100,
) -> protocol.RejectionPage:
    """The rows that submissions had rejected, and why; or one `receipt`'s, by its `number`."""
    return await visit.call(receipts.rejected, run, receipt, cursor, limit)


@router.get("")
async def list_administrations(
    visit: Staff, cursor: Cursor = None, limit: Limit = 100
) -> protocol.AdministrationPage:
    """The newest first."""
    return await visit.call(status.list_page, visit.key.tenant_id, cursor, limit)


@router.get("/{name:segment}")
async def get_status(visit: Staff, run: NamedRun) -> protocol.AdministrationStatus:
    """Counts, rate and time left, with near-duplicates, review and drift."""
    return await visit.call(status.of, run)


@router.post("/{name:segment}/cancel")
async def cancel(visit: Staff, run: NamedRun) -> Affected:
    """Cancel the essays that have no outcome yet. An unfinished rescore is abandoned."""
    cancelled = await visit.call(control.cancel, run, visit.key.name)
    visit.service.waker.wake()  # Essays sent during an abandoned rescore join the earlier run.
    return cancelled


@router.post("/{name:segment}/retry")
async def retry(visit: Staff, run: NamedRun) -> Affected:
    """Queue the failed and cancelled essays again."""
    retried = await visit.call(control.retry, run, visit.key.name)
    visit.service.waker.wake()
    return Affected(run.administration, retried)


@router.post("/{name:segment}/rescore", status_code=HTTPStatus.ACCEPTED)
async def rescore(visit: Admin, name: str, asked: Body[Rescoring]) -> Affected:
    """Score every essay again, as a new run. Earlier runs keep their results."""
    run = await visit.call(runs.current, visit.key.tenant_id, name)  # once the body has arrived
    given = msgspec.structs.asdict(asked)
    given["prompts"] = parse_prompts(msgspec.json.encode(asked.prompts or []))
    queued = await visit.call(control.rescore, run, Terms(**given, by=visit.key.name))
    visit.service.waker.wake()
    return Affected(run.administration, queued)


@router.delete("/{name:segment}")
async def delete_administration(visit: Admin, run: NamedRun, force: Force = False) -> Affected:
    """Remove its essays with every revision, result and rating."""
    deleted = await visit.call(deletion.delete_administration, run, force=force)
    return Affected(run.administration, deleted)
