"""MinIO's listening call, behind `mc watch` and `mc mirror --watch`: a line for each event."""

import math
import time
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing, suppress
from typing import Any
from urllib.parse import quote_plus

from msgspec import json

from holdall import limits, notifications
from holdall.access import AccessDenied, Action
from holdall.changes import Change, ChangePage
from holdall.errors import BucketNotFound, Error, FileNotFound
from holdall.library import arguments
from holdall.library.changes import filter_of
from holdall.notifications import Event, EventFilter
from holdall.server.s3.call import Call
from holdall.server.web.errors import HttpError
from holdall.server.web.following import follow, stream_headers
from holdall.server.web.request import whole_number
from holdall.server.web.responses import Response
from holdall.service.buckets import BucketAdmin
from holdall.service.changes import Feed
from holdall.service.files import Files
from holdall.service.store import StoreService

PING = b'{"Records":null}\n'
DEFAULT_PING = 10

_OF_BUCKETS = {
    "bucket_created": notifications.BUCKET_CREATED,
    "bucket_deleted": notifications.BUCKET_REMOVED,
}
_EXPIRIES = {
    notifications.EXPIRED: notifications.DELETE,
    notifications.EXPIRED_MARKER: notifications.MARKER,
}


async def listen_to_bucket(call: Call, bucket: BucketAdmin) -> Response:
    await bucket.require(Action.HEAD_BUCKET)
    return await _listen(call, bucket.name)


async def listen_to_store(call: Call, store: StoreService) -> Response:
    return await _listen(call, None)


async def _listen(call: Call, bucket: str | None) -> Response:
    request = call.request
    names = tuple(value for name, value in request.parameters if name == "events")
    notifications.require_sent(names, of_buckets=True)
    prefix, suffix = (
        arguments.prefix(call.query.get(end, ""), end) for end in ("prefix", "suffix")
    )
    ping = whole_number(call.query.get("ping", "0"), "ping") or DEFAULT_PING
    feed = Feed(call.store, request.caller)
    query = feed.query(filter_of(bucket, prefix), "now", None, limits.PAGE)
    pages = follow(request, call.keyring, feed, query, math.inf)
    lines = _lines(call, feed, pages, EventFilter(names, prefix, suffix), ping)
    return Response(200, stream_headers("text/event-stream"), await anext(lines), lines)


async def _lines(
    call: Call,
    feed: Feed,
    pages: AsyncGenerator[ChangePage, None],
    wanted: EventFilter,
    ping: int,
) -> AsyncGenerator[bytes, None]:
    """The protocol has no errors once it has begun: the client connects again, and is told then."""

    async def encode(page: ChangePage) -> bytes:
        events = (event for change in page.items for event in _events_of(change, wanted))
        records = [
            await _record_of(call, feed, event)
            for event in events
            if call.bucket_name in ("", event.bucket)
        ]
        return b"".join(json.encode({"Records": [record]}) + b"\n" for record in records)

    async with aclosing(pages):
        yield await encode(await anext(pages)) or PING
        last_sent = time.monotonic()
        with suppress(Error, HttpError):
            async for page in pages:
                silence = time.monotonic() - last_sent
                if lines := await encode(page) or (PING if silence >= ping else b""):
                    last_sent = time.monotonic()
                yield lines


def _events_of(change: Change, wanted: EventFilter) -> Iterator[Event]:
    """Only what a listing shows: a mirror would take an old version's removal for the file's.

    For the same reason an expiry is a removal, as on MinIO, unless it is asked for by name.
    """
    if change.bucket is not None and change.kind in _OF_BUCKETS:
        events = [Event(_OF_BUCKETS[change.kind], change.bucket, "", change)]
    else:
        events = list(notifications.events_of(change)) if change.current else []
    for event in events:
        removal = event._replace(name=_EXPIRIES.get(event.name, event.name))
        if selected := next(filter(wanted.selects, (event, removal)), None):
            yield selected


async def _record_of(call: Call, feed: Feed, event: Event) -> dict[str, Any]:
    """MinIO's differs from S3's. Its key is plain, but `mc` decodes any that holds `%2F`."""
    record = notifications.record_of(event, call.request.options.region, "Config")
    file = record["s3"]["object"]
    file["key"] = quote_plus(event.key) if "%2F" in event.key else event.key
    if event.name.startswith("s3:ObjectCreated:"):
        file["userMetadata"] = await _metadata(Files(call.store, feed.caller, event.bucket), event)
    source = {"host": event.change.address or "", "port": "", "userAgent": ""}
    return record | {"eventName": event.name, "source": source}


async def _metadata(files: Files, event: Event) -> dict[str, str]:
    """`mc` knows its own copies by theirs. Without it, a mirror in both directions never rests."""
    with suppress(AccessDenied, BucketNotFound, FileNotFound):
        file = (await files.stat(event.key)).info
        if file.version == event.change.version:
            return {f"X-Amz-Meta-{name.title()}": value for name, value in file.metadata.items()}
    return {}
