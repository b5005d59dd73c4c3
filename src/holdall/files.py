"""The few system calls that durability and locking rest on, made portable."""

import errno
import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO

from holdall.errors import Busy, Error, StorageFull, Unavailable

if sys.platform == "win32":
    import msvcrt

    def _lock_one_byte(descriptor: int, mode: int) -> None:
        """Windows locks at the file's position, and a locked byte cannot be read or written.

        So the byte is always the same one, far past the end of the file.
        """
        position = os.lseek(descriptor, 0, os.SEEK_CUR)
        os.lseek(descriptor, 1 << 30, os.SEEK_SET)
        try:
            msvcrt.locking(descriptor, mode, 1)
        finally:
            os.lseek(descriptor, position, os.SEEK_SET)

else:
    import fcntl


Owner = tuple[int, int] | None
"""The user and group to give new files to. `None` leaves them with this process's."""

LOCK_POLL = 0.002


def owner_of(*paths: Path) -> Owner:
    """The owner of the first of these that exists, if it is another user and this is root."""
    if sys.platform != "win32" and os.geteuid() == 0:
        for path in paths:
            with suppress(OSError):
                status = path.stat()
                return (status.st_uid, status.st_gid) if status.st_uid else None
    return None


def open_private(path: str | Path, flags: int, owner: Owner = None) -> int:
    """`os.open`, for a binary file that only its owner may read."""
    if sys.platform == "win32":
        return os.open(path, flags | os.O_BINARY, 0o600)
    if owner is None:
        return os.open(path, flags, 0o600)
    # Root is in another user's folder: it follows no link there, and gives away only what it made.
    flags |= os.O_NOFOLLOW
    if flags & os.O_CREAT:
        try:
            descriptor = os.open(path, flags | os.O_EXCL, 0o600)
        except FileExistsError:
            if flags & os.O_EXCL:
                raise
        else:
            with suppress(OSError):  # Some file systems have no owners.
                os.fchown(descriptor, *owner)
            return descriptor
    return os.open(path, flags & ~os.O_CREAT)


if sys.platform == "win32":

    def pread(descriptor: int, size: int, start: int, /) -> bytes:
        os.lseek(descriptor, start, os.SEEK_SET)
        return os.read(descriptor, size)
else:
    pread = os.pread


def sync_file(descriptor: int) -> None:
    if sys.platform == "darwin":
        try:
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)  # Its fsync stops at the drive's cache.
            return
        except OSError as error:
            # A mounted share has only fsync. Any other failure may be a lost write.
            if error.errno not in (errno.ENOTSUP, errno.EOPNOTSUPP, errno.ENOTTY, errno.EINVAL):
                raise
    os.fsync(descriptor)


def start_writing(descriptor: int, start: int, end: int) -> None:
    """Have the disk begin on these bytes now, so that the sync at the end has little left to do."""
    if sys.platform == "linux" and hasattr(os, "posix_fadvise"):  # It drops only clean pages.
        os.posix_fadvise(descriptor, start, end - start, os.POSIX_FADV_DONTNEED)


def read_if_cached(path: str, start: int, end: int) -> bytes | None:
    """A range of a file, if it seems to be in the page cache. Not every Python can ask."""
    if sys.platform == "linux" and hasattr(os, "RWF_NOWAIT"):
        try:
            descriptor = os.open(path, os.O_RDONLY)
            try:
                for probe in (start, end - 1):
                    os.preadv(descriptor, [bytearray(1)], probe, os.RWF_NOWAIT)
                return os.pread(descriptor, end - start, start)
            finally:
                os.close(descriptor)
        except (OSError, NotImplementedError):
            return None
    return None


def sync_folder(path: str | Path) -> None:
    """Make the names in a folder durable. Windows has no such call: NTFS journals them."""
    if sys.platform != "win32":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            sync_file(descriptor)
        finally:
            os.close(descriptor)


def make_folder(path: Path, owner: Owner = None) -> None:
    """Make a private folder and any missing parents, durably."""
    if not path.exists():
        make_folder(path.parent)  # Even if it is there: its maker may have died before syncing.
    make_unsynced_folder(path, owner)
    if not is_on_read_only_media(path.parent):
        sync_folder(path.parent)


def make_unsynced_folder(path: Path, owner: Owner = None) -> None:
    """Make a private folder, if it is not there. It is durable once its parent has been synced."""
    is_new = not path.exists() if owner else False
    path.mkdir(mode=0o700, exist_ok=True)
    if sys.platform != "win32" and owner is not None and is_new:
        with suppress(OSError):
            os.chown(path, *owner, follow_symlinks=False)


def replace_file(path: Path, content: bytes, owner: Owner = None) -> None:
    """Write a small file durably, so that a reader sees the old content or the new."""
    with replacing(path, owner) as file:
        file.write(content)


@contextmanager
def replacing(path: Path, owner: Owner = None) -> Iterator[IO[bytes]]:
    """A private file that takes the place of `path` once it is whole and durable."""
    draft = path.with_name(f"{path.name}.{os.urandom(4).hex()}.new")
    try:
        with open(draft, "xb", opener=partial(open_private, owner=owner)) as file:
            yield file
            file.flush()
            sync_file(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    sync_folder(path.parent)


def lock(descriptor: int, timeout: float | None = None) -> None:
    """Take a lock that ends with its holder's process. With no timeout, queue in the kernel."""
    if sys.platform != "win32" and timeout is None:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        return
    deadline = None if timeout is None else time.monotonic() + timeout
    while not _try_lock(descriptor):
        if deadline is not None and time.monotonic() > deadline:
            raise Busy(f"another process has held a lock for over {timeout:g} s: try again")
        time.sleep(LOCK_POLL)


def _try_lock(descriptor: int) -> bool:
    try:
        if sys.platform == "win32":
            _lock_one_byte(descriptor, msvcrt.LK_NBLCK)
        else:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    except OSError as error:
        # Wine refuses a lock that is held without setting errno.
        if sys.platform != "win32" or error.errno in (errno.EBADF, errno.EINVAL):
            raise
        return False
    return True


def unlock(descriptor: int) -> None:
    if sys.platform == "win32":
        _lock_one_byte(descriptor, msvcrt.LK_UNLCK)
    else:
        fcntl.flock(descriptor, fcntl.LOCK_UN)


def is_on_read_only_media(folder: Path) -> bool:
    """Whether nothing can be made in a folder, by its mount or by its mode."""
    return folder.is_dir() and not os.access(folder, os.W_OK)


def require_writable(paths: Iterable[Path]) -> None:
    """Raise `Unavailable` for the first of those that exist which this process cannot write to."""
    for path in paths:
        if not os.access(path, os.W_OK) and os.access(path, os.F_OK):
            raise Unavailable(
                f"cannot write to {path}: give it to the store's owner with chown, and check its "
                "mode and its mount"
            )


def disk_full(place: str | Path) -> StorageFull:
    return StorageFull(
        f"the disk that holds {place} is full: delete files, then run `holdall sweep --now`"
    )


class explained:
    """Turn the system's errors about `place` into holdall's. A generator would be slower."""

    __slots__ = ("_place",)

    def __init__(self, place: str | Path) -> None:
        self._place = place

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, OSError) and not isinstance(error, Error):
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise disk_full(self._place) from error
            raise Unavailable(f"cannot use {self._place}: {error.strerror}") from error
