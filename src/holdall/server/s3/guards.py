"""Authorisation. One of these runs before every handler, and leaves what it found on the call."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from urllib.parse import unquote

from holdall.access import Action, Permit, decide, require_of_store, visible_buckets
from holdall.access.actions import Scope
from holdall.errors import BucketNotFound, Error, FileNotFound, InvalidName
from holdall.info import FileInfo
from holdall.library.bucket import AsyncBucket
from holdall.server.s3 import tagging
from holdall.server.s3.call import Call, Source, require_short
from holdall.server.s3.errors import S3Error

Guard = Callable[[Call, Action], Awaitable[None]]


async def by_scope(call: Call, action: Action) -> None:
    """The usual guard: the action's scope says what there is to know before deciding."""
    match action.scope:
        case Scope.FILE:
            call.file = await _stat(call.bucket, call.permit, action, call.key, call.version)
            call.permit.require(action, call.key, call.file, version=call.version)
        case Scope.LISTING:
            call.within = call.permit.listable(call.query.get("prefix", ""), action)
        case Scope.STORE:
            require_of_store(call.request.caller, action)
        case _:
            call.permit.require(action, call.key, version=call.version)


async def each_entry(call: Call, action: Action) -> None:
    """For a request whose keys are in its body. The handler asks `call.permit` about each."""


async def create(call: Call, action: Action) -> None:
    """rclone creates a bucket before it writes to one, and goes on if that is already its own."""
    caller = call.request.caller
    if not decide(caller, action):
        with suppress(BucketNotFound, InvalidName):
            if any(visible_buckets(caller, [(await call.store.bucket(call.bucket_name)).record])):
                raise S3Error("BucketAlreadyOwnedByYou", "This key already has the bucket.")
    require_of_store(caller, action)


async def opened(call: Call, action: Action) -> None:
    """Decides on the very version that will be read. A reader that is dropped lets go of it."""
    if call.request.method == "HEAD" and "partNumber" not in call.query:
        await by_scope(call, action)
        return
    try:
        call.reader = await call.bucket.open(call.key, version=call.version)
    except Error as error:
        raise _hidden(error, call.permit, action, call.key, call.version) from None
    call.file = call.reader.info
    call.permit.require(action, call.key, call.file, version=call.version)


async def write(call: Call, action: Action) -> None:
    """A policy may make a write depend on its tags."""
    call.permit.require(action, call.key, tags=tagging.in_header(call))


async def retag(call: Call, action: Action) -> None:
    call.file = await _stat(call.bucket, call.permit, action, call.key, call.version)
    tags = await tagging.in_body(call)
    call.permit.require(action, call.key, call.file, version=call.version, tags=tags)


async def copy(call: Call, action: Action) -> None:
    """A copy takes the right to read its source, as well as the right to write."""
    name, key, version = _copy_source(call.headers["x-amz-copy-source"])
    bucket = await call.open_bucket(name, "x-amz-source-expected-bucket-owner")
    call.source = Source(bucket, Permit(call.request.caller, bucket.record), key, version)
    call.file = await _stat(bucket, call.source.permit, Action.GET, key, version)
    require_copy(call, action)


def require_copy(call: Call, action: Action) -> None:
    source, file, tags = call.source, call.file, tagging.of_copy(call)
    source.permit.require(Action.GET, file.key, file, version=source.version)
    if tags and tags is file.tags:
        source.permit.require(Action.GET_TAGS, file.key, file, version=source.version)
    call.permit.require(action, call.key, tags=tags, source=file)


def _copy_source(header: str) -> tuple[str, str, str | None]:
    """BUCKET/KEY[?versionId=VERSION], percent-encoded, with or without a slash in front."""
    path, named, version = header.partition("?versionId=")
    try:
        bucket, _, key = unquote(path, errors="strict").removeprefix("/").partition("/")
    except UnicodeDecodeError:
        bucket = key = ""
    if not (bucket and key) or (named and not version):
        raise S3Error("InvalidArgument", "x-amz-copy-source must be BUCKET/KEY, URL-encoded.")
    require_short(key)
    return bucket, key, unquote(version) or None


async def _stat(
    bucket: AsyncBucket, permit: Permit, action: Action, key: str, version: str | None
) -> FileInfo:
    try:
        return await bucket.stat(key, version=version)
    except Error as error:
        raise _hidden(error, permit, action, key, version) from None


def _hidden(
    error: Error, permit: Permit, action: Action, key: str, version: str | None
) -> Exception:
    """What to raise for a failed look-up: to a stranger, nothing but a denial."""
    try:
        with permit.hiding(action, key, version=version):
            raise error
    except FileNotFound as absence:
        return _absent(absence, version)
    except Error as other:
        return other


def _absent(error: FileNotFound, version: str | None) -> S3Error:
    if error.marker is None:
        return S3Error("NoSuchKey" if version is None else "NoSuchVersion", str(error))
    headers = {"x-amz-delete-marker": "true", "x-amz-version-id": error.marker}
    if version is None:
        return S3Error("NoSuchKey", str(error), headers)
    return S3Error("MethodNotAllowed", "This version is a delete marker.", headers)
