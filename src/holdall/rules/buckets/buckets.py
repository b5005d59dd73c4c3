"""Creating, finding and changing buckets."""

from msgspec import Struct
from msgspec.structs import replace

from holdall.catalog import Txn
from holdall.errors import BucketExists, BucketNotFound, Busy, Conflict, InvalidArgument, ReadOnly
from holdall.info import Usage
from holdall.rules.buckets import usage
from holdall.rules.erasure import erasures
from holdall.rules.journal import events
from holdall.rules.keys import tenant_of
from holdall.rules.schema import layout
from holdall.rules.schema.config import BucketConfig, Ownership, indexes_of_new_bucket
from holdall.rules.schema.records import BucketRecord, Counters
from holdall.rules.schema.serials import next_serial
from holdall.settings import Settings

_SEVERAL = "*"
"""In place of a tenant, for a name that more than one has had."""


class BucketRef(Struct, frozen=True, gc=False):
    """One bucket, and not another that is given its name later."""

    name: str
    id: bytes


def find(txn: Txn, name: str) -> BucketRecord | None:
    return txn.get_cached(layout.bucket(name), layout.BUCKET_RECORD.decode)


def find_by_id(txn: Txn, bucket_id: bytes) -> BucketRecord | None:
    name = layout.TEXT.get(txn, layout.bucket_name(bucket_id))
    return None if name is None else find(txn, name)


def named(txn: Txn, name: str) -> BucketRecord:
    bucket = find(txn, name)
    if bucket is None:
        raise _missing(name)
    return bucket


def readable(txn: Txn, ref: BucketRef) -> BucketRecord:
    bucket = txn.get_cached(layout.bucket(ref.name), layout.BUCKET_RECORD.decode)
    if bucket is None:
        raise _missing(ref.name)
    if bucket.id != ref.id:
        raise BucketNotFound(
            f"bucket {ref.name!r} was deleted, and another has its name: ask the store for that one"
        )
    return bucket


def writable(txn: Txn, ref: BucketRef) -> BucketRecord:
    bucket = readable(txn, ref)
    if bucket.settings.read_only:
        raise ReadOnly(f"bucket {ref.name!r} is read-only: turn its read_only setting off first")
    if bucket.announced_to is not None:
        raise Busy(
            f"the import of bucket {ref.name!r} is ending: try again, or if it was cut off, "
            "run `holdall sweep`"
        )
    return bucket


def create(
    txn: Txn,
    name: str,
    exist_ok: bool,
    settings: Settings,
    metadata: dict[str, str],
    owner: str | None,
    config: BucketConfig,
) -> BucketRecord:
    if config != BucketConfig(
        acl=config.acl, ownership=config.ownership, object_lock=config.object_lock, tags=config.tags
    ):
        raise InvalidArgument(
            "a new bucket's config takes only an ACL, ownership, object lock, tags"
        )
    if config.object_lock and not settings.versioning:
        raise InvalidArgument("object lock needs versioning: turn it on too")
    require_acl_fits(config)
    if (existing := find(txn, name)) is not None:
        if exist_ok:
            return existing
        raise BucketExists(f"there is already a bucket {name!r}: use it, or choose another name")
    erasures.require_name_free(txn, name)
    bucket_id = layout.number(next_serial(txn))
    layout.TEXT.put(txn, layout.bucket_name(bucket_id), name)
    config = replace(config, indexes=indexes_of_new_bucket(settings))
    bucket = BucketRecord(
        bucket_id, name, txn.now, settings, metadata, owner, config, settings.versioning
    )
    bucket = with_name_checked(txn, bucket)
    usage.count(txn, bucket, Counters())  # So that its first write finds its counters.
    return save(txn, bucket)


def free_name(txn: Txn, bucket: BucketRecord) -> None:
    """Take a bucket's name away, and remember whose it was: an undated link can last for ever."""
    txn.delete(layout.bucket(bucket.name))
    record, tenant = layout.freed_name(bucket.name), tenant_of(bucket.owner)
    is_alone = not bucket.reuses_name and layout.TEXT.get(txn, record) in (None, tenant)
    layout.TEXT.put(txn, record, tenant if is_alone else _SEVERAL)


def with_name_checked(txn: Txn, new: BucketRecord) -> BucketRecord:
    """Only an erasure's own record tells of an erased name. It counts as the admins', who erase."""
    earlier, tenant = layout.TEXT.get(txn, layout.freed_name(new.name)), tenant_of(new.owner)
    if earlier is None and tenant and erasures.was_ever_found(txn, new.name, ""):
        earlier = ""
    return replace(new, reuses_name=earlier not in (None, tenant))


def page(txn: Txn, prefix: str, after: str, limit: int) -> list[BucketRecord]:
    start, end = layout.under(layout.bucket(prefix))
    start = max(start, layout.bucket(after) + b"\0")
    return [layout.BUCKET_RECORD.decode(value) for _, value in txn.scan(start, end, limit)]


def set_metadata(txn: Txn, ref: BucketRef, metadata: dict[str, str]) -> BucketRecord:
    return save(txn, replace(writable(txn, ref), metadata=metadata))


def require_acl_fits(config: BucketConfig) -> None:
    acl = config.acl
    if config.ownership is Ownership.ENFORCED and acl and not acl.names_only(acl.owner):
        raise Conflict("BucketOwnerEnforced turns ACLs off, so the bucket's ACL must be private")


def usage_of(txn: Txn, ref: BucketRef) -> Usage:
    return usage.of_bucket(txn, readable(txn, ref).id)


def save(txn: Txn, bucket: BucketRecord) -> BucketRecord:
    events.of_bucket(txn, find(txn, bucket.name), bucket)
    layout.BUCKET_RECORD.put(txn, layout.bucket(bucket.name), bucket)
    return bucket


def _missing(name: str) -> BucketNotFound:
    return BucketNotFound(f"there is no bucket {name!r}: check the name, or create it")
