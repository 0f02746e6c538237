"""Query parameters that several routes share, and refusing those that a route does not take."""

from typing import Annotated

from fastapi import Query, Request

from essaymark.errors import InputError
from essaymark.service.protocol import MAX_PAGE, MAX_WAIT_SECONDS

Wait = Annotated[
    float,
    Query(
        ge=0,
        allow_inf_nan=False,
        description=f"Seconds to hold the reply for a final result; at most {MAX_WAIT_SECONDS} "
        "are used.",
    ),
]
Cursor = Annotated[
    int | None, Query(ge=0, lt=2**53, description="The `next_cursor` of the page before.")
]
Limit = Annotated[int, Query(ge=1, le=MAX_PAGE)]
Holder = Annotated[
    str | None, Query(description="Needed only when several administrations hold the ID.")
]
Replace = Annotated[
    bool, Query(description="Store a changed essay as a new revision, rather than reject it.")
]
Force = Annotated[bool, Query(description="Delete even though a welfare concern is open.")]
OtherTenant = Annotated[
    str | None,
    Query(description="By default the key's. Only an admin of `default` may name another."),
]


def either_tenant(in_query: str | None, in_body: str | None) -> str | None:
    if None not in (in_query, in_body) and in_query != in_body:
        raise InputError("The query and the body name different tenants.")
    return in_body if in_query is None else in_query


def refuse_unknown(request: Request) -> None:
    """FastAPI would ignore a parameter that it does not know, and all but the last of a repeat."""
    if not (given := request.query_params):
        return
    operation = request.app.openapi()["paths"][request.scope["route"].path_format]
    known = {
        each["name"]: each["schema"]
        for each in operation[request.method.lower()].get("parameters", ())
        if each["in"] == "query"
    }
    if unknown := [name for name in given if name not in known]:
        raise InputError(
            f"Unknown query parameter: {', '.join(map(repr, unknown))}. "
            f"This route takes {', '.join(known) or 'none'}."
        )
    for name in given:
        kinds = known[name].get("anyOf", [known[name]])
        if len(set(given.getlist(name))) > 1 and all(kind.get("type") != "array" for kind in kinds):
            raise InputError(f"The query gives {name!r} several values; it takes one.")
