"""Keys, and the tenants that they belong to."""

from functools import partial
from http import HTTPStatus
from typing import Annotated

import anyio
from fastapi import APIRouter, Response
from msgspec import Meta, Struct

from essaymark.errors import AccessError
from essaymark.service.protocol import (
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
from essaymark_api.dependencies import Resources, Service
from essaymark_api.parameters import Force, OtherTenant, either_tenant
from essaymark_api.replies import accepts, documented, reply
from essaymark_store import deletion, keys, tenants
from essaymark_store.tenants import Caller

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
    added = await service.call(keys.create_as, key, its_tenant, wanted.name, wanted.role)
    return reply(added, HTTPStatus.CREATED, {"Cache-Control": "no-store"})


@router.delete("/keys/{name:segment}", responses=documented(Key))
async def revoke_key(
    key: Admin, service: Service, name: str, tenant: OtherTenant = None
) -> Response:
    """It is refused from the next request on."""
    return reply(await service.call(keys.revoke_as, key, tenant, name))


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
async def erase_tenant(key: Admin, service: Service, tenant: str, force: Force = False) -> Response:
    """Remove its keys, essays, results, ratings, models and all else. For admins of `default`."""
    return reply(await erase(service, key, tenant, force))


async def erase(service: Resources, key: Caller, tenant: str, force: bool) -> Erased:
    if not key.is_operator:
        raise AccessError("Only an admin of 'default' may erase a tenant.")
    tenant_id = await service.call(tenants.chosen, key, tenant)
    erasing = partial(deletion.erase_tenant, service.engine, tenant_id, force=force)
    sizes = await anyio.to_thread.run_sync(erasing)
    return Erased(tenant, len(sizes), sum(sizes))
