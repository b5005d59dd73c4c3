"""Tokens that stand in for a key's secret for some hours, so that a browser need not keep it.

A token is signed with that secret. So no worker has to remember it, and it ends with the key.
"""

import hmac
import re
import time
from collections.abc import Awaitable, Callable
from time import monotonic

from holdall.errors import Busy
from holdall.rules import revocations
from holdall.rules.keys import AccessKey

LIFETIME = 12 * 3600
ENDINGS_AN_HOUR = 1000

_TOKEN = re.compile(r"session:([!-9;-~]{1,128}):([0-9]{1,12}):(\w{20}):[0-9a-f]{64}", re.ASCII)


def token_for(key: AccessKey, expires: int, session: str = "") -> str:
    claim = f"session:{key.id}:{expires}:{session or revocations.new_id()}"
    signature = hmac.digest(key.secret.encode(), f"{claim}:{key.serial}".encode(), "sha256")
    return f"{claim}:{signature.hex()}"


async def key_of(
    token: str, find: Callable[[str], Awaitable[AccessKey | None]]
) -> tuple[AccessKey, str] | None:
    """The key that an unexpired token stands for, and the session's id. `find` takes a key's id."""
    parts = _TOKEN.fullmatch(token)
    if parts is None or int(parts[2]) <= time.time():
        return None
    key = await find(parts[1])
    for signer in key.by_each_secret() if key else ():
        if hmac.compare_digest(token, token_for(signer, int(parts[2]), parts[3])):
            return signer, parts[3]
    return None


class Endings:
    """Limits how many of its own tokens a key revokes.

    Any key can make tokens without end, and each one that is revoked leaves a record for days.
    """

    def __init__(self) -> None:
        self._since = monotonic()
        self._tokens: dict[str, set[str]] = {}

    def admit(self, key: AccessKey, token_id: str) -> None:
        if (now := monotonic()) - self._since > 3600:
            self._since, self._tokens = now, {}
        if len(ended := self._tokens.setdefault(key.principal, set())) >= ENDINGS_AN_HOUR:
            raise Busy(
                f"this key has revoked {ENDINGS_AN_HOUR:,} tokens within an hour: try again later, "
                "or rotate it to end them all"
            )
        ended.add(token_id)
