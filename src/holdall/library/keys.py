"""`store.access_keys`: the credentials that servers on this store accept."""

import builtins
import secrets
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from holdall.errors import InvalidArgument
from holdall.library import arguments
from holdall.library.arguments import When
from holdall.library.sync import Blocking, blocking
from holdall.rules import keys
from holdall.rules.keys import AccessKey, Grant
from holdall.runtime import Executor
from holdall.units import Duration


class AsyncAccessKeys:
    """A change takes effect in every process at once: none keeps a key past a commit."""

    def __init__(self, executor: Executor) -> None:
        self._executor = executor
        self._vault = executor.context.vault

    async def create(
        self,
        name: str,
        *,
        admin: bool = False,
        create_buckets: bool = False,
        metrics: bool = False,
        grants: str | Iterable[str] = (),
        id: str | None = None,
        secret: str | None = None,
        expires: When | None = None,
    ) -> AccessKey:
        """Make a key. A grant is `BUCKET[/PREFIX]:LEVEL`. Id and secret are random by default."""
        if not all(isinstance(right, bool) for right in (admin, create_buckets, metrics)):
            raise InvalidArgument("admin, create_buckets and metrics are True or False")
        key = AccessKey(
            name=name,
            id=_new_id() if id is None else id,
            secret=_new_secret() if secret is None else secret,
            admin=admin,
            create_buckets=create_buckets,
            metrics=metrics,
            grants=parse_grants(grants),
            serial=secrets.token_hex(8),
        )
        return await self._executor.write(
            keys.create, self._vault, key, arguments.moment(expires, "expires")
        )

    async def get(self, name: str) -> AccessKey:
        """The key of this name, even if it has expired."""
        return keys.revealed(self._vault, await self._executor.read(keys.named, name))

    async def list(self) -> builtins.list[AccessKey]:
        """Every key, in order of name. Show their `summary()`, which leaves out the secret."""
        return [keys.revealed(self._vault, key) for key in await self._executor.read(keys.listed)]

    async def update(
        self,
        name: str,
        *,
        grants: str | Iterable[str] | None = None,
        add_grants: str | Iterable[str] = (),
        remove_grants: str | Iterable[str] = (),
        create_buckets: bool | None = None,
        metrics: bool | None = None,
        expires: When | UnsetType | None = UNSET,
    ) -> AccessKey:
        """Change what is named. `grants` replaces them all, and `expires=None` means never."""
        flags = {"create_buckets": create_buckets, "metrics": metrics}
        changes: dict[str, Any] = {
            right: arguments.flag(given, right)
            for right, given in flags.items()
            if given is not None
        }
        if expires is not UNSET:
            changes["expires"] = arguments.moment(expires, "expires")
        edits = keys.GrantEdits(
            None if grants is None else parse_grants(grants),
            parse_grants(add_grants),
            parse_grants(remove_grants),
        )
        return await self._executor.write(keys.update, self._vault, name, edits, changes)

    async def rotate(
        self, name: str, *, secret: str | None = None, overlap: Duration | None = None
    ) -> AccessKey:
        """Give a key a new secret. The one that it had works for `overlap`, and no earlier one."""
        secret = _new_secret() if secret is None else secret
        return await self._executor.write(
            keys.rotate, self._vault, name, secret, arguments.moment(overlap, "overlap")
        )

    async def delete(self, name: str) -> None:
        """Revoke a key, or by its id a temporary one. A later key of the name inherits nothing."""
        await self._executor.write(keys.delete, name)

    async def find(self, key_id: str) -> AccessKey | None:
        """The key with this id, if it is in force."""
        return self._unexpired(await self._executor.cached_read(keys.by_id, key_id))

    async def find_by_secret(self, secret: str) -> AccessKey | None:
        """The key with this secret, if it is in force."""
        key = self._unexpired(await self._executor.cached_read(keys.by_secret, self._vault, secret))
        if key is None:
            return None
        return next((one for one in key.by_each_secret() if one.secret == secret), None)

    async def principals(self, names: Iterable[str]) -> dict[str, str]:
        """The principal of each of these names that a key has."""
        return await self._executor.read(keys.principals, set(names))

    def _unexpired(self, key: AccessKey | None) -> AccessKey | None:
        if key is None or (key.expires and self._has_passed(key.expires)):
            return None
        if key.old and self._has_passed(key.old.until):
            key = replace(key, old=None)
        return keys.revealed(self._vault, key)

    def _has_passed(self, moment: datetime) -> bool:
        return moment.timestamp() <= self._executor.options.clock()


class AccessKeys(Blocking[AsyncAccessKeys]):
    create = blocking(AsyncAccessKeys.create)
    get = blocking(AsyncAccessKeys.get)
    list = blocking(AsyncAccessKeys.list)
    update = blocking(AsyncAccessKeys.update)
    rotate = blocking(AsyncAccessKeys.rotate)
    delete = blocking(AsyncAccessKeys.delete)
    find = blocking(AsyncAccessKeys.find)
    find_by_secret = blocking(AsyncAccessKeys.find_by_secret)


def parse_grants(given: str | Iterable[str]) -> tuple[Grant, ...]:
    grants = tuple(map(Grant.parse, [given] if isinstance(given, str) else given))
    for grant in grants:
        if grant.bucket != "*":
            arguments.bucket_name(grant.bucket.removesuffix("*"))
        arguments.prefix(grant.prefix)
    return grants


async def link_key(executor: Executor) -> AccessKey:
    """The store's own key for signing links, made when it is first needed."""
    key = await executor.cached_read(keys.by_name, keys.LINK_KEY)
    vault = executor.context.vault
    key = key or await executor.write(keys.link_key, vault, _new_id(), _new_secret())
    return keys.revealed(vault, key)


def _new_id() -> str:
    return f"HK{secrets.token_hex(9).upper()}"


def _new_secret() -> str:
    """Letters and digits only, so that no shell, URL or option parser takes it for syntax."""
    return secrets.token_hex(20)
