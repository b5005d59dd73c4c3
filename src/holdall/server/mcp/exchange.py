"""One request through the SDK's streamable HTTP transport, with nothing kept between requests."""

import logging
from typing import Any

from mcp.server.mcpserver import Context
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from holdall.server.mcp.agent import Agent
from holdall.server.mcp.server import ToolServer
from holdall.server.web.asgi import Message, scope_of
from holdall.server.web.exchange import Exchange
from holdall.server.web.responses import Response

_AGENT = "holdall.agent"

# These two report the start and the end of a session, which here is every request.
for _name in ("mcp.server.streamable_http", "mcp.server.streamable_http_manager"):
    logging.getLogger(_name).setLevel(logging.WARNING)


async def _identify(context: Context[Any, Any] | None) -> Agent:
    assert context is not None and context.request_context.request is not None
    agent: Agent = context.request_context.request.scope[_AGENT]
    return agent


_tools = ToolServer(_identify)
_tools.streamable_http_app()  # the public way to the low-level server that a manager runs
_server = _tools.session_manager.app


async def exchange(agent: Agent, request: Exchange, body: bytes) -> Response:
    """A manager lives for one request, since a mounted app gets no lifespan to run one in."""
    response = Response()
    messages: list[Message] = [{"type": "http.request", "body": body}]

    async def receive() -> Message:
        return messages.pop() if messages else {"type": "http.disconnect"}

    async def send(message: Message) -> None:
        if message["type"] == "http.response.start":
            response.status = message["status"]
            response.headers = {name.decode(): value.decode() for name, value in message["headers"]}
        else:
            response.body += message.get("body", b"")

    manager = StreamableHTTPSessionManager(_server, json_response=True, stateless=True)
    async with manager.run():
        await manager.handle_request({**scope_of(request), _AGENT: agent}, receive, send)
    return response
