"""A put: its options, the body on its way in, and files opened for writing."""

import io
import threading
from collections.abc import Callable, Mapping
from functools import lru_cache
from types import TracebackType
from typing import Any, Self, TypedDict, get_args

from msgspec.structs import replace

from holdall.catalog import Txn
from holdall.engine import Engine, run, sniffing
from holdall.engine.intake import Declared, Intake, StorageChoice
from holdall.engine.sources import Body, Bytes
from holdall.errors import Corrupt, FileNotFound, InvalidArgument
from holdall.info import Absent, Checksum, FileInfo, RetentionMode
from holdall.library import arguments
from holdall.library.arguments import When
from holdall.library.reading import AsyncReader
from holdall.options import refuse_unknown
from holdall.rules import reads, writes
from holdall.rules.bodies import Staged
from holdall.rules.buckets import BucketRef
from holdall.rules.conditions import Check
from holdall.rules.records import Attributes, Terms
from holdall.rules.writes import Put
from holdall.telemetry import observed_as, record
from holdall.telemetry.instruments import BYTES

_MAPPINGS = ("metadata", "headers", "tags", "extras")
_TERMS = frozenset(Terms.__struct_fields__)
_NO_TERMS = Terms()


class FileOptions(TypedDict, total=False):
    """What may be said about any new version."""

    content_type: str | None
    metadata: Mapping[str, str] | None
    headers: Mapping[str, str] | None
    tags: Mapping[str, str] | None
    extras: Mapping[str, str] | None
    expires: When | None
    retention: When | None
    retention_mode: RetentionMode | None
    legal_hold: bool


class BodyOptions(TypedDict, total=False):
    """What may be said about any body."""

    size: int | None
    sha256: str | None
    md5: str | None
    checksum: Callable[[], Checksum | None] | None


class PutOptions(FileOptions, BodyOptions, total=False):
    if_version: str | Absent | None
    if_etag: str | None
    check: Check | None
    storage: StorageChoice
    skip_identical: bool


def require_known(options: Mapping[str, object], kind: Any) -> None:
    """Refuse a misspelt keyword, which `**options` would let pass."""
    if not kind.__optional_keys__.issuperset(options):
        refuse_unknown("argument", options, sorted(kind.__optional_keys__))


def attributes_of(engine: Engine, options: FileOptions) -> Attributes:
    """A content type that is still to be detected is left empty."""
    given = options.get("content_type")
    check = _usual_type if type(given) is str else _checked_type
    content_type = check(given, engine.options.detect_types)
    mappings = list(map(options.get, _MAPPINGS))
    if mappings.count(None) + mappings.count({}) == len(mappings):
        return Attributes(content_type)
    return Attributes(
        content_type,
        arguments.metadata(options.get("metadata")),
        arguments.headers(options.get("headers")),
        arguments.tags(options.get("tags")),
        arguments.extras(options.get("extras")),
    )


def _checked_type(given: str | None, detect: bool) -> str:
    content_type = arguments.content_type(given)
    if not detect:
        return content_type or sniffing.BINARY
    return "" if sniffing.is_unknown(content_type) else content_type


_usual_type = lru_cache(maxsize=256)(_checked_type)


def terms_of(options: FileOptions) -> Terms:
    if _TERMS.isdisjoint(options):
        return _NO_TERMS
    return arguments.terms(
        options.get("expires"),
        options.get("retention"),
        options.get("retention_mode"),
        options.get("legal_hold", False),
    )


def declared_of(options: BodyOptions, storage: StorageChoice) -> Declared:
    if storage not in ("auto", "inline", "blob"):
        raise InvalidArgument(f"storage is one of {get_args(StorageChoice)}, not {storage!r}")
    size, checksum = options.get("size"), options.get("checksum")
    sha256, md5 = options.get("sha256"), options.get("md5")
    if checksum is not None and not callable(checksum):
        raise InvalidArgument("checksum is for S3's checksums: give a digest as sha256 or md5")
    return Declared(
        None if size is None else arguments.whole_number(size, "size"),
        None if sha256 is None else arguments.digest(sha256, "sha256", 64),
        None if md5 is None else arguments.digest(md5, "md5", 32),
        checksum and (lambda: arguments.checksum(checksum())),
        storage,
    )


class PutIntake(Intake):
    """The body of a put."""

    def __init__(self, engine: Engine, bucket: BucketRef, key: str, options: PutOptions) -> None:
        require_known(options, PutOptions)
        condition = arguments.condition(
            options.get("if_version"), options.get("if_etag"), options.get("check")
        )
        self.bucket = bucket
        self.request = Put(
            arguments.key(key),
            attributes_of(engine, options),
            terms_of(options),
            condition,
            arguments.flag(options.get("skip_identical", True), "skip_identical") and not condition,
        )
        super().__init__(engine, declared_of(options, options.get("storage", "auto")))

    def rehearse(self, txn: Txn, size: int) -> int:
        return writes.rehearse(txn, self.bucket, self.request, size)

    async def stage(self, body: Body) -> tuple[Put, Staged]:
        staged, request = await self.end_with(body), self.request
        record(BYTES, staged.size, "put")
        if not request.attributes.content_type:
            detected = sniffing.detect(request.key, self.sample)
            request = replace(
                request, attributes=replace(request.attributes, content_type=detected)
            )
        if request.skip_identical and staged.piece is not None and await self._mends(staged):
            request = replace(request, skip_identical=False)
        return request, staged

    async def _mends(self, staged: Staged) -> bool:
        """Whether the key has this very body already, but in blobs that are damaged."""
        try:
            found = await self.engine.read(reads.fetch, self.bucket, self.request.key, None, None)
            if found.content.sha256 == staged.sha256:
                async with AsyncReader(self.engine, found) as reader:
                    async for _ in reader.chunks():
                        await self.note_progress()
        except FileNotFound:
            return False
        except Corrupt:
            return True
        return False

    @observed_as("put")
    async def commit(self, body: Body) -> FileInfo:
        """Store what was written, and `body` after it."""
        try:
            request, staged = await self.stage(body)
            likely = writes.likely_reads(self.bucket, request.key)
            return await self.engine.write(writes.put, self.bucket, request, staged, reads=likely)
        except BaseException:
            await self.abort()
            raise


class AsyncWriter:
    """A file that is stored when it is closed, and not at all after an exception."""

    def __init__(self, intake: PutIntake) -> None:
        self.info: FileInfo | None = None
        """The version that was stored, once the file is closed."""
        self.closed = False
        self._intake = intake
        self._failed = False
        self._in_use = threading.Lock()

    async def write(self, data: Bytes) -> int:
        if self.closed and not self._failed:
            raise ValueError("write to a closed file")
        self._take_turn()
        before = self._intake.size
        try:
            await self._intake.write(data)
            self._require_sound()
        except BaseException:
            self._failed = True
            await self._intake.abort()
            raise
        finally:
            self._in_use.release()
        return self._intake.size - before

    def tell(self) -> int:
        return self._intake.size

    async def close(self) -> None:
        if not self.closed:
            self.closed = True
            self._take_turn()
            self.info = await self._intake.commit(b"")

    async def abort(self) -> None:
        """Close the file and store nothing."""
        if not self.closed:
            self.closed = True
            await self._intake.abort()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        await (self.close() if kind is None else self.abort())

    def _take_turn(self) -> None:
        """Calls that overlapped would mix their bytes. The one under way then cleans up."""
        self._require_sound()
        if not self._in_use.acquire(blocking=False):
            self._failed = True
            raise InvalidArgument(
                "a write to this file is still under way, so it is not stored: "
                "wait for each write before the next call"
            )

    def _require_sound(self) -> None:
        if self._failed:
            raise InvalidArgument("a write to this file failed, so it is not stored: open it again")


class Writer(io.BufferedIOBase):
    """A file that is stored when it is closed, and not at all after an exception."""

    mode = "wb"

    def __init__(self, inner: AsyncWriter) -> None:
        self._inner = inner

    @property
    def info(self) -> FileInfo | None:
        """The version that was stored, once the file is closed."""
        return self._inner.info

    @property
    def closed(self) -> bool:
        return self._inner.closed

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        return run(self._inner.write(data))

    def tell(self) -> int:
        return self._inner.tell()

    def close(self) -> None:
        run(self._inner.close())

    def abort(self) -> None:
        """Close the file and store nothing."""
        run(self._inner.abort())

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        run(self._inner.__aexit__(kind))

    def __del__(self) -> None:
        """A file that was never closed is not stored. Its blob, if it has one, times out."""
