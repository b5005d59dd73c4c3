"""Deferred work, in order of time.

Work inside a bucket is listed with the bucket, and the store's list has one entry for the bucket's
earliest. So a quota can reclaim one bucket's expired files, a read-only bucket can be passed over,
and a deleted bucket's work goes with it. An entry is a hint: whoever acts on it checks again.
"""

from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from holdall.catalog import Damaged, Txn
from holdall.rules.schema import layout
from holdall.rules.schema.layout import BucketTask, StoreTask

BACKOFF = 15 * 60
"""How long an item that failed waits, so that it blocks no other."""
STALE = "stale"
"""The event for an entry whose subject needed nothing."""
FAILED = "failed"
"""The event for an item that could not be dealt with."""


class Entry(NamedTuple):
    key: bytes
    time: float
    subject: bytes


def add(txn: Txn, kind: StoreTask, time: float, subject: bytes) -> None:
    txn.put(layout.due(kind) + layout.time(time) + subject, b"")


def remove(txn: Txn, kind: StoreTask, time: float, subject: bytes) -> None:
    txn.delete(layout.due(kind) + layout.time(time) + subject)


def due(txn: Txn, kind: StoreTask, until: float, limit: int) -> list[Entry]:
    return _entries(txn, layout.due(kind), until, limit)


def add_task(txn: Txn, bucket_id: bytes, kind: BucketTask, time: float, subject: bytes) -> None:
    txn.put(layout.tasks(bucket_id, kind) + layout.time(time) + subject, b"")
    listed = next_visit(txn, bucket_id)
    if listed is None or time < listed:
        set_next_visit(txn, bucket_id, time)


def remove_task(txn: Txn, bucket_id: bytes, kind: BucketTask, time: float, subject: bytes) -> None:
    txn.delete(layout.tasks(bucket_id, kind) + layout.time(time) + subject)


def has_task(txn: Txn, bucket_id: bytes, kind: BucketTask, time: float, subject: bytes) -> bool:
    return txn.get(layout.tasks(bucket_id, kind) + layout.time(time) + subject) is not None


def due_tasks(
    txn: Txn, bucket_id: bytes, kind: BucketTask, until: float, limit: int
) -> list[Entry]:
    return _entries(txn, layout.tasks(bucket_id, kind), until, limit)


def next_visit(txn: Txn, bucket_id: bytes) -> float | None:
    """When the sweep will next look at the bucket."""
    return layout.TIME.get(txn, layout.inside(bucket_id, layout.NEXT_TASK))


def plan_next_visit(txn: Txn, bucket_id: bytes, kinds: Iterable[BucketTask] = BucketTask) -> None:
    firsts = (due_tasks(txn, bucket_id, kind, float("inf"), 1) for kind in kinds)
    set_next_visit(txn, bucket_id, min((first[0].time for first in firsts if first), default=None))


def set_next_visit(txn: Txn, bucket_id: bytes, time: float | None) -> None:
    key = layout.inside(bucket_id, layout.NEXT_TASK)
    if (listed := next_visit(txn, bucket_id)) is not None:
        remove(txn, StoreTask.BUCKET_TASKS, listed, bucket_id)
        txn.delete(key)
    if time is not None:
        add(txn, StoreTask.BUCKET_TASKS, time, bucket_id)
        layout.TIME.put(txn, key, time)


def _entries(txn: Txn, prefix: bytes, until: float, limit: int) -> list[Entry]:
    end = layout.under(prefix + layout.time(until))[1]
    # A damaged entry must not hold up those behind it. `check` reports it.
    items = txn.walk(prefix, end, max(limit, 1), damaged=True)
    keys = (key for key, value in items if not isinstance(value, Damaged))
    return [Entry(key, *layout.untimed(key[len(prefix) :])) for key in islice(keys, limit)]
