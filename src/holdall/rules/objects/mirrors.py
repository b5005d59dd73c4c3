"""Versions that are mirrored from another store, and keep the ids, times and order of that one."""

import hashlib
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from msgspec import Struct, msgpack
from msgspec.structs import replace

from holdall import limits
from holdall.catalog import Txn
from holdall.errors import Conflict, TooLarge
from holdall.info import Checksum
from holdall.rules.buckets import buckets, quotas, verdicts
from holdall.rules.buckets.buckets import BucketRef
from holdall.rules.encryption.vault import envelope_of, purpose_of_pieces
from holdall.rules.journal import events
from holdall.rules.objects import deletes, versions, writes
from holdall.rules.objects.stack import NULL, REPLACED, Stack, entry_keys
from holdall.rules.schema import layout
from holdall.rules.schema.records import BucketRecord, Content, Origin, Protection, Version
from holdall.rules.schema.serials import next_id
from holdall.rules.storage import blobs, bodies
from holdall.rules.storage.bodies import Staged

TAGS, ACL, RETENTION, HOLD = "tags", "ACL", "retention", "legal hold"
"""The parts of a version that can change in place, with nothing in a listing to show it."""


class Body(Struct, frozen=True):
    """One staged body, or the staged parts of a multipart one."""

    parts: list[Staged]
    etag: str
    sha256: str | None
    checksum: Checksum | None
    shown: str


class Arrival(NamedTuple):
    key: str
    version: Version
    """Without its content. If it has no id, it is given one."""
    body: Body | None = None
    below: str | None = None
    """The id of a newer version that has come already."""
    locked: bool = False
    """Whether the source has object lock, so that having no retention is a fact to keep."""


def origin_of(version: Version) -> Origin | None:
    """`None` for a version that was made here, even if of one that was mirrored."""
    origin = version.attributes.origin
    return origin if origin and origin.modified == version.modified else None


def histories(txn: Txn, ref: BucketRef, keys: Sequence[str]) -> list[list[Version]]:
    """Each key's versions and markers, newest first."""
    bucket = buckets.readable(txn, ref)
    txn.get_many([layout.current(bucket.id, key) for key in keys])
    return [list(versions.settled(txn, bucket, key)) for key in keys]


def keys_after(txn: Txn, ref: BucketRef, after: str) -> list[str]:
    """A page of the keys that have a version or a marker."""
    keys = entry_keys(txn, buckets.readable(txn, ref), after=after)
    return list(dict.fromkeys(islice(keys, limits.PAGE)))


def add(txn: Txn, ref: BucketRef, arrivals: Sequence[Arrival]) -> None:
    """The versions of one key come oldest first."""
    bucket = buckets.writable(txn, ref)
    for arrival in arrivals:
        _add(versions.settled(txn, bucket, arrival.key), arrival)


def digests(version: Version) -> dict[str, bytes]:
    """Of those of its changeable parts that are set."""
    parts = {
        TAGS: sorted(version.attributes.tags.items()),
        ACL: version.attributes.acl,
        RETENTION: version.retain_until and (version.retain_until, version.retention_mode),
        HOLD: version.legal_hold,
    }
    return {
        name: hashlib.blake2b(msgpack.encode(value), digest_size=8).digest()
        for name, value in parts.items()
        if value
    }


def amended(
    old: Version, theirs: Version, parts: Collection[str], release: Collection[str], now: float
) -> tuple[Version, list[str]]:
    """The version with these parts of the source's, and those that changed there and did not come.

    Protection always grows. Anything else follows only until it is changed here, and protection is
    given up only if it is in `release`.
    """
    origin, here, there = origin_of(old), digests(old), digests(theirs)
    taken = origin.taken if origin else {}
    follows = {part for part in parts if here.get(part) == taken.get(part)}
    released = follows.intersection(release)
    new, said = old, old.attributes
    if TAGS in follows:
        said = replace(said, tags=theirs.attributes.tags)
    if ACL in follows:
        said = replace(said, acl=theirs.attributes.acl)
    if HOLD in parts and (theirs.legal_hold or HOLD in released):
        new = replace(new, legal_hold=theirs.legal_hold)
    binding = old.retention_mode == "compliance" and now < (old.retain_until or 0)
    longer = (theirs.retain_until or 0) >= (old.retain_until or 0)
    grows = longer and (theirs.retention_mode == "compliance" or not binding)
    if RETENTION in parts and (grows or (RETENTION in released and not binding)):
        new = replace(new, retain_until=theirs.retain_until, retention_mode=theirs.retention_mode)
    here = digests(replace(new, attributes=said))
    agreed = {part for part in parts if here.get(part) == there.get(part)}
    left = [part for part in parts if part not in agreed and there.get(part) != taken.get(part)]
    if origin is not None:
        taken = {part: one for part, one in taken.items() if part not in agreed}
        taken |= {part: one for part, one in there.items() if part in agreed}
        said = replace(said, origin=replace(origin, taken=taken))
    return replace(new, attributes=said), left


def amend(
    txn: Txn,
    ref: BucketRef,
    key: str,
    theirs: Version,
    parts: Collection[str],
    release: Collection[str],
) -> tuple[Version, list[str]]:
    stack = versions.settled(txn, buckets.writable(txn, ref), key)
    old = versions.require(stack, theirs.id)
    new, left = amended(old, theirs, parts, release, txn.now)
    if new != old:
        stack.rewrite(old, new)
    return new, left


def remove(txn: Txn, ref: BucketRef, key: str, version_id: str) -> bool:
    """The source has deleted this version. Protection holds, and the bin takes it."""
    stack = versions.settled(txn, buckets.writable(txn, ref), key)
    if (version := stack.find(version_id)) is not None:
        versions.delete(stack, version, deletes.DELETED)
    return version is not None


def _add(stack: Stack, arrival: Arrival) -> None:
    txn, bucket = stack.txn, stack.bucket
    version = replace(arrival.version, id=arrival.version.id or next_id(txn))
    if stack.find(version.id) is not None:
        raise Conflict(f"{stack} has a version {version.id} already: run one mirror at a time")
    if arrival.body is not None:
        version = _with_defaults(txn, bucket, version, arrival.locked)
        version = replace(version, content=_content(stack, arrival.body))
        quotas.admit_version(txn, bucket, stack.key, version)
    if version.null:
        _free_null(stack, version)
    newer = list(islice(_newer(stack, version, arrival.below), limits.BATCH_OPERATIONS + 1))
    if len(newer) > limits.BATCH_OPERATIONS:
        raise TooLarge(f"it belongs below more than {limits.BATCH_OPERATIONS} newer versions")
    if not newer:
        cause = events.CREATED if version.content else events.removal(deletes.DELETED)
        versions.add(stack, version, cause)
        return
    if version.null and stack.find(NULL) is not None:
        raise Conflict(f"{stack} has a newer null version: run one mirror at a time")
    for entry in newer:
        verdicts.note_source(txn, bucket, entry)
        stack.remove(entry, None)
    for entry in version, *reversed(newer):
        stack.push(entry, None)
    if version.content is not None:
        events.of_version(txn, events.CREATED, bucket, stack.key, version, False)
    versions.prune(stack)


def _newer(stack: Stack, version: Version, below: str | None) -> Iterator[Version]:
    """The entries that stay above a version: the source's newer ones, and later writes here."""
    anchor = None if below is None else stack.find(below)
    for entry in stack:
        written_since = origin_of(entry) is None and entry.modified > version.modified
        if not (written_since or (anchor is not None and entry.sequence >= anchor.sequence)):
            return
        yield entry


def _free_null(stack: Stack, version: Version) -> None:
    """A key has one null version. One that was written here stays, if the bucket keeps history."""
    if (old := stack.find(NULL)) is None:
        return
    if origin_of(old) is None and stack.bucket.versioned:
        stack.rewrite(old, replace(old, null=False))
    elif origin_of(old) is None and old.modified > version.modified:
        raise Conflict(f"{stack} was written here meanwhile, and is kept", current=old.id)
    elif old is not stack.current:
        versions.destroy(stack, old, REPLACED)


def _with_defaults(txn: Txn, bucket: BucketRecord, version: Version, locked: bool) -> Version:
    """The bucket's TTL and retention count from now."""
    version = replace(version, expires=writes.expiry(txn, bucket, Protection()))
    if locked or version.retain_until is not None:
        return version
    until, mode = writes.retention(txn, bucket, Protection())
    return replace(version, retain_until=until, retention_mode=mode)


def _content(stack: Stack, body: Body) -> Content:
    """A multipart body is never shared, since the duplicate would have other parts."""
    txn, first = stack.txn, body.parts[0]
    if first.piece is None or not first.piece.number:
        whole = replace(first, etag=body.etag, checksum=body.checksum, shown=body.shown)
        return writes.shared_body(stack, whole) or bodies.create(txn, whole)
    pieces = []
    for part in body.parts:
        assert part.piece is not None
        blobs.make_live(txn, part.piece, part.pages or {})
        pieces.append(part.piece)
    envelope = envelope_of(txn, first.key, purpose_of_pieces(pieces))
    return bodies.join(txn, pieces, body.etag, body.sha256, body.checksum, body.shown, envelope)
