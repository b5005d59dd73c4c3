"""The server as a process: workers, TLS and stopping."""

import base64
import json
import os
import signal
import socket
import ssl
import subprocess
import sys
from contextlib import ExitStack, suppress

import psycopg
import pytest

import holdall
from holdall.server.capacity import default_workers
from holdall.server.listener import Listener
from tests.support import wire
from tests.support.processes import HOST, wait_until
from tests.support.s3 import unique_name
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


def customised(folder, code):
    """The environment of a server, each of whose processes first runs this code."""
    (folder / "sitecustomize.py").write_text(code)
    return {"PYTHONPATH": os.pathsep.join([str(folder), *sys.path])}


def run_to_its_end(server, code):
    return subprocess.run(
        list(map(str, server.command())),
        env=os.environ | customised(server.folder, code),
        capture_output=True,
        text=True,
        start_new_session=True,
        timeout=120,
    )


CTRL_C_IN_IMPORTS = """
import os, signal, sys

class Finder:
    def find_spec(self, name, *_):
        if name == "holdall" and "-c" in sys.orig_argv:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)  # Or the parent may end it first.
            os.killpg(0, signal.SIGINT)

sys.meta_path.insert(0, Finder())
"""


def test_so_is_ctrl_c_while_the_workers_are_importing(tmp_path):
    ended = run_to_its_end(Server(tmp_path, "--workers", 2), CTRL_C_IN_IMPORTS)
    assert (ended.returncode, ended.stderr) == (0, "")


AT_THE_BANNER = """
import builtins, signal, socket, sys

def print(*_, **__):
    socket.create_connection(("127.0.0.1", int(sys.argv[sys.argv.index("--port") + 1]))).close()
    signal.raise_signal(signal.SIGTERM)

builtins.print = print
signal.signal(signal.SIGTERM, signal.SIG_IGN)  # As it is for the first process of a container.
"""


def test_by_the_banner_it_takes_connections_and_sigterm(tmp_path):
    ended = run_to_its_end(Server(tmp_path), AT_THE_BANNER)
    assert (ended.returncode, ended.stderr) == (0, "")


METRICS_DURING_REMOVAL = """
import os, time
from holdall.server.ops import metrics

def rmdir(*arguments, remove=os.rmdir, **options):
    time.sleep(0.2)
    remove(*arguments, **options)

os.rmdir, metrics.SHARE_EVERY = rmdir, 0.02
"""


def test_a_stop_removes_the_folder_of_metrics(start_server, tmp_path):
    env = customised(tmp_path, METRICS_DURING_REMOVAL) | {"TMPDIR": str(tmp_path)}
    server = start_server("--workers", 2, env=env)
    [folder] = tmp_path.glob("holdall-metrics-*")
    assert (server.stop(), folder.exists()) == (0, False)


class Installed(Server):
    """Started by a script, as the `holdall` command is, in a folder that is not the script's."""

    def command(self):
        script = self.folder / "bin" / "holdall"
        script.parent.mkdir()
        script.write_text("from holdall.cli import main\nif __name__ == '__main__': main()")
        return [sys.executable, script, *super().command()[3:]]


def all_started(server):
    def listening():
        assert "ended with" not in server.log
        return sum(sockets_of(one, "LISTEN") for one in server.family())

    return wait_until(lambda: listening() == 2, "both workers")


def test_workers_run_no_code_from_the_working_directory(tmp_path):
    for module in ("multiprocessing", "signal", "holdall"):
        (tmp_path / f"{module}.py").write_text("raise SystemExit(1)")
    with Installed(tmp_path, "--workers", 2) as server:
        assert all_started(server)


def test_workers_need_not_enter_the_working_directory(start_server, tmp_path):
    """`sudo -u holdall` leaves the server in a home that is closed to it."""
    closed = "import os\ndef chdir(path): raise PermissionError(path)\nos.chdir = chdir"
    assert all_started(start_server("--workers", 2, env=customised(tmp_path, closed)))


def test_the_master_key_is_read_once_for_all_workers(tmp_path):
    reading, writing = os.pipe()
    os.write(writing, base64.b64encode(os.urandom(32)))
    os.close(writing)
    server = Server(tmp_path, "--workers", 2, "--encryption-key-file", f"/dev/fd/{reading}")
    server.popen_options = {"pass_fds": [reading]}
    with os.fdopen(reading), server:
        assert all_started(server)


def test_a_worker_that_cannot_start_says_why_and_the_first_serves_on(start_server):
    server = start_server("--workers", 2, tls=True)
    _, second = server.wait_for_workers(2)
    (server.folder / "key.pem").unlink()
    server.news()
    second.kill()
    wait_until(lambda: "ended with 1" in server.log, "the next one to fail")
    _, why, what_now = (json.loads(line)["message"] for line in server.news().splitlines())
    assert "key.pem" in why
    assert what_now.endswith("starting another in 30 s")
    assert len(server.family()) == 1
    assert server.ready()
    assert server.stop() == 0


def connection_to(server, worker):
    while True:
        connection = socket.create_connection((HOST, server.port), 60)
        ours = connection.getsockname()

        def takers(ours=ours):
            family = server.family()
            return [one for one in family if ours in (c.raddr for c in one.net_connections("tcp"))]

        if wait_until(takers, "a worker to accept") == [worker]:
            return connection
        connection.close()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux deals connections out")
def test_each_worker_has_the_password_of_the_backup(start_server, postgres, tmp_path):
    name, content, rules = unique_name(), os.urandom(100_000), postgres.folder / "data/pg_hba.conf"
    rules.write_text(f"host all {name} {HOST}/32 password\n{rules.read_text()}")
    with psycopg.connect(postgres.url, autocommit=True) as admin:
        admin.execute("SELECT pg_reload_conf()")
        admin.execute(f"CREATE USER {name} PASSWORD 'secret'")
        admin.execute(f"CREATE DATABASE {name} OWNER {name}")
    with holdall.open(tmp_path / "store", create=True) as store:
        store.create_bucket("docs").put("k", content)
        url = f"postgresql://{name}:secret@{postgres.address}/{name}"
        store.backup(url, blobs=tmp_path / "copy")
    backup = ["--backup", url, "--backup-blobs", tmp_path / "copy", "--check-every", 0]
    server = start_server("--workers", 2, *backup, location=tmp_path / "store")
    _, second = server.wait_for_workers(2)
    [blob] = tmp_path.glob("store/blobs/??/*")
    blob.unlink()

    with connection_to(server, second) as connection:
        connection.sendall(wire.head_of("GET", "/docs/k", wire.sign(server, "GET", "/docs/k")))
        answer = wire.finish(connection)
    assert (answer.status, answer.body) == (200, content)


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
