"""The write lock. Writers queue for it in the kernel, while SQLite's own makes them poll."""

import os
import socket
import sys
import threading
from contextlib import suppress
from pathlib import Path

from holdall import files
from holdall.catalog.sqlite.generation import NOTE_BYTES, Generation
from holdall.errors import Busy
from holdall.forks import ForkAware

NAME = "catalog.lock"
THREAD_WAIT = 1.0
_NOBODY = bytes(NOTE_BYTES)


class WriteLock(ForkAware):
    """With a `generation` the catalog has one machine, and the lock is on its folder.

    That cannot be removed from under its holder, as a file can. A share needs the file. If it is
    lost there, SQLite's lock on the database still keeps writers apart.
    """

    def __init__(self, folder: Path, owner: files.Owner, generation: Generation | None) -> None:
        self.generation = generation
        self._folder = folder
        self._owner = owner
        self._descriptor: int | None = None
        self._closed = False
        self.after_fork_in_child()
        self.watch_forks()

    def after_fork_in_child(self) -> None:
        self._close_descriptor()  # Otherwise the parent's lock would outlive the parent.
        self._mutex = threading.Lock()
        name = f"process {os.getpid()} on {socket.gethostname()}"
        self._holding = _padded(name)
        self._waiting = _padded(f"{name}, or a program that it is waiting for,")

    def acquire(self, timeout: float | None = None) -> None:
        """Only the committer's thread passes no `timeout`: all who wait for it have their own."""
        if not self._mutex.acquire(timeout=timeout or THREAD_WAIT):
            raise Busy("another thread holds the write lock: try again")
        try:
            if self._descriptor is None:
                self._descriptor = self._open()
            files.lock(self._descriptor, timeout)
        except BaseException:
            self._close_descriptor()
            self._mutex.release()
            raise
        if self.generation is not None:
            self.generation.read()  # So that the notes go to the file that is there now.
        self._note(self._waiting)

    def confirm(self) -> None:
        """The holder has SQLite's lock too."""
        self._note(self._holding)

    def release(self) -> None:
        try:
            self._note(_NOBODY)
            if self._descriptor is not None:
                files.unlock(self._descriptor)
            if self._closed or self.generation is None:  # The file may be replaced meanwhile.
                self._close_descriptor()
        finally:
            self._mutex.release()

    def holder(self) -> str | None:
        note = b""
        if self.generation is not None:
            note = self.generation.read_note()
        else:
            with suppress(OSError):
                note = (self._folder / NAME).read_bytes().rstrip(b"\0")
        return note.decode(errors="replace") or None

    def close(self) -> None:
        """A thread that holds the lock, or waits for it, closes the descriptor when it is done."""
        self._closed = True
        if self._mutex.acquire(blocking=False):
            self._close_descriptor()
            self._mutex.release()

    def __del__(self) -> None:
        self._close_descriptor()

    def _open(self) -> int:
        if self.generation is not None and sys.platform != "win32":
            return os.open(self._folder, os.O_RDONLY)
        return files.open_private(self._folder / NAME, os.O_RDWR | os.O_CREAT, self._owner)

    def _note(self, note: bytes) -> None:
        if self.generation is not None:
            self.generation.write_note(note)
        elif self._descriptor is not None:
            with suppress(OSError):
                os.lseek(self._descriptor, 0, os.SEEK_SET)
                os.write(self._descriptor, note)

    def _close_descriptor(self) -> None:
        descriptor, self._descriptor = self._descriptor, None
        if descriptor is not None:
            os.close(descriptor)


def _padded(note: str) -> bytes:
    return note.encode()[:NOTE_BYTES].ljust(NOTE_BYTES, b"\0")
