"""A reader that stops soon after its caller has lost the right to read."""

from contextlib import suppress
from time import monotonic

from msgspec.structs import replace

from holdall.access import Action
from holdall.catalog import Txn
from holdall.ciphers import WrappingKey
from holdall.errors import Unavailable
from holdall.info import FileInfo
from holdall.library.reading import AsyncReader
from holdall.rules.buckets import buckets
from holdall.rules.objects.reads import Found
from holdall.rules.objects.stack import Stack
from holdall.rules.schema.records import Version
from holdall.service.base import BucketService
from holdall.service.changes import RECHECK_INTERVAL


class WatchedReader(AsyncReader):
    """Make it once `service` has allowed the read, of `version` if that was named.

    It is judged again only if the key, the bucket, or the file's ACL or tags have changed, so a
    policy's limit on a signature's age does not cut a download short.
    """

    def __init__(
        self,
        service: BucketService,
        found: Found,
        version: str | None = None,
        info: FileInfo | None = None,
        customer: WrappingKey | None = None,
    ) -> None:
        assert service.last_seen is not None
        super().__init__(service.executor, found, info, customer)
        self._service = service
        self._version = version
        self._allowed = service.caller, service.last_seen, found.version.attributes
        self._due = monotonic() + RECHECK_INTERVAL

    async def chunk(self, start: int, end: int) -> bytes:
        if monotonic() >= self._due:
            self._due = monotonic() + RECHECK_INTERVAL
            with suppress(Unavailable):  # A catalog's failover need not end every download.
                await self._executor.read(self._judge)
        return await super().chunk(start, end)

    def _judge(self, txn: Txn) -> None:
        service, (caller, bucket, attributes) = self._service, self._allowed
        if (now := buckets.find(txn, bucket.name)) and now.id == bucket.id:
            bucket = now
        if version := self._version_now(Stack(txn, bucket, self.info.key)):
            attributes = replace(
                attributes, acl=version.attributes.acl, tags=version.attributes.tags
            )
        present = caller.as_of(txn), bucket, attributes
        if present != self._allowed:
            service.caller = present[0]
            file = replace(self.info, acl=attributes.acl, tags=attributes.tags)
            service.permit_for(bucket).require(Action.GET, file.key, file, version=self._version)
            self._allowed = present

    def _version_now(self, stack: Stack) -> Version | None:
        """A copy onto itself, which is how attributes are replaced, is the same file."""
        found, current = self._found, stack.current
        is_copy = current and current.content and current.content.body == found.content.body
        return current if is_copy and self._version is None else stack.find(found.version.id)
