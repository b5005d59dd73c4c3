"""Several processes that serve one port. The first starts the others, and replaces any that dies.

On Linux, which deals connections out evenly among a port's sockets, each has a socket of its own.
Elsewhere they share the first's, and the one that wakes first may take a client's whole pool.

The first sends new options down each other's pipe, and that answers once they are in force. A
worker stops when its pipe closes, so none outlives a first that was killed.
"""

import logging
import multiprocessing
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection as Pipe
from multiprocessing.process import BaseProcess
from pathlib import Path
from tempfile import TemporaryDirectory

from holdall.errors import Error, Unavailable
from holdall.library.store import Store
from holdall.runtime.periodic import Periodic
from holdall.server.listener import Listener
from holdall.server.logs import LogOptions
from holdall.server.ops.metrics import METRICS
from holdall.server.options import ServerOptions
from holdall.server.reload import DeclareBuckets, on_sighup, reload_on_sighup
from holdall.server.run import STOP_SECONDS, Worker

RESTART_SECONDS = 1
_FROM_A_TERMINAL = signal.SIGINT, signal.SIGHUP

logger = logging.getLogger("holdall.server")


def serve_with_workers(
    store: Store,
    open_store: Callable[[], Store],
    options: ServerOptions,
    listener: Listener,
    declare_buckets: DeclareBuckets,
    count: int,
    log: LogOptions,
) -> None:
    """Serve until SIGINT or SIGTERM. The other workers call `open_store`, which is pickled."""
    with (
        TemporaryDirectory(prefix="holdall-metrics-") as folder,
        listener.open(options.body_idle_timeout) as listening,
    ):
        shared: socket.socket | None = listening
        if sys.platform == "linux":  # Only now, so that a port that another server has is refused.
            listening.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
            shared = None
        METRICS.share_in(Path(folder))
        first = Worker(store, options, listener)
        others = _Pool(_Job(open_store, options, listener, shared, log, Path(folder)), count - 1)

        def reload(options: ServerOptions) -> None:
            first.reload(options)
            others.reload(options)

        reload_on_sighup(options, listener, declare_buckets, reload)
        try:
            first.run(listening, others.start, others.stop)
        finally:
            others.join()


@dataclass
class _Job:
    """What a worker does. It is pickled for each new one, with the options in force then."""

    open_store: Callable[[], Store]
    options: ServerOptions
    listener: Listener
    shared: socket.socket | None
    log: LogOptions
    metrics_folder: Path

    def __call__(self, pipe: Pipe) -> None:
        on_sighup(signal.SIG_IGN)  # It is the first's to act on.
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C during the start needs no traceback.
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _FROM_A_TERMINAL)
        self.log.apply()
        METRICS.share_in(self.metrics_folder)
        with self.open_store() as store:
            worker = Worker(store, self.options, self.listener)
            obeying = threading.Thread(target=_obey, args=(pipe, worker), daemon=True)
            listening = self.shared or self.listener.open(self.options.body_idle_timeout, join=True)
            worker.run(listening, obeying.start)


def _obey(pipe: Pipe, worker: Worker) -> None:
    with suppress(EOFError, OSError):
        while True:
            try:
                worker.reload(pipe.recv())
            except Error as error:
                pipe.send(str(error))
            else:
                pipe.send(None)
    signal.raise_signal(signal.SIGTERM)


class _Pool:
    def __init__(self, job: _Job, count: int) -> None:
        self._job = job
        self._count = count
        self._pipes: dict[BaseProcess, Pipe] = {}
        self._lock = threading.Lock()
        self._keeper = Periodic("holdall-workers", RESTART_SECONDS, self._fill)
        self.start = self._keeper.start

    def reload(self, options: ServerOptions) -> None:
        with self._lock:
            self._job.options, pipes = options, list(self._pipes.values())
        failures = []
        for pipe in pipes:
            with suppress(EOFError, OSError):  # It has ended, and the next one gets these options.
                pipe.send(options)
                failures.append(pipe.recv())
        if failure := next(filter(None, failures), None):
            raise Unavailable(f"{failure} (in at least one worker)")

    def stop(self) -> None:
        """Tell them to finish their requests."""
        self._keeper.stop(STOP_SECONDS)
        for process in self._pipes:
            process.terminate()

    def join(self) -> None:
        self.stop()
        deadline = time.monotonic() + 2 * STOP_SECONDS  # for its requests, and then for its store
        for process in self._pipes:
            process.join(deadline - time.monotonic())
            process.kill()

    def _fill(self) -> bool:
        for process in [one for one in self._pipes if not one.is_alive()]:
            logger.error("Worker %s ended with %s: starting another", process.pid, process.exitcode)
            with self._lock:
                del self._pipes[process]
        spawn = multiprocessing.get_context("spawn")  # The cloud clients hang after a fork.
        while len(self._pipes) < self._count:
            # A worker inherits this thread's mask, and so is not interrupted in its imports.
            resource_tracker.ensure_running()  # Starting this would clear the mask.
            signal.pthread_sigmask(signal.SIG_BLOCK, _FROM_A_TERMINAL)
            ours, theirs = spawn.Pipe()
            with self._lock, theirs:
                process = spawn.Process(target=self._job, args=(theirs,))
                process.start()
                self._pipes[process] = ours
        return False
