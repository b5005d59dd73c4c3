"""Blobs as plain files: `ab/abcdef…`, spread over 256 folders."""

import errno
import logging
import os
import shutil
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

from holdall import files
from holdall.blobs.backend import LABEL, Blobs, BlobWriter, StoredBlob, is_blob_name
from holdall.errors import StorageFull, Unavailable

LABEL_LOCK = "holdall.lock"
LABEL_ROOM = 16 * 1024
LABEL_TIMEOUT = 10.0
SYNC_AHEAD = 8 << 20

_Opener = Callable[[str, int], int]
_SyncFolder = Callable[[str], None]

log = logging.getLogger("holdall")


class DiskBlobs(Blobs):
    def __init__(self, root: Path, owner: files.Owner = None) -> None:
        """`owner` is given the folder, if that has yet to be made."""
        self.root = root
        self._root = str(root)
        self._synced_folders: set[str] = set()
        self._owner = files.owner_of(root / LABEL, root) or owner
        self._open = partial(files.open_private, owner=self._owner)

    def path(self, name: str) -> Path:
        return self.root / name[:2] / name

    def writer(self, name: str) -> BlobWriter:
        return self._writer(name, _Writer)

    def rewriter(self, name: str) -> BlobWriter:
        return self._writer(name, _Rewriter)

    def discard_unfinished(self, name: str) -> None:
        with files.explained(self.root):
            for draft in (self.root / name[:2]).glob(f"{name}.*.new"):
                draft.unlink(missing_ok=True)

    def _writer(self, name: str, kind: "type[_Writer]") -> BlobWriter:
        with files.explained(self.root):
            try:
                folder = f"{self._root}/{name[:2]}"
                if folder not in self._synced_folders:
                    self._require_root()
                    files.make_unsynced_folder(Path(folder), self._owner)
                return kind(folder, name, self._open, self._sync_folder)
            except PermissionError as error:
                log.error("cannot write a blob, so check the folder's owner and mode: %s", error)
                raise

    def _sync_folder(self, folder: str) -> None:
        files.sync_folder(folder)
        if folder not in self._synced_folders:
            self._sync_name(folder)

    def _sync_name(self, folder: str) -> None:
        """Another process may have made the folder and not yet synced its name, so each one does.

        Just after a blob's own sync, the file system's journal has little left to write.
        """
        files.sync_folder(self._root)
        self._synced_folders.add(folder)

    def read(self, name: str, start: int, end: int) -> bytes | None:
        with files.explained(self.root):
            try:
                descriptor = files.open_private(f"{self._root}/{name[:2]}/{name}", os.O_RDONLY)
            except FileNotFoundError:
                self._require_root()
                return None
            try:  # A file object would make twice the system calls.
                data = files.pread(descriptor, end - start, start)
                while (at := start + len(data)) < end and (
                    more := files.pread(descriptor, end - at, at)
                ):
                    data += more
                return data
            finally:
                os.close(descriptor)

    def read_cached(self, name: str, start: int, end: int) -> bytes | None:
        return files.read_if_cached(f"{self._root}/{name[:2]}/{name}", start, end)

    def delete(self, name: str) -> None:
        path = self.path(name)
        with files.explained(self.root):
            self._require_root()
            path.unlink(missing_ok=True)
            with suppress(FileNotFoundError):
                files.sync_folder(path.parent)

    def list(self) -> Iterator[StoredBlob]:
        with files.explained(self.root):
            for folder in filter(Path.is_dir, self.root.glob("[0-9a-f][0-9a-f]")):
                with os.scandir(folder) as entries:
                    for entry in entries:
                        if is_blob_name(entry.name) and entry.name.startswith(folder.name):
                            with suppress(FileNotFoundError):  # Swept since it was listed.
                                yield StoredBlob(entry.name, entry.stat().st_size)

    def read_label(self) -> bytes | None:
        with files.explained(self.root), suppress(FileNotFoundError):
            return (self.root / LABEL).read_bytes()
        return None

    def write_label(self, label: bytes) -> None:
        with files.explained(self.root):
            files.make_folder(self.root, self._owner)
            files.replace_file(self.root / LABEL, label, self._owner)

    def swap_label(self, old: bytes | None, new: bytes) -> bool:
        with files.explained(self.root):
            files.make_folder(self.root, self._owner)
            with (
                _folder_locked(self.root),
                open(self.root / LABEL_LOCK, "ab", opener=self._open) as lock,
                _locked(lock.fileno()),
            ):
                try:
                    self._settle_label()
                    try:
                        return super().swap_label(old, new)
                    except StorageFull:
                        lock.truncate(0)
                        return super().swap_label(old, new)
                finally:
                    _pad(lock.fileno())

    def require_writable(self) -> None:
        files.require_writable([self.root, *self.root.glob("[0-9a-f][0-9a-f]")])

    def free_space(self) -> int:
        with files.explained(self.root):
            return shutil.disk_usage(self.root).free

    def _settle_label(self) -> None:
        """Its last writer may have died, and left a draft, or a label that is not yet durable."""
        for draft in self.root.glob(f"{LABEL}.*.new"):
            draft.unlink()
        files.sync_folder(self.root)

    def _require_root(self) -> None:
        """An empty mount point must not pass for a store whose blobs are all gone."""
        if not (self.root / LABEL).exists():
            raise Unavailable(f"the blobs are not in {self.root}: is it still mounted?")


@contextmanager
def _locked(descriptor: int) -> Iterator[None]:
    files.lock(descriptor, LABEL_TIMEOUT)
    try:
        yield
    finally:
        files.unlock(descriptor)  # Closing would not do, if a fork shares the file.


@contextmanager
def _folder_locked(path: Path) -> Iterator[None]:
    """It holds if the lock file is removed, but only on this machine, and not on every mount."""
    with ExitStack() as stack:
        if sys.platform != "win32":
            descriptor = os.open(path, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            try:
                stack.enter_context(_locked(descriptor))
            except OSError as error:
                if error.errno not in (errno.EBADF, errno.EINVAL, errno.ENOLCK, errno.EOPNOTSUPP):
                    raise
        yield


def _pad(descriptor: int) -> None:
    """The lock file keeps room for a new label, which a sweep must write before it frees any."""
    with suppress(OSError):
        os.write(descriptor, os.urandom(max(0, LABEL_ROOM - os.fstat(descriptor).st_size)))


class _Writer(BlobWriter):
    """Writes under the final name: nothing reads a blob until the catalog calls it live."""

    def __init__(self, folder: str, name: str, opener: _Opener, sync: _SyncFolder) -> None:
        self._folder = folder
        self._sync_folder = sync
        self._path = f"{folder}/{name}"
        self._size = self._synced_ahead = 0
        self._syncing: threading.Thread | None = None
        self._failure: OSError | None = None
        # A buffer would only add system calls, each of which hands the GIL over.
        self._file = open(self._path, "xb", 0, opener=opener)  # noqa: SIM115

    def write(self, data: bytes | memoryview) -> None:
        with files.explained(self._folder):
            rest = memoryview(data)
            while rest:
                rest = rest[self._file.write(rest) :]
        self._size += len(data)
        is_due = self._size - self._synced_ahead >= SYNC_AHEAD
        if is_due and not (self._syncing and self._syncing.is_alive()):
            thread = threading.Thread(target=self._sync_ahead, name="holdall-sync", daemon=True)
            with suppress(RuntimeError):  # No thread can be started, so `commit` does it all.
                thread.start()
                self._syncing, self._synced_ahead = thread, self._size

    def prepare(self) -> None:
        if self._syncing is None:
            with files.explained(self._folder):
                files.start_writing(self._file.fileno(), 0, self._size)

    def commit(self) -> None:
        with files.explained(self._folder):
            files.sync_file(self._file.fileno())
            if self._syncing is not None:
                self._syncing.join()
            if self._failure is not None:
                raise self._failure
            self._file.close()
            self._publish()
            self._sync_folder(self._folder)

    def abort(self) -> None:
        with suppress(OSError):
            self._file.close()
        with suppress(OSError):
            Path(self._path).unlink()

    def _publish(self) -> None:
        pass

    def _sync_ahead(self) -> None:
        """Sync while more bytes come, so that the sync at the end has little left to do."""
        with suppress(OSError), Path(self._path).open("r+b", 0) as file:  # `commit` will do.
            try:
                files.sync_file(file.fileno())
            except OSError as error:
                self._failure = error  # The system may report a lost write only once.


class _Rewriter(_Writer):
    """Writes a draft, which takes the blob's name once it is whole and durable."""

    def __init__(self, folder: str, name: str, opener: _Opener, sync: _SyncFolder) -> None:
        super().__init__(folder, f"{name}.{os.urandom(4).hex()}.new", opener, sync)
        self._name = name

    def _publish(self) -> None:
        Path(self._path).replace(f"{self._folder}/{self._name}")
