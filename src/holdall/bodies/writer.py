"""The one writer of bodies: in memory while a body is short, and in a blob once it is not.

A body is staged, which hashes it and makes its blob durable, and is then committed by a rule. A
step that fails aborts the writer, so a caller calls `abort` only for a failure of its own.
"""

import asyncio
import hashlib
import math
import os
from collections.abc import Awaitable, Callable, Collection
from concurrent.futures import Future
from contextlib import aclosing
from pathlib import Path
from typing import TypeVar, TypeVarTuple

from msgspec.structs import replace

from holdall import limits
from holdall.blobs import new_blob_name
from holdall.bodies import blocks, in_flight, sources
from holdall.bodies.content_types import SAMPLE_BYTES
from holdall.bodies.declared import UNDECLARED, Declared
from holdall.bodies.pending import PendingBlob
from holdall.catalog import Hint, Txn
from holdall.ciphers import WrappingKey
from holdall.errors import TooLarge, Unavailable
from holdall.rules.buckets import buckets, verdicts
from holdall.rules.buckets.buckets import BucketRef
from holdall.rules.encryption.vault import NO_SSE, BodyKey, Sse, hide_checksum, require_writable
from holdall.rules.storage import blobs
from holdall.rules.storage.bodies import Staged
from holdall.runtime.executor import Executor

T = TypeVar("T")
Args = TypeVarTuple("Args")

DryRun = Callable[[Txn, int], int]
"""Raises if a body of this size would be refused, and returns how far it may grow unchecked."""

HASHED_ON_THE_LOOP = 64 * limits.KIB
JOINED_BELOW = 128 * limits.KIB
"""Shorter chunks cost less to join than to hash and write one by one."""


class BodyWriter:
    """One body. A forked child's copy refuses to go on, and undoes nothing.

    - `dry_run` is asked before a blob is begun and as it grows, never for an inline body.
    - `bucket` is the one whose `max_size` limits the bytes in flight.
    - `keep_alive` is a rule that runs whenever the blob is registered or renewed, for a record
      that would otherwise time out meanwhile. `timeout` is that record's.
    - `on_progress` is awaited as a blob's bytes arrive.
    - `key` encrypts the body. By default it gets a new one, if the store has keys or `sse` does.
    """

    size = 0
    renew_at = math.inf
    """A write after this time renews the blob."""
    reservation: in_flight.Reservation | None = None
    dedupes = False
    """The bucket's setting, once a blob has been begun."""
    _head = b""
    _buffered = 0
    _blob: PendingBlob | None = None
    _writing: Future[None] | None = None
    _approved = -1

    def __init__(
        self,
        executor: Executor,
        dry_run: DryRun,
        declared: Declared = UNDECLARED,
        *,
        bucket: BucketRef | None = None,
        keep_alive: Callable[[Txn], object] | None = None,
        timeout: float | None = None,
        on_progress: Callable[[], Awaitable[None]] | None = None,
        key: BodyKey | None = None,
        sse: Sse = NO_SSE,
    ) -> None:
        executor.require_writable()
        self._key = key or executor.context.vault.new_key(sse)
        self._executor = executor
        self._bucket = bucket
        self._dry_run = dry_run
        self._declared = declared
        self._keep_alive = keep_alive
        self._timeout = timeout
        self._on_progress = on_progress
        self._expected = declared.size or 0
        self._buffer: list[bytes] = []
        self._process = os.getpid()
        if declared.storage == "auto":
            self._inline_max = executor.options.inline_max
        else:
            self._inline_max = executor.options.inline_limit if declared.storage == "inline" else -1

    async def write(self, chunk: sources.Bytes) -> None:
        """Add to the body, ahead of `stage`."""
        try:
            require_process(self._process)
            data = chunk if type(chunk) is bytes else sources.as_bytes(chunk)
            self.size += len(data)
            if self._declared.size is not None and self.size > self._declared.size:
                self._declared.require_size(self.size)
            if self._blob is None and self.size <= self._inline_max:
                self._buffer.append(data)
                self._buffered += len(data)
            else:
                await self._write_to_blob(data)
        except BaseException:
            await self.abort()
            raise

    async def stage(
        self, body: sources.Body = b"", review: Callable[[Staged], Awaitable[None]] | None = None
    ) -> Staged:
        """Add the rest of the body, and verify it. `review` may raise to refuse the result."""
        try:
            if isinstance(body, bytes):
                self._expected = self._expected or self.size + len(body)
                await self.write(body)
            else:
                await self._write_stream(body)
                require_process(self._process)
            self._declared.require_size(self.size)
            if self._blob is None and self.size <= self._inline_max:
                self._executor.context.claim_room(self.size)
                plain = b"".join(self._buffer)
                if self.size <= HASHED_ON_THE_LOOP:
                    staged = _stage_inline(plain, self._key)
                else:
                    staged = await self._executor.offload(_stage_inline, plain, self._key)
            else:
                staged = await self._finish_blob()
            staged = self._declared.confirm(staged)
            if review is not None:
                await review(staged)
            customer = self._key and self._key.sse.customer
            return _without_digests(staged, customer) if customer else staged
        except BaseException:
            await self.abort()
            raise

    async def commit(
        self, rule: Callable[[Txn, *Args], T], *args: *Args, reads: Collection[Hint] = ()
    ) -> T:
        """Run the rule that takes over the staged body."""
        try:
            return await self._executor.write(rule, *args, reads=reads)
        except BaseException:
            await self.abort()
            raise
        finally:
            if self.reservation is not None:
                self.reservation.release()

    async def abort(self) -> None:
        """Safe at any time, even after a commit that may have succeeded."""
        self._buffer, self._buffered = [], 0
        if self.reservation is not None:
            self.reservation.release()
        if self._blob is not None and self._process == os.getpid():
            blob, self._blob = self._blob, None
            await self._executor.clean_up(blob.abort)

    async def note_progress(self) -> None:
        """The body is still moving: renew its blob if that is due, and store its full checks."""
        blob = self._blob
        if blob and (blob.checks.pages or self._executor.options.clock() > self.renew_at):
            self._plan_renewal()
            await self._executor.write(self._renew, blob.name, blob.checks.take_pages())
        if self._on_progress is not None:
            await self._on_progress()

    async def _write_stream(self, body: sources.Body) -> None:
        if isinstance(body, Path) and not self._expected:
            self._expected = (await self._executor.offload(body.stat)).st_size
        if self._blob is None and self._expected > self._inline_max:
            await self._begin_blob()  # Its dry run refuses a long body before any of it is read.
        async with aclosing(sources.chunks(self._executor, body)) as chunks:
            async for chunk in chunks:
                await self.write(chunk)

    async def _write_to_blob(self, data: bytes) -> None:
        blob = self._blob or await self._begin_blob()
        if self.size > self._approved:
            self._approved = await self._executor.read(self._dry_run, self.size)
        if self.reservation is not None:
            self.reservation.grow(self.size)
        self._head += data[: SAMPLE_BYTES - len(self._head)]
        starts = range(0, len(data), limits.CHUNK_BYTES)
        for start in starts:
            self._buffer.append(data[start : start + limits.CHUNK_BYTES])
            self._buffered += len(self._buffer[-1])
            is_last = self.size == self._expected and start == starts[-1]
            if self._buffered >= limits.CHUNK_BYTES and not is_last:
                await self._wait_for_write()
                self._writing = self._executor.start(blob.write, self._take_buffer())
            await self.note_progress()

    async def _begin_blob(self) -> PendingBlob:
        if self._declared.storage == "inline":
            raise TooLarge(
                f"an inline body holds at most {self._inline_max} bytes (inline_limit): "
                "use storage='auto'"
            )
        name, size = new_blob_name(), max(self.size, self._expected)
        self._approved, limit, self.dedupes = await self._executor.write(self._register, name, size)
        if self._bucket is not None and limit is not None:
            self.reservation = in_flight.Reservation(self._executor.context, self._bucket, limit)
        blob = self._blob = PendingBlob(self._executor.context, name, self._key)
        self._head = b"".join(self._buffer)[:SAMPLE_BYTES]
        self._plan_renewal()
        self._executor.context.claim_room(size)
        return blob

    async def _finish_blob(self) -> Staged:
        blob = self._blob or await self._begin_blob()
        await self._wait_for_write()
        staged = await self._executor.offload(blob.finish, self._take_buffer(), self._head)
        assert staged.size == self.size, "a chunk has not reached its blob"
        return staged

    def _register(self, txn: Txn, name: str, size: int) -> tuple[int, int | None, bool]:
        require_writable(txn, self._key)
        approved = self._dry_run(txn, size)
        blobs.register(txn, name, self._executor.options.upload_timeout)
        if self._keep_alive is not None:
            self._keep_alive(txn)
        if self._bucket is None:
            return approved, None, False
        bucket = buckets.readable(txn, self._bucket)
        if not self._executor.options.inspects:
            verdicts.require_not_inspected(bucket)
        return approved, in_flight.limit(txn, self._bucket), bucket.settings.dedupe

    def _renew(self, txn: Txn, name: str, pages: blobs.CheckPages) -> None:
        require_writable(txn, self._key)
        blobs.renew(txn, name, self._executor.options.upload_timeout, pages)
        if self._keep_alive is not None:
            self._keep_alive(txn)

    def _plan_renewal(self) -> None:
        options = self._executor.options
        timeout = min(options.upload_timeout, self._timeout or options.upload_timeout)
        self.renew_at = options.clock() + timeout / 4

    async def _wait_for_write(self) -> None:
        """Wait for the one write that runs while the next bytes arrive, and raise its error."""
        if (writing := self._writing) is not None:
            if not writing.done():
                await asyncio.wrap_future(writing)
            writing.result()

    def _take_buffer(self) -> list[bytes]:
        chunks, size = self._buffer, self._buffered
        self._buffer, self._buffered = [], 0
        return chunks if size > len(chunks) * JOINED_BELOW else [b"".join(chunks)]


def _stage_inline(plain: bytes, key: BodyKey | None) -> Staged:
    etag = hashlib.md5(plain, usedforsecurity=False).hexdigest()
    sha256 = hashlib.sha256(plain).hexdigest()
    stored, check = blocks.encode_inline(plain, key)
    return Staged(len(plain), etag, sha256, None, stored, check, head=plain[:SAMPLE_BYTES], key=key)


def _without_digests(staged: Staged, customer: WrappingKey) -> Staged:
    """With a digest, a guess at the bytes could be confirmed without the client's key.

    The ETag depends on the body's key, so it repeats only for a part that is sent again.
    """
    assert staged.key is not None
    etag = customer.digest(staged.key.secret + staged.etag.encode())[:16].hex()
    piece = staged.piece and hide_checksum(replace(staged.piece, etag=etag), customer)
    return replace(staged, etag=etag, sha256=None, checksum=None, piece=piece)


def require_process(owner: int) -> None:
    """Two processes that shared an unfinished blob would write over, or delete, each other's."""
    if os.getpid() != owner:
        raise Unavailable(
            "this write began before the process forked, and stays with the parent: start another"
        )
