"""Making and revoking keys."""

from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Response
from msgspec import Struct

from essaymark.protocol import Key, KeyList, NewKey, Role
from essaymark_api.access import Admin
from essaymark_api.bodies import json_body
from essaymark_api.dependencies import Service
from essaymark_api.replies import accepts, documented, reply
from essaymark_store import keys

router = APIRouter(prefix="/v1/keys", tags=["keys"])


class KeyRequest(Struct, forbid_unknown_fields=True):
    name: str
    role: Role = "client"


@router.get("", responses=documented(KeyList))
async def list_keys(_: Admin, service: Service) -> Response:
    return reply(KeyList(tuple(await service.call(keys.list_all))))


@router.post(
    "",
    status_code=HTTPStatus.CREATED,
    responses=documented(NewKey, HTTPStatus.CREATED),
    openapi_extra=accepts(KeyRequest),
)
async def add_key(
    _: Admin, service: Service, wanted: Annotated[KeyRequest, json_body(KeyRequest)]
) -> Response:
    """The secret is in this reply and nowhere else."""
    secret = await service.call(keys.create, wanted.name, wanted.role)
    created = NewKey(wanted.name, wanted.role, secret)
    return reply(created, HTTPStatus.CREATED, {"Cache-Control": "no-store"})


@router.delete("/{name:segment}", responses=documented(Key))
async def revoke_key(_: Admin, service: Service, name: str) -> Response:
    """It is refused from the next request on."""
    return reply(await service.call(keys.revoke, name))
