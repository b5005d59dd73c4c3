"""The webhooks of the store."""

from typing import TYPE_CHECKING

from msgspec import Struct

from holdall.server.rest.api.call import Call, Given, declared_fields, named_in
from holdall.webhooks import WEBHOOK_SETTINGS, Webhook, WebhookTest, WebhookWithSecret

if TYPE_CHECKING:
    WebhookFields = Given
else:
    WebhookFields = declared_fields("WebhookFields", WEBHOOK_SETTINGS)


class WebhookListing(Struct):
    webhooks: list[Webhook]


class NewWebhook(WebhookFields, kw_only=True):
    """The secret is random unless given. It starts now, or `after` a change's cursor."""

    name: str
    url: str
    secret: str | None = None
    after: str = "now"


class WebhookChanges(WebhookFields, kw_only=True):
    """A field that is left out stays as it is."""

    url: str | None = None
    secret: str | None = None


async def list_webhooks(call: Call) -> WebhookListing:
    """List the webhooks, with their lag and last error, and without their secrets."""
    return WebhookListing(await call.as_admin().webhooks.list())


async def create_webhook(call: Call, given: NewWebhook) -> WebhookWithSecret:
    """Make a webhook. Only this answer shows its secret."""
    return await call.as_admin().webhooks.create(**named_in(given))


async def get_webhook(call: Call) -> Webhook:
    """Show a webhook, with its lag and last error."""
    return await call.as_admin().webhooks.get(call.names["name"])


async def change_webhook(call: Call, given: WebhookChanges) -> Webhook:
    """Change a webhook. It keeps its place in the journal."""
    return await call.as_admin().webhooks.set(call.names["name"], **named_in(given))


async def try_webhook(call: Call) -> WebhookTest:
    """Send a signed sample, and tell how the receiver took it."""
    return await call.as_admin().webhooks.test(call.names["name"])


async def delete_webhook(call: Call) -> None:
    """Delete a webhook, and the S3 notification rules that name it."""
    await call.as_admin().webhooks.delete(call.names["name"])
