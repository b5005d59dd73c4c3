"""Appending to the journal, and finding a place in it."""

import os
import random
from bisect import bisect_left
from contextlib import suppress

from holdall.catalog import Txn
from holdall.errors import Corrupt
from holdall.rules.journal import changed_keys, index, records
from holdall.rules.schema import layout
from holdall.rules.schema.journal import HEAD, RECORD, TAIL, Entry, Head, Record, Tail

TAG_BYTES = 6
RECORD_ENTRIES = 256
"""A record ends at each multiple of this, so none spans two of the index's segments."""

# Not os.urandom, whose system call would hand over the GIL, nor the generator that users may seed.
_random = random.Random()
if os.name == "posix":
    os.register_at_fork(after_in_child=_random.seed)


def append(opening: bytes, txn: Txn) -> None:
    """The last step of each commit group. One that has nothing to tell writes nothing."""
    if not txn.changes:
        return
    old = head(txn)
    keys = [] if old.keys_since is None else changed_keys.of_commit(txn)
    if not (txn.journal or keys) or _is_copy(txn):
        return
    entries: list[Entry | None] = txn.journal or [None]
    if not old.position:  # So that a cursor from before the first change outlasts a restore.
        TAIL.put(txn, layout.JOURNAL_TAIL, tail(txn))
    position, tag, done = old.position, opening + _random.randbytes(TAG_BYTES - len(opening)), 0
    while some := entries[done : done + RECORD_ENTRIES - position % RECORD_ENTRIES]:
        position, done = position + len(some), done + len(some)
        RECORD.put(txn, layout.journal_record(position), Record(txn.now, tag, some))
        if not position % index.SEGMENT:
            index.build(txn, position)
    if keys:
        changed_keys.save(txn, position, keys)
    HEAD.put(txn, layout.JOURNAL_HEAD, Head(position, tag, old.keys_since))


def head(txn: Txn) -> Head:
    """Damage to this one record must not stop every write, so it can be worked out again."""
    try:
        return HEAD.get(txn, layout.JOURNAL_HEAD) or find_head(txn)
    except Corrupt:
        return find_head(txn)


def find_head(txn: Txn) -> Head:
    """From the records. Whether the changed keys are complete is not known then."""
    if not records.exist_from(txn, 0):
        end = tail(txn)
        return Head(end.position, end.tag)
    last = bisect_left(range(1 << 62), True, key=lambda at: not records.exist_from(txn, at + 1))
    with suppress(Corrupt):
        return Head(last, RECORD.require(txn, layout.journal_record(last)).tag)
    return Head(last, bytes(TAG_BYTES))


def tail(txn: Txn) -> Tail:
    with suppress(Corrupt):
        if (stored := TAIL.get(txn, layout.JOURNAL_TAIL)) is not None:
            return stored
    origin = layout.STORE_RECORD.require(txn, layout.STORE).id.encode()[:TAG_BYTES]
    with suppress(Corrupt):
        for last, record in records.between(txn, 0, 1 << 62):
            return Tail(last - len(record.entries), origin)
    return Tail(0, origin)


def track_keys(txn: Txn, on: bool) -> Head:
    """Start or stop keeping the keys that each commit changes. Starting twice changes nothing."""
    old = head(txn)
    if on == (old.keys_since is not None):
        return old
    return _save_head(txn, old, old.position if on else None)


def release_keys(txn: Txn, position: int) -> bool:
    """Drop some of the changed keys up to a position, and tell whether more may be left."""
    old = head(txn)
    if old.keys_since is not None and old.keys_since < position:
        _save_head(txn, old, min(position, old.position))
    return changed_keys.delete_some(txn, position)


def forget_keys(txn: Txn) -> None:
    """Say that the changed keys so far are not all known. Those of later commits still are."""
    if (old := head(txn)).keys_since is not None:
        _save_head(txn, old, old.position + 1)


def keys_after(txn: Txn, position: int) -> changed_keys.Commits | None:
    """The keys that have changed since a position, or `None` if they are not all known."""
    since = head(txn).keys_since
    return None if since is None or position < since else changed_keys.after(txn, position)


def _save_head(txn: Txn, old: Head, keys_since: int | None) -> Head:
    HEAD.put(txn, layout.JOURNAL_HEAD, new := Head(old.position, old.tag, keys_since))
    return new


def _is_copy(txn: Txn) -> bool:
    """A backup's journal is its source's, so that it goes on if the backup is promoted."""
    return not txn.journal and layout.STORE_RECORD.require(txn, layout.STORE).copy is not None
