"""The one reader of a version's bytes, inline or in blobs."""

import sys
from collections.abc import AsyncIterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple, Self

from holdall.bodies import blocks, mending
from holdall.bodies.pacing import pacer
from holdall.bodies.pieces import PieceReader, corrupt, key_of
from holdall.ciphers import WrappingKey
from holdall.errors import InvalidArgument, RangeNotSatisfiable, Unavailable
from holdall.info import FileInfo, PartInfo
from holdall.rules.encryption.vault import BodyKey
from holdall.rules.objects.reads import Found, fetch_replacement
from holdall.rules.schema import layout
from holdall.rules.schema.views import part_info
from holdall.runtime import Executor
from holdall.telemetry import record
from holdall.telemetry.instruments import BYTES


class ByteRange(NamedTuple):
    """From `start` up to but excluding `end`."""

    start: int
    end: int


def clamp(start: int | None, end: int | None, size: int) -> ByteRange:
    """The bytes that a slice would take. Only a whole file may be empty."""
    try:
        first, last, _ = slice(start, end).indices(size)
    except TypeError:
        raise InvalidArgument(f"start and end are whole numbers, not {start!r}, {end!r}") from None
    if first >= last and (start is not None or end is not None):
        raise RangeNotSatisfiable(
            f"the range holds none of the file's {size} bytes: ask for one inside it", size=size
        )
    return ByteRange(first, last)


class BodyReader:
    """The verified bytes of what `reads.fetch` found. They outlive the version until `close`.

    What is damaged is read from a backup and then mended, unless `own_only`.
    """

    closed = False
    _is_lost = False
    """Whether the inline body is damaged. Asking a backup blocks, so it waits for a read."""
    _is_first_read = True
    _inline = b""
    _key: BodyKey | None = None
    _blobs: PieceReader | None = None

    def __init__(
        self,
        executor: Executor,
        found: Found,
        info: FileInfo | None = None,
        customer: WrappingKey | None = None,
        own_only: bool = False,
    ) -> None:
        self._own_only = own_only
        self._held: list[int] = []
        self._executor = executor
        self._found = found
        self._info = info
        pacer.saw_read = True
        self._open(found, customer)

    def _open(self, found: Found, customer: WrappingKey | None) -> None:
        context, content, key = self._executor.context, found.content, None
        if content.envelope is not None or customer is not None:
            key = key_of(context, content, found.pieces, self._name, customer)
        if content.inline_checksum is not None:
            try:
                self._inline = blocks.decode_inline(
                    found.inline or b"", content.inline_checksum, key
                )
            except blocks.DamagedBlock:
                self._is_lost, self._key = True, key
            self.size = content.size if self._is_lost else len(self._inline)
        else:
            name, body = self._name(), content.body
            mend = partial(mending.mend_blob_later, context, name, layout.body(body))
            self._blobs = PieceReader(
                context,
                found.pieces,
                name,
                found.checks,
                key,
                body,
                None if self._own_only else mend,
            )
            self.size = self._blobs.size
        if self.size != content.size:  # Otherwise the start of a file might pass for all of it.
            raise corrupt(self._name(), "its body is not of its recorded size")
        if self._blobs is not None:
            context.open_bodies.hold(content.body)
            self._held.append(content.body)

    @property
    def info(self) -> FileInfo:
        if self._info is None:
            self._info = self._found.info
        return self._info

    @property
    def parts(self) -> list[PartInfo]:
        """The parts that the file was uploaded in; none if it came whole."""
        pieces = self._blobs.all_pieces() if self._blobs else []
        return [part_info(piece) for piece in pieces if piece.number]

    async def load_parts(self) -> list[PartInfo]:
        """`parts`, which for a file of many reads the catalog, without blocking an event loop."""
        if isinstance(self._found.pieces, list):
            return self.parts
        return await self._executor.offload(lambda: self.parts)

    async def chunk(self, start: int, end: int) -> bytes:
        """The first of `chunks(start, end)`, for a range that lies inside the file."""
        if self._is_lost:
            await self._recovered()
        data = self._inline[start:end] if self._blobs is None else await self._fetch(start, end)
        record(BYTES, len(data), "get")
        return data

    def chunks(self, start: int | None = None, end: int | None = None) -> "AsyncChunks":
        """The bytes of a range, as in a slice, in bounded chunks."""
        return AsyncChunks(self, clamp(start, end, self.size))

    async def read_range(self, start: int | None = None, end: int | None = None) -> bytes:
        """All of `chunks(start, end)`."""
        start, end = (0, self.size) if start is None is end else clamp(start, end, self.size)
        chunks = []
        while start < end:
            chunks.append(chunk := await self.chunk(start, end))
            start += len(chunk)
        return b"".join(chunks)

    def release(self) -> None:
        """`close`, for code that cannot await."""
        self.closed = True
        if self._held:
            try:
                body = self._held.pop()
            except IndexError:  # Another thread was closing it too.
                return
            self._executor.context.open_bodies.release(body)

    async def close(self) -> None:
        self.release()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.release()

    def __del__(self) -> None:
        if self._held and not sys.is_finalizing():  # Then a stopped thread may hold the lock.
            self.release()

    async def _fetch(self, start: int, end: int) -> bytes:
        """Only a first read may skip the thread, or a long file would keep the loop to itself."""
        assert self._blobs is not None
        if self.closed:
            raise ValueError("read of a closed file")
        self._executor.context.open_bodies.keeper.start()  # This may be a forked child.
        is_first, self._is_first_read = self._is_first_read, False
        try:
            cached = self._blobs.read_cached(start, end) if is_first else None
            return cached or await self._executor.offload(self._blobs.read, start, end)
        except Unavailable:
            # Encrypting a store gives its versions new bodies, and deletes the plain ones at once.
            found = await self._executor.read(fetch_replacement, self._found)
            if found is None or self.closed:
                raise
        self.release()
        self.closed, self._found = False, found
        self._open(found, None)
        return await self._fetch(start, end)

    async def _recovered(self) -> bytes:
        if self._is_lost:
            self._inline, self._is_lost = await self._executor.offload(self._from_backup), False
        return self._inline

    def _from_backup(self) -> bytes:
        context, found, content = self._executor.context, self._found, self._found.content
        stored = None if self._own_only else mending.inline_from_backup(context, content)
        if stored is not None:
            with suppress(blocks.DamagedBlock):
                plain = blocks.decode_inline(stored, content.inline_checksum or b"", self._key)
                if len(plain) == self.size:
                    mending.mend_inline_later(context, found.bucket, found.key, content, stored)
                    return plain
        raise corrupt(self._name(), "its inline body fails its check")

    def _name(self) -> str:
        return repr(f"{self._found.bucket}/{self._found.key}")


class AsyncChunks:
    """The bytes of `range`, for `async for`."""

    def __init__(self, reader: BodyReader, byte_range: ByteRange) -> None:
        self.range = byte_range
        self._reader = reader
        self._position = byte_range.start

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self

    async def __anext__(self) -> bytes:
        if self._position >= self.range.end:
            raise StopAsyncIteration
        chunk = await self._reader.chunk(self._position, self.range.end)
        self._position += len(chunk)
        return chunk
