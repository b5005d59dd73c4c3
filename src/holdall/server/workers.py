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
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection as Pipe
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
RETRY_SECONDS = 30
"""After a worker has failed, as opposed to being killed."""
_FROM_A_TERMINAL = signal.SIGINT, signal.SIGHUP
_MAIN = f"import sys; sys.path[:] = sys.argv[2:]; from {__name__} import main; main()"

logger = logging.getLogger("holdall.server")


def serve_with_workers(
    store: Store,
    open_store: Callable[[], Store],
    options: ServerOptions,
    listener: Listener,
    listening: socket.socket,
    declare_buckets: DeclareBuckets,
    count: int,
    log: LogOptions,
) -> None:
    """Serve until SIGINT or SIGTERM. The other workers call `open_store`, which is pickled."""
    with TemporaryDirectory(prefix="holdall-metrics-") as folder, METRICS.shared_in(Path(folder)):
        shared: int | None = listening.fileno()
        if sys.platform == "linux":  # Only now, so that a port that another server has is refused.
            listening.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
            shared = None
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
    shared: int | None
    """The descriptor of the first's socket."""
    log: LogOptions
    metrics_folder: Path

    def run(self, pipe: Pipe) -> None:
        with METRICS.shared_in(self.metrics_folder), self.open_store() as store:
            worker = Worker(store, self.options, self.listener)
            obeying = threading.Thread(target=_obey, args=(pipe, worker), daemon=True)
            if self.shared is None:
                listening = self.listener.open(self.options.body_idle_timeout, join=True)
            else:
                listening = socket.socket(fileno=self.shared)
            worker.run(listening, obeying.start)


def main() -> None:
    """Of each worker but the first."""
    on_sighup(signal.SIG_IGN)  # It is the first's to act on.
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C during the start needs no traceback.
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _FROM_A_TERMINAL)
    pipe = Pipe(int(sys.argv[1]))
    try:
        job: _Job = pipe.recv()
    except (EOFError, OSError):  # The first has been killed.
        return
    job.log.apply()
    try:
        job.run(pipe)
    except Exception as error:
        logger.error("A worker failed: %s", error, exc_info=not isinstance(error, Error))
        sys.exit(1)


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
        self._pipes: dict[subprocess.Popen[bytes], Pipe] = {}
        self._rest_until = 0.0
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
            with suppress(subprocess.TimeoutExpired):
                process.wait(deadline - time.monotonic())
            process.kill()

    def _fill(self) -> bool:
        for process in [one for one in self._pipes if one.poll() is not None]:
            when = ""
            if process.returncode > 0:  # The next would likely fail too, and each start is costly.
                self._rest_until, when = time.monotonic() + RETRY_SECONDS, f" in {RETRY_SECONDS} s"
            logger.error(
                "Worker %s ended with %s: starting another%s", process.pid, process.returncode, when
            )
            with self._lock:
                del self._pipes[process]
        while len(self._pipes) < self._count and time.monotonic() >= self._rest_until:
            self._start_one()
        return False

    def _start_one(self) -> None:
        """Not by a fork, after which the cloud clients hang.

        Nor by `multiprocessing`, which imports from the working directory, and has to enter it.
        """
        # A worker inherits this thread's mask, and so is not interrupted in its imports.
        signal.pthread_sigmask(signal.SIG_BLOCK, _FROM_A_TERMINAL)
        flags = subprocess._args_from_interpreter_flags()  # type: ignore[attr-defined]
        ours, theirs = multiprocessing.Pipe()
        with self._lock:
            with theirs:
                process = subprocess.Popen(
                    [sys.executable, *flags, "-c", _MAIN, str(theirs.fileno()), *sys.path],
                    stdin=subprocess.DEVNULL,
                    pass_fds=[fd for fd in (theirs.fileno(), self._job.shared) if fd is not None],
                )
            self._pipes[process] = ours
            with suppress(OSError):  # It has ended already.
                ours.send(self._job)
