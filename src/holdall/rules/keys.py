"""Access keys and their grants: what they are, and how the catalog keeps them."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from enum import StrEnum
from typing import Any, Self, TypeVar

from msgspec import Struct, structs, to_builtins

from holdall.catalog import Txn, cache
from holdall.ciphers import WrappingKey
from holdall.errors import Conflict, InvalidArgument, InvalidName, KeyNotFound, TooLarge
from holdall.rules import revocations
from holdall.rules.encryption.vault import Vault, unwrap
from holdall.rules.journal import events
from holdall.rules.schema import layout
from holdall.rules.schema.records import BucketRecord, Moment
from holdall.units import utc

_ADMIN = ":admin"
STORE_OWNER = "admin" + _ADMIN
"""The principal shown as the owner of a bucket that no key created."""
LINK_KEY = "_links"
"""The key that signs the library's links. It can be deleted, but never listed, got or rotated."""
MAX_GRANTS = 1000

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._@+=-]{0,127}")
_SECRET = re.compile(r"[!-~]([ -~]{0,254}[!-~])?")
_SECRET_IN_USE = "that secret is already in use: choose another"


class Level(StrEnum):
    """How much a grant gives. Each level includes those before it."""

    READ = "read"
    WRITE = "write"
    MANAGE = "manage"

    def includes(self, other: "Level") -> bool:
        return self is other or self is Level.MANAGE or other is Level.READ


class Grant(Struct, frozen=True):
    """Access to the keys that start with `prefix`, in one bucket or in several."""

    bucket: str
    """A name, the start of names followed by `*`, or `*` alone."""
    level: Level
    prefix: str = ""
    tenant: str = ""
    """Whose bucket it was when granted. Another's bucket of the same name is not covered."""

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read `BUCKET[/PREFIX]:LEVEL`."""
        place, _, level = text.rpartition(":")
        bucket, _, prefix = place.lstrip().partition("/")
        level = level.strip().lower()
        if not bucket or level not in tuple(Level):
            raise InvalidArgument(
                f"a grant is BUCKET[/PREFIX]:LEVEL, with read, write or manage, not {text!r}"
            )
        if prefix.endswith("*"):
            raise InvalidArgument(f"a grant takes a plain prefix: drop the * from {text!r}")
        return cls(bucket, Level(level), prefix)

    @property
    def is_pattern(self) -> bool:
        return self.bucket.endswith("*")

    def covers(self, bucket: BucketRecord) -> bool:
        """Any key that creates buckets can choose a matching name, so only `*` crosses tenants."""
        if self.bucket == "*":
            return True
        named = self.bucket == bucket.name or (
            self.is_pattern and bucket.name.startswith(self.bucket[:-1])
        )
        return named and self.tenant == tenant_of(bucket.owner)

    def __str__(self) -> str:
        return f"{self.bucket}{'/' if self.prefix else ''}{self.prefix}:{self.level}"


class WrappedSecret(Struct, array_like=True, frozen=True):
    key_id: bytes
    secret: bytes
    index: bytes
    """A keyed digest, since a plain one would let a weak secret be guessed."""


class OldSecret(Struct, frozen=True):
    """The secret from before a rotation with an overlap."""

    secret: str
    until: datetime
    wrapped: WrappedSecret | None = None

    def __repr__(self) -> str:
        return f"OldSecret(until={self.until!r})"


class AccessKey(Struct, frozen=True, kw_only=True):
    """A credential, and what it may do."""

    name: str
    id: str
    secret: str
    admin: bool = False
    create_buckets: bool = False
    grants: tuple[Grant, ...] = ()
    serial: str = ""
    """Random, and kept through rotation: it tells this key from others that had its name."""
    created: datetime | None = None
    expires: datetime | None = None
    metrics: bool = False
    """It may read the server's metrics."""
    wrapped: WrappedSecret | None = None
    """Only as an encrypted store keeps it, in place of `secret`."""
    old: OldSecret | None = None

    @property
    def principal(self) -> str:
        """What stands for this key in a bucket's owner, an ACL or a policy."""
        return self.name + _ADMIN if self.admin else f"{self.name}:{self.serial}"

    def by_each_secret(self) -> tuple["AccessKey", ...]:
        """The key as the holder of each of its secrets has it.

        What the holder of the old secret signs through the server then ends with the overlap too.
        """
        if (old := self.old) is None:
            return (self,)
        expires = min(old.until, self.expires or old.until)
        changes = {"secret": old.secret, "wrapped": old.wrapped, "expires": expires, "old": None}
        return self, structs.replace(self, **changes)

    def summary(self) -> dict[str, Any]:
        """All that may be shown to someone who manages keys: everything but the secret."""
        shown = ("name", "id", "admin", "create_buckets", "metrics", "created", "expires")
        return {name: getattr(self, name) for name in shown} | {
            "grants": [str(grant) for grant in self.grants],
            "old_secret_expires": self.old and self.old.until,
        }

    def __repr__(self) -> str:
        return f"AccessKey(name={self.name!r}, id={self.id!r})"


_KEY_RECORD = layout.Codec(AccessKey)
_Holder = TypeVar("_Holder", AccessKey, OldSecret)


def name_of(principal: str) -> str:
    """The name of the key that a principal stands for."""
    return principal.rpartition(":")[0]


def tenant_of(owner: str | None) -> str:
    """A bucket's owner as grants see it. The library and all admin keys are one, the empty one."""
    return "" if not owner or owner.endswith(_ADMIN) else owner


def digest(secret: str) -> bytes:
    """Secrets are looked up by this, so that the time a look-up takes says nothing of them."""
    return hashlib.sha256(secret.encode(errors="replace")).digest()


def index_entries(stored: AccessKey) -> list[bytes]:
    """Where each of a key's secrets leads to it."""
    return [
        layout.key_secret(one.wrapped.index if one.wrapped else digest(one.secret))
        for one in stored.by_each_secret()
    ]


def revealed(vault: Vault, stored: AccessKey) -> AccessKey:
    """A key with its secrets. The rules that only find keys give them as they are stored."""
    if stored.wrapped is None:
        return stored
    last: tuple[AccessKey, AccessKey] | None = vault.revealed.get(stored.id)
    if last is not None and last[0] is stored:
        return last[1]

    def plain(holder: _Holder) -> _Holder:
        wrapped = holder.wrapped
        assert wrapped is not None
        secret = unwrap(vault.key_of(wrapped.key_id), wrapped.secret, _purpose(stored))
        return structs.replace(holder, secret=secret.decode(), wrapped=None)

    key = structs.replace(plain(stored), old=stored.old and plain(stored.old))
    if len(vault.revealed) >= cache.CAPACITY:
        vault.revealed.clear()
    vault.revealed[stored.id] = stored, key
    return key


def is_name(text: str) -> bool:
    """Whether a key could have this name, or this id."""
    return text == LINK_KEY or _NAME.fullmatch(text) is not None


def by_id(txn: Txn, key_id: str) -> AccessKey | None:
    if not is_name(key_id):
        return None
    return txn.get_cached(layout.access_key(key_id), _KEY_RECORD.decode)


def by_name(txn: Txn, name: str) -> AccessKey | None:
    return _follow(txn, layout.key_name(name)) if is_name(name) else None


def by_secret(txn: Txn, vault: Vault, secret: str) -> AccessKey | None:
    master = vault.master(txn)
    return _follow(
        txn, layout.key_secret(master.digest(digest(secret)) if master else digest(secret))
    )


def named(txn: Txn, name: str) -> AccessKey:
    if name == LINK_KEY:
        raise InvalidName(f"{name} is the store's own key: delete it to end the links it signed")
    return _require(txn, name)


def principals(txn: Txn, names: set[str]) -> dict[str, str]:
    return {name: key.principal for name in names - {LINK_KEY} if (key := by_name(txn, name))}


def listed(txn: Txn) -> list[AccessKey]:
    keys = (_KEY_RECORD.decode(value) for _, value in txn.walk(*layout.under(layout.KEYS)))
    return sorted((key for key in keys if key.name != LINK_KEY), key=lambda key: key.name)


def require_valid(key: AccessKey) -> None:
    for what, text in (("name", key.name), ("id", key.id)):
        if not _NAME.fullmatch(text):
            raise InvalidName(
                f"a key's {what} is 1 to 128 of A-Z a-z 0-9 . _ @ + = -, "
                f"starting with a letter or digit, not {text!r}"
            )
    if len(key.grants) > MAX_GRANTS:
        raise TooLarge(f"a key holds at most {MAX_GRANTS} grants")
    if key.admin and key.grants:
        raise InvalidArgument("grants cannot limit an admin key: give one or the other")


def create(txn: Txn, vault: Vault, key: AccessKey, expires: Moment | None) -> AccessKey:
    require_valid(key)
    if by_name(txn, key.name):
        raise Conflict(f"a key named {key.name!r} exists: rotate or delete it, or pick a new name")
    if by_id(txn, key.id):
        raise Conflict(f"another key has the id {key.id!r}")
    grants = tuple(pinned(txn, grant) for grant in key.grants)
    key = structs.replace(key, grants=grants, created=utc(txn.now), expires=_expiry(txn, expires))
    return _save(txn, vault, key)


class GrantEdits(Struct, frozen=True):
    only: Sequence[Grant] | None
    """Takes the place of all that the key has."""
    add: Sequence[Grant]
    remove: Sequence[Grant]


def update(
    txn: Txn, vault: Vault, name: str, edits: GrantEdits, changes: Mapping[str, Any]
) -> AccessKey:
    """A grant that stays keeps its tenant, whoever has a bucket of that name now."""
    key = revealed(vault, named(txn, name))
    grants = {str(one): one for one in key.grants}
    if edits.only is not None:
        grants = {str(one): grants.get(str(one)) or pinned(txn, one) for one in edits.only}
    for text in dict.fromkeys(map(str, edits.remove)):
        if grants.pop(text, None) is None:
            raise InvalidArgument(f"the key {name!r} has no grant {text!r}: see `holdall key list`")
    grants |= {str(one): pinned(txn, one) for one in edits.add}
    if "expires" in changes:
        changes = {**changes, "expires": _expiry(txn, changes["expires"])}
    changed = structs.replace(key, grants=tuple(grants.values()), **changes)
    require_valid(changed)
    return key if changed == key else _save(txn, vault, changed)


def link_key(txn: Txn, vault: Vault, key_id: str, secret: str) -> AccessKey:
    """The key that signs links, made with this id and secret if there is none yet."""
    fresh = AccessKey(name=LINK_KEY, id=key_id, secret=secret, admin=True, created=utc(txn.now))
    return by_name(txn, LINK_KEY) or _save(txn, vault, fresh)


def rotate(txn: Txn, vault: Vault, name: str, secret: str, overlap: Moment | None) -> AccessKey:
    key = revealed(vault, named(txn, name))
    if secret == key.secret:
        raise Conflict(_SECRET_IN_USE)
    old = OldSecret(key.secret, utc(overlap.at(txn.now))) if overlap else None
    return _save(txn, vault, structs.replace(key, secret=secret, old=old))


def rewrap_all(txn: Txn, vault: Vault) -> None:
    """Store every secret again, under the master key that the store has now."""
    for record, _ in list(txn.walk(*layout.under(layout.KEYS))):
        vault.master(txn)
        _save(txn, vault, revealed(vault, _KEY_RECORD.require(txn, record)))


def delete(txn: Txn, name: str) -> None:
    """A temporary key goes by its id."""
    if revocations.ID.fullmatch(name) and not (by_name(txn, name) or by_id(txn, name)):
        revocations.add(txn, name)
        events.emit(txn, "key_deleted", name=name, id=name)
        return
    key = _require(txn, name)
    events.emit(txn, "key_deleted", **to_builtins(key.summary()))
    for record in (layout.access_key(key.id), layout.key_name(key.name), *index_entries(key)):
        txn.delete(record)


def _require(txn: Txn, name: str) -> AccessKey:
    key = by_name(txn, name)
    if key is None:
        raise KeyNotFound(f"no access key is named {name!r}: `holdall key list` shows them")
    return key


def _follow(txn: Txn, index: bytes) -> AccessKey | None:
    key_id = txn.get_cached(index, layout.TEXT.decode)
    if key_id is None:
        return None
    place = layout.access_key(key_id)
    return txn.get_cached(place, _KEY_RECORD.decode) or _KEY_RECORD.require(txn, place)


def pinned(txn: Txn, grant: Grant) -> Grant:
    bucket = layout.BUCKET_RECORD.get(txn, layout.bucket(grant.bucket))
    return structs.replace(grant, tenant=tenant_of(bucket.owner if bucket else None))


def _expiry(txn: Txn, expires: Moment | None) -> datetime | None:
    if expires and expires.at(txn.now) <= txn.now:
        raise InvalidArgument("a key must expire in the future")
    return utc(expires.at(txn.now)) if expires else None


def _purpose(key: AccessKey) -> bytes:
    return b"secret" + key.id.encode()


def _hidden(master: WrappingKey, key: AccessKey) -> AccessKey:
    def wrapped(holder: _Holder) -> _Holder:
        secret = master.wrap(holder.secret.encode(), _purpose(key))
        index = master.digest(digest(holder.secret))
        return structs.replace(holder, secret="", wrapped=WrappedSecret(master.id, secret, index))

    return structs.replace(wrapped(key), old=key.old and wrapped(key.old))


def _save(txn: Txn, vault: Vault, key: AccessKey) -> AccessKey:
    if not _SECRET.fullmatch(key.secret):
        raise InvalidArgument("a secret is 1 to 256 ASCII characters, with no space at either end")
    if key.old and key.old.until.timestamp() <= txn.now:
        key = structs.replace(key, old=None)
    before = _KEY_RECORD.get(txn, layout.access_key(key.id))
    for entry in index_entries(before) if before else ():
        txn.delete(entry)
    # A bearer secret comes without an id, so it has to name one key.
    if other := by_secret(txn, vault, key.secret):
        _save(txn, vault, revealed(vault, other))  # which drops an old secret that has ended
        if by_secret(txn, vault, key.secret):
            raise Conflict(_SECRET_IN_USE)
    master = vault.master_to_write(txn)
    stored = key if master is None else _hidden(master, key)
    events.emit(txn, "key_updated" if before else "key_created", **to_builtins(key.summary()))
    _KEY_RECORD.put(txn, layout.access_key(key.id), stored)
    for entry in (layout.key_name(key.name), *index_entries(stored)):
        layout.TEXT.put(txn, entry, key.id)
    return key
