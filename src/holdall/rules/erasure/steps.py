"""An erasure's transactions. Any process may run the next, so the sweep resumes one after a crash.

`begin` closes the prefix to new files and new protection. So a stage never has to go back over
what it has done, and a resumed erasure destroys nothing that was written after it began.
"""

import os
from collections.abc import Callable
from time import monotonic

from msgspec.structs import replace

from holdall import limits
from holdall.catalog import Txn
from holdall.errors import Protected
from holdall.rules.backups import moves
from holdall.rules.buckets import buckets
from holdall.rules.buckets.buckets import BucketRef
from holdall.rules.erasure import erasures, files, traces
from holdall.rules.erasure.files import Work
from holdall.rules.journal import events, log
from holdall.rules.schema import layout
from holdall.rules.schema.erasure import ERASURE, Erasure, Job, Stage, digest_of
from holdall.rules.schema.records import BucketRecord
from holdall.rules.schema.serials import next_serial

_IN_BUCKET: dict[Stage, Callable[[Txn, Job, BucketRecord], Work]] = {
    Stage.PROTECTION: files.refuse_protected,
    Stage.VERSIONS: files.destroy_versions,
    Stage.BIN: files.empty_bin,
    Stage.UPLOADS: files.discard_uploads,
    Stage.TRANSFERS: files.drop_transfers,
    Stage.REVIEWS: files.drop_reviews,
    Stage.TASKS: files.drop_tasks,
}
_IN_STORE: dict[Stage, Callable[[Txn, Job], Work]] = {
    Stage.DELETED_BUCKETS: traces.clear_deleted_buckets,
    Stage.COPIES: traces.forget_sources,
    Stage.RETIRED_BODIES: traces.doom_retired,
    Stage.SET_ASIDE: traces.drop_set_aside,
    Stage.SET_ASIDE_BODIES: traces.drop_set_aside_bodies,
    Stage.MOVES: traces.drop_moves,
    Stage.JOURNAL: traces.blank_changes,
    Stage.CHANGED_KEYS: traces.drop_changed_keys,
}


def begin(txn: Txn, name: str, bucket_id: bytes | None, prefix: str) -> Job:
    """Start an erasure, or join one that is unfinished. An id is that of the caller's handle."""
    bucket = buckets.find(txn, name)
    if bucket is not None:
        bucket = buckets.writable(txn, BucketRef(name, bucket_id or bucket.id))
    for job in erasures.running(txn):
        if (job.bucket, job.prefix) == (name, prefix):
            return job
    job = Job(next_serial(txn), txn.actor, name, prefix, bucket.id if bucket else None)
    if bucket is not None:
        buckets.save(txn, replace(bucket, erasing=(*bucket.erasing, prefix)))
    _work(txn, job, until=Stage.VERSIONS)  # Unless it is a long search, a refusal changes nothing.
    erasures.save(txn, job)
    return job


def step(txn: Txn, serial: int) -> Protected | None:
    """Do a bounded part. If a protected version is found, call it off and return the reason."""
    job = erasures.find(txn, serial)
    if job is None or job.stage >= Stage.BYTES:
        return None
    # The journal gains the earlier stages' changes only as they are committed.
    committed = erasures.find(txn.committed(), serial)
    journal_is_whole = committed is not None and committed.stage >= Stage.JOURNAL
    try:
        _work(txn, job, until=Stage.BYTES if journal_is_whole else Stage.JOURNAL)
    except Protected as refusal:
        _reopen(txn, job)
        erasures.remove(txn, serial)
        return refusal
    erasures.save(txn, _conclude(txn, job) if job.stage is Stage.BYTES else job)
    return None


def outcome(txn: Txn, serial: int) -> Erasure | None:
    """What a job that has reached `Stage.BYTES` did. There is none if it was called off."""
    return next((one for one in erasures.after(txn, serial) if one.job == serial), None)


def _work(txn: Txn, job: Job, until: Stage) -> None:
    deadline = monotonic() + limits.SWEEP_SECONDS
    while job.stage < until:
        for _ in _stage(txn, job):
            if monotonic() >= deadline:
                return
        job.stage, job.position = Stage(job.stage + 1), b""


def _stage(txn: Txn, job: Job) -> Work:
    if job.stage in _IN_STORE:
        return _IN_STORE[job.stage](txn, job)
    bucket = _bucket(txn, job)
    return iter(()) if bucket is None else _IN_BUCKET[job.stage](txn, job, bucket)


def _conclude(txn: Txn, job: Job) -> Job:
    """Returns what is left of the job, which has no name in it."""
    _reopen(txn, job)
    traces.rewind_checks(txn, job)
    path, salt, serial = job.path.encode(), os.urandom(16), next_serial(txn)
    counts = job.versions, job.uploads, job.copies
    digest, found = digest_of(salt, path), job.found or any(counts)
    erasure = Erasure(serial, txn.now, salt, len(path), digest, job.serial, *counts, found)
    ERASURE.put(txn, layout.erasure(serial), replace(erasure, forgotten=moves.last_forgotten(txn)))
    log.forget_keys(txn)  # A backup has yet to see what was changed in the journal itself.
    txn.actor = job.actor
    events.emit(txn, "erased", _bucket(txn, job), versions=job.versions)
    return Job(job.serial, job.actor, stage=Stage.BYTES)


def _reopen(txn: Txn, job: Job) -> None:
    if (bucket := _bucket(txn, job)) is not None:
        others = tuple(prefix for prefix in bucket.erasing if prefix != job.prefix)
        buckets.save(txn, replace(bucket, erasing=others))


def _bucket(txn: Txn, job: Job) -> BucketRecord | None:
    return None if job.bucket_id is None else buckets.find_by_id(txn, job.bucket_id)
