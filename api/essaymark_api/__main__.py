"""`python -m essaymark_api`: serve the API until stopped."""

import gc
import os
import threading
from contextlib import suppress

import click
import uvicorn
from fastapi import FastAPI
from sqlalchemy.exc import SQLAlchemyError

from essaymark.errors import EssaymarkError
from essaymark.system import logs
from essaymark_api.app import create_app
from essaymark_api.pages import rendering

SHUTDOWN_SECONDS = 2
# Longer than clients and load balancers keep an idle connection, so that they close it first.
KEEP_ALIVE_SECONDS = 75


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option("--port", default=8000, show_default=True)
@click.option("--lazy-pages", is_flag=True, help="Start sooner; each page's first view is slower.")
def main(host: str, port: int, lazy_pages: bool) -> None:
    """Serve the API on ESSAYMARK_DATABASE_URL and ESSAYMARK_REDIS_URL."""
    logs.configure()
    try:
        app = create_app()
    except EssaymarkError as error:
        raise click.ClickException(str(error)) from error
    if not lazy_pages:
        _warm_up(app)
    gc.freeze()  # Or each full collection would go through the libraries, and stall a request.
    uvicorn.run(
        app,
        host=host,
        port=port,
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        # A proxy's address is seldom known in a container. Its headers decide only whether cookies
        # are marked Secure, so whoever forges them affects nobody else.
        forwarded_allow_ips=os.environ.get("FORWARDED_ALLOW_IPS") or "*",
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=SHUTDOWN_SECONDS,
    )


def _warm_up(app: FastAPI) -> None:
    """Do what the first request would wait for, and never wait for Postgres to do it."""

    def connect() -> None:
        with suppress(SQLAlchemyError):
            app.state.resources.engine.connect().close()

    threading.Thread(target=connect, daemon=True).start()
    app.openapi()  # FastAPI prepares a route when it first meets it.
    rendering.warm_up()


if __name__ == "__main__":
    main()
