"""An administration's results: in pages, by ID, or whole."""

import re
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from msgspec import Meta, Raw, Struct
from pydantic import BaseModel, Field
from sqlalchemy import Connection

from essaymark.errors import ConflictError, InputError
from essaymark.service.protocol import (
    MAX_PAGE,
    ColumnList,
    EssayIdPage,
    Lookup,
    NearDuplicatePage,
    ResultPage,
)
from essaymark_api import exports
from essaymark_api.access import NamedRun, Staff
from essaymark_api.bodies import Text, json_body
from essaymark_api.dependencies import Service
from essaymark_api.parameters import Cursor, Wait
from essaymark_api.replies import accepts, documented, reply
from essaymark_store import essays, near_duplicates, results, runs, status
from essaymark_store.runs import Run
from essaymark_store.tables import StoredStatus

PAGE_SIZE = 100
IDS_PER_PAGE = 10_000

_CURSOR = re.compile(r"(\d{1,10})\.(\d{1,9})\.(\d{1,18})\.(\d{1,18})", re.ASCII)

router = APIRouter(prefix="/v1/administrations/{name:segment}", tags=["results"])

_PAGE_OR_EXPORT = documented(ResultPage)
_PAGE_OR_EXPORT[200]["content"] |= {kind: {} for kind in exports.MEDIA_TYPES.values()}


class EssayIds(Struct, forbid_unknown_fields=True):
    essay_ids: Annotated[list[Text], Meta(max_length=MAX_PAGE)]


RunNumber = Annotated[int | None, Query(ge=1, lt=2**31, description="An earlier run.")]


class ResultsQuery(BaseModel):
    format: Literal["json", "csv", "jsonl", "xlsx"] = "json"
    status: StoredStatus | None = None
    prompt_id: str | None = Field(default=None, description="Only the essays on this prompt.")
    run: int | None = Field(default=None, ge=1, lt=2**31, description="An earlier run.")
    text: bool = Field(default=False, description="Add each essay's text.")
    columns: list[str] = Field(
        default=[], description="For an export: `NAME` or `NAME=HEADING`, with commas between."
    )
    bom: bool = Field(default=False, description="Start a CSV with the mark that Excel needs.")
    cursor: str | None = Field(default=None, description="The `next_cursor` of the page before.")
    limit: int | None = Field(default=None, ge=1, le=MAX_PAGE, description="100 unless given.")

    def check(self) -> None:
        paged = self.format == "json"
        if paged and self.columns:
            raise InputError("`columns` needs format=csv, xlsx or jsonl.")
        if self.bom and self.format != "csv":
            raise InputError("`bom` needs format=csv.")
        if not paged and (self.cursor or self.limit):
            raise InputError("An export is whole; `cursor` and `limit` are for format=json.")


@router.get("/results", responses=_PAGE_OR_EXPORT)
def get_results(
    _: Staff, service: Service, current: NamedRun, asked: Annotated[ResultsQuery, Query()]
) -> Response:
    """In order of arrival: a page as `json`, or all of them as `csv`, `xlsx` or `jsonl`."""
    asked.check()
    scope = results.ResultFilter(asked.status, asked.prompt_id, asked.text)
    with service.engine.begin() as connection:
        run = runs.numbered(connection, current, asked.run)
        if asked.prompt_id is not None and not asked.cursor:
            results.check_prompt(connection, run, asked.prompt_id)
        if asked.format == "json":
            run, place = _resumed(connection, run, asked)
            page, following = results.page(connection, run, asked.limit or PAGE_SIZE, place, scope)
            cursor = following and f"{run.id}.{run.number}.{following.after}.{following.last_key}"
            listed = [Raw(exports.with_text(entry)) for entry in page]
            return reply({"results": listed, "next_cursor": cursor})
    response = exports.export(service, run, asked.format, scope, asked.columns)
    return exports.for_excel(response) if asked.bom else response


def _resumed(
    connection: Connection, run: Run, asked: ResultsQuery
) -> tuple[Run, results.Bookmark | None]:
    """A cursor keeps to the run that it came from, even if a rescore has started another."""
    if not asked.cursor:
        return run, None
    if not (parts := _CURSOR.fullmatch(asked.cursor)):
        raise InputError("The cursor must be the `next_cursor` of the page before.")
    run_id, number, after, last_key = map(int, parts.groups())
    if asked.run is None and number < run.number:
        run = runs.numbered(connection, run, number)
    if run.id != run_id:
        raise ConflictError(
            "The cursor is from another run, or from an administration that has been deleted. "
            "Start again without it."
        )
    return run, results.Bookmark(after, last_key)


@router.get("/results/columns", responses=documented(ColumnList))
def list_columns(_: Staff, service: Service, current: NamedRun, run: RunNumber = None) -> Response:
    """The names that an export's `columns` can choose from."""
    with service.engine.begin() as connection:
        layout = exports.layout_of(connection, runs.numbered(connection, current, run))
    return reply(ColumnList(tuple(layout.choices)))


@router.post("/results/lookup", responses=documented(Lookup), openapi_extra=accepts(EssayIds))
async def look_up_results(
    _: Staff,
    service: Service,
    named: NamedRun,
    wanted: Annotated[EssayIds, json_body(EssayIds)],
    wait: Wait = 0,
) -> Response:
    """The results of these IDs, in the same order. `wait` holds the reply until all are final."""

    def look(connection: Connection) -> tuple[None, int | None]:
        run = runs.latest(connection, named)
        keys = essays.latest_keys(connection, run, wanted.essay_ids)
        return None, results.last_pending(connection, run, list(keys.values()))

    def read(connection: Connection) -> Response:
        run = runs.latest(connection, named)
        keys = essays.latest_keys(connection, run, wanted.essay_ids)
        entries = results.entries(connection, run, list(keys.values()))
        found = {id_: Raw(entries[key].document) for id_, key in keys.items() if key in entries}
        return reply({"results": [found.get(essay_id) for essay_id in wanted.essay_ids]})

    if wait:
        await service.notices.wait(wait, lambda: service.call(look))
    return await service.call(read)


@router.get("/near-duplicates", responses=documented(NearDuplicatePage))
async def list_near_duplicates(
    _: Staff, service: Service, run: NamedRun, cursor: Cursor = None
) -> Response:
    """Groups of essays that share most of their wording. This never changes a score."""
    await service.call(status.of, run)  # which brings the groups up to date, if that is quick
    page = service.call(
        near_duplicates.page,
        run.administration_id,
        after=cursor or 0,
        limit=IDS_PER_PAGE,
    )
    return reply(await page)


@router.get("/far-from-cohort", responses=documented(EssayIdPage))
async def list_far_from_cohort(
    _: Staff, service: Service, run: NamedRun, cursor: Cursor = None
) -> Response:
    """Essays on another subject than the rest under their prompt ID. This never changes a score."""
    await service.call(status.of, run)
    page = service.call(
        near_duplicates.far_page, run.administration_id, after=cursor or 0, limit=IDS_PER_PAGE
    )
    return reply(await page)
