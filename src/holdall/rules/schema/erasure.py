"""The records of erasures: those under way, and what is kept of each for good."""

import hashlib
from enum import IntEnum

from msgspec import Struct

from holdall.actors import Actor
from holdall.rules.schema.layout import Codec


class Stage(IntEnum):
    """In their order."""

    PROTECTION = 0
    VERSIONS = 1
    BIN = 2
    UPLOADS = 3
    TRANSFERS = 4
    REVIEWS = 5
    TASKS = 6
    DELETED_BUCKETS = 7
    COPIES = 8
    RETIRED_BODIES = 9
    SET_ASIDE = 10
    SET_ASIDE_BODIES = 11
    MOVES = 12
    JOURNAL = 13
    CHANGED_KEYS = 14
    BYTES = 15
    """No record has the names now, not even this one. Blobs and the catalog's files are left."""


class Job(Struct):
    """An erasure that is under way."""

    serial: int
    actor: Actor
    bucket: str = ""
    prefix: str = ""
    bucket_id: bytes | None = None
    """`None` if the bucket had been deleted."""
    stage: Stage = Stage.PROTECTION
    position: bytes = b""
    """Where the stage goes on."""
    versions: int = 0
    uploads: int = 0
    copies: int = 0
    bodies: set[int] = set()
    """Those of the set-aside records that it has dropped."""
    found: bool = False
    """Whether it has met a trace of the files that its counts leave out."""

    @property
    def path(self) -> str:
        """How `bucket/key` starts for each file that it erases."""
        return f"{self.bucket}/{self.prefix}"


class Erasure(Struct, frozen=True):
    """Tells a backup which files to drop from its history, without naming them."""

    serial: int
    """Drawn as it ended, so a later erasure has a higher one."""
    time: float
    salt: bytes
    length: int
    digest: bytes
    """Of the first `length` bytes of `bucket/key`."""
    job: int
    versions: int
    uploads: int
    copies: int
    found: bool = False
    """Whether the store had any trace of the files."""
    forgotten: tuple[float, int] | None = None
    """The time and position of the last `Move` that had been trimmed."""

    def covers(self, bucket: str, key: str) -> bool:
        """Whether it erased this name. For a `copied_from`, split that at its first slash."""
        return digest_of(self.salt, f"{bucket}/{key}".encode()[: self.length]) == self.digest


class Destroyed(Struct, array_like=True, frozen=True):
    """A version that an erasure destroyed, which a backup may know only under an earlier name."""

    body: int
    version: str
    was_last: bool
    """Whether no other version had its body."""
    moved: tuple[float, int] | None = None
    """If it had gone before the erasure: the time and position of its `Move` under the prefix."""


class Move(Struct, array_like=True, frozen=True):
    path: str
    """The new `bucket/key`."""
    time: float
    position: int
    """The end of the journal before its commit."""
    versions: list[tuple[int, str, bool]]
    """Each one's body and id, and whether no other file had that body."""


def digest_of(salt: bytes, path: bytes) -> bytes:
    return hashlib.blake2b(path, digest_size=16, salt=salt).digest()


JOBS = Codec(list[Job])
ERASURE = Codec(Erasure)
DESTROYED = Codec(list[Destroyed])
MOVE = Codec(Move)
