"""Rules for every test run, and the fixtures that open stores and start real servers.

The session's servers are shared by the tests of one process: work in a bucket or database of your
own, and leave them running.
"""

import os
import signal
import tempfile
from contextlib import ExitStack

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

import holdall
from tests.support.keys import open_store
from tests.support.places import Places
from tests.support.processes import Service
from tests.support.programs import isolate_environment
from tests.support.receiver import Receiver
from tests.support.relay import Relay
from tests.support.server import DefaultServer, Server
from tests.support.services import Azurite, Minio, Postgres
from tests.support.stocked import Clock
from tests.support.systems import work_around_wine
from tests.support.trees import write_tree

LOG_LINES_SHOWN = 40

isolate_environment()
work_around_wine()
if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
    # A shell's background job ignores it, and so would each process that a test interrupts.
    signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")
# Or it would mix in the constants of the modules imported so far, which differ from run to run.
providers.is_local_module_file = lambda path: False


def pytest_collection_modifyitems(config, items):
    """Windows leaves out what it has no counterpart for. Servers end by their process group."""
    if os.name == "nt":
        config.hook.pytest_deselected(items=[item for item in items if _needs_posix(item)])
        items[:] = [item for item in items if not _needs_posix(item)]


def _needs_posix(item):
    services = {"server", "tls_server", "start_server", "minio", "postgres", "azurite", "new_place"}
    return item.get_closest_marker("posix") or not services.isdisjoint(item.fixturenames)


def pytest_runtest_setup():
    Service.recent -= {service for service in Service.recent if not service.running}
    for service in Service.recent:
        service.news()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = _fail_a_skip_in_ci((yield))
    if report.failed:
        for service in Service.recent:
            if tail := service.news().splitlines()[-LOG_LINES_SHOWN:]:
                report.sections.append((f"Log of {service}", "\n".join(tail)))
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_a_skip_in_ci((yield))


def _fail_a_skip_in_ci(report):
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"Nothing may be skipped in CI: {report.longrepr}"
    return report


@pytest.fixture
def clock():
    clock = Clock()
    clock.now = float(int(clock.now))
    return clock


@pytest.fixture
def disk_store(tmp_path, clock):
    with holdall.open(tmp_path / "store", create=True, cleanup_interval=None, clock=clock) as store:
        yield store


@pytest.fixture(scope="session")
def tree(tmp_path_factory):
    """A folder of files with awkward names and sizes. Leave it as it is."""
    return write_tree(tmp_path_factory.mktemp("tree"))


@pytest.fixture(scope="session")
def new_server_folder():
    """Not under `--basetemp`, which may be in memory: there a sync or a cached read is not real."""
    with tempfile.TemporaryDirectory(prefix="holdall-servers-") as root:
        yield lambda: tempfile.mkdtemp(dir=os.path.realpath(root))
        Service.recent.clear()  # Their logs go with the folder.


@pytest.fixture(scope="session")
def server(new_server_folder):
    """A shared `holdall serve` with default settings."""
    with DefaultServer(new_server_folder()) as server:
        yield server


@pytest.fixture(scope="session")
def served_store(server):
    """The shared server's store, opened by the library."""
    with open_store(server) as store:
        yield store


@pytest.fixture(scope="session")
def tls_server(new_server_folder):
    """A shared `holdall serve` over TLS."""
    with Server(new_server_folder(), tls=True) as server:
        yield server


@pytest.fixture
def start_server(new_server_folder):
    """Starts servers for this test alone; takes `Server`'s arguments after the folder."""
    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(
            Server(new_server_folder(), *arguments, **options)
        )


@pytest.fixture
def receiver():
    """Where a webhook can be sent."""
    with Receiver() as receiver:
        yield receiver


@pytest.fixture(scope="session")
def s3(server):
    """The admin's boto3 client for the shared server; `server.client(...)` makes others."""
    return server.client()


@pytest.fixture
def bucket_name(server):
    """The name of a new, empty bucket on the shared server."""
    return server.new_bucket()


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    with Minio(tmp_path_factory.mktemp("minio")) as minio:
        yield minio


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as postgres:
        yield postgres


@pytest.fixture(scope="session")
def azurite(tmp_path_factory):
    with Azurite(tmp_path_factory.mktemp("azurite")) as azurite:
        yield azurite


@pytest.fixture(scope="session")
def database(postgres):
    """The URL of a shared database: work in a schema of your own."""
    return postgres.new_database()


@pytest.fixture(scope="session")
def s3_bucket_url(minio):
    return f"s3://{minio.new_bucket()}"


@pytest.fixture(scope="session")
def azure_bucket_url(azurite):
    return f"az://{azurite.new_container()}"


@pytest.fixture
def new_place(request, tmp_path_factory, monkeypatch):
    """`new_place(kind)`, for any of `places.KINDS`, is a `Place` that holds no store yet."""
    return Places(request, tmp_path_factory, monkeypatch)


@pytest.fixture
def relay(minio):
    """A `Relay` in front of MinIO: give it to `new_place`."""
    with Relay(minio.port) as relay:
        yield relay
