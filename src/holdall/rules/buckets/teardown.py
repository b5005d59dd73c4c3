"""Deleting a bucket: one write takes its name away, and the sweep clears what it held."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from holdall.catalog import Event, Txn
from holdall.catalog.backend import Item
from holdall.errors import BucketNotEmpty, Corrupt, Protected
from holdall.rules.buckets import buckets, usage
from holdall.rules.buckets.buckets import BucketRef
from holdall.rules.journal import events
from holdall.rules.objects import bin, damaged, deletes
from holdall.rules.schema import layout
from holdall.rules.schema.layout import StoreTask
from holdall.rules.schema.records import BucketRecord, Version
from holdall.rules.storage import blobs, bodies, references
from holdall.rules.tasks import schedule
from holdall.rules.webhooks import subscriptions

BUCKET_DELETED = "bucket deleted"


def delete_bucket(txn: Txn, ref: BucketRef, force: bool) -> None:
    bucket = buckets.writable(txn, ref)
    if (key := next(deletes.protected_keys(txn, bucket), None)) is not None:
        raise (Protected if force else BucketNotEmpty)(
            f"bucket {bucket.name!r} holds {key!r}, which is retained or held: "
            "wait, or release the hold"
        )
    if not force and (content := next(_contents(txn, bucket), None)) is not None:
        raise BucketNotEmpty(
            f"bucket {bucket.name!r} still holds {content}: empty it, or delete it with force"
        )
    usage.count_in_store(txn, bucket.id, -1)
    events.emit(txn, "bucket_deleted", bucket, force=force, owner=bucket.owner)
    subscriptions.end_all(txn, bucket.name, bucket)
    buckets.free_name(txn, bucket)
    txn.delete(layout.bucket_name(bucket.id))
    layout.TIME.put(txn, layout.inside(bucket.id, layout.DELETED_AT), txn.now)
    schedule.set_next_visit(txn, bucket.id, None)
    schedule.add(txn, StoreTask.DELETED_BUCKET, txn.now, bucket.id + bucket.name.encode())


def clear_some(txn: Txn, subject: bytes, budget: int) -> int:
    """Remove up to `budget` of a deleted bucket's records, and come back if that was not all."""
    bucket_id, name = subject[:8], subject[8:].decode()
    if buckets.find_by_id(txn, bucket_id) is not None:
        return 0
    usage.flush(txn)  # Otherwise the commit would write the bucket's counters again.
    items = txn.scan(*layout.under(layout.inside(bucket_id)), budget, damaged=True)
    if any_protected(txn, bucket_id, items):
        raise Corrupt(
            f"the deleted bucket {name!r} has a version that is retained or held, which a damaged "
            "index hid: `holdall check --repair` recovers it"
        )
    for record, value in items:
        txn.delete(record)
        try:
            _release_record(txn, name, record, value)
        except Corrupt as error:
            damaged.set_aside(txn, record, value)
            txn.events.append(Event(schedule.FAILED, name, str(error)))
    if len(items) == budget:
        schedule.add(txn, StoreTask.DELETED_BUCKET, txn.now, subject)
    return len(items)


def any_protected(txn: Txn, bucket_id: bytes, items: Iterable[Item]) -> bool:
    """Whether these records of a deleted bucket show that the deletion should have been refused.

    That goes by an index, and no checksum shows a lost entry. An unfinished import has no time of
    deletion, and is cleared whatever it holds.
    """
    deleted_at = None
    with suppress(Corrupt):
        deleted_at = layout.TIME.get(txn, layout.inside(bucket_id, layout.DELETED_AT))
    if deleted_at is None:
        return False
    for record, value in items:
        with suppress(Corrupt):
            version = references.version_in(record, value)
            if version is not None and version.protected(max(deleted_at, txn.now)):
                return True
    return False


def _release_record(txn: Txn, bucket: str, record: bytes, value: bytes) -> None:
    """Give up the body or the blob that a record owns, if any."""
    section, rest = layout.section_of(record)
    if section in (layout.CURRENT, layout.HISTORY):
        _release(txn, bucket, layout.unkeyed(rest)[0], layout.VERSION_RECORD.decode(value))
    elif section == layout.BIN:
        binned = layout.BINNED_RECORD.decode(value)
        _release(txn, bucket, binned.key, binned.version)
    elif section == layout.PARTS:
        blobs.doom(txn, layout.PIECE_RECORD.decode(value).blob)


def _release(txn: Txn, bucket: str, key: str, version: Version) -> None:
    if version.content is not None:
        bodies.release(txn, version.content, f"{bucket}/{key}")
        txn.events.append(Event(BUCKET_DELETED, bucket, key, version.id))


def _contents(txn: Txn, bucket: BucketRecord) -> Iterator[str]:
    """Words for each thing in the bucket that a listing would show."""
    for section, what in ((layout.CURRENT, "files"), (layout.HISTORY, "versions or markers")):
        for _, value in txn.walk(*layout.under(layout.inside(bucket.id, section))):
            if not layout.VERSION_RECORD.decode(value).expired(txn.now):
                yield what
    if any(txn.now < binned.purge_at for binned in bin.by_key(txn, bucket, b"")):
        yield "files in its bin"
