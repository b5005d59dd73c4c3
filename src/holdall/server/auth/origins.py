"""Keeps the pages of other sites away from protocols that a browser can reach."""

from ipaddress import ip_address
from urllib.parse import urlsplit

from holdall.server.web.errors import HttpError
from holdall.server.web.request import Request


def require_own_site(request: Request) -> None:
    """Refuse an Origin that is not the server's, and on localhost a Host that is not.

    Any site can point a name of its own at 127.0.0.1, and so share an origin with the server.
    """
    public = urlsplit(request.options.public_url).netloc.lower()
    host = request.host.lower()
    own = _is_local(_name_in(host)) or (public and host == public)
    if _is_local(request.exchange.endpoints.server) and not own:
        raise HttpError(
            421,
            "WrongHost",
            f"A server on localhost does not answer to {host!r:.100}. If a proxy stands in"
            " front of it, set public_url.",
        )
    origin = request.headers.get("origin")
    if origin is not None and origin.lower().partition("://")[2] not in {host, public} - {""}:
        raise HttpError(403, "WrongOrigin", f"A page from {origin!r:.100} may not call this.")


def _name_in(host: str) -> str:
    return host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]


def _is_local(name: str) -> bool:
    try:
        return ip_address(name.removeprefix("::ffff:")).is_loopback
    except ValueError:
        return name == "localhost" or name.endswith(".localhost")
