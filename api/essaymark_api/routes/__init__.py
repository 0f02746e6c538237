"""The JSON routes. Each checks its caller, calls the store and replies."""

from essaymark_api.routes import (
    administrations,
    essays,
    operations,
    ratings,
    results,
    review,
    settings,
)

ROUTERS = [
    operations.router,
    administrations.router,
    results.router,
    ratings.router,
    review.router,
    *settings.ROUTERS,
    essays.router,  # Last, because an essay's ID may take up the whole rest of a path.
]
