"""A webhook's messages: their bodies, their signatures, and what an answer means."""

import hashlib
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from datetime import UTC, datetime
from typing import NamedTuple

from msgspec import json

from holdall import notifications
from holdall.changes import Change
from holdall.errors import Unavailable
from holdall.remote.http import Answer, Endpoint
from holdall.rules.schema.webhooks import Destination, WebhookRecord
from holdall.rules.webhooks.selection import Selection
from holdall.signing.webhooks import signed_headers
from holdall.webhooks import WebhookTest

DEFAULT_BATCH = {"changes": 100, "s3": 1}
"""Many receivers of S3's messages read only the first record."""
BYTES_A_CHANGE = 950
"""Long keys make a batch shorter, so that one of 100 stays below a common limit of 100 kB."""


class Message(NamedTuple):
    body: bytes
    cursor: str
    """All up to here is delivered once this message is."""
    last: int
    """The position of its last change."""


class Outcome(NamedTuple):
    status: int | None
    error: str | None = None
    retry_after: float = 0


def messages_of(
    webhook: WebhookRecord, changes: Sequence[Change], after: str, region: str
) -> Iterator[Message]:
    """The changes that follow the cursor `after`, in batches."""
    settings, selection = webhook.settings, Selection(webhook)
    size = settings.batch_size or DEFAULT_BATCH[settings.format]
    most_bytes = max(size, DEFAULT_BATCH["changes"]) * BYTES_A_CHANGE
    opening = b'{"Records":[' if settings.format == "s3" else b'{"changes":['
    batch: list[bytes] = []
    length = last = 0
    for change in changes:
        items: list[object] = [change]
        if settings.format == "s3":
            events = selection.s3_events(change)
            items = [notifications.record_of(event, region, rule) for event, rule in events]
        for item in map(json.encode, items):
            if batch and (len(batch) == size or length + len(item) > most_bytes):
                yield Message(opening + b",".join(batch) + b"]}", after, last)
                batch, length = [], 0
            batch.append(item)
            length, last = length + len(item), change.sequence
        after = change.cursor
    if batch:
        yield Message(opening + b",".join(batch) + b"]}", after, last)


def with_gap_notice(
    webhook: WebhookRecord, waiting: list[Message], cursor: str, position: int
) -> list[Message]:
    """Tell a receiver that changes before this cursor are lost to it.

    One that reads only the first of S3's records would fail for ever on a message that has none, so
    there the notice goes with the first event, once there is one.
    """
    notice = {"gap": True, "cursor": cursor}
    if webhook.settings.format == "changes":
        return [Message(json.encode({"changes": []} | notice), cursor, position), *waiting]
    first, *rest = waiting or [Message(b'{"Records":[]}', cursor, position)]
    return [first._replace(body=json.encode(json.decode(first.body) | notice)), *rest]


def post(endpoint: Endpoint, secret: str, salt: str, body: bytes) -> Outcome:
    """The id follows from the salt and the body, so a message that is sent again keeps it."""
    message_id = "msg_" + hashlib.sha256(salt.encode() + body).hexdigest()[:32]
    headers = signed_headers(secret, message_id, time.time(), body)
    try:
        return _outcome(endpoint.post(headers | {"content-type": "application/json"}, body))
    except Unavailable as error:
        return Outcome(None, str(error))


def send_sample(webhook: WebhookRecord, destination: Destination) -> WebhookTest:
    """It is about no file, so a receiver that acts on it does no harm."""
    now = datetime.now(UTC)
    if webhook.settings.format == "s3":
        body = json.encode({"Records": [], "Event": "s3:TestEvent", "Time": now})
    else:
        sample = Change(cursor=webhook.start, sequence=0, time=now, kind="webhook_updated")
        change = sample.as_dict() | {"kind": "test", "details": {"name": webhook.name}}
        body = json.encode({"changes": [change], "test": True})
    began = time.monotonic()
    with closing(Endpoint(destination.url, webhook.settings.timeout)) as endpoint:
        status, error, _ = post(endpoint, destination.secret, os.urandom(16).hex(), body)
    return WebhookTest(error is None, status, error, time.monotonic() - began)


def _outcome(answer: Answer) -> Outcome:
    """The error leaves out the answer's text, which may repeat the URL."""
    if 200 <= answer.status < 300:
        return Outcome(answer.status)
    error = f"the receiver answered {answer.status}"
    if 300 <= answer.status < 400:
        error += ": redirects are not followed, so give the final URL"
    delay = answer.headers.get("retry-after", "").strip()
    is_number = delay.isascii() and delay.isdigit()
    return Outcome(answer.status, error, float(delay) if is_number else 0)
