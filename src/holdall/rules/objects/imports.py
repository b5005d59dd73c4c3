"""Filling a bucket that has no name yet, so that it appears whole or not at all.

Until it is published it is a deleted bucket whose clearing is put off for as long as the import
moves. Its deadline is the first of its records, and so the first that the sweep would remove.

Once it is published, the journal is told of its files, in as many commits as that takes. The bucket
takes no write until then, so the feed stays in order.
"""

from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from holdall import limits
from holdall.catalog import Txn
from holdall.errors import BucketExists, Corrupt, InvalidArgument, UploadExpired
from holdall.rules.buckets import buckets, usage
from holdall.rules.encryption.vault import require_current
from holdall.rules.erasure import erasures
from holdall.rules.journal import events
from holdall.rules.objects import stack
from holdall.rules.objects.stack import Stack
from holdall.rules.schema import layout
from holdall.rules.schema.layout import BucketTask, StoreTask
from holdall.rules.schema.records import BucketRecord, Content, Version
from holdall.rules.schema.serials import next_serial
from holdall.rules.storage import bodies
from holdall.rules.storage.bodies import Staged
from holdall.rules.tasks import schedule
from holdall.settings import Settings


class Arrival(NamedTuple):
    """A version or a marker. The first to name a `body` brings it, and the others share it."""

    key: str
    version: Version
    body: str | None = None
    staged: Staged | None = None


def begin(txn: Txn, bucket: BucketRecord, timeout: float) -> BucketRecord:
    _require_free(txn, bucket.name)
    draft = replace(bucket, id=layout.number(next_serial(txn)), created=txn.now)
    _set_deadline(txn, draft, txn.now + timeout)
    return draft


def renew(txn: Txn, draft: BucketRecord, timeout: float) -> None:
    _require_alive(txn, draft)
    _set_deadline(txn, draft, txn.now + timeout)


def add(
    txn: Txn,
    draft: BucketRecord,
    arrivals: list[Arrival],
    known: dict[str, Content],
    timeout: float,
) -> dict[str, Content]:
    """Stack these on their keys, in order. Returns the bodies that they brought."""
    renew(txn, draft, timeout)
    usage.count_in_store(txn, draft.id, 1)
    # An archive arrives whole, whatever its quotas.
    unlimited = replace(draft, settings=Settings(inspect=draft.settings.inspect))
    brought: dict[str, Content] = {}
    for key, version, body, staged in arrivals:
        if body is not None and staged is not None:
            brought[body] = bodies.create(txn, staged)
            version = replace(version, content=brought[body])
        elif body is not None:
            content = require_current(txn, brought.get(body) or known[body])
            version = replace(version, content=bodies.add_reference(txn, content))
        _push(Stack(txn, unlimited, key), version)
    usage.count_in_store(txn, draft.id, -1)  # The store counts a bucket once it has its name.
    schedule.set_next_visit(txn, draft.id, None)
    return brought


def publish(txn: Txn, draft: BucketRecord) -> BucketRecord:
    _require_alive(txn, draft)
    _require_free(txn, draft.name)
    _set_deadline(txn, draft, None)
    usage.count_in_store(txn, draft.id, 1)
    layout.TEXT.put(txn, layout.bucket_name(draft.id), draft.name)
    draft = buckets.with_name_checked(txn, draft)
    announce(txn, buckets.save(txn, replace(draft, announced_to="")))
    return draft


def announce(txn: Txn, published: BucketRecord, _subject: bytes = b"") -> bool:
    """Tell the journal of the next files, and return whether it had not been told of all."""
    bucket = buckets.find_by_id(txn, published.id)
    if bucket is None or (key := bucket.announced_to) is None:
        return False
    start, end = layout.current(bucket.id, key), layout.under(layout.current(bucket.id, ""))[1]
    page = txn.scan(start + b"\0", end, limits.BATCH_OPERATIONS, damaged=True)
    for record, value in page:
        with suppress(Corrupt):  # `check` reports it, and it must not keep the bucket closed.
            version = layout.VERSION_RECORD.decode(value)
            key = layout.section_of(record)[1].decode()
            events.of_version(txn, events.CREATED, bucket, key, version, True)
    more = len(page) == limits.BATCH_OPERATIONS
    buckets.save(txn, replace(bucket, announced_to=key if more else None))
    (schedule.add_task if more else schedule.remove_task)(
        txn, bucket.id, BucketTask.ANNOUNCE, 0, b""
    )
    schedule.plan_next_visit(txn, bucket.id)
    return True


def give_up(txn: Txn, draft: BucketRecord) -> None:
    """Does nothing if it was published after all."""
    if _deadline(txn, draft) is not None:
        _set_deadline(txn, draft, 0)


def _push(entries: Stack, version: Version) -> None:
    if not entries.bucket.versioned and (entries.current or not (version.null and version.content)):
        raise InvalidArgument(f"{entries} has history, in a bucket that was never versioned")
    for name in stack.names(version):
        if entries.find(name) is not None:
            raise InvalidArgument(f"{entries} has two versions named {name}")
    entries.push(version, None)  # The journal hears of it when the bucket is published.


def _require_free(txn: Txn, name: str) -> None:
    if buckets.find(txn, name) is not None:
        raise BucketExists(f"there is already a bucket {name!r}: import under another name")
    erasures.require_name_free(txn, name)


def _require_alive(txn: Txn, draft: BucketRecord) -> None:
    if _deadline(txn, draft) is None:
        raise UploadExpired(
            "the import stood still for longer than upload_timeout, and was given up: run it again"
        )


def _deadline(txn: Txn, draft: BucketRecord) -> float | None:
    return layout.TIME.get(txn, layout.inside(draft.id, layout.IMPORTING))


def _set_deadline(txn: Txn, draft: BucketRecord, deadline: float | None) -> None:
    record, subject = layout.inside(draft.id, layout.IMPORTING), draft.id + draft.name.encode()
    if (old := _deadline(txn, draft)) is not None:
        schedule.remove(txn, StoreTask.DELETED_BUCKET, old, subject)
        txn.delete(record)
    if deadline is not None:
        schedule.add(txn, StoreTask.DELETED_BUCKET, deadline, subject)
        layout.TIME.put(txn, record, deadline)
