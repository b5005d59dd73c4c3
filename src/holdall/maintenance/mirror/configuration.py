"""Gives a bucket its source's configuration, and never overwrites what was set here.

The bucket keeps a hash of each part as the mirror left it. A part follows the source for as long
as it still has that hash. A bucket that held files before its first mirror takes none that could
expose or delete them, and neither does the mirror of a folder.
"""

import hashlib
import re
from collections.abc import Callable
from typing import Any
from xml.etree.ElementTree import Element

from msgspec import msgpack

from holdall.access import controls
from holdall.access.acl import build_acl
from holdall.access.errors import MalformedPolicy
from holdall.access.policy import Policy, key_names
from holdall.catalog import Txn
from holdall.errors import Conflict, InvalidArgument, Protected
from holdall.maintenance.mirror import documents
from holdall.maintenance.mirror.errors import Refused
from holdall.maintenance.mirror.job import Job
from holdall.rules import keys
from holdall.rules.buckets import buckets, configuration, lifecycle
from holdall.rules.buckets.buckets import BucketRef
from holdall.rules.encryption.vault import Sse
from holdall.rules.objects import mirrors
from holdall.rules.schema.config import Ownership, PolicyRecord
from holdall.rules.schema.records import BucketRecord

Reader = Callable[[Element, list[str]], Any]
Setter = Callable[[Txn, BucketRef, Any], object]

_SOURCE = "source"
_UNSET: dict[str, object] = {"tags": {}, "cors": ()}
_NAMED_ONLY: dict[str, tuple[str, Reader]] = {
    "notifications": ("get_bucket_notification_configuration", documents.notifications),
    "replication": ("get_bucket_replication", documents.unsupported),
    "website": ("get_bucket_website", documents.unsupported),
    "logging": ("get_bucket_logging", documents.unsupported),
    "accelerate": ("get_bucket_accelerate_configuration", documents.unsupported),
    "request_payment": ("get_bucket_request_payment", documents.unsupported),
}
_PLAIN: dict[str, tuple[str, Reader, Setter]] = {
    "tags": ("get_bucket_tagging", documents.tags, configuration.set_tags),
    "cors": ("get_bucket_cors", documents.cors, configuration.set_cors),
    "ownership": (
        "get_bucket_ownership_controls",
        documents.ownership,
        configuration.set_ownership,
    ),
    "public_access_block": (
        "get_public_access_block",
        documents.public_access_block,
        configuration.set_public_access_block,
    ),
}


class Configurer:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._left = job.report.left_behind
        self._unreadable: set[str] = set()
        self._is_copy = False

    @property
    def knows_history(self) -> bool:
        return "versioning" not in self._unreadable

    def before_files(self) -> None:
        """All that protects the files is in place before the first of them comes."""
        job = self._job
        answer = job.source.call("list_objects_v2", Prefix=job.source.prefix, MaxKeys=1)
        server = answer["ResponseMetadata"]["HTTPHeaders"].get("server")
        self._is_copy = not job.source.prefix and job.write(_adopt, job.source.bucket)
        self._history()
        job.protects = job.locked or server not in ("MinIO", "AmazonS3")
        job.own_retention = not job.locked and self._bucket().settings.retain_for is not None
        if job.source.prefix:
            return
        sources = {}
        for part, (operation, reader, setter) in _PLAIN.items():
            sources[part] = self._read(part, operation, reader)
            self._follow(part, sources[part] or _UNSET.get(part), setter)
        encryption = self._read("encryption", "get_bucket_encryption", documents.encryption)
        self._follow("encryption", encryption, self._set_encryption)
        self._policy()
        # MinIO has no ACLs, and makes up an answer. Without the policy, one could give too much.
        if server != "MinIO" and sources["ownership"] is not Ownership.ENFORCED:
            job.acls = self._acl()
        for part, (operation, reader) in _NAMED_ONLY.items():
            self._read(part, operation, reader)

    def after_files(self, complete: bool) -> None:
        """Lifecycle rules would take an old version for the current one while that is missing."""
        if self._job.source.prefix:
            return
        rules = self._read("lifecycle", "get_bucket_lifecycle_configuration", documents.lifecycle)
        if complete or not rules or tuple(self._bucket().config.lifecycle) == rules:
            self._follow("lifecycle", rules or (), _set_lifecycle)
        else:
            self._left["lifecycle"] = "its rules wait until every version has come"

    def _history(self) -> None:
        job = self._job
        enabled = self._read("versioning", "get_bucket_versioning", documents.versioning)
        if enabled is not None:
            try:
                job.source.call("list_object_versions", Prefix=job.source.prefix, MaxKeys=1)
            except Refused as error:
                self._name_unreadable("versioning", error)
            job.versioned = self.knows_history
            if not self._bucket().versioned:
                job.write(_give_history, enabled)
            elif self._is_copy:
                self._follow("versioning", enabled, configuration.set_versioning)
        lock = self._read("object_lock", "get_object_lock_configuration", documents.object_lock)
        job.locked = lock is not None
        # A bucket of holdall can have a default retention without object lock, and can drop it.
        if lock is None:
            if self._is_copy and self._bucket().settings.retain_for is not None:
                self._follow("object_lock", None, _set_retention)
        elif enabled or not self.knows_history:
            self._follow("object_lock", lock, _set_lock, harmless=True)
        else:
            self._follow("object_lock", (None, *lock[1:]), _set_retention)

    def _policy(self) -> None:
        source, name = self._job.source, self._job.ref.name
        try:
            text = source.call("get_bucket_policy")["Policy"]
        except Refused as error:
            text = None
            self._absent("policy", error)
        if text and name != source.bucket:
            arn = rf'(?<=arn:aws:s3:::){re.escape(source.bucket)}(?=[/"*])'
            text = re.sub(arn, name, text)
        self._follow("policy", text, _set_policy)

    def _acl(self) -> bool:
        """Returns whether the objects' ACLs are to come."""
        owner = controls.owner_of(self._bucket())

        def read(root: Element, lost: list[str]) -> object:
            strangers: list[str] = []
            entries = documents.acl_entries(root, owner, strangers)
            lost += (f"there is no key here for its grant to {name}" for name in strangers)
            return entries

        entries = self._read("acl", "get_bucket_acl", read)
        if {"policy", "public_access_block"} & self._left.keys():
            self._left["acl"] = "no ACL comes without the policy and the block that limit it"
            return False
        self._follow("acl", entries, _set_acl)
        return "acl" not in self._unreadable

    def _set_encryption(self, txn: Txn, ref: BucketRef, value: Any) -> None:
        self._job.context.vault.require(Sse(required=value is not None))
        configuration.set_encryption(txn, ref, value)

    def _read(self, part: str, operation: str, reader: Reader) -> Any:
        lost: list[str] = []
        try:
            value = reader(self._job.source.document(operation), lost)
        except Refused as error:
            self._absent(part, error)
            return None
        except (InvalidArgument, ValueError) as error:
            self._name_unreadable(part, error)
            return None
        if lost:
            self._left[part] = "; ".join(lost)
        return value

    def _absent(self, part: str, error: Refused) -> None:
        is_unset = error.http_status == 404 and error.s3_code != "NoSuchBucket"
        if not (is_unset or error.is_unsupported):
            self._name_unreadable(part, error)

    def _name_unreadable(self, part: str, error: Exception) -> None:
        self._unreadable.add(part)
        self._left[part] = str(error)

    def _follow(self, part: str, value: Any, setter: Setter, *, harmless: bool = False) -> None:
        if part in self._unreadable or _hash(value) == _hash(_present(self._bucket(), part)):
            return
        job = self._job
        try:
            job.write(_follow, part, value, setter, self._is_copy or harmless, job.options.verify)
        except (Conflict, InvalidArgument, MalformedPolicy, Protected) as error:
            self._left[part] = str(error)

    def _bucket(self) -> BucketRecord:
        return self._job.context.catalog.read(buckets.readable, self._job.ref)


def _adopt(txn: Txn, ref: BucketRef, source: str) -> bool:
    """Whether the bucket is a copy of this source. An empty one becomes that."""
    bucket = buckets.readable(txn, ref)
    if _SOURCE not in bucket.config.mirrored and not mirrors.keys_after(txn, ref, ""):
        bucket = _note(txn, bucket, _SOURCE, _hash(source))
    return bucket.config.mirrored.get(_SOURCE) == _hash(source)


def _follow(
    txn: Txn, ref: BucketRef, part: str, value: Any, setter: Setter, is_copy: bool, verify: bool
) -> None:
    bucket = buckets.readable(txn, ref)
    present, left = _hash(_present(bucket, part)), bucket.config.mirrored.get(part, _hash(None))
    if present != left:
        if not value or (_hash(value) == left and not verify):
            return  # It was changed here, and the source has nothing new to say.
        raise Conflict("the one that was set here is kept, and the source's differs")
    if not is_copy:
        raise Conflict("the bucket held other files before its first mirror: set this yourself")
    setter(txn, ref, value)
    _remember(txn, ref, part)


def _give_history(txn: Txn, ref: BucketRef, enabled: bool) -> None:
    """Only a bucket whose versioning has been on can hold old versions."""
    configuration.set_versioning(txn, ref, True)
    configuration.set_versioning(txn, ref, enabled)
    _remember(txn, ref, "versioning")


def _remember(txn: Txn, ref: BucketRef, part: str) -> None:
    bucket = buckets.readable(txn, ref)
    _note(txn, bucket, part, _hash(_present(bucket, part)))


def _note(txn: Txn, bucket: BucketRecord, part: str, digest: str) -> BucketRecord:
    return configuration.update(txn, bucket, mirrored={**bucket.config.mirrored, part: digest})


def _present(bucket: BucketRecord, part: str) -> object:
    """A part of a bucket here, in the form in which it is read from the source."""
    config, settings = bucket.config, bucket.settings
    match part:
        case "versioning":
            return settings.versioning
        case "object_lock":
            if config.object_lock is None and settings.retain_for is None:
                return None
            period = settings.retain_for and float(settings.retain_for)
            return config.object_lock, period, settings.retain_mode
        case "policy":
            return config.policy and config.policy.text
        case "acl":
            acl = config.acl
            return None if acl is None or acl.names_only(acl.owner) else acl.entries
    return getattr(config, part)


def _hash(value: object) -> str:
    encoded = msgpack.encode(value or None, enc_hook=dict, order="deterministic")
    return hashlib.blake2b(encoded, digest_size=8).hexdigest()


def _set_lock(txn: Txn, ref: BucketRef, lock: documents.Lock) -> None:
    configuration.set_object_lock(txn, ref, *lock)


def _set_retention(txn: Txn, ref: BucketRef, lock: documents.Lock | None) -> None:
    changes = {"retain_for": lock[1], "retain_mode": lock[2]} if lock else {"retain_for": None}
    configuration.configure(txn, ref, changes)


def _set_lifecycle(txn: Txn, ref: BucketRef, rules: Any) -> None:
    lifecycle.configure(txn, ref, list(rules))


def _set_policy(txn: Txn, ref: BucketRef, text: str | None) -> None:
    if text is None:
        configuration.set_policy(txn, ref, None, False)
        return
    principals = keys.principals(txn, key_names(text))
    public = Policy(text, ref.name, principals).is_public
    configuration.set_policy(txn, ref, PolicyRecord(text, principals), public)


def _set_acl(txn: Txn, ref: BucketRef, entries: Any) -> None:
    owner = controls.owner_of(buckets.readable(txn, ref))
    configuration.set_acl(txn, ref, build_acl(entries or "private", owner, owner))
