"""Pages for a browser, rendered on the server from the same functions as the JSON routes."""

from fastapi import FastAPI

from essaymark_api.pages import administrations, assets, essay, queue, rating, sign_in, submit


def install(app: FastAPI) -> None:
    for pages in (assets, sign_in, submit, administrations, essay, queue, rating):
        app.include_router(pages.router, include_in_schema=False)
