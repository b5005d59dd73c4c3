"""The limits on request bodies in flight: their number, their memory, and how long one may stall.

When there is no room for a new one, the slowest body is dropped. Otherwise a byte a minute on
each of a few hundred connections would keep every other writer out.
"""

import asyncio
from typing import Any

from msgspec import Struct

from holdall.errors import Busy
from holdall.limits import KIB, MIB
from holdall.server.web.errors import HttpError
from holdall.server.web.exchange import Exchange

DOCUMENT_ROOM = 64 * MIB
"""For all the bodies that are read whole, such as XML. Some come before any right is checked."""
SMALL_DOCUMENT = 64 * KIB
"""One that needs no room: it costs no more than its headers may."""
PACE = 4 * KIB
"""Bytes a second. A body crawls once it is `MOST_LAG` seconds behind this pace."""
MOST_LAG = 2
MOST_LEAD = 10
"""Seconds that a quick body may save up against a hiccup."""


class Arrival(Struct, eq=False):
    """One request's body. Only the time spent waiting for its client counts against it."""

    has_room: bool = False
    lag: float = 0
    credited: int = 0
    """The bytes that `lag` takes account of."""
    waiting_since: float = 0
    interruption: HttpError | None = None


class _Room:
    def __init__(self, size: int, refusal: str) -> None:
        self.free = size
        self.refusal = refusal
        self.shares: dict[Arrival, int] = {}


class Admission:
    """One timer watches every body: a timer for each would cost a small upload dearly."""

    def __init__(self, max_uploads: int, idle_timeout: float) -> None:
        self._uploads = _Room(max_uploads, f"{max_uploads} uploads (max_uploads)")
        self._documents = _Room(DOCUMENT_ROOM, f"{DOCUMENT_ROOM // MIB} MiB of XML and JSON")
        self._idle_timeout = idle_timeout
        self._waiting: dict[Arrival, asyncio.Task[Any]] = {}  # longest first
        self._watched_loop: asyncio.AbstractEventLoop | None = None

    def admit_upload(self, body: Arrival) -> None:
        self._claim(self._uploads, body, 1)

    def admit_document(self, body: Arrival, size: int) -> None:
        """`size` is what has come so far: a length that is only declared costs nothing."""
        if size > SMALL_DOCUMENT:
            self._claim(self._documents, body, size)

    def release(self, body: Arrival) -> None:
        self._uploads.free += self._uploads.shares.pop(body, 0)
        self._documents.free += self._documents.shares.pop(body, 0)

    async def wait_for_body(self, body: Arrival, exchange: Exchange) -> bool:
        """`exchange.wait_for_body`, unless the body stalls or has to give way."""
        task = asyncio.current_task()
        assert task is not None
        loop = task.get_loop()
        earned, body.credited = (exchange.received - body.credited) / PACE, exchange.received
        body.lag = max(body.lag - earned, -MOST_LEAD)
        self._waiting[body] = task
        body.waiting_since = loop.time()
        if self._watched_loop is not loop:
            self._watched_loop = loop
            loop.call_later(self._idle_timeout, self._interrupt_stalled, loop)
        try:
            return await exchange.wait_for_body()
        except asyncio.CancelledError:
            if body.interruption is None or task.uncancel():
                raise  # someone else's cancellation
            raise body.interruption from None
        finally:
            self._waiting.pop(body, None)
            body.lag += loop.time() - body.waiting_since

    def _claim(self, room: _Room, body: Arrival, share: int) -> None:
        more = share - room.shares.get(body, 0)
        while more > room.free:
            self._evict_slowest(room)
        room.free -= more
        room.shares[body] = share
        body.has_room = True

    def _evict_slowest(self, room: _Room) -> None:
        waiting = room.shares.keys() & self._waiting.keys()
        slowest = max(waiting, key=lambda body: body.lag - body.waiting_since, default=None)
        now = asyncio.get_running_loop().time()
        if slowest is None or slowest.lag + now - slowest.waiting_since <= MOST_LAG:
            raise Busy(f"The server is already receiving {room.refusal}. Try again shortly.")
        self.release(slowest)
        self._interrupt(
            slowest,
            HttpError(
                503,
                "SlowDown",
                f"The body came at under {PACE // KIB} KiB/s while the server was receiving"
                f" {room.refusal}, and gave way to another. Send it again.",
            ),
        )

    def _interrupt_stalled(self, loop: asyncio.AbstractEventLoop) -> None:
        silence = f"No byte of the body came for {self._idle_timeout:g} s (body_idle_timeout)."
        for body in list(self._waiting):
            if (deadline := body.waiting_since + self._idle_timeout) > loop.time():
                loop.call_at(deadline, self._interrupt_stalled, loop)
                return
            self._interrupt(body, HttpError(400, "RequestTimeout", silence))
        self._watched_loop = None

    def _interrupt(self, body: Arrival, error: HttpError) -> None:
        body.interruption = error
        self._waiting.pop(body).cancel()
