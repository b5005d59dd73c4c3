"""Who is asking, as authentication established it."""

from typing import Protocol

import msgspec

from holdall.actors import Actor, ActorType
from holdall.catalog import Txn
from holdall.rules.keys import AccessKey


class KeySource(Protocol):
    def present(self, txn: Txn, key: AccessKey, token_id: str) -> AccessKey:
        """The key with its rights in `txn`. Raises `AccessDenied` if it or the token has ended."""


class Caller(msgspec.Struct, frozen=True):
    """The sender of one request. Without a key it is anonymous."""

    key: AccessKey | None = None
    link: bool = False
    """The key signed a link or a form beforehand; whoever holds that is the sender."""
    address: str = ""
    secure: bool = False
    referer: str | None = None
    user_agent: str | None = None
    form: bool = False
    """What the key signed beforehand is a form."""
    signature_version: str | None = None
    """As policies name it: `AWS` or `AWS4-HMAC-SHA256`. A bearer secret has none."""
    signed_at: float | None = None
    request_id: str = ""
    keys: KeySource | None = None
    """Where the key was found."""
    token_id: str = ""
    """The id of its session or its temporary key, which can be revoked alone."""

    def as_of(self, txn: Txn) -> "Caller":
        """For a request that can outlast its key's rights. It is `self` if nothing has changed."""
        if self.key is None or self.keys is None:
            return self
        key = self.keys.present(txn, self.key, self.token_id)
        return self if key is self.key else msgspec.structs.replace(self, key=key)

    def at_latest(self, end: float) -> float:
        """When something that the key signs until `end` ends: no later than the key does."""
        return min(end, self.key.expires.timestamp()) if self.key and self.key.expires else end

    @property
    def principal(self) -> str | None:
        """What to record as the owner of a bucket that this caller creates."""
        return self.key.principal if self.key else None

    @property
    def actor(self) -> Actor:
        """What the journal records of this caller."""
        if self.key is None:
            return Actor("anonymous", "", self.address, self.request_id)
        kind: ActorType = "link" if self.link else "key"
        if type(self.key) is not AccessKey:  # a temporary key
            return Actor(kind, self.key.id, self.address, self.request_id, self.key.name)
        return Actor(kind, self.key.name, self.address, self.request_id)
