"""An administration's policy, its review queue, and the essays that raters hold."""

from http import HTTPStatus
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from msgspec import Meta, Struct

from essaymark.errors import InputError
from essaymark.protocol import Affected
from essaymark.review.documents import Assignment, Assignments, QueuePage
from essaymark.review.policy import Policy
from essaymark_api.access import Admin, Anyone, NamedRun, Staff
from essaymark_api.bodies import Text, json_body
from essaymark_api.dependencies import Service
from essaymark_api.parameters import Limit
from essaymark_api.replies import accepts, documented, reply
from essaymark_api.review_exports import export_queue
from essaymark_store.review import assignments, policies, queue
from essaymark_store.review.assignments import MAX_GIVEN_AT_ONCE

router = APIRouter(prefix="/v1", tags=["review"])

Offset = Annotated[int, Query(ge=0, lt=2**31)]
Count = Annotated[int, Meta(ge=1, le=MAX_GIVEN_AT_ONCE)]


class Giving(Struct, forbid_unknown_fields=True):
    """Either these essays, or this many from the head of the queue."""

    rater: Text
    essay_ids: Annotated[tuple[Text, ...], Meta(max_length=MAX_GIVEN_AT_ONCE)] = ()
    count: Count | None = None


@router.get("/administrations/{name:segment}/policy", responses=documented(Policy))
async def get_policy(_: Staff, service: Service, run: NamedRun) -> Response:
    return reply(await service.call(policies.of, run))


@router.put(
    "/administrations/{name:segment}/policy",
    responses=documented(Policy),
    openapi_extra=accepts(Policy),
)
async def set_policy(
    key: Admin, service: Service, run: NamedRun, policy: Annotated[Policy, json_body(Policy)]
) -> Response:
    """Replace the policy, and decide every essay's final score again."""
    await service.call(policies.change, run, policy, key.name)
    return reply(policy)


@router.get("/administrations/{name:segment}/review-queue", responses=documented(QueuePage))
async def get_review_queue(
    _: Staff,
    service: Service,
    run: NamedRun,
    offset: Offset = 0,
    limit: Limit = 100,
    format: Literal["json", "csv", "jsonl"] = "json",
    text: Annotated[bool, Query(description="Include each essay's text.")] = False,
    blind: Annotated[bool, Query(description="A CSV sheet for raters to fill in.")] = False,
) -> Response:
    """The essays that await a person, the most urgent first: a page of them, or all as a file."""
    if blind and format != "csv":
        raise InputError("The sheet for raters is a CSV file; add format=csv.")
    if format == "json":
        return reply(await service.call(queue.page, run, offset, limit, text=text))
    return await service.call(export_queue, run, format, text=text, blind=blind)


@router.post(
    "/administrations/{name:segment}/assignments",
    responses=documented(Affected),
    openapi_extra=accepts(Giving),
)
async def give_essays(
    _: Admin, service: Service, run: NamedRun, asked: Annotated[Giving, json_body(Giving)]
) -> Response:
    """Give essays to the key named `rater`, for a week."""
    if bool(asked.essay_ids) == bool(asked.count):
        raise InputError("Give either `essay_ids` or `count`.")
    if asked.count:
        given = await service.call(assignments.give_next, run, asked.rater, asked.count)
    else:
        given = await service.call(assignments.give_named, run, asked.rater, asked.essay_ids)
    return reply(Affected(run.administration, given))


@router.post(
    "/administrations/{name:segment}/assignments/next",
    responses=documented(Assignment) | {204: {"description": "There is nothing to rate."}},
)
async def take_next_essay(key: Anyone, service: Service, run: NamedRun) -> Response:
    """The essay that this key has yet to rate, else the next in the queue, held for an hour."""
    essay = await service.call(assignments.take_next, run, key)
    return reply(essay) if essay else Response(status_code=HTTPStatus.NO_CONTENT)


@router.delete(
    "/administrations/{name:segment}/assignments/{rater:segment}", responses=documented(Affected)
)
async def take_essays_back(_: Admin, service: Service, run: NamedRun, rater: str) -> Response:
    """Return a rater's unrated essays to the queue."""
    return reply(
        Affected(run.administration, await service.call(assignments.take_back, run, rater))
    )


@router.get("/assignments", responses=documented(Assignments))
async def list_assignments(
    key: Anyone, service: Service, administration: str | None = None, limit: Limit = 100
) -> Response:
    """The essays that this key holds, and the administrations that have work for it."""
    workloads = await service.call(assignments.workloads, key)
    held = await service.call(assignments.held_by, key, administration, limit)
    return reply(Assignments(tuple(workloads), tuple(held)))
