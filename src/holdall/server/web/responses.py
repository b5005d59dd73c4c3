"""An answer, whole or streamed."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing

from msgspec import Struct

from holdall.server.web.exchange import Exchange

Wait = Callable[[Awaitable[None] | None], Awaitable[None]]
"""Awaits each step of an answer that depends on the client."""


class Response(Struct, eq=False):
    status: int = 200
    headers: dict[str, str] = {}
    """With lower-case names."""
    body: bytes = b""
    rest: AsyncGenerator[bytes, None] | None = None
    """What follows `body`, for as long as the client is there."""

    def send(self, exchange: Exchange) -> Awaitable[None] | None:
        """For one that has no `rest`."""
        if "content-length" not in self.headers and self.status not in (204, 304):
            self.headers["content-length"] = str(len(self.body))
        body = b"" if exchange.method == "HEAD" else self.body
        return exchange.respond(self.status, self.headers, body)

    async def stream(self, exchange: Exchange, wait: Wait) -> None:
        if self.rest is None:
            await wait(self.send(exchange))
            return
        gone = asyncio.create_task(exchange.wait_for_disconnect())
        try:
            async with aclosing(self.rest):
                await wait(exchange.respond(self.status, self.headers, self.body, more=True))
                self.body = b""  # the client may stay for hours
                async for chunk in self.rest:
                    await wait(exchange.send(chunk, more=True))
                    await asyncio.sleep(0)  # neither end need have waited, and others want a turn
                    if gone.done():
                        return
            await wait(exchange.send(b"", more=False))
        finally:
            gone.cancel()
