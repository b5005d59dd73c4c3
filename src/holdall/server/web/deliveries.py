"""The limit on large responses in flight, which bounds the memory that unread ones can hold.

When there is no place for a new one, the response that has waited longest for its client is
dropped, as a slow upload is.
"""

import asyncio
import math
import time
from collections.abc import Awaitable
from contextlib import suppress

from holdall.errors import Busy
from holdall.limits import KIB
from holdall.server.web.admission import MOST_LAG
from holdall.server.web.exchange import Exchange
from holdall.server.web.responses import Response

SMALL_RESPONSE = 64 * KIB
"""One that needs no place: it costs no more than its request's headers may."""


class Deliveries:
    def __init__(self, max_downloads: int) -> None:
        self._limit = max_downloads
        self._waiting_since: dict[asyncio.Timeout, float] = {}
        """For each response: infinite while the server, not the client, has work to do."""

    def make_room(self) -> None:
        """For one more response, which must be delivered before anything else is awaited."""
        if len(self._waiting_since) < self._limit:
            return
        slowest = min(self._waiting_since, key=self._waiting_since.__getitem__)
        if self._waiting_since[slowest] >= time.monotonic() - MOST_LAG:
            raise Busy(
                f"The server is already sending {self._limit} downloads (max_downloads)."
                " Try again shortly."
            )
        del self._waiting_since[slowest]
        slowest.reschedule(0)

    async def deliver(self, response: Response, exchange: Exchange) -> None:
        """One that has to give way is left unfinished, so the HTTP server drops its connection."""
        place = asyncio.timeout(None)

        def note(waiting_since: float) -> None:
            if place in self._waiting_since:
                self._waiting_since[place] = waiting_since

        async def wait_for_client(sending: Awaitable[None] | None) -> None:
            if sending is not None:
                note(time.monotonic())
                await sending
                note(math.inf)

        self._waiting_since[place] = math.inf
        try:
            with suppress(TimeoutError):
                async with place:
                    await response.stream(exchange, wait_for_client)
        finally:
            self._waiting_since.pop(place, None)
