"""Pages for a browser, rendered on the server from the same functions as the JSON routes."""

from fastapi import FastAPI

from essaymark_api.pages import (
    administrations,
    assets,
    essay,
    raters,
    rating,
    sign_in,
    submit,
    webhooks,
)

ROUTERS = [
    each.router
    for each in (assets, sign_in, submit, administrations, essay, raters, rating, webhooks)
]


def install(app: FastAPI) -> None:
    for router in ROUTERS:
        app.include_router(router, include_in_schema=False)
