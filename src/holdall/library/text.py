"""Files opened as text. They treat encodings and newlines as the built-in `open` does."""

import codecs
import io
import re
from collections.abc import Coroutine
from types import TracebackType
from typing import Any, NamedTuple, Self, TypedDict

from holdall import limits
from holdall.errors import InvalidArgument
from holdall.info import FileInfo
from holdall.library.closing import sees_caller
from holdall.library.reading import AsyncReader, Reader
from holdall.library.writing import AsyncWriter, Writer


class TextOptions(TypedDict, total=False):
    encoding: str | None
    errors: str | None
    newline: str | None


class TextFormat(NamedTuple):
    """The arguments of `io.TextIOWrapper`."""

    encoding: str
    errors: str
    newline: str | None


def take_format(mode: str, options: dict[str, Any]) -> TextFormat | None:
    """Check a mode, and take the text options out of `options`. A binary file has no format."""
    if mode not in ("rb", "wb", "r", "w", "rt", "wt"):
        raise InvalidArgument(f"a file opens in mode 'rb', 'wb', 'r' or 'w', not {mode!r}")
    encoding, errors, newline = (options.pop(name, None) for name in TextFormat._fields)
    if "b" in mode:
        if (encoding, errors, newline) != (None, None, None):
            raise InvalidArgument(
                f"encoding, errors and newline are for text: use mode {mode[0]!r}"
            )
        return None
    if encoding is None:
        encoding = "utf-8-sig" if "r" in mode else "utf-8"
    errors = "strict" if errors is None else errors
    try:
        codecs.lookup_error(errors)
        return TextFormat(
            io.TextIOWrapper(io.BytesIO(), encoding, errors, newline).encoding, errors, newline
        )
    except (LookupError, TypeError, ValueError) as error:
        raise InvalidArgument(f"cannot open the file as text: {error}") from None


class TextReader(io.TextIOWrapper):
    """A seekable text file. `info` describes its version."""

    mode = "r"

    def __init__(self, file: Reader, text: TextFormat) -> None:
        super().__init__(file, *text)
        self.info = file.info


class TextWriter(io.TextIOWrapper):
    """A text file that is stored when it is closed, and not at all after an exception."""

    mode = "w"
    close = sees_caller(io.TextIOWrapper.close)

    def __init__(self, file: Writer, text: TextFormat) -> None:
        # Text that waited here would not count as progress against `upload_timeout`.
        super().__init__(file, *text, write_through=True)
        self._file = file
        if codecs.lookup(text.encoding).name in ("utf-16", "utf-32"):
            file.write("".encode(text.encoding))  # `io` omits their BOM if it cannot seek.

    @property
    def info(self) -> FileInfo | None:
        """The version that was stored, once the file is closed."""
        return self._file.info

    def abort(self) -> None:
        """Close the file and store nothing."""
        self._file.abort()

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._file.__exit__(kind, error, traceback)


class AsyncTextReader:
    """A text file. `info` describes its version, and `async for` gives its lines."""

    def __init__(self, file: AsyncReader, text: TextFormat) -> None:
        self.info = file.info
        self._file = file
        decoder: codecs.IncrementalDecoder | io.IncrementalNewlineDecoder
        decoder = codecs.getincrementaldecoder(text.encoding)(text.errors)
        if not text.newline:
            decoder = io.IncrementalNewlineDecoder(decoder, translate=text.newline is None)
        self._decode = decoder.decode
        self._line_end = re.compile(text.newline or r"\r\n?|\n")
        self._text, self._position = "", 0

    @property
    def closed(self) -> bool:
        return self._file.closed

    async def read(self, size: int | None = -1) -> str:
        """Up to `size` characters."""
        if size is None or size < 0:
            while await self._decode_more():
                pass
            return self._take(len(self._text))
        while len(self._text) - self._position < size and await self._decode_more():
            pass
        return self._take(min(self._position + size, len(self._text)))

    async def readline(self) -> str:
        while not (found := self._line_end.search(self._text, self._position)):
            if not await self._decode_more():
                return self._take(len(self._text))
        return self._take(found.end())

    async def close(self) -> None:
        await self._file.close()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> str:
        if line := await self.readline():
            return line
        raise StopAsyncIteration

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def _take(self, end: int) -> str:
        if self._file.closed:
            raise ValueError("read of a closed file")
        start, self._position = self._position, end
        return self._text[start:end]

    async def _decode_more(self) -> bool:
        """False at the end. What is unread doubles, so that a long line takes linear time."""
        start, unread = self._file.tell(), self._text[self._position :]
        if not (data := await self._file.read(max(len(unread), 64 * limits.KIB))):
            return False
        try:
            decoded = self._decode(data, self._file.tell() == self._file.size)
        except UnicodeError:
            self._file.seek(start)  # Otherwise the next read would skip these bytes.
            raise
        self._text, self._position = unread + decoded, 0
        return True


class AsyncTextWriter:
    """A text file that is stored when it is closed, and not at all after an exception."""

    def __init__(self, file: AsyncWriter, text: TextFormat) -> None:
        self._file = file
        self._encoded = io.BytesIO()
        self._encoder = io.TextIOWrapper(self._encoded, *text, write_through=True)

    @property
    def info(self) -> FileInfo | None:
        """The version that was stored, once the file is closed."""
        return self._file.info

    @property
    def closed(self) -> bool:
        return self._file.closed

    async def write(self, text: str) -> int:
        count = self._encoder.write(text)
        data = self._encoded.getvalue()
        self._encoded.truncate(self._encoded.seek(0))
        await self._file.write(data)
        return count

    def close(self) -> Coroutine[Any, Any, None]:
        """Store the file, unless an exception is being handled: that one is raised again."""
        return self._file.close()

    async def abort(self) -> None:
        """Close the file and store nothing."""
        await self._file.abort()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        await self._file.__aexit__(kind)
