"""Keys, and the tenants that they belong to."""

from http import HTTPStatus
from typing import Annotated

import anyio
from fastapi import APIRouter, Response
from msgspec import Meta, Struct
from sqlalchemy import Connection

from essaymark.errors import AccessError
from essaymark.protocol import (
    MAX_RETENTION_DAYS,
    Erased,
    Key,
    KeyList,
    NewKey,
    Role,
    Tenant,
    TenantList,
)
from essaymark_api.access import Admin
from essaymark_api.bodies import Text, json_body
from essaymark_api.dependencies import Service
from essaymark_api.parameters import OtherTenant, either_tenant
from essaymark_api.replies import accepts, documented, reply
from essaymark_store import deletion, keys, tenants

router = APIRouter(prefix="/v1", tags=["keys and tenants"])


class KeyRequest(Struct, forbid_unknown_fields=True):
    name: str
    role: Role = "client"
    tenant: Text | None = None


class TenantSettings(Struct, forbid_unknown_fields=True):
    """With a null retention, the installation's setting applies."""

    retention_days: Annotated[float, Meta(gt=0, le=MAX_RETENTION_DAYS)] | None


@router.get("/keys", responses=documented(KeyList))
async def list_keys(key: Admin, service: Service, tenant: OtherTenant = None) -> Response:
    tenant_id = await service.call(tenants.chosen, key, tenant)
    return reply(KeyList(tuple(await service.call(keys.list_all, tenant_id))))


@router.post(
    "/keys",
    status_code=HTTPStatus.CREATED,
    responses=documented(NewKey, HTTPStatus.CREATED),
    openapi_extra=accepts(KeyRequest),
)
async def add_key(
    key: Admin,
    service: Service,
    wanted: Annotated[KeyRequest, json_body(KeyRequest)],
    tenant: OtherTenant = None,
) -> Response:
    """The secret is in this reply and nowhere else. A tenant is made when it is first named."""
    its_tenant = either_tenant(tenant, wanted.tenant)

    def add(connection: Connection) -> NewKey:
        tenant_id = tenants.chosen(connection, key, its_tenant, create=True)
        is_first = not keys.list_all(connection, tenant_id)
        secret = keys.create(connection, tenant_id, wanted.name, wanted.role)
        return NewKey(wanted.name, wanted.role, secret, its_tenant or key.tenant, is_first)

    return reply(await service.call(add), HTTPStatus.CREATED, {"Cache-Control": "no-store"})


@router.delete("/keys/{name:segment}", responses=documented(Key))
async def revoke_key(
    key: Admin, service: Service, name: str, tenant: OtherTenant = None
) -> Response:
    """It is refused from the next request on."""
    tenant_id = await service.call(tenants.chosen, key, tenant)
    # Whoever acts from outside the tenant can also give it a new admin.
    even_last = tenant_id != key.tenant_id
    return reply(await service.call(keys.revoke, tenant_id, name, even_last=even_last))


@router.get("/tenants", responses=documented(TenantList))
async def list_tenants(key: Admin, service: Service) -> Response:
    """The key's own tenant; for an admin of `default`, every one."""
    return reply(TenantList(tuple(await service.call(tenants.visible_to, key))))


@router.put(
    "/tenants/{tenant:segment}", responses=documented(Tenant), openapi_extra=accepts(TenantSettings)
)
async def set_tenant(
    key: Admin,
    service: Service,
    tenant: str,
    settings: Annotated[TenantSettings, json_body(TenantSettings)],
) -> Response:
    """Set how long its essays are kept. Workers start to delete older ones within a minute."""
    tenant_id = await service.call(tenants.chosen, key, tenant)
    return reply(await service.call(tenants.set_retention, tenant_id, settings.retention_days))


@router.delete("/tenants/{tenant:segment}", responses=documented(Erased))
async def erase_tenant(key: Admin, service: Service, tenant: str) -> Response:
    """Remove its keys, essays, results, ratings, models and all else. For admins of `default`."""
    if not key.is_operator:
        raise AccessError("Only an admin of 'default' may erase a tenant.")
    tenant_id = await service.call(tenants.chosen, key, tenant)
    sizes = await anyio.to_thread.run_sync(deletion.erase_tenant, service.engine, tenant_id)
    return reply(Erased(tenant, len(sizes), sum(sizes)))
