"""Ratings and overrides, and the evaluation that ratings allow."""

from collections.abc import Iterator
from http import HTTPStatus
from typing import Annotated, Literal

import msgspec
from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse
from msgspec import Raw, Struct
from pydantic import Field
from sqlalchemy import Connection

from essaymark import reports
from essaymark.errors import AccessError
from essaymark.evaluation import Evaluation
from essaymark.protocol import Receipt, RejectedRow
from essaymark.results import Result
from essaymark.review.documents import NewRating
from essaymark.review.rating_file import RatingReading, read_ratings
from essaymark_api import bodies
from essaymark_api.access import Admin, Anyone, NamedRun, Staff
from essaymark_api.bodies import Text, json_body
from essaymark_api.dependencies import Service
from essaymark_api.exports import Format
from essaymark_api.parameters import Holder
from essaymark_api.replies import JSON, accepts, documented, reply
from essaymark_api.review_exports import export_ratings
from essaymark_api.uploads import Upload, UploadOptions, file_bodies, media_type, receive_file
from essaymark_store import essays, results
from essaymark_store.review import assignments, evaluation, ratings
from essaymark_store.runs import Run
from essaymark_store.tenants import Caller

MAX_RATINGS_FILE_BYTES = 256 << 20

router = APIRouter(prefix="/v1", tags=["ratings"])


class RatingList(Struct, forbid_unknown_fields=True):
    ratings: list[NewRating]


class _UnreadList(Struct, forbid_unknown_fields=True):
    ratings: list[Raw]


class OneRating(Struct, forbid_unknown_fields=True):
    """The rater is by default the key's name, and always so for a rater's key."""

    score: float | None = None
    traits: dict[str, float] = {}
    rater: str | None = None
    revision: int | None = None


class Override(Struct, forbid_unknown_fields=True):
    score: float | None
    reason: Text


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
    responses=documented(Receipt),
    openapi_extra=accepts(RatingList, file_bodies()),
)
async def add_ratings(
    _: Staff,
    service: Service,
    request: Request,
    run: NamedRun,
    columns: Annotated[RatingColumns, Query()],
) -> Response:
    """Add ratings from a list or a file. Sending them twice is harmless."""
    if media_type(request) == JSON:
        listed = bodies.decode(await request.body(), _UnreadList)
        return reply(await service.call(ratings.add, run, _each_alone(listed)))
    async with receive_file(request, MAX_RATINGS_FILE_BYTES) as upload, service.upload_turns:
        return reply(await service.call(take_ratings_file, run, upload, columns))


@router.get("/administrations/{name:segment}/ratings", response_class=Response)
async def list_ratings(
    _: Staff, service: Service, run: NamedRun, format: Format = "jsonl"
) -> Response:
    """Every rating in the order of arrival, those of replaced revisions too."""
    return await service.call(export_ratings, run, format)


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
        HTMLResponse(reports.evaluation_page(report, run.administration))
        if format == "html"
        else reply(report)
    )


@router.post(
    "/essays/{essay_id:rest}/ratings",
    status_code=HTTPStatus.CREATED,
    responses=documented(NewRating, HTTPStatus.CREATED),
    openapi_extra=accepts(OneRating),
)
async def rate_essay(
    key: Anyone,
    service: Service,
    essay_id: str,
    given: Annotated[OneRating, json_body(OneRating)],
    administration: Holder = None,
) -> Response:
    """Add one rating. A rater's key may rate only the essays that it holds."""
    rating = NewRating(essay_id, given.rater or key.name, given.score, given.traits, given.revision)
    await service.call(rate, key, administration, rating)
    return reply(rating, HTTPStatus.CREATED)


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

    def override(connection: Connection) -> Result:
        run, essay_key = essays.locate(connection, key.tenant_id, essay_id, administration)
        ratings.override(connection, run, essay_id, asked.score, asked.reason, key.name)
        return results.read(connection, run, [essay_key])[0]

    return reply(await service.call(override))


def rate(
    connection: Connection, key: Caller, administration: str | None, rating: NewRating
) -> None:
    if key.role != "rater":
        run, _ = essays.locate(connection, key.tenant_id, rating.essay_id, administration)
    elif rating.rater != key.name:
        raise AccessError(f"Key {key.name!r} may rate only under its own name.")
    else:
        run = assignments.holding(connection, key, rating.essay_id, administration)
    ratings.add_one(connection, run, rating)


def take_ratings_file(
    connection: Connection, run: Run, upload: Upload, columns: RatingColumns
) -> Receipt:
    given = columns.with_fields(upload.fields).model_dump()
    entries = read_ratings(upload.source, msgspec.convert(given, RatingReading))
    return ratings.add(connection, run, entries)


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
