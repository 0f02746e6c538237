"""Ratings, putting them right, overrides, and the evaluation that ratings allow."""

from collections.abc import Iterator
from http import HTTPStatus
from typing import Annotated, Literal

import msgspec
from fastapi import Response
from fastapi.responses import HTMLResponse
from msgspec import Meta, Raw, Struct
from msgspec.structs import asdict
from sqlalchemy import Connection

from essaymark import reports
from essaymark.evaluation import Evaluation, EvaluationReport
from essaymark.records.prompts import Prompt
from essaymark.records.results import Result
from essaymark.service.protocol import RatingReceipt, RejectedRow
from essaymark.service.review.documents import Action, NewRating, OwnRating, RatingUpload, Saved
from essaymark.service.review.rating_file import RatingFile, RatingReading
from essaymark_api import bodies
from essaymark_api.access import Admin, Anyone, NamedRun, Staff, Visit
from essaymark_api.bodies import Upload, file_bodies, media_type
from essaymark_api.endpoints import JSON, Body, Query, Router, accepts, content
from essaymark_api.exports import Format, export_rated_essays, export_ratings
from essaymark_api.parameters import Subgroups, Text, parse_upload
from essaymark_api.routes.essays import Which
from essaymark_store import essays, receipts, results, trainings
from essaymark_store.review import assignments, corrections, evaluation, history, ratings
from essaymark_store.runs import Run
from essaymark_store.tenants import Caller

MAX_RATINGS_FILE_BYTES = 256 << 20

router = Router(prefix="/v1", tags=["ratings"])


class _RatingSource(Struct, forbid_unknown_fields=True, kw_only=True):
    source: Text | None = None
    token: Annotated[Text, Meta(max_length=100)] | None = None


class RatingList(_RatingSource):
    """`source` names the file that they came from. Requests with one `token` make one upload."""

    ratings: list[NewRating]


class _UnreadList(_RatingSource):
    ratings: list[Raw]


class OneRating(Struct, forbid_unknown_fields=True, kw_only=True):
    """The rater is by default the key's name, and always so for a rater's key."""

    score: float | str | None = None
    traits: dict[str, float] = {}
    rater: Text | None = None
    revision: int | None = None
    note: str | None = None

    def of(self, essay_id: str, key: Caller) -> NewRating:
        rater = self.rater or key.name
        return NewRating(essay_id, rater, self.score, self.traits, self.revision, note=self.note)


class AddedRating(NewRating, frozen=True):
    late: bool = False
    spare: bool = False
    released: bool = False


class Correction(OneRating):
    """Scores that it leaves out stay as they are."""

    essay_id: Text
    reason: str | None = None


class UploadVoiding(Struct, forbid_unknown_fields=True):
    reason: str


class Voiding(UploadVoiding):
    essay_id: Text
    rater: Text
    revision: int | None = None


class Override(Struct, forbid_unknown_fields=True):
    score: float | None
    reason: str
    revision: int | None = None


@router.post(
    "/administrations/{name:segment}/ratings",
    openapi_extra=accepts(content(RatingList) | file_bodies()),
)
async def add_ratings(visit: Staff, run: NamedRun, _: Query[RatingReading]) -> RatingReceipt:
    """Add ratings from a list or a file. Sending them twice is harmless."""
    if media_type(visit.request) == JSON:
        listed = bodies.decode(await visit.request.body(), _UnreadList)
        sender = (visit.key.name, listed.source, listed.token)
        return await visit.call(ratings.add, run, _each_alone(listed), *sender)
    return await receive_ratings(visit, run)  # which reads the query with the form's fields


async def receive_ratings(visit: Visit, run: Run) -> RatingReceipt:
    def add(connection: Connection, upload: Upload) -> RatingReceipt:
        reading = parse_upload(visit.request, upload.fields, RatingReading)
        file = RatingFile(upload.source, reading, receipts.page(connection, run).id_columns())
        return file.account(ratings.add(connection, run, file, visit.key.name, upload.source.name))

    async with visit.upload(MAX_RATINGS_FILE_BYTES) as upload:
        return await visit.call(add, upload)


@router.get("/administrations/{name:segment}/ratings", response_class=Response)
async def list_ratings(
    visit: Staff,
    run: NamedRun,
    format: Format = "jsonl",
    former: Annotated[bool, Meta(description="Also those since corrected or voided.")] = False,
) -> Response:
    """The ratings that stand, in the order of arrival, those of replaced revisions too."""
    return await visit.call(export_ratings, run, format, former=former)


@router.get("/administrations/{name:segment}/rated-essays", response_class=Response)
async def list_rated_essays(visit: Staff, run: NamedRun) -> Response:
    """As JSON lines, each essay that a person has scored, with its text: what a model trains on."""
    return await visit.call(export_rated_essays, run)


@router.get("/administrations/{name:segment}/prompts")
async def list_prompts(visit: Staff, run: NamedRun) -> list[Prompt]:
    """The prompts that the essays answer, with the scales that raters are held to."""
    return await visit.call(trainings.prompts_in_use, run)


@router.get("/ratings")
async def list_own_ratings(visit: Anyone) -> list[OwnRating]:
    """This key's latest ratings, the newest first."""
    return await visit.call(corrections.recent, visit.key)


@router.post("/administrations/{name:segment}/ratings/correct")
async def correct_rating(visit: Anyone, run: NamedRun, asked: Body[Correction]) -> Saved:
    """Change one's own rating; or as an admin, with a reason, anybody's."""
    rating = asked.of(asked.essay_id, visit.key)
    return await visit.call(corrections.correct, run, visit.key, rating, asked.reason)


@router.post("/administrations/{name:segment}/ratings/void")
async def void_rating(visit: Admin, run: NamedRun, asked: Body[Voiding]) -> Result:
    """Withdraw one rater's scores for an essay. The history keeps them."""
    essay_id, why = asked.essay_id, (asked.reason, visit.key.name, asked.revision)
    await visit.call(corrections.void, run, essay_id, asked.rater, *why)
    return await visit.call(_result, run, essay_id)


@router.get("/administrations/{name:segment}/ratings/uploads")
async def list_uploads(visit: Staff, run: NamedRun) -> list[RatingUpload]:
    """The newest first."""
    return await visit.call(history.uploads, run)


@router.post("/administrations/{name:segment}/ratings/uploads/{number}/void")
async def void_upload(
    visit: Admin, run: NamedRun, number: int, asked: Body[UploadVoiding]
) -> Action:
    """Withdraw an upload's ratings, but for those that have been corrected since."""
    return await visit.call(corrections.void_upload, run, number, asked.reason, visit.key.name)


@router.get("/administrations/{name:segment}/evaluation")
async def get_evaluation(
    visit: Staff,
    run: NamedRun,
    by: Subgroups = (),
    trait: str | None = None,
    sample: Annotated[bool, Meta(description="Use the random sample alone.")] = False,
    format: Literal["json", "html"] = "json",
) -> Evaluation | Response:
    """Agreement with the administration's raters, and fairness between subgroups."""
    report = await visit.call(evaluation.of, run, evaluation.Scope(by, trait, sample))
    if format == "html":
        return HTMLResponse(reports.evaluation_page(EvaluationReport(report), run.administration))
    return report


@router.post("/essays/{essay_id:rest}/ratings", status_code=HTTPStatus.CREATED)
async def rate_essay(
    visit: Anyone, essay_id: str, given: Body[OneRating], administration: Which = None
) -> AddedRating:
    """Add one rating. A rater's key may rate only an essay that it holds or has held."""
    rating = given.of(essay_id, visit.key)
    if visit.key.role == "rater":
        run = await visit.call(assignments.holding, visit.key, essay_id, administration)
    else:
        run, _ = await visit.call(essays.locate, visit.key.tenant_id, essay_id, administration)
    saved = await visit.call(ratings.add_one, run, visit.key, rating)
    return AddedRating(
        **asdict(rating), late=saved.late, spare=saved.spare, released=saved.released
    )


@router.post("/essays/{essay_id:rest}/override")
async def override_score(
    visit: Admin, essay_id: str, asked: Body[Override], administration: Which = None
) -> Result:
    """Set the essay's final score, or with a null score withdraw the override."""
    run, _ = await visit.call(essays.locate, visit.key.tenant_id, essay_id, administration)
    why = (asked.reason, visit.key.name, asked.revision)
    await visit.call(corrections.override, run, essay_id, asked.score, *why)
    return await visit.call(_result, run, essay_id)


def _result(connection: Connection, run: Run, essay_id: str) -> Result:
    run, essay_key = essays.locate(connection, run.tenant_id, essay_id, run.administration)
    return results.read(connection, run, [essay_key])[0]


def _each_alone(listed: _UnreadList) -> Iterator[NewRating | RejectedRow]:
    for row, raw in enumerate(listed.ratings, 1):
        try:
            fields = msgspec.json.decode(raw, type=dict[str, object])
            for name in ("essay_id", "rater"):
                if isinstance(fields.get(name), int):
                    fields[name] = str(fields[name])
            yield msgspec.convert({**fields, "row": fields.get("row") or row}, NewRating)
        except (ValueError, RecursionError) as error:
            yield RejectedRow(row, f"the row is not a rating: {error}")
