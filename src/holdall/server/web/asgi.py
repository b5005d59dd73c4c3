"""ASGI, for a server or an app that mounts holdall's."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, MutableMapping
from typing import Any, Self
from urllib.parse import quote, unquote

from holdall.server.web.exchange import Endpoints, Exchange

Scope = MutableMapping[str, Any]
Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]


class AsgiExchange(Exchange):
    _receive: Receive
    _send: Send

    @classmethod
    def of(cls, scope: Scope, receive: Receive, send: Send) -> Self:
        values = defaultdict(list)
        for name, value in scope["headers"]:
            values[name.lower().decode("latin-1")].append(value.decode(errors="surrogateescape"))
        client, server = (next(iter(scope.get(end) or ()), "") for end in ("client", "server"))
        return cls(
            Endpoints(scope.get("scheme", "http"), client, server, scope.get("root_path", "")),
            scope["http_version"],
            scope["method"],
            # Only as a last resort: `path` has lost the difference between / and %2F.
            scope.get("raw_path") or quote(scope["path"]).encode(),
            scope["query_string"],
            {name: ",".join(each) for name, each in values.items()},
            chunks=[],
            received=0,
            complete=False,
            _receive=receive,
            _send=send,
        )

    async def wait_for_body(self) -> bool:
        while not (self.chunks or self.complete):
            message = await self._receive()
            if message["type"] == "http.disconnect":
                return False
            if chunk := message.get("body"):
                self.chunks.append(chunk)
                self.received += len(chunk)
            self.complete = not message.get("more_body")
        return True

    async def wait_for_disconnect(self) -> None:
        while (await self._receive())["type"] != "http.disconnect":
            pass

    async def respond(
        self, status: int, headers: dict[str, str], body: bytes, more: bool = False
    ) -> None:
        start = {"type": "http.response.start", "status": status, "headers": _encoded(headers)}
        await self._send(start)
        await self.send(body, more)

    async def send(self, body: bytes, more: bool) -> None:
        await self._send({"type": "http.response.body", "body": body, "more_body": more})


def scope_of(exchange: Exchange) -> Scope:
    """For an ASGI app that is given the request in turn."""
    return {
        "type": "http",
        "asgi": {"version": "3.0"},
        "scheme": exchange.endpoints.scheme,
        "http_version": exchange.version,
        "method": exchange.method,
        "path": unquote(exchange.path.decode()),
        "query_string": exchange.query,
        "headers": _encoded(exchange.headers),
    }


def _encoded(headers: dict[str, str]) -> list[tuple[bytes, bytes]]:
    return [
        (name.encode("latin-1"), value.encode(errors="surrogateescape"))
        for name, value in headers.items()
    ]


async def decline(scope: Scope, receive: Receive, send: Send) -> None:
    """There are no WebSockets here, and nothing to do at either end of a lifespan."""
    if scope["type"] == "websocket":
        await send({"type": "websocket.close"})
        return
    for _event in ("startup", "shutdown"):
        await send({"type": f"{(await receive())['type']}.complete"})
