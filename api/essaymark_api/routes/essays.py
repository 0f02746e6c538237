"""One essay: sending it, polling it, its history, and deleting it."""

import uuid
from http import HTTPStatus
from typing import Annotated

import msgspec
from fastapi import Response
from msgspec import Meta, Raw, Struct
from sqlalchemy import Connection

from essaymark.errors import NotFoundError
from essaymark.records.essays import Essay
from essaymark.records.results import Result
from essaymark.service.protocol import Affected, History
from essaymark_api import paths
from essaymark_api.access import Admin, Staff, Visit
from essaymark_api.endpoints import Body, Router, reply
from essaymark_api.parameters import Force, Text, Wait
from essaymark_store import control, deletion, essays, intake, results
from essaymark_store.review import history
from essaymark_store.terms import Terms

Which = Annotated[str | None, Meta(description="Needed only when several hold the ID.")]
Replace = Annotated[bool, Meta(description="Store a changed essay as a new revision.")]

router = Router(prefix="/v1/essays", tags=["essays"])


class NewEssay(Struct, forbid_unknown_fields=True):
    text: str
    essay_id: str | int | None = None
    prompt_id: str | int | None = None
    administration: Text | None = None
    model: Text | None = None
    base_score: float | None = None


@router.post("", status_code=HTTPStatus.ACCEPTED)
async def submit_essay(
    visit: Staff, new: Body[NewEssay], wait: Wait = 0, replace: Replace = False
) -> Result | Response:
    """Queue an essay ahead of any backlog. Give it an ID if you may send it twice."""
    essay_id = uuid.uuid4().hex if new.essay_id is None else str(new.essay_id)
    prompt_id = None if new.prompt_id in (None, "") else str(new.prompt_id)
    essay, key = Essay(essay_id, new.text, prompt_id, new.base_score), visit.key
    terms = Terms(model=new.model, replace=replace, by=key.name)
    run, notes = await visit.call(
        intake.submit_one, key.tenant_id, essay, new.administration, terms
    )
    name = run.administration
    visit.service.waker.wake()
    location = f"{router.prefix}/{paths.encode(essay_id)}?administration={paths.encode(name)}"
    document = await _result(visit, essay_id, name, wait)
    if replace and (dropped := await visit.call(history.dropped_from, run, essay_id)):
        notes.append(dropped)
    if notes:
        result = msgspec.json.decode(document, type=Result)
        noted = msgspec.structs.replace(result, notes=(*result.notes, *notes))
        document = Raw(msgspec.json.encode(noted))
    return reply(document, HTTPStatus.ACCEPTED, {"Location": location})


@router.get("/{essay_id:rest}/history")
async def get_history(visit: Staff, essay_id: str, administration: Which = None) -> History:
    """Every revision, result and rating of the essay."""
    return await visit.call(essays.history, visit.key.tenant_id, essay_id, administration)


@router.post("/{essay_id:rest}/retry")
async def retry_essay(visit: Staff, essay_id: str, administration: Which = None) -> Affected:
    """Queue a failed or cancelled essay again."""
    run, _ = await visit.call(essays.locate, visit.key.tenant_id, essay_id, administration)
    retried = await visit.call(control.retry, run, visit.key.name, essay_id)
    visit.service.waker.wake()
    return Affected(run.administration, retried)


@router.get("/{essay_id:rest}")
async def get_essay(
    visit: Staff, essay_id: str, administration: Which = None, wait: Wait = 0
) -> Result | Raw:
    """The essay's result so far."""
    return await _result(visit, essay_id, administration, wait)


@router.delete("/{essay_id:rest}")
async def delete_essay(
    visit: Admin, essay_id: str, administration: Which = None, force: Force = False
) -> Affected:
    """Remove every revision, result and rating. Its administration refuses the ID from then on."""
    run, essay_key = await visit.call(essays.locate, visit.key.tenant_id, essay_id, administration)
    visit.log(essay=essay_key, name=run.administration)
    await visit.call(deletion.delete_essay, run, essay_id, force=force)
    return Affected(run.administration, 1)


async def _result(visit: Visit, essay_id: str, administration: str | None, wait: float) -> Raw:
    def look(connection: Connection) -> tuple[Raw, int | None]:
        nonlocal administration
        run, key = essays.locate(connection, visit.key.tenant_id, essay_id, administration)
        administration = run.administration  # in case another takes up the ID while we wait
        visit.log(essay=key, name=administration)
        entry = results.entries(connection, run, [key]).get(key)
        if entry is None:
            raise NotFoundError(f"Essay {essay_id!r} has just been deleted.")
        return Raw(entry.document), key if entry.pending else None

    return await visit.service.notices.wait(wait, lambda: visit.call(look))
