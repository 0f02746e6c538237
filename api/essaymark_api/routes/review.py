"""An administration's policy, review queue, holds, concerns, comparison of runs and release."""

from http import HTTPStatus
from typing import Annotated, Literal

from fastapi import Response
from msgspec import Meta, Struct
from msgspec.structs import asdict

from essaymark.errors import InputError
from essaymark.service.protocol import MAX_PAGE, Affected
from essaymark.service.review import documents
from essaymark.service.review.policy import Policy
from essaymark_api.access import Admin, Anyone, NamedRun, Staff
from essaymark_api.endpoints import Body, Router
from essaymark_api.exports import export_moved, export_queue, export_sheet
from essaymark_api.parameters import (
    Count,
    Limit,
    Number,
    Ordinal,
    Subgroups,
    Text,
)
from essaymark_store.review import assignments, comparison, concerns, history, policies, queue
from essaymark_store.review.assignments import MAX_GIVEN_AT_ONCE

router = Router(prefix="/v1", tags=["review"])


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
    through: Ordinal | None = None


class Releasing(Struct, forbid_unknown_fields=True):
    force: bool = False
    note: str | None = None


class Freed(Struct):
    essays: int


@router.get("/administrations/{name:segment}/policy")
async def get_policy(visit: Staff, run: NamedRun) -> Policy:
    return await visit.call(policies.of, run)


@router.put("/administrations/{name:segment}/policy")
async def set_policy(visit: Admin, run: NamedRun, policy: Body[Policy]) -> Policy:
    """Replace the policy, decide every final score again, and free what raters hold."""
    await visit.call(policies.change, run, policy, visit.key.name)
    return policy


@router.get("/administrations/{name:segment}/review-queue")
async def get_review_queue(
    visit: Staff,
    run: NamedRun,
    offset: Number = 0,
    limit: Limit = 100,
    format: Literal["json", "csv", "jsonl"] = "json",
    text: Annotated[bool, Meta(description="Include each essay's text.")] = False,
    blind: Annotated[bool, Meta(description="The sheet for raters to fill in.")] = False,
    rater: Annotated[str | None, Meta(description="Make it this rater's sheet.")] = None,
) -> documents.QueuePage | Response:
    """The essays that await a person, the most urgent first: a page of them, or all as a file."""
    if rater is not None and not blind:
        raise InputError("`rater` says whose sheet to make; add blind=true.")
    if format == "json":
        if blind:
            raise InputError("The sheet for raters is a file; add format=csv.")
        return await visit.call(queue.page, run, offset, limit, text=text)
    if blind:
        return await visit.call(export_sheet, run, format, rater)
    return await visit.call(export_queue, run, format, text=text)


@router.get("/administrations/{name:segment}/assignments")
async def list_holders(visit: Staff, run: NamedRun) -> list[documents.Holder]:
    """The raters who hold essays."""
    return await visit.call(assignments.holders, run)


@router.post("/administrations/{name:segment}/assignments")
async def give_essays(visit: Admin, run: NamedRun, asked: Body[Giving]) -> Affected:
    """Give essays to the key named `rater`, for a week."""
    if bool(asked.essay_ids) == bool(asked.count):
        raise InputError("Give either `essay_ids` or `count`.")
    if asked.count:
        given = await visit.call(assignments.give_next, run, asked.rater, asked.count)
    else:
        given = await visit.call(assignments.give_named, run, asked.rater, asked.essay_ids)
    return Affected(run.administration, given)


@router.post(
    "/administrations/{name:segment}/assignments/next",
    responses={204: {"description": "There is nothing to rate."}},
)
async def take_next_essay(visit: Anyone, run: NamedRun) -> documents.Assignment | Response:
    """The essay that this key has yet to rate, else the next in the queue, held for an hour."""
    essay = await visit.call(assignments.take_next, run, visit.key)
    return essay or Response(status_code=HTTPStatus.NO_CONTENT)


@router.delete("/administrations/{name:segment}/assignments/{rater:segment}")
async def take_essays_back(visit: Admin, run: NamedRun, rater: str) -> Affected:
    """Return a rater's unrated essays to the queue."""
    return Affected(run.administration, await visit.call(assignments.take_back, run, rater))


@router.post("/administrations/{name:segment}/assignments/skip")
async def skip_essay(visit: Anyone, run: NamedRun, asked: Body[Remark]) -> Affected:
    """Free an essay for other raters. The queue does not offer it to this key again."""
    await visit.call(assignments.skip, run, visit.key, asked.essay_id, asked.note)
    return Affected(run.administration, 1)


@router.post("/assignments/stop")
async def stop_rating(visit: Anyone) -> Freed:
    """Free the essays that this key took, and any with a welfare concern."""
    return Freed(await visit.call(assignments.stop, visit.key))


@router.get("/assignments")
async def list_assignments(
    visit: Anyone, administration: str | None = None, limit: Limit = 100
) -> documents.Assignments:
    """The essays that this key holds, and the administrations that have work for it."""
    workloads = await visit.call(assignments.workloads, visit.key)
    held = await visit.call(assignments.held_by, visit.key, administration, limit)
    return documents.Assignments(tuple(workloads), tuple(held))


@router.get("/administrations/{name:segment}/concerns")
async def list_concerns(visit: Staff, run: NamedRun) -> list[documents.Concern]:
    """Concerns about writers' welfare, the open ones first."""
    return await visit.call(concerns.of, run)


@router.post("/administrations/{name:segment}/concerns", status_code=HTTPStatus.CREATED)
async def raise_concern(visit: Anyone, run: NamedRun, asked: Body[Remark]) -> documents.Concern:
    """Raise a concern. A rater's key may for any essay that it has held or rated."""
    return await visit.call(concerns.report, run, visit.key, asked.essay_id, asked.note)


@router.post("/administrations/{name:segment}/concerns/close")
async def close_concerns(
    visit: Admin, run: NamedRun, asked: Body[Closing]
) -> list[documents.Concern]:
    """Close an essay's open concerns, with a note on what was done. Replies with all of them."""
    closing = (asked.essay_id, asked.note, visit.key.name, asked.through)
    return await visit.call(concerns.close, run, *closing)


@router.get("/administrations/{name:segment}/comparison")
async def compare_runs(
    visit: Staff,
    run: NamedRun,
    runs: Annotated[tuple[int, ...], Meta(description="Two, the earlier first.")] = (),
    by: Subgroups = (),
    limit: Limit = MAX_PAGE,
    format: Literal["json", "csv", "jsonl"] = "json",
) -> documents.Comparison | Response:
    """What the latest rescore changed, or what differs between `runs`; as a file, which essays."""
    if format == "json":
        return await visit.call(comparison.of, run, runs, by, limit)
    return await visit.call(export_moved, run, format, runs)


@router.post("/administrations/{name:segment}/release")
async def release(visit: Admin, run: NamedRun, asked: Body[Releasing]) -> documents.Action:
    """Lock the final scores. 409 while one is missing or a concern is open, unless forced."""
    return await visit.call(policies.release, run, visit.key.name, **asdict(asked))


@router.get("/administrations/{name:segment}/history")
async def list_actions(visit: Staff, run: NamedRun) -> list[documents.Action]:
    """What has been done to the administration as a whole, and by which key."""
    return await visit.call(history.actions_in, run)
