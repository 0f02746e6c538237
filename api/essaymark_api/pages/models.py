"""Models with their reports, uploading one, and training one on an administration's ratings."""

from contextlib import suppress
from pathlib import PurePath
from typing import Literal

from fastapi import Response
from msgspec import Struct
from msgspec.structs import replace

from essaymark import reports
from essaymark.errors import NotFoundError
from essaymark.model import MAX_MODEL_BYTES
from essaymark.training.data import FEWEST_ESSAYS, FEWEST_TO_CALIBRATE, OPTIONAL_GROUPS
from essaymark_api import paths
from essaymark_api.bodies import BYTES
from essaymark_api.exports import attachment
from essaymark_api.pages.rendering import redirect, standalone
from essaymark_api.pages.routing import page_router
from essaymark_api.pages.visits import AdminVisit, StaffVisit
from essaymark_api.pages.wording import for_a_page
from essaymark_api.parameters import Number, convert
from essaymark_store import knowledge, models, runs, trainings
from essaymark_store.trainings import TrainingRequest

router = page_router()


class _TrainingForm(Struct):
    name: str
    method: Literal["calibrate", "default", "transparent", "deep", "base_score"]
    calibrate: str = models.STARTER
    generic: bool = False
    prompt_id: str | None = None
    note: str | None = None
    pairs: str | None = None
    extractions: str | None = None


@router.get("/models")
async def list_models(visit: StaffVisit) -> Response:
    listed = await visit.call(models.list_all, visit.key.tenant_id)
    listed.sort(key=lambda model: model.registered_at, reverse=True)
    return visit.page(
        "models.html",
        own=[model for model in listed if model.name not in models.BUILT_IN],
        built_in=[model for name in models.BUILT_IN for model in listed if model.name == name],
        jobs=await visit.call(trainings.recent, visit.key.tenant_id),
    )


@router.post("/models")
async def upload_model(visit: AdminVisit) -> Response:
    async with visit.upload(MAX_MODEL_BYTES) as upload:
        form, content = dict(upload.fields), upload.source.file.read()
        name = form.get("name", "").strip() or PurePath(upload.source.name).stem
        added = await visit.call(
            models.add, visit.key.tenant_id, name, content, replace="replace" in form
        )
    return visit.done(f"/models/{paths.encode(name)}", f"{name} is now version {added.version}.")


@router.get("/models/{name:segment}")
async def show_model(visit: StaffVisit, name: str, download: bool = False) -> Response:
    model = await visit.call(models.named, visit.key.tenant_id, name)
    job, body, source = None, None, None
    if trained := await visit.call(trainings.report_of, visit.key.tenant_id, model.version):
        job, kept = trained
        kept = replace(kept, notes=list(map(for_a_page, kept.notes)))
        if download:
            page = reports.evaluation_page(kept, f"Model {name}, cross-validated")
            return standalone(page, f"{name}-report.html")
        body = reports.evaluation_body(kept)
        with suppress(NotFoundError):  # It may have been deleted since.
            source = await visit.call(runs.by_id, job.runs[0])
    card = await visit.call(models.card, model.version)
    return visit.page("model.html", model=model, card=card, job=job, body=body, source=source)


@router.get("/models/{name:segment}/file")
async def download_model(visit: AdminVisit, name: str) -> Response:
    model = await visit.call(models.named, visit.key.tenant_id, name)
    content = await visit.call(models.content, model.version)
    return Response(content, headers=attachment(f"{name}.model"), media_type=BYTES)


@router.get("/train")
async def show_training_form(
    visit: AdminVisit, administration: str = "", like: Number | None = None
) -> Response:
    """`like` is an earlier job, whose choices it starts from."""
    tenant_id, asked = visit.key.tenant_id, None
    if like is not None:
        asked = (await visit.call(trainings.numbered, tenant_id, like)).request
        administration = asked.administrations[0]
    every_run = await visit.call(runs.all_current, tenant_id)
    run = await visit.call(runs.current, tenant_id, administration) if administration else None
    listed = await visit.call(models.list_all, tenant_id)
    return visit.page(
        "train.html",
        section="/models",
        names=[each.administration for each in every_run],
        administration=administration,
        held=run and await visit.call(trainings.material, run),
        asked=asked or TrainingRequest(name="", administrations=()),
        generic=[model.name for model in listed if model.description["generic"]],
        knowledge=await visit.call(knowledge.versions),
        groups=OPTIONAL_GROUPS,
        fewest=(FEWEST_TO_CALIBRATE, FEWEST_ESSAYS),
    )


@router.post("/train")
async def start_training(visit: AdminVisit) -> Response:
    form = convert(await visit.form(), _TrainingForm)
    ticked = visit.sent.values
    asked = TrainingRequest(
        name=form.name.strip(),
        calibrate=form.calibrate if form.method == "calibrate" else None,
        kind=form.method if form.method in ("transparent", "base_score") else "default",
        deep=form.method == "deep",
        generic=form.generic,
        prompt_id=form.prompt_id,
        note=form.note,
        pairs=form.pairs,
        extractions=form.extractions,
        administrations=tuple(ticked("administrations")),
        traits=tuple(ticked("traits")),
        by=tuple(ticked("by")),
        without=tuple(ticked("without")),
    )
    job = await visit.call(trainings.start, visit.key, asked)
    return redirect(f"/trainings/{job.id}")


@router.get("/trainings/{job_id}")
async def show_training(visit: StaffVisit, job_id: Number) -> Response:
    job = await visit.call(trainings.numbered, visit.key.tenant_id, job_id)
    return visit.page("training.html", section="/models", job=job)


@router.post("/trainings/{job_id}/cancel")
async def cancel_training(visit: AdminVisit, job_id: Number) -> Response:
    await visit.form()
    job = await visit.call(trainings.numbered, visit.key.tenant_id, job_id)
    if job.is_pending:
        lost = "The work so far is lost. The essays and ratings stay as they are."
        visit.confirm(f"Stop training {job.request.name}?", lost, "Stop training")
    await visit.call(trainings.cancel, visit.key.tenant_id, job_id)
    return redirect("/models" if job.status in ("failed", "cancelled") else f"/trainings/{job_id}")
