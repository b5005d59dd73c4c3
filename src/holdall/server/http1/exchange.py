"""One request on a connection, and the bytes of its response."""

import time
from collections.abc import Awaitable
from http import HTTPStatus
from typing import TYPE_CHECKING

from holdall.limits import KIB
from holdall.server.web.dates import format_seconds
from holdall.server.web.exchange import Exchange

if TYPE_CHECKING:
    from holdall.server.http1.connection import Connection

JOINED_BELOW = 128 * KIB
"""Copying a shorter body behind its head costs less than a second write."""

_STATUS_LINES = {int(one): f"HTTP/1.1 {one.value} {one.phrase}" for one in HTTPStatus}


class Incoming(Exchange):
    """A request whose head has arrived."""

    connection: "Connection"
    keep_alive: bool = False
    taken: int = 0
    """Of the bytes `received`."""
    started: bool = False
    finished: bool = False
    """Whether the whole response has been sent."""
    _continued: bool = False
    _chunked: bool = False
    _left: int | None = None
    """How many more bytes the response's body must have, if its length is known."""

    def take(self) -> bytes:
        self.taken = self.received
        if self.connection.paused:
            self.connection.regulate()
        return super().take()

    async def wait_for_body(self) -> bool:
        connection = self.connection
        while not (self.chunks or self.complete):
            if connection.ended or connection.parser.error:
                return False
            if not (self._continued or self.started):
                self._ask_for_body()
            await connection.wait()
        return True

    async def wait_for_disconnect(self) -> None:
        """A client that has only shut its side still reads.

        If it has left, a download's next write fails, but a stream of events may write nothing.
        """
        connection = self.connection
        while not self.complete:
            self.take()
            if not await self.wait_for_body():
                return
        while not (connection.closed.done() or (connection.ended and self._left is None)):
            await connection.wait()

    def respond(
        self, status: int, headers: dict[str, str], body: bytes, more: bool = False
    ) -> Awaitable[None] | None:
        if status in (204, 304) or self.method == "HEAD":
            self._left = 0
        elif "content-length" in headers:
            self._left = int(headers["content-length"])
        elif self.version == "1.0":
            self.keep_alive = False  # Closing is what ends the body.
        else:
            self._chunked, headers["transfer-encoding"] = True, "chunked"
        if not (self.keep_alive and self.complete) or headers.get("connection") == "close":
            self.keep_alive, headers["connection"] = False, "close"
        elif self.version == "1.0":
            headers["connection"] = "keep-alive"
        headers["date"] = format_seconds(int(time.time()))
        lines = "\r\n".join(map(": ".join, headers.items()))
        if lines.count("\r") + lines.count("\n") + 2 != 2 * len(headers) or "\0" in lines:
            raise RuntimeError("a header of the response holds a line break or a NUL")
        head = f"{_STATUS_LINES.get(status) or f'HTTP/1.1 {status} '}\r\n{lines}\r\n\r\n".encode()
        self.started = True
        return self.send(body, more, head)

    def send(self, body: bytes, more: bool, head: bytes = b"") -> Awaitable[None] | None:
        """To a client that has left, it sends nothing."""
        if self._left is not None:
            self._left -= len(body)
            if self._left and (self._left < 0 or not more):
                raise RuntimeError("the response's body is not as long as its head says")
        elif self._chunked:
            body = b"%x\r\n%b\r\n" % (len(body), body) if body else b""
            body += b"" if more else b"0\r\n\r\n"
        transport = self.connection.transport
        if transport.is_closing():
            return None
        if len(body) >= JOINED_BELOW:
            transport.write(head)
            return self._drain(body, more)
        transport.write(head + body)
        if self.connection.blocked:
            return self._drain(b"", more)
        self.finished = not more
        return None

    async def _drain(self, large: bytes, more: bool) -> None:
        if large:
            await self.connection.write_large(large)
        while self.connection.blocked:
            await self.connection.wait()
        self.finished = not more

    def _ask_for_body(self) -> None:
        self._continued, transport = True, self.connection.transport
        asks = self.headers.get("expect", "").lower() == "100-continue"
        if asks and self.version == "1.1" and not transport.is_closing():
            transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
