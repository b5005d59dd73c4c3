"""The change feed: by pages, by long polling, and as server-sent events."""

import math
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from holdall import limits
from holdall.changes import ChangePage
from holdall.errors import Error, InvalidArgument
from holdall.library.changes import filter_of, waiting_time
from holdall.server.rest.api.call import Call, Given
from holdall.server.web.answers import json_error
from holdall.server.web.errors import HttpError
from holdall.server.web.following import follow, stream_headers
from holdall.server.web.responses import Response
from holdall.service.changes import Feed, Query
from holdall.service.undo import PastChange, UndoPlan, plan_undo

LONGEST_POLL = 300
HEARTBEAT = 15.0
"""Proxies close a connection that has been silent for a minute or so."""


class WhichChanges(Given):
    after: Annotated[str | None, Meta(description="A cursor, or 'now'.")] = None
    since: Annotated[str | None, Meta(description="A time, or how long ago, such as 1h.")] = None
    bucket: str | None = None
    prefix: str = ""
    key: str | None = None
    kinds: Annotated[str | None, Meta(description="With commas between them.")] = None
    actor: str | None = None
    wait: Annotated[str | None, Meta(description="Seconds, or text such as 30s.")] = None


class PagedChanges(WhichChanges):
    limit: Annotated[int, Meta(ge=1, le=limits.PAGE)] = limits.PAGE
    newest_first: bool = False


class PastChanges(Given):
    changes: Annotated[list[PastChange], Meta(max_length=limits.PAGE)]


class UndoPlans(Struct):
    """One for each change, in order. It is null if the key cannot undo that change."""

    plans: list[UndoPlan | None]


async def list_changes(call: Call, given: PagedChanges) -> ChangePage:
    """List the changes that the key may see, oldest first.

    Pass the answer's `cursor` as `after` to go on, in either order. With `wait`, up to 5 minutes,
    the answer comes as soon as there is a change.
    """
    feed, wait = Feed(call.store, call.caller), waiting_time(given.wait)
    query = _query(feed, given, given.after, given.limit, given.newest_first)
    if wait > LONGEST_POLL:
        raise InvalidArgument(f"wait is at most {LONGEST_POLL} seconds: ask again, or stream")
    if not wait:
        return await feed.page(query)
    async with aclosing(follow(call.request, call.keyring, feed, query, wait)) as pages:
        async for page in pages:
            if page.items:
                break
    return page


async def stream_changes(call: Call, given: WhichChanges) -> Response:
    """Follow the changes that the key may see, as server-sent events.

    Each has a change as its data, and the cursor as its id. `Last-Event-ID` takes the place of
    `after`. The stream ends when the server stops or `wait` is over, or with an `error` event.
    """
    feed, request = Feed(call.store, call.caller), call.request
    query = _query(feed, given, request.headers.get("last-event-id") or given.after, limits.PAGE)
    wait = math.inf if given.wait is None else waiting_time(given.wait)
    events = _events(call, follow(call.request, call.keyring, feed, query, wait))
    headers = stream_headers("text/event-stream")
    first = await anext(events)
    if request.method == "HEAD":
        await events.aclose()
        return Response(200, headers, first)
    return Response(200, headers, first, events)


async def get_undo_plans(call: Call, given: PastChanges) -> UndoPlans:
    """Tell how to undo each of some changes to the bucket's files. It changes nothing."""
    return UndoPlans(await plan_undo(call.files(), given.changes))


def _query(
    feed: Feed, given: WhichChanges, after: str | None, limit: int, newest_first: bool = False
) -> Query:
    kinds = None if given.kinds is None else [kind.strip() for kind in given.kinds.split(",")]
    wanted = filter_of(given.bucket, given.prefix, given.key, kinds, given.actor)
    return feed.query(wanted, after or None, given.since, limit, newest_first)


async def _events(
    call: Call, pages: AsyncGenerator[ChangePage, None]
) -> AsyncGenerator[bytes, None]:
    """An error in the first page is raised, to be the response's status."""
    async with aclosing(pages):
        yield _encode(await anext(pages))
        last_sent = time.monotonic()
        try:
            async for page in pages:
                if page.items or time.monotonic() - last_sent > HEARTBEAT:
                    last_sent = time.monotonic()
                    yield _encode(page)
                else:
                    yield b""  # so that the response notices if its client has left
        except (Error, HttpError) as error:
            yield b"event: error\ndata: %b\n" % json_error(call.request, error).body


def _encode(page: ChangePage) -> bytes:
    """An id with no data moves a client's Last-Event-ID, and is not dispatched."""
    encode = msgspec.json.encode
    events = [b"id: %b\ndata: %b\n\n" % (one.cursor.encode(), encode(one)) for one in page.items]
    if not page.items or page.items[-1].cursor != page.cursor:
        events.append(b"id: %b\n\n" % page.cursor.encode())
    return b"".join(events)
