"""Registering models."""

from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from essaymark.model import MAX_MODEL_BYTES
from essaymark.service.protocol import ModelInfo, ModelList
from essaymark_api.access import Admin, Staff
from essaymark_api.dependencies import Service
from essaymark_api.replies import documented, reply
from essaymark_api.uploads import receive_file
from essaymark_store import models

BYTES = "application/octet-stream"
_FILE = {"content": {BYTES: {"schema": {"type": "string", "format": "binary"}}}}

router = APIRouter(prefix="/v1/models", tags=["models"])


@router.get("", responses=documented(ModelList))
async def list_models(key: Staff, service: Service) -> Response:
    return reply(ModelList(tuple(await service.call(models.list_all, key.tenant_id))))


@router.post(
    "",
    status_code=HTTPStatus.CREATED,
    responses=documented(ModelInfo, HTTPStatus.CREATED),
    openapi_extra={"requestBody": {"required": True, **_FILE}},
)
async def add_model(
    key: Admin,
    service: Service,
    request: Request,
    name: str,
    replace: Annotated[bool, Query(description="Move the name from another model.")] = False,
) -> Response:
    """Register a file from `essaymark train`. From then on, submissions must name their model."""
    async with receive_file(request, MAX_MODEL_BYTES) as upload, service.upload_turns:
        content = upload.source.file.read()
        added = await service.call(models.add, key.tenant_id, name, content, replace=replace)
    return reply(added, HTTPStatus.CREATED)


@router.get("/{name:segment}/file", response_class=Response, responses={200: _FILE})
async def get_model_file(key: Admin, service: Service, name: str) -> Response:
    model = await service.call(models.named, key.tenant_id, name)
    return Response(await service.call(models.content, model.version), media_type=BYTES)
