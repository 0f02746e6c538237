"""Sending many essays, as a JSON list or as a file."""

from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field
from sqlalchemy import Connection

from essaymark import files
from essaymark.errors import InputError
from essaymark.records.prompts import Prompt, parse_prompts
from essaymark.service.protocol import Receipt, ReceiptPage, RejectionPage
from essaymark_api.access import NamedRun, Staff
from essaymark_api.dependencies import Service
from essaymark_api.essay_lists import MAX_LIST_BYTES, EssayList, ListedEssays
from essaymark_api.parameters import Cursor, Limit
from essaymark_api.replies import JSON, accepts, documented, reply
from essaymark_api.uploads import Upload, UploadOptions, file_bodies, media_type, receive_file
from essaymark_store import intake, receipts
from essaymark_store.tenants import Caller
from essaymark_store.terms import Terms

router = APIRouter(tags=["administrations"])

ReceiptNumber = Annotated[
    int | None, Query(ge=1, lt=2**31, description="Only this receipt's, by its `number`.")
]


class Options(UploadOptions):
    model: str | None = None
    replace: bool = Field(
        default=False,
        description="Store changed essays as new revisions, and update other columns.",
    )
    pairs: str | None = Field(default=None, description="Other pair counts than the model's own.")
    extractions: str | None = Field(
        default=None, description="Other extractions than the model's own."
    )

    id: list[str] = Field(
        default=[], description="The file's ID column; repeat it to join several."
    )
    text: str | None = Field(default=None, description="The file's column of essays.")
    prompt: str | None = Field(default=None, description="The file's column of prompt IDs.")
    prompt_id: str | None = Field(
        default=None, description="The prompt of every essay in the file."
    )
    base_score: str | None = Field(default=None, description="The file's column of base scores.")
    sheet: str | None = None
    encoding: str | None = None

    def reading(self) -> files.Reading:
        given = self.model_dump(include=set(files.Reading.__struct_fields__))
        return files.Reading(**{**given, "id": tuple(self.id)})


@router.post(
    "/v1/administrations/{name:segment}/essays",
    status_code=HTTPStatus.ACCEPTED,
    responses=documented(Receipt, HTTPStatus.ACCEPTED),
    openapi_extra=accepts(EssayList, file_bodies("prompts")),
)
async def submit_essays(
    key: Staff, service: Service, request: Request, name: str, options: Annotated[Options, Query()]
) -> Response:
    """Add essays to the administration, creating it if it is new. Sending them twice is harmless.

    A file may be CSV, TSV, XLSX or JSON lines, gzipped or not, or documents, alone or zipped.
    """
    listed = media_type(request) == JSON
    most_bytes = MAX_LIST_BYTES if listed else files.MAX_FILE_BYTES
    async with receive_file(request, most_bytes) as upload, service.upload_turns:
        take = _take_list if listed else _take_file
        receipt = await service.call(take, key, name, upload, options)
    service.waker.wake()
    return reply(receipt, HTTPStatus.ACCEPTED)


@router.get("/v1/administrations/{name:segment}/receipts", responses=documented(ReceiptPage))
async def list_receipts(
    _: Staff, service: Service, run: NamedRun, cursor: Cursor = None, limit: Limit = 100
) -> Response:
    """What became of each submission, the newest first."""
    return reply(await service.call(receipts.page, run, cursor, limit))


@router.get("/v1/administrations/{name:segment}/rejected", responses=documented(RejectionPage))
async def list_rejected_rows(
    _: Staff,
    service: Service,
    run: NamedRun,
    receipt: ReceiptNumber = None,
    cursor: Cursor = None,
    limit: Limit = 100,
) -> Response:
    """The rows that submissions had rejected, with their reasons."""
    return reply(await service.call(receipts.rejected, run, receipt, cursor, limit))


def _take_list(
    connection: Connection, key: Caller, name: str, upload: Upload, options: Options
) -> Receipt:
    if options.reading() != files.Reading():
        raise InputError("Columns, sheets and encodings can be named only for an uploaded file.")
    essays = ListedEssays(upload.source)
    options.model = essays.model or options.model
    return intake.submit(
        connection, key.tenant_id, name, essays, _terms(key, options, essays.prompts), essays.part
    )


def _take_file(
    connection: Connection, key: Caller, name: str, upload: Upload, options: Options
) -> Receipt:
    options = options.with_fields(field for field in upload.fields if field[0] != "prompts")
    prompts = parse_prompts(dict(upload.fields).get("prompts") or "[]")
    rows = files.read_essays(upload.source, options.reading())
    return intake.submit(connection, key.tenant_id, name, rows, _terms(key, options, prompts))


def _terms(key: Caller, options: Options, prompts: dict[str, Prompt]) -> Terms:
    return Terms(
        prompts=prompts, by=key.name, **options.model_dump(include=set(Terms.__struct_fields__))
    )
