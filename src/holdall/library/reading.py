"""Files opened for reading: each is pinned to one version, whatever happens to its key."""

import io
import operator
import os
from collections.abc import Iterator
from typing import Any, Self

from holdall import limits
from holdall.bodies.reader import AsyncChunks, BodyReader
from holdall.errors import InvalidArgument
from holdall.info import PartInfo
from holdall.library.sync import iterate
from holdall.runtime import run
from holdall.telemetry import record
from holdall.telemetry.instruments import BYTES

REMOTE_FETCH_BYTES = 256 * limits.KIB
"""The least that is worth a request to cloud storage."""


class AsyncReader(BodyReader):
    """A seekable binary file. `info` describes its version, and `async for` gives its lines."""

    _position = 0
    _buffer_start, _buffer = 0, b""
    """The bytes last fetched, and where they begin."""

    async def read(self, size: int | None = -1) -> bytes:
        return await self._read_until(self._end_of_read(size), line=False)

    async def readline(self, size: int | None = -1) -> bytes:
        return await self._read_until(self._end_of_read(size), line=True)

    async def read1(self, size: int = -1) -> bytes:
        """Up to `size` bytes, with at most one fetch."""
        return self._advance(await self.peek(size))

    async def peek(self, size: int = -1) -> bytes:
        """As `read1`, without moving on."""
        start, end = self._position, self._end_of_read(size)
        if start >= end:
            return b""
        if not 0 <= start - self._buffer_start < len(self._buffer):
            await self._fill(start, end)
        return self._buffer[start - self._buffer_start : end - self._buffer_start]

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = operator.index(offset)
        if whence == os.SEEK_CUR:
            position += self._position
        elif whence == os.SEEK_END:
            position += self.size
        if position < 0 or whence not in (os.SEEK_SET, os.SEEK_CUR, os.SEEK_END):
            raise InvalidArgument(f"cannot seek to {offset} from {whence}")
        self._position = position
        return position

    def tell(self) -> int:
        return self._position

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> bytes:
        if line := await self.readline():
            return line
        raise StopAsyncIteration

    def _end_of_read(self, size: int | None) -> int:
        if self.closed:
            raise ValueError("read of a closed file")
        return self.size if size is None or size < 0 else min(self._position + size, self.size)

    def _advance(self, data: bytes) -> bytes:
        self._position += len(data)
        record(BYTES, len(data), "get")
        return data

    async def _read_until(self, end: int, *, line: bool) -> bytes:
        """The position moves last, so a read that fails or is cancelled skips nothing."""
        parts, start = [], self._position
        while start < end:
            if not 0 <= start - self._buffer_start < len(self._buffer):
                await self._fill(start, start + 1 if line else end)
            first, last = start - self._buffer_start, end - self._buffer_start
            if line and (newline := self._buffer.find(b"\n", first, last)) >= 0:
                last = newline + 1
                end = self._buffer_start + last
            parts.append(self._buffer[first:last])
            start += len(parts[-1])
        return self._advance(b"".join(parts))

    async def _fill(self, start: int, end: int) -> None:
        """Fetch to the end of a block. While reads are sequential, each fetch doubles the last."""
        if self._blobs is None:
            self._buffer = await self._recovered()
            return
        if self._executor.context.blobs.read_size is not None:
            end = min(max(end, start + REMOTE_FETCH_BYTES), self.size)
        if start == self._buffer_start + len(self._buffer):
            ahead = min(2 * len(self._buffer), limits.CHUNK_BYTES)
            end = min(max(end, start + ahead), self.size)
        fetched = await self._fetch(start, self._blobs.block_end(end - 1))
        self._buffer_start, self._buffer = start, fetched


class Chunks(Iterator[bytes]):
    """The bytes of `range`, for `for`."""

    def __init__(self, reader: "Reader", inner: AsyncChunks) -> None:
        self.range = inner.range
        self._reader = reader  # A file closes when it is collected.
        self._chunks = iterate(inner)

    def __next__(self) -> bytes:
        return next(self._chunks)


class _RawReader(io.RawIOBase):
    __slots__ = ("closed",)  # `BufferedReader` asks before every line: a property would be slow.

    def __init__(self, inner: AsyncReader) -> None:
        self.closed = False  # type: ignore[misc]
        self._inner = inner
        self.seek = inner.seek  # type: ignore[method-assign]
        self.tell = inner.tell  # type: ignore[method-assign]

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = run(self._inner.read1(len(buffer)))
        buffer[: len(data)] = data
        return len(data)

    def readall(self) -> bytes:
        return run(self._inner.read())

    def close(self) -> None:
        self.closed = True  # type: ignore[misc]
        self._inner.release()


class Reader(io.BufferedReader):
    """A seekable binary file. `info` describes its version."""

    mode = "rb"

    def __init__(self, inner: AsyncReader) -> None:
        super().__init__(_RawReader(inner), 4 * limits.KIB)
        self.info = inner.info
        self._inner = inner

    @property
    def parts(self) -> list[PartInfo]:
        return self._inner.parts

    def chunks(self, start: int | None = None, end: int | None = None) -> Chunks:
        """The bytes of a range, as in a slice, in bounded chunks. The position stays as it is."""
        return Chunks(self, self._inner.chunks(start, end))
