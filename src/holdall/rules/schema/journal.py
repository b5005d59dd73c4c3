"""The records of the journal. Each may gain fields, at its end and with defaults."""

from typing import Any, NamedTuple

from msgspec import Struct

from holdall.actors import Actor
from holdall.changes import ChangeKind
from holdall.rules.schema.layout import Codec

DEFAULT_REACH = 7 * 86400.0
OPENING_BYTES = 3
"""So much of a tag is the same for all the commits of one opening of the store."""


class Source(NamedTuple):
    """Where a file was moved or copied from."""

    bucket: str
    bucket_id: int
    key: str


class Entry(Struct, array_like=True, omit_defaults=True, frozen=True, gc=False):
    """One event. `version` and `etag` are bytes if they were hexadecimal, to halve their size."""

    kind: ChangeKind
    actor: Actor
    bucket: str | None = None
    bucket_id: int = 0
    """Tells the bucket from a later one of its name, whose keys must not see this."""
    key: str | None = None
    version: Any = None
    size: int | None = None
    etag: Any = None
    content_type: str | None = None
    current: bool = True
    reason: str | None = None
    marker: str | None = None
    source: Source | None = None
    details: dict[str, Any] | None = None


class Record(Struct, array_like=True, frozen=True):
    """A commit's events. `None` holds the place of an erased one, or of a commit that had none."""

    time: float
    tag: bytes
    """Random: it tells this record from one at the same position in another history."""
    entries: list[Entry | None]


class Head(Struct, array_like=True, frozen=True):
    """The end of the journal."""

    position: int
    tag: bytes
    keys_since: int | None = None
    """The changed keys of every commit after this position are kept. `None` turns that off."""


class Tail(Struct, array_like=True, frozen=True):
    """The last position that has been trimmed, and its record's tag."""

    position: int
    tag: bytes
    reach: float = DEFAULT_REACH
    """`keep_changes_for`, as last given. Stored, so that no other process trims by the default."""
    marks: bytes = b""
    """See `journal.marks`. Encoded apart, since few readers need them."""


class Consumer(Struct, array_like=True, frozen=True):
    cursor: str
    holder: str = ""
    held_until: float = 0


RECORD, HEAD, TAIL = Codec(Record), Codec(Head), Codec(Tail)
CONSUMER, KEYS = Codec(Consumer), Codec(list[bytes])
