"""A bucket's `inspect` setting: no content enters it without an inspector's approval.

`Stack` notes each version that a rule adds, and the committer calls `enforce` after every rule, so
a rule needs to do nothing to be covered. The refusal lists what the rule would have stored. The
executor has that inspected, outside the write lock, and runs the rule again with the approvals.

An approval is a digest of the bucket, the key, the bytes and the attributes. If any of them is
different in the second run, that run is refused too.

Format 1 did not record what type a body's first bytes show. So `allowed_types` has such a body read
in the same way.
"""

import hashlib
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from holdall.catalog import Txn
from holdall.errors import InvalidArgument, NotInspected
from holdall.rules.schema import layout
from holdall.rules.schema.records import BucketRecord, Content, Piece, Version
from holdall.rules.storage import piece_lists

_NOTES = "verdicts"


class Candidate(NamedTuple):
    """A version that waits for a verdict. Its body may be in no commit yet."""

    bucket: BucketRecord
    key: str
    version: Version
    pieces: list[Piece]
    approval: bytes
    uncommitted: dict[bytes, bytes]
    """The records that reading it takes, and that went with the rule's refusal."""
    of_type: bool
    """Whether it is to be judged by the allowed types, and not by the inspector."""


class NeedsVerdicts(NotInspected):
    """Reaches a caller only in a process that has no inspector."""

    candidates: Collection[Candidate] = ()


NeedsVerdicts.code = NotInspected.code


class _Arrival(NamedTuple):
    bucket: BucketRecord
    key: str
    version: Version
    pieces: list[Piece] | None
    of_type: bool = False


class _Resident(NamedTuple):
    bucket: bytes
    body: int


def note_arrival(
    txn: Txn, bucket: BucketRecord, key: str, version: Version, pieces: list[Piece] | None = None
) -> None:
    """`pieces` are those of a version that has no body yet."""
    if bucket.settings.inspect and version.content is not None:
        _note(txn, _Arrival(bucket, key, version, pieces))


def note_unexamined(txn: Txn, bucket: BucketRecord, key: str, version: Version) -> None:
    _note(txn, _Arrival(bucket, key, version, None, of_type=True))


def note_source(txn: Txn, bucket: BucketRecord, version: Version) -> None:
    """The bucket holds this version already, so its body needs no verdict to stay there."""
    if bucket.settings.inspect and version.content is not None:
        _note(txn, _Resident(bucket.id, version.content.body))


def approve(txn: Txn, approvals: Collection[bytes]) -> None:
    _note(txn, frozenset(approvals))


def enforce(txn: Txn) -> None:
    """Refuse a rule that has brought content into a bucket without the approval that it needs."""
    if txn.memo.get(_NOTES) is None:
        return
    notes = list(_notes(txn))[::-1]
    txn.remember(_NOTES, None)
    residents: set[tuple[bytes, int]] = set()
    approved = frozenset[bytes]().union(*(note for note in notes if isinstance(note, frozenset)))
    waiting: dict[bytes, Candidate] = {}
    for note in notes:  # In order: a batch may move a file that it has only just put.
        if isinstance(note, _Resident):
            residents.add(note)
        elif isinstance(note, _Arrival) and (content := note.version.content) is not None:
            if (note.bucket.id, content.body) in residents and not note.of_type:
                continue
            candidate = _candidate(txn, note, content)
            if candidate is not None and candidate.approval not in approved:
                waiting[candidate.approval] = candidate
    if waiting:
        refusal = NeedsVerdicts(_no_inspector(next(iter(waiting.values())).bucket))
        refusal.candidates = waiting.values()
        raise refusal


def require_not_inspected(bucket: BucketRecord) -> None:
    """For a process with no inspector, to refuse a long body before it is sent."""
    if bucket.settings.inspect:
        raise NotInspected(_no_inspector(bucket))


def approval_of(bucket: BucketRecord, key: str, version: Version, pieces: list[Piece]) -> bytes:
    """A body's number is no part of it: a refused rule's numbers are handed out again."""
    assert version.content is not None
    if version.content.envelope is not None and version.content.envelope.customer:
        raise InvalidArgument(
            f"bucket {bucket.name!r} inspects its files, and so cannot take one that is encrypted "
            "with a client's own key (SSE-C): send it without"
        )
    identity = version.content.sha256 or [piece.blob for piece in pieces]
    assert identity or not version.size, "every inline body has a SHA-256"
    return hashlib.sha256(layout.encode([bucket.id, key, identity, version.attributes])).digest()


def _candidate(txn: Txn, arrival: _Arrival, content: Content) -> Candidate | None:
    """`None` if the same rule has deleted the body again."""
    bucket, key, version, pieces, of_type = arrival
    records = []
    if content.inline_checksum is not None:
        if txn.get(layout.body(content.body)) is None:
            return None
        pieces, records = [], [layout.body(content.body)]
    elif pieces is None:
        pieces = piece_lists.load(txn, content.body)
    for piece in pieces:
        pages = range(-(-piece.blocks // piece.page))
        records += (layout.check_page(piece.blob, page) for page in pages)
    uncommitted = {record: txn.get(record) or b"" for record in records if record in txn.changes}
    approval = approval_of(bucket, key, version, pieces) + b"type" * of_type
    return Candidate(bucket, key, version, pieces, approval, uncommitted, of_type)


def _no_inspector(bucket: BucketRecord) -> str:
    return (
        f"bucket {bucket.name!r} inspects its files, and this process has no inspector: "
        "give it inspector or inspect_url (HOLDALL_INSPECT_URL)"
    )


def _note(txn: Txn, note: object) -> None:
    """The notes are a linked list, so that a roll-back drops the newer ones."""
    txn.remember(_NOTES, (note, txn.memo.get(_NOTES)))


def _notes(txn: Txn) -> Iterator[Any]:
    link = txn.memo.get(_NOTES)
    while link is not None:
        note, link = link
        yield note
