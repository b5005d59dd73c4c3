"""Open files, with what fsspec expects of them."""

import inspect
import io
import sys
import traceback
from typing import Any

from fsspec import AbstractFileSystem
from fsspec.compression import compr
from fsspec.spec import AbstractBufferedFile

import holdall
from holdall.library.closing import sees_caller


class Reader(holdall.Reader):
    """holdall's reader, which needs no cache, with the attributes of fsspec's files."""

    def __init__(self, fs: AbstractFileSystem, path: str, reader: holdall.Reader) -> None:
        super().__init__(reader._inner)
        self.fs, self.path, self.size = fs, path, reader.info.size
        self._reader = reader  # It would close the file if it were dropped.

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopen, (self.fs, self.path, self.info.version, self.tell())


def _reopen(fs: AbstractFileSystem, path: str, version: str, position: int) -> Any:
    file = fs.open(path, version=version)
    file.seek(position)
    return file


class CachedReader(AbstractBufferedFile):  # type: ignore[misc]
    """A file read through one of fsspec's caches."""

    def __init__(
        self, fs: AbstractFileSystem, path: str, reader: holdall.Reader, **caching: Any
    ) -> None:
        self._reader = reader
        super().__init__(fs, path, **{"size": reader.info.size, **caching})

    def _fetch_range(self, start: int, end: int) -> bytes:
        return b"".join(self._reader.chunks(start, end)) if start < min(end, self.size) else b""

    def close(self) -> None:
        super().close()
        self._reader.close()


class Compressing(io.BufferedIOBase):
    """fsspec's codecs leave the file beneath them open, and so it would never be stored."""

    def __init__(self, file: holdall.Writer, codec: str) -> None:
        self._file = file
        self._codec = compr[codec](file, mode="w")

    @property
    def closed(self) -> bool:
        return self._file.closed

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        return int(self._codec.write(data))

    def tell(self) -> int:
        return int(self._codec.tell())

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)

    @sees_caller
    def close(self) -> None:
        try:
            self._codec.close()
        finally:
            self._file.close()

    def __exit__(self, *outcome: Any) -> None:
        try:
            self._codec.close()
        except BaseException:
            self._file.abort()
            raise
        self._file.__exit__(*outcome)

    def __del__(self) -> None:
        """As with the file beneath, being dropped does not close it."""

    def _dealloc_warn(self, wrapper: object) -> None:
        self._file._dealloc_warn(wrapper)


def refuse_failed_cache_file(path: str) -> None:
    """fsspec's caches upload a file even if an exception ends its `with`, and pass on no sign."""
    if (error := sys.exception()) is None:
        return
    is_closing = False
    for frame, _ in traceback.walk_stack(sys._getframe()):
        is_closing |= frame.f_code.co_qualname == "LocalTempFile.close"
        if frame.f_code.co_name == "__exit__":
            called = inspect.getargvalues(frame)
            given = [*called.locals.values(), *called.locals.get(called.varargs or "", ())]
            if is_closing and any(one is error for one in given):
                error.add_note(f"{path!r} was closed after this, and is not stored")
                raise error
            return
