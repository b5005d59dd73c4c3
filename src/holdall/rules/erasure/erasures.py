"""What other rules, and a backup, need to know about erasures."""

from collections.abc import Iterator

from msgspec.structs import replace

from holdall.catalog import Txn
from holdall.errors import Conflict
from holdall.rules.schema import layout
from holdall.rules.schema.erasure import ERASURE, JOBS, Erasure, Job
from holdall.rules.schema.records import Version


def after(txn: Txn, serial: int) -> Iterator[Erasure]:
    """The erasures that have ended since the one with this serial number, or all of them for 0."""
    for _, value in txn.walk(layout.erasure(serial + 1), layout.under(layout.ERASURES)[1]):
        yield ERASURE.decode(value)


def was_ever_found(txn: Txn, bucket: str, prefix: str) -> bool:
    """Whether an erasure of these files, or of more, has met a trace of them."""
    return any(one.found and one.covers(bucket, prefix) for one in after(txn, 0))


def running(txn: Txn) -> list[Job]:
    return JOBS.get(txn, layout.ERASING) or []


def find(txn: Txn, serial: int) -> Job | None:
    return next((job for job in running(txn) if job.serial == serial), None)


def save(txn: Txn, job: Job) -> None:
    JOBS.put(txn, layout.ERASING, [*_others(txn, job.serial), job])


def remove(txn: Txn, serial: int) -> None:
    others = _others(txn, serial)
    txn.put(layout.ERASING, layout.encode(others) if others else None)


def without_erased_source(txn: Txn, version: Version) -> Version:
    """For a version that is being stored, perhaps where an erasure has already looked."""
    source = version.copied_from
    if source is not None and any(source.startswith(job.path) for job in running(txn)):
        return replace(version, copied_from=None)
    return version


def require_name_free(txn: Txn, bucket: str) -> None:
    """An erasure could not tell a new bucket's traces from the old one's."""
    if any(job.bucket == bucket for job in running(txn)):
        raise under_way(repr(bucket))


def under_way(what: str) -> Conflict:
    return Conflict(
        f"{what} is being erased: wait for that to end, or finish it with `holdall sweep`"
    )


def _others(txn: Txn, serial: int) -> list[Job]:
    return [job for job in running(txn) if job.serial != serial]
