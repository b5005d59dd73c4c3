"""The stages of an erasure that look through the whole store. They need no bucket."""

import math
from contextlib import suppress

from msgspec.structs import replace

from holdall import limits
from holdall.catalog import BULK, Txn, checksums
from holdall.errors import Corrupt
from holdall.rules.buckets import teardown
from holdall.rules.erasure.files import VERSIONS_AT_ONCE, Work, mentions, remaining
from holdall.rules.journal import log, trimming
from holdall.rules.schema import layout
from holdall.rules.schema.erasure import DESTROYED, MOVE, Destroyed, Job
from holdall.rules.schema.layout import StoreTask
from holdall.rules.storage import blobs, bodies, references, scrubs
from holdall.rules.tasks import schedule

_BODIES = BULK, layout.PIECE_PAGES
_VERSIONS = layout.CURRENT, layout.HISTORY, layout.BIN
_BY_KEY = *_VERSIONS, layout.HISTORY_BY_ID, layout.WINDOWS, layout.REVIEWS, layout.UPLOADS_BY_KEY


def clear_deleted_buckets(txn: Txn, job: Job) -> Work:
    """Do now what the sweep would do to earlier buckets of this name, and log no file's name."""
    if job.bucket_id is None and not job.prefix:
        job.found |= bool(txn.get_many([name := layout.freed_name(job.bucket)]))
        txn.delete(name)
    while entry := _deleted_bucket(txn, job.bucket):
        txn.delete(entry.key)
        job.found |= not job.prefix
        first_event = len(txn.events)
        teardown.clear_some(txn, entry.subject, limits.SWEEP_STEP)
        events, txn.events[first_event:] = txn.events[first_event:], []
        job.versions += sum(event.event == teardown.BUCKET_DELETED for event in events)
        yield


def forget_sources(txn: Txn, job: Job) -> Work:
    """Copies elsewhere keep their bytes, and lose their `copied_from`. No index leads to them."""
    path = job.path
    for record, value in remaining(txn, job, layout.CONTENTS):
        if layout.section_of(record)[0] in _VERSIONS and mentions(value, path):
            version = references.version_in(record, value)
            if version is not None and (version.copied_from or "").startswith(path):
                references.change_version(txn, record, copied_from=None)
                job.copies += 1
        yield


def doom_retired(txn: Txn, job: Job) -> Work:
    """Their readers are not waited for. A body that format 1 retired may be anyone's."""
    for record, value in remaining(txn, job, layout.RETIRED):
        name = layout.RETIRED_RECORD.decode(value).name
        if not name or name.startswith(job.path):
            job.found |= bool(name)
            bodies.doom_retired(txn, int.from_bytes(record.removeprefix(layout.RETIRED)), math.inf)
        yield


def drop_set_aside(txn: Txn, job: Job) -> Work:
    for place, value in remaining(txn, job, layout.ASIDE):
        record = layout.set_aside_from(place)
        if not record.startswith(_BODIES) and _is_erased(txn, job, record, value):
            if txn.get(layout.UNREPAIRED) is not None:
                raise Corrupt(
                    "a damaged file was deleted or replaced, and its bytes may remain: run "
                    "`holdall check --repair`, and the erasure goes on"
                )
            txn.delete(place)
            job.found |= job.bucket_id is not None or job.bucket.encode() in record + value
            if (body := _body_of(record, value)) is not None:
                job.bodies.add(body)
        yield


def drop_set_aside_bodies(txn: Txn, job: Job) -> Work:
    """A repair found that no file uses them, so a wrong number in a damaged record harms none."""
    for place, value in remaining(txn, job, layout.ASIDE) if job.bodies else ():
        record = layout.set_aside_from(place)
        if record.startswith(_BODIES) and layout.body_of(record) in job.bodies:
            txn.delete(place)
            with suppress(Corrupt):  # It was inline, or an index of pages.
                blobs.abandon(txn, *(piece.blob for piece in layout.PIECES_RECORD.decode(value)))
        yield


def drop_moves(txn: Txn, job: Job) -> Work:
    """A backup may have the earlier names of files that were moved in and have since gone."""
    for seen, (record, value) in enumerate(remaining(txn, job, layout.MOVES), 1):
        if mentions(value, job.path) and (move := MOVE.decode(value)).path.startswith(job.path):
            txn.delete(record)
            job.found = True
            gone = [
                Destroyed(body, version, alone, (move.time, move.position))
                for body, version, alone in move.versions
                if not bodies.is_in_use(txn, body)
            ]
            if gone:
                DESTROYED.put(txn, layout.destroyed_after(job.serial, record), gone)
        if not seen % VERSIONS_AT_ONCE:  # Several in each step, to outrun moves that go on.
            yield


def blank_changes(txn: Txn, job: Job) -> Work:
    whole = job.bucket_id is None and not job.prefix
    after = int.from_bytes(job.position)
    while True:
        following, blanked = trimming.erase_some(txn, job.bucket, job.prefix, after, whole=whole)
        job.found |= blanked
        if following is None:
            return
        job.position = layout.number(after := following)
        yield


def drop_changed_keys(txn: Txn, job: Job) -> Work:
    """A backup's next pass then compares everything."""
    job.position = job.position or layout.number(log.head(txn).position)
    while log.release_keys(txn, int.from_bytes(job.position)):
        yield


def rewind_checks(txn: Txn, job: Job) -> None:
    """A background check stands at a file's record. It goes on from the start of that bucket."""
    for record, value in txn.walk(*layout.under(layout.SCRUBS), damaged=True):
        with suppress(Corrupt):
            scrub = scrubs.RECORD.decode(value)
            cursor = scrub.cursor or b""
            if cursor.startswith(layout.CONTENTS) and _is_erased(txn, job, cursor, b""):
                start = layout.inside(layout.bucket_of(cursor))
                scrubs.RECORD.put(txn, record, replace(scrub, cursor=start))


def _deleted_bucket(txn: Txn, name: str) -> schedule.Entry | None:
    prefix = layout.due(StoreTask.DELETED_BUCKET)
    for key, _ in txn.walk(*layout.under(prefix), step=64):
        entry = schedule.Entry(key, *layout.untimed(key.removeprefix(prefix)))
        if entry.subject[8:] == name.encode():
            return entry
    return None


def _is_erased(txn: Txn, job: Job, record: bytes, value: bytes) -> bool:
    """A set-aside record may be past decoding, so this goes by the names in its bytes."""
    prefix, stored = job.prefix.encode(), record + value
    if job.path.encode() in value:
        return True
    if not record.startswith(layout.CONTENTS):
        return job.bucket.encode() in stored and prefix in stored
    if (bucket_id := layout.bucket_of(record)) != job.bucket_id:
        return not txn.get_many([layout.bucket_name(bucket_id)])  # Its bucket was deleted.
    section, rest = layout.section_of(record)
    return rest.startswith(prefix) if section in _BY_KEY else prefix in stored


def _body_of(record: bytes, value: bytes) -> int | None:
    """A record that failed its checksum was set aside with it."""
    for encoded in (value, value[: -checksums.BYTES]) if record.startswith(layout.CONTENTS) else ():
        with suppress(Corrupt):
            version = references.version_in(record, encoded)
            return version.content.body if version and version.content else None
    return None
