"""/_/mcp: lets in a request that has a key and comes from no foreign page."""

import asyncio
import re
from importlib import import_module
from itertools import accumulate
from typing import Any

from holdall.errors import InvalidArgument, TooLarge
from holdall.extras import needs
from holdall.server.auth.lasting import require_same_key
from holdall.server.auth.origins import require_own_site
from holdall.server.mcp.agent import Agent
from holdall.server.web.answers import JsonProtocol, require_key, wrong_method
from holdall.server.web.request import MAX_DOCUMENT_BYTES, MAX_DOCUMENT_DEPTH, Request
from holdall.server.web.responses import Response

_NO_UPLOAD_BYTES = 16 * 1024
"""Calls up to this size go on being answered while max_uploads is reached."""
_ALL_BUT_BRACKETS = re.compile(rb'(?:"(?:[^"\\]++|\\.)*+"?|[^][{}"]++)++')


class McpProtocol(JsonProtocol):
    _transport: Any = None

    async def answer(self, request: Request) -> Response:
        if request.path.removesuffix("/") != "/_/mcp":
            return await super().answer(request)
        require_own_site(request)
        require_key(request)
        if request.method != "POST":
            raise wrong_method(request.method, ["POST"])
        if (request.content_length or 0) > MAX_DOCUMENT_BYTES:
            raise TooLarge("a message holds at most 4 MiB: upload to a link from presign_url")
        if request.content_length is None or request.content_length > _NO_UPLOAD_BYTES:
            request.begin_upload()
        body = await request.read()
        await require_same_key(request, self.keyring)
        _require_shallow(body)
        if self._transport is None:
            # The SDK takes a second to import, and other requests must not wait for that.
            with needs("mcp", "MCP"):
                self._transport = await asyncio.to_thread(import_module, f"{__package__}.exchange")
        agent = Agent(self.store, request.caller, request.base_url)
        response: Response = await self._transport.exchange(agent, request.exchange, body)
        return response


def _require_shallow(json: bytes) -> None:
    steps = (1 if bracket in b"[{" else -1 for bracket in _ALL_BUT_BRACKETS.sub(b"", json))
    if any(depth > MAX_DOCUMENT_DEPTH for depth in accumulate(steps)):
        raise InvalidArgument(f"a message is nested at most {MAX_DOCUMENT_DEPTH} deep")
