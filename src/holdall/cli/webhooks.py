"""`holdall webhook ...`: the URLs to which a server sends the store's changes."""

from typing import Annotated, Any

import typer

from holdall.cli.arguments import Json, Location, open_store, with_flags
from holdall.cli.output import duration_text, print_fields, print_json, print_table, report, warn
from holdall.errors import BucketNotFound, InvalidArgument
from holdall.webhooks import WEBHOOK_SETTINGS, Webhook

commands = typer.Typer(name="webhook", help="Create, list, change, test and delete webhooks.")

Name = Annotated[str, typer.Argument(metavar="NAME", help="The webhook's name.")]
Secret = Annotated[
    str | None,
    typer.Option("--secret", metavar="SECRET", help="Sign with this: whsec_ and base64."),
]


@commands.command()
@with_flags(WEBHOOK_SETTINGS)
def create(
    location: Location,
    name: Name,
    url: Annotated[str, typer.Argument(metavar="URL", help="Where changes are POSTed.")],
    secret: Secret = None,
    after: Annotated[str, typer.Option(metavar="CURSOR", help="Start after this change.")] = "now",
    json: Json = False,
    **flags: Any,
) -> None:
    """Create a webhook, and show its secret this once. Any server on the store delivers it."""
    with open_store(location) as store:
        webhook = store.webhooks.create(name, url, secret=secret, after=after, **_parse(flags))
        if json:
            print_json(webhook)
        else:
            print_fields(_facts(webhook) | {"secret": webhook.secret})
        try:
            if webhook.bucket is not None:
                store.bucket(webhook.bucket)
        except BucketNotFound:
            warn(f"there is no bucket {webhook.bucket!r} yet: nothing is sent until there is")


@commands.command("list")
def list_webhooks(location: Location, json: Json = False) -> None:
    """List the webhooks, with their lag and last error."""
    with open_store(location, read_only=True) as store:
        webhooks = store.webhooks.list()
    if json:
        print_json(webhooks)
        return
    headings = "name", "url", "sends", "lag", "missed", "delivered", "failures", "failed", "error"
    print_table(headings, map(_row, webhooks))


@commands.command("set")
@with_flags(WEBHOOK_SETTINGS)
def change(
    location: Location,
    name: Name,
    url: Annotated[str | None, typer.Option("--url", metavar="URL", help="A new URL.")] = None,
    secret: Secret = None,
    json: Json = False,
    **flags: Any,
) -> None:
    """Change a webhook. Changes that are waiting are still delivered."""
    if not (settings := _parse(flags)) and url is None and secret is None:
        raise InvalidArgument("name what to change, such as --url or --kinds")
    with open_store(location) as store:
        webhook = store.webhooks.set(name, url=url, secret=secret, **settings)
    if json:
        print_json(webhook)
    else:
        print_fields(_facts(webhook))


@commands.command("test")
def send_sample(location: Location, name: Name, json: Json = False) -> None:
    """Send a signed sample from here. It fails unless the receiver accepts that."""
    with open_store(location, read_only=True) as store:
        result = store.webhooks.test(name)
    if result.ok or json:
        line = f"the receiver answered {result.status} in {result.seconds * 1000:.0f} ms"
        report(result, line, json=json)
    if not result.ok:
        warn(f"the sample was not accepted: {result.error}")
        raise typer.Exit(1)


@commands.command()
def delete(location: Location, name: Name, json: Json = False) -> None:
    """Delete a webhook, and the S3 notification rules that name it."""
    with open_store(location) as store:
        store.webhooks.delete(name)
    report({"name": name, "deleted": True}, f"deleted the webhook {name}", json=json)


def _parse(flags: dict[str, Any]) -> dict[str, Any]:
    given = {name: value for name, value in flags.items() if value is not None}
    return {name: WEBHOOK_SETTINGS[name].parse(value) for name, value in given.items()}


def _row(one: Webhook) -> tuple[object, ...]:
    lag = duration_text(seconds) if (seconds := round(one.lag)) else "0s"
    errors = one.failures, one.last_error_at, one.last_error
    return one.name, one.url, _selection(one), lag, one.missed, one.last_delivery_at, *errors


def _facts(webhook: Webhook) -> dict[str, object]:
    arn = webhook.arn if webhook.format == "s3" else None
    return {"name": webhook.name, "url": webhook.url, "sends": _selection(webhook), "arn": arn}


def _selection(webhook: Webhook) -> str:
    place = f"{webhook.bucket or '*'}/{webhook.prefix}*{webhook.suffix}"
    kinds = ",".join(webhook.kinds or ["all"])
    return f"{kinds} in {place}{', by S3 rules' * webhook.target}{' (paused)' * webhook.paused}"
