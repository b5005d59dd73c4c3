"""From a connection's bytes to its requests, with no I/O."""

import re
from collections import deque
from typing import TYPE_CHECKING
from urllib.parse import quote_from_bytes

import httptools

from holdall.limits import KIB
from holdall.server.http1.exchange import Incoming
from holdall.server.web.exchange import Endpoints

if TYPE_CHECKING:
    from holdall.server.http1.connection import Connection

MAX_HEADERS = 100
MAX_TARGET_BYTES = 64 * KIB - 1
MAX_HEAD_BYTES = 256 * KIB
"""It bounds memory. The app has a lower limit, which it reports in each protocol's own format."""
MAX_PIPELINED = 64

_NOT_ASCII = re.compile(rb"[\x80-\xff]+")
_LINE_NOT_ASCII = re.compile(rb"[^\r\x80-\xff]*+[\x80-\xff][^\r]*")


class BadRequest(Exception):
    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


class Parser:
    """The `on_` methods are called by httptools. `connection` is only handed to each request."""

    def __init__(self, endpoints: Endpoints, connection: "Connection") -> None:
        self.requests: deque[Incoming] = deque()
        self.error: BadRequest | None = None
        """Why nothing can follow `requests`."""
        self._endpoints, self._connection = endpoints, connection
        self._llhttp = httptools.HttpRequestParser(self)
        self._target = b""
        self._headers: dict[str, str] = {}
        self._repeats = 0
        self._incoming: Incoming | None = None
        self._without_upgrade = b""
        self._head_bytes = 0

    def feed(self, data: bytes) -> None:
        if self.error is not None:
            return
        # curl sends a query as it was typed, and llhttp takes only ASCII.
        if not (self._target or data.isascii()) and (line := _LINE_NOT_ASCII.match(data)):
            data = _NOT_ASCII.sub(_escape, line[0]) + data[line.end() :]
        self._head_bytes += len(data)
        try:
            self._llhttp.feed_data(data)
        except httptools.HttpParserUpgrade as upgrade:
            rest = data[upgrade.args[0] :]
        except httptools.HttpParserError as error:
            cause = error.__context__  # what a callback raised
            self.error = cause if isinstance(cause, BadRequest) else _malformed(cause or error)
            return
        else:
            if self._head_bytes > MAX_HEAD_BYTES or len(self._headers) > MAX_HEADERS:
                self.error = _too_large()
            return
        # llhttp skips the body of a request that offers another protocol, as Java's client does.
        # The offer is declined, so the request is parsed again without it.
        self._llhttp = httptools.HttpRequestParser(self)
        self.feed(self._without_upgrade + rest)

    def close(self) -> None:
        """Break the reference cycles, so that the last bytes are freed at once."""
        del self._llhttp, self._connection
        self._incoming = None

    def on_url(self, part: bytes) -> None:
        self._target += part

    def on_header(self, raw_name: bytes, raw_value: bytes) -> None:
        name = raw_name.decode().lower()
        value = raw_value.decode("utf-8", "surrogateescape").rstrip(" \t")
        if name in self._headers:
            self._repeats += 1
            if self._repeats > MAX_HEADERS:
                raise _too_large()
            value = f"{self._headers[name]},{value}"
        self._headers[name] = value

    def on_headers_complete(self) -> None:
        llhttp, headers, target = self._llhttp, self._headers, self._target
        method, version = llhttp.get_method().decode(), llhttp.get_http_version()
        if len(headers) + self._repeats > MAX_HEADERS:
            raise _too_large()
        if len(target) > MAX_TARGET_BYTES:
            raise BadRequest(414, "The URL is over 64 KiB.")
        if version == "1.0" and "transfer-encoding" in headers:
            raise BadRequest(400, "HTTP/1.0 has no Transfer-Encoding: send a Content-Length.")
        if version not in ("1.1", "1.0") or method == "CONNECT":
            raise BadRequest(400, "This server speaks HTTP/1.1, and is not a proxy.")
        if len(self.requests) >= MAX_PIPELINED:
            raise BadRequest(503, f"Send at most {MAX_PIPELINED} requests ahead of their answers.")
        self._headers, self._head_bytes = {}, 0
        if llhttp.should_upgrade():
            lines = [f"{name}: {value}" for name, value in headers.items() if name != "upgrade"]
            lines = [f"{method} {target.decode()} HTTP/{version}", *lines, "\r\n"]
            self._without_upgrade = "\r\n".join(lines).encode(errors="surrogateescape")
            return
        url = httptools.parse_url(target)
        self._incoming = Incoming(
            self._endpoints,
            version,
            method,
            url.path or b"/",
            url.query or b"",
            headers,
            [],
            0,
            False,
            self._connection,
            llhttp.should_keep_alive(),
        )
        self.requests.append(self._incoming)

    def on_body(self, chunk: bytes) -> None:
        assert self._incoming is not None
        self._incoming.chunks.append(chunk)
        self._incoming.received += len(chunk)
        self._head_bytes = 0

    def on_message_complete(self) -> None:
        if self._incoming is not None:
            self._incoming.complete = True
        self._headers.clear()  # HTTP's trailers. S3's are in the body.
        self._incoming, self._target = None, b""
        self._head_bytes = self._repeats = 0


def _escape(found: re.Match[bytes]) -> bytes:
    return quote_from_bytes(found[0]).encode()


def _malformed(error: BaseException) -> BadRequest:
    return BadRequest(400, f"The request is not valid HTTP/1.1: {error!s:.200}.")


def _too_large() -> BadRequest:
    return BadRequest(431, f"Send at most {MAX_HEADERS} headers, with 64 KiB in all.")
