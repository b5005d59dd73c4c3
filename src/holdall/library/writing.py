"""Files opened for writing.

Only the end of a file's own `with` shows that it is whole. Any other close may follow a failure
that it cannot see, so the version that it replaces is kept in the bin.
"""

import io
import os
import threading
import warnings
from collections.abc import Callable, Coroutine
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self

from msgspec.structs import replace

from holdall import limits
from holdall.bodies.puts import PutWriter
from holdall.bodies.sources import Bytes
from holdall.errors import InvalidArgument
from holdall.info import FileInfo
from holdall.library.closing import DROPPED, failure, sees_caller
from holdall.rules.objects import writes
from holdall.runtime import run
from holdall.telemetry import observed_as

if TYPE_CHECKING:  # `BinaryIO` is not a protocol, and `BufferedIOBase` does not count as one.
    _BinaryFile = io.BufferedWriter
else:
    _BinaryFile = io.BufferedIOBase

BUFFER_BYTES = 64 * limits.KIB


class AsyncWriter:
    """A file that is stored when it is closed, and not at all after an exception."""

    def __init__(self, put: PutWriter, clock: Callable[[], float]) -> None:
        self.info: FileInfo | None = None
        """The version that was stored, once the file is closed."""
        self.closed = False
        self._put = put
        self._clock = clock
        self._buffer: list[bytes] = []
        """Short writes that `Writer` has accepted, which come before any further bytes."""
        self._failed = False
        self._storing = False
        self._in_use = threading.Lock()
        self._handled_at_opening = failure()
        self._process = os.getpid()

    async def write(self, data: Bytes) -> int:
        if self.closed and not self._failed:
            raise ValueError("write to a closed file")
        self._begin_call()
        try:
            if self._buffer:
                await self._put.body.write(self._take_buffer())
            before = self._put.body.size
            await self._put.body.write(data)
            self._require_sound()
        except BaseException:
            self._failed = True
            await self._put.body.abort()
            raise
        finally:
            self._in_use.release()
        return self._put.body.size - before

    def tell(self) -> int:
        return self._put.body.size

    def close(self) -> Coroutine[Any, Any, None]:
        """Store the file, unless an exception is being handled: that one is raised again.

        A wrapper such as `io.TextIOWrapper`, or a `finally`, closes a half-written file too. This
        looks at once, since the task that awaits the close may not be the one that failed.
        """
        error = failure()
        if self.closed or error is None or error is self._handled_at_opening:
            return self._finish(keep_replaced=True)
        return self._discard(error)

    async def abort(self) -> None:
        """Close the file and store nothing."""
        self._refuse_while_storing()
        if not self.closed:
            self.closed = True
            if self._in_use.acquire(blocking=False):
                await self._put.body.abort()
            else:
                self._failed = True  # The write that is under way cleans up.

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind in (GeneratorExit, SystemExit):  # These leave no traceback to tell of it.
            self._warn(f"was cut short by {kind.__name__}")
        await (self._finish(keep_replaced=False) if kind is None else self.abort())

    def __del__(self) -> None:
        """What was never closed may be half of a file. Its blob, if it has one, times out."""
        self._warn("was never closed")

    def _warn(self, cause: str) -> None:
        if not (self.closed or self._failed) and os.getpid() == self._process:
            key = self._put.request.key
            warnings.warn(f"{key!r} {cause}, and is not stored", RuntimeWarning, stacklevel=2)

    async def _discard(self, error: BaseException) -> None:
        if error is DROPPED:
            self._warn("was closed only by a finalizer")
            return await self.abort()
        await self.__aexit__(type(error))
        error.add_note(f"{self._put.request.key!r} was closed after this, and is not stored")
        raise error

    async def _finish(self, *, keep_replaced: bool) -> None:
        self._refuse_while_storing()
        if not self.closed:
            self.closed = True
            self._begin_call()
            if keep_replaced:
                self._put.request = replace(self._put.request, keep_replaced=True)
            await self._store()

    @observed_as("put")
    async def _store(self) -> None:
        self._storing = True
        try:
            self.info = await self._put.store(self._take_buffer(), writes.put)
        finally:
            self._storing = False

    def _take_buffer(self) -> bytes:
        taken = self._buffer[:]
        del self._buffer[: len(taken)]  # Another thread may have added to it.
        return b"".join(taken)

    def _refuse_while_storing(self) -> None:
        """To return now would tell of an outcome that is not known yet."""
        if self._storing:
            raise InvalidArgument("this file is being stored: wait for the call that closed it")

    def _begin_call(self) -> None:
        """Calls that overlapped would mix their bytes. The one under way then cleans up."""
        self._require_sound()
        if not self._in_use.acquire(blocking=False):
            self._failed = True
            raise InvalidArgument(
                "a write to this file is still under way, so it is not stored: "
                "wait for each write before the next call"
            )

    def _require_sound(self) -> None:
        if self._failed:
            raise InvalidArgument("a write to this file failed, so it is not stored: open it again")


class Writer(_BinaryFile):
    """A file that is stored when it is closed, and not at all after an exception."""

    __slots__ = ("_append", "_body", "_clock", "_room", "closed")  # Every write reads these.
    mode = "wb"

    def __init__(self, inner: AsyncWriter) -> None:
        self.closed = False  # type: ignore[misc]
        self._inner = inner
        self._body = inner._put.body
        self._clock = inner._clock
        self._append = inner._buffer.append
        self._room = 0
        """How many more bytes may be buffered: none during a call, or after a failure."""
        self._wrapper_dropped = False

    @property
    def info(self) -> FileInfo | None:
        """The version that was stored, once the file is closed."""
        return self._inner.info

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        # Not `io.BufferedWriter`: it would hide a trickle of writes, and the upload would expire.
        if type(data) is bytes and self._clock() < self._body.renew_at and len(data) < self._room:
            self._room -= (size := len(data))
            self._append(data)
            return size
        self._room = 0
        size = run(self._inner.write(data))
        self._room = 0 if self._inner.closed else BUFFER_BYTES
        return size

    def tell(self) -> int:
        return self._inner.tell() + (BUFFER_BYTES - self._room if self._room else 0)

    @sees_caller
    def close(self) -> None:
        if self._wrapper_dropped:
            self._wrapper_dropped = False
        else:
            self._end(self._inner.close())

    def abort(self) -> None:
        """Close the file and store nothing."""
        self._end(self._inner.abort())

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._end(self._inner.__aexit__(kind))

    def _end(self, closing: Coroutine[Any, Any, None]) -> None:
        self._room = 0
        try:
            run(closing)
        finally:
            self.closed = self._inner.closed  # type: ignore[misc]

    def __del__(self) -> None:
        """Unlike other files, this one is not closed by being dropped."""

    def _dealloc_warn(self, _wrapper: object) -> None:
        """Nor by the close that follows this call, from a wrapper of `io` that was dropped."""
        self._wrapper_dropped = True
