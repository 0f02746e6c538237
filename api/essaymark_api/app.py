"""Putting the API together."""

import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from essaymark import __version__
from essaymark.system.settings import Settings, read_settings
from essaymark_api import pages, problems, replies
from essaymark_api.bodies import BodyLimit
from essaymark_api.dependencies import Resources
from essaymark_api.observation import Observation
from essaymark_api.pages.routing import ProblemPages
from essaymark_api.paths import EncodedPaths
from essaymark_api.routes import (
    administrations,
    essays,
    events,
    keys,
    models,
    operations,
    ratings,
    results,
    review,
    submissions,
)

WARM_AFTER_SECONDS = 5
DESCRIPTION = """\
Send essays, then poll for their results or export them. Every route but the health checks needs
`Authorization: Bearer KEY`. Errors are RFC 9457 problem documents.
"""


def create_app(settings: Settings | None = None) -> FastAPI:
    """Nothing is connected to yet: the API starts, and says 503, while its servers are down."""
    resources = Resources(settings or read_settings())

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        # Once the program that started the service has had its first replies.
        warming = threading.Timer(WARM_AFTER_SECONDS, pages.rendering.compile_templates)
        warming.daemon = True
        warming.start()
        async with resources.running():
            yield
        warming.cancel()

    app = FastAPIOffline(
        title="essaymark",
        version=__version__,
        description=DESCRIPTION,
        redoc_url=None,
        lifespan=lifespan,
        responses=replies.PROBLEMS,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.resources = resources
    for routes in (
        operations,
        submissions,
        administrations,
        results,
        ratings,
        review,
        models,
        keys,
        events,
    ):
        app.include_router(routes.router)
    # Last, because an essay's ID may take up the whole rest of a path.
    app.include_router(essays.router)
    pages.install(app)
    problems.install(app)
    replies.describe_records(app)
    app.add_middleware(BodyLimit)
    app.add_middleware(EncodedPaths)
    app.add_middleware(ProblemPages)
    app.add_middleware(Observation, metrics=resources.metrics)
    return app
