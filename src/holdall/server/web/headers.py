"""A request's headers: their limits, and telling the few that matter from the routine ones."""

import re
from collections.abc import Iterable, Iterator
from itertools import filterfalse

from holdall.server.web.errors import HttpError

MAX_HEADER_BYTES = 64 * 1024

_NOT_UTF8 = re.compile("[\udc80-\udcff]")
_MUST_BE_TEXT = re.compile(
    r"(x-amz|content|upload|access-control|mcp)-.*|x-forwarded-(host|proto)|x-http-method-override"
    r"|authorization|cache-control|date|expires|host|origin"
)
"""The headers that are stored, sent back, or read as a name. Any other may hold any bytes."""

_ROUTINE = frozenset(
    {
        *("accept", "accept-encoding", "connection", "content-length", "expect", "host"),
        *("amz-sdk-invocation-id", "amz-sdk-request", "user-agent"),
        *("authorization", "x-amz-content-sha256", "x-amz-date"),
    }
)
"""Clients send these with every request. They ask for nothing, so a search may skip them."""


def unusual(names: Iterable[str]) -> Iterator[str]:
    return filterfalse(_ROUTINE.__contains__, names)


def check_headers(headers: dict[str, str]) -> None:
    text = "".join([*headers, *headers.values()])
    if len(text.encode("utf-8", "surrogateescape")) > MAX_HEADER_BYTES:
        raise HttpError(400, "RequestHeaderSectionTooLarge", "The headers are over 64 KiB.")
    for name in () if text.isascii() else headers:
        if _NOT_UTF8.search(headers[name]) and _MUST_BE_TEXT.fullmatch(name):
            raise HttpError(400, "InvalidArgument", f"The header {name!r:.100} must be UTF-8.")
