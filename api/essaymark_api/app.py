"""Putting the API together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from cachetools import TTLCache
from fastapi import FastAPI
from starlette.staticfiles import StaticFiles

from essaymark import __version__
from essaymark.service.protocol import Problem
from essaymark.system.settings import Settings, read_settings
from essaymark_api import endpoints, pages, problems, routes
from essaymark_api.limits import BodyLimit
from essaymark_api.observation import RequestLog
from essaymark_api.pages.routing import handle_error
from essaymark_api.paths import EncodedPaths
from essaymark_api.resources import Resources

DESCRIPTION = """\
Send essays, then poll for their results or export them. Every route but the health checks needs
`Authorization: Bearer KEY`. Errors are RFC 9457 problem documents.
"""


def create_app(settings: Settings | None = None) -> FastAPI:
    """Nothing is connected to yet: the API starts, and says 503, while its servers are down."""
    resources = Resources(settings or read_settings())

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        async with resources.running():
            yield

    problem = {"content": endpoints.content(Problem, problems.MEDIA_TYPE)}
    app = FastAPI(
        title="essaymark",
        version=__version__,
        description=DESCRIPTION,
        openapi_url=None,
        lifespan=lifespan,
        responses={
            "4XX": {"description": "The request was refused; `detail` says why.", **problem},
            503: {"description": "Postgres is down or full; retry after `Retry-After`.", **problem},
        },
        exception_handlers=dict.fromkeys(problems.EXPECTED, handle_error),
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.resources = resources
    # The replies to the latest forms, for a double click's second.
    app.state.form_replies = TTLCache(maxsize=256, ttl=120)
    for router in (*routes.ROUTERS, *pages.ROUTERS):
        app.include_router(router)
    app.mount(routes.operations.SWAGGER, StaticFiles(packages=[("fastapi_offline", "static")]))
    app.add_middleware(BodyLimit)
    app.add_middleware(EncodedPaths, refuse=handle_error)
    app.add_middleware(RequestLog, metrics=resources.metrics)
    return app
