"""`catalog.stamp`: memory that all of a catalog's processes share.

It holds the generation: zeros while a cached key is changing, and then a new random value. A writer
that dies leaves zeros, so nothing is cached until the next commit.

The file may be removed or replaced. A reader trusts its mapping for `TRUST` seconds after it saw
that file at the path, and a writer waits as long after mapping a file before it changes a cached
key. So no reader still watches another file than the one in which the change is announced.
"""

import mmap
import os
import random
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from holdall import files

GENERATION_BYTES, FILE_BYTES = 16, 256
NOTE_BYTES = FILE_BYTES - GENERATION_BYTES
CHANGING = bytes(GENERATION_BYTES)
TRUST = 0.005

_random = random.Random()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_random.seed)


class _Mapping(NamedTuple):
    memory: mmap.mmap
    inode: int
    mapped_at: float


class _View(NamedTuple):
    memory: mmap.mmap | None
    version: bytes
    """Of the file, so that an old generation that is copied back is not taken for itself."""
    trusted_until: float


class Generation:
    def __init__(self, path: Path, owner: files.Owner) -> None:
        self._path = path
        self._owner = owner
        self._mapping: _Mapping | None = None
        self._view = _View(None, b"", 0)
        self._follow(create=True)

    def read(self) -> bytes | None:
        memory, version, trusted_until = self._view
        if time.monotonic() > trusted_until:
            memory, version, _ = self._look()
        if memory is None or (generation := memory[:GENERATION_BYTES]) == CHANGING:
            return None
        return generation + version

    def end(self) -> None:
        """Call with the write lock, before committing a change to a cached key."""
        mapping, _ = self._follow(create=True)
        mapping.memory[:GENERATION_BYTES] = CHANGING
        if (left := mapping.mapped_at + TRUST - time.monotonic()) > 0:
            time.sleep(left)

    def begin(self) -> None:
        """Call with the write lock, after a commit. If it fails, nothing is cached for now."""
        with suppress(OSError):
            mapping, _ = self._follow(create=True)
            mapping.memory[:GENERATION_BYTES] = _random.randbytes(GENERATION_BYTES)
        self._look()

    def write_note(self, note: bytes) -> None:
        """The rest of the file names the holder of the write lock, in `NOTE_BYTES`."""
        if (memory := self._view.memory) is not None:
            memory[GENERATION_BYTES:] = note

    def read_note(self) -> bytes:
        memory = self._look().memory
        return b"" if memory is None else memory[GENERATION_BYTES:].rstrip(b"\0")

    def _look(self) -> _View:
        trusted_until = time.monotonic() + TRUST
        try:
            mapping, status = self._follow(create=False)
            version = b"%d %d" % (mapping.inode, status.st_ctime_ns)
            view = _View(mapping.memory, version, trusted_until)
        except OSError:
            view = _View(None, b"", trusted_until)
        self._view = view
        return view

    def _follow(self, *, create: bool) -> tuple[_Mapping, os.stat_result]:
        """Map the file that is at the path now."""
        with suppress(FileNotFoundError):
            mapping, status = self._mapping, self._path.stat()
            if mapping and mapping.inode == status.st_ino and status.st_size >= FILE_BYTES:
                return mapping, status
        flags = os.O_RDWR | (os.O_CREAT if create else 0)
        descriptor = files.open_private(self._path, flags, self._owner)
        try:
            if os.fstat(descriptor).st_size < FILE_BYTES:
                os.write(descriptor, bytes(FILE_BYTES))
            status, memory = os.fstat(descriptor), mmap.mmap(descriptor, FILE_BYTES)
        except ValueError as error:  # Another program has just cut it short.
            raise FileNotFoundError(0, str(error)) from error
        finally:
            os.close(descriptor)
        mapping = self._mapping = _Mapping(memory, status.st_ino, time.monotonic())
        return mapping, status
