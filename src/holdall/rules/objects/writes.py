"""Writing a new version."""

from functools import lru_cache, partial

from msgspec import Struct
from msgspec.structs import replace

from holdall import limits
from holdall.catalog import Hint, Txn
from holdall.info import FileInfo, RetentionMode
from holdall.rules.buckets import buckets, quotas
from holdall.rules.buckets.buckets import BucketRef
from holdall.rules.encryption.vault import NO_SSE, Sse
from holdall.rules.journal.events import CREATED, Cause
from holdall.rules.objects import damaged, links, versions
from holdall.rules.objects.conditions import Condition
from holdall.rules.objects.stack import Stack
from holdall.rules.schema import layout
from holdall.rules.schema.records import (
    Attributes,
    BucketRecord,
    Content,
    LinkLimits,
    Moment,
    Protection,
    Version,
)
from holdall.rules.schema.serials import next_id
from holdall.rules.storage import blobs, bodies, dedupe
from holdall.rules.storage.bodies import Staged


class Put(Struct, frozen=True):
    """All of a put but its body."""

    key: str
    attributes: Attributes
    protection: Protection
    condition: Condition | None = None
    skip_identical: bool = False
    keep_replaced: bool = False
    """Keep what this put destroys in the bin for at least a day, whatever the settings."""
    cause: Cause = CREATED
    sse: Sse = NO_SSE
    link: LinkLimits | None = None


def likely_reads(ref: BucketRef, key: str) -> tuple[Hint, ...]:
    """The records that a write to this key will ask for."""
    current = layout.current(ref.id, key)
    return current, partial(_read_by_a_replace, ref, key), *_read_by_every_write(ref)


@lru_cache(maxsize=256)
def _read_by_every_write(ref: BucketRef) -> tuple[bytes, ...]:
    counters = layout.inside(ref.id, layout.COUNTERS)
    return (
        layout.bucket(ref.name),
        counters,
        layout.STORE_COUNTERS,
        layout.SERIAL,
        layout.KEY_RING,
        layout.JOURNAL_HEAD,
        layout.STORE,
    )


def _read_by_a_replace(ref: BucketRef, key: str, txn: Txn) -> list[bytes]:
    version = layout.VERSION_RECORD.get(txn, layout.current(ref.id, key))
    if version is None or version.content is None:
        return []
    count = layout.reference_count(version.content.body)
    return [count, layout.duplicate(count), layout.window(ref.id, key)]


def put(txn: Txn, ref: BucketRef, request: Put, staged: Staged) -> FileInfo:
    return put_in(target(txn, ref, request), request, staged)


def target(txn: Txn, ref: BucketRef, request: Put) -> Stack:
    """The stack that a put writes to. One with no condition may replace a damaged record."""
    bucket = buckets.writable(txn, ref)
    return damaged.settled(txn, bucket, request.key, discard=request.condition is None)


def put_in(stack: Stack, request: Put, staged: Staged) -> FileInfo:
    if request.skip_identical and (kept := keep_if_identical(stack, request, staged)):
        if staged.piece is not None:
            blobs.abandon(stack.txn, staged.piece.blob)
        return stack.info(kept)
    if stack.bucket.settings.dedupe and (shared := shared_body(stack, staged)) is not None:
        return stack.info(write(stack, request, shared))
    content = bodies.create(stack.txn, staged)
    return stack.info(write(stack, request, content, serial=content.body))


def rewrite(txn: Txn, ref: BucketRef, request: Put, staged: Staged) -> FileInfo:
    """New bytes under the file's attributes and expiry. `request` has those detected from them."""
    stack = target(txn, ref, request)
    if (current := stack.current) is not None:
        kept, detected = replace(current.attributes, origin=None), request.attributes
        if detected.charset and detected.content_type == kept.content_type:
            kept = replace(kept, charset=detected.charset)
        request = replace(request, attributes=kept, protection=kept_protection(stack, current))
    return put_in(stack, request, staged)


def keep_if_identical(stack: Stack, request: Put, staged: Staged) -> Version | None:
    """The current version, if it is all that a new one would be."""
    if stack.current is None or not _identical(stack, request, staged):
        return None
    content_type = request.attributes.content_type
    quotas.admit(stack.bucket, stack.key, staged.size, content_type, staged.shown)
    return _refresh(stack, stack.current, request.protection)


def write(
    stack: Stack,
    request: Put,
    content: Content,
    copied_from: str | None = None,
    serial: int | None = None,
) -> Version:
    """Make a new version on top. It takes over one reference to the body."""
    txn, bucket = stack.txn, stack.bucket
    if request.link is not None:
        links.use(txn, bucket, request.link, content, request.attributes.content_type)
    if request.condition is not None:
        request.condition.require(stack, stack.current)
    quotas.admit(bucket, stack.key, content.size, request.attributes.content_type, content.shown)
    retain_until, retention_mode = retention(txn, bucket, request.protection)
    version = Version(
        id=next_id(txn, serial),
        modified=txn.now,
        null=not bucket.settings.versioning,
        content=content,
        attributes=request.attributes,
        expires=expiry(txn, bucket, request.protection),
        retain_until=retain_until,
        retention_mode=retention_mode,
        legal_hold=request.protection.legal_hold,
        copied_from=copied_from,
    )
    if content.shown is None and content.body:  # Format 1 stored it. A dry run has no body.
        quotas.admit_version(txn, bucket, stack.key, version)
    return versions.add(stack, version, request.cause, keep=request.keep_replaced)


def dry_run(txn: Txn, ref: BucketRef, request: Put, size: int) -> int:
    """Raise what a put of this size would raise, and change nothing.

    Returns a size up to which the body may grow before it is worth asking again.
    """
    with txn.attempt(keep=False):
        stack = target(txn, ref, request)
        settings = stack.bucket.settings
        most = limits.FILE_BYTES if settings.max_file_size is None else settings.max_file_size
        if request.link is not None and request.link.max_size is not None:
            most = min(most, request.link.max_size)
        quotas.admit(stack.bucket, stack.key, size, request.attributes.content_type)
        if request.skip_identical and stack.current is not None and size <= stack.current.size:
            return stack.current.size  # It may turn out to be identical, and need no room at all.
        write(stack, request, Content(0, size, "", None, None))
        quotas.enforce(txn)
        return min(most, size + quotas.room(txn, stack.bucket))


def expiry(txn: Txn, bucket: BucketRecord, protection: Protection) -> float | None:
    if protection.expires is not None:
        return protection.expires.at(txn.now)
    return None if bucket.settings.ttl is None else txn.now + bucket.settings.ttl


def kept_protection(stack: Stack, version: Version) -> Protection:
    """The same file under a new version goes on expiring, though no sooner than any new write.

    A time that has passed, while protection kept the file, would end the new version at once.
    """
    if version.expires is None or version.expires <= stack.txn.now:
        return Protection()
    usual = expiry(stack.txn, stack.bucket, Protection()) or 0
    return Protection(expires=Moment(max(version.expires, usual), relative=False))


def retention(
    txn: Txn, bucket: BucketRecord, protection: Protection
) -> tuple[float | None, RetentionMode | None]:
    if protection.retention is not None:
        return protection.retention.at(txn.now), protection.retention_mode or "compliance"
    if bucket.settings.retain_for is not None:
        return txn.now + bucket.settings.retain_for, bucket.settings.retain_mode
    return None, None


def _identical(stack: Stack, request: Put, staged: Staged) -> bool:
    """Whether the current version is all that a new one would be. A damaged one is not."""
    txn, current, protection = stack.txn, stack.current, request.protection
    assert current is not None and current.content is not None
    content, mode = current.content, retention(txn, stack.bucket, protection)[1]
    return (
        request.condition is None
        and protection.retention is None
        and not protection.legal_hold
        and current.attributes == request.attributes
        and (content.sha256, content.checksum) == (staged.sha256, staged.checksum)
        and staged.sha256 is not None
        and (content.inline_checksum is None) == (staged.inline_checksum is None)
        and (mode in (None, current.retention_mode) or (current.retain_until or 0) <= txn.now)
        and (content.inline_checksum is None or bodies.is_sound_inline(txn, content))
    )


def shared_body(stack: Stack, staged: Staged) -> Content | None:
    """If there is one, the staged blob is left to the sweep."""
    facts = staged.size, staged.etag, staged.sha256, staged.inline_checksum, staged.checksum
    new = Content(0, *facts, staged.shown)
    shared = dedupe.share(stack.txn, stack.bucket, new, staged.key, staged.checked)
    if shared is not None and staged.piece is not None:
        blobs.make_live(stack.txn, staged.piece, {})  # Refuses an upload that has timed out.
        blobs.doom(stack.txn, staged.piece.blob)
    return shared


def _refresh(stack: Stack, current: Version, protection: Protection) -> Version:
    """Give the version the expiry of a new one, and its retention if that is longer."""
    renewed = replace(current, expires=expiry(stack.txn, stack.bucket, protection))
    until, mode = retention(stack.txn, stack.bucket, protection)
    if until is not None and until > (current.retain_until or 0):
        renewed = replace(renewed, retain_until=until, retention_mode=mode)
    if renewed != current:
        stack.rewrite(current, renewed)
    return renewed
