"""The feed of events, and the webhooks that post it."""

from collections.abc import Collection
from http import HTTPStatus
from typing import Annotated

import anyio
from fastapi import APIRouter, Path, Query, Response
from msgspec import Struct
from sqlalchemy import Connection

from essaymark.errors import InputError
from essaymark.service.protocol import EventPage, EventType, NewWebhook, Webhook, WebhookList
from essaymark_api.access import Admin, Staff
from essaymark_api.bodies import Text, json_body
from essaymark_api.dependencies import Resources, Service
from essaymark_api.parameters import Limit, OtherTenant, either_tenant
from essaymark_api.replies import accepts, documented, reply
from essaymark_store import events, tenants, webhooks
from essaymark_store.tenants import Caller

WebhookId = Annotated[int, Path(ge=0, lt=2**31)]

router = APIRouter(prefix="/v1", tags=["events"])

# A look-up can hang, and must not take the threads that other requests need.
_look_ups = anyio.CapacityLimiter(4)


class WebhookRequest(Struct, forbid_unknown_fields=True):
    """With no `events`, every type is posted."""

    url: Text
    events: list[EventType] = []
    tenant: Text | None = None


@router.get("/events", responses=documented(EventPage))
async def list_events(
    key: Staff,
    service: Service,
    type: Annotated[list[EventType], Query(default_factory=list, description="Only these.")],
    cursor: Annotated[str, Query(description="The last `next_cursor`; none to start.")] = "",
    limit: Limit = 100,
) -> Response:
    """The tenant's events, in order and with none left out."""
    if cursor and not (cursor.isascii() and cursor.isdecimal() and len(cursor) < 19):
        raise InputError("The cursor must be a page's `next_cursor`, or an event's `cursor`.")
    after = int(cursor or 0)
    return reply(
        await service.call(events.page, key.tenant_id, after=after, limit=limit, types=type)
    )


@router.get("/webhooks", responses=documented(WebhookList))
async def list_webhooks(key: Admin, service: Service, tenant: OtherTenant = None) -> Response:
    """Each with how its deliveries stand."""
    tenant_id = await service.call(tenants.chosen, key, tenant)
    return reply(WebhookList(tuple(await service.call(webhooks.list_all, tenant_id))))


@router.post(
    "/webhooks",
    status_code=HTTPStatus.CREATED,
    responses=documented(NewWebhook, HTTPStatus.CREATED),
    openapi_extra=accepts(WebhookRequest),
)
async def add_webhook(
    key: Admin,
    service: Service,
    wanted: Annotated[WebhookRequest, json_body(WebhookRequest)],
    tenant: OtherTenant = None,
) -> Response:
    """Post events to the URL from now on. The secret is in this reply and in no other."""
    its_tenant = either_tenant(tenant, wanted.tenant)
    added = await register(service, key, its_tenant, wanted.url, wanted.events)
    return reply(added, HTTPStatus.CREATED, {"Cache-Control": "no-store"})


async def register(
    service: Resources, key: Caller, tenant: str | None, url: str, types: Collection[str]
) -> NewWebhook:
    public = await anyio.to_thread.run_sync(
        webhooks.check_address, url, key.is_operator, limiter=_look_ups
    )

    def add(connection: Connection) -> NewWebhook:
        tenant_id = tenants.chosen(connection, key, tenant, create=True)
        return webhooks.add(connection, tenant_id, url, types, public=public)

    return await service.call(add)


@router.post("/webhooks/{webhook_id}/retry", responses=documented(Webhook))
async def retry_webhook(
    key: Admin, service: Service, webhook_id: WebhookId, tenant: OtherTenant = None
) -> Response:
    """Send again, now, what has failed or been given up."""
    tenant_id = await service.call(tenants.chosen, key, tenant)
    return reply(await service.call(webhooks.retry, tenant_id, webhook_id))


@router.delete("/webhooks/{webhook_id}", responses=documented(Webhook))
async def remove_webhook(
    key: Admin, service: Service, webhook_id: WebhookId, tenant: OtherTenant = None
) -> Response:
    """What it was still owed is dropped, and stays in the feed."""
    tenant_id = await service.call(tenants.chosen, key, tenant)
    return reply(await service.call(webhooks.remove, tenant_id, webhook_id))
