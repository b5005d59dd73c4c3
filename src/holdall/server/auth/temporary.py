"""Session tokens, which carry all that there is to know of a temporary key.

The token is signed with the parent's secret, and the temporary secret is derived from it. So no
worker has to remember either, and both end with that secret. A token alone gives no access.
"""

import base64
import hmac
import re
import time
from collections.abc import Awaitable, Callable
from typing import Any

from msgspec import DecodeError, Struct, msgpack, structs

from holdall.access.temporary import TemporaryKey
from holdall.rules import revocations
from holdall.rules.keys import AccessKey
from holdall.server.web.errors import HttpError
from holdall.units import utc

_TOKEN = re.compile(r"([\w-]{1,6000})\.([0-9a-f]{64})", re.ASCII)


class _Terms(Struct, frozen=True, array_like=True, forbid_unknown_fields=True):
    id: str
    parent_id: str
    expires: int
    policy: str | None


def issue(parent: AccessKey, lifetime: int, policy: str | None, key_id: str = "") -> TemporaryKey:
    """With the id of a session, it is revoked when that is."""
    expires = time.time() + lifetime
    if parent.expires:
        expires = min(expires, parent.expires.timestamp())
    terms = _Terms(key_id or revocations.new_id(), parent.id, int(expires), policy)
    payload = base64.urlsafe_b64encode(msgpack.encode(terms)).decode().rstrip("=")
    return _key(parent, terms, payload)


async def key_of(
    token: str, find: Callable[[str], Awaitable[AccessKey | None]]
) -> TemporaryKey | None:
    """`None` if its parent's secret has ended. `find` looks a key up by its id."""
    payload, terms = _read(token)
    parent = await find(terms.parent_id)
    for signer in parent.by_each_secret() if parent else ():
        if hmac.compare_digest(token, _token(signer, payload)):
            if terms.expires <= time.time():
                raise HttpError(400, "ExpiredToken", "The session token has expired.")
            return _key(signer, terms, payload)
    return None


def under(parent: AccessKey, key: TemporaryKey) -> TemporaryKey:
    """The same temporary key, with the rights that its parent has now."""
    payload, terms = _read(key.token)
    return _key(parent, terms, payload)


def _read(token: str) -> tuple[str, _Terms]:
    try:
        if parts := _TOKEN.fullmatch(token):
            return parts[1], msgpack.decode(base64.urlsafe_b64decode(parts[1] + "=="), type=_Terms)
    except (DecodeError, ValueError):
        pass
    raise HttpError(400, "InvalidToken", "The session token is not one that this server issued.")


def _key(parent: AccessKey, terms: _Terms, payload: str) -> TemporaryKey:
    own: dict[str, Any] = {
        "id": terms.id,
        "secret": _derived(parent, "secret", payload)[:40],
        "expires": utc(terms.expires),
        "old": None,
    }
    fields = structs.asdict(parent) | own
    return TemporaryKey(**fields, token=_token(parent, payload), policy=terms.policy, parent=parent)


def _token(parent: AccessKey, payload: str) -> str:
    return f"{payload}.{_derived(parent, 'token', payload)}"


def _derived(parent: AccessKey, purpose: str, payload: str) -> str:
    message = f"temporary {purpose}:{payload}:{parent.serial}"
    return hmac.digest(parent.secret.encode(), message.encode(), "sha256").hex()
