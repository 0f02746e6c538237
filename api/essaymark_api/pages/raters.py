"""An administration's policy, the essays that its raters hold, and uploads of their ratings."""

from typing import Annotated

from fastapi import Response
from msgspec import Meta, Struct

from essaymark.errors import counted
from essaymark.service.review.policy import MAX_SEED, Kind, Policy
from essaymark_api.access import NamedRun
from essaymark_api.exports import export_ratings, for_excel
from essaymark_api.pages.rendering import address
from essaymark_api.pages.routing import HOME, page_router
from essaymark_api.pages.visits import AdminVisit, StaffVisit
from essaymark_api.parameters import Count, FieldError, convert
from essaymark_api.routes.ratings import receive_ratings
from essaymark_store import keys, status
from essaymark_store.review import assignments, corrections, history, policies

REJECTIONS_SHOWN = 500

Percent = Annotated[float, Meta(ge=0, le=100)]

router = page_router(HOME)


class _PolicyForm(Struct):
    kind: Kind
    review_percent: Percent
    seed: Annotated[int, Meta(ge=0, le=MAX_SEED)]
    sample_percent: Percent | None = None
    gap: Annotated[float, Meta(ge=0)] | None = None
    self_serve: bool = False

    def policy(self) -> Policy:
        return Policy(
            kind=self.kind,
            gap=self.gap,
            review_share=self.review_percent / 100,
            sample_share=self.sample_percent and self.sample_percent / 100,
            seed=self.seed,
            self_serve=self.self_serve,
        )


class _GivingForm(Struct):
    rater: str
    count: Count


class _VoidingForm(Struct):
    upload: int
    reason: str = ""


@router.get("/raters")
async def show_forms(visit: StaffVisit, run: NamedRun) -> Response:
    everyone = await visit.call(keys.list_all, run.tenant_id)
    return visit.page(
        "raters.html",
        status=await visit.call(status.of, run),
        raters=[(k.name, k.name) for k in everyone if k.role == "rater" and not k.revoked_at],
        most_given=assignments.MAX_GIVEN_AT_ONCE,
        holders=await visit.call(assignments.holders, run),
        uploads=await visit.call(history.uploads, run),
        actions=await visit.call(history.actions_in, run),
    )


@router.get("/ratings.csv")
async def download_ratings(visit: StaffVisit, run: NamedRun) -> Response:
    return for_excel(await visit.call(export_ratings, run, "csv"))


@router.post("/policy")
async def save_policy(visit: AdminVisit, run: NamedRun) -> Response:
    policy = convert(await visit.form(), _PolicyForm).policy()
    await visit.call(policies.change, run, policy, visit.key.name)
    said = "The policy is saved. The history below says what that moved and freed."
    return visit.done(address(run.administration, "raters"), said)


@router.post("/give")
async def give(visit: AdminVisit, run: NamedRun) -> Response:
    asked = convert(await visit.form(), _GivingForm)
    given = await visit.call(assignments.give_next, run, asked.rater, asked.count)
    onward = address(run.administration, "queue")
    said = f"Given to {asked.rater}: {counted(given, 'essay')}"
    if given == asked.count:
        return visit.done(onward, f"{said}.")
    said += f" of the {asked.count:,} that you asked for."
    rest = "Any others in the queue are held, or need a different rater or an admin."
    return visit.done(
        onward, f"{said} {'No more were' if given else 'None was'} free. {rest}", "warn"
    )


@router.post("/give-named")
async def give_named(visit: AdminVisit, run: NamedRun) -> Response:
    form, most = await visit.form(), assignments.MAX_GIVEN_AT_ONCE
    rater, essay_ids = form.get("rater", ""), form.get("essay_ids", "").split("\n")
    if not 0 < len(essay_ids := list(filter(None, map(str.strip, essay_ids)))) <= most:
        raise FieldError("essay_ids", f"needs from 1 to {most:,} lines")
    given = await visit.call(assignments.give_named, run, rater, essay_ids)
    said = f"Given to {rater}: {counted(given, 'essay')}."
    return visit.done(address(run.administration, "raters"), said)


@router.post("/take-back")
async def take_back(visit: AdminVisit, run: NamedRun) -> Response:
    rater = (await visit.form()).get("rater", "")
    onward = address(run.administration, "raters")
    if taken := await visit.call(assignments.take_back, run, rater):
        return visit.done(onward, f"Taken back from {rater}: {counted(taken, 'essay')}.")
    return visit.done(onward, f"Nothing was taken back: {rater} holds no essays now.", "info")


@router.post("/ratings")
async def upload_ratings(visit: StaffVisit, run: NamedRun) -> Response:
    receipt = await receive_ratings(visit, run)
    return visit.page("rating_receipt.html", receipt=receipt, shown=REJECTIONS_SHOWN)


@router.post("/void-upload")
async def void_upload(visit: AdminVisit, run: NamedRun) -> Response:
    asked = convert(await visit.form(), _VoidingForm)
    for each in await visit.call(history.uploads, run):
        if each.number == asked.upload and not each.void:
            sent = f"{each.by} sent {counted(each.ratings, 'rating')} in {each.source or 'a list'}"
            lost = f"{sent}. They stop counting, unless they have been corrected since."
            visit.confirm(f"Void upload {each.number}?", lost, "Void its ratings")
    why = (asked.reason, visit.key.name)
    action = await visit.call(corrections.void_upload, run, asked.upload, *why)
    return visit.done(address(run.administration, "raters"), action.summary)
