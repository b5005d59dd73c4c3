"""Which of a config file's keys is the same key as before.

A name that stays in the file is one key, whatever becomes of its secret. A name that has left it
is that key again only with the secret that it last had.
"""

import hashlib
from collections.abc import Mapping
from functools import cache

from msgspec import Struct
from msgspec.structs import replace

from holdall.catalog import Txn
from holdall.rules.schema import layout


class Declared(Struct, array_like=True, frozen=True):
    earlier: int
    """How many other keys have had the name."""
    fingerprint: bytes
    present: bool

    @property
    def serial(self) -> str:
        """Not random, so that nodes which start at once, and a standby, agree on it."""
        return f"file{self.earlier or ''}"


RECORD = layout.Codec(dict[str, Declared])
_ALL = ""
"""In place of a name, for the fingerprint of all the file's keys together."""


@cache
def _fingerprint(store_id: str, name: str, secret: str) -> bytes:
    """Slow to compute, since a secret that a person chose may be weak. Cached for a reload."""
    salt = f"{store_id}:{name}".encode()
    return hashlib.scrypt(secret.encode(), salt=salt, n=1 << 12, r=8, p=1, dklen=16)


def stored(txn: Txn) -> dict[str, Declared]:
    return RECORD.get(txn, layout.DECLARED_KEYS) or {}


def after(
    store_id: str, before: dict[str, Declared], secrets: Mapping[str, str]
) -> dict[str, Declared]:
    """What is known once a file has these keys, by name, and no others."""
    if not before and not secrets:
        return before
    together = Declared(0, _fingerprint(store_id, _ALL, repr(sorted(secrets.items()))), True)
    if before.get(_ALL) == together:
        return before
    known = {name: replace(one, present=False) for name, one in before.items()} | {_ALL: together}
    for name, secret in secrets.items():
        new = _fingerprint(store_id, name, secret)
        old = before.get(name, Declared(0, new, True))
        is_same = old.present or old.fingerprint == new
        known[name] = Declared(old.earlier + (not is_same), new, True)
    return known


def save(txn: Txn, known: dict[str, Declared]) -> None:
    RECORD.put(txn, layout.DECLARED_KEYS, known)
