"""Ratings, putting them right, overrides, and the evaluation that ratings allow."""

from collections.abc import Iterator
from http import HTTPStatus
from typing import Annotated, Literal

import msgspec
from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse
from msgspec import Meta, Raw, Struct
from msgspec.structs import asdict
from pydantic import Field
from sqlalchemy import Connection

from essaymark import reports
from essaymark.evaluation import Evaluation, EvaluationReport
from essaymark.records.prompts import Prompt
from essaymark.records.results import Result
from essaymark.service.protocol import RatingReceipt, RejectedRow
from essaymark.service.review.documents import Action, NewRating, OwnRating, RatingUpload, Saved
from essaymark.service.review.rating_file import RatingFile, RatingReading
from essaymark_api import bodies
from essaymark_api.access import Admin, Anyone, NamedRun, Staff
from essaymark_api.bodies import Text, json_body
from essaymark_api.dependencies import Service
from essaymark_api.exports import Format
from essaymark_api.parameters import Holder
from essaymark_api.replies import JSON, accepts, documented, reply
from essaymark_api.review_exports import export_rated_essays, export_ratings
from essaymark_api.uploads import Upload, UploadOptions, file_bodies, media_type, receive_file
from essaymark_store import essays, results, trainings
from essaymark_store.review import assignments, corrections, evaluation, history, ratings
from essaymark_store.runs import Run
from essaymark_store.tenants import Caller

MAX_RATINGS_FILE_BYTES = 256 << 20

router = APIRouter(prefix="/v1", tags=["ratings"])


class _Upload(Struct, forbid_unknown_fields=True, kw_only=True):
    source: Text | None = None
    token: Annotated[Text, Meta(max_length=100)] | None = None


class RatingList(_Upload):
    """`source` names the file that they came from. Requests with one `token` make one upload."""

    ratings: list[NewRating]


class _UnreadList(_Upload):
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


class RatingColumns(UploadOptions):
    """How to read a file of ratings."""

    id: list[str] = Field(
        default=[], description="The column of essay IDs; repeat it to join several."
    )
    rater: str | None = Field(default=None, description="The column of raters' names.")
    rater_name: str | None = Field(
        default=None, description="The rater of every row that names none."
    )
    score: list[str] = Field(default=[], description="The column of scores, or one for each rater.")
    trait: list[str] = Field(default=[], description="A trait's column; repeat it for several.")
    sheet: str | None = None
    encoding: str | None = None


@router.post(
    "/administrations/{name:segment}/ratings",
    responses=documented(RatingReceipt),
    openapi_extra=accepts(RatingList, file_bodies()),
)
async def add_ratings(
    key: Staff,
    service: Service,
    request: Request,
    run: NamedRun,
    columns: Annotated[RatingColumns, Query()],
) -> Response:
    """Add ratings from a list or a file. Sending them twice is harmless."""
    if media_type(request) == JSON:
        listed = bodies.decode(await request.body(), _UnreadList)
        sender = (key.name, listed.source, listed.token)
        return reply(await service.call(ratings.add, run, _each_alone(listed), *sender))
    async with receive_file(request, MAX_RATINGS_FILE_BYTES) as upload, service.upload_turns:
        return reply(await service.call(take_ratings_file, run, upload, columns, key.name))


@router.get("/administrations/{name:segment}/ratings", response_class=Response)
async def list_ratings(
    _: Staff,
    service: Service,
    run: NamedRun,
    format: Format = "jsonl",
    former: Annotated[bool, Query(description="Also those since corrected or voided.")] = False,
) -> Response:
    """The ratings that stand, in the order of arrival, those of replaced revisions too."""
    return await service.call(export_ratings, run, format, former=former)


@router.get("/administrations/{name:segment}/rated-essays", response_class=Response)
async def list_rated_essays(_: Staff, service: Service, run: NamedRun) -> Response:
    """As JSON lines, each essay that a person has scored, with its text: what a model trains on."""
    return await service.call(export_rated_essays, run)


@router.get("/administrations/{name:segment}/prompts", responses=documented(list[Prompt]))
async def list_prompts(_: Staff, service: Service, run: NamedRun) -> Response:
    """The prompts that the essays answer, with the scales that raters are held to."""
    return reply(await service.call(trainings.prompts_in_use, run))


@router.get("/ratings", responses=documented(list[OwnRating]))
async def list_own_ratings(key: Anyone, service: Service) -> Response:
    """This key's latest ratings, the newest first."""
    return reply(await service.call(corrections.recent, key))


@router.post(
    "/administrations/{name:segment}/ratings/correct",
    responses=documented(Saved),
    openapi_extra=accepts(Correction),
)
async def correct_rating(
    key: Anyone,
    service: Service,
    run: NamedRun,
    asked: Annotated[Correction, json_body(Correction)],
) -> Response:
    """Change one's own rating; or as an admin, with a reason, anybody's."""
    rating = asked.of(asked.essay_id, key)
    return reply(await service.call(corrections.correct, run, key, rating, asked.reason))


@router.post(
    "/administrations/{name:segment}/ratings/void",
    responses=documented(Result),
    openapi_extra=accepts(Voiding),
)
async def void_rating(
    key: Admin, service: Service, run: NamedRun, asked: Annotated[Voiding, json_body(Voiding)]
) -> Response:
    """Withdraw one rater's scores for an essay. The history keeps them."""
    essay_id, why = asked.essay_id, (asked.reason, key.name, asked.revision)
    await service.call(corrections.void, run, essay_id, asked.rater, *why)
    return reply(await service.call(_result, run, essay_id))


@router.get(
    "/administrations/{name:segment}/ratings/uploads", responses=documented(list[RatingUpload])
)
async def list_uploads(_: Staff, service: Service, run: NamedRun) -> Response:
    """The newest first."""
    return reply(await service.call(history.uploads, run))


@router.post(
    "/administrations/{name:segment}/ratings/uploads/{number}/void",
    responses=documented(Action),
    openapi_extra=accepts(UploadVoiding),
)
async def void_upload(
    key: Admin,
    service: Service,
    run: NamedRun,
    number: int,
    asked: Annotated[UploadVoiding, json_body(UploadVoiding)],
) -> Response:
    """Withdraw an upload's ratings, but for those that have been corrected since."""
    return reply(await service.call(corrections.void_upload, run, number, asked.reason, key.name))


@router.get("/administrations/{name:segment}/evaluation", responses=documented(Evaluation))
async def get_evaluation(
    _: Staff,
    service: Service,
    run: NamedRun,
    by: Annotated[list[str], Query(default_factory=list, description="Columns of subgroups.")],
    trait: str | None = None,
    sample: Annotated[bool, Query(description="Use the random sample alone.")] = False,
    format: Literal["json", "html"] = "json",
) -> Response:
    """Agreement with the administration's raters, and fairness between subgroups."""
    report = await service.call(evaluation.of, run, evaluation.Scope(tuple(by), trait, sample))
    return (
        HTMLResponse(reports.evaluation_page(EvaluationReport(report), run.administration))
        if format == "html"
        else reply(report)
    )


@router.post(
    "/essays/{essay_id:rest}/ratings",
    status_code=HTTPStatus.CREATED,
    responses=documented(AddedRating, HTTPStatus.CREATED),
    openapi_extra=accepts(OneRating),
)
async def rate_essay(
    key: Anyone,
    service: Service,
    essay_id: str,
    given: Annotated[OneRating, json_body(OneRating)],
    administration: Holder = None,
) -> Response:
    """Add one rating. A rater's key may rate only an essay that it holds or has held."""
    rating = given.of(essay_id, key)
    if key.role == "rater":
        run = await service.call(assignments.holding, key, essay_id, administration)
    else:
        run, _ = await service.call(essays.locate, key.tenant_id, essay_id, administration)
    saved = await service.call(ratings.add_one, run, key, rating)
    added = AddedRating(
        **asdict(rating), late=saved.late, spare=saved.spare, released=saved.released
    )
    return reply(added, HTTPStatus.CREATED)


@router.post(
    "/essays/{essay_id:rest}/override",
    responses=documented(Result),
    openapi_extra=accepts(Override),
)
async def override_score(
    key: Admin,
    service: Service,
    essay_id: str,
    asked: Annotated[Override, json_body(Override)],
    administration: Holder = None,
) -> Response:
    """Set the essay's final score, or with a null score withdraw the override."""
    run, _ = await service.call(essays.locate, key.tenant_id, essay_id, administration)
    why = (asked.reason, key.name, asked.revision)
    await service.call(corrections.override, run, essay_id, asked.score, *why)
    return reply(await service.call(_result, run, essay_id))


def take_ratings_file(
    connection: Connection, run: Run, upload: Upload, columns: RatingColumns, by: str
) -> RatingReceipt:
    given = columns.with_fields(upload.fields).model_dump()
    file = RatingFile(upload.source, msgspec.convert(given, RatingReading))
    return file.account(ratings.add(connection, run, file, by, upload.source.name))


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
