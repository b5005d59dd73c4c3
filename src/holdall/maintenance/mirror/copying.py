"""Stages the missing versions of some keys, in order, and commits the small ones together."""

import hashlib
import re
from collections.abc import Iterator

from msgspec.structs import replace

from holdall import limits
from holdall.bodies import content_types
from holdall.bodies.declared import Declared, require_digest
from holdall.bodies.duplicates import check_duplicate
from holdall.bodies.writer import BodyWriter
from holdall.catalog import Txn
from holdall.errors import InvalidArgument
from holdall.maintenance.jobs import Stage
from holdall.maintenance.mirror.errors import OF_ONE_FILE
from holdall.maintenance.mirror.job import NULL, Job
from holdall.maintenance.mirror.listing import Listed
from holdall.maintenance.mirror.objects import Description, Part, RemoteObject
from holdall.maintenance.mirror.planning import Missing
from holdall.rules.buckets import buckets, quotas
from holdall.rules.objects import mirrors
from holdall.rules.objects.mirrors import Arrival, Body
from holdall.rules.schema.records import Origin, Version
from holdall.rules.schema.serials import VERSION_ID
from holdall.rules.storage import blobs
from holdall.rules.storage.bodies import Staged
from holdall.runtime import BlockingExecutor, run
from holdall.settings import Settings

BATCH = 16
BATCH_BYTES = limits.MIB


class Copier:
    """One thread's share of the work. All the missing versions of a key are in one share."""

    def __init__(self, job: Job, stage: Stage, settings: Settings) -> None:
        self._job = job
        self._stage = stage
        # Where the source replaces an object, a versioned bucket here keeps the old one.
        self._makes_versions = settings.versioning and not job.versioned
        self._dedupes = settings.dedupe
        self._batch: list[tuple[Listed, Arrival, list[str]]] = []
        self._writers: list[BodyWriter] = []
        self._parts: list[Staged] = []
        self._renewed = 0.0

    def copy(self, share: list[Missing]) -> None:
        for missing in share:
            listed = missing.listed
            self._stage.advance(0)
            with self._job.naming_failure(listed.key, listed.version):
                try:
                    self._take(missing)
                except BaseException:
                    self._abandon()
                    raise
            self._writers, self._parts = [], []
            if len(self._batch) >= BATCH:
                self._flush()
        self._flush()

    def _take(self, missing: Missing) -> None:
        job, listed, body, losses = self._job, missing.listed, None, list[str]()
        if listed.is_marker:
            version = Version("", listed.modified, False)
            job.options.vet(listed.key, version.attributes)
        else:
            with RemoteObject(job, listed).open() as (described, parts):
                version, losses = described.version, described.losses
                body = self._receive(listed, described, parts)
        keeps_id = re.fullmatch(VERSION_ID, listed.version) is not None
        if listed.version != NULL and not keeps_id:
            losses.append("its id")
        place, taken = job.source.place(listed.key), mirrors.digests(version)
        origin = Origin(listed.etag, listed.modified, listed.version, place, taken)
        version = replace(
            version,
            id=listed.version if keeps_id else "",
            null=listed.version == NULL and not self._makes_versions,
            attributes=replace(version.attributes, origin=origin),
        )
        arrival = Arrival(listed.key, version, body, missing.below, job.locked)
        if any(part.piece for part in self._parts):
            self._flush()  # A blob is not kept waiting: it would time out behind a large one.
            self._commit([(listed, arrival, losses)])
        else:
            self._batch.append((listed, arrival, losses))

    def _flush(self) -> None:
        batch, self._batch = self._batch, []
        try:
            if batch:
                self._commit(batch)
        except OF_ONE_FILE:
            for entry in batch:
                with self._job.naming_failure(entry[0].key, entry[0].version):
                    self._commit([entry])

    def _commit(self, batch: list[tuple[Listed, Arrival, list[str]]]) -> None:
        job = self._job
        job.write(mirrors.add, [arrival for _, arrival, _ in batch])
        with job.mutex:
            job.report.copied += len(batch)
            job.report.size += sum(listed.size for listed, _, _ in batch)
        for listed, _, losses in batch:
            if losses:
                job.fail(listed.key, listed.version, f"it came without {' and '.join(losses)}")

    def _receive(self, listed: Listed, described: Description, parts: Iterator[Part]) -> Body:
        context, attributes = self._job.context, described.version.attributes
        if described.sse.required and not context.vault.given:
            raise InvalidArgument(
                "it is encrypted there, and this store is not: set HOLDALL_ENCRYPTION_KEY, "
                "run `holdall encryption enable`, and mirror again"
            )

        def dry_run(txn: Txn, size: int) -> int:
            bucket = buckets.writable(txn, self._job.ref)
            quotas.admit(bucket, listed.key, listed.size, attributes.content_type)
            return limits.FILE_BYTES

        key, sha256, head = context.vault.new_key(described.sse), hashlib.sha256(), b""
        self._renewed, in_parts = context.options.clock(), False
        executor = BlockingExecutor(context)
        for part in parts:
            in_parts = part.number > 0
            declared = Declared(part.size, storage="blob" if in_parts else "auto")
            writer = BodyWriter(executor, dry_run, declared, keep_alive=self._renew, key=key)
            self._writers.append(writer)
            for chunk in part.chunks:
                self._stage.advance(len(chunk))
                if in_parts:
                    sha256.update(chunk)
                    head += chunk[: content_types.SAMPLE_BYTES - len(head)]
                run(writer.write(chunk))
            staged = run(writer.stage())
            if self._dedupes and staged.piece and staged.sha256 and not in_parts:
                checking = check_duplicate(
                    executor, self._job.ref, staged.sha256, writer.note_progress
                )
                staged = replace(staged, checked=run(checking))
            head = head or staged.head
            piece = staged.piece and replace(
                staged.piece, number=part.number, checksum=part.checksum, modified=listed.modified
            )
            self._parts.append(replace(staged, piece=piece, head=b""))
        Declared(listed.size).require_size(sum(part.size for part in self._parts))
        first = self._parts[0]
        etag = _etag_of_parts(self._parts) if in_parts else first.etag
        if described.etag_is_md5 and described.etag and ("-" in described.etag) == in_parts:
            require_digest("md5", described.etag, etag)
        shown = content_types.describe(listed.key, attributes, head)[1]
        digest = sha256.hexdigest() if in_parts else first.sha256
        return Body(self._parts, described.etag or etag, digest, described.checksum, shown)

    def _renew(self, txn: Txn) -> None:
        """The earlier parts would time out while the later ones arrive."""
        timeout = self._job.context.options.upload_timeout
        if txn.now > self._renewed + timeout / 4:
            for part in self._parts:
                assert part.piece is not None
                blobs.renew(txn, part.piece.blob, timeout, {})
            self._renewed = txn.now

    def _abandon(self) -> None:
        for writer in self._writers:
            run(writer.abort())


def _etag_of_parts(parts: list[Staged]) -> str:
    digests = b"".join(bytes.fromhex(part.etag) for part in parts)
    return f"{hashlib.md5(digests, usedforsecurity=False).hexdigest()}-{len(parts)}"
