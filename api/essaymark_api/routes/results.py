"""An administration's results: in pages, by ID, or whole."""

import re
from typing import Annotated, Literal

from fastapi import Response
from msgspec import Meta, Raw, Struct
from sqlalchemy import Connection

from essaymark.errors import ConflictError, InputError
from essaymark.service import protocol
from essaymark_api import exports
from essaymark_api.access import NamedRun, Staff
from essaymark_api.endpoints import Body, Query, Router, reply
from essaymark_api.parameters import (
    Cursor,
    Limit,
    Ordinal,
    Text,
    Wait,
)
from essaymark_store import essays, near_duplicates, results, runs, status
from essaymark_store.runs import Run
from essaymark_store.tables import StoredStatus

PAGE_SIZE = 100
IDS_PER_PAGE = 10_000

_CURSOR = re.compile(r"(\d{1,10})\.(\d{1,9})\.(\d{1,18})\.(\d{1,18})", re.ASCII)

RunNumber = Annotated[Ordinal | None, Meta(description="An earlier run.")]

router = Router(prefix="/v1/administrations/{name:segment}", tags=["results"])


class EssayIds(Struct, forbid_unknown_fields=True):
    essay_ids: Annotated[list[Text], Meta(max_length=protocol.MAX_PAGE)]


class ResultsQuery(Struct):
    format: Literal["json", "csv", "jsonl", "xlsx"] = "json"
    status: StoredStatus | None = None
    prompt_id: Annotated[str | None, Meta(description="Only the essays on this prompt.")] = None
    run: RunNumber = None
    text: Annotated[bool, Meta(description="Add each essay's text.")] = False
    columns: Annotated[
        tuple[str, ...],
        Meta(description="For an export: `NAME` or `NAME=HEADING`, with commas between."),
    ] = ()
    bom: Annotated[bool, Meta(description="Start a CSV with the mark that Excel needs.")] = False
    cursor: Annotated[str | None, Meta(description="The `next_cursor` of the page before.")] = None
    limit: Annotated[Limit | None, Meta(description="100 unless given.")] = None

    def check(self) -> None:
        paged = self.format == "json"
        if paged and self.columns:
            raise InputError("`columns` needs format=csv, xlsx or jsonl.")
        if self.bom and self.format != "csv":
            raise InputError("`bom` needs format=csv.")
        if not paged and (self.cursor or self.limit):
            raise InputError("An export is whole; `cursor` and `limit` are for format=json.")


@router.get("/results", responses={200: {"content": {t: {} for t in exports.MEDIA_TYPES.values()}}})
def get_results(
    visit: Staff, current: NamedRun, asked: Query[ResultsQuery]
) -> protocol.ResultPage | Response:
    """In order of arrival: a page as `json`, or all of them as `csv`, `xlsx` or `jsonl`."""
    asked.check()
    scope = results.ResultFilter(asked.status, asked.prompt_id, asked.text)
    with visit.service.engine.begin() as connection:
        run = runs.numbered(connection, current, asked.run)
        if asked.prompt_id is not None and not asked.cursor:
            results.check_prompt(connection, run, asked.prompt_id)
        if asked.format == "json":
            run, place = _resumed(connection, run, asked)
            page, following = results.page(connection, run, asked.limit or PAGE_SIZE, place, scope)
            cursor = following and f"{run.id}.{run.number}.{following.after}.{following.last_key}"
            listed = [Raw(exports.with_text(entry)) for entry in page]
            return reply({"results": listed, "next_cursor": cursor})
    response = exports.export_results(visit.service, run, asked.format, scope, asked.columns)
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


@router.get("/results/columns")
def list_columns(visit: Staff, current: NamedRun, run: RunNumber = None) -> protocol.ColumnList:
    """The names that an export's `columns` can choose from."""
    with visit.service.engine.begin() as connection:
        layout = exports.layout_of(connection, runs.numbered(connection, current, run))
    return protocol.ColumnList(tuple(layout.choices))


@router.post("/results/lookup")
async def look_up_results(
    visit: Staff, named: NamedRun, wanted: Body[EssayIds], wait: Wait = 0
) -> protocol.Lookup | Response:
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
        await visit.service.notices.wait(wait, lambda: visit.call(look))
    return await visit.call(read)


@router.get("/near-duplicates")
async def list_near_duplicates(
    visit: Staff, run: NamedRun, cursor: Cursor = None
) -> protocol.NearDuplicatePage:
    """Groups of essays that share most of their wording. This never changes a score."""
    await visit.call(status.of, run)  # which brings the groups up to date, if that is quick
    return await visit.call(
        near_duplicates.page, run.administration_id, after=cursor or 0, limit=IDS_PER_PAGE
    )


@router.get("/far-from-cohort")
async def list_far_from_cohort(
    visit: Staff, run: NamedRun, cursor: Cursor = None
) -> protocol.EssayIdPage:
    """Essays on another subject than the rest under their prompt ID. This never changes a score."""
    await visit.call(status.of, run)
    return await visit.call(
        near_duplicates.far_page, run.administration_id, after=cursor or 0, limit=IDS_PER_PAGE
    )
