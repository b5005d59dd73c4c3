"""The audit of what is found by name: access keys and buckets."""

from msgspec.structs import replace

from holdall.rules import declared_keys, keys, revocations
from holdall.rules.audit.state import Audit, Problem
from holdall.rules.buckets import buckets, teardown
from holdall.rules.schema import layout
from holdall.rules.schema.config import BucketConfig
from holdall.rules.schema.layout import StoreTask, encode
from holdall.rules.schema.records import BucketRecord, KeyRing
from holdall.settings import Settings

_ACCESS_KEY = layout.Codec(keys.AccessKey)


def audit_keys(state: Audit) -> None:
    by_name = {}
    by_secret: dict[bytes, bytes] = {}
    for record, value in state.records(layout.KEYS):
        what = f"the access key with id {shown(record.removeprefix(layout.KEYS))!r}"
        if (key := state.readable(_ACCESS_KEY, record, value, what)) is None:
            continue
        if record != layout.access_key(key.id):
            state.set_aside(record, value, f"the record of {what} is out of place")
            continue
        if key.wrapped is not None:
            state.master_keys.add(key.wrapped.key_id)
        by_name[layout.key_name(key.name)] = encode(key.id)
        by_secret |= dict.fromkeys(keys.index_entries(key), encode(key.id))
    state.expect_all(layout.KEY_NAMES, by_name, "the index of access keys by name")
    state.expect_all(layout.KEY_SECRETS, by_secret, "the index of access keys by secret")
    _audit_revocations(state)
    for record, value in state.records(layout.DECLARED_KEYS):
        state.readable(declared_keys.RECORD, record, value, "the config file's keys")


def _audit_revocations(state: Audit) -> None:
    """Either the record or its task is enough to keep a token revoked."""
    planned = state.planned(StoreTask.REVOCATION)
    stored = {key.removeprefix(layout.REVOCATIONS) for key, _ in state.records(layout.REVOCATIONS)}
    for token_id in sorted(planned ^ stored):
        state.wrong(f"a record of the revocation of {shown(token_id)!r} is missing")
        state.txn.put(layout.revocation(token_id), b"")
        if token_id not in planned:
            revocations.plan_end(state.txn, token_id)


def audit_key_ring(state: Audit) -> None:
    """Without its ring a store would pass for a plain one, so a repair makes it again."""
    ring = layout.KEY_RING_RECORD.get(state.txn, layout.KEY_RING)
    lost = state.master_keys - ({ring.current, *ring.previous} if ring else set())
    if ring is None and len(lost) == 1:
        state.expect(layout.KEY_RING, encode(KeyRing(lost.pop(), {})), "the store's key ring")
    for key_id in sorted(lost):
        message = f"some files need encryption key {key_id.hex()}, which the store has forgotten"
        state.problems.append(Problem("catalog", message))


def audit_buckets(state: Audit) -> dict[bytes, BucketRecord | None]:
    """Returns the buckets by id, with `None` for those that are left to the sweep."""
    found: dict[bytes, BucketRecord] = {}
    for record, value in state.records(layout.BUCKETS):
        what = f"bucket {shown(record.removeprefix(layout.BUCKETS))!r}"
        if (bucket := state.readable(layout.BUCKET_RECORD, record, value, what)) is None:
            continue
        if record != layout.bucket(bucket.name) or len(bucket.id) != 8 or bucket.id in found:
            state.set_aside(record, value, f"the record of {what} is out of place")
        else:
            found[bucket.id] = _audit_config(state, bucket, value)
    for record, value in state.records(layout.FREED_NAMES):
        state.readable(layout.TEXT, record, value, f"the deleted bucket {shown(record[1:])!r}")
    names = {layout.bucket_name(bucket.id): encode(bucket.name) for bucket in found.values()}
    state.expect_all(layout.BUCKET_NAMES, names, "the index of buckets by id")
    deleted = (subject[:8] for subject in state.planned(StoreTask.DELETED_BUCKET))
    return found | {
        one: None
        for one in deleted
        if one not in found
        and not teardown.any_protected(state.txn, one, state.records(layout.inside(one)))
    }


def _audit_config(state: Audit, bucket: BucketRecord, stored: bytes) -> BucketRecord:
    """A repair sets unreadable documents aside, and keeps the strict values that replace them."""
    if not bucket.config.unreadable:
        return bucket
    for name in bucket.config.unreadable:
        message = f"the {name!r} document of bucket {bucket.name!r} cannot be read: set it again"
        state.problems.append(Problem("unexplained", message, bucket.name))
    state.move_aside(layout.bucket(bucket.name), stored)
    return buckets.save(state.txn, replace(bucket, config=replace(bucket.config, unreadable={})))


def recover(state: Audit, bucket_id: bytes) -> BucketRecord:
    """Give the contents of a bucket that was lost a new one, which is private and frozen."""
    txn, name = state.txn, f"recovered-{int.from_bytes(bucket_id)}"
    while buckets.find(txn, name) is not None:
        name += "-again"
    message = f"some files belong to no bucket; a repair shows them as bucket {name!r}"
    state.problems.append(Problem("unexplained", message, name))
    layout.TEXT.put(txn, layout.bucket_name(bucket_id), name)
    txn.delete(layout.inside(bucket_id, layout.DELETED_AT))
    settings = Settings(read_only=True)
    return buckets.save(
        txn, BucketRecord(bucket_id, name, txn.now, settings, {}, None, BucketConfig(), True)
    )


def shown(name: bytes) -> str:
    """A name from a key that may itself be damaged."""
    return name.decode(errors="backslashreplace")
