"""Administrations: following, cancelling, rescoring and deleting them."""

from http import HTTPStatus
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Response
from msgspec import Struct

from essaymark.records.prompts import parse_prompts
from essaymark.service.protocol import AdministrationPage, AdministrationStatus, Affected
from essaymark_api.access import Admin, NamedRun, Staff
from essaymark_api.bodies import Text, json_body
from essaymark_api.dependencies import Service
from essaymark_api.parameters import Cursor, Force, Limit
from essaymark_api.replies import accepts, documented, reply
from essaymark_store import control, deletion, status
from essaymark_store.terms import Terms

router = APIRouter(prefix="/v1/administrations", tags=["administrations"])


class Rescoring(Struct, forbid_unknown_fields=True):
    """The model's version and the prompts default to the run's; the knowledge, to the model's."""

    model: Text | None = None
    prompts: list[dict[str, Any]] | None = None
    pairs: Text | None = None
    extractions: Text | None = None


@router.get("", responses=documented(AdministrationPage))
async def list_administrations(
    key: Staff, service: Service, cursor: Cursor = None, limit: Limit = 100
) -> Response:
    """The newest first."""
    return reply(await service.call(status.list_page, key.tenant_id, cursor, limit))


@router.get("/{name:segment}", responses=documented(AdministrationStatus))
async def get_status(_: Staff, service: Service, run: NamedRun) -> Response:
    """Counts, rate and time left, with near-duplicates, review and drift."""
    return reply(await service.call(status.of, run))


@router.post("/{name:segment}/cancel", responses=documented(Affected))
async def cancel(key: Staff, service: Service, run: NamedRun) -> Response:
    """Cancel the essays that have no outcome yet. An unfinished rescore is abandoned."""
    cancelled = await service.call(control.cancel, run, key.name)
    service.waker.wake()  # Essays sent during an abandoned rescore are queued in the earlier run.
    return reply(cancelled)


@router.post("/{name:segment}/retry", responses=documented(Affected))
async def retry(key: Staff, service: Service, run: NamedRun) -> Response:
    """Queue the failed and cancelled essays again."""
    retried = await service.call(control.retry, run, key.name)
    service.waker.wake()
    return reply(Affected(run.administration, retried))


@router.post(
    "/{name:segment}/rescore",
    status_code=HTTPStatus.ACCEPTED,
    responses=documented(Affected, HTTPStatus.ACCEPTED),
    openapi_extra=accepts(Rescoring),
)
async def rescore(
    key: Admin, service: Service, asked: Annotated[Rescoring, json_body(Rescoring)], run: NamedRun
) -> Response:
    """Score every essay again, as a new run. Earlier runs keep their results."""
    prompts = parse_prompts(msgspec.json.encode(asked.prompts or []))
    terms = Terms(
        model=asked.model,
        prompts=prompts,
        pairs=asked.pairs,
        extractions=asked.extractions,
        by=key.name,
    )
    queued = await service.call(control.rescore, run, terms)
    service.waker.wake()
    return reply(Affected(run.administration, queued), HTTPStatus.ACCEPTED)


@router.delete("/{name:segment}", responses=documented(Affected))
async def delete_administration(
    _: Admin, service: Service, run: NamedRun, force: Force = False
) -> Response:
    """Remove its essays with every revision, result and rating."""
    deleted = await service.call(deletion.delete_administration, run, force=force)
    return reply(Affected(run.administration, deleted))
