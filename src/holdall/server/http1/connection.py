"""One client's socket: its requests as they arrive, and flow control in both directions."""

import asyncio
import socket
import struct
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import cast

from holdall.limits import KIB
from holdall.server.http1.parser import Parser
from holdall.server.web.exchange import Endpoints

READ_AHEAD = 128 * KIB
"""The socket is not read while the app has yet to take this much of a body."""
WRITE_BEHIND = 16 * KIB
"""uvloop sends answers shorter than this together, at the end of the loop's iteration."""
LINGER_SECONDS = 2
_NO_LINGER = struct.pack("HH" if sys.platform == "win32" else "ii", 1, 0)


class Connection(asyncio.Protocol):
    """`on_open` is called with it once it can be used."""

    transport: asyncio.Transport
    parser: Parser

    def __init__(self, on_open: Callable[["Connection"], object]) -> None:
        self.ended = False
        """Whether the client will send no more. It may still be reading."""
        self.blocked = False
        """Whether what was written is waiting for the client to read."""
        self._loop = asyncio.get_running_loop()
        self.closed: asyncio.Future[None] = self._loop.create_future()
        """Done once nothing that was written is left in this process."""
        self._waiters: list[asyncio.Future[None]] = []
        self._on_open = on_open
        self.paused = False
        """Whether the socket is not being read."""
        self.idle_since = self._loop.time()
        self._discarding = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        info = transport.get_extra_info
        self._secure = info("sslcontext") is not None
        # The TLS layer holds bytes only while the socket's own transport is full.
        self.transport.set_write_buffer_limits(high=1 if self._secure else WRITE_BEHIND, low=0)
        client, server = ((info(end) or [""])[0] for end in ("peername", "sockname"))
        self.parser = Parser(Endpoints("https" if self._secure else "http", client, server), self)
        self._on_open(self)

    def data_received(self, data: bytes) -> None:
        if not self._discarding:
            self.parser.feed(data)
            self.regulate()
            self._wake()

    def eof_received(self) -> bool:
        self.ended = True
        self._wake()
        return self.transport.can_write_eof()  # TLS cannot stay half open.

    def connection_lost(self, error: Exception | None) -> None:
        self.ended = self._discarding = True
        self.parser.close()
        self.closed.set_result(None)
        self.resume_writing()

    def pause_writing(self) -> None:
        self.blocked = True

    def resume_writing(self) -> None:
        self.blocked = False
        self._wake()

    def regulate(self) -> None:
        """Read from the socket only while there is room for what would come."""
        requests = self.parser.requests
        is_full = len(requests) > 1 or (
            len(requests) == 1 and requests[0].received - requests[0].taken > READ_AHEAD
        )
        if is_full != self.paused and not self.transport.is_closing():
            self.paused = is_full
            if is_full:
                self.transport.pause_reading()
            else:
                self.transport.resume_reading()

    async def write_large(self, data: bytes) -> None:
        """Under TLS, only the write after the one that fills the socket sets `blocked`."""
        view = memoryview(data)
        if self._secure:
            self.transport.write(view[:-WRITE_BEHIND])
            view = view[-WRITE_BEHIND:]
            await asyncio.sleep(0)  # If that write failed, the TLS layer has yet to hear of it.
        if not self.transport.is_closing():
            self.transport.write(view)

    async def finish(self) -> None:
        """After the last answer, wait a moment for a client that may be sending to leave.

        Closing with bytes unread resets the connection, which can destroy the answer on its way.
        So while the client may be sending, the socket stays open and its bytes are discarded.
        """
        requests = self.parser.requests
        if len(requests) == 1 and requests[0].complete and not self.parser.error:
            return
        self._discarding = True
        requests.clear()
        self.regulate()
        with suppress(TimeoutError, OSError):
            if self.transport.can_write_eof() and not self.transport.is_closing():
                self.transport.write_eof()
            async with asyncio.timeout(LINGER_SECONDS):
                while not self.ended:
                    await self.wait()

    def wait(self) -> asyncio.Future[None]:
        """Until bytes arrive, or `ended` or `blocked` changes."""
        waiter = self._loop.create_future()
        self._waiters.append(waiter)
        return waiter

    def close(self) -> None:
        """Close once what was written has been sent."""
        if self.transport.is_closing():
            return
        self._discarding = True
        self.transport.close()
        if self._secure:
            _expect_no_close_notify(self.transport)

    def abort(self, *, reset: bool) -> None:
        """Close at once. A reset also drops what the system has yet to send."""
        if reset and not self.transport.is_closing():
            with suppress(OSError):
                raw = self.transport.get_extra_info("socket")
                raw.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _NO_LINGER)
        self.transport.abort()

    def _wake(self) -> None:
        while self._waiters:
            if not (waiter := self._waiters.pop()).cancelled():
                waiter.set_result(None)


def _expect_no_close_notify(closing: asyncio.Transport) -> None:
    """TLS would wait for the client to close too, which a pool's idle connection never does."""
    if below := getattr(getattr(closing, "_ssl_protocol", None), "_transport", None):
        below.close()  # asyncio's. On Windows a shutdown would not end the read under way.
    elif raw := closing.get_extra_info("socket"):
        with suppress(OSError), raw.dup() as duplicate:  # uvloop's socket has no `shutdown`.
            duplicate.shutdown(socket.SHUT_RD)
