"""The files that a `Storage` opens, in every mode of `open`."""

import errno
import io
import os
import re
import shutil
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, TYPE_CHECKING, Any, Self, cast

from django.core.files import File

import holdall
from holdall import ABSENT
from holdall.integrations.django.temporary import FileCipher, open_encrypted
from holdall.library.closing import sees_caller
from holdall.limits import CHUNK_BYTES

if TYPE_CHECKING:
    from holdall.integrations.django.storage import Storage

_KEPT_BY_UPDATES = ("content_type", "metadata", "headers", "tags")


class StoredFile(File):  # type: ignore[type-arg]
    """Reads stream from the store. A write goes to a temporary file, which closing stores."""

    def __init__(self, storage: "Storage", name: str, mode: str) -> None:
        self._storage = storage.in_bucket(storage.bucket_name)  # The tenant may change meanwhile.
        self._key = storage.key_of(name)
        self._writer: holdall.Writer | None = None
        self._start(mode)
        super().__init__(self.file, self._key)

    @property
    def size(self) -> int:
        if self._writer is None:
            return self._size
        self.flush()
        return self._draft.stat().st_size

    def open(self, mode: str | None = None, *args: Any, **options: Any) -> Self:
        if self.closed:
            self._start(mode or self.mode, *args, **options)
        else:
            self.seek(0)
        return self

    @sees_caller
    def close(self) -> None:
        super().close()
        writer, self._writer = self._writer, None
        if writer is not None:
            with self._scratch, self._open_draft("rb") as draft:
                shutil.copyfileobj(draft, writer, CHUNK_BYTES)
                self._size = writer.tell()
            writer.close()

    def __exit__(self, kind: type[BaseException] | None, *_: Any) -> None:
        if kind is not None and self._writer is not None:
            writer, self._writer = self._writer, None
            with self._scratch:
                writer.abort()
                super().close()
        self.close()

    def _start(self, mode: str, buffering: int = -1, **text: Any) -> None:
        if not re.fullmatch(r"[rwxa](\+?[bt]?|[bt]\+)", mode):
            raise ValueError(f"invalid mode: {mode!r}")
        if "b" not in mode:
            text["encoding"] = text.get("encoding") or "utf-8"
        if mode not in ("r", "rt", "rb"):
            self._start_draft(mode, buffering, text)
            return
        self._storage.stat(self._key)
        reader = self._storage.existing_bucket().open(self._key)
        self._size, self.mode = reader.info.size, mode
        self.file = cast(Any, reader if "b" in mode else io.TextIOWrapper(reader, **text))

    def _start_draft(self, mode: str, buffering: int, text: dict[str, Any]) -> None:
        storage, key = self._storage, self._key
        old = storage.stat(key) if "r" in mode else storage.find(key)
        if old and "x" in mode:
            raise os_error(errno.EEXIST, key)
        storage.require_writable(key)
        with ExitStack() as undo:
            self._scratch = TemporaryDirectory(prefix="holdall-")
            self._draft = Path(undo.enter_context(self._scratch), "draft")
            self._open_draft: Callable[..., IO[Any]] = self._draft.open
            if storage._store.context.vault.given:
                self._open_draft = partial(open_encrypted, FileCipher(), self._draft)
            kept: dict[str, Any] = {"if_version": ABSENT} if "w" not in mode else {}
            if old and "w" not in mode:
                with storage.bucket.open(key) as reader, self._open_draft("wb") as draft:
                    shutil.copyfileobj(reader, draft, CHUNK_BYTES)
                # The condition keeps this update from undoing another that finishes first.
                kept = {name: getattr(reader.info, name) for name in _KEPT_BY_UPDATES}
                kept["if_version"] = reader.info.version
            self.file = undo.enter_context(self._open_draft(mode, buffering, **text))
            self.mode = self.file.mode
            self._writer = storage.bucket.open(key, "wb", **kept)
            undo.pop_all()


def os_error(code: int, name: str) -> OSError:
    return OSError(code, os.strerror(code), name)
