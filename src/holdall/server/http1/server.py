"""Running the app for each request of each connection, and stopping."""

import asyncio
import logging
import socket
import ssl
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from holdall.server.http1.accepting import listen
from holdall.server.http1.connection import Connection
from holdall.server.http1.exchange import Incoming
from holdall.server.web.exchange import Endpoints, Exchange
from holdall.server.web.responses import Response

HEAD_SECONDS = 30
"""From a connection's start, or its last answer, to the end of the next request's head."""
TLS_CLOSE_SECONDS = 300
"""For a slow client to take the last bytes, which wait below the TLS layer."""

logger = logging.getLogger("holdall.server")


class HttpServer:
    def __init__(self, app: Callable[[Exchange], Awaitable[None]]) -> None:
        self._app = app
        self._tasks: dict[Connection, asyncio.Task[None]] = {}
        self._closing: set[asyncio.Future[None]] = set()
        self._stopping = False

    async def start(self, listening: socket.socket, tls: ssl.SSLContext | None = None) -> None:
        self._loop = asyncio.get_running_loop()
        self._tick()
        secure: dict[str, Any] = {
            "ssl": tls,
            "ssl_handshake_timeout": HEAD_SECONDS,
            "ssl_shutdown_timeout": TLS_CLOSE_SECONDS,
        }
        self._stop_listening = await listen(
            listening, lambda: Connection(self._open), **secure if tls else {}
        )

    async def stop(self, timeout: float) -> None:
        """Take no more requests, and give those in flight this long to finish."""
        self._stopping = True
        self._stop_listening()
        for connection in self._tasks:
            if connection.parser.requests:
                connection.parser.requests[0].keep_alive = False
            else:
                self._tasks[connection].cancel()
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                await asyncio.gather(*self._tasks.values(), return_exceptions=True)
                while self._closing:
                    await asyncio.wait(self._closing)
        self._timer.cancel()

    def _open(self, connection: Connection) -> None:
        if self._stopping:
            connection.close()
            return
        task = self._tasks[connection] = self._loop.create_task(self._serve(connection))
        task.add_done_callback(lambda _: self._close(connection))

    def _close(self, connection: Connection) -> None:
        del self._tasks[connection]
        connection.parser.requests.clear()
        connection.close()
        self._closing.add(connection.closed)
        connection.closed.add_done_callback(self._closing.remove)

    async def _serve(self, connection: Connection) -> None:
        requests, parser = connection.parser.requests, connection.parser
        while True:
            while not (requests or parser.error or connection.ended):
                await connection.wait()
            if not requests or connection.transport.is_closing():
                if parser.error:
                    await _refuse(connection, parser.error.status, str(parser.error))
                break
            request = requests[0]
            try:
                await self._app(request)
            except Exception:
                logger.exception("A response failed")
                if not request.started:
                    await _refuse(connection, 500, "The server failed.")
                    request.keep_alive, request.finished = False, True
            finally:
                if not request.finished:
                    # To HTTP/1.0, an orderly close would say that the answer is whole.
                    connection.abort(reset=request.version == "1.0" or connection.blocked)
            if not request.finished:
                return
            connection.idle_since = self._loop.time()
            if not request.keep_alive:
                break
            requests.popleft()
            if connection.paused:
                connection.regulate()
        await connection.finish()

    def _tick(self) -> None:
        """One timer serves every connection: a timer for each request would slow a small one."""
        overdue = self._loop.time() - HEAD_SECONDS
        for connection, task in self._tasks.items():
            if connection.idle_since <= overdue and not connection.parser.requests:
                task.cancel()
        self._timer = self._loop.call_later(1, self._tick)


async def _refuse(connection: Connection, status: int, reason: str) -> None:
    """The connection closes once this has been sent."""
    request = Incoming(Endpoints("", "", ""), "1.1", "GET", b"", b"", {}, [], 0, True, connection)
    text = {"content-type": "text/plain; charset=utf-8", "x-content-type-options": "nosniff"}
    if sending := Response(status, text, f"{reason}\n".encode()).send(request):
        await sending
