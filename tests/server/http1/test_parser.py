from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from holdall.server.http1.parser import MAX_HEAD_BYTES, MAX_PIPELINED, Parser

GET = b"GET / HTTP/1.1\r\n\r\n"
CHUNKED = b"PUT /k HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n"
STREAM = (
    b"PUT /a%2Fb?x=1 HTTP/1.1\r\nEmpty:\r\nA:  b c \r\na: d\r\nContent-Length: 3\r\n\r\n\xff\r\n"
    + CHUNKED
    + b"2;note\r\nde\r\n1\r\nf\r\n0\r\nAuthorization: a trailer\r\n\r\n"
    b"POST /java HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: h2c\r\nContent-Length: 18\r\n\r\n"
    + GET
    + b"GET http://host?q HTTP/1.0\r\n\r\n"
)
MEANT = [
    (
        ("PUT", b"/a%2Fb", b"x=1", b"\xff\r\n", True),
        {"empty": "", "a": "b c,d", "content-length": "3"},
    ),
    (("PUT", b"/k", b"", b"def", True), {"transfer-encoding": "chunked"}),
    (("POST", b"/java", b"", GET, True), {"connection": "Upgrade", "content-length": "18"}),
    (("GET", b"/", b"q", b"", False), {}),
]


def parsed(*pieces):
    parser = Parser(None, None)
    for piece in pieces:
        parser.feed(piece)
    return parser


def meaning(request):
    body = b"".join(request.chunks)
    return (request.method, request.path, request.query, body, request.keep_alive), request.headers


@given(st.sets(st.integers(1, len(STREAM) - 1)))
def test_requests_mean_the_same_wherever_their_bytes_are_cut(cuts):
    edges = [0, *sorted(cuts), None]
    parser = parsed(*(STREAM[start:end] for start, end in pairwise(edges)))
    assert parser.error is None
    assert [meaning(one) for one in parser.requests if one.complete] == MEANT


@given(st.integers(0, len(STREAM)), st.integers(0, 3), st.binary(max_size=4))
def test_damaged_bytes_give_an_error_or_well_formed_requests(at, removed, added):
    parser = parsed(STREAM[:at] + added + STREAM[at + removed :])
    assert parser.error is None or parser.error.status == 400
    for request in parser.requests:
        headers = request.headers
        assert not set("\0\r\n") & set("".join([*headers, *headers.values()]))
        if request.complete and "content-length" in headers:
            assert "transfer-encoding" not in headers
            assert request.received == int(headers["content-length"])


def test_a_url_may_be_sent_as_it_was_typed():
    [request] = parsed("GET /é?prefix=ü HTTP/1.1\r\nA: é\r\n\r\n".encode()).requests
    assert meaning(request) == (
        ("GET", b"/%C3%A9", b"prefix=%C3%BC", b"", True),
        {"a": "é"},
    )


@pytest.mark.parametrize(
    ("status", "pieces"),
    [
        (400, [b"PUT / HTTP/1.1\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n"]),
        (400, [b"PUT / HTTP/1.1\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\n"]),
        (400, [b"PUT / HTTP/1.1\r\nContent-Length : 1\r\n\r\n"]),
        (400, [b"GET / HTTP/1.1\r\nA: b\r\n folded\r\n\r\n"]),
        (400, [CHUNKED.replace(b"1.1", b"1.0"), b"0\r\n\r\n"]),
        (400, [b"GET / HTTP/2.0\r\n\r\n"]),
        (400, [b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"]),
        (400, [b"CONNECT host:443 HTTP/1.1\r\n\r\n"]),
        (400, [b"\x16\x03\x01\x02\x00\x01\x00\x01\xfc\x03\x03"]),
        (400, [CHUNKED, b"zz\r\n"]),
        (414, [b"GET /" + b"a" * 70_000 + b" HTTP/1.1\r\n\r\n"]),
        (431, [b"GET / HTTP/1.1\r\n" + b"A: b\r\n" * 101 + b"\r\n"]),
        (431, [b"GET / HTTP/1.1\r\n" + b"A: b\r\n" * 200]),
        (431, [b"GET / HTTP/1.1\r\nA: ", *[b"b" * (MAX_HEAD_BYTES // 4)] * 4]),
        (431, [CHUNKED, b"0\r\nA: ", *[b"b" * (MAX_HEAD_BYTES // 4)] * 4]),
    ],
)
def test_what_is_ambiguous_or_endless_is_refused_and_nothing_follows_it(status, pieces):
    parser = parsed(*pieces, b"\r\n\r\n" + GET)
    assert parser.error.status == status
    assert not any(request.complete for request in parser.requests)


def test_a_flood_of_requests_is_cut_short():
    parser = parsed(GET * 10_000)
    assert (len(parser.requests), parser.error.status) == (MAX_PIPELINED, 503)
