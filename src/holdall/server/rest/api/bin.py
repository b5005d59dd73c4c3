"""A bucket's bin."""

from msgspec import Struct

from holdall.server.rest.api.call import Call, Duration, Paged
from holdall.server.rest.api.files import Link, Which
from holdall.service.views import BinListing, File


class BinRestore(Which):
    """With `replace` it becomes current, and the file in its way is kept."""

    replace: bool = False


class NewBinLink(Which):
    """With `filename`, a browser saves the file. `base_url` is by default the server's own."""

    expires_in: Duration = "1h"
    filename: str | None = None
    base_url: str | None = None
    ends_with_session: bool = False


class Purged(Struct):
    """How many versions were destroyed."""

    purged: int


async def list_bin(call: Call, given: Paged) -> BinListing:
    """List what is in the bin, newest deletion first."""
    return await call.files().bin_page(given.prefix, cursor=given.cursor, limit=given.limit)


async def create_bin_link(call: Call, given: NewBinLink) -> Link:
    """Sign a link that reads a version in the bin, for a key that may restore it."""
    files = call.signing(given.ends_with_session)
    expires = files.link_end(given.expires_in)
    url = await files.bin_link(
        given.key,
        given.version,
        base_url=given.base_url or call.request.base_url,
        expires_in=given.expires_in,
        filename=given.filename,
    )
    return Link(url, expires)


async def restore_from_bin(call: Call, given: BinRestore) -> File:
    """Bring back a key's last deleted version, or the one named.

    Without `replace` it becomes current if the key is free, else an older version, else the answer
    is `Conflict`.
    """
    restored = await call.files().restore_from_bin(given.key, given.version, replace=given.replace)
    return restored.view()


async def purge_from_bin(call: Call, given: Which) -> Purged:
    """Destroy for good all that the bin holds of a key, or one version."""
    return Purged(await call.files().purge_bin(given.key, given.version))


async def empty_bin(call: Call) -> Purged:
    """Destroy for good all that the bin holds."""
    return Purged(await call.files().purge_bin())
