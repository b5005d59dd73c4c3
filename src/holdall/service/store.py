"""Operations on the store as a whole, for a caller: making and listing buckets, and usage."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import suppress
from typing import Unpack

from holdall.access import Action, Caller, require_of_store, visible_buckets
from holdall.access.decide import rules_over
from holdall.access.permit import require_of_new_bucket
from holdall.access.settings import actions_to_configure
from holdall.errors import BucketNotFound, InvalidArgument, InvalidName
from holdall.info import Usage
from holdall.library import arguments
from holdall.library.bucket import AsyncBucket
from holdall.library.store import AsyncStore
from holdall.limits import PAGE
from holdall.maintenance.status import Status
from holdall.rules import revocations
from holdall.rules.schema.config import BucketConfig
from holdall.rules.schema.records import BucketRecord
from holdall.service.admin import store_for
from holdall.service.views import BucketListing, BucketName
from holdall.settings import GivenSettings, Settings, parse_settings
from holdall.webhooks import Webhook


class StoreService:
    def __init__(self, store: AsyncStore, caller: Caller) -> None:
        self.store = store
        self.caller = caller

    async def revoke_token(self) -> None:
        """End the caller's own session or temporary key."""
        if not self.caller.token_id:
            raise InvalidArgument("this is a key's own secret: send the token that is to end")
        await self.store.executor.write(revocations.add, self.caller.token_id)

    async def usage(self) -> Usage:
        require_of_store(self.caller, Action.ADMINISTER)
        return await self.store.usage()

    async def status(self) -> Status:
        require_of_store(self.caller, Action.ADMINISTER)
        return await self.store.status()

    async def figures(self) -> tuple[Status, Usage]:
        """For the metrics."""
        self.require_metrics()
        return await self.store.status(), await self.store.usage()

    def require_metrics(self) -> None:
        require_of_store(self.caller, Action.READ_METRICS)

    async def webhooks(self) -> list[Webhook]:
        """For the metrics, which show their names and progress."""
        self.require_metrics()
        return await self.store.webhooks.list()

    def require_create(self, name: str) -> None:
        require_of_store(self.caller, Action.CREATE_BUCKET, name)

    async def create_bucket(
        self,
        name: str,
        *,
        metadata: Mapping[str, str] | None = None,
        config: BucketConfig | None = None,
        **settings: Unpack[GivenSettings],
    ) -> BucketRecord:
        """Make a bucket, which the caller's key then owns."""
        store = store_for(self.store, self.caller, Action.CREATE_BUCKET, name)
        asked = config or BucketConfig()
        configured = {
            Action.PUT_BUCKET_ACL: asked.acl is not None,
            Action.PUT_OWNERSHIP: asked.ownership is not None,
            Action.PUT_LOCK_CONFIGURATION: asked.object_lock is not None,
            Action.PUT_BUCKET_TAGS: bool(asked.tags),
            Action.PUT_VERSIONING: bool(settings.get("versioning")),
            Action.PUT_SETTINGS: bool(metadata),
        }
        actions = [one for one, given in configured.items() if given]
        if others := {one: value for one, value in settings.items() if one != "versioning"}:
            actions += actions_to_configure(Settings(), parse_settings(others))
        require_of_new_bucket(self.caller, name, actions)
        made = await store.create_bucket(
            name, owner=self.caller.principal, metadata=metadata, config=config, **settings
        )
        return made.record

    async def own_bucket(self, name: str) -> BucketRecord | None:
        """The bucket of this name, if the caller's key owns it or has a grant in it."""
        with suppress(BucketNotFound, InvalidName):
            record = (await self.store.bucket(name)).record
            return next(visible_buckets(self.caller, [record]), None)
        return None

    def rules_over(self, bucket: BucketRecord) -> bool:
        return rules_over(self.caller.key, bucket)

    async def bucket_page(
        self, prefix: str = "", *, cursor: str | None = None, limit: int | None = None
    ) -> BucketListing:
        """The buckets that the caller's key owns or has a grant in. The cursor is a name."""
        size = PAGE if limit is None else arguments.whole_number(limit, "limit", 1, PAGE)
        return await self.list_buckets(prefix, cursor or "", size)

    async def list_buckets(self, prefix: str, after: str, limit: int) -> BucketListing:
        """`bucket_page`, for a limit of any size."""
        require_of_store(self.caller, Action.LIST_BUCKETS)
        found: list[BucketName] = []
        seen = 0
        async for bucket in self._candidates(prefix, after):
            found += map(BucketName.of, visible_buckets(self.caller, [bucket.record]))
            if len(found) > limit:
                return BucketListing(found[:limit], found[limit - 1].name)
            seen += 1
            if seen % PAGE == 0:
                await asyncio.sleep(0)  # Reading an embedded catalog never yields to other tasks.
        return BucketListing(found, None)

    async def _candidates(self, prefix: str, after: str) -> AsyncIterator[AsyncBucket]:
        """A key that has nothing but grants on names need not walk through a million buckets."""
        key = self.caller.key
        if key is None or key.admin or key.create_buckets or any(g.is_pattern for g in key.grants):
            async for bucket in self.store.buckets(prefix, after=after):
                yield bucket
            return
        for name in sorted({grant.bucket for grant in key.grants}):
            if name.startswith(prefix) and name > after:
                with suppress(BucketNotFound):
                    yield await self.store.bucket(name)
