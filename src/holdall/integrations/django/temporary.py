"""Temporary files that are encrypted, with a key that is only ever in memory."""

import io
import os
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, cast

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile
from django.core.files.uploadhandler import FileUploadHandler

from holdall.ciphers import KEY_BYTES, keystream_xor
from holdall.limits import CHUNK_BYTES


class EncryptedUploadHandler(FileUploadHandler):
    """In `FILE_UPLOAD_HANDLERS`, it takes the place of Django's `TemporaryFileUploadHandler`."""

    def new_file(self, *args: Any, **kwargs: Any) -> None:
        super().new_file(*args, **kwargs)
        with TemporaryFile(dir=settings.FILE_UPLOAD_TEMP_DIR) as unnamed:
            self.file = open_encrypted(os.urandom(KEY_BYTES), os.dup(unnamed.fileno()), "w+b")

    def receive_data_chunk(self, raw_data: bytes, start: int) -> None:
        self.file.write(raw_data)

    def file_complete(self, file_size: int) -> Any:
        self.file.seek(0)
        facts = self.file_name, self.content_type, file_size, self.charset, self.content_type_extra
        return UploadedFile(self.file, *facts)

    def upload_interrupted(self) -> None:
        if hasattr(self, "file"):
            self.file.close()


def open_encrypted(
    key: bytes, file: Path | int, mode: str, _buffering: int = -1, **text: Any
) -> IO[Any]:
    raw = _Encrypted(key, file, mode.replace("t", ""))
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
    def __init__(self, key: bytes, file: Path | int, mode: str) -> None:
        super().__init__(file, mode)
        self._key = key

    def fileno(self) -> int:
        raise io.UnsupportedOperation("an encrypted temporary file has no descriptor: use read()")

    def readall(self) -> bytes:
        start = self.tell()
        return keystream_xor(self._key, super().readall(), start)

    def readinto(self, buffer: Any) -> int:
        start, data = self.tell(), super().read(len(buffer))
        buffer[: len(data)] = keystream_xor(self._key, data, start)
        return len(data)

    def write(self, data: Any) -> int:
        if "a" in self.mode:
            self.seek(0, os.SEEK_END)
        self._extend(start := self.tell())
        return super().write(keystream_xor(self._key, data, start))

    def truncate(self, size: int | None = None) -> int:
        self._extend(self.tell() if size is None else size)
        return super().truncate(size)

    def _extend(self, size: int) -> None:
        """A hole would not decrypt to zeros."""
        position, end = self.tell(), self.seek(0, os.SEEK_END)
        while end < size:
            end += super().write(keystream_xor(self._key, bytes(min(size - end, CHUNK_BYTES)), end))
        self.seek(position)
