"""The sweep's transactions: each does a bounded part of the work that has come due."""

from collections.abc import Callable, Container, Iterable, Iterator
from time import monotonic

from msgspec import Struct

from holdall import limits
from holdall.catalog import Event, Txn
from holdall.errors import Error
from holdall.rules.buckets import buckets, lifecycle, quotas, teardown
from holdall.rules.objects import folders, imports, links
from holdall.rules.schema import layout
from holdall.rules.schema.layout import BucketTask, StoreTask
from holdall.rules.schema.records import BucketRecord
from holdall.rules.search import indexing
from holdall.rules.storage import blobs, bodies
from holdall.rules.tasks import schedule
from holdall.rules.tasks.schedule import BACKOFF, FAILED, STALE, Entry

BUCKET_TASKS: dict[BucketTask, Callable[[Txn, BucketRecord, bytes], bool]] = {
    **quotas.LAPSES,
    BucketTask.USED_LINK: links.forget,
    BucketTask.RESCAN: lifecycle.rescan,
    BucketTask.REVIEW: lifecycle.review,
    BucketTask.IDLE_TRANSFER: folders.drop_progress_if_idle,
    BucketTask.INDEX: indexing.advance,
    BucketTask.ANNOUNCE: imports.announce,
}
"""What to do about each entry's subject. False means that there was nothing to do after all."""


class Grace(Struct, frozen=True):
    """How long a retired body stays, and the bodies that this process is reading now."""

    seconds: float
    in_use: Container[int]


def backlog(txn: Txn, grace: Grace, limit: int) -> dict[StoreTask, int]:
    """How many entries of each kind are due, counting up to `limit`."""
    found = {kind: _due(txn, kind, grace, limit) for kind in StoreTask}
    return {kind: len(entries) for kind, entries in found.items() if entries}


def backlog_size(txn: Txn, grace: Grace, limit: int) -> int:
    """How many items are due, counting a bucket's tasks one by one, up to `limit`."""
    size = 0
    for kind in StoreTask:
        for entry in _due(txn, kind, grace, limit):
            if size >= limit:
                return limit
            if kind is not StoreTask.BUCKET_TASKS:
                size += 1
                continue
            for task in BucketTask:
                size += len(schedule.due_tasks(txn, entry.subject, task, txn.now, limit))
    return min(size, limit)


def step(txn: Txn, kind: StoreTask, grace: Grace) -> list[Event]:
    """Deal with some entries of one kind; those of doomed blobs are for `blobs.deletable`."""
    first_event, budget = len(txn.events), _Budget()
    for entry in _due(txn, kind, grace, budget.items):
        try:
            with txn.attempt():
                txn.delete(entry.key)
                _act(txn, kind, entry, grace, budget)
        except Error as error:
            txn.delete(entry.key)
            schedule.add(txn, kind, txn.now + BACKOFF, entry.subject)
            txn.events.append(Event(FAILED, key=str(error)))
        if not budget.spend():
            break
    return txn.events[first_event:]


class _Budget:
    """What one transaction may still do while other writers wait: so many items, for so long."""

    def __init__(self) -> None:
        self.items = limits.SWEEP_STEP
        self._deadline = monotonic() + limits.SWEEP_SECONDS

    def spend(self, items: int = 1) -> bool:
        """Count work that was done, and tell whether there is room for more."""
        self.items -= items
        return self.items > 0 and monotonic() < self._deadline


def _do_tasks(txn: Txn, bucket: BucketRecord, budget: _Budget) -> None:
    """Do a bucket's due tasks within the budget, and one of each kind even past it."""
    for kind in _kinds_for(bucket):
        for entry in _due_tasks(txn, bucket, kind):
            txn.delete(entry.key)
            try:
                with txn.attempt():
                    _report_if_stale(txn, BUCKET_TASKS[kind](txn, bucket, entry.subject))
            except Error as error:
                schedule.add_task(txn, bucket.id, kind, txn.now + BACKOFF, entry.subject)
                txn.events.append(Event(FAILED, bucket.name, str(error)))
            if not budget.spend():
                break


def _kinds_for(bucket: BucketRecord) -> Iterable[BucketTask]:
    """Indexing changes no file, so it goes on in a read-only bucket."""
    if bucket.announced_to is not None:
        return (BucketTask.ANNOUNCE,)
    return (BucketTask.INDEX,) if bucket.settings.read_only else BUCKET_TASKS


def _due_tasks(txn: Txn, bucket: BucketRecord, kind: BucketTask) -> Iterator[Entry]:
    """Those that are added meanwhile too, such as the next step of a long review."""
    limit = 4
    while entries := schedule.due_tasks(txn, bucket.id, kind, txn.now, limit):
        yield from entries
        limit = min(limit * 4, limits.SWEEP_STEP)


def _due(txn: Txn, kind: StoreTask, grace: Grace, limit: int) -> list[Entry]:
    if kind is not StoreTask.RETIRED_BODY:
        return schedule.due(txn, kind, txn.now, limit)
    entries = schedule.due(txn, kind, max(0, txn.now - grace.seconds), limit + limits.PAGE)
    return [entry for entry in entries if int.from_bytes(entry.subject) not in grace.in_use][:limit]


def _act(txn: Txn, kind: StoreTask, entry: Entry, grace: Grace, budget: _Budget) -> None:
    match kind:
        case StoreTask.BUCKET_TASKS:
            _visit(txn, entry.subject, budget)
        case StoreTask.DELETED_BUCKET:
            budget.spend(teardown.clear_some(txn, entry.subject, budget.items))
        case StoreTask.OLD_FREED_NAME:
            pass  # No longer written, but a store may have some. The entry was all there was to it.
        case StoreTask.REVOCATION:
            txn.delete(layout.revocation(entry.subject))
        case StoreTask.RETIRED_BODY:
            body = int.from_bytes(entry.subject)
            _report_if_stale(txn, bodies.doom_retired(txn, body, txn.now - grace.seconds))
        case StoreTask.PENDING_BLOB:
            _report_if_stale(txn, blobs.time_out(txn, entry.subject.decode()))
        case StoreTask.DOOMED_BLOB:
            raise AssertionError("a blob's bytes must be deleted before its entry")


def _visit(txn: Txn, bucket_id: bytes, budget: _Budget) -> None:
    bucket = buckets.find_by_id(txn, bucket_id)
    if bucket is None:
        schedule.set_next_visit(txn, bucket_id, None)
        return
    _do_tasks(txn, bucket, budget)
    schedule.plan_next_visit(txn, bucket_id, _kinds_for(buckets.named(txn, bucket.name)))
    # A bucket with a backlog goes behind the others that are due.
    if (due := schedule.next_visit(txn, bucket_id)) is not None and due < txn.now:
        schedule.set_next_visit(txn, bucket_id, txn.now)


def _report_if_stale(txn: Txn, acted: bool) -> None:
    if not acted:
        txn.events.append(Event(STALE))
