"""What belongs to a tenant as a whole: its models, keys, retention, events and webhooks."""

from collections.abc import Collection
from functools import partial
from http import HTTPStatus
from typing import Annotated

import anyio
from fastapi import Response
from msgspec import Meta, Struct
from sqlalchemy import Connection

from essaymark.errors import AccessError, InputError
from essaymark.model import MAX_MODEL_BYTES
from essaymark.service import protocol
from essaymark.service.protocol import MAX_RETENTION_DAYS, EventType, NewWebhook, Webhook
from essaymark_api.access import Admin, Staff, Visit
from essaymark_api.bodies import BYTES, FILE
from essaymark_api.endpoints import NO_STORE, Body, Router, accepts, reply
from essaymark_api.parameters import Force, Limit, Number, Text
from essaymark_store import deletion, events, keys, models, tenants, webhooks

OtherTenant = Annotated[
    str | None,
    Meta(description="By default the key's. Only an admin of `default` may name another."),
]

ROUTERS = for_models, for_keys, for_events = [
    Router(prefix="/v1", tags=[tag]) for tag in ("models", "keys and tenants", "events")
]

_MODEL_FILE = {BYTES: {"schema": FILE}}
# A look-up can hang, and must not take the threads that other requests need.
_look_ups = anyio.CapacityLimiter(4)


class KeyRequest(Struct, forbid_unknown_fields=True):
    name: str
    role: protocol.Role = "client"
    tenant: Text | None = None


class TenantSettings(Struct, forbid_unknown_fields=True):
    """With a null retention, the installation's setting applies."""

    retention_days: Annotated[float, Meta(gt=0, le=MAX_RETENTION_DAYS)] | None


class WebhookRequest(Struct, forbid_unknown_fields=True):
    """With no `events`, every type is posted."""

    url: Text
    events: list[EventType] = []
    tenant: Text | None = None


@for_models.get("/models")
async def list_models(visit: Staff) -> protocol.ModelList:
    return protocol.ModelList(tuple(await visit.call(models.list_all, visit.key.tenant_id)))


@for_models.post("/models", status_code=HTTPStatus.CREATED, openapi_extra=accepts(_MODEL_FILE))
async def add_model(visit: Admin, name: str, replace: bool = False) -> protocol.ModelInfo:
    """Register a file from `essaymark train`. From then on, submissions must name their model.

    `replace` moves the name from another model.
    """
    async with visit.upload(MAX_MODEL_BYTES) as upload:
        content = upload.source.file.read()
        return await visit.call(models.add, visit.key.tenant_id, name, content, replace=replace)


@for_models.get(
    "/models/{name:segment}/file",
    response_class=Response,
    responses={200: {"content": _MODEL_FILE}},
)
async def get_model_file(visit: Admin, name: str) -> Response:
    model = await visit.call(models.named, visit.key.tenant_id, name)
    return Response(await visit.call(models.content, model.version), media_type=BYTES)


@for_keys.get("/keys")
async def list_keys(visit: Admin, tenant: OtherTenant = None) -> protocol.KeyList:
    return protocol.KeyList(tuple(await visit.call(keys.list_all, await visit.tenant(tenant))))


@for_keys.post("/keys", status_code=HTTPStatus.CREATED)
async def add_key(
    visit: Admin, wanted: Body[KeyRequest], tenant: OtherTenant = None
) -> protocol.NewKey | Response:
    """The secret is in this reply and nowhere else. A tenant is made when it is first named."""
    tenant = _either_tenant(tenant, wanted.tenant)
    added = await visit.call(keys.create_as, visit.key, tenant, wanted.name, wanted.role)
    return reply(added, HTTPStatus.CREATED, NO_STORE)


@for_keys.delete("/keys/{name:segment}")
async def revoke_key(visit: Admin, name: str, tenant: OtherTenant = None) -> protocol.Key:
    """It is refused from the next request on."""
    return await visit.call(keys.revoke_as, visit.key, tenant, name)


@for_keys.get("/tenants")
async def list_tenants(visit: Admin) -> protocol.TenantList:
    """The key's own tenant; for an admin of `default`, every one."""
    return protocol.TenantList(tuple(await visit.call(tenants.visible_to, visit.key)))


@for_keys.put("/tenants/{tenant:segment}")
async def set_tenant(visit: Admin, tenant: str, asked: Body[TenantSettings]) -> protocol.Tenant:
    """Set how long its essays are kept. Workers start to delete older ones within a minute."""
    return await visit.call(tenants.set_retention, await visit.tenant(tenant), asked.retention_days)


@for_keys.delete("/tenants/{tenant:segment}")
async def erase_tenant(visit: Admin, tenant: str, force: Force = False) -> protocol.Erased:
    """Remove its keys, essays, results, ratings, models and all else. For admins of `default`."""
    if not visit.key.is_operator:
        raise AccessError("Only an admin of 'default' may erase a tenant.")
    erasing = partial(deletion.erase_tenant, visit.service.engine, force=force)
    sizes = await anyio.to_thread.run_sync(erasing, await visit.tenant(tenant))
    return protocol.Erased(tenant, len(sizes), sum(sizes))


@for_events.get("/events")
async def list_events(
    visit: Staff,
    type: Annotated[tuple[EventType, ...], Meta(description="Only these.")] = (),
    cursor: Annotated[str, Meta(description="The last `next_cursor`; none to start.")] = "",
    limit: Limit = 100,
) -> protocol.EventPage:
    """The tenant's events, in order and with none left out."""
    if cursor and not (cursor.isascii() and cursor.isdecimal() and len(cursor) < 19):
        raise InputError("The cursor must be a page's `next_cursor`, or an event's `cursor`.")
    after = int(cursor or 0)
    return await visit.call(events.page, visit.key.tenant_id, after=after, limit=limit, types=type)


@for_events.get("/webhooks")
async def list_webhooks(visit: Admin, tenant: OtherTenant = None) -> protocol.WebhookList:
    """Each with how its deliveries stand."""
    listed = await visit.call(webhooks.list_all, await visit.tenant(tenant))
    return protocol.WebhookList(tuple(listed))


@for_events.post("/webhooks", status_code=HTTPStatus.CREATED)
async def add_webhook(
    visit: Admin, wanted: Body[WebhookRequest], tenant: OtherTenant = None
) -> NewWebhook | Response:
    """Post events to the URL from now on. The secret is in this reply and in no other."""
    added = await register(visit, _either_tenant(tenant, wanted.tenant), wanted.url, wanted.events)
    return reply(added, HTTPStatus.CREATED, NO_STORE)


@for_events.post("/webhooks/{webhook_id}/retry")
async def retry_webhook(visit: Admin, webhook_id: Number, tenant: OtherTenant = None) -> Webhook:
    """Send again, now, what has failed or been given up."""
    return await visit.call(webhooks.retry, await visit.tenant(tenant), webhook_id)


@for_events.delete("/webhooks/{webhook_id}")
async def remove_webhook(visit: Admin, webhook_id: Number, tenant: OtherTenant = None) -> Webhook:
    """What it was still owed is dropped, and stays in the feed."""
    return await visit.call(webhooks.remove, await visit.tenant(tenant), webhook_id)


async def register(
    visit: Visit, tenant: str | None, url: str, types: Collection[str]
) -> NewWebhook:
    public = await anyio.to_thread.run_sync(
        webhooks.check_address, url, visit.key.is_operator, limiter=_look_ups
    )

    def add(connection: Connection) -> NewWebhook:
        tenant_id = tenants.chosen(connection, visit.key, tenant, create=True)
        return webhooks.add(connection, tenant_id, url, types, public=public)

    return await visit.call(add)


def _either_tenant(in_query: str | None, in_body: str | None) -> str | None:
    if None not in (in_query, in_body) and in_query != in_body:
        raise InputError("The query and the body name different tenants.")
    return in_body if in_query is None else in_query
