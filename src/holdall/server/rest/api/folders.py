"""A folder's usage, and links to its zip."""

from holdall.info import Usage
from holdall.server.rest.api.buckets import Prefix
from holdall.server.rest.api.call import Call, Duration
from holdall.server.rest.api.files import Link


class NewZipLink(Prefix):
    """`filename` is by default the folder's name, and `base_url` the server's own."""

    expires_in: Duration = "1h"
    filename: str | None = None
    base_url: str | None = None
    ends_with_session: bool = False


async def get_usage(call: Call, given: Prefix) -> Usage:
    """Tell what a folder holds, or with no prefix the bucket."""
    return await call.files().usage(given.prefix)


async def create_zip_link(call: Call, given: NewZipLink) -> Link:
    """Sign a link that downloads a folder as a zip, for up to 7 days.

    The zip has the files that the caller's key may list and read when the link is used.
    """
    files = call.signing(given.ends_with_session)
    expires = files.link_end(given.expires_in)
    url = await files.zip_link(
        given.prefix,
        base_url=given.base_url or call.request.base_url,
        expires_in=given.expires_in,
        filename=given.filename,
    )
    return Link(url, expires)
