"""An endpoint's signature as the one description of what it takes and gives.

FastAPI routes requests and supplies dependencies. It knows only Pydantic's models, and would read a
body before the key is checked, so msgspec reads, writes and describes every value instead.
"""

import inspect
from collections.abc import Callable, Mapping
from http import HTTPStatus
from types import UnionType
from typing import Annotated, Any, TypeVar, get_args

import msgspec
from fastapi import APIRouter, Request, Response, params
from starlette.concurrency import run_in_threadpool

from essaymark.errors import InputError
from essaymark_api import bodies, parameters
from essaymark_api.parameters import FieldError

JSON = "application/json"
NO_STORE = {"Cache-Control": "no-store"}

Record = TypeVar("Record")
Body = Annotated[Record, "body"]
"""The request's JSON."""
Query = Annotated[Record, "query"]
"""A record whose fields are parameters of the query."""

SCHEMAS: dict[str, Any] = {}
"""The records that the routes' descriptions refer to."""


def reply(record: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(record), status, headers, JSON)


def content(kind: Any, media_type: str = JSON) -> dict[str, Any]:
    """A body of this type, in OpenAPI."""
    (schema,), named = msgspec.json.schema_components(
        [kind], ref_template="#/components/schemas/{name}"
    )
    for name, each in named.items():
        if SCHEMAS.setdefault(name, each) != each:
            raise TypeError(f"Two records in the API are named {name}.")
    return {media_type: {"schema": schema}}


def accepts(contents: Mapping[str, Any]) -> dict[str, Any]:
    """The `openapi_extra` of a route that takes these bodies."""
    return {"requestBody": {"required": True, "content": contents}}


class Router(APIRouter):
    """An endpoint's arguments are its dependencies, `request`, a `Body`, a `Query`, and single
    parameters of the path or query. It returns a record, which is sent as JSON, or a `Response`.
    """

    def add_api_route(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        signature, status = _Signature(endpoint), int(options.get("status_code") or HTTPStatus.OK)

        async def handle(**arguments: Any) -> Response:
            arguments |= await signature.read(arguments["request"])
            arguments = {name: arguments[name] for name in signature.names}
            if inspect.iscoroutinefunction(endpoint):
                answer = await endpoint(**arguments)
            else:
                answer = await run_in_threadpool(endpoint, **arguments)
            return answer if isinstance(answer, Response) else reply(answer, status)

        handle.__name__, handle.__doc__ = endpoint.__name__, endpoint.__doc__
        handle.__signature__ = signature.dependencies  # type: ignore[attr-defined]
        if self.include_in_schema:
            described = signature.openapi(self.prefix + path, status)
            options["openapi_extra"] = described | (options.get("openapi_extra") or {})
        super().add_api_route(path, handle, **options)


class _Signature:
    def __init__(self, endpoint: Callable[..., Any]) -> None:
        signature = inspect.signature(endpoint)
        self.names, self._returns = list(signature.parameters), signature.return_annotation
        self._bodies: dict[str, Any] = {}
        self._queries: dict[str, Any] = {}
        supplied = [
            inspect.Parameter(
                "request", inspect.Parameter.POSITIONAL_OR_KEYWORD, annotation=Request
            )
        ]
        fields = []
        for name, each in signature.parameters.items():
            mark = getattr(each.annotation, "__metadata__", [None])[0]
            if isinstance(mark, params.Depends):
                supplied.append(each)
            elif mark == "body":
                self._bodies[name] = get_args(each.annotation)[0]
            elif mark == "query":
                self._queries[name] = get_args(each.annotation)[0]
            elif name != "request":
                default = msgspec.NODEFAULT if each.default is each.empty else each.default
                fields.append((name, each.annotation, default))
        self.dependencies = inspect.Signature(supplied)
        self._singles = msgspec.defstruct("Parameters", fields, kw_only=True)

    async def read(self, request: Request) -> dict[str, Any]:
        # The path comes last, so that a query cannot stand in for it.
        texts = [*request.query_params.multi_items(), *request.path_params.items()]
        try:
            arguments = msgspec.structs.asdict(parameters.parse(texts, self._singles))
            for name, kind in self._queries.items():
                arguments[name] = parameters.parse(texts, kind)
        except FieldError as error:
            raise InputError(f"In the address, {error}") from error
        for name, kind in self._bodies.items():
            arguments[name] = bodies.decode(await request.body() or b"{}", kind)
        return arguments

    def openapi(self, path: str, status: int) -> dict[str, Any]:
        kinds = (self._singles, *self._queries.values())
        described: dict[str, Any] = {"parameters": parameters.described(path, kinds)}
        for kind in self._bodies.values():
            described |= accepts(content(kind))
        either = isinstance(self._returns, UnionType)
        if (record := get_args(self._returns)[0] if either else self._returns) is not Response:
            answer = {"description": HTTPStatus(status).phrase, "content": content(record)}
            described["responses"] = {str(status): answer}
        return described
