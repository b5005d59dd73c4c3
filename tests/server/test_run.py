"""The server as a process: workers, TLS and stopping."""

import os
import signal
import socket
import ssl
import subprocess
import sys
from contextlib import ExitStack, suppress

import pytest

import holdall
from holdall.server.capacity import default_workers
from holdall.server.listener import Listener
from tests.support import wire
from tests.support.processes import HOST, wait_until
from tests.support.server import DefaultServer, Server, sockets_of


def accepts(server):
    with socket.socket() as probe:
        return probe.connect_ex((HOST, server.port)) == 0


@pytest.mark.parametrize("workers", [1, 2])
def test_a_stop_finishes_the_requests_in_flight(start_server, workers):
    server = start_server("--workers", workers, "--bucket", "docs")
    headers = wire.sign(server, "PUT", "/docs/k", {"Content-Length": "7", "Expect": "100-continue"})
    connection = wire.begin(server, "PUT", "/docs/k", headers)
    assert b"100 Continue" in connection.recv(100)

    server.process.send_signal(signal.SIGTERM)
    wait_until(lambda: not accepts(server), "the server to stop listening")
    connection.sendall(b"content")

    assert wire.finish(connection).status == 200
    assert server.process.wait(timeout=60) == 0
    with holdall.open(server.location) as store:
        assert store.bucket("docs").get("k") == b"content"


def held(worker):
    return sockets_of(worker, "ESTABLISHED")


def test_a_directory_is_served_from_each_core(server):
    assert len(server.wait_for_workers()) == default_workers()


def test_a_store_in_memory_is_served_from_one(tmp_path):
    with DefaultServer(tmp_path, location="memory://") as server:
        assert len(server.family()) == 1


def test_a_worker_that_dies_is_replaced(start_server):
    server = start_server("--workers", 2, "--bucket", "docs")
    _, second = server.wait_for_workers(2)
    second.kill()
    wait_until(lambda: not second.is_running(), "its end to be noticed")
    assert wire.send(server, "PUT", "/docs/k", body=b"content").status == 200
    assert second not in server.wait_for_workers(2)
    assert server.stop() == 0


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux deals connections out")
def test_the_quickest_worker_does_not_take_a_whole_pool_of_connections(start_server):
    server = start_server("--workers", 2)
    slow, quick = server.wait_for_workers(2)

    with ExitStack() as stack:
        slow.suspend()
        for _ in range(64):
            stack.enter_context(socket.create_connection((HOST, server.port), 60))
        wait_until(lambda: held(quick), "one worker to accept")
        slow.resume()
        wait_until(lambda: held(slow) + held(quick) >= 64, "all to be accepted")
        assert held(slow) > 4
    with pytest.raises(holdall.Unavailable, match="cannot listen"):
        Listener(HOST, server.port).checked()


@pytest.mark.parametrize("workers", [1, 2])
def test_ctrl_c_is_a_clean_stop(start_server, workers):
    server = start_server("--workers", workers)
    server.wait_for_workers(workers)
    with socket.create_connection((HOST, server.port), 60) as idle:
        os.killpg(server.process.pid, signal.SIGINT)
        assert server.process.wait(timeout=60) == 0
        with suppress(ConnectionError):
            assert idle.recv(1) == b""


CTRL_C_IN_IMPORTS = """
import os, signal, sys

class Finder:
    def find_spec(self, name, *_):
        if name == "holdall" and "--multiprocessing-fork" in sys.orig_argv:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)  # Or the parent may end it first.
            os.killpg(0, signal.SIGINT)

sys.meta_path.insert(0, Finder())
"""


def test_so_is_ctrl_c_while_the_workers_are_importing(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(CTRL_C_IN_IMPORTS)
    path = os.pathsep.join([str(tmp_path), *sys.path])
    server = Server(tmp_path, "--workers", 2)
    ended = subprocess.run(
        list(map(str, server.command())),
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
        start_new_session=True,
        timeout=120,
    )
    assert (ended.returncode, ended.stderr) == (0, "")


def test_workers_do_not_outlive_the_first(start_server):
    server = start_server("--workers", 2)
    server.wait_for_workers(2)
    server.process.kill()
    wait_until(lambda: not accepts(server), "the workers to stop")


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
def test_tls_from_1_2(tls_server, version):
    context = ssl.create_default_context(cafile=tls_server.ca_file)
    context.maximum_version = version
    connection = socket.create_connection((HOST, tls_server.port))
    with context.wrap_socket(connection, server_hostname=HOST) as secured:
        assert secured.version() == version.name.replace("_", ".")


def test_a_bad_handshake_leaves_nothing_in_the_log(tls_server):
    hello = ssl.MemoryBIO()
    client = ssl.create_default_context().wrap_bio(ssl.MemoryBIO(), hello, False, "localhost")
    with pytest.raises(ssl.SSLWantReadError):
        client.do_handshake()
    tls_server.news()
    for sent in (hello.read().replace(b"localhost", b"localh\xf6st"), b"GET / HTTP/1.1\r\n\r\n"):
        with socket.create_connection((HOST, tls_server.port), 60) as connection:
            connection.sendall(sent)
            with suppress(ConnectionError):
                connection.recv(1)
    assert tls_server.ready()
    assert tls_server.news() == ""
