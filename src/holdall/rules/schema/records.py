"""The records of the catalog. Each may gain fields, at its end and with defaults."""

from collections.abc import Mapping
from enum import IntEnum
from typing import Any, Literal, Self

from msgspec import Struct, field
from msgspec.structs import replace

from holdall.acl import Acl
from holdall.ciphers import TAG_BYTES
from holdall.frozen import FrozenStruct
from holdall.info import Checksum, RetentionMode
from holdall.rules.schema.config import BucketConfig, CorsRule
from holdall.settings import Settings

FORMAT = 2
DEFAULT_KEEP = 7 * 86400.0


class Copy(Struct, frozen=True):
    """What marks a store as a backup, or as a restore that is not finished."""

    source: str
    """The id of the store that it is a copy of."""
    backup: bool
    taken: float | None = None
    """The instant that it shows, once a run has finished."""
    holder: str = ""
    """The run that is writing it, which another may replace after `held_until`."""
    held_until: float = 0
    position: int = 0
    tag: bytes = b""
    """The end of the source's journal at that instant."""
    tracked: bool = False
    """Whether the source has kept the keys that changed since then."""
    inherited: bool = False
    """Whether the instant is of the store whose place the source has taken."""
    acknowledged: int = 0
    """The last pass that the source is known to have recorded."""
    damaged: tuple[bytes, ...] = ()
    """Records that were not copied, or whose blobs were not, as the source's are damaged."""


class History(Struct, frozen=True):
    """The instants that a backup keeps. They are numbered by pass."""

    keep: float
    newest: int
    """-1 until the first pass is published."""
    oldest: int = 0
    since: float = 0
    """The time of the oldest."""
    in_pass: int = 0
    """The commits of a pass that is not published yet."""
    trimmed: float = 0
    """When the last trim began."""
    trim_from: bytes | None = None
    """During a trim: the record to go on from."""
    erased: int = -1
    """Instants up to this one may lack files that were erased later."""
    unsearchable: int = -1
    """Instants up to this one may hold erased files under names that are forgotten, and must go."""


class Parent(Struct, frozen=True):
    """What a store was restored from, or was the backup of before it was promoted."""

    store: str
    taken: float
    """The newest instant of the backup at that time."""
    promoted: bool


class Backup(Struct, frozen=True):
    """A store's record of one of its backups."""

    location: str
    """It holds no password."""
    schema: str | None
    id: str = ""
    """Empty until it has been reached."""
    position: int = 0
    """In the journal: the backup has every commit up to here."""
    taken: float | None = None
    since: float | None = None
    """The newest and the oldest instant that it can restore."""
    passes: int = 0
    follower: str = ""
    """The process that follows for it. Others stand back until `held_until`."""
    held_until: float = 0
    error: str | None = None
    """Why the last attempt failed, or what it left out."""
    keep: float = 0


class Scrub(Struct, frozen=True):
    """The background check of a store, or of one of its backups."""

    finished: float | None = None
    mended: int = 0
    damaged: int = 0
    """When the last one ended, what it mended, and what it could not."""
    cursor: bytes | None = None
    """While one is under way: the record to go on from."""
    so_far: tuple[int, int] = 0, 0
    """Its `mended` and `damaged`."""
    holder: str = ""
    held_until: float = 0


class StoreRecord(Struct):
    format: int
    id: str = ""
    blobs: str | None = None
    """Where the blobs are, unless they are in their usual place beside the catalog."""
    labelled: bool = False
    """Whether the blob storage has been given this id, which is the last step of creation."""
    generation: int = 0
    """Advanced by each sweep that deletes blobs kept elsewhere, so that an old copy is noticed."""
    survey_due: float = 0
    """When the blob storage is next searched for blobs that the catalog does not know."""
    copy: Copy | None = None
    migrate_from: bytes | None = None
    """During a migration: the records from this key on are still in format 1."""
    history: History | None = None
    parent: Parent | None = None


class BucketRecord(FrozenStruct, frozen=True):
    id: bytes
    name: str
    created: float
    settings: Settings
    metadata: dict[str, str]
    owner: str | None
    config: BucketConfig
    versioned: bool
    """Whether keys may have history: versioning is on, or has been."""
    erasing: tuple[str, ...] = ()
    """The prefixes that are being erased, under which no version may be added or changed."""
    announced_to: str | None = None
    """While the journal is being told of an import's files: the last key. Nothing may change."""
    reuses_name: bool = False
    """Whether another owner has had a bucket of its name, to which links may still exist."""

    @property
    def cors_rules(self) -> tuple[CorsRule, ...]:
        """S3's rules, and the one that the `cors` setting stands for."""
        origins = self.settings.cors
        return (*self.config.cors, CorsRule.for_origins(origins)) if origins else self.config.cors


class Counters(Struct, array_like=True, frozen=True, gc=False):
    """What a bucket or the whole store holds, or a change to that."""

    files: int = 0
    versions: int = 0
    size: int = 0
    bin_size: int = 0
    upload_size: int = 0
    """The bytes in the parts of unfinished uploads."""


class KeyRing(FrozenStruct, frozen=True):
    """What makes a store encrypted."""

    current: bytes
    """The id of the master key."""
    previous: Mapping[bytes, bytes]
    """By id, the older master keys that are still in use, wrapped by the current one."""


class Envelope(Struct, array_like=True, frozen=True, gc=False):
    """The key of an encrypted body, wrapped by the key with `key_id`."""

    key_id: bytes
    wrapped: bytes
    customer: bool
    """Whether that is a client's key (SSE-C), and not a master key."""
    kms_key: str | None = None
    """What an S3 client called the master key, if it asked for `aws:kms`."""
    codec: Literal[1] = 1
    """1 is AES-256-GCM for each block."""


class Cipher(Struct, array_like=True, frozen=True, gc=False):
    """What marks a blob as encrypted."""

    salt: bytes
    """With the body's key, it gives the blob's own."""
    digest: bytes
    """The XXH3-128 of the stored bytes."""
    checksum: bytes | None = None
    """With a client's key: the part's `Checksum`, wrapped by that key."""


class Content(Struct, array_like=True, frozen=True):
    """A version's link to its body, and the facts that all who share the body have in common."""

    body: int
    size: int
    etag: str
    sha256: str | None
    inline_checksum: bytes | None
    """The check of an inline body. `None` means that the body is a list of pieces."""
    checksum: Checksum | None = None
    shown: str | None = None
    """The type that its first bytes show: empty if none, `None` if they were not examined."""
    envelope: Envelope | None = None
    """Each version that shares a body has the body's key, so a copy needs no master key."""


class Origin(Struct, array_like=True, frozen=True):
    """The ETag and the time that a mirrored version had in its source."""

    etag: str
    modified: float
    version: str = ""
    """Its id there."""
    place: bytes = b""
    """A hash of the source's endpoint, bucket and key. Only that source may delete the version."""
    taken: dict[str, bytes] = {}
    """A hash of each part that can change in place, as it last came. None for one that is unset."""


class Attributes(Struct, array_like=True, frozen=True):
    """What a writer says about a file."""

    content_type: str = ""
    metadata: dict[str, str] = {}
    headers: dict[str, str] = {}
    tags: dict[str, str] = {}
    acl: Acl | None = None
    origin: Origin | None = None
    charset: str = ""
    """Of text whose type was detected."""
    storage_class: str = ""
    """Empty for STANDARD."""

    def changed(self, changes: dict[str, Any]) -> "Attributes":
        """A type that a writer gives is served as it was given, with no charset added."""
        if changes.get("content_type", self.content_type) != self.content_type:
            return replace(self, charset="", **changes)
        return replace(self, **changes)


class Version(Struct, array_like=True, frozen=True):
    """A version of a key, or a delete marker if it has no content."""

    id: str
    modified: float
    null: bool
    content: Content | None = None
    attributes: Attributes = field(default_factory=Attributes)
    sequence: int = 0
    """Its place among the versions of its key: higher is newer, whatever the clock said."""
    expires: float | None = None
    retain_until: float | None = None
    retention_mode: RetentionMode | None = None
    legal_hold: bool = False
    copied_from: str | None = None

    @property
    def size(self) -> int:
        return self.content.size if self.content else 0

    def protected(self, now: float) -> bool:
        return self.legal_hold or (self.retain_until is not None and now < self.retain_until)

    def expired(self, now: float) -> bool:
        return self.expires is not None and self.expires <= now and not self.protected(now)


class Moment(Struct, array_like=True, frozen=True):
    """A time that a caller chose: outright, or as seconds after the commit."""

    seconds: float
    relative: bool

    def at(self, now: float) -> float:
        return now + self.seconds if self.relative else self.seconds


class Protection(Struct, array_like=True, frozen=True):
    """The expiry and protection that a writer asks for. The bucket's defaults fill the gaps."""

    expires: Moment | None = None
    retention: Moment | None = None
    retention_mode: RetentionMode | None = None
    legal_hold: bool = False


class Binned(Struct, array_like=True, frozen=True):
    key: str
    version: Version
    serial: int
    """Its place in the order of deletions."""
    deleted_at: float
    purge_at: float


class Piece(Struct, array_like=True, frozen=True):
    """A blob, as all or part of a body, or as a part of an upload."""

    blob: str
    size: int
    block: int
    """The plain bytes in each block. A check covers one block as it is stored."""
    page: int
    """The checks that each of its records holds."""
    etag: str
    checksum: Checksum | None = None
    number: int = 0
    """Its part number, or 0 if it was a whole file."""
    modified: float = 0
    cipher: Cipher | None = None

    @property
    def blocks(self) -> int:
        return -(-self.size // self.block)

    @property
    def stored_block(self) -> int:
        return self.block + TAG_BYTES if self.cipher else self.block

    @property
    def stored_size(self) -> int:
        return self.size + self.blocks * TAG_BYTES if self.cipher else self.size


class Retired(Struct, array_like=True, frozen=True):
    since: float
    """When the body lost its last version, or last had a reader."""
    name: str = ""
    """The `bucket/key` of that version, for an erasure. Format 1 kept none."""


class BlobState(IntEnum):
    PENDING = 0
    LIVE = 1
    DOOMED = 2
    TOMBSTONE = 3


class Blob(Struct, array_like=True, frozen=True):
    state: BlobState
    due: float | None = None
    size: int | None = None
    """Known once the blob has been live."""


class ChecksumPlan(Struct, array_like=True, frozen=True):
    """The checksum that an S3 multipart upload was started for."""

    algorithm: str
    composite: bool


class TusFields(FrozenStruct, array_like=True, frozen=True):
    """What the request that started a tus upload said."""

    metadata: str
    """Its Upload-Metadata header, which HEAD returns unchanged."""
    conditions: Mapping[str, str] = {}
    """Its If-* headers, which are checked when the upload completes."""

    @classmethod
    def of(cls, headers: Mapping[str, str]) -> Self:
        names = ("if-match", "if-none-match", "if-unmodified-since")
        conditions = {name: headers[name] for name in names if name in headers}
        return cls(headers["upload-metadata"], conditions)


class LinkLimits(Struct, array_like=True, frozen=True):
    """What an upload link allows, as far as that is decided at the commit."""

    id: bytes
    bucket: bytes
    expires: float
    max_size: int | None
    types: tuple[str, ...] | None
    once: bool


class Staging(Struct, frozen=True):
    """What `stage` found out about a body, and what its caller asked of the completion."""

    etag: str
    sha256: str | None
    checksum: Checksum | None
    shown: str
    if_absent: bool
    if_version: str | None
    if_etag: str | None
    skip_identical: bool
    keep_replaced: bool
    approval: bytes = b""
    """The inspector's, if the bucket asked for one."""


class Upload(Struct, frozen=True):
    id: str
    key: str
    attributes: Attributes
    terms: Protection
    size: int | None
    """The size that was declared, if any."""
    started: float
    due: float
    offset: int = 0
    """The bytes in all its parts."""
    parts: int = 0
    checksum_plan: ChecksumPlan | None = None
    initiator: str = ""
    """The name of the access key that started it over S3."""
    tus: TusFields | None = None
    result: Version | None = None
    """Once complete: what to answer if the same request comes again. It owns no body."""
    fingerprint: bytes | None = None
    """Once complete: tells that request from any other."""
    envelope: Envelope | None = None
    """The key of its encrypted parts."""
    link: LinkLimits | None = None
    """Those of the upload link that started it."""
    staging: Staging | None = None
    """If it was staged whole. It then takes no more parts."""
