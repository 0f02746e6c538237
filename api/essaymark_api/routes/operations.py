"""What belongs to no administration: health checks, metrics, the glossary and the docs."""

from typing import Any

import anyio
from anyio.to_thread import run_sync
from fastapi import Request, Response
from fastapi.openapi.docs import get_swagger_ui_html
from prometheus_client import CONTENT_TYPE_LATEST
from sqlalchemy import Engine
from starlette.responses import PlainTextResponse

from essaymark.errors import InputError, UnavailableError
from essaymark.records.results import glossary
from essaymark_api.access import Staff
from essaymark_api.endpoints import SCHEMAS, Router
from essaymark_api.resources import resources_of
from essaymark_store import bootstrap, status, tenants, webhooks
from essaymark_store.database import check_writable

POSTGRES_SECONDS = 4
REDIS_SECONDS = 1
SWAGGER = "/static-offline-docs"

router = Router(tags=["operations"])


@router.get("/openapi.json", include_in_schema=False)
def describe_api(request: Request) -> dict[str, Any]:
    paths: dict[str, Any] = request.app.openapi()
    return paths | {"components": paths["components"] | {"schemas": SCHEMAS}}


@router.get("/docs", include_in_schema=False)
async def show_docs() -> Response:
    return get_swagger_ui_html(
        openapi_url="/openapi.json",
        title="essaymark's API",
        swagger_js_url=f"{SWAGGER}/swagger-ui-bundle.js",
        swagger_css_url=f"{SWAGGER}/swagger-ui.css",
        swagger_favicon_url=f"{SWAGGER}/favicon.png",
    )


@router.get("/healthz")
async def check_alive() -> dict[str, str]:
    """200 while the process answers. Needs no key."""
    return {"status": "ok"}


@router.get("/v1/measures")
async def list_measures(_: Staff) -> dict[str, dict[str, str]]:
    """The group, name and meaning of each key of a result's `explanation`."""
    measures = glossary().measures.items()
    return {k: {"group": m.group, "name": m.name, "meaning": m.meaning} for k, m in measures}


@router.get("/readyz")
async def check_ready(request: Request) -> dict[str, str]:
    """200 if essays can be accepted, which needs Postgres but not Redis. Needs no key."""
    service = resources_of(request)
    with anyio.move_on_after(POSTGRES_SECONDS) as waiting:
        await run_sync(_check_postgres, service.engine, abandon_on_cancel=True)
    if waiting.cancelled_caught:
        raise UnavailableError(f"Postgres has not answered in {POSTGRES_SECONDS} seconds.")
    redis = "down"
    with anyio.move_on_after(REDIS_SECONDS):
        if await run_sync(service.broker.answers, abandon_on_cancel=True):
            redis = "ok"
    return {"status": "ok", "postgres": "ok", "redis": redis}


def _check_postgres(engine: Engine) -> None:
    with engine.begin() as connection:
        try:
            bootstrap.check_prepared(connection)
        except InputError as error:
            raise UnavailableError(str(error)) from error
        check_writable(connection)


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(visit: Staff) -> Response:
    """Metrics for Prometheus. Only an admin of `default` is given every tenant's essays."""
    key, service = visit.key, visit.service
    tenant_id = None if key.is_operator else key.tenant_id
    with service.engine.begin() as connection:
        backlog = status.backlog(connection, tenant_id)
        its_webhooks = webhooks.list_all(connection, tenant_id)
    metrics = service.metrics.render(
        backlog, its_webhooks, service.broker.answers(), key.tenant_id == tenants.DEFAULT
    )
    return Response(metrics, media_type=CONTENT_TYPE_LATEST)
