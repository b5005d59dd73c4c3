"""The HTTP server under a small app, on real sockets and on both event loops."""

import asyncio
import re
import socket
import ssl
from contextlib import suppress

import pytest
import trustme

from holdall.limits import KIB, MIB
from holdall.server.http1 import HttpServer
from holdall.server.run import run_loop
from holdall.server.web.responses import Response
from tests.support.processes import HOST

LARGE = bytes(range(256)) * (32 * MIB // 256)


async def rest():
    await asyncio.sleep(0.05)
    for chunk in (b"b", b"c", b"d"):
        yield chunk


async def wait(sending):
    if sending is not None:
        await sending


class App:
    def __init__(self):
        self.sent = 0
        self.go_on, self.saw_disconnect = asyncio.Event(), asyncio.Event()

    async def __call__(self, exchange):
        async def respond(*chunks, headers=(), status=200):
            await wait(exchange.respond(status, dict(headers), b"", more=True))
            for chunk in chunks:
                await wait(exchange.send(chunk, more=True))
                self.sent += len(chunk)
            await wait(exchange.send(b"", more=False))

        match exchange.path:
            case b"/echo" | b"/late":
                if exchange.path == b"/late":
                    await self.go_on.wait()
                body = bytearray(exchange.take())
                while not exchange.complete:
                    if not await exchange.wait_for_body():
                        self.saw_disconnect.set()
                        break
                    body += exchange.take()
                await respond(bytes(body), headers={"content-length": str(len(body))})
            case b"/stream":
                await respond(b"ab", b"", b"c")
            case b"/large":
                await respond(*[LARGE[:MIB]] * 64)
            case b"/whole":
                size = int(exchange.query)
                await wait(Response(body=LARGE[:size]).send(exchange))
                self.sent += size
            case b"/download":
                await Response(200, {"content-length": "4"}, b"a", rest()).stream(exchange, wait)
            case b"/refuse":
                await respond(headers={"content-length": "0"}, status=403)
            case b"/short":
                await respond(b"a", headers={"content-length": "2"})
            case b"/inject":
                await respond(headers={"a": "b\r\nset-cookie: c"})


class Site:
    def __init__(self):
        self.app = App()
        self.server = HttpServer(self.app)
        self.socket = socket.create_server((HOST, 0))
        self.address = self.socket.getsockname()
        self.writers = []
        self.trust = None

    async def start(self, secure=False, narrow=False):
        tls = None
        if secure:
            authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            authority.issue_cert(HOST).configure_cert(tls)
            self.trust = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            authority.configure_trust(self.trust)
        if narrow:
            self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 4 * KIB)
        await self.server.start(self.socket, tls)

    def ask_narrowly(self, size):
        """A blocking client for which the system holds only a few KiB, once its answer begins."""
        client = socket.socket()
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4 * KIB)
        client.settimeout(60)
        client.connect(self.address)
        if self.trust:
            client = self.trust.wrap_socket(client, server_hostname=HOST)
        client.sendall(b"GET /whole?%d HTTP/1.1\r\n\r\n" % size)
        assert client.recv(1) == b"H"
        return client

    async def send(self, data):
        reader, writer = await asyncio.open_connection(*self.address)
        self.writers.append(writer)
        writer.write(data)
        return reader, writer

    async def ask(self, data):
        """All that the server says until it closes, without its dates."""
        reader, _ = await self.send(data)
        return re.sub(rb"date: \w{3}, .* GMT\r\n", b"", await reader.read())


@pytest.fixture(params=[run_loop, asyncio.run], ids=["default", "asyncio"])
def on_site(request):
    async def serve(scenario, **how):
        site = Site()
        await site.start(**how)
        try:
            await asyncio.wait_for(scenario(site), 60)
        finally:
            for writer in site.writers:
                writer.transport.abort()
            await site.server.stop(0)

    return lambda scenario, **how: request.param(serve(scenario, **how))


def put(path, length, *headers):
    return "\r\n".join(
        [f"PUT {path} HTTP/1.1", f"Content-Length: {length}", *headers, "\r\n"]
    ).encode()


OK = b"HTTP/1.1 200 OK\r\n"


@pytest.mark.parametrize(
    ("sent", "answer"),
    [
        pytest.param(
            put("/echo", 1) + b"aGET /stream HTTP/1.1\r\n\r\nnonsense",
            OK + b"content-length: 1\r\n\r\na"
            + OK + b"transfer-encoding: chunked\r\n\r\n2\r\nab\r\n1\r\nc\r\n0\r\n\r\n"
            b"HTTP/1.1 400 Bad Request\r\n",
            id="pipelined",
        ),
        pytest.param(
            b"GET /echo HTTP/1.0\r\nConnection: keep-alive\r\n\r\nGET /stream HTTP/1.0\r\n\r\n",
            OK + b"content-length: 0\r\nconnection: keep-alive\r\n\r\n"
            + OK + b"connection: close\r\n\r\nabc",
            id="HTTP/1.0",
        ),
        pytest.param(
            put("/refuse", 5, "Expect: 100-continue"),
            b"HTTP/1.1 403 Forbidden\r\ncontent-length: 0\r\nconnection: close\r\n\r\n",
            id="refused before its body",
        ),
    ],
)  # fmt: skip
def test_answers_on_the_wire(on_site, sent, answer):
    async def scenario(site):
        assert (await site.ask(sent)).startswith(answer)

    on_site(scenario)


def test_a_body_is_asked_for_once_the_app_wants_it(on_site):
    async def scenario(site):
        reader, writer = await site.send(put("/echo", 1, "Expect: 100-Continue"))
        assert await reader.readuntil(b"\r\n\r\n") == b"HTTP/1.1 100 Continue\r\n\r\n"
        writer.write(b"a")
        assert (await reader.readuntil(b"\r\n\r\na")).startswith(OK)

    on_site(scenario)


def test_a_client_that_sends_before_it_reads_still_gets_its_refusal(on_site):
    def upload(address):
        with socket.create_connection(address, 60) as client:
            client.sendall(put("/refuse", MIB) + LARGE[:MIB])
            return client.recv(12)

    async def scenario(site):
        assert await asyncio.to_thread(upload, site.address) == b"HTTP/1.1 403"

    on_site(scenario)


def test_a_body_waits_in_its_client_until_the_app_reads(on_site):
    async def scenario(site):
        reader, writer = await site.send(put("/late", len(LARGE)) + LARGE)
        await asyncio.sleep(0.2)
        assert writer.transport.get_write_buffer_size() > MIB
        site.app.go_on.set()
        await reader.readuntil(b"\r\n\r\n")
        assert await reader.readexactly(len(LARGE)) == LARGE

    on_site(scenario)


def test_an_answer_waits_in_the_app_until_its_client_reads(on_site):
    async def scenario(site):
        reader, _ = await site.send(b"GET /large HTTP/1.0\r\n\r\n")
        await asyncio.sleep(0.2)
        assert site.app.sent < 48 * MIB
        assert (await reader.read()).endswith(b"\r\n\r\n" + LARGE * 2)

    on_site(scenario)


def test_the_app_hears_of_a_client_that_left(on_site):
    async def scenario(site):
        reader, writer = await site.send(put("/echo", 2, "Expect: 100-continue"))
        await reader.readline()
        writer.close()
        await site.app.saw_disconnect.wait()

    on_site(scenario)


def test_a_client_that_has_shut_its_side_is_still_answered(on_site):
    async def scenario(site):
        reader, writer = await site.send(put("/late", 1) + b"a")
        writer.write_eof()
        await asyncio.sleep(0.05)
        site.app.go_on.set()
        assert (await reader.read()).endswith(b"\r\n\r\na")

    on_site(scenario)


def test_a_client_that_has_shut_its_side_gets_all_of_a_download(on_site):
    async def scenario(site):
        reader, writer = await site.send(b"GET /download HTTP/1.1\r\n\r\n")
        writer.write_eof()
        assert (await reader.read()).endswith(b"\r\n\r\nabcd")

    on_site(scenario)


def test_under_tls_a_large_answer_is_not_done_while_it_waits_in_memory(on_site):
    async def scenario(site):
        with await asyncio.to_thread(site.ask_narrowly, MIB):
            assert site.app.sent == 0

    on_site(scenario, secure=True, narrow=True)


def test_small_writes_are_not_held_back(on_site):
    async def scenario(site):
        reader, _ = await site.send(put("/echo", 0))
        await reader.readline()
        [accepted] = (one.transport.get_extra_info("socket") for one in site.server._tasks)
        assert accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)

    on_site(scenario)


def test_a_failed_accept_does_not_end_the_listening():
    """As when a client resets before Windows has accepted it."""

    async def scenario():
        loop, site = asyncio.get_running_loop(), Site()
        accept, failures = loop.sock_accept, [OSError(22, "The network name is gone")]

        async def fail_once(listening):
            if failures:
                raise failures.pop()
            return await accept(listening)

        loop.sock_accept = fail_once
        await site.start()
        assert (await site.ask(b"GET /echo HTTP/1.0\r\n\r\n")).startswith(OK) and not failures
        site.writers[0].close()
        await site.server.stop(60)

    asyncio.run(asyncio.wait_for(scenario(), 60))


def test_a_faulty_answer_never_passes_for_a_good_one(on_site, caplog):
    async def scenario(site):
        injected = await site.ask(b"GET /inject HTTP/1.1\r\n\r\n")
        assert injected.startswith(b"HTTP/1.1 500") and b"cookie" not in injected
        for path in (b"/short", b"/silent"):
            with pytest.raises(ConnectionError):
                await site.ask(b"GET %b HTTP/1.0\r\n\r\n" % path)

    on_site(scenario)
    assert "line break" in caplog.text and "not as long" in caplog.text


def test_a_head_has_a_deadline_and_a_request_under_way_has_none(on_site, monkeypatch):
    async def scenario(site):
        busy, _ = await site.send(put("/late", 0))
        assert await asyncio.gather(site.ask(b""), site.ask(b"GET / HTTP/1.1\r\nA: ")) == [b"", b""]
        site.app.go_on.set()
        assert (await busy.read()).startswith(OK)

    monkeypatch.setattr("holdall.server.http1.server.HEAD_SECONDS", 0.5)
    on_site(scenario)


def test_a_stop_closes_the_idle_and_drops_what_outlasts_it(on_site):
    async def scenario(site):
        idle, _ = await site.send(put("/echo", 0))
        await idle.readuntil(b"\r\n\r\n")
        stuck, _ = await site.send(put("/echo", 1, "Expect: 100-continue"))
        await stuck.readuntil(b"\r\n\r\n")
        await site.server.stop(0.1)
        assert await idle.read() == b""
        with suppress(ConnectionError):
            assert await stuck.read() == b""

    on_site(scenario)


@pytest.mark.parametrize(("secure", "size"), [(False, 20 * KIB), (True, 60 * KIB), (True, MIB)])
def test_a_stop_waits_for_the_last_bytes_but_not_for_the_client_to_leave(on_site, secure, size):
    def read_all(client):
        with client.makefile("rb") as answer:
            return answer.read()

    async def scenario(site):
        with await asyncio.to_thread(site.ask_narrowly, size) as client:
            stopping = asyncio.create_task(site.server.stop(600))
            await asyncio.sleep(0.1)
            if stopping.done():  # The process would exit now, so the loop gets no more turns.
                client.settimeout(2)
                answer = read_all(client)
            else:
                answer = await asyncio.to_thread(read_all, client)
            assert answer.endswith(b"\r\n\r\n" + LARGE[:size])
            await stopping

    on_site(scenario, secure=secure, narrow=True)
