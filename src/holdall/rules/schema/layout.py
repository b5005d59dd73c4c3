"""The map of the catalog, and the only place where its keys are put together.

    A store                              StoreRecord
    A declared                           by name, Declared: the keys that config files have had
    A erasing                            a list of Job: the erasures that are under way
    A serial                             the last serial number handed out
    A tally                                 Counters of the whole store
    A unrepaired                         damaged records were set aside since the last repair
    B <name>                             BucketRecord
    C <bucket>                           the name of that bucket
    D <StoreTask> <time> <subject>             the store's deferred work
    E <serial>                           Erasure: one that has ended
    F <bucket> …                         all that one bucket holds:
               A                         the time by which its import must move on
               a                         Counters
               b <key> 0 ~<serial>       Binned
               c <key>                   Version: the current one, never a marker
               d <BucketTask> <time> <subject>  the bucket's deferred work
               e                         the time of the bucket's entry in D
               h <key> 0 ~<sequence>     Version: older ones, and delete markers
               i <key> 0 <id or "null">  the sequence of that entry in h
               k <key>                   Window: how many versions lie above a place in h
               l <key>                   Review: when lifecycle rules next look at the key
               m <SHA-256>               Progress of an unfinished folder move or copy
               p ~<time> <key> 0 <id>    a version that is protected until then
               t ~<serial>               the key of that entry in b
               u <upload>                Upload
               v <key> 0 <upload>        an unfinished upload
               w <upload> <number>       Piece: a part
               x <field> <value> k <key>         Summary: a current version that has this value
               x <field> <value> t <age> <key>   the same, newest first
               y <field>                 the key from which that field's index is still to be built
               z                         when the bucket was deleted, and none of it was protected
    G <key>                              a duplicate of a record in L or S
    H <job> <number>                     a page of Destroyed: the versions that an erasure took
    H <job> m <time> <serial>            the same, for those of a Move that had gone before it
    J c <name>                           Consumer: a cursor in the journal, and its lease
    J c reader: <hash>                   the same: a bookmark, for a cursor and a filter
    J h, J t                             Head, Tail: the two ends of the journal
    J i <position>                       the index terms of the segment that ends there
    J j <byte> <position>                those of a span that start with that byte
    J k <position> <page>                the keys that a commit changed, while there is a backup
    J r <position>                       Record: events, the last of which is at that position
    J w <name>                           DeliveryState: how a webhook's deliveries are going
    K i <id>                             AccessKey
    K n <name>                           the id of that access key
    K plain                              when encrypting an existing store ended; infinity till then
    K ring                               KeyRing, if the store is encrypted
    K s <digest of a secret>             the id of that access key
    K w <name>                           WebhookRecord
    K x <id>                             a session or a temporary key that was revoked
    L <name>                             the end of a lease under which no blob is deleted
    M <time> <serial>                    Move: the versions that a move took, and where to
    N <name>                             the tenant whose bucket of this name was deleted
    O <blob>                             Blob
    P <blob> <number>                    a page of 8-byte block checks
    Q <time> <key>                       a record that a repair set aside, as it was
    R <body>                             Retired: a body that has lost its last version
    S <body>                             how many versions share a body, if more than one
    T ~<time> ~<instant>                 an instant of a backup's history
    U <key, escaped> 0 0 <instant>       an undo record: the key's value up to that instant
    V <number>                           the keys that a commit of the unfinished pass overwrote
    W a <blob>                           a note on a blob that a backup is copying or deleting
    W b <blob>                           a name that a backup must not use again
    X <location> 0 <schema>              Backup: one of this store's backups
    Y <backup's id>                      Scrub: the background check of it; with no id, of the store
    Z <body> <number>                    a page of a long list of Piece
    0xFE <body>                          inline bytes, a list of Piece, or the PageIndex of one

Names and keys are UTF-8. Numbers are 8 bytes and times are doubles, both big-endian, so that byte
order is their order; `~` inverts the bytes, for newest first. Bucket and body ids are serial
numbers. Values are MessagePack, but for inline bytes and block checks. B and K are the catalog's
`CACHED` keys. `Txn` ends every value with a checksum. An index has hashes for its field and its
value, and its age is 2**62 less the microseconds of the version's time.
"""

import hashlib
import struct
from enum import Enum
from typing import Generic, TypeVar

from msgspec import DecodeError, msgpack, structs

from holdall.catalog import BULK, Damaged, Txn, checksums
from holdall.errors import Corrupt
from holdall.rules.schema import records

T = TypeVar("T")

STORE, SERIAL, STORE_COUNTERS = b"Astore", b"Aserial", b"Atally"
BUCKETS, BUCKET_NAMES, DUE, CONTENTS, LEASES = b"B", b"C", b"D", b"F", b"L"
FREED_NAMES, DECLARED_KEYS = b"N", b"Adeclared"
KEYS, KEY_NAMES, KEY_SECRETS = b"Ki", b"Kn", b"Ks"
KEY_RING, PLAIN_UNTIL, REVOCATIONS = b"Kring", b"Kplain", b"Kx"
BLOBS, CHECKS, RETIRED, REFERENCE_COUNTS = b"O", b"P", b"R", b"S"
ASIDE, DUPLICATES = b"Q", b"G"
DESTROYED, MOVES, PIECE_PAGES = b"H", b"M", b"Z"
ERASING, ERASURES, UNREPAIRED = b"Aerasing", b"E", b"Aunrepaired"
STORED_TWICE = LEASES, REFERENCE_COUNTS
"""The records whose absence allows a deletion. No checksum can show that one has gone missing."""
JOURNAL, JOURNAL_HEAD, JOURNAL_TAIL, JOURNAL_RECORDS = b"J", b"Jh", b"Jt", b"Jr"
WEBHOOKS, DELIVERY_STATES = b"Kw", b"Jw"
CONSUMERS, JOURNAL_SEGMENTS, JOURNAL_SPANS, JOURNAL_KEYS = b"Jc", b"Ji", b"Jj", b"Jk"
BOOKMARKS = CONSUMERS + b"reader:"

INSTANTS, UNDO, OVERWRITTEN, BACKUPS = b"T", b"U", b"V", b"X"
BLOB_NOTES, BARRED, SCRUBS = b"Wa", b"Wb", b"Y"
LOCAL = (
    *(STORE, LEASES, DUPLICATES + LEASES),
    *(INSTANTS, UNDO, OVERWRITTEN, BLOB_NOTES, BARRED, BACKUPS, SCRUBS),
)
"""What each catalog has for itself. A backup copies all other records."""

COUNTERS, BIN, CURRENT, BUCKET_TASKS, NEXT_TASK = b"a", b"b", b"c", b"d", b"e"
HISTORY, HISTORY_BY_ID, PROTECTED, BIN_BY_TIME = b"h", b"i", b"p", b"t"
UPLOADS, UPLOADS_BY_KEY, PARTS = b"u", b"v", b"w"
REVIEWS, TRANSFERS = b"l", b"m"
WINDOWS = b"k"
INDEXES, INDEX_PROGRESS = b"x", b"y"
IMPORTING, DELETED_AT = b"A", b"z"
"""They sort first and last, which is the order in which a deleted bucket is cleared."""


class StoreTask(bytes, Enum):
    """The kinds of work that the store puts off, in the order that a sweep takes them."""

    BUCKET_TASKS = b"c"
    DELETED_BUCKET = b"x"
    OLD_FREED_NAME = b"n"
    REVOCATION = b"k"
    RETIRED_BODY = b"r"
    PENDING_BLOB = b"p"
    DOOMED_BLOB = b"d"


class BucketTask(bytes, Enum):
    """The kinds of work that a bucket puts off."""

    EXPIRY = b"e"
    PURGE = b"p"
    IDLE_UPLOAD = b"u"
    USED_LINK = b"k"
    RESCAN = b"s"
    REVIEW = b"l"
    IDLE_TRANSFER = b"m"
    INDEX = b"x"
    ANNOUNCE = b"n"


# Parts of keys

_INVERSE = bytes(range(255, -1, -1))
_TIME = struct.Struct(">d")


def number(value: int) -> bytes:
    return value.to_bytes(8)


def time(moment: float) -> bytes:
    return _TIME.pack(moment)


def inverse(part: bytes) -> bytes:
    return part.translate(_INVERSE)


def keyed(key: str, rest: bytes = b"") -> bytes:
    """A file's key with more behind it. No key holds a NUL, so keys keep their order."""
    return b"%b\0%b" % (key.encode(), rest)


def unkeyed(part: bytes) -> tuple[str, bytes]:
    key, _, rest = part.partition(b"\0")
    return key.decode(), rest


def untimed(part: bytes) -> tuple[float, bytes]:
    return _TIME.unpack_from(part)[0], part[_TIME.size :]


def under(prefix: bytes) -> tuple[bytes, bytes]:
    """The range of the keys that start with `prefix`."""
    stem = prefix.rstrip(b"\xff")
    return prefix, stem[:-1] + bytes([stem[-1] + 1])


# Keys


def bucket(name: str) -> bytes:
    return BUCKETS + name.encode()


def freed_name(name: str) -> bytes:
    return FREED_NAMES + name.encode()


def bucket_name(bucket_id: bytes) -> bytes:
    return BUCKET_NAMES + bucket_id


def inside(bucket_id: bytes, section: bytes = b"", rest: bytes = b"") -> bytes:
    return CONTENTS + bucket_id + section + rest


def bucket_of(key: bytes) -> bytes:
    """The bucket's id in a key made by `inside`."""
    return key[1:9]


def section_of(key: bytes) -> tuple[bytes, bytes]:
    """The section and the rest of a key made by `inside`."""
    return key[9:10], key[10:]


def current(bucket_id: bytes, key: str) -> bytes:
    return CONTENTS + bucket_id + CURRENT + key.encode()


def history(bucket_id: bytes, key: str, sequence: int) -> bytes:
    return inside(bucket_id, HISTORY, keyed(key, inverse(number(sequence))))


def history_by_id(bucket_id: bytes, key: str, version: str) -> bytes:
    return inside(bucket_id, HISTORY_BY_ID, keyed(key, version.encode()))


def protected(bucket_id: bytes, until: float, key: str, version: str) -> bytes:
    return inside(bucket_id, PROTECTED, inverse(time(until)) + keyed(key, version.encode()))


def unprotected(key: bytes) -> tuple[float, str]:
    """The time and the file's key in a key made by `protected`."""
    rest = section_of(key)[1]
    return untimed(inverse(rest))[0], unkeyed(rest[_TIME.size :])[0]


def binned(bucket_id: bytes, key: str, serial: int) -> bytes:
    return inside(bucket_id, BIN, keyed(key, inverse(number(serial))))


def bin_by_time(bucket_id: bytes, serial: int) -> bytes:
    return inside(bucket_id, BIN_BY_TIME, inverse(number(serial)))


def upload(bucket_id: bytes, upload_id: str) -> bytes:
    return inside(bucket_id, UPLOADS, upload_id.encode())


def upload_by_key(bucket_id: bytes, key: str, upload_id: str) -> bytes:
    return inside(bucket_id, UPLOADS_BY_KEY, keyed(key, upload_id.encode()))


def parts(bucket_id: bytes, upload_id: str) -> bytes:
    return inside(bucket_id, PARTS, upload_id.encode())


def part(bucket_id: bytes, upload_id: str, part_number: int) -> bytes:
    return parts(bucket_id, upload_id) + number(part_number)


def review(bucket_id: bytes, key: str) -> bytes:
    return inside(bucket_id, REVIEWS, key.encode())


def window(bucket_id: bytes, key: str) -> bytes:
    return inside(bucket_id, WINDOWS, key.encode())


def index(bucket_id: bytes, field: str) -> bytes:
    return inside(bucket_id, INDEXES, _hashed(field))


def index_term(bucket_id: bytes, field: str, value: str) -> bytes:
    """Hashed, since a value may have 8 KiB, and a key in PostgreSQL only 2,704 bytes."""
    return index(bucket_id, field) + _hashed(value)


def index_progress(bucket_id: bytes, field: str) -> bytes:
    return inside(bucket_id, INDEX_PROGRESS, field.encode())


def _hashed(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=8).digest()


def due(kind: StoreTask) -> bytes:
    return DUE + kind


def tasks(bucket_id: bytes, kind: BucketTask) -> bytes:
    return inside(bucket_id, BUCKET_TASKS, kind)


def consumer(name: str) -> bytes:
    return CONSUMERS + name.encode()


def journal_record(position: int) -> bytes:
    return JOURNAL_RECORDS + position.to_bytes(8)


def journal_keys(position: int, page: int) -> bytes:
    return JOURNAL_KEYS + number(position) + number(page)


def journal_segment(end: int) -> bytes:
    return JOURNAL_SEGMENTS + number(end)


def journal_span(shard: int, end: int) -> bytes:
    return JOURNAL_SPANS + bytes([shard]) + number(end)


def access_key(key_id: str) -> bytes:
    return KEYS + key_id.encode()


def key_name(name: str) -> bytes:
    return KEY_NAMES + name.encode()


def key_secret(digest: bytes) -> bytes:
    return KEY_SECRETS + digest


def revocation(token_id: bytes) -> bytes:
    return REVOCATIONS + token_id


def webhook(name: str) -> bytes:
    return WEBHOOKS + name.encode()


def delivery_state(name: str) -> bytes:
    return DELIVERY_STATES + name.encode()


def lease(name: str) -> bytes:
    return LEASES + name.encode()


def blob(name: str) -> bytes:
    return BLOBS + name.encode()


def checks(name: str) -> bytes:
    return CHECKS + name.encode()


def check_page(name: str, page: int) -> bytes:
    return checks(name) + number(page)


def blob_of_checks(key: bytes) -> str:
    return key[len(CHECKS) : -8].decode(errors="backslashreplace")


def duplicate(key: bytes) -> bytes:
    return DUPLICATES + key


def aside(moment: float, key: bytes) -> bytes:
    return ASIDE + time(moment) + key


def instant(moment: float, serial: int) -> bytes:
    return INSTANTS + inverse(time(moment) + number(serial))


def of_instant(key: bytes) -> tuple[float, int]:
    moment, serial = untimed(inverse(key.removeprefix(INSTANTS)))
    return moment, int.from_bytes(serial)


def overwritten(commit: int) -> bytes:
    return OVERWRITTEN + number(commit)


def blob_note(name: str) -> bytes:
    return BLOB_NOTES + name.encode()


def barred(name: str) -> bytes:
    return BARRED + name.encode()


def scrub(subject: str) -> bytes:
    return SCRUBS + subject.encode()


def backup(location: str, schema: str | None) -> bytes:
    return BACKUPS + keyed(location, (schema or "").encode())


def set_aside_from(key: bytes) -> bytes:
    """The record's own key, in a key made by `aside`."""
    return untimed(key.removeprefix(ASIDE))[1]


def erasure(serial: int) -> bytes:
    return ERASURES + number(serial)


def destroyed(job: int) -> bytes:
    return DESTROYED + number(job)


def destroyed_after(job: int, move_key: bytes) -> bytes:
    return destroyed(job) + b"m" + move_key.removeprefix(MOVES)


def move(moment: float, serial: int) -> bytes:
    return MOVES + time(moment) + number(serial)


def retired(body_id: int) -> bytes:
    return RETIRED + number(body_id)


def reference_count(body_id: int) -> bytes:
    return REFERENCE_COUNTS + number(body_id)


def piece_pages(body_id: int) -> bytes:
    return PIECE_PAGES + number(body_id)


def piece_page(body_id: int, page: int) -> bytes:
    return piece_pages(body_id) + number(page)


def body_of(key: bytes) -> int:
    """The body's id in a key made by `body` or `piece_page`."""
    return int.from_bytes(key[1:9])


def body(body_id: int) -> bytes:
    return BULK + body_id.to_bytes(8)


# Values

encode = msgpack.Encoder().encode


class Codec(Generic[T]):
    """Reads and writes one type of value."""

    def __init__(self, kind: type[T]) -> None:
        self._decode = msgpack.Decoder(kind).decode

    def encode(self, value: T) -> bytes:
        return encode(value)

    def decode(self, value: bytes) -> T:
        if type(value) is Damaged:
            raise checksums.damaged()
        try:
            return self._decode(value)
        except (DecodeError, UnicodeError) as error:
            raise Corrupt(f"a catalog record is damaged ({error}): run `holdall check`") from error

    def get(self, txn: Txn, key: bytes) -> T | None:
        value = txn.get(key)
        return None if value is None else self.decode(value)

    def require(self, txn: Txn, key: bytes) -> T:
        """The value of a key that another record points at."""
        value = txn.get(key)
        if value is None:
            raise Corrupt("a catalog record is missing: run `holdall check`")
        return self.decode(value)

    def put(self, txn: Txn, key: bytes, value: T) -> None:
        txn.put(key, self.encode(value))


class _StoreCodec(Codec[records.StoreRecord]):
    """The checksum doubles as the map's last value, so every release can read the `format`."""

    _BLANK = bytes(checksums.BYTES)

    def encode(self, value: records.StoreRecord) -> bytes:
        return encode(structs.asdict(value) | {"checksum": self._BLANK})[: -checksums.BYTES]

    def decode(self, value: bytes) -> records.StoreRecord:
        return super().decode(value if isinstance(value, Damaged) else value + self._BLANK)


def put_twice(txn: Txn, key: bytes, value: float | None) -> None:
    """Write or delete a record that is `STORED_TWICE`."""
    for place in (key, duplicate(key)):
        txn.put(place, None if value is None else encode(value))


STORE_RECORD = _StoreCodec(records.StoreRecord)
KEY_RING_RECORD = Codec(records.KeyRing)
BUCKET_RECORD = Codec(records.BucketRecord)
COUNTERS_RECORD = Codec(records.Counters)
VERSION_RECORD = Codec(records.Version)
BINNED_RECORD = Codec(records.Binned)
UPLOAD_RECORD = Codec(records.Upload)
PIECE_RECORD = Codec(records.Piece)
PIECES_RECORD = Codec(list[records.Piece])
RETIRED_RECORD = Codec(records.Retired)
BLOB_RECORD = Codec(records.Blob)
INTEGER = Codec(int)
TIME = Codec(float)
TEXT = Codec(str)
