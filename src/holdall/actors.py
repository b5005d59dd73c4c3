"""Who is making a change, for the journal and the log."""

import getpass
import os
from contextvars import ContextVar
from functools import cache
from typing import Literal, Protocol

from msgspec import Struct

ActorType = Literal["key", "link", "anonymous", "user", "sweep"]


class Actor(Struct, array_like=True, omit_defaults=True, frozen=True, gc=False):
    type: ActorType
    name: str = ""
    """Of the access key or the system user, or the sweep's reason."""
    address: str = ""
    request_id: str = ""
    parent: str = ""
    """The name of the key that issued a temporary key."""


class Sender(Protocol):
    @property
    def actor(self) -> Actor: ...


current: ContextVar[Sender | None] = ContextVar("actor", default=None)
"""Set while a request is being answered. Otherwise changes are the system user's."""


def acting() -> Actor:
    if (sender := current.get()) is not None:
        return sender.actor
    return _system_user(os.getuid() if os.name == "posix" else None)


@cache
def _system_user(uid: int | None) -> Actor:
    """By number where there is one: any process can set $USER."""
    try:
        if uid is None:
            return Actor("user", getpass.getuser())
        import pwd

        return Actor("user", pwd.getpwuid(uid).pw_name)
    except (KeyError, OSError, ImportError):  # Containers often run under a number with no name.
        return Actor("user", "unknown" if uid is None else str(uid))
