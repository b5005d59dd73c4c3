"""Keeps large uploads from taking every core while files are being read.

An upload at full speed keeps two cores busy. Beside four of them on two cores, the slowest small
GETs take three times as long without this. Lowering their threads' priority would not help: a
thread that the system starves may be holding the GIL.
"""

import math
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from holdall.forks import ForkAware
from holdall.limits import KIB

SLICE_BYTES = 256 * KIB
PAUSE = 0.00001
"""Any sleep lets a thread that waits for this core go first."""
READ_WINDOW = 0.1
"""How long uploads are slowed after a read."""
SLOT_TIMEOUT = 0.05
"""The holder of a slot may be stalled by its storage."""


class Pacer(ForkAware):
    def __init__(self, cores: int) -> None:
        self.saw_read = False
        """Set by readers."""
        self._full_speed_uploads = max(1, cores // 2)
        self._slow_until = -math.inf
        self.after_fork_in_child()
        self.watch_forks()

    def after_fork_in_child(self) -> None:
        self._slots = threading.Semaphore(self._full_speed_uploads)
        self._running: list[None] = []  # A counter that needs no lock.

    @property
    def has_spare_core(self) -> bool:
        """For an upload that is `counted`: whether a second thread would speed it up."""
        return len(self._running) <= self._full_speed_uploads

    @contextmanager
    def counted(self) -> Iterator[None]:
        self._running.append(None)
        try:
            yield
        finally:
            self._running.pop()

    def run(self, write: Callable[[Sequence[bytes]], None], chunks: Sequence[bytes]) -> None:
        """Write some chunks: all at once, or in slices with a pause after each."""
        with self.counted():
            if self.has_spare_core or not self._has_readers():
                write(chunks)
            else:
                self._run_slowly(write, chunks)

    def _has_readers(self) -> bool:
        if self.saw_read:
            self.saw_read, self._slow_until = False, time.monotonic() + READ_WINDOW
        return time.monotonic() < self._slow_until

    def _run_slowly(
        self, write: Callable[[Sequence[bytes]], None], chunks: Sequence[bytes]
    ) -> None:
        has_slot = self._slots.acquire(timeout=SLOT_TIMEOUT)
        try:
            for chunk in chunks:
                for start in range(0, len(chunk), SLICE_BYTES):
                    write([chunk[start : start + SLICE_BYTES]])
                    time.sleep(PAUSE)
        finally:
            if has_slot:
                self._slots.release()


pacer = Pacer(os.cpu_count() or 1)
"""One for the process, since its stores share the cores."""
