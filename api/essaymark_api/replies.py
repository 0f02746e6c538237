"""Replies made from records, and the records' place in the OpenAPI document."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

import msgspec
from fastapi import FastAPI, Response

from essaymark.service.protocol import Problem
from essaymark_api import problems

JSON = "application/json"

_components: dict[str, Any] = {}


def reply(
    record: object, status: int = HTTPStatus.OK, headers: Mapping[str, str] | None = None
) -> Response:
    return Response(msgspec.json.encode(record), status, headers, JSON)


def schema(kind: Any) -> dict[str, Any]:
    (described,), components = msgspec.json.schema_components(
        [kind], ref_template="#/components/schemas/{name}"
    )
    _components.update(components)
    return described


def documented(kind: Any, status: int = HTTPStatus.OK) -> dict[int | str, dict[str, Any]]:
    """A route's `responses`."""
    content = {JSON: {"schema": schema(kind)}}
    return {int(status): {"description": HTTPStatus(status).phrase, "content": content}}


def accepts(kind: Any, others: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """A route's `openapi_extra`: its JSON body, and the schema of any other media type."""
    schemas = {JSON: schema(kind), **(others or {})}
    content = {media_type: {"schema": described} for media_type, described in schemas.items()}
    return {"requestBody": {"required": True, "content": content}}


_PROBLEM = {"content": {problems.MEDIA_TYPE: {"schema": schema(Problem)}}}
PROBLEMS: dict[int | str, dict[str, Any]] = {
    "4XX": {"description": "The request was refused; `detail` says why.", **_PROBLEM},
    503: {"description": "Postgres is down or full; retry after `Retry-After`.", **_PROBLEM},
}


def describe_records(app: FastAPI) -> None:
    """FastAPI describes only Pydantic's models, so ours are added to what it writes."""
    generate = app.openapi

    def with_records() -> dict[str, Any]:
        document = generate()
        document.setdefault("components", {}).setdefault("schemas", {}).update(_components)
        return document

    app.openapi = with_records  # type: ignore[method-assign]
