"""Query parameters that several routes share."""

from typing import Annotated

from fastapi import Query

from essaymark.protocol import MAX_PAGE, MAX_WAIT_SECONDS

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
