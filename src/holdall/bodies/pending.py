"""A blob while it is being written: the blocking steps that `BodyWriter` runs on a thread."""

import hashlib
import threading
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING

from holdall import limits
from holdall.blobs import BlobWriter
from holdall.bodies import blocks
from holdall.bodies.pacing import pacer
from holdall.rules.encryption.vault import BodyKey
from holdall.rules.schema.records import Piece
from holdall.rules.storage.bodies import Staged
from holdall.runtime.context import Context

if TYPE_CHECKING:
    from _hashlib import HASH

MD5_THREAD_BYTES = 512 * limits.KIB
"""Fewer bytes are not worth a second thread."""


class PendingBlob:
    """Hashes, encodes and stores bytes under a registered name. Any thread may call it."""

    def __init__(self, context: Context, name: str, key: BodyKey | None) -> None:
        self.name = name
        self._context = context
        self._mutex = threading.Lock()  # A cancelled caller aborts while a write still runs.
        self._aborted = False
        self._writer: BlobWriter | None = None
        self._size = 0
        self._md5 = BackgroundMd5()
        self._sha256 = hashlib.sha256()
        self._encoder = blocks.encoder(key)
        self._key = key
        self.checks = self._encoder.checks

    def write(self, chunks: Sequence[bytes]) -> None:
        pacer.run(self._write, chunks)

    def finish(self, chunks: Sequence[bytes], head: bytes) -> Staged:
        """Write the last bytes, and make the blob durable."""
        with self._mutex, pacer.counted():
            if not self._aborted:
                writer = self._store(chunks, last=True)
                writer.prepare()  # The disk works while the bytes are hashed.
                self._hash(chunks)
                writer.commit()
                self._writer = None
        etag, sha256, checks = self._md5.hexdigest(), self._sha256.hexdigest(), self.checks
        block, cipher = self._encoder.block, self._encoder.cipher
        piece = Piece(self.name, self._size, block, checks.page, etag, cipher=cipher)
        pages = checks.finish()
        return Staged(self._size, etag, sha256, piece=piece, pages=pages, head=head, key=self._key)

    def abort(self) -> None:
        with self._mutex:
            self._aborted = True
            if self._writer is not None:
                self._writer.abort()
                self._writer = None
        self._context.abandon([self.name])

    def _write(self, chunks: Sequence[bytes]) -> None:
        with self._mutex:
            if not self._aborted:
                self._hash(chunks)
                self._store(chunks, last=False)

    def _hash(self, chunks: Sequence[bytes]) -> None:
        size = sum(map(len, chunks))
        self._size += size
        self._md5.update(chunks, on_thread=size >= MD5_THREAD_BYTES and pacer.has_spare_core)
        _digest(self._sha256, chunks)

    def _store(self, chunks: Sequence[bytes], *, last: bool) -> BlobWriter:
        stored = self._encoder.encode(chunks, last=last)
        self._context.claim_room(sum(map(len, stored)))
        if self._writer is None:
            self._writer = self._context.blobs.writer(self.name)
        for chunk in stored:
            self._writer.write(chunk)
        return self._writer


class BackgroundMd5:
    """MD5, the slowest step of an upload, on a thread of its own while the other steps go on.

    A shared pool would not do: its threads may all be uploads that wait for their MD5.
    """

    def __init__(self) -> None:
        self._hash = hashlib.md5(usedforsecurity=False)
        self._thread: ThreadPoolExecutor | None = None
        self._jobs: deque[Future[None]] = deque()

    def update(self, chunks: Sequence[bytes], *, on_thread: bool) -> None:
        if on_thread:
            self._wait(leaving=1)  # So the thread has its next job before it ends the last.
            self._thread = self._thread or ThreadPoolExecutor(1, "holdall-md5")
            try:
                self._jobs.append(self._thread.submit(_digest, self._hash, chunks))
                return
            except RuntimeError:  # No thread can be started. The job stays queued, so drop that.
                self._thread = None
        self._wait()
        _digest(self._hash, chunks)

    def hexdigest(self) -> str:
        self._wait()
        self._thread = None  # Its thread ends as it is collected.
        return self._hash.hexdigest()

    def _wait(self, leaving: int = 0) -> None:
        while len(self._jobs) > leaving:
            self._jobs[0].result()
            self._jobs.popleft()


def _digest(state: "HASH", chunks: Sequence[bytes]) -> None:
    for chunk in chunks:
        state.update(chunk)
