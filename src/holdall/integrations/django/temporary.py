"""Temporary files that are encrypted, with a key that is only ever in memory."""

import io
import os
from bisect import bisect_right
from collections.abc import Callable
from itertools import pairwise
from operator import itemgetter
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, cast

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile
from django.core.files.uploadhandler import FileUploadHandler

from holdall.ciphers import KEY_BYTES, keystream_xor

_HOLE = 0


class EncryptedUploadHandler(FileUploadHandler):
    """In `FILE_UPLOAD_HANDLERS`, it takes the place of Django's `TemporaryFileUploadHandler`."""

    def new_file(self, *args: Any, **kwargs: Any) -> None:
        super().new_file(*args, **kwargs)
        with TemporaryFile(dir=settings.FILE_UPLOAD_TEMP_DIR) as unnamed:
            self.file = open_encrypted(FileCipher(), os.dup(unnamed.fileno()), "w+b")

    def receive_data_chunk(self, raw_data: bytes, start: int) -> None:
        self.file.write(raw_data)

    def file_complete(self, file_size: int) -> Any:
        self.file.seek(0)
        facts = self.file_name, self.content_type, file_size, self.charset, self.content_type_extra
        return UploadedFile(self.file, *facts)

    def upload_interrupted(self) -> None:
        if hasattr(self, "file"):
            self.file.close()


class FileCipher:
    """The key of one file, and the nonce of each stretch of it.

    A disk may keep what was overwritten, so only a write that continues the last shares its nonce.
    """

    def __init__(self) -> None:
        self._key = os.urandom(KEY_BYTES)
        self._stretches = [(0, _HOLE)]
        """The start and the nonce of each, in order. The last is a hole with no end."""
        self._nonce, self._end = _HOLE, -1
        """Those of the last write."""

    def write(self, start: int, data: bytes, write: Callable[[bytes], int]) -> int:
        self._nonce, self._end = self._nonce + (start != self._end), -1
        self._end = end = start + write(self._xor(self._nonce, start, data))
        stretches, last = self._stretches, self._index(end)
        first = self._index(start - 1) + 1
        continues = first and stretches[first - 1][1] == self._nonce
        new = [] if continues else [(start, self._nonce)]
        stretches[first : last + 1] = [*new, (end, stretches[last][1])]
        return end - start

    def truncate(self, size: int) -> None:
        self._stretches[self._index(size - 1) + 1 :] = [(size, _HOLE)]

    def decrypt(self, start: int, data: bytes) -> bytes:
        end = start + len(data)
        met = self._stretches[self._index(start) : self._index(end) + 1]
        edges = pairwise([start, *(at for at, _ in met[1:]), end])
        return b"".join(
            self._xor(nonce, low, data[low - start : high - start])
            for (_, nonce), (low, high) in zip(met, edges, strict=True)
        )

    def _index(self, position: int) -> int:
        return bisect_right(self._stretches, position, key=itemgetter(0)) - 1

    def _xor(self, nonce: int, start: int, data: bytes) -> bytes:
        return data if nonce == _HOLE else keystream_xor(self._key, data, (nonce << 64) + start)


def open_encrypted(
    cipher: FileCipher, file: Path | int, mode: str, _buffering: int = -1, **text: Any
) -> IO[Any]:
    raw = _Encrypted(cipher, file, mode.replace("t", ""))
    buffered: Any = (
        io.BufferedRandom
        if "+" in mode
        else io.BufferedReader
        if "r" in mode
        else io.BufferedWriter
    )(raw)
    if "b" in mode:
        return cast(IO[bytes], buffered)
    wrapper: Any = io.TextIOWrapper(buffered, **text)
    wrapper.mode = mode
    return cast(IO[str], wrapper)


class _Encrypted(io.FileIO):
    def __init__(self, cipher: FileCipher, file: Path | int, mode: str) -> None:
        super().__init__(file, mode)
        self._cipher = cipher

    def fileno(self) -> int:
        raise io.UnsupportedOperation("an encrypted temporary file has no descriptor: use read()")

    def readall(self) -> bytes:
        return self._cipher.decrypt(self.tell(), super().readall())

    def readinto(self, buffer: Any) -> int:
        data = self._cipher.decrypt(self.tell(), super().read(len(buffer)))
        buffer[: len(data)] = data
        return len(data)

    def write(self, data: Any) -> int:
        start = self.seek(0, os.SEEK_END) if "a" in self.mode else self.tell()
        return self._cipher.write(start, data, super().write)

    def truncate(self, size: int | None = None) -> int:
        self._cipher.truncate(size := super().truncate(size))
        return size
