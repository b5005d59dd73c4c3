"""What the journal remembers of trimmed changes, so that a cursor which missed none stays valid.

A mark is the position and tag of the last trimmed change in a scope, such as a folder or a kind. A
cursor at or after the mark has missed nothing there. Scopes of one sort share 256 slots by a hash,
which bounds the marks and keeps no name. Sharing a slot can only let a cursor expire.

The cursor must also be from this history, and not from one that a restore has lost. A tag starts
with the id of the opening of the store that wrote it, and a restored store is opened anew. So the
cursor is from here if a mark with its id is no older.
"""

from collections.abc import Collection
from enum import IntEnum
from functools import lru_cache
from zlib import crc32

from holdall.rules.journal.index import FOLDER_DEPTH
from holdall.rules.schema.journal import OPENING_BYTES, Entry, Record, Tail
from holdall.rules.schema.layout import Codec

Marks = dict[int, tuple[int, bytes]]

FLOOR = -1
"""The mark before which changes may have gone unnoted."""

_MARKS = Codec(Marks)


class _Sort(IntEnum):
    BUCKET, TOP_FOLDER, STORE, FOLDER, FILE, ALL_FILES = range(6)
    KIND, BUCKET_KIND, ACTOR, OPENING = range(6, 10)

    def slot(self, *names: object) -> int:
        return 256 * self + crc32(repr(names).encode()) % 256


def of(tail: Tail) -> Marks:
    return {FLOOR: (tail.position, tail.tag)} | (_MARKS.decode(tail.marks) if tail.marks else {})


def add(marks: Marks, last: int, record: Record) -> None:
    """Take in a record that is being trimmed, whose last position is given."""
    marks[_Sort.OPENING.slot(record.tag[:OPENING_BYTES])] = last, record.tag
    for position, entry in enumerate(record.entries, last - len(record.entries) + 1):
        if entry is not None:
            marks.update(dict.fromkeys(_slots(entry), (position, record.tag)))


def missed_nothing(
    tail: Tail,
    cursor: tuple[int, bytes],
    bucket: str | None,
    prefix: str,
    key: str | None,
    kinds: Collection[str] | None,
    actor: str | None,
) -> bool:
    """Whether it is certain that no trimmed change after the cursor fits this filter."""
    marks, (position, tag) = of(tail), cursor
    opening = tag[:OPENING_BYTES]
    if not any(at >= position and mark.startswith(opening) for at, mark in marks.values()):
        return False
    covers = [[_Sort.STORE.slot()]]  # Each list of slots covers all that the filter selects.
    if actor is not None:
        covers.append([_Sort.ACTOR.slot(actor)])
    if kinds is not None:
        covers.append([_Sort.KIND.slot(kind) for kind in kinds])
    if bucket is not None:
        places = _places(bucket, key or prefix) + ([_Sort.FILE.slot(bucket, key)] if key else [])
        covers += ([place, _Sort.ALL_FILES.slot(bucket)] for place in places)
        if kinds is not None:
            covers.append([_Sort.BUCKET_KIND.slot(bucket, kind) for kind in kinds])
    later = {slot for slot, (at, _) in marks.items() if at > position}
    return FLOOR not in later and any(map(later.isdisjoint, covers))


def _slots(entry: Entry) -> list[int]:
    if entry.kind == "lost":
        return [FLOOR]
    ends = [(entry.bucket, entry.key)]
    if entry.kind == "moved" and entry.source is not None:
        ends.append((entry.source.bucket, entry.source.key))
    slots: list[int] = []
    for bucket, key in ends:
        folder = key[: key.rfind("/") + 1] if key else ""
        slots += _wider_slots(entry.kind, entry.actor.name, entry.actor.parent, bucket, folder)
        slots.append(_Sort.FILE.slot(bucket, key))
    return slots


@lru_cache(256)
def _wider_slots(kind: str, actor: str, parent: str, bucket: str | None, folder: str) -> list[int]:
    # A reader who may see only one end of a move sees it as one of the other two.
    kinds = (kind, "created", "deleted") if kind == "moved" else (kind,)
    slots = [_Sort.STORE.slot(), *map(_Sort.KIND.slot, kinds)]
    slots += map(_Sort.ACTOR.slot, (actor, parent))
    if bucket is not None:
        slots += _places(bucket, folder)
        slots += (_Sort.BUCKET_KIND.slot(bucket, one) for one in kinds)
    if kind in ("bucket_deleted", "erased"):
        slots.append(_Sort.ALL_FILES.slot(bucket))
    return slots


def _places(bucket: str, prefix: str) -> list[int]:
    """The slots of the bucket and of the folders that hold every key with this prefix."""
    folders = prefix.split("/")[:-1][:FOLDER_DEPTH]
    slots = [_Sort.BUCKET.slot(bucket)]
    for depth in range(1, len(folders) + 1):
        sort = _Sort.FOLDER if depth > 1 else _Sort.TOP_FOLDER
        slots.append(sort.slot(bucket, *folders[:depth]))
    return slots
