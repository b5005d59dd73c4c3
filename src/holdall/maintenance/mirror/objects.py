"""One version of the source: what is said about it, and its bytes."""

import re
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from typing import Any, NamedTuple

import urllib3
from botocore.exceptions import FlexibleChecksumError, HTTPClientError, IncompleteReadError
from msgspec.structs import replace

from holdall import limits
from holdall.access import controls
from holdall.access.errors import AccessDenied, AclsDisabled
from holdall.acl import Acl
from holdall.bodies import content_types
from holdall.errors import ChecksumMismatch, InvalidArgument
from holdall.info import STANDARD, STORAGE_CLASSES, Checksum
from holdall.maintenance.mirror import documents
from holdall.maintenance.mirror.attributes import attributes_of, checksum_of
from holdall.maintenance.mirror.errors import DownloadFailed, Refused
from holdall.maintenance.mirror.job import NULL, Job
from holdall.maintenance.mirror.listing import Listed
from holdall.rules.buckets import buckets
from holdall.rules.encryption.vault import NO_SSE, Sse
from holdall.rules.objects import mirrors
from holdall.rules.schema.records import Attributes, Version

ATTEMPTS = 3
"""At a download that is cut off, counted from the last one that got further."""
_CUT_OFF = (HTTPClientError, IncompleteReadError, urllib3.exceptions.HTTPError)
_NO_LOCK = ("InvalidRequest", "ObjectLockConfigurationNotFoundError")
_ETAG = re.compile(r"[0-9a-f]{32}(?:-([0-9]{1,5}))?")


class Part(NamedTuple):
    number: int
    """0 for the whole of an object that has no parts."""
    size: int
    checksum: Checksum | None
    chunks: Iterator[bytes]


class Description(NamedTuple):
    version: Version
    """Its attributes and protection."""
    etag: str | None
    """`None` if it is not of S3's form."""
    etag_is_md5: bool
    """Of the bytes, or of the parts' MD5s."""
    checksum: Checksum | None
    sse: Sse
    losses: list[str]
    """What it has there, and cannot have here."""


class RemoteObject:
    """Reading fails if the object is no longer the one that was listed."""

    def __init__(self, job: Job, listed: Listed) -> None:
        self._job = job
        self._listed = listed
        self._where = {"Key": job.source.prefix + listed.key}
        if job.versioned:
            self._where["VersionId"] = listed.version
        self._etag = _ETAG.fullmatch(listed.etag)
        self._parts = int(self._etag[1] or 0) if self._etag else 0

    @contextmanager
    def open(self) -> Iterator[tuple[Description, Iterator[Part]]]:
        try:
            answer = self._request("head_object" if self._parts else "get_object")
            with closing(self._each_part(answer)) as parts:
                try:
                    yield self._describe(answer), parts
                finally:
                    if "Body" in answer:
                        answer["Body"].close()
        except _CUT_OFF as error:
            raise DownloadFailed(f"its download was cut off ({error}): run again") from error
        except FlexibleChecksumError as error:
            raise ChecksumMismatch(f"its download was damaged: {error}") from error

    def changeable(self) -> tuple[Version, list[str], list[str]]:
        """What can change in place, the parts of it that could be read, and what cannot come."""
        job, losses = self._job, list[str]()
        tags = self._ask_for_tags(required=False)
        said = job.options.vet(self._listed.key, Attributes(tags=tags or {}))
        unread = [mirrors.TAGS] if tags is None else []
        try:
            said = replace(said, acl=self._acl(losses))
        except Refused as error:
            job.report.left_behind["object ACLs"] = str(error)
            unread.append(mirrors.ACL)
        parts = [part for part in job.changeable if part not in unread]
        return self._protected(Version("", 0, False, None, said), {}), parts, losses

    def require_not_replaced(self) -> None:
        """A request for tags, an ACL or protection cannot say which null version it means."""
        if self._listed.version == NULL:
            self._request("head_object")

    def _request(self, operation: str = "get_object", **more: object) -> dict[str, Any]:
        if self._listed.version == NULL:  # Any other version never changes.
            more["IfMatch"] = f'"{self._listed.etag}"'
        if "Range" not in more:
            more["ChecksumMode"] = "ENABLED"
        return self._job.source.call(operation, **self._where, **more)

    def _each_part(self, whole: dict[str, Any]) -> Generator[Part, None, None]:
        start = 0
        for number in range(1, self._parts + 1) or [0]:
            answer = self._request(PartNumber=number) if number else whole
            size = answer["ContentLength"]
            with closing(answer["Body"]), closing(self._chunks(answer, start)) as chunks:
                if number == 1 and size == whole["ContentLength"] and not answer.get("PartsCount"):
                    number = 0  # The source has the ETag of parts, and no longer the parts.
                checksum = checksum_of(answer)
                yield Part(number, size, checksum and replace(checksum, composite=False), chunks)
            if not number:
                return
            start += size

    def _chunks(self, answer: dict[str, Any], start: int) -> Generator[bytes, None, None]:
        """botocore does not retry a body that is cut off, so this asks for the rest of it."""
        end, failures = start + answer["ContentLength"], 0
        while True:
            try:
                with closing(answer["Body"]) as body:
                    for chunk in body.iter_chunks(limits.CHUNK_BYTES):
                        start, failures = start + len(chunk), 0
                        yield chunk
            except _CUT_OFF:
                if (failures := failures + 1) == ATTEMPTS:
                    raise
                if start < end:
                    answer = self._request(Range=f"bytes={start}-{end - 1}")
                    continue
            return

    def _describe(self, answer: dict[str, Any]) -> Description:
        job, losses = self._job, []
        said = attributes_of(answer, self._tags(answer))
        if (label := answer.get("StorageClass", STANDARD)) in STORAGE_CLASSES:
            said = replace(said, storage_class=label)
        else:
            losses.append(f"its storage class {label}")
        if answer.get("WebsiteRedirectLocation"):
            losses.append("its website redirect")
        if answer.get("MissingMeta"):
            losses.append("some metadata, which the source does not show")
        if self._etag is None:
            losses.append("its ETag, which is not of S3's form")
        said = job.options.vet(self._listed.key, said)
        attributes = replace(said, content_type=said.content_type or content_types.BINARY)
        try:
            attributes = replace(attributes, acl=self._acl(losses))
        except Refused as error:
            losses.append(f"its ACL ({error})")
        version = self._protected(
            Version("", self._listed.modified, False, None, attributes), answer
        )
        sse = NO_SSE
        if encryption := answer.get("ServerSideEncryption"):
            kms_key = answer.get("SSEKMSKeyId", "") if "kms" in encryption else None
            sse = Sse(required=True, kms_key=kms_key)
        is_md5 = self._etag is not None and sse.kms_key is None and not (encryption and self._parts)
        etag = self._etag[0] if self._etag else None
        return Description(version, etag, is_md5, checksum_of(answer), sse, losses)

    def _tags(self, answer: dict[str, Any]) -> dict[str, str]:
        """S3 hides the count of tags from a key that may not read them, so the first is asked."""
        job = self._job
        counted = int(answer["ResponseMetadata"]["HTTPHeaders"].get("x-amz-tagging-count", 0))
        if job.tags_checked and not counted and not self._parts:
            return {}
        tags = self._ask_for_tags(required=counted > 0)
        job.tags_checked = True
        return tags or {}

    def _ask_for_tags(self, required: bool) -> dict[str, str] | None:
        try:
            tags = self._job.source.call("get_object_tagging", **self._where)["TagSet"]
        except Refused as error:
            if required or not (error.is_unsupported or error.http_status == 403):
                raise
            if not error.is_unsupported:
                self._job.report.left_behind["object tags"] = str(error)
            return None
        return {tag["Key"]: tag["Value"] for tag in tags}

    def _protected(self, version: Version, answer: dict[str, Any]) -> Version:
        """S3 leaves these headers out for a key that may not read them, so absence is confirmed."""
        mode, hold = answer.get("ObjectLockMode"), answer.get("ObjectLockLegalHoldStatus")
        until: datetime | None = answer.get("ObjectLockRetainUntilDate")
        if self._job.protects and not mode:
            retention = self._lock("get_object_retention", "Retention")
            mode, until = retention.get("Mode"), retention.get("RetainUntilDate")
        if self._job.protects and not hold:
            hold = self._lock("get_object_legal_hold", "LegalHold").get("Status")
        if mode and until:
            version = replace(
                version,
                retain_until=until.timestamp(),
                retention_mode="governance" if mode == "GOVERNANCE" else "compliance",
            )
        return replace(version, legal_hold=hold == "ON")

    def _lock(self, operation: str, field: str) -> dict[str, Any]:
        job = self._job
        try:
            return dict(job.source.call(operation, **self._where).get(field, {}))
        except Refused as error:
            no_lock = error.s3_code in _NO_LOCK or error.is_unsupported
            if error.s3_code == "NoSuchObjectLockConfiguration" or (no_lock and not job.locked):
                return {}
            raise

    def _acl(self, losses: list[str]) -> Acl | None:
        if not (job := self._job).acls:
            return None
        try:
            document = job.source.document("get_object_acl", **self._where)
        except Refused as error:
            if not error.is_unsupported:
                raise
            return None
        bucket = job.context.catalog.read(buckets.readable, job.ref)
        strangers: list[str] = []
        entries = documents.acl_entries(document, controls.owner_of(bucket), strangers)
        losses += (f"its ACL's grant to {name}" for name in strangers)
        with suppress(AccessDenied, AclsDisabled, InvalidArgument):
            return controls.new_file_acl(bucket, entries, None)
        losses.append("its ACL, which this bucket forbids")
        return None
