"""An administration's results: in pages, by ID, or whole."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from msgspec import Meta, Raw, Struct
from sqlalchemy import Connection

from essaymark.protocol import MAX_PAGE, Lookup, NearDuplicatePage, ResultPage
from essaymark_api import exports
from essaymark_api.access import NamedRun, Staff
from essaymark_api.bodies import Text, json_body
from essaymark_api.dependencies import Service
from essaymark_api.parameters import Cursor, Limit, Wait
from essaymark_api.replies import accepts, documented, reply
from essaymark_store import essays, near_duplicates, results, runs, status
from essaymark_store.tables import StoredStatus

NEAR_DUPLICATES_PER_PAGE = 10_000

router = APIRouter(prefix="/v1/administrations/{name:segment}", tags=["results"])

_PAGE_OR_EXPORT = documented(ResultPage)
_PAGE_OR_EXPORT[200]["content"] |= {kind: {} for kind in exports.MEDIA_TYPES.values()}


class EssayIds(Struct, forbid_unknown_fields=True):
    essay_ids: Annotated[list[Text], Meta(max_length=MAX_PAGE)]


@router.get("/results", responses=_PAGE_OR_EXPORT)
def get_results(
    _: Staff,
    service: Service,
    current: NamedRun,
    format: Literal["json", "csv", "jsonl"] = "json",
    status: StoredStatus | None = None,
    run: Annotated[int | None, Query(ge=1, lt=2**31, description="An earlier run.")] = None,
    cursor: Cursor = None,
    limit: Limit = 100,
) -> Response:
    """In order of arrival: a page as `json`, or all of them as `csv` or `jsonl`."""
    with service.engine.begin() as connection:
        chosen = runs.numbered(connection, current, run)
        if format == "json":
            page = results.page(
                connection, chosen, after=cursor or 0, limit=limit + 1, status=status
            )
            next_cursor = str(page[limit - 1].key) if page[limit:] else None
            listed = [Raw(entry.document) for entry in page[:limit]]
            return reply({"results": listed, "next_cursor": next_cursor})
    return exports.export(service, chosen, format, status)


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
        limit=NEAR_DUPLICATES_PER_PAGE,
    )
    return reply(await page)
