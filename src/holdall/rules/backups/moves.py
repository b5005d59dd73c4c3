"""What each move took, so that an erasure can find a file under its earlier names in a history.

A file may be moved and then deleted between two passes, and no instant shows it under its new name.
The journal would not do, since a history may reach further back.

A backup that has stopped holds these records back only for a time. If it returns, an erasure drops
those of its instants that are older than a forgotten move, since they cannot be searched.
"""

from collections.abc import Iterable
from contextlib import suppress

from holdall import limits
from holdall.catalog import Txn
from holdall.errors import Corrupt
from holdall.rules.backups import holds, registry
from holdall.rules.journal import log
from holdall.rules.schema import layout
from holdall.rules.schema.erasure import MOVE, Move
from holdall.rules.schema.records import Version
from holdall.rules.schema.serials import next_serial
from holdall.rules.storage import bodies

MARGIN = 3600
"""An instant may be dated a little after a move that it lacks."""
ABANDONED = 60 * 86400
"""A backup is no longer waited for after this long with no pass, or after its `keep`."""
_LAST_FORGOTTEN = layout.move(0, 0)


def note(txn: Txn, path: str, moving: Iterable[Version]) -> None:
    """Before these versions are moved to this `bucket/key`."""
    ids: dict[int, list[str]] = {}
    for version in moving:
        if version.content is not None:
            ids.setdefault(version.content.body, []).append(version.id)
    taken = [
        (body, version, bodies.reference_count(txn, body) == len(ids[body]))
        for body in ids
        for version in ids[body]
    ]
    move = Move(path, txn.now, log.head(txn).position, taken)
    MOVE.put(txn, layout.move(txn.now, next_serial(txn)), move)


def outdated(txn: Txn, limit: int = limits.SWEEP_STEP) -> list[bytes]:
    """Some that every known history has outlived. For any other, they last as changes do."""
    starts = [
        backup.since or 0
        for backup in registry.every(txn)
        if backup.taken is not None and txn.now - backup.taken <= max(ABANDONED, backup.keep)
    ]
    if (own := holds.store(txn).history) is not None:
        starts.append(own.since)
    before = min([txn.now - log.tail(txn).reach, *(start - MARGIN for start in starts)])
    start, end = layout.move(0, 1), layout.move(max(before, 0), 1)
    return [key for key, _ in txn.scan(start, end, limit, damaged=True)]


def trim_some(txn: Txn) -> None:
    for key in outdated(txn):
        with suppress(Corrupt):
            move = MOVE.require(txn, key)
            MOVE.put(txn, _LAST_FORGOTTEN, Move("", move.time, move.position, []))
        txn.delete(key)


def last_forgotten(txn: Txn) -> tuple[float, int] | None:
    """Its time and position."""
    move = MOVE.get(txn, _LAST_FORGOTTEN)
    return None if move is None else (move.time, move.position)
