"""How each webhook's deliveries stand."""

from urllib.parse import urlencode

from fastapi import Response

from essaymark_api.pages.routing import page_router
from essaymark_api.pages.visits import AdminVisit
from essaymark_api.routes.events import WebhookId
from essaymark_store import tenants, webhooks

router = page_router()


@router.get("/webhooks")
async def show_webhooks(visit: AdminVisit, tenant: str | None = None) -> Response:
    tenant_id = await visit.call(tenants.chosen, visit.key, tenant)
    return visit.page("webhooks.html", webhooks=await visit.call(webhooks.list_all, tenant_id))


@router.post("/webhooks/{webhook_id}/retry")
async def resend(visit: AdminVisit, webhook_id: WebhookId, tenant: str | None = None) -> Response:
    await visit.form()
    tenant_id = await visit.call(tenants.chosen, visit.key, tenant)
    webhook = await visit.call(webhooks.retry, tenant_id, webhook_id)
    onward = f"/webhooks?{urlencode({'tenant': webhook.tenant})}"
    return visit.done(onward, "Whatever the webhook is owed is being sent again.")
