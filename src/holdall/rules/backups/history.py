"""The instants that a backup keeps, and the trim that drops those that are too old."""

from collections.abc import Iterator
from itertools import islice, takewhile
from typing import NamedTuple

from msgspec.structs import replace

from holdall import limits
from holdall.catalog import BULK, Txn
from holdall.errors import InvalidArgument
from holdall.rules.backups import blobs, holds, undo
from holdall.rules.schema import layout
from holdall.rules.schema.records import History, StoreRecord
from holdall.rules.storage.references import BODIES_AT_ONCE
from holdall.units import utc

TRIMS = 24
"""A trim reads the whole history, so it runs only this many times in each period of `keep`."""

_GAP = b"gap"
_END = layout.under(layout.UNDO)[1]


class Instant(NamedTuple):
    number: int
    time: float
    is_gap: bool = False
    """Marks a promotion: from then on the store was written directly, and kept no instants."""


def add(txn: Txn, instant: Instant) -> None:
    txn.put(layout.instant(instant.time, instant.number), _GAP if instant.is_gap else b"")


def instants(txn: Txn, until: float = float("inf")) -> Iterator[Instant]:
    """Those that are kept, newest first."""
    record = holds.store(txn)
    if (history := record.history) is None:  # Format 1 made it, and it has had no pass since.
        if record.copy and (taken := record.copy.taken) is not None and taken <= until:
            yield Instant(0, taken)
        return
    start = layout.INSTANTS + layout.inverse(layout.time(max(until, 0)))
    for key, value in txn.walk(start, layout.UNDO, damaged=True):
        time, number = layout.of_instant(key)
        if number >= history.oldest:
            yield Instant(number, time, value == _GAP)


def span(txn: Txn) -> tuple[float, float] | None:
    """The times of the oldest and the newest instant that can be restored."""
    newest = next((instant for instant in instants(txn) if not instant.is_gap), None)
    history = holds.store(txn).history
    return newest and (history.since if history else newest.time, newest.time)


def find(txn: Txn, at: float) -> Instant:
    """The last pass at or before a time."""
    # A time that was shown, and typed in again, has been rounded to a microsecond.
    instant = next(instants(txn, at + 1e-6), None)
    if instant is not None and not instant.is_gap:
        return instant
    if (kept := span(txn)) is None:
        raise InvalidArgument("this store has no history: only a backup can be read at a time")
    when, oldest, newest = (utc(time).isoformat() for time in (at, *kept))
    if instant is None:
        raise InvalidArgument(f"the history does not reach back to {when}: it begins at {oldest}")
    raise InvalidArgument(
        f"no instant is kept for {when}, as this store was promoted at "
        f"{utc(instant.time).isoformat()}: choose an earlier time, or read its own backup. "
        f"The history is from {oldest} to {newest}"
    )


def is_trim_due(txn: Txn) -> bool:
    record = holds.store(txn)
    return record.history is not None and _trimming(txn, record, record.history) is not None


def trim_some(txn: Txn, run: str) -> None:
    """Between passes. The first step hides the old instants, and the others remove them."""
    record = holds.renew(txn, run)
    history = record.history and _trimming(txn, record, record.history)
    if history is None or history.trim_from is None:
        return
    records, rest = page(txn, history.trim_from)
    for key, _ in records:
        if key < layout.UNDO:
            if layout.of_instant(key)[1] < history.oldest:
                txn.delete(key)
        elif (kept := undo.split(key))[1] < history.oldest:
            txn.delete(key)
            blobs.forget_record(txn, kept[0])
    if rest is None and history.oldest > history.newest:
        txn.delete(layout.instant(history.since, history.oldest))
        holds.update(txn, history=None)
    else:
        holds.update(txn, history=replace(history, trim_from=rest))


def page(txn: Txn, start: bytes) -> tuple[list[tuple[bytes, bytes]], bytes | None]:
    """Some of the history's records, and where the next page starts."""
    bodies = undo.bound(BULK)
    end, limit = (bodies, limits.PAGE) if start < bodies else (_END, 8 * BODIES_AT_ONCE)
    step = limit if start < bodies else BODIES_AT_ONCE
    records = list(islice(txn.walk(start, end, step, damaged=True), limit))
    if len(records) == limit:
        return records, records[-1][0] + b"\0"
    return records, None if end == _END else end


def _trimming(txn: Txn, record: StoreRecord, history: History) -> History | None:
    """The history with the trim that is under way or due, if there is one."""
    if history.trim_from is not None:
        return history
    copy = record.copy
    if copy is not None and copy.damaged:  # The history may have the only sound bytes of a file.
        return None
    now = max(txn.now, (copy and copy.taken) or 0)
    first = _first_encrypted(txn, history, promoted=copy is None)
    if first is None and history.oldest <= history.unsearchable:
        later = takewhile(lambda one: one.number > history.unsearchable, instants(txn))
        first = min(later, default=None)
    if first is None and not 0 <= now - history.trimmed < history.keep / TRIMS:
        first = next(instants(txn, now - history.keep), None)
    if first is None or first.number <= history.oldest:
        return None
    return replace(
        history, oldest=first.number, since=first.time, trimmed=now, trim_from=layout.INSTANTS
    )


def _first_encrypted(txn: Txn, history: History, *, promoted: bool) -> Instant | None:
    """The first instant after the store was encrypted, while older ones keep its plain files."""
    plain_until = layout.TIME.get(txn, layout.PLAIN_UNTIL)
    if plain_until is None or history.since >= plain_until:
        return None
    first = min(takewhile(lambda one: one.time >= plain_until, instants(txn)), default=None)
    if first is None and promoted:  # It gains no instants, so only its gap stays.
        return next(instants(txn), None)
    return first
