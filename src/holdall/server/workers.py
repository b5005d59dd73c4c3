"""`--workers`: several processes that accept on one port, and the parent that keeps them.

All accept from the parent's socket, where connections wait while no worker is up. But there the one
that wakes first often takes a client's whole pool. So on Linux, which deals connections out evenly
among a port's sockets, each worker that is ready adds some of its own.

The parent sends new options down each worker's pipe, and the worker answers once they are in force.
A worker stops when its pipe closes, so none outlives a parent that was killed.
"""

import logging
import multiprocessing
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection as Pipe
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from tempfile import TemporaryDirectory

from holdall.errors import Error, Unavailable
from holdall.library.store import Store
from holdall.server.listener import Listener
from holdall.server.logs import LogOptions
from holdall.server.ops.metrics import METRICS
from holdall.server.options import ServerOptions
from holdall.server.reload import DeclareBuckets, on_sighup, reload_on_sighup
from holdall.server.run import STOP_SECONDS, STOPS, Worker

RESTART_SECONDS = 1
POLL_SECONDS = 0.1
OWN_SOCKETS = 4 if sys.platform == "linux" else 0
_FROM_A_TERMINAL = () if sys.platform == "win32" else (signal.SIGINT, signal.SIGHUP)

logger = logging.getLogger("holdall.server")


def serve_with_workers(
    open_store: Callable[[], Store],
    options: ServerOptions,
    listener: Listener,
    declare_buckets: DeclareBuckets,
    count: int,
    log: LogOptions,
) -> None:
    """Serve until SIGINT or SIGTERM. Each worker calls `open_store`, which must be picklable."""
    stops: list[int] = []
    for number in STOPS:
        signal.signal(number, lambda number, _: stops.append(number))
    with (
        TemporaryDirectory(prefix="holdall-metrics-") as folder,
        listener.open(options.body_idle_timeout) as listening,
    ):
        if OWN_SOCKETS:  # Only now, so that a port that another server has is refused.
            listening.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        pool = _Pool(_Job(open_store, options, listener, listening, log, Path(folder)))
        reload_on_sighup(options, listener, declare_buckets, pool.reload)
        try:
            while not stops:
                pool.fill(count)
                pool.wait_for_exits(stops)
        finally:
            listening.close()
            pool.stop()


@dataclass
class _Job:
    """What a worker does. It is pickled for each new one, with the options in force then."""

    open_store: Callable[[], Store]
    options: ServerOptions
    listener: Listener
    listening: socket.socket
    log: LogOptions
    metrics_folder: Path

    def __call__(self, pipe: Pipe) -> None:
        on_sighup(signal.SIG_IGN)  # It is the parent's to act on.
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C during the start needs no traceback.
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _FROM_A_TERMINAL)
        self.log.apply()
        METRICS.share_in(self.metrics_folder)
        with self.open_store() as store:
            worker = Worker(store, self.options, self.listener)
            obeying = threading.Thread(target=_obey, args=(pipe, worker), daemon=True)
            timeout = self.options.body_idle_timeout
            own = [self.listener.open(timeout, join=True) for _ in range(OWN_SOCKETS)]
            worker.run([self.listening, *own], obeying.start)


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


@contextmanager
def _signals_held() -> Iterator[None]:
    """A new worker inherits the mask, and so is not interrupted in its imports."""
    resource_tracker.ensure_running()  # Starting this would clear the mask.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, _FROM_A_TERMINAL)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


class _Pool:
    def __init__(self, job: _Job) -> None:
        self._job = job
        self._pipes: dict[BaseProcess, Pipe] = {}
        self._lock = threading.Lock()

    def fill(self, count: int) -> None:
        spawn = multiprocessing.get_context("spawn")  # The cloud clients hang after a fork.
        while len(self._pipes) < count:
            ours, theirs = spawn.Pipe()
            with self._lock, theirs, _signals_held():
                process = spawn.Process(target=self._job, args=(theirs,))
                process.start()
                self._pipes[process] = ours

    def wait_for_exits(self, stops: list[int]) -> None:
        """Wait a moment, and forget the workers that have ended."""
        ended = wait([process.sentinel for process in self._pipes], POLL_SECONDS)
        for process in [one for one in self._pipes if one.sentinel in ended and not stops]:
            process.join()
            logger.error("Worker %s ended with %s: starting another", process.pid, process.exitcode)
            with self._lock:
                del self._pipes[process]
            time.sleep(RESTART_SECONDS)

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
        for process in self._pipes:
            process.terminate()
        deadline = time.monotonic() + 2 * STOP_SECONDS  # for its requests, and then for its store
        for process in self._pipes:
            process.join(deadline - time.monotonic())
            process.kill()
