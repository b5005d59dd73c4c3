"""What a bucket lets in: the size and type of one file, and its totals."""

from collections.abc import Callable

from holdall import limits
from holdall.catalog import Txn
from holdall.errors import QuotaExceeded, TooLarge
from holdall.info import Usage
from holdall.rules.buckets import allowed_types, usage, verdicts
from holdall.rules.objects import bin, upload_cleanup, versions
from holdall.rules.schema.layout import BucketTask
from holdall.rules.schema.records import BucketRecord, Counters, Version
from holdall.rules.tasks import schedule

BIN_FACTOR = 10
"""Unless it is set, `max_bin_size` is this many times `max_size`."""
LAPSES: dict[BucketTask, Callable[[Txn, BucketRecord, bytes], bool]] = {
    BucketTask.EXPIRY: versions.expire_if_due,
    BucketTask.PURGE: bin.purge_if_due,
    BucketTask.IDLE_UPLOAD: upload_cleanup.discard_if_idle,
}
"""The tasks that free room. False means that there was nothing to do after all."""
_ADVICE = "delete files or old versions, or raise the quota"


def admit(
    bucket: BucketRecord, key: str, size: int, content_type: str, shown: str | None = None
) -> None:
    """A type that is still to be detected is empty, and is judged once it is known."""
    admit_size(bucket, size)
    if content_type and bucket.settings.allowed_types is not None and not is_placeholder(key, size):
        allowed_types.admit(bucket, content_type, shown)


def admit_version(txn: Txn, bucket: BucketRecord, key: str, version: Version) -> None:
    shown = version.content.shown if version.content else None
    admit(bucket, key, version.size, version.attributes.content_type, shown)
    if shown is None and version.size and bucket.settings.allowed_types is not None:
        verdicts.note_unexamined(txn, bucket, key, version)


def is_placeholder(key: str, size: int) -> bool:
    """Whether this is the empty file by which S3's clients show a folder. It may have any type."""
    return size == 0 and key.endswith("/")


def admit_size(bucket: BucketRecord, size: int) -> None:
    if size > limits.FILE_BYTES:
        raise TooLarge("a file may hold at most 5 TiB: split it")
    if (most := bucket.settings.max_file_size) is not None and size > most:
        raise TooLarge(
            f"bucket {bucket.name!r} takes files of at most {most} bytes: "
            "send a smaller one, or raise max_file_size"
        )


def enforce(txn: Txn) -> None:
    """Refuse a rule that has taken a bucket past a quota, or further past one.

    The committer calls this after every rule. A rule calls it only to have the answer sooner.
    One that adds nothing always passes, so a bucket that is over its quota can be tidied.
    """
    added: usage.Added | None = txn.memo.get(usage.ADDED)
    if not added:
        return
    for bucket, change in added.values():
        while (refusal := _refusal(bucket, change, usage.of_bucket(txn, bucket.id))) is not None:
            if not _reclaim(txn, bucket):
                raise QuotaExceeded(f"bucket {bucket.name!r} would pass its {refusal}")
    txn.remember(usage.ADDED, None)


def room(txn: Txn, bucket: BucketRecord) -> int:
    """The bytes that may still be added under `max_size`."""
    if bucket.settings.max_size is None:
        return limits.FILE_BYTES
    held = usage.of_bucket(txn, bucket.id)
    return max(0, bucket.settings.max_size - held.size - held.upload_size)


def _refusal(bucket: BucketRecord, change: Counters, held: Usage) -> str | None:
    """The quota that a change breaks, if any, and what to do about it."""
    settings, grown = bucket.settings, change.size + (change.upload_size or 0)
    if grown > 0 and _over(held.size + held.upload_size, settings.max_size):
        uploads = f"abort unfinished uploads ({held.upload_size} bytes), " * bool(held.upload_size)
        return f"max_size of {settings.max_size}: {uploads}{_ADVICE}"
    if change.files > 0 and _over(held.files, settings.max_files):
        return f"max_files of {settings.max_files}: delete files, or raise the quota"
    most = settings.max_bin_size
    if most is None and settings.max_size is not None:
        most = BIN_FACTOR * settings.max_size
    if grown + change.bin_size > 0 and _over(held.bin_size, most):
        return f"max_bin_size of {most}: purge its bin, or raise the quota"
    return None


def _over(amount: int, most: int | None) -> bool:
    return most is not None and amount > most


def _reclaim(txn: Txn, bucket: BucketRecord) -> bool:
    """Remove some of what has lapsed and not been swept yet, and tell whether there was any."""
    for kind, remove_if_due in LAPSES.items():
        if entries := schedule.due_tasks(txn, bucket.id, kind, txn.now, limits.SWEEP_STEP):
            for entry in entries:
                txn.delete(entry.key)
                remove_if_due(txn, bucket, entry.subject)
            return True
    return False
