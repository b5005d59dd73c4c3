"""A request as every protocol sees it: decoded once, with the server's prefix taken off."""

from collections.abc import AsyncIterator
from typing import TYPE_CHECKING
from urllib.parse import parse_qsl, unquote

from msgspec import Struct

from holdall.access import Caller
from holdall.actors import Actor
from holdall.limits import MIB
from holdall.server.options import ServerOptions
from holdall.server.web.admission import Admission, Arrival
from holdall.server.web.errors import HttpError
from holdall.server.web.exchange import Exchange
from holdall.server.web.followers import Followers
from holdall.server.web.headers import check_headers

if TYPE_CHECKING:
    from holdall.server.auth.signatures import Signature

MAX_DOCUMENT_BYTES = 4 * MIB
MAX_DOCUMENT_DEPTH = 32

_NOBODY = Caller()


class Request(Struct, eq=False):
    """Nothing but `id`, `method` and `caller` means anything until `parse` has returned."""

    exchange: Exchange
    options: ServerOptions
    followers: Followers
    _admission: Admission
    _body: Arrival
    id: str
    method: str
    headers: dict[str, str] = {}
    query: dict[str, str] = {}
    parameters: list[tuple[str, str]] = []
    """The query as it was sent, where a name may be repeated. `query` has its last value."""
    bearer: str | None = None
    """The secret that the client sent in plain, if it did."""
    protocol: str = ""
    caller: Caller = _NOBODY
    """Changes that are made in this request's context are recorded as this caller's."""
    signature: "Signature | None" = None
    raw_path: str = "/"
    """The path below the mount point and path_prefix, as it was sent."""
    path: str = "/"
    """The same, decoded once and never normalised."""
    content_length: int | None = None
    """None if the body comes in HTTP chunks."""
    unread: bool = True
    """Whether some of the body has yet to be read."""
    client: str = ""
    """The client's address: the nearest one on the way that is not a trusted proxy."""
    scheme: str = "http"
    host: str = ""
    hosted_bucket: str | None = None
    """The bucket that the host names, as in BUCKET.DOMAIN."""
    public_prefix: str = ""
    """The prefix that a client sees, whether or not a proxy has taken it off."""

    @property
    def actor(self) -> Actor:
        return Actor("anonymous", "", "", self.id) if self.caller is _NOBODY else self.caller.actor

    def parse(self) -> None:
        exchange, options = self.exchange, self.options
        check_headers(exchange.headers)
        headers = self.headers = exchange.headers
        if (header := headers.get("authorization", ""))[:7].lower() in ("bearer ", "bearer"):
            self.bearer = header[7:].strip()
        self._parse_length()

        endpoints = exchange.endpoints
        self.client, self.scheme = endpoints.client, endpoints.scheme
        self.host = headers.get("host", "")
        if options.trusted_proxies and options.trusts(self.client):
            self._believe_proxy()
        if options.domain is not None:
            name = self.host.lower().partition(":")[0]
            if name.endswith(suffix := f".{options.domain}"):
                self.hosted_bucket = name.removesuffix(suffix)

        try:
            path = exchange.path.decode()
            if endpoints.mount or options.path_prefix:
                path = self._below_prefixes(path)
            self.raw_path = path
            self.path = unquote(path, errors="strict") if "%" in path else path
            if query := exchange.query:
                self.parameters = parse_qsl(query.decode(), keep_blank_values=True, errors="strict")
                self.query = dict(self.parameters)
        except UnicodeDecodeError:
            raise HttpError(400, "InvalidURI", "The path and the query must be UTF-8.") from None

    def _parse_length(self) -> None:
        headers = self.headers
        if "transfer-encoding" in headers:
            if headers["transfer-encoding"].lower() != "chunked":
                raise HttpError(501, "NotImplemented", "Transfer-Encoding can only be chunked.")
        elif "content-length" in headers:
            self.content_length = whole_number(headers["content-length"], "Content-Length")
            self.unread = self.content_length > 0
        elif self.exchange.version in ("1.1", "1.0", "1"):
            self.content_length, self.unread = 0, False

    def _below_prefixes(self, path: str) -> str:
        prefixes = self.exchange.endpoints.mount, self.options.path_prefix
        self.public_prefix = "".join(prefixes)
        for prefix in prefixes:
            if prefix and f"{path}/".startswith(f"{prefix}/"):
                path = path[len(prefix) :] or "/"
        return path

    def _believe_proxy(self) -> None:
        def nearest(header: str) -> str:
            return self.headers.get(header, "").rpartition(",")[2].strip()

        self.scheme = nearest("x-forwarded-proto") or self.scheme
        self.host = nearest("x-forwarded-host") or self.host
        hops = self.headers.get("x-forwarded-for", "").split(",")
        while hops and hops[-1] and self.options.trusts(self.client):
            self.client = hops.pop().strip()

    def locate(self) -> tuple[str, str]:
        """The bucket and the key that the request names. Either may be empty."""
        if self.hosted_bucket:
            return self.hosted_bucket, self.path[1:]
        bucket, _, key = self.path[1:].partition("/")
        return bucket, key

    @property
    def base_url(self) -> str:
        """Where this client reaches the server, without a final slash."""
        return self.options.public_url or f"{self.scheme}://{self.host}{self.public_prefix}"

    def begin_upload(self) -> None:
        """Take one of the max_uploads places until the request ends, or raise Busy."""
        self._admission.admit_upload(self._body)

    def hold(self, size: int) -> None:
        """Count this much of the body as kept in memory until the request ends, or raise Busy."""
        self._admission.admit_document(self._body, size)

    async def chunks(self) -> AsyncIterator[bytes]:
        """The body as it arrives. One that stalls or is cut off raises HttpError."""
        while self.unread:
            if chunk := await self._next_chunk():
                yield chunk

    async def read(self, limit: int = MAX_DOCUMENT_BYTES) -> bytes:
        """The whole body, which must be no longer than `limit`."""
        chunks: list[bytes] = []
        size = 0
        while (self.content_length or size) <= limit:
            if not self.unread:
                return b"".join(chunks)
            chunks.append(await self._next_chunk())
            size = self.exchange.received
            self._admission.admit_document(self._body, size)
        raise HttpError(400, "MaxMessageLengthExceeded", f"The body is over {limit / MIB:g} MiB.")

    async def _next_chunk(self) -> bytes:
        exchange = self.exchange
        has_arrived = exchange.chunks or exchange.complete
        if not (has_arrived or await self._admission.wait_for_body(self._body, exchange)):
            raise _cut_off()
        if exchange.complete or exchange.received == self.content_length:
            if self.content_length not in (None, exchange.received):
                raise _cut_off()
            self.unread = False
        return exchange.take()

    def close(self) -> None:
        if self._body.has_room:
            self._admission.release(self._body)


def whole_number(text: str, name: str) -> int:
    """A header or query parameter that counts something."""
    if not (text.isascii() and text.isdigit() and len(text) < 19):
        raise HttpError(400, "InvalidArgument", f"{name} must be a whole number, 0 or more.")
    return int(text)


def _cut_off() -> HttpError:
    return HttpError(400, "IncompleteBody", "The body was cut off before its end.")
