"""Serving the app from this process, until it is told to stop."""

import asyncio
import gc
import signal
import socket
import ssl
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from holdall.library.store import Store
from holdall.server.app import App
from holdall.server.http1 import HttpServer
from holdall.server.listener import Certificate, Listener
from holdall.server.options import ServerOptions
from holdall.server.reload import DeclareBuckets, reload_on_sighup

if sys.platform == "win32":
    from asyncio import run as run_loop
else:
    from uvloop import run as run_loop

Hook = Callable[[], object]

OPEN_FILES = 65_536
STOP_SECONDS = 30
"""How long a stop waits for the requests in flight."""


def serve(
    store: Store,
    options: ServerOptions,
    listener: Listener,
    listening: socket.socket,
    declare_buckets: DeclareBuckets,
) -> None:
    """Serve until SIGINT or SIGTERM, then finish the requests in flight."""
    worker = Worker(store, options, listener)
    reload_on_sighup(options, listener, declare_buckets, worker.reload)
    worker.run(listening)


@contextmanager
def exiting_on_sigterm() -> Iterator[None]:
    """Until a `Worker` runs. With no handler, a container's first process would ignore it."""
    before = signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


class Worker:
    """The app, and the event loop that serves it. There is one in a process."""

    def __init__(self, store: Store, options: ServerOptions, listener: Listener) -> None:
        _prepare_process()
        self._app = App(store.aio, options)
        self._listener = listener
        self._certificate = Certificate(ssl.PROTOCOL_TLS_SERVER) if listener.tls_cert else None
        self._renew_certificate()

    def reload(self, options: ServerOptions) -> None:
        """From any thread."""
        self._renew_certificate()
        self._app.keyring.declare(options)

    def _renew_certificate(self) -> None:
        if self._certificate and (context := self._listener.load_certificate()):
            self._certificate.newest = context

    def run(
        self, listening: socket.socket, on_start: Hook = lambda: None, on_stop: Hook = lambda: None
    ) -> None:
        """`on_start` is called once a signal would stop it cleanly, and `on_stop` once one has."""
        run_loop(self._serve(listening, on_start, on_stop))

    async def _serve(self, listening: socket.socket, on_start: Hook, on_stop: Hook) -> None:
        loop, stopped = asyncio.get_running_loop(), asyncio.Event()
        server = HttpServer(self._app.serve)

        def stop(*_: object) -> None:
            if not stopped.is_set():  # The loop may have closed since.
                loop.call_soon_threadsafe(stopped.set)

        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, stop)
        await server.start(listening, self._certificate)
        on_start()
        await stopped.wait()
        on_stop()
        self._app.followers.stop()
        await server.stop(STOP_SECONDS)


def _prepare_process() -> None:
    # A page of a listing is thousands of objects with no cycles, and modules are never garbage.
    gc.freeze()
    gc.set_threshold(20_000)
    # Once glibc has seen a block this large freed, it keeps twice as much free memory for reuse.
    # Otherwise it returns each transfer's buffers to the system, and faults them in again.
    bytes(8 << 20)
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError, OSError):  # the system may allow fewer than it says
            wanted = max(soft, min(OPEN_FILES, hard if hard > 0 else sys.maxsize))
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
