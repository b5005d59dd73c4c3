"""What the app needs of an HTTP server: one request as it arrives, and a way to answer it.

`http1` has holdall's own server, and `asgi` stands in for any other.
"""

from collections.abc import Awaitable

from msgspec import Struct


class Endpoints(Struct, frozen=True, gc=False):
    """The two ends of a connection. An address that is not known is empty."""

    scheme: str
    client: str
    server: str
    mount: str = ""
    """The path at which another app has mounted this one."""


class Exchange(Struct, eq=False):
    endpoints: Endpoints
    version: str
    method: str
    path: bytes
    """As it was sent, and so is the `query`."""
    query: bytes
    headers: dict[str, str]
    """By lower-case name, with the values of a repeated one joined by commas.

    HTTP allows a value that is not UTF-8. Its bytes stay, as surrogates, for a signature to cover.
    """
    chunks: list[bytes]
    """Of the body, as far as that has arrived and has not been taken."""
    received: int
    """How many bytes of the body have arrived."""
    complete: bool
    """Whether all of them have."""

    def take(self) -> bytes:
        """Empty `chunks`."""
        chunks, self.chunks = self.chunks, []
        return b"".join(chunks)

    async def wait_for_body(self) -> bool:
        """Until there are `chunks`, or the body is `complete`. False if it has been cut off."""
        raise NotImplementedError

    async def wait_for_disconnect(self) -> None:
        """Sending to a client that has left raises nothing, so a long answer has to listen."""
        raise NotImplementedError

    def respond(
        self, status: int, headers: dict[str, str], body: bytes, more: bool = False
    ) -> Awaitable[None] | None:
        """Begin the answer. What this gives, if anything, waits while the client is behind."""
        raise NotImplementedError

    def send(self, body: bytes, more: bool) -> Awaitable[None] | None:
        """Go on with an answer that has `more`. One that is never ended is cut off."""
        raise NotImplementedError
