"""Pages for a browser, rendered on the server from the same functions as the JSON routes."""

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
