"""New versions and new keys for bodies that are already stored. No byte is copied."""

from collections.abc import Callable
from functools import partial
from itertools import dropwhile
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from holdall.catalog import Txn
from holdall.errors import Conflict, InvalidArgument
from holdall.info import Checksum, FileInfo
from holdall.rules.backups import moves
from holdall.rules.buckets import buckets, quotas, verdicts
from holdall.rules.buckets.buckets import BucketRef
from holdall.rules.journal.events import RESTORED, UPDATED, Cause, source_of
from holdall.rules.objects import damaged, deletes, reads, versions, writes
from holdall.rules.objects.conditions import Condition
from holdall.rules.objects.deletes import Delete
from holdall.rules.objects.stack import MOVED, NULL, Stack
from holdall.rules.objects.writes import Put
from holdall.rules.schema.records import Content, Piece, Protection, Version
from holdall.rules.schema.serials import next_id
from holdall.rules.storage import bodies


class Place(Struct, frozen=True):
    """A key, or one of its versions, and what must hold of it."""

    bucket: BucketRef
    key: str
    version: str | None = None
    condition: Condition | None = None


def copy(
    txn: Txn,
    source: Place,
    target: Place,
    changes: dict[str, Any],
    protection: Protection,
    checksum: Checksum | None,
    rekey: Callable[[Content, Callable[[], list[Piece]]], Content] | None = None,
) -> FileInfo:
    """The source is read here, in the transaction that shares its body, so that is still live."""
    bucket = buckets.writable(txn, target.bucket)
    # Not settled, as its bucket may be read-only; `lookup` hides what has expired all the same.
    origin = Stack(txn, buckets.readable(txn, source.bucket), source.key)
    version = reads.lookup(origin, source.version, source.condition)
    verdicts.note_source(txn, origin.bucket, version)
    if checksum is not None and version.content is not None:
        version = replace(version, content=replace(version.content, checksum=checksum))
    if rekey is not None and (content := version.content) is not None:
        version = replace(
            version, content=rekey(content, partial(bodies.pieces, txn, content.body))
        )
    stack = damaged.settled(txn, bucket, target.key, discard=target.condition is None)
    # Copying a version onto its own key is how S3's clients restore it.
    restores = source.version is not None and (origin.bucket, source.key) == (bucket, target.key)
    attributes = version.attributes.changed(changes)
    cause = RESTORED if restores else Cause("created", source=source_of(origin.bucket, source.key))
    request = Put(
        target.key, attributes, protection, target.condition, keep_replaced=restores, cause=cause
    )
    return _write_reference(stack, request, version, f"{source.bucket.name}/{source.key}")


def update(txn: Txn, place: Place, changes: dict[str, Any]) -> FileInfo:
    """A new current version with the content of the one named, or of the current one."""
    stack = versions.settled(txn, buckets.writable(txn, place.bucket), place.key)
    version = versions.require(stack, place.version)
    verdicts.note_source(txn, stack.bucket, version)
    restores = place.version is not None
    protection = Protection() if restores else writes.kept_protection(stack, version)
    attributes = version.attributes.changed(changes)
    cause = RESTORED if restores else UPDATED
    request = Put(
        place.key, attributes, protection, place.condition, keep_replaced=restores, cause=cause
    )
    return _write_reference(stack, request, version, version.copied_from)


def move(txn: Txn, source: Place, target: Place, replacing: bool) -> FileInfo:
    if (source.bucket, source.key) == (target.bucket, target.key):
        raise InvalidArgument(f"{source.key!r} cannot be moved onto itself: choose another key")
    origin = versions.settled(txn, buckets.writable(txn, source.bucket), source.key)
    stack = versions.settled(txn, buckets.writable(txn, target.bucket), target.key)
    current = reads.lookup(origin, None, source.condition)
    if target.condition is not None:
        target.condition.require(stack, stack.current)
    moves.note(txn, f"{stack.bucket.name}/{target.key}", [current] if replacing else origin)
    cause = Cause("moved", source=source_of(origin.bucket, source.key))
    if replacing:
        versions.refuse_if_protected(origin, current)
        verdicts.note_source(txn, origin.bucket, current)
        assert current.content is not None
        request = Put(
            target.key, current.attributes, writes.kept_protection(stack, current), cause=cause
        )
        writes.write(
            stack, request, bodies.add_reference(txn, current.content), current.copied_from
        )
        deletes.delete_in(origin, Delete(source.key, reason=MOVED))
    else:
        _require_free(stack)
        _carry(origin, stack, cause)
    return stack.info(versions.require(stack, None))


def _write_reference(
    stack: Stack, request: Put, version: Version, copied_from: str | None
) -> FileInfo:
    assert version.content is not None
    content = bodies.add_reference(stack.txn, version.content)
    return stack.info(writes.write(stack, request, content, copied_from))


def _require_free(stack: Stack) -> None:
    """A deleted file's name is free. Its versions stay, but markers that hide nothing go."""
    if stack.current is not None:
        raise Conflict(
            f"{stack} already exists: choose another key, or move with replace",
            current=stack.current.id,
        )
    if not any(v.content is not None and not v.expired(stack.txn.now) for v in stack):
        for leftover in deletes.every_version(stack):
            versions.destroy(stack, leftover, versions.EXPIRED)


def _carry(origin: Stack, stack: Stack, cause: Cause) -> None:
    """Move every entry, oldest first. In another bucket they take on its defaults."""
    txn, entries = stack.txn, []
    for version in reversed(deletes.every_version(origin)):
        if version.expired(txn.now):
            versions.destroy(origin, version, versions.EXPIRED)
        else:
            versions.refuse_if_protected(origin, version)
            verdicts.note_source(txn, origin.bucket, version)
            origin.remove(version, None)
            entries.append(version)
    # Markers that hide nothing are no reason to give a bucket history.
    entries = list(dropwhile(lambda version: version.content is None, entries))
    if len(entries) > 1 and not stack.bucket.versioned:
        stack.bucket = buckets.save(txn, replace(stack.bucket, versioned=True))
    for version in entries:
        is_file = version is entries[-1]
        if stack.bucket.id != origin.bucket.id and version.content is not None:
            version = _with_defaults(stack, version)
        # The key may have versions of its own, and no two may answer to one name.
        if version.null and (null := stack.find(NULL)) is not None:
            stack.rewrite(null, replace(null, null=False))
        if stack.find(version.id) is not None:
            version = replace(version, id=next_id(txn))
        stack.push(version, cause if is_file else None)
    versions.prune(stack)


def _with_defaults(stack: Stack, version: Version) -> Version:
    txn, bucket = stack.txn, stack.bucket
    quotas.admit_version(txn, bucket, stack.key, version)
    retain_until, retention_mode = writes.retention(txn, bucket, Protection())
    return replace(
        version,
        null=version.null or not bucket.versioned,
        expires=version.expires or writes.expiry(txn, bucket, Protection()),
        retain_until=retain_until,
        retention_mode=retention_mode,
    )
