"""The two ways in which things leave the journal: by age, and by erasure."""

from collections.abc import Callable
from contextlib import suppress

from msgspec.structs import replace

from holdall import limits
from holdall.catalog import Txn
from holdall.errors import Corrupt
from holdall.rules.journal import bookmarks, events, feed, index, log, marks, records
from holdall.rules.schema import layout
from holdall.rules.schema.journal import RECORD, TAIL, Entry, Record, Tail


def reach(txn: Txn) -> float:
    return log.tail(txn).reach


def set_reach(txn: Txn, seconds: float) -> None:
    if (tail := log.tail(txn)).reach != seconds:
        TAIL.put(txn, layout.JOURNAL_TAIL, replace(tail, reach=seconds))
        events.emit(txn, "store_updated", keep_changes_for=seconds)


def is_due(txn: Txn) -> bool:
    return _new_tail(txn, 1) is not None


def trim_some(txn: Txn) -> None:
    """Delete some records that are too old. No consumer holds them back."""
    if (tail := _new_tail(txn, limits.PAGE)) is None:
        return
    reached, end = log.tail(txn).position, layout.journal_record(tail.position + 1)
    index.trim(txn, reached, tail.position)
    bookmarks.trim(txn, tail.position)
    known = marks.of(log.tail(txn))
    for key, value in txn.walk(layout.JOURNAL_RECORDS, end, limits.PAGE, damaged=True):
        txn.delete(key)
        with suppress(Corrupt):
            last, record = records.position_of(key), RECORD.decode(value)
            if last - len(record.entries) != reached:  # Some changes before it cannot be read.
                known[marks.FLOOR] = last - len(record.entries), b""
            marks.add(known, reached := last, record)
    while log.release_keys(txn, tail.position):
        pass
    TAIL.put(txn, layout.JOURNAL_TAIL, replace(tail, marks=layout.encode(known)))


def erase_some(
    txn: Txn, bucket: str, prefix: str, after: int, *, whole: bool = False
) -> tuple[int | None, bool]:
    """Blank some changes to files under a prefix.

    Returns the position to go on after, from 0, and whether it blanked any.
    Cursors stay valid. A file that was moved out keeps its own change, as one that was created;
    one that was moved in keeps its old name's, as one that was deleted. The changed keys hold
    names too: end with `log.release_keys` up to the head, in a commit after the last deletion.
    With `whole`, the changes to the bucket itself go too.
    """

    def erased(in_bucket: str | None, key: str | None) -> bool:
        return in_bucket == bucket and (whole if key is None else key.startswith(prefix))

    newest, terms = log.head(txn).position, feed.Filter(bucket, prefix).terms()
    after = max(after, log.tail(txn).position)
    for low, high, matches in index.segments(txn, terms, after, newest, backwards=False):
        if matches:
            return high if high < newest else None, _erase_segment(txn, low, high, newest, erased)
    return None, False


def _erase_segment(
    txn: Txn, low: int, high: int, newest: int, erased: Callable[[str | None, str | None], bool]
) -> bool:
    changed = False
    for last, record in list(records.between(txn, low, high)):
        entries = [entry and without_erased(entry, erased) for entry in record.entries]
        if entries != record.entries:
            RECORD.put(txn, layout.journal_record(last), replace(record, entries=entries))
            changed = True
    # A hash would confirm a guess at a name.
    if changed and (end := index.end_of(high, index.SEGMENT)) <= newest:
        index.build_segment(txn, end)
        if (end := index.end_of(high, index.SPAN)) <= newest:
            index.build_span(txn, end)
    return changed


def without_erased(entry: Entry, erased: Callable[[str | None, str | None], bool]) -> Entry | None:
    source = entry.source
    here, there = erased(entry.bucket, entry.key), source and erased(source.bucket, source.key)
    if not here:
        kind = "created" if entry.kind == "moved" else entry.kind
        return replace(entry, kind=kind, source=None) if there else entry
    if entry.kind == "moved" and source and not there:
        return Entry("deleted", entry.actor, *source, reason="moved")
    return replace(entry, bucket=None) if entry.kind == "erased" else None


def _new_tail(txn: Txn, limit: int) -> Tail | None:
    """A damaged record goes with the first old one after it. So does one from a wrong clock."""
    old, new, seen = None, None, 0
    with suppress(Corrupt):
        old = TAIL.get(txn, layout.JOURNAL_TAIL)
    if old is None:  # Nothing was ever appended, or the reach is not known.
        return None
    for key, value in txn.walk(layout.JOURNAL_RECORDS, records.END, 1, damaged=True):
        record: Record | None = None
        with suppress(Corrupt):
            record = RECORD.decode(value)
        if record is None:
            continue
        if abs(txn.now - record.time) <= old.reach:
            break
        new = replace(old, position=records.position_of(key), tag=record.tag)
        if (seen := seen + 1 + len(record.entries) // 16) >= limit:
            break
    return new
