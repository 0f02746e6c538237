"""A tenant's raters, keys, webhooks and retention; and for those who run the service, its tenants.

An admin of `default` names another tenant in the query.
"""

from http import HTTPStatus
from typing import Annotated
from urllib.parse import urlencode

from fastapi import Response
from msgspec import Meta, Struct

from essaymark.errors import counted
from essaymark.service.protocol import EVENT_TYPES, MAX_RETENTION_DAYS, Role
from essaymark_api.pages.routing import page_router
from essaymark_api.pages.visits import AdminVisit, PageVisit
from essaymark_api.parameters import FieldError, Number, convert
from essaymark_api.routes import settings as routes
from essaymark_store import keys, sessions, tenants, webhooks

router = page_router()


class _Named(Struct):
    name: str


class _KeyForm(_Named):
    role: Role
    tenant: str | None = None


class _RetentionForm(Struct):
    days: Annotated[float, Meta(ge=1, le=MAX_RETENTION_DAYS)] | None = None


@router.get("/keys")
async def show_keys(visit: AdminVisit, tenant: str | None = None) -> Response:
    tenant_id = await visit.tenant(tenant)
    listed = await visit.call(keys.list_all, tenant_id)
    links = await visit.call(sessions.unused_links, tenant_id)
    return _page(visit, "keys.html", tenant, keys=listed, links=links)


@router.post("/keys")
async def add_key(visit: AdminVisit, tenant: str | None = None) -> Response:
    asked = convert(await visit.form(), _KeyForm)
    tenant = tenant if asked.tenant is None else asked.tenant.strip()
    added = await visit.call(keys.create_as, visit.key, tenant, asked.name.strip(), asked.role)
    return _page(visit, "secret.html", tenant, kind="key", added=added, value=added.secret)


@router.post("/keys/link")
async def invite_rater(visit: AdminVisit, tenant: str | None = None) -> Response:
    form = await visit.form()
    name = convert(form, _Named).name.strip()
    tenant_id = await visit.tenant(tenant)
    secret = await visit.call(sessions.invite, tenant_id, name, new="again" not in form)
    # A browser never sends what follows the #, so no server or proxy can log it.
    site = visit.request.base_url
    return _page(
        visit,
        "secret.html",
        tenant,
        kind="link",
        name=name,
        value=f"{site}join#{secret}",
        days=sessions.LINK_LIFETIME.days,
        is_local=site.hostname in ("127.0.0.1", "localhost", "::1"),
    )


@router.post("/keys/revoke")
async def revoke_key(visit: AdminVisit, tenant: str | None = None) -> Response:
    name = convert(await visit.form(), _Named).name
    is_own = name == visit.key.name and tenant in (None, visit.key.tenant)
    visit.confirm(
        f"Revoke {name}?",
        "This is the key that you are signed in with. "
        * is_own
        + "Its sessions and links stop working at once, and any essays that it holds are freed. "
        "Its ratings stay.",
        "Revoke",
    )
    await visit.call(keys.revoke_as, visit.key, tenant, name)
    return visit.done(f"/keys{_query(visit, tenant)}", f"Revoked {name}.")


@router.get("/webhooks")
async def show_webhooks(visit: AdminVisit, tenant: str | None = None) -> Response:
    listed = await visit.call(webhooks.list_all, await visit.tenant(tenant))
    return _page(visit, "webhooks.html", tenant, webhooks=listed, types=EVENT_TYPES)


@router.post("/webhooks")
async def add_webhook(visit: AdminVisit, tenant: str | None = None) -> Response:
    url = (await visit.form()).get("url", "").strip()
    if not (types := [each for each in EVENT_TYPES if each in visit.sent.values("events")]):
        raise FieldError("events", "needs at least one tick")
    added = await routes.register(visit, tenant, url, types)
    return _page(visit, "secret.html", tenant, kind="webhook", added=added, value=added.secret)


@router.post("/webhooks/{webhook_id}/retry")
async def resend(visit: AdminVisit, webhook_id: Number, tenant: str | None = None) -> Response:
    await visit.form()
    await visit.call(webhooks.retry, await visit.tenant(tenant), webhook_id)
    said = "Whatever the webhook is owed is being sent again."
    return visit.done(f"/webhooks{_query(visit, tenant)}", said)


@router.post("/webhooks/{webhook_id}/remove")
async def remove_webhook(
    visit: AdminVisit, webhook_id: Number, tenant: str | None = None
) -> Response:
    await visit.form()
    tenant_id = await visit.tenant(tenant)
    url = (await visit.call(webhooks.numbered, tenant_id, webhook_id)).url
    consequence = f"Nothing more is posted to {url}, not even what it is still owed."
    visit.confirm("Remove this webhook?", consequence, "Remove")
    await visit.call(webhooks.remove, tenant_id, webhook_id)
    return visit.done(f"/webhooks{_query(visit, tenant)}", f"Nothing more is posted to {url}.")


@router.get("/retention")
async def show_retention(visit: AdminVisit, tenant: str | None = None) -> Response:
    held = await visit.call(tenants.described, await visit.tenant(tenant))
    usual = visit.service.settings.retention_days
    return _page(visit, "retention.html", tenant, held=held, usual=usual)


@router.post("/retention")
async def set_retention(visit: AdminVisit, tenant: str | None = None) -> Response:
    days = convert(await visit.form(), _RetentionForm).days
    tenant_id = await visit.tenant(tenant)
    if kept := days or visit.service.settings.retention_days:
        visit.confirm(
            f"Delete essays once they are {kept:g} days old?",
            "Any that are older now are deleted within a minute, with their results and ratings. "
            "That cannot be undone.",
            "Set the retention",
        )
    await visit.call(tenants.set_retention, tenant_id, days)
    return visit.done(f"/retention{_query(visit, tenant)}", "The retention is saved.")


@router.get("/tenants")
async def show_tenants(visit: AdminVisit) -> Response:
    return _page(
        visit, "tenants.html", None, tenants=await visit.call(tenants.visible_to, visit.key)
    )


@router.post("/tenants/erase")
async def erase_tenant(visit: AdminVisit, tenant: str) -> Response:
    force = "force" in await visit.form()
    held = await visit.call(tenants.described, await visit.tenant(tenant))
    visit.confirm(
        f"Erase tenant {tenant}, with {counted(held.essays, 'essay')}?",
        "Its keys, administrations, results, ratings, models and webhooks all go. This cannot be "
        "undone. Backups and downloaded files are not touched.",
        "Erase the tenant",
    )
    erased = await routes.erase_tenant(visit, tenant, force)
    return visit.done(
        "/tenants", f"Erased tenant {tenant}, with {counted(erased.essays, 'essay')}."
    )


def _query(visit: PageVisit, tenant: str | None) -> str:
    return "" if tenant in (None, visit.key.tenant) else f"?{urlencode({'tenant': tenant})}"


def _page(visit: PageVisit, template: str, tenant: str | None, **context: object) -> Response:
    shared = {"section": "/keys", "tenant": tenant or visit.key.tenant, "of": _query(visit, tenant)}
    return visit.page(template, HTTPStatus.OK, **shared, **context)
