"""The files beside the database: one on which writers queue, one that tells of commits."""

import mmap
import os
import random
from pathlib import Path

from holdall import files

STAMP_BYTES = 16
CHANGING = bytes(STAMP_BYTES)

_random = random.Random()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_random.seed)


class Stamp:
    """Memory that all processes share: zeros while a steady key changes, then a new random value.

    A writer that dies leaves zeros, and so nothing is recalled until the next commit.
    """

    def __init__(self, path: Path) -> None:
        descriptor = files.open_private(path, os.O_RDWR | os.O_CREAT)
        try:
            if os.fstat(descriptor).st_size < STAMP_BYTES:
                os.write(descriptor, CHANGING)
            self._memory = mmap.mmap(descriptor, STAMP_BYTES)
        finally:
            os.close(descriptor)

    def read(self) -> bytes | None:
        stamp = self._memory[:]
        return None if stamp == CHANGING else stamp

    def clear(self) -> None:
        self._memory[:] = CHANGING

    def renew(self) -> None:
        self._memory[:] = _random.randbytes(STAMP_BYTES)


class WriteLock:
    """A kernel lock, so that processes take turns. SQLite's own has them sleep and retry."""

    def __init__(self, path: Path) -> None:
        self._descriptor = files.open_private(path, os.O_RDWR | os.O_CREAT)

    def acquire(self) -> None:
        files.lock(self._descriptor)

    def release(self) -> None:
        files.unlock(self._descriptor)

    def close(self) -> None:
        os.close(self._descriptor)
