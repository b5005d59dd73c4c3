"""Which Host and Origin count as the server's own."""

import pytest

from holdall.server.auth.origins import require_own_site
from holdall.server.options import ServerOptions
from holdall.server.web.errors import HttpError
from holdall.server.web.exchange import Endpoints, Exchange
from holdall.server.web.request import Request

PUBLIC = {"public_url": "https://files.example/s3"}


@pytest.mark.parametrize(
    ("bound", "options", "host", "origin", "status"),
    [
        ("127.0.0.1", {}, "127.0.0.1:9000", None, None),
        ("127.0.0.1", {}, "LocalHost:9000", "http://localhost:9000", None),
        ("::1", {}, "[::1]:9000", "http://[::1]:9000", None),
        ("127.0.0.1", {}, "other.example:9000", "http://other.example:9000", 421),
        ("::ffff:127.0.0.1", {}, "other.example", None, 421),
        ("127.0.0.1", {}, "localhost.other.example", None, 421),
        ("127.0.0.1", {}, "", None, 421),
        ("127.0.0.1", {}, "localhost:9000", "http://localhost:3000", 403),
        ("127.0.0.1", {}, "localhost:9000", "null", 403),
        ("127.0.0.1", PUBLIC, "files.example", "https://files.example", None),
        ("127.0.0.1", PUBLIC, "127.0.0.1:9000", "https://files.example", None),
        ("127.0.0.1", PUBLIC, "other.example", None, 421),
        ("127.0.0.1", {"trusted_proxies": "127.0.0.1"}, "other.example", None, 421),
        ("192.0.2.1", {}, "files.example", "http://files.example", None),
        ("192.0.2.1", {}, "files.example", "http://other.example", 403),
    ],
)
def test_hosts_and_origins(bound, options, host, origin, status):
    endpoints = Endpoints("http", "127.0.0.1", bound)
    headers = {"host": host} | ({"origin": origin} if origin else {})
    exchange = Exchange(endpoints, "1.1", "POST", b"/", b"", headers, [], 0, True)
    request = Request(exchange, ServerOptions.parse(options), None, None, None, "", "POST")
    request.parse()
    try:
        refusal = require_own_site(request)
    except HttpError as error:
        refusal = error.status
    assert refusal == status
