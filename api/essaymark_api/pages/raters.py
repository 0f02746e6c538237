"""An administration's policy, giving its essays to raters, and uploading their ratings."""

from http import HTTPStatus

from fastapi import Response
from msgspec import Struct

from essaymark.errors import EssaymarkError
from essaymark.review.policy import Kind, Policy
from essaymark_api.access import NamedRun
from essaymark_api.exports import for_excel
from essaymark_api.pages.rendering import address, redirect
from essaymark_api.pages.routing import page_router
from essaymark_api.pages.submit import acknowledge
from essaymark_api.pages.visits import AdminVisit, StaffVisit, Visit, convert
from essaymark_api.problems import status_of
from essaymark_api.review_exports import export_ratings
from essaymark_api.routes.ratings import MAX_RATINGS_FILE_BYTES, RatingColumns, take_ratings_file
from essaymark_api.routes.review import Count
from essaymark_api.uploads import Upload, receive_file
from essaymark_store import keys, status
from essaymark_store.review import assignments, policies
from essaymark_store.runs import Run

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


@router.post("/administrations/{name:segment}/ratings")
async def upload_ratings(visit: StaffVisit, run: NamedRun) -> Response:
    try:
        async with (
            receive_file(visit.request, MAX_RATINGS_FILE_BYTES) as received,
            visit.service.upload_turns,
        ):
            upload = Upload(received.source, list(visit.checked(received.fields).items()))
            receipt = await visit.call(take_ratings_file, run, upload, RatingColumns())
    except EssaymarkError as error:
        return await _forms(visit, run, error)
    return acknowledge(visit, receipt, address(run.administration, "queue"))


async def _forms(visit: Visit, run: Run, error: EssaymarkError | None = None) -> Response:
    everyone = await visit.call(keys.list_all, run.tenant_id)
    return visit.page(
        "raters.html",
        status_of(error) if error else HTTPStatus.OK,
        problem=error,
        status=await visit.call(status.of, run),
        raters=[(k.name, k.name) for k in everyone if k.role == "rater" and not k.revoked_at],
        most_given=assignments.MAX_GIVEN_AT_ONCE,
    )
