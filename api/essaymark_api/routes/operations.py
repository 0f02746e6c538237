"""Health checks and metrics."""

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.responses import PlainTextResponse

from essaymark.errors import UnavailableError
from essaymark_api.access import Staff
from essaymark_api.dependencies import Service
from essaymark_api.replies import reply
from essaymark_store import bootstrap, status, tenants

router = APIRouter(tags=["operations"])


@router.get("/healthz")
async def check_alive() -> Response:
    """200 while the process answers. Needs no key."""
    return reply({"status": "ok"})


@router.get("/readyz")
def check_ready(service: Service) -> Response:
    """200 if essays can be accepted, which needs Postgres but not Redis. Needs no key."""
    with service.engine.begin() as connection:
        if not bootstrap.is_prepared(connection):
            raise UnavailableError("The database is not set up; run `essaymark migrate`.")
    redis = "ok" if service.broker.answers() else "down"
    return reply({"status": "ok", "postgres": "ok", "redis": redis})


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(key: Staff, service: Service) -> Response:
    """Metrics for Prometheus. Only an admin of `default` is given every tenant's essays."""
    with service.engine.begin() as connection:
        backlog = status.backlog(connection, None if key.is_operator else key.tenant_id)
    metrics = service.metrics.render(
        backlog, service.broker.answers(), key.tenant_id == tenants.DEFAULT
    )
    return Response(metrics, media_type=CONTENT_TYPE_LATEST)
