"""An administration's policy, review queue, holds, concerns, comparison of runs and release."""

from http import HTTPStatus
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from msgspec import Meta, Struct
from msgspec.structs import asdict

from essaymark.errors import InputError
from essaymark.service.protocol import MAX_PAGE, Affected
from essaymark.service.review.documents import (
    Action,
    Assignment,
    Assignments,
    Comparison,
    Concern,
    Holder,
    QueuePage,
)
from essaymark.service.review.policy import Policy
from essaymark_api.access import Admin, Anyone, NamedRun, Staff
from essaymark_api.bodies import Text, json_body
from essaymark_api.dependencies import Service
from essaymark_api.parameters import Limit
from essaymark_api.replies import accepts, documented, reply
from essaymark_api.review_exports import export_moved, export_queue, export_sheet
from essaymark_store.review import assignments, comparison, concerns, history, policies, queue
from essaymark_store.review.assignments import MAX_GIVEN_AT_ONCE

router = APIRouter(prefix="/v1", tags=["review"])

Offset = Annotated[int, Query(ge=0, lt=2**31)]
Count = Annotated[int, Meta(ge=1, le=MAX_GIVEN_AT_ONCE)]


class Giving(Struct, forbid_unknown_fields=True):
    """Either these essays, or this many from the head of the queue."""

    rater: Text
    essay_ids: Annotated[tuple[Text, ...], Meta(max_length=MAX_GIVEN_AT_ONCE)] = ()
    count: Count | None = None


class Remark(Struct, forbid_unknown_fields=True):
    essay_id: Text
    note: str | None = None


class Closing(Struct, forbid_unknown_fields=True):
    """With `through`, only the concerns up to that number are closed."""

    essay_id: Text
    note: str
    through: Count | None = None


class Releasing(Struct, forbid_unknown_fields=True):
    force: bool = False
    note: str | None = None


class Freed(Struct):
    essays: int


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
    """Replace the policy, decide every final score again, and free what raters hold."""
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
    blind: Annotated[bool, Query(description="The sheet for raters to fill in.")] = False,
    rater: Annotated[str | None, Query(description="Make it this rater's sheet.")] = None,
) -> Response:
    """The essays that await a person, the most urgent first: a page of them, or all as a file."""
    if rater is not None and not blind:
        raise InputError("`rater` says whose sheet to make; add blind=true.")
    if format == "json":
        if blind:
            raise InputError("The sheet for raters is a file; add format=csv.")
        return reply(await service.call(queue.page, run, offset, limit, text=text))
    if blind:
        return await service.call(export_sheet, run, format, rater)
    return await service.call(export_queue, run, format, text=text)


@router.get("/administrations/{name:segment}/assignments", responses=documented(list[Holder]))
async def list_holders(_: Staff, service: Service, run: NamedRun) -> Response:
    """The raters who hold essays."""
    return reply(await service.call(assignments.holders, run))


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


@router.post(
    "/administrations/{name:segment}/assignments/skip",
    responses=documented(Affected),
    openapi_extra=accepts(Remark),
)
async def skip_essay(
    key: Anyone, service: Service, run: NamedRun, asked: Annotated[Remark, json_body(Remark)]
) -> Response:
    """Free an essay for other raters. The queue does not offer it to this key again."""
    await service.call(assignments.skip, run, key, asked.essay_id, asked.note)
    return reply(Affected(run.administration, 1))


@router.post("/assignments/stop", responses=documented(Freed))
async def stop_rating(key: Anyone, service: Service) -> Response:
    """Free the essays that this key took, and any with a welfare concern."""
    return reply(Freed(await service.call(assignments.stop, key)))


@router.get("/assignments", responses=documented(Assignments))
async def list_assignments(
    key: Anyone, service: Service, administration: str | None = None, limit: Limit = 100
) -> Response:
    """The essays that this key holds, and the administrations that have work for it."""
    workloads = await service.call(assignments.workloads, key)
    held = await service.call(assignments.held_by, key, administration, limit)
    return reply(Assignments(tuple(workloads), tuple(held)))


@router.get("/administrations/{name:segment}/concerns", responses=documented(list[Concern]))
async def list_concerns(_: Staff, service: Service, run: NamedRun) -> Response:
    """Concerns about writers' welfare, the open ones first."""
    return reply(await service.call(concerns.of, run))


@router.post(
    "/administrations/{name:segment}/concerns",
    status_code=HTTPStatus.CREATED,
    responses=documented(Concern, HTTPStatus.CREATED),
    openapi_extra=accepts(Remark),
)
async def raise_concern(
    key: Anyone, service: Service, run: NamedRun, asked: Annotated[Remark, json_body(Remark)]
) -> Response:
    """Raise a concern. A rater's key may for any essay that it has held or rated."""
    concern = await service.call(concerns.report, run, key, asked.essay_id, asked.note)
    return reply(concern, HTTPStatus.CREATED)


@router.post(
    "/administrations/{name:segment}/concerns/close",
    responses=documented(list[Concern]),
    openapi_extra=accepts(Closing),
)
async def close_concerns(
    key: Admin, service: Service, run: NamedRun, asked: Annotated[Closing, json_body(Closing)]
) -> Response:
    """Close an essay's open concerns, with a note on what was done. Replies with all of them."""
    closing = (asked.essay_id, asked.note, key.name, asked.through)
    return reply(await service.call(concerns.close, run, *closing))


@router.get("/administrations/{name:segment}/comparison", responses=documented(Comparison))
async def compare_runs(
    _: Staff,
    service: Service,
    run: NamedRun,
    runs: Annotated[list[int], Query(default_factory=list, description="Two, the earlier first.")],
    by: Annotated[list[str], Query(default_factory=list, description="Columns of subgroups.")],
    limit: Limit = MAX_PAGE,
    format: Literal["json", "csv", "jsonl"] = "json",
) -> Response:
    """What the latest rescore changed, or what differs between `runs`; as a file, which essays."""
    if format == "json":
        return reply(await service.call(comparison.of, run, runs, by, limit))
    return await service.call(export_moved, run, format, runs)


@router.post(
    "/administrations/{name:segment}/release",
    responses=documented(Action),
    openapi_extra=accepts(Releasing),
)
async def release(
    key: Admin, service: Service, run: NamedRun, asked: Annotated[Releasing, json_body(Releasing)]
) -> Response:
    """Lock the final scores. 409 while one is missing or a concern is open, unless forced."""
    return reply(await service.call(policies.release, run, key.name, **asdict(asked)))


@router.get("/administrations/{name:segment}/history", responses=documented(list[Action]))
async def list_actions(_: Staff, service: Service, run: NamedRun) -> Response:
    """What has been done to the administration as a whole, and by which key."""
    return reply(await service.call(history.actions_in, run))
