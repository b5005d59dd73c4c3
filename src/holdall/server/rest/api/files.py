"""What is done to stored files without moving their bytes."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

from holdall import limits
from holdall.access import Action
from holdall.errors import Error, InvalidArgument
from holdall.fields import JsonSize
from holdall.server.rest.api.call import Call, Duration, Given, IfVersion, Paged
from holdall.service.base import expected
from holdall.service.files import Delete, Source
from holdall.service.views import File, Listing


class Which(Given):
    """A file, or one version of it."""

    key: str
    version: str | None = None


class Update(Given):
    """Each attribute that is given replaces the old one whole."""

    key: str
    content_type: str | None = None
    metadata: dict[str, str] | None = None
    headers: dict[str, str] | None = None
    if_version: IfVersion | None = None


class Expiry(Given):
    """`expires` counts from now, and null is never."""

    key: str
    expires: Duration | None
    version: str | None = None


class VersionQuery(Paged):
    """`with_history` leaves out the files under `prefix` that have only their current version."""

    key: str | None = None
    with_history: bool = False


class Restore(Given):
    key: str
    version: str
    if_version: IfVersion | None = None


class Copy(Given):
    """`bucket` and `if_version` are about `to`."""

    key: str
    to: str
    bucket: str | None = None
    version: str | None = None
    if_version: IfVersion | None = None


class Move(Given):
    """With `replace`, the current version becomes a new version of `to`, and `key` is deleted."""

    key: str
    to: str
    bucket: str | None = None
    if_source_version: str | None = None
    replace: bool = False


class FolderTransfer(Given):
    """`bucket` is that of `to`. Unless `replace` is set, a file in the way is a `Conflict`."""

    prefix: str
    to: str
    bucket: str | None = None
    replace: bool = False


class Transferred(Struct):
    files: int


class Deletes(Given):
    files: Annotated[list[Which], Meta(max_length=limits.PAGE)]


class Refused(Struct):
    key: str
    version: str | None
    error: str
    message: str


class Deleted(Struct):
    """How many files or versions went, and those that were refused."""

    deleted: int
    refused: list[Refused]


class NewLink(Given):
    """With `filename`, a browser saves the file. `base_url` is by default the server's own."""

    key: str
    version: str | None = None
    method: Literal["GET", "HEAD", "PUT", "DELETE"] = "GET"
    expires_in: Duration = "1h"
    filename: str | None = None
    base_url: str | None = None
    ends_with_session: bool = False


class NewUploadLink(Given):
    """Give a `key`, for one file, or a `prefix`, for any number. The limits are for each file."""

    key: str | None = None
    prefix: str | None = None
    max_size: JsonSize | None = None
    types: list[str] | None = None
    expires_in: Duration = "1h"
    replace: bool = False
    metadata: dict[str, str] | None = None
    tags: dict[str, str] | None = None
    base_url: str | None = None


class Staged(Given):
    """As `PUT /BUCKET/KEY?stage` answered."""

    key: str
    id: str


class Link(Struct):
    """It expires when asked, or with the key that signed it if that is sooner."""

    url: str
    expires: datetime


async def get_file(call: Call, given: Which) -> File:
    """Show all about a file but its bytes."""
    return (await call.files().stat(given.key, given.version)).view()


async def update_file(call: Call, given: Update) -> File:
    """Change a file's type, metadata or headers, in a new version that shares its bytes."""
    updated = await call.files().update(
        given.key,
        expected(given.if_version),
        content_type=given.content_type,
        metadata=given.metadata,
        headers=given.headers,
    )
    return updated.view()


async def set_expiry(call: Call, given: Expiry) -> File:
    """Have a file expire after a while, or never."""
    return (await call.files().set_expiry(given.key, given.expires, given.version)).view()


async def list_versions(call: Call, given: VersionQuery) -> Listing:
    """List the versions and delete markers of one key, or under a prefix, newest first."""
    files, cursor, limit = call.files(), given.cursor, given.limit
    if given.key is None:
        page = files.history_page if given.with_history else files.version_page
        return (await page(given.prefix, cursor=cursor, limit=limit)).view()
    if given.prefix or given.with_history:
        raise InvalidArgument("a key goes with neither a prefix nor with_history")
    return (await files.versions_of(given.key, cursor=cursor, limit=limit)).view()


async def restore_version(call: Call, given: Restore) -> File:
    """Make an old version's content the new current one."""
    return (await call.files().restore(given.key, given.version, expected(given.if_version))).view()


async def copy_file(call: Call, given: Copy) -> File:
    """Copy a file within its bucket or to another, sharing its bytes."""
    source, target = Source(call.files(), given.key, given.version), call.files(given.bucket)
    return (await target.copy(source, given.to, expected(given.if_version))).view()


async def move_file(call: Call, given: Move) -> File:
    """Move a file with all its versions, atomically, to a key that has none."""
    moved = await call.files(given.bucket).move(
        Source(call.files(), given.key),
        given.to,
        if_source_version=given.if_source_version,
        replace=given.replace,
    )
    return moved.view()


async def copy_folder(call: Call, given: FolderTransfer) -> Transferred:
    """Copy every file in a folder, on the terms of moving one."""
    copy = call.files(given.bucket).copy_folder
    return Transferred(await copy(call.files(), given.prefix, given.to, replace=given.replace))


async def move_folder(call: Call, given: FolderTransfer) -> Transferred:
    """Move every file in a folder. If one is refused or in the way, none is moved.

    Up to 10,000 versions move in one commit. With more, a request that is cut short may have moved
    some: repeat it to finish.
    """
    move = call.files(given.bucket).move_folder
    return Transferred(await move(call.files(), given.prefix, given.to, replace=given.replace))


async def delete_files(call: Call, given: Deletes) -> Deleted:
    """Delete up to 1,000 files or versions in one commit. Each succeeds or fails on its own."""
    outcomes = await call.files().delete_many([Delete(one.key, one.version) for one in given.files])
    deleted, refused = 0, []
    for one, outcome in zip(given.files, outcomes, strict=True):
        if isinstance(outcome, Error):
            refused.append(Refused(one.key, one.version, outcome.code, str(outcome)))
        elif isinstance(outcome, Exception):
            raise outcome
        elif outcome.removed:
            deleted += 1
    return Deleted(deleted, refused)


async def complete_staged(call: Call, given: Staged) -> File:
    """Make a staged file visible. A repeat changes nothing, and gives the same version."""
    return (await (await call.files().staged(given.id, given.key)).complete()).view()


async def abort_staged(call: Call, given: Staged) -> None:
    """Give a staged file up now, sooner than the sweep would."""
    await (await call.files().staged(given.id, given.key, Action.ABORT_UPLOAD)).abort()


async def create_link(call: Call, given: NewLink) -> Link:
    """Sign a link that lets anyone make one kind of request, for up to 7 days.

    It has the rights of the caller's key, and ends when that is rotated or deleted.
    """
    files = call.signing(given.ends_with_session)
    expires = files.link_end(given.expires_in)
    url = await files.link(
        given.key,
        base_url=given.base_url or call.request.base_url,
        method=given.method,
        expires_in=given.expires_in,
        version=given.version,
        filename=given.filename,
    )
    return Link(url, expires)


async def create_upload_link(call: Call, given: NewUploadLink) -> Link:
    """Sign a link to which a browser can send files, by PUT, a form or tus, for up to 7 days.

    It has no more than the rights of the caller's key, and ends when that is rotated or deleted.
    """
    expires = call.files().link_end(given.expires_in)
    url = await call.files().upload_link(
        given.key,
        prefix=given.prefix,
        base_url=given.base_url or call.request.base_url,
        max_size=given.max_size,
        types=given.types,
        expires_in=given.expires_in,
        replace=given.replace,
        metadata=given.metadata,
        tags=given.tags,
    )
    return Link(url, expires)
