"""The whole file system: it adds writes, open files and buckets to its two base classes."""

import errno
from functools import partial
from pathlib import Path
from typing import Any

from fsspec.callbacks import DEFAULT_CALLBACK, Callback
from fsspec.core import get_compression

import holdall
from holdall import ABSENT, InvalidArgument, Store
from holdall.bodies.sources import Body
from holdall.fields import refuse_unknown
from holdall.integrations.fsspec.changes import Changes
from holdall.integrations.fsspec.files import (
    CachedReader,
    Compressing,
    Reader,
    refuse_failed_cache_file,
)
from holdall.integrations.fsspec.moving import MovingFileSystem
from holdall.integrations.fsspec.reading import (
    os_errors,
)
from holdall.runtime.locations import Where

_FSSPEC_OPTIONS = {"use_listings_cache", "listings_expiry_time", "max_paths", "asynchronous"}
_CACHING = ("block_size", "cache_type", "cache_options", "size")


class FileSystem(MovingFileSystem):
    """Buckets are the top folders. Any other folder exists only while there is a file in it.

    `store` is a location, opened with `options`, or an open `Store`.
    """

    def __init__(self, store: Where | Store, **options: Any) -> None:
        own = {name: options.pop(name) for name in options.keys() & _FSSPEC_OPTIONS}
        super().__init__(**own)
        self.store = store if isinstance(store, Store) else holdall.open(store, **options)

    def pipe(self, path: Any, value: Any = None, mode: str = "overwrite", **options: Any) -> None:
        refuse_unknown("mode", [mode], ["overwrite", "create"])
        if mode == "create":
            options = _only_if_absent(options)
        with self._changes() as changes:
            for each, body in path.items() if isinstance(path, dict) else [(path, value)]:
                batch, key = changes.batch_for(self._strip_protocol(each))
                batch.put(key, body, **options)

    def pipe_file(self, path: str, value: Body, mode: str = "overwrite", **options: Any) -> None:
        self.pipe(path, value, mode, **options)

    def put(self, *arguments: Any, **options: Any) -> None:
        with self._changes():
            super().put(*arguments, **options)

    def put_file(
        self,
        lpath: str,
        rpath: str,
        callback: Callback = DEFAULT_CALLBACK,
        mode: str = "overwrite",
        **options: Any,
    ) -> None:
        """What it replaces stays in the bin for a day: a cache may close a half-written file."""
        refuse_failed_cache_file(rpath)
        if not (source := Path(lpath)).is_dir():
            callback.set_size(size := source.stat().st_size)
            self.pipe_file(rpath, source, mode, **{"keep_replaced": True, **options})
            callback.relative_update(size)

    def mkdir(self, path: str, create_parents: bool = True, **settings: Any) -> None:
        """A top folder is a new bucket, with `settings`. A deeper one needs its bucket."""
        name, _, key = self._strip_protocol(path).partition("/")
        if key:
            refuse_unknown("argument", settings, ["create_parents"])
            self.info(name)
        elif name and (settings or not self.exists(name)):
            self._refuse_in_transaction("make a bucket")
            with os_errors(path):
                self.store.create_bucket(name, exist_ok=not settings, **settings)

    def makedirs(self, path: str, exist_ok: bool = False) -> None:
        """With `exist_ok` it makes no bucket, since fsspec calls it so before every write."""
        if exist_ok:
            self.info(self._strip_protocol(path).partition("/")[0])
        elif self.exists(path):
            raise FileExistsError(errno.EEXIST, "it exists", path)
        else:
            self.mkdir(path)

    def rmdir(self, path: str) -> None:
        if self.ls(path):
            raise OSError(errno.ENOTEMPTY, "the folder is not empty", path)
        name, _, key = (path := self._strip_protocol(path)).partition("/")
        if key:
            with self._changes() as changes:
                batch, marker = changes.batch_for(f"{path}/", exists=False)
                batch.delete(marker)
        else:
            self._refuse_in_transaction("delete a bucket")
            self.store.delete_bucket(name)

    def open(
        self,
        path: str,
        mode: str = "rb",
        block_size: int | None = None,
        cache_options: Any = None,
        compression: str | None = None,
        **options: Any,
    ) -> Any:
        codec = get_compression(self._strip_protocol(path), compression)
        if codec and mode in ("wb", "xb"):
            return Compressing(super().open(path, mode, **options), codec)
        return super().open(path, mode, block_size, cache_options, codec, **options)

    def _open(self, path: str, mode: str = "rb", autocommit: bool = True, **options: Any) -> Any:
        if mode not in ("rb", "wb", "xb"):
            raise NotImplementedError("a stored file cannot be appended to or updated in place")
        given = {name: options.pop(name, None) for name in _CACHING}
        caching = {name: value for name, value in given.items() if value is not None}
        if mode == "xb":
            options = _only_if_absent(options)
        with self._at(path) as (bucket, key):
            if mode == "rb":
                reader = bucket.open(key, **options)
                if "cache_type" in caching or "cache_options" in caching:
                    return CachedReader(self, path, reader, **caching)
                return Reader(self, path, reader)
            if "size" in caching:
                options["size"] = caching["size"]
            if autocommit and not self._intrans:
                file: Any = bucket.open(key, "wb", **options)
            else:
                file = self._open_deferred(self._strip_protocol(path), options)
        file.fs, file.path = self, path
        return file

    def _open_deferred(self, path: str, options: dict[str, Any]) -> Any:
        """A file that the transaction stores, or outside one, its own `commit`."""
        changes = self.transaction.changes if self._intrans else Changes(self.store, atomic=True)
        batch, key = changes.batch_for(path)
        file: Any = batch.open(key, **options)
        if not self._intrans:
            file.commit = partial(changes.finish, commit=True)
            file.discard = partial(changes.finish, commit=False)
        return file

    def _refuse_in_transaction(self, action: str) -> None:
        if self._intrans:
            raise holdall.Unsupported(f"a transaction cannot {action}: do that outside it")


def _only_if_absent(options: dict[str, Any]) -> dict[str, Any]:
    if options.get("if_version") not in (None, ABSENT):
        raise InvalidArgument("this mode requires that the file is absent: leave out if_version")
    return {**options, "if_version": ABSENT}
