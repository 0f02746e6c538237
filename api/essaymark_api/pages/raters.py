"""An administration's policy, the essays that its raters hold, and uploads of their ratings."""

from collections import defaultdict
from collections.abc import Mapping
from http import HTTPStatus

from fastapi import Response
from msgspec import Struct

from essaymark.errors import EssaymarkError
from essaymark.review.policy import Kind, Policy
from essaymark_api.access import NamedRun
from essaymark_api.exports import for_excel
from essaymark_api.pages.rendering import address, redirect
from essaymark_api.pages.routing import page_router
from essaymark_api.pages.visits import AdminVisit, StaffVisit, Visit, convert
from essaymark_api.problems import status_of
from essaymark_api.review_exports import export_ratings
from essaymark_api.routes.ratings import MAX_RATINGS_FILE_BYTES, RatingColumns, take_ratings_file
from essaymark_api.routes.review import Count
from essaymark_api.uploads import Upload, receive_file
from essaymark_store import keys, status
from essaymark_store.review import assignments, corrections, history, policies
from essaymark_store.runs import Run

REJECTIONS_SHOWN = 500

router = page_router()


class _PolicyForm(Struct):
    kind: Kind
    review_percent: float
    seed: int
    sample_percent: float | None = None
    gap: float | None = None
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


@router.get("/administrations/{name:segment}/raters")
async def show_forms(visit: StaffVisit, run: NamedRun) -> Response:
    return await _forms(visit, run)


@router.get("/administrations/{name:segment}/ratings.csv")
async def download_ratings(visit: StaffVisit, run: NamedRun) -> Response:
    return for_excel(await visit.call(export_ratings, run, "csv"))


@router.post("/administrations/{name:segment}/policy")
async def save_policy(visit: AdminVisit, run: NamedRun) -> Response:
    form = await visit.form()
    try:
        await visit.call(policies.change, run, convert(form, _PolicyForm).policy(), visit.key.name)
    except EssaymarkError as error:
        return await _forms(visit, run, error)
    return redirect(f"{address(run.administration, 'raters')}?done=policy")


@router.post("/administrations/{name:segment}/give")
async def give(visit: AdminVisit, run: NamedRun) -> Response:
    asked = convert(await visit.form(), _GivingForm)
    given = await visit.call(assignments.give_next, run, asked.rater, asked.count)
    return redirect(
        f"{address(run.administration, 'queue')}?done={'given' if given else 'none-free'}"
    )


@router.post("/administrations/{name:segment}/take-back")
async def take_back(visit: AdminVisit, run: NamedRun) -> Response:
    rater = (await visit.form()).get("rater", "")
    taken = await visit.call(assignments.take_back, run, rater)
    return redirect(
        f"{address(run.administration, 'raters')}?done={'taken' if taken else 'none-held'}"
    )


@router.post("/administrations/{name:segment}/ratings")
async def upload_ratings(visit: StaffVisit, run: NamedRun) -> Response:
    form: dict[str, str] = {}
    try:
        async with (
            receive_file(visit.request, MAX_RATINGS_FILE_BYTES) as received,
            visit.service.upload_turns,
        ):
            form = visit.checked(received.fields)
            upload = Upload(received.source, list(form.items()))
            receipt = await visit.call(
                take_ratings_file, run, upload, RatingColumns(), visit.key.name
            )
    except EssaymarkError as error:
        return await _forms(visit, run, error, form)
    return visit.page("rating_receipt.html", receipt=receipt, shown=REJECTIONS_SHOWN)


@router.post("/administrations/{name:segment}/void-upload")
async def void_upload(visit: AdminVisit, run: NamedRun) -> Response:
    form = await visit.form()
    try:
        asked = convert(form, _VoidingForm)
        await visit.call(corrections.void_upload, run, asked.upload, asked.reason, visit.key.name)
    except EssaymarkError as error:
        return await _forms(visit, run, error, form)
    return redirect(f"{address(run.administration, 'raters')}?done=upload-void")


async def _forms(
    visit: Visit,
    run: Run,
    error: EssaymarkError | None = None,
    entered: Mapping[str, str] | None = None,
) -> Response:
    everyone = await visit.call(keys.list_all, run.tenant_id)
    return visit.page(
        "raters.html",
        status_of(error) if error else HTTPStatus.OK,
        problem=error,
        entered=defaultdict(str, entered or {}),
        status=await visit.call(status.of, run),
        raters=[(k.name, k.name) for k in everyone if k.role == "rater" and not k.revoked_at],
        most_given=assignments.MAX_GIVEN_AT_ONCE,
        holders=await visit.call(assignments.holders, run),
        uploads=await visit.call(history.uploads, run),
        actions=await visit.call(history.actions_in, run),
    )
