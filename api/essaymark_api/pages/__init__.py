"""Pages for a browser, rendered on the server from the same functions as the JSON routes."""

from cachetools import TTLCache
from fastapi import FastAPI

from essaymark_api.pages import (
    administrations,
    essay,
    manage,
    models,
    raters,
    rating,
    rendering,
    settings,
    sign_in,
    submit,
)

ROUTERS = [
    each.router
    for each in (
        rendering,
        sign_in,
        submit,
        administrations,
        essay,
        raters,
        rating,
        manage,
        models,
        settings,
    )
]


def install(app: FastAPI) -> None:
    # The replies to the latest forms, for a double click's second.
    app.state.form_replies = TTLCache(maxsize=256, ttl=120)
    for router in ROUTERS:
        app.include_router(router, include_in_schema=False)
