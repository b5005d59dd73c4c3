"""Dropping erased files from a history.

An erasure's record gets an undo record like any other new key, and that marks it as still to be
applied. The work can be cut off anywhere and begun again: the records that lead to the others, by
their names, go last. Counters and indexes of the old instants are left for a restore to rebuild.

A file also goes under the names that it had before it was moved under the erased one. Copies and
duplicates are other files: they stay, and keep the body that they share with it.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from msgspec.structs import replace

from holdall.catalog import BULK, Damaged, Txn
from holdall.errors import Corrupt
from holdall.rules.backups import blobs, history, holds, undo
from holdall.rules.journal.trimming import without_erased
from holdall.rules.objects.folders import PROGRESS_RECORD
from holdall.rules.schema import layout
from holdall.rules.schema.erasure import DESTROYED, ERASURE, Erasure
from holdall.rules.schema.journal import HEAD, RECORD
from holdall.rules.schema.layout import BucketTask, StoreTask
from holdall.rules.schema.records import Version
from holdall.rules.storage import inspection, references

_BY_KEY = (
    *(layout.CURRENT, layout.HISTORY, layout.BIN, layout.HISTORY_BY_ID),
    *(layout.WINDOWS, layout.REVIEWS, layout.UPLOADS_BY_KEY),
)
_NEVER_KEPT = (
    *(layout.ASIDE, layout.ERASING, layout.MOVES),
    *(layout.JOURNAL_SEGMENTS, layout.JOURNAL_SPANS),
)
"""These may hold any name, or a hash of it, and no instant needs them."""


@dataclass
class Erased:
    """What a search of the history has found to belong to some erasures."""

    erasures: list[Erasure]
    buckets: dict[bytes, str]
    """The names of those that exist or did, by id."""
    named_until: dict[int, float] = field(default_factory=dict)
    """The bodies that are gone from the store, each with the last instant of its erased name."""
    versions: dict[tuple[int, str], float] = field(default_factory=dict)
    """The same for their versions, by body and id, which a move keeps."""
    shared: set[int] = field(default_factory=set)
    """The bodies that two versions had at one instant."""
    spared: set[int] = field(default_factory=set)
    """The bodies that a file which stays still needs."""
    uploads: set[bytes] = field(default_factory=set)
    """Each as the start of its parts' keys."""
    blobs: set[str] = field(default_factory=set)

    def covers(self, bucket: str | None, key: str | None) -> bool:
        if bucket is None or key is None:
            return False
        return any(erasure.covers(bucket, key) for erasure in self.erasures)

    def covers_path(self, path: str | None) -> bool:
        return bool(path) and self.covers(*(path or "").partition("/")[::2])

    def add_body(
        self, txn: Txn, body: int, until: float, version: str = "", alone: bool = True
    ) -> None:
        if not txn.get_many([layout.body(body)]):  # Or a copy elsewhere has it.
            self.named_until[body] = max(until if alone else -1, self.named_until.get(body, -1))
            self.versions[body, version] = max(until, self.versions.get((body, version), -1))

    def has_body(self, body: int) -> bool:
        return body in self.named_until and body not in self.spared

    def was_moved_in(self, version: Version | None, instant: int) -> bool:
        """A move that replaces gives a new id, so then only a body that is not shared tells."""
        if version is None or version.content is None:
            return False
        body = version.content.body
        if instant <= self.versions.get((body, version.id), -1):
            return True
        return instant <= self.named_until.get(body, -1) and body not in self.shared


def pending(txn: Txn) -> list[Erasure]:
    found = []
    start, end = map(undo.bound, layout.under(layout.ERASURES))
    for record, _ in txn.walk(start, end, damaged=True):
        with suppress(Corrupt):  # The pass reports it, and the mark stays.
            if (erasure := ERASURE.get(txn, undo.split(record)[0])) is not None:
                found.append(erasure)
    return found


def give_up_unsearchable(txn: Txn, run: str) -> None:
    """Have the trim take the instants from before a forgotten move, if they are past `keep`."""
    if (kept := holds.renew(txn, run).history) is None:
        return
    lacking = [_last_before(txn, *one.forgotten) for one in pending(txn) if one.forgotten]
    old = next((one.number for one in history.instants(txn, txn.now - kept.keep)), -1)
    if (last := min(old, max(lacking, default=-1))) > kept.unsearchable:
        holds.update(txn, history=replace(kept, unsearchable=last))


def begin(txn: Txn) -> Erased:
    start, end = layout.under(layout.BUCKET_NAMES)
    kept = txn.walk(undo.bound(start), undo.bound(end), 64, damaged=True)
    buckets = {}
    for key, value in (*_old_items(kept), *txn.walk(start, end, 64, damaged=True)):
        with suppress(Corrupt):
            buckets[key.removeprefix(start)] = layout.TEXT.decode(value)
    erased = Erased(pending(txn), buckets)
    for erasure in erased.erasures:
        for _, page in txn.walk(*layout.under(layout.destroyed(erasure.job)), damaged=True):
            with suppress(Corrupt):
                for one in DESTROYED.decode(page):
                    until = math.inf if one.moved is None else _last_before(txn, *one.moved)
                    erased.add_body(txn, one.body, until, one.version, one.was_last)
    return erased


def search(txn: Txn, erased: Erased, start: bytes, by_name: bool) -> bytes | None:
    """In a page, find the bodies that erased names had; or after that, what goes with those.

    The order of keys puts each record before those that it leads to.
    """
    records, rest = history.page(txn, start)
    for record, kept in records:
        key, instant = undo.split(record)
        if (value := undo.plain(key, kept)) is not None:
            with suppress(Corrupt):
                (_note_name if by_name else _note_body)(txn, erased, key, value, instant)
    return rest


def drop(txn: Txn, run: str, erased: Erased, start: bytes, by_name: bool) -> bytes | None:
    """In a page, drop what was found; or with `by_name`, what names an erased file."""
    holds.renew(txn, run)
    records, rest = history.page(txn, start)
    for record, kept in records:
        key, instant = undo.split(record)
        value = undo.plain(key, kept)
        if not by_name:
            if _was_found(erased, key):
                _forget(txn, record, key)
            elif _is_part(erased, key, value) or (
                erased.was_moved_in(_version(key, value), instant)
                and not _is_named(txn, erased, key, value)
            ):
                txn.put(record, undo.ABSENT)
        elif _is_named(txn, erased, key, value):
            _forget(txn, record, key)
        elif value is not None and (cleaned := _cleaned(erased, key, value)) != value:
            txn.put(record, undo.as_stored(key, cleaned))
    return rest


def finish(txn: Txn, run: str, erased: Erased) -> None:
    record = holds.renew(txn, run)
    for key in (layout.erasure(erasure.serial) for erasure in erased.erasures):
        for mark, _ in txn.walk(undo.record_of(key, 0), undo.end_of(key), damaged=True):
            txn.delete(mark)
    for bucket_id, name in erased.buckets.items():  # Only now: they lead to the buckets' records.
        key = layout.bucket_name(bucket_id)
        for kept_name, _ in txn.walk(undo.record_of(key, 0), undo.end_of(key), damaged=True):
            if _is_whole(txn, erased, name):
                txn.delete(kept_name)
    if (kept := record.history) is not None:
        last = kept.newest - (record.copy is not None)
        holds.update(txn, history=replace(kept, erased=last))


def _last_before(txn: Txn, time: float, position: int) -> int:
    """The last instant that lacks a move. At later ones, the file may have been moved out again."""
    last = next((instant.number for instant in history.instants(txn, time)), -1)
    key = layout.JOURNAL_HEAD  # A pass may begin after a commit is dated, and before it shows.
    for record, kept in txn.walk(undo.record_of(key, last + 1), undo.end_of(key), damaged=True):
        with suppress(Corrupt):
            if (head := undo.plain(key, kept)) and HEAD.decode(head).position > position:
                break
            last = undo.split(record)[1]
    return last


def _old_items(records: Iterator[tuple[bytes, bytes]]) -> Iterator[tuple[bytes, bytes]]:
    for record, kept in records:
        key = undo.split(record)[0]
        if (value := undo.plain(key, kept)) is not None:
            yield key, value


def _note_name(txn: Txn, erased: Erased, key: bytes, value: bytes, instant: int) -> None:
    if key.startswith(layout.REFERENCE_COUNTS):
        erased.shared.update({layout.body_of(key)} & erased.named_until.keys())
    elif not _is_named(txn, erased, key, value):
        return
    elif key.startswith(layout.RETIRED):
        erased.add_body(txn, layout.body_of(key), instant)
    elif key.startswith(layout.CONTENTS) and layout.section_of(key)[0] == layout.UPLOADS:
        upload = layout.UPLOAD_RECORD.decode(value)
        erased.uploads.add(layout.parts(layout.bucket_of(key), upload.id))
        if upload.result and upload.result.content:
            erased.add_body(txn, upload.result.content.body, -1)
    elif (version := _version(key, value)) and version.content:
        erased.add_body(txn, version.content.body, instant, version.id)


def _note_body(txn: Txn, erased: Erased, key: bytes, value: bytes, instant: int) -> None:
    pieces = []
    if key.startswith((layout.PIECE_PAGES, BULK)):
        pieces = inspection.listed_pieces(value)
        if not erased.has_body(layout.body_of(key)):  # They may have been an erased upload's parts.
            erased.blobs.difference_update(piece.blob for piece in pieces)
            return
    elif key[:-8] in erased.uploads:
        pieces = [layout.PIECE_RECORD.decode(value)]
    elif (version := _version(key, value)) and version.content:
        goes = erased.was_moved_in(version, instant) or _is_named(txn, erased, key, value)
        if not goes:
            erased.spared.update({version.content.body} & erased.named_until.keys())
    erased.blobs.update(piece.blob for piece in pieces if not inspection.in_use(txn, [piece]))


def _was_found(erased: Erased, key: bytes) -> bool:
    if key.startswith(layout.BLOBS):
        return key[1:].decode(errors="replace") in erased.blobs
    if key.startswith(layout.CHECKS):
        return layout.blob_of_checks(key) in erased.blobs
    is_of_body = key.startswith((layout.REFERENCE_COUNTS, layout.PIECE_PAGES, BULK))
    return is_of_body and erased.has_body(layout.body_of(key))


def _is_part(erased: Erased, key: bytes, value: bytes | None) -> bool:
    """Whether it is a part of the upload that an erased file came from."""
    with suppress(Corrupt):
        if value and key.startswith(layout.CONTENTS) and layout.section_of(key)[0] == layout.PARTS:
            return layout.PIECE_RECORD.decode(value).blob in erased.blobs
    return False


def _forget(txn: Txn, record: bytes, key: bytes) -> None:
    """If the key is in use again, the old instants must not show its new value."""
    txn.put(record, undo.ABSENT if txn.get_many([key]) else None)
    blobs.forget_record(txn, key)


def _is_named(txn: Txn, erased: Erased, key: bytes, value: bytes | None) -> bool:
    try:
        if key.startswith(layout.CONTENTS):
            bucket = erased.buckets.get(layout.bucket_of(key))
            if key[:-8] in erased.uploads or _is_whole(txn, erased, bucket):
                return True
            return erased.covers(bucket, _file_of(key, value))
        if key.startswith(layout.RETIRED) and value is not None:
            return erased.covers_path(layout.RETIRED_RECORD.decode(value).name)
    except Corrupt:
        return True  # It may have been anyone's, and is of no use.
    if key.startswith((layout.BUCKETS, layout.FREED_NAMES)):
        return _is_whole(txn, erased, _text(key[1:]))
    if key.startswith(layout.due(StoreTask.DELETED_BUCKET)):
        return _is_whole(txn, erased, _text(layout.untimed(key[2:])[1][8:]))
    return key.startswith(_NEVER_KEPT)


def _is_whole(txn: Txn, erased: Erased, bucket: str | None) -> bool:
    """Whether the bucket itself was erased, after it had been deleted."""
    return (
        bucket is not None
        and erased.covers(bucket, "")
        and not txn.get_many([layout.bucket(bucket)])
    )


def _file_of(key: bytes, value: bytes | None) -> str | None:
    """The file that one of a bucket's records names, or the start of its name."""
    section, rest = layout.section_of(key)
    if section in _BY_KEY:
        return _text(rest)
    if section == layout.PROTECTED:
        return layout.unprotected(key)[1]
    if section == layout.INDEXES:
        return _text(rest[17:] if rest[16:17] == b"k" else rest[25:])
    if section == layout.BUCKET_TASKS:
        kind, subject = rest[:1], layout.untimed(rest[1:])[1]
        if kind in (BucketTask.EXPIRY, BucketTask.REVIEW, BucketTask.RESCAN):
            return _text(subject[1:] if kind == BucketTask.RESCAN else subject)
    elif value is None:
        return None
    elif section == layout.UPLOADS:
        return layout.UPLOAD_RECORD.decode(value).key
    elif section == layout.TRANSFERS:
        return PROGRESS_RECORD.decode(value).prefix
    elif section == layout.BIN_BY_TIME:
        return layout.TEXT.decode(value)
    elif section == layout.INDEX_PROGRESS:
        return _text(value)
    return None


def _cleaned(erased: Erased, key: bytes, value: bytes) -> bytes | None:
    """A record that stays, without the erased names in it."""
    if isinstance(value, Damaged):
        return value
    if key.startswith(layout.JOURNAL_RECORDS):
        record = RECORD.decode(value)
        entries = [
            entry and without_erased(entry, lambda bucket, key: erased.covers(bucket, key or ""))
            for entry in record.entries
        ]
        return RECORD.encode(replace(record, entries=entries))
    if key.startswith(layout.BUCKETS):
        bucket = layout.BUCKET_RECORD.decode(value)
        if erased.covers(bucket.name, bucket.announced_to):
            bucket = replace(bucket, announced_to="")
        return layout.BUCKET_RECORD.encode(replace(bucket, erasing=()))
    if (version := _version(key, value)) and erased.covers_path(version.copied_from):
        version = replace(version, copied_from=None)
        if layout.section_of(key)[0] == layout.BIN:
            return layout.encode(replace(layout.BINNED_RECORD.decode(value), version=version))
        return layout.encode(version)
    return value


def _version(key: bytes, value: bytes | None) -> Version | None:
    with suppress(Corrupt):
        if value is not None and key.startswith(layout.CONTENTS):
            return references.version_in(key, value)
    return None


def _text(name: bytes) -> str:
    return name.partition(b"\0")[0].decode(errors="replace")
