"""Serving the console."""

from urllib.parse import quote

from holdall.server.auth.origins import require_own_site
from holdall.server.console import pages
from holdall.server.web.answers import JsonProtocol, wrong_method
from holdall.server.web.request import Request
from holdall.server.web.responses import Response

_ROOT = "/_/console/"
_PAGE = "index.html"


class ConsoleProtocol(JsonProtocol):
    """It needs no key: the files are the same for everyone."""

    async def answer(self, request: Request) -> Response:
        require_own_site(request)
        if request.method not in ("GET", "HEAD"):
            raise wrong_method(request.method, ("GET", "HEAD"))
        if not request.path.startswith(_ROOT):
            return Response(302, {"location": _way_in(request), "cache-control": "no-store"})
        name = request.path.removeprefix(_ROOT) or _PAGE
        if name == _PAGE:
            return pages.page(name)
        return pages.asset(name, request) or await super().answer(request)


def _way_in(request: Request) -> str:
    """The console's address, relative to this one so that it holds under any prefix."""
    if request.path != "/":
        return "console/"
    last_part = request.exchange.path.rpartition(b"/")[2]
    return f"./{quote(last_part, safe='%')}".rstrip("/") + _ROOT
