"""A backup as its readers see it: one published instant, whatever a pass is doing meanwhile."""

import heapq
from collections.abc import Collection, Iterator
from itertools import groupby, islice
from operator import itemgetter

from holdall.catalog import Backend, Damaged, Snapshot, Txn, checksums
from holdall.catalog.backend import LOST, Item
from holdall.catalog.views import ReadOnlyView
from holdall.errors import Unavailable
from holdall.rules.backups import undo
from holdall.rules.backups.history import Instant
from holdall.rules.schema import layout

_ALWAYS_NEWEST = (
    *(layout.KEYS, layout.KEY_NAMES, layout.KEY_SECRETS, layout.DECLARED_KEYS, layout.FREED_NAMES),
    *(layout.REVOCATIONS, layout.due(layout.StoreTask.REVOCATION), layout.SERIAL),
)
_STEP = 16


class View(ReadOnlyView):
    """Shows `instant`, or with none the newest at each read. Its clock stands at that instant."""

    refusal = "this is a backup"

    def __init__(self, backend: Backend, instant: Instant | None) -> None:
        super().__init__(backend)
        self.instant = instant
        self.clock_runs = False
        """Set for a standby, which must not serve a file after its time."""

    def at(self, instant: Instant) -> "View":
        """Another view of the same back end. Only one of the two is to be closed."""
        return View(self._backend, instant)

    def show(self, stored: Snapshot) -> Snapshot:
        record = layout.STORE_RECORD.require(Txn(stored, 0), layout.STORE)
        copy, history, instant = record.copy, record.history, self.instant
        is_gone = instant and (instant.number < history.oldest if history else copy is None)
        if is_gone:
            raise Unavailable("this instant has left the backup's history: choose a later one")
        newest = history.newest if history and copy and history.in_pass else None
        if instant is not None:
            return _AtInstant(stored, instant.time, instant.number, newest)
        taken = None if copy is None or self.clock_runs else copy.taken
        return _AtInstant(stored, taken, newest, newest)


class _AtInstant(Snapshot):
    """`None` for an instant's number stands for what is stored.

    Access keys, and all that ends a token or a link, are always the newest: none comes back.
    So is the last serial number, so that a restored store uses no id that the history has.
    """

    def __init__(
        self, stored: Snapshot, time: float | None, number: int | None, newest: int | None
    ) -> None:
        self._stored = stored
        self._time = time
        self._number = number
        self._newest = newest

    def get(self, key: bytes) -> bytes | None:
        if (number := self._number_for(key)) is not None:
            for record, kept in self._stored.scan(undo.record_of(key, number), undo.end_of(key), 1):
                return _old_value(record, kept) or None
        return self._stored.get(key)

    def get_many(self, keys: Collection[bytes]) -> dict[bytes, bytes]:
        return self._stored.get_many(keys) if self._number is None else super().get_many(keys)

    def scan(self, start: bytes, end: bytes, limit: int) -> list[Item]:
        if self._number is None:
            return self._stored.scan(start, end, limit)
        found: list[Item] = []
        step = limit
        while start < end and len(found) < limit:
            stored = self._stored.scan(start, end, step)
            stop = stored[-1][0] + b"\0" if len(stored) == step else end
            # The merge is stable, so a key's undo record comes before its stored value.
            merged = heapq.merge(self._undone(start, stop), stored, key=itemgetter(0))
            firsts = (next(items) for _, items in groupby(merged, itemgetter(0)))
            found += islice(filter(itemgetter(1), firsts), limit - len(found))
            start, step = stop, min(step * 2, max(limit, 16 * _STEP))
        return found

    def verify(self, *, bulk: bool) -> None:
        self._stored.verify(bulk=bulk)

    def now(self) -> float | None:
        return self._time or self._stored.now()

    def close(self) -> None:
        self._stored.close()

    def _number_for(self, key: bytes) -> int | None:
        return self._newest if key.startswith(_ALWAYS_NEWEST) else self._number

    def _undone(self, start: bytes, end: bytes) -> Iterator[Item]:
        """The old values in a range. It seeks past a key that has very many, as a counter does."""
        position, last, done = undo.bound(start), undo.bound(end), None
        while page := self._stored.scan(position, last, _STEP):
            for record, kept in page:
                key, number = undo.split(record)
                wanted = self._number_for(key)
                if key != done and wanted is not None and number >= wanted:
                    done = key
                    yield key, _old_value(record, kept)
            if len(page) < _STEP:
                return
            is_over = key == done or wanted is None
            position = undo.end_of(key) if is_over else undo.record_of(key, wanted or 0)


def _old_value(record: bytes, stored: bytes) -> bytes:
    kept = checksums.inspect(record, stored)
    return LOST if isinstance(kept, Damaged) else kept
