"""The keys that a config file declares. They are not stored, so each goes when its lines do."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from holdall.errors import InvalidArgument
from holdall.fields import BOOLEAN, text
from holdall.library.keys import parse_grants
from holdall.library.store import Store
from holdall.rules import declared_keys
from holdall.rules.keys import AccessKey, Grant, Level, require_valid
from holdall.server.config.values import SECRET_FIELDS, Surroundings, Value, named
from holdall.server.options import SECRET, ServerOptions

log = logging.getLogger("holdall")

_RIGHTS = ("admin", "create_buckets", "metrics")


@dataclass(frozen=True)
class DeclaredKey:
    key: AccessKey
    place: str
    is_named: bool = True
    """False for a bucket's own key, which takes the bucket's name."""

    @classmethod
    def parse(cls, name: str, declaration: Value, around: Surroundings) -> "DeclaredKey":
        known = ["id", *SECRET_FIELDS, "grants", *_RIGHTS]
        fields = named(declaration.mapping(f"key {name}"), known, "key setting")
        if (secret := around.secret(fields)) is None:
            raise InvalidArgument(
                f"{declaration.place}: the key {name} needs one of {', '.join(SECRET_FIELDS)}"
            )
        grants = fields.get("grants", Value(None, declaration.place))
        with grants.blamed():
            if isinstance(grants.content, dict):
                raise InvalidArgument("grants is a list with no space after a colon: [docs:read]")
            parsed = parse_grants(grants.content or ())
        key = AccessKey(
            name=name,
            id=fields["id"].as_kind(text("ID"), "id") if "id" in fields else name,
            secret=secret.as_kind(SECRET, "secret"),
            grants=parsed,
            **{
                right: fields[right].as_kind(BOOLEAN, right) for right in _RIGHTS if right in fields
            },
        )
        with declaration.blamed():
            require_valid(key)
        return cls(key, declaration.place)

    @classmethod
    def of_bucket(cls, name: str, secret: Value) -> "DeclaredKey":
        grants = (Grant(name, Level.WRITE),)
        key = AccessKey(name=name, id=name, secret=secret.content, grants=grants)
        return cls(key, secret.place, is_named=False)

    def require_not_stored(self, store: Store, stored_names: set[str]) -> None:
        key, stored = self.key, store.access_keys
        if self.is_named and key.name in stored_names:
            raise InvalidArgument(
                f"{self.place}: the store has a key named {key.name!r}: delete it, or rename this"
            )
        if stored.find(key.id) or stored.find_by_secret(key.secret):
            raise InvalidArgument(
                f"{self.place}: the store has a key with the id {key.id!r} or with this "
                "secret: delete that key, or this line"
            )


def pinned(key: AccessKey, tenants: Mapping[str, str]) -> AccessKey:
    """`tenants` is by declared bucket. Another tenant's bucket of a granted name stays out."""
    grants = (replace(one, tenant=tenants.get(one.bucket, "")) for one in key.grants)
    return replace(key, grants=tuple(grants))


class Identities:
    """A file's `keys`, each with the serial that tells it from earlier ones of its name."""

    def __init__(self, store: Store, declared: Sequence[DeclaredKey]) -> None:
        self._context = context = store.context
        self._before = context.catalog.read(declared_keys.stored)
        keys = [one.key for one in declared]
        secrets = {key.name: key.secret for key in keys}
        self._after = declared_keys.after(context.id, self._before, secrets)
        self.keys = [replace(key, serial=self._after[key.name].serial) for key in keys]

    def save(self) -> None:
        for name, old in self._before.items():
            if old.serial != self._after[name].serial:
                log.warning(
                    "The key %r was removed from the config file, and is back with another secret. "
                    "So it is a new key, with none of the old one's buckets or other rights",
                    name,
                )
        if self._after != self._before and self._context.read_only is None:
            self._context.catalog.write(declared_keys.save, self._after)


def refuse_shared(declared: Sequence[DeclaredKey], server: ServerOptions) -> None:
    """A bearer secret comes without an id, so it has to name one key."""
    taken = {("secret", server.secret_key), ("id", server.access_key)}
    for one in declared:
        own = {("secret", one.key.secret), ("id", one.key.id), ("name", one.key.name)}
        if not taken.isdisjoint(own):
            raise InvalidArgument(
                f"{one.place}: another key has this secret or the id {one.key.id!r}, or this "
                "name: give each its own"
            )
        taken |= own
