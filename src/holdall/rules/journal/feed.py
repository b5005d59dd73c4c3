"""Reading the journal as changes: cursors, filters and pages."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from hashlib import blake2b

from msgspec import Struct
from msgspec.structs import astuple

from holdall.catalog import Txn
from holdall.changes import Change, ChangePage
from holdall.errors import CursorExpired, InvalidArgument
from holdall.rules.journal import events, index, log, marks, records
from holdall.rules.schema import layout
from holdall.rules.schema.journal import CONSUMER, Entry, Record
from holdall.units import utc

NOW = "now"
"""In place of a cursor: the newest change."""
READ_AT_ONCE = 4096
"""About how many entries one page looks at, so that a read is short whatever its filter."""
SKIP_COST = 16
"""Reading a summary counts as this many entries."""

_ABOUT_EVERY_FILE = "bucket_deleted", "erased", "lost"
"""These end files that have no change of their own to say so."""
_CURSOR = re.compile(r"[0-3][0-9a-f]{15}-[0-9a-f]{12}")

View = Callable[[Change, Entry], Change | None]
"""Gives as much of a change as its reader may see."""


class Filter(Struct, frozen=True):
    """Which changes are wanted. A move is, if either of its ends is, and `lost` always is."""

    bucket: str | None = None
    prefix: str = ""
    key: str | None = None
    kinds: frozenset[str] | None = None
    actor: str | None = None

    def selects(self, change: Change) -> bool:
        if change.kind == "lost":
            return True
        if self.kinds is not None and change.kind not in self.kinds:
            return False
        if self.actor is not None and self.actor not in (change.actor, change.actor_parent):
            return False
        moved = change.kind == "moved"
        return self.covers(change.bucket, change.key, change.kind) or (
            moved and self.covers(change.source_bucket, change.source_key, change.kind)
        )

    def covers(self, bucket: str | None, key: str | None, kind: str) -> bool:
        if self.bucket is not None and bucket != self.bucket:
            return kind == "lost"
        if key is None:
            return kind in _ABOUT_EVERY_FILE or (self.key is None and not self.prefix)
        return key.startswith(self.prefix) and self.key in (None, key)

    def terms(self) -> list[bytes]:
        """Each selected change has one of these in the index, if there are any."""
        if self.bucket is None:
            return [] if self.actor is None else [index.actor_term(self.actor)]
        itself = index.file_term(self.bucket, "")
        if self.key is not None:
            return [index.file_term(self.bucket, self.key), itself]
        return [index.prefix_term(self.bucket, self.prefix), itself]

    def bookmark(self, cursor: str) -> bytes:
        """The key of the bookmark of a reader with this filter and cursor."""
        reader = cursor, self.bucket, self.prefix, self.key, sorted(self.kinds or ()), self.actor
        digest = blake2b(layout.encode(reader), digest_size=16)
        return layout.BOOKMARKS + digest.hexdigest().encode()


_EVERYTHING = Filter()


class Query(Struct, frozen=True):
    filter: Filter = _EVERYTHING
    after: str | None = None
    """With `newest_first`, the cursor of the page before."""
    since: float | None = None
    limit: int = 1000
    newest_first: bool = False
    until: int | None = None
    """The last position to look at."""


def page(txn: Txn, query: Query, view: View | None = None) -> ChangePage:
    """`more` may be true of a page with no items: it has looked at enough for one read."""
    oldest, newest = log.tail(txn).position, log.head(txn).position
    start = None if query.after is None else locate(txn, query.after, query.filter)
    if query.since is not None:
        oldest = _last_before(txn, query.since, oldest, newest)
    if query.newest_first:
        low, high = oldest, newest if start is None else start
    else:
        low, high = max(oldest, start or 0), newest if query.until is None else query.until
    items, reached = _collect(txn, query, view, low, high)
    more = low < reached if query.newest_first else reached < high
    return ChangePage(items, cursor_at(txn, reached), more)


def newest_cursor(txn: Txn) -> str:
    head = log.head(txn)
    return _cursor(head.position, head.tag)


def newest_position(txn: Txn) -> int:
    return log.head(txn).position


def position_of(cursor: str) -> int:
    """Without asking whether the journal has it."""
    if not isinstance(cursor, str) or not _CURSOR.fullmatch(cursor):
        raise InvalidArgument(f"{cursor!r} is not a cursor: give a change's, unaltered, or 'now'")
    return int(cursor[:16], 16)


def locate(txn: Txn, cursor: str, wanted: Filter = _EVERYTHING) -> int:
    """The position to go on from, if all that is wanted after a cursor is in this journal."""
    newest = log.head(txn).position
    position = newest if cursor == NOW else position_of(cursor)
    if position < (tail := log.tail(txn)).position:
        if marks.missed_nothing(tail, (position, bytes.fromhex(cursor[17:])), *astuple(wanted)):
            return tail.position
        if (later := bookmarked(txn, cursor, wanted)) is not None:
            return locate(txn, later, wanted)
        raise CursorExpired(
            "the journal no longer reaches back to this cursor (keep_changes_for): "
            "list the files again, and go on from a new cursor"
        )
    if position > newest or cursor not in (NOW, cursor_at(txn, position)):
        raise CursorExpired(
            "this cursor is from another store, or from changes that a restore has lost: "
            "list the files again, and go on from a new cursor"
        )
    return position


def bookmarked(txn: Txn, cursor: str, wanted: Filter) -> str | None:
    """A later cursor, up to which nothing is wanted."""
    found = CONSUMER.get(txn, wanted.bookmark(cursor))
    return None if found is None else found.cursor


def cursor_at(txn: Txn, position: int) -> str:
    if position == (head := log.head(txn)).position:
        return _cursor(position, head.tag)
    if position == (tail := log.tail(txn)).position:
        return _cursor(position, tail.tag)
    return _cursor(position, records.holding(txn, position)[1].tag)


def _collect(
    txn: Txn, query: Query, view: View | None, low: int, high: int
) -> tuple[list[Change], int]:
    """Some changes after `low` and up to `high`, and the position that the next page starts at."""
    wanted, backwards = query.filter, query.newest_first
    items: list[Change] = []
    reached, effort = high if backwards else low, 0
    for after, until, matches in index.segments(
        txn, wanted.terms(), low, high, backwards=backwards
    ):
        for position, record, entry in _entries(txn, after, until, backwards) if matches else ():
            if entry.source is None and not wanted.covers(entry.bucket, entry.key, entry.kind):
                continue
            whole = _change(position, record, entry)
            change = view(whole, entry) if view else whole
            if change is not None and wanted.selects(change):
                items.append(change)
                if len(items) == query.limit:
                    return items, position - backwards
        reached = after if backwards else until
        if (effort := effort + (until - after if matches else SKIP_COST)) >= READ_AT_ONCE:
            break
    return items, reached


def _entries(
    txn: Txn, after: int, until: int, backwards: bool
) -> Iterator[tuple[int, Record, Entry]]:
    found = (
        (position, record, entry)
        for last, record in records.contiguous(txn, after, until)
        for position, entry in enumerate(record.entries, last - len(record.entries) + 1)
        if entry is not None and after < position <= until
    )
    return reversed(list(found)) if backwards else found


def _last_before(txn: Txn, moment: float, oldest: int, newest: int) -> int:
    """By bisection, so a clock that was put back can move the edge by as much."""

    def late_enough(position: int) -> bool:
        return utc(records.holding(txn, position)[1].time) >= utc(moment)

    return oldest + bisect_left(range(oldest + 1, newest + 1), True, key=late_enough)


def _change(position: int, record: Record, entry: Entry) -> Change:
    actor, (source_bucket, _, source_key) = entry.actor, entry.source or (None, 0, None)
    return Change(
        cursor=_cursor(position, record.tag),
        sequence=position,
        time=utc(record.time),
        kind=entry.kind,
        bucket=entry.bucket,
        key=entry.key,
        version=events.unpack(entry.version),
        size=entry.size,
        etag=events.unpack(entry.etag),
        content_type=entry.content_type,
        current=entry.current and entry.key is not None,
        marker=entry.marker,
        reason=entry.reason,
        source_bucket=source_bucket,
        source_key=source_key,
        details=entry.details,
        actor=actor.name or None,
        actor_type=actor.type,
        actor_parent=actor.parent or None,
        address=actor.address or None,
        request_id=actor.request_id or None,
    )


def _cursor(position: int, tag: bytes) -> str:
    """Cursors sort as their changes do."""
    return f"{position:016x}-{tag.hex()}"
