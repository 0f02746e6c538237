"""One essay: sending it, polling it, its history, and deleting it."""

import uuid
from http import HTTPStatus
from typing import Annotated

import msgspec
from fastapi import APIRouter, Request, Response
from msgspec import Raw, Struct
from sqlalchemy import Connection

from essaymark.errors import NotFoundError
from essaymark.records.essays import Essay
from essaymark.records.results import Result
from essaymark.service.protocol import Affected, History
from essaymark_api import observation, paths
from essaymark_api.access import Admin, Staff
from essaymark_api.bodies import Text, json_body
from essaymark_api.dependencies import Resources, Service
from essaymark_api.essay_lists import as_prompt_id
from essaymark_api.parameters import Force, Holder, Replace, Wait
from essaymark_api.replies import accepts, documented, reply
from essaymark_store import control, deletion, essays, intake, results
from essaymark_store.review import history
from essaymark_store.runs import Run
from essaymark_store.terms import Terms

router = APIRouter(prefix="/v1/essays", tags=["essays"])


class NewEssay(Struct, forbid_unknown_fields=True):
    text: str
    essay_id: str | int | None = None
    prompt_id: str | int | None = None
    administration: Text | None = None
    model: Text | None = None
    base_score: float | None = None


@router.post(
    "",
    status_code=HTTPStatus.ACCEPTED,
    responses=documented(Result, HTTPStatus.ACCEPTED),
    openapi_extra=accepts(NewEssay),
)
async def submit_essay(
    key: Staff,
    service: Service,
    request: Request,
    new: Annotated[NewEssay, json_body(NewEssay)],
    wait: Wait = 0,
    replace: Replace = False,
) -> Response:
    """Queue an essay ahead of any backlog. Give it an ID if you may send it twice."""
    essay_id = uuid.uuid4().hex if new.essay_id is None else str(new.essay_id)
    essay = Essay(essay_id, new.text, as_prompt_id(new.prompt_id), new.base_score)
    terms = Terms(model=new.model, replace=replace, by=key.name)

    def submit(connection: Connection) -> tuple[Run, list[str]]:
        notes = intake.namesake_notes(connection, key.tenant_id, new.administration)
        return intake.submit_one(connection, key.tenant_id, essay, new.administration, terms), notes

    run, notes = await service.call(submit)
    name = run.administration
    service.waker.wake()
    location = f"{router.prefix}/{paths.encode(essay_id)}?administration={paths.encode(name)}"
    document = await _result(request, service, key.tenant_id, essay_id, name, wait)
    if replace and (dropped := await service.call(history.dropped_from, run, essay_id)):
        notes.append(dropped)
    if notes:
        result = msgspec.json.decode(document, type=Result)
        noted = msgspec.structs.replace(result, notes=(*result.notes, *notes))
        document = Raw(msgspec.json.encode(noted))
    return reply(document, HTTPStatus.ACCEPTED, {"Location": location})


@router.get("/{essay_id:rest}/history", responses=documented(History))
async def get_history(
    key: Staff, service: Service, essay_id: str, administration: Holder = None
) -> Response:
    """Every revision, result and rating of the essay."""
    return reply(await service.call(essays.history, key.tenant_id, essay_id, administration))


@router.post("/{essay_id:rest}/retry", responses=documented(Affected))
async def retry_essay(
    key: Staff, service: Service, essay_id: str, administration: Holder = None
) -> Response:
    """Queue a failed or cancelled essay again."""
    run, _ = await service.call(essays.locate, key.tenant_id, essay_id, administration)
    retried = await service.call(control.retry, run, key.name, essay_id)
    service.waker.wake()
    return reply(Affected(run.administration, retried))


@router.get("/{essay_id:rest}", responses=documented(Result))
async def get_essay(
    key: Staff,
    service: Service,
    request: Request,
    essay_id: str,
    administration: Holder = None,
    wait: Wait = 0,
) -> Response:
    """The essay's result so far."""
    return reply(await _result(request, service, key.tenant_id, essay_id, administration, wait))


@router.delete("/{essay_id:rest}", responses=documented(Affected))
async def delete_essay(
    key: Admin,
    service: Service,
    request: Request,
    essay_id: str,
    administration: Holder = None,
    force: Force = False,
) -> Response:
    """Remove every revision, result and rating. Its administration refuses the ID from then on."""
    run, essay_key = await service.call(essays.locate, key.tenant_id, essay_id, administration)
    observation.note(request, essay=essay_key, name=run.administration)
    await service.call(deletion.delete_essay, run, essay_id, force=force)
    return reply(Affected(run.administration, 1))


async def _result(
    request: Request,
    service: Resources,
    tenant_id: int,
    essay_id: str,
    administration: str | None,
    wait: float,
) -> Raw:
    def look(connection: Connection) -> tuple[Raw, int | None]:
        nonlocal administration
        run, key = essays.locate(connection, tenant_id, essay_id, administration)
        administration = run.administration  # in case another takes up the ID while we wait
        observation.note(request, essay=key, name=administration)
        entry = results.entries(connection, run, [key]).get(key)
        if entry is None:
            raise NotFoundError(f"Essay {essay_id!r} has just been deleted.")
        return Raw(entry.document), key if entry.pending else None

    return await service.notices.wait(wait, lambda: service.call(look))
