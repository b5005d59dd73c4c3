"""Bringing back what was deleted or replaced.

A restore destroys nothing: whatever has to make way goes to the bin, even in a bucket without one.
"""

from collections.abc import Callable

from msgspec.structs import replace

from holdall.catalog import Txn
from holdall.errors import Conflict, FileNotFound
from holdall.info import FileInfo
from holdall.rules.buckets import buckets, quotas, verdicts
from holdall.rules.journal.events import RESTORED
from holdall.rules.objects import bin, copies, versions
from holdall.rules.objects.copies import Place
from holdall.rules.objects.stack import REPLACED, Stack
from holdall.rules.schema.records import Binned, Version
from holdall.rules.schema.serials import as_id

Authorize = Callable[[FileInfo, bool], object]
"""Given the version that is to come back, and whether it is in the bin, raises to refuse."""


def from_bin(txn: Txn, place: Place, replacing: bool) -> FileInfo:
    """Bring a version back with its id. Unless `replacing`, a current version stays on top."""
    stack = _open(txn, place)
    return _bring_back(stack, in_bin(stack, place.version), replacing)


def in_bin(stack: Stack, version: str | None) -> Binned:
    """The key's entry with this id, or its last deleted."""
    entries = bin.of_key(stack.txn, stack.bucket, stack.key)
    binned = next((b for b in entries if version in (None, b.version.id)), None)
    if binned is None:
        what = stack if version is None else f"version {version!r} of {stack}"
        raise FileNotFound(f"{what} is not in the bin: list the bin to see what is")
    return binned


def undo(txn: Txn, place: Place, authorize: Authorize | None = None) -> FileInfo:
    """Make current again what the key held before it was last deleted or replaced."""
    stack = _open(txn, place)
    older = next((v for v in stack.history() if v.content and not v.expired(txn.now)), None)
    binned = next(bin.of_key(txn, stack.bucket, place.key), None)
    if binned is not None and (older is None or _held_later(stack, binned, older)):
        if authorize is not None:
            authorize(stack.info(binned.version), True)
        return _bring_back(stack, binned, replacing=True)
    if older is None:
        raise FileNotFound(
            f"{stack} has no earlier version, and none in the bin: there is nothing to restore"
        )
    if authorize is not None:
        authorize(stack.info(older), False)
    return copies.update(txn, Place(place.bucket, place.key, older.id), {})


def _open(txn: Txn, place: Place) -> Stack:
    stack = versions.settled(txn, buckets.writable(txn, place.bucket), place.key)
    if place.condition is not None:
        place.condition.require(stack, stack.current)
    return stack


def _held_later(stack: Stack, binned: Binned, older: Version) -> bool:
    """Whether the bin's entry is the newer of the two, and was still there when the top came."""
    top, version = stack.top(), binned.version
    assert top is not None
    newer = (version.modified, version.id) > (older.modified, older.id)
    return newer and (binned.deleted_at, as_id(binned.serial)) > (top.modified, top.id)


def _bring_back(stack: Stack, binned: Binned, replacing: bool) -> FileInfo:
    txn, bucket, current = stack.txn, stack.bucket, stack.current
    keeps_older = bucket.settings.versioning and bucket.settings.max_versions != 1
    if current is not None and not replacing and not keeps_older:
        raise Conflict(
            f"{stack} exists, and the bucket keeps no older versions: restore with replace, "
            "which puts it in the bin",
            current=current.id,
        )
    version = replace(bin.take(txn, bucket, binned), null=not bucket.versioned)
    quotas.admit_version(txn, bucket, stack.key, version)
    verdicts.note_source(txn, bucket, version)
    if current is not None and current.null and not bucket.settings.versioning:
        versions.destroy(stack, current, REPLACED, keep=True)
    on_top = replacing or current is None
    version = stack.push(version, RESTORED) if on_top else stack.insert_below_current(version)
    versions.prune(stack, keep=True)
    return stack.info(version)
