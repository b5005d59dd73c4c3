"""Operations on one bucket, its settings and its configuration, for a caller."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from datetime import datetime
from typing import Any, Concatenate, ParamSpec, TypeVar

from msgspec import Struct

from holdall.access import Action, controls, require_of_store
from holdall.access.acl import Wanted, build_acl
from holdall.access.policy import Policy, key_names
from holdall.access.reach import Exposure, exposure_of
from holdall.access.settings import actions_to_configure
from holdall.catalog import Txn
from holdall.info import RetentionMode, Usage
from holdall.library import arguments
from holdall.library.erasing import erase
from holdall.lifecycle import LifecycleRule, checked_rules
from holdall.maintenance.erasing import EraseReport
from holdall.rules.buckets import buckets, configuration, lifecycle, teardown, usage
from holdall.rules.buckets.buckets import BucketRef
from holdall.rules.encryption.vault import Sse
from holdall.rules.keys import name_of
from holdall.rules.schema.config import (
    BucketConfig,
    BucketEncryption,
    CorsRule,
    ObjectLock,
    Ownership,
    PolicyRecord,
    PublicAccessBlock,
)
from holdall.rules.schema.records import BucketRecord
from holdall.service.base import BucketService, ref_of
from holdall.settings import Settings, parse_settings
from holdall.units import utc

__all__ = [
    "Bucket",
    "BucketAdmin",
    "BucketConfig",
    "BucketRecord",
    "CorsRule",
    "ObjectLock",
    "Ownership",
    "PublicAccessBlock",
    "Rights",
    "name_of",
]

P = ParamSpec("P")
T = TypeVar("T")


class Bucket(Struct):
    """`versioned`: versioning has been on at some time. What the key may not see is null."""

    name: str
    created: datetime
    versioned: bool
    settings: Settings
    usage: Usage | None
    metadata: dict[str, str] | None
    exposure: Exposure | None


class FileRights(Struct):
    """In a read-only bucket or store, all are false."""

    put: bool
    delete: bool
    delete_version: bool


class Rights(FileRights):
    """`below` has the longer prefixes on which the key has a grant."""

    configure: bool
    delete_bucket: bool
    below: dict[str, FileRights]


class BucketAdmin(BucketService):
    """The bucket itself, where `Files` is what it holds."""

    __slots__ = ()

    async def record(self, action: Action) -> BucketRecord:
        """The bucket's record, to show the part of it that `action` reads."""
        return (await self.require(action)).bucket

    async def describe(self) -> Bucket:
        def read(txn: Txn) -> Bucket:
            self.permit_in(txn).require(Action.GET_SETTINGS)
            return self._view(txn)

        return await self.executor.read(read)

    async def rights(self, prefix: str) -> Rights:
        permit = await self.permit()
        permit.require(Action.GET_SETTINGS)
        writable = self.executor.context.read_only is None

        def on_files(under: str) -> list[bool]:
            actions = Action.PUT, Action.DELETE, Action.DELETE_VERSION
            takes_changes = writable and not permit.bucket.settings.read_only
            return [takes_changes and permit.allows(action, under) for action in actions]

        put, delete, delete_version = on_files(prefix)
        granted = {grant.prefix for grant in self.caller.key.grants} if self.caller.key else set()
        longer = sorted(one for one in granted - {prefix} if one.startswith(prefix))
        return Rights(
            put,
            delete,
            delete_version,
            configure=writable and permit.allows(Action.PUT_SETTINGS),
            delete_bucket=writable and permit.allows(Action.DELETE_BUCKET),
            below={one: FileRights(*on_files(one)) for one in longer},
        )

    async def delete(self, *, force: bool = False) -> None:
        contents = [Action.DELETE_ALL, Action.EMPTY_BIN] if force else []
        await self._change([Action.DELETE_BUCKET, *contents], teardown.delete_bucket, force)

    async def erase(self, prefix: str) -> EraseReport:
        """For admins only: it removes part of the audit trail, and changes other buckets' files."""
        require_of_store(self.caller, Action.ADMINISTER)

        def authorise(txn: Txn) -> None:
            require_of_store(self.caller.as_of(txn), Action.ADMINISTER)
            if buckets.find(txn, self.name) is not None:
                for action in Action.DELETE_ALL, Action.EMPTY_BIN:
                    self.permit_in(txn).require(action)

        return await erase(self.executor, self.name, None, prefix, authorise)

    async def configure(self, settings: Mapping[str, Any]) -> Settings:
        """Change the settings named, and return them all."""
        await self.require(Action.PUT_SETTINGS)
        changes = parse_settings(settings)

        def authorise(txn: Txn) -> BucketRef:
            permit = self.permit_in(txn)
            for action in actions_to_configure(permit.bucket.settings, changes):
                permit.require(action)
            return ref_of(permit)

        return await self.write(
            authorise, lambda txn, ref: configuration.configure(txn, ref, changes).settings
        )

    async def set_metadata(self, metadata: Mapping[str, str]) -> Bucket:
        def change(txn: Txn, ref: BucketRef) -> Bucket:
            buckets.set_metadata(txn, ref, arguments.metadata(metadata))
            return self._view(txn)

        return await self._change([Action.PUT_SETTINGS], change)

    async def set_versioning(self, enabled: bool) -> None:
        await self._change([Action.PUT_VERSIONING], configuration.set_versioning, enabled)

    async def set_object_lock(
        self, lock: ObjectLock, period: float | None, mode: RetentionMode
    ) -> None:
        actions = [Action.PUT_LOCK_CONFIGURATION]
        await self._change(actions, configuration.set_object_lock, lock, period, mode)

    async def set_policy(
        self,
        text: str,
        principals_of: Callable[[set[str]], Awaitable[dict[str, str]]] | None = None,
    ) -> None:
        """`principals_of` looks up keys by name, where a server has some that are not stored."""
        await self.require(Action.PUT_POLICY)
        # Compiled outside the transaction, which holds the write lock.
        names = key_names(text)
        found = await (principals_of or self.store.access_keys.principals)(names)
        principals = {name: found[name] for name in names & found.keys()}
        public = Policy(text, self.name, principals).is_public
        stored = PolicyRecord(text, principals)
        await self._change([Action.PUT_POLICY], configuration.set_policy, stored, public)

    async def delete_policy(self) -> None:
        await self._change([Action.DELETE_POLICY], configuration.set_policy, None, False)

    async def set_acl(self, wanted: Wanted) -> None:
        def change(txn: Txn, ref: BucketRef) -> None:
            owner = controls.owner_of(buckets.readable(txn, ref))
            configuration.set_acl(txn, ref, build_acl(wanted, owner, owner))

        await self._change([Action.PUT_BUCKET_ACL], change)

    async def set_ownership(self, ownership: Ownership | None) -> None:
        await self._change([Action.PUT_OWNERSHIP], configuration.set_ownership, ownership)

    async def set_public_access_block(self, block: PublicAccessBlock | None) -> None:
        actions = [Action.PUT_PUBLIC_ACCESS_BLOCK]
        await self._change(actions, configuration.set_public_access_block, block)

    async def set_cors(self, rules: Iterable[CorsRule]) -> None:
        await self._change([Action.PUT_CORS], configuration.set_cors, tuple(rules))

    async def set_encryption(self, encryption: BucketEncryption | None) -> None:
        def change(txn: Txn, ref: BucketRef) -> None:
            if encryption is not None:
                self.executor.context.vault.require(Sse(required=True))
                self.executor.context.vault.master_to_write(txn)
            configuration.set_encryption(txn, ref, encryption)

        await self._change([Action.PUT_ENCRYPTION], change)

    async def set_tags(self, tags: Mapping[str, str]) -> None:
        await self._change([Action.PUT_BUCKET_TAGS], configuration.set_tags, dict(tags))

    async def set_lifecycle(
        self, rules: Iterable[LifecycleRule], transition_minimum: str | None = None
    ) -> None:
        await self._change(
            [Action.PUT_LIFECYCLE], lifecycle.configure, checked_rules(rules), transition_minimum
        )

    async def _change(
        self,
        actions: list[Action],
        rule: Callable[Concatenate[Txn, BucketRef, P], T],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        def authorise(txn: Txn) -> BucketRef:
            permit = self.permit_in(txn)
            for action in actions:
                permit.require(action)
            return ref_of(permit)

        return await self.write(authorise, lambda txn, ref: rule(txn, ref, *args, **kwargs))

    def _view(self, txn: Txn) -> Bucket:
        permit = self.permit_in(txn)
        record = permit.bucket
        return Bucket(
            name=record.name,
            created=utc(record.created),
            versioned=record.versioned,
            settings=record.settings,
            usage=usage.of_bucket(txn, record.id) if permit.allows(Action.GET_USAGE) else None,
            metadata=record.metadata if permit.allows(Action.GET_BUCKET_TAGS) else None,
            exposure=exposure_of(record) if permit.allows(Action.GET_POLICY_STATUS) else None,
        )
