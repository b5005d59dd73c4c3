"""Resumable uploads: S3's multipart uploads, and tus."""

import time
from collections.abc import Callable, Sequence
from typing import Any, Unpack

from msgspec.structs import replace

from holdall.access import AccessDenied, Action, Permit
from holdall.access.acl import Wanted
from holdall.access.facts import Details
from holdall.acl import Acl
from holdall.bodies.sources import Body
from holdall.catalog import Txn
from holdall.ciphers import WrappingKey
from holdall.errors import Error, InvalidArgument, UploadNotFound
from holdall.info import ABSENT, Checksum, FileInfo, PartInfo
from holdall.library import arguments
from holdall.library.putting import BodyOptions, FileOptions, attributes_of, protection_of
from holdall.library.upload import AsyncUpload, UploadFacts
from holdall.rules.encryption.vault import require_customer_key
from holdall.rules.keys import name_of
from holdall.rules.objects import uploads, writes
from holdall.rules.objects.uploads import UploadRef
from holdall.rules.objects.writes import Put
from holdall.rules.schema.records import ChecksumPlan, LinkLimits, TusFields
from holdall.rules.schema.records import Upload as UploadRecord
from holdall.service.admin import Authorising
from holdall.service.base import BucketService, Precondition, ref_of
from holdall.service.encryption import NO_SSE, Sse, claims_of_upload, in_bucket
from holdall.service.files.copies import Source
from holdall.service.files.puts import require_put
from holdall.service.results import FileResult, OpenFile
from holdall.telemetry import observed
from holdall.units import utc

__all__ = ["ChecksumPlan", "TusFields", "Upload", "UploadRecord", "Uploads"]


class Uploads(BucketService):
    __slots__ = ()

    @observed
    async def start_upload(
        self,
        key: str,
        precondition: Precondition | None = None,
        *,
        size: int | None = None,
        wanted_acl: Wanted | None = None,
        checksum_plan: ChecksumPlan | None = None,
        tus: TusFields | None = None,
        link: LinkLimits | None = None,
        sse: Sse = NO_SSE,
        **options: Unpack[FileOptions],
    ) -> "Upload":
        """Begin an upload. `precondition` is only tried out here: give it again to complete."""

        def authorise(txn: Txn) -> tuple[Permit, Acl | None]:
            permit = self.permit_in(txn, precondition)
            # tus states its conditions now, so what its completion would be refused is known.
            return permit, require_put(permit, key, wanted_acl, options, creates=tus is not None)

        def change(txn: Txn, found: tuple[Permit, Acl | None]) -> Upload:
            permit, acl = found
            attributes = replace(attributes_of(self.executor, options), acl=acl)
            request = Put(arguments.key(key), attributes, protection_of(options), link=link)
            if precondition is not None:
                tried = replace(request, condition=precondition.condition(permit))
                writes.dry_run(txn, ref_of(permit), tried, 0)
            idle = self.executor.options.upload_idle
            initiator = name_of(self.caller.principal or "")
            body_key = self.executor.context.vault.new_key(in_bucket(permit.bucket, sse))
            record = uploads.start(
                txn, ref_of(permit), request, size, idle, checksum_plan, initiator, tus, body_key
            )
            return Upload(self, permit, record)

        return await self.write(authorise, change)

    async def upload(
        self,
        upload_id: str,
        action: Action = Action.PUT,
        *,
        key: str | None = None,
        completed_too: bool = False,
        source: FileInfo | None = None,
        sse: Sse = NO_SSE,
    ) -> "Upload":
        """Find an upload in order to do `action`. If `key` is given, it must be to that key."""

        def read(txn: Txn) -> Upload:
            permit = self.permit_in(txn)
            try:
                if not (upload_id.isascii() and 0 < len(upload_id) <= 256):
                    raise UploadNotFound("this is not the id of an upload: start one")
                record = uploads.find(txn, UploadRef(ref_of(permit), upload_id), completed_too)
            except Error:
                if key is not None:
                    permit.require(action, key, creates=False, source=source)
                raise
            done = record.result.content if record.result else None
            envelope = done.envelope if done else record.envelope
            self.claims = claims_of_upload(self.claims, envelope)
            if key is not None:
                permit = self.permit_for(permit.bucket)
                permit.require(action, key, creates=False, source=source)
            if key is None:
                permit = self.permit_for(permit.bucket, _promised(record))
                try:
                    permit.require(action, record.key, creates=False)
                except AccessDenied:  # Its message would reveal the key.
                    raise AccessDenied(
                        "This key may not write the file that the upload is for."
                    ) from None
            elif record.key != key:
                raise UploadNotFound("this key has no upload with that id: start one")
            if action is Action.PUT:
                require_customer_key(envelope, sse.customer)
            if sse.required and envelope is None:
                raise InvalidArgument("ask for encryption when an upload is started, not later")
            return Upload(self, permit, record, source, sse.customer)

        return await self.executor.read(read)

    async def staged(self, upload_id: str, key: str, action: Action = Action.PUT) -> "Upload":
        """Find a staged put, completed or not."""
        upload = await self.upload(upload_id, action, key=key, completed_too=True)
        if upload.record.staging is None:
            raise UploadNotFound("this upload was not staged: finish it as it was started")
        return upload

    async def upload_from(
        self, source: Source, upload_id: str, key: str, sse: Sse = NO_SSE
    ) -> tuple["Upload", OpenFile]:
        """Find an upload, and open the file that a part of it is to be copied from."""
        opened = await source.open()
        try:
            return await self.upload(upload_id, key=key, source=opened.info, sse=sse), opened
        except BaseException:
            await opened.reader.close()
            raise


class Upload(UploadFacts):
    """An upload that a caller has found. Each change to it is authorised again as it commits."""

    def __init__(
        self,
        service: BucketService,
        permit: Permit,
        record: UploadRecord,
        source: FileInfo | None = None,
        customer: WrappingKey | None = None,
    ) -> None:
        self.customer = customer
        self._source = source
        self.permit = permit
        """As of the last transaction that looked at the upload."""
        self._service = service
        self._record = record

    @property
    def record(self) -> UploadRecord:
        return self._record

    async def parts(self, *, after: int, limit: int) -> list[PartInfo]:
        return await self._for(Action.LIST_PARTS).parts(after=after, limit=limit)

    async def append(self, data: Body, **options: Unpack[BodyOptions]) -> int:
        upload = self._for(Action.PUT)
        offset = await upload.append(data, **options)
        self._record = upload.record
        return offset

    async def put_part(self, number: int, body: Body, **options: Unpack[BodyOptions]) -> PartInfo:
        return await self._for(Action.PUT).put_part(number, body, **options)

    async def abort(self) -> None:
        await self._for(Action.ABORT_UPLOAD).abort()

    async def complete(self, precondition: Precondition | None = None) -> FileResult:
        """Make a file of all that was appended."""
        upload, condition = self._for_completion(precondition)
        return FileResult(await upload.complete(**condition), self.permit)

    @property
    def is_small(self) -> bool:
        """Whether it is still empty, and its file will fit in the catalog."""
        most = self._service.executor.options.inline_max
        return not self._record.parts and 0 < (self.size or 0) <= most

    async def complete_with(self, data: bytes, precondition: Precondition | None) -> None:
        """Make a file of these bytes alone. For a small one, that saves a blob and two commits."""
        upload, condition = self._for_completion(precondition)
        await upload._complete_with(data, **condition)
        self._record = upload.record

    async def complete_parts(
        self,
        chosen: Sequence[tuple[int, str]],
        precondition: Precondition | None,
        checksum: Callable[[list[PartInfo]], Checksum | None],
    ) -> FileResult:
        """Make a file of the parts with these numbers and ETags."""
        upload, condition = self._for_completion(precondition)
        file = await upload.complete_parts(chosen, checksum=checksum, **condition)
        return FileResult(file, self.permit)

    def _for_completion(
        self, precondition: Precondition | None
    ) -> tuple[AsyncUpload, dict[str, Any]]:
        def check(file: FileInfo | None) -> None:
            condition = precondition.condition(self.permit) if precondition else None
            if condition is not None and condition.check is not None:
                condition.check(file)

        upload = self._for(Action.PUT, precondition, creates=True)
        return upload, {"if_version": precondition.version, "check": check} if precondition else {}

    def _for(
        self, action: Action, precondition: Precondition | None = None, *, creates: bool = False
    ) -> AsyncUpload:
        """The library's upload, on an executor that lets it do no more than the caller may."""
        service = self._service
        # tus gives its conditions again to complete. S3 can complete its upload too, and does not.
        if precondition is None and not (creates and self._record.tus):
            precondition = _promised(self._record)

        def require(permit: Permit) -> None:
            details: Details = {"creates": creates, "source": self._source}
            if creates:
                details |= _asked_at_start(self._record, permit)
            permit.require(action, self.key, **details)

        def authorise(txn: Txn) -> None:
            self.permit = service.permit_in(txn, precondition)
            require(self.permit)

        require(service.permit_for(self.permit.bucket, precondition))
        return AsyncUpload(
            Authorising(service.executor.context, authorise),
            ref_of(self.permit),
            self._record,
            self.customer,
        )


def _asked_at_start(record: UploadRecord, permit: Permit) -> Details:
    """What the new version gets from the request that started its upload."""
    protection = record.terms
    return {
        "tags": record.attributes.tags,
        "retention": utc(protection.retention.at(time.time())) if protection.retention else None,
        "retention_mode": protection.retention_mode or permit.bucket.settings.retain_mode,
        "legal_hold": protection.legal_hold or None,
    }


def _promised(record: UploadRecord) -> Precondition | None:
    """For a policy, the condition that an upload stated at its start holds at every step."""
    if (staging := record.staging) is not None:
        return Precondition(
            ABSENT if staging.if_absent else staging.if_version, etag=staging.if_etag
        )
    if record.tus is None:
        return None
    asked = record.tus.conditions
    version = ABSENT if asked.get("if-none-match") == "*" else None
    return Precondition(version, etag=asked.get("if-match"))
