"""The caller's own key, and the keys of the store."""

import time
from datetime import datetime
from importlib.metadata import version

from msgspec import UNSET, Struct, UnsetType, structs

from holdall.access import AccessDenied
from holdall.server.auth import sessions
from holdall.server.rest.api.call import Call, Duration, Given
from holdall.units import utc

_VERSION = version("holdall")


class Key(Struct):
    """An access key. A grant is BUCKET[/PREFIX]:LEVEL, where BUCKET may be or end in *."""

    name: str
    id: str
    admin: bool
    create_buckets: bool
    metrics: bool
    grants: list[str]
    created: datetime | None
    expires: datetime | None
    old_secret_expires: datetime | None


class KeyWithSecret(Key):
    secret: str


class KeyListing(Struct):
    keys: list[Key]


class Identity(Struct):
    """The caller's key, and the version of the server."""

    key: Key
    version: str


class Session(Struct):
    token: str
    expires: datetime


class NewKey(Given):
    """The id and the secret are random unless given."""

    name: str
    admin: bool = False
    create_buckets: bool = False
    metrics: bool = False
    grants: tuple[str, ...] = ()
    id: str | None = None
    secret: str | None = None
    expires: Duration | None = None


class KeyChanges(Given):
    """What is left out stays. `grants` replaces them all, and a null `expires` means never."""

    grants: tuple[str, ...] | None = None
    add_grants: tuple[str, ...] = ()
    remove_grants: tuple[str, ...] = ()
    create_buckets: bool | None = None
    metrics: bool | None = None
    expires: Duration | UnsetType | None = UNSET


class Rotation(Given):
    secret: str | None = None
    overlap: Duration | None = None


async def who_am_i(call: Call) -> Identity:
    """Tell which key this is, and what it may do."""
    return Identity(Key(**call.key.summary()), _VERSION)


async def start_session(call: Call) -> Session:
    """Trade a secret for a bearer token that lasts 12 hours, or until the key changes."""
    if call.request.bearer != call.key.secret:
        raise AccessDenied("A token cannot renew itself: send the key's secret.")
    expires = int(time.time()) + sessions.LIFETIME
    return Session(sessions.token_for(call.key, expires), utc(expires))


async def end_session(call: Call) -> None:
    """Revoke the token that this request is sent with: a session's, or a temporary key's."""
    call.keyring.endings.admit(call.key, call.caller.token_id)
    await call.service.revoke_token()


async def list_keys(call: Call) -> KeyListing:
    """List the stored keys, without their secrets."""
    return KeyListing([Key(**key.summary()) for key in await call.as_admin().access_keys.list()])


async def create_key(call: Call, given: NewKey) -> KeyWithSecret:
    """Make a key. Only this answer shows its secret."""
    key = await call.as_admin().access_keys.create(**structs.asdict(given))
    return KeyWithSecret(**key.summary(), secret=key.secret)


async def change_key(call: Call, given: KeyChanges) -> Key:
    """Change a key's rights or its expiry."""
    key = await call.as_admin().access_keys.update(call.names["name"], **structs.asdict(given))
    return Key(**key.summary())


async def rotate_key(call: Call, given: Rotation) -> KeyWithSecret:
    """Give a key a new secret. The old one, its links and its sessions end after `overlap`."""
    keys = call.as_admin().access_keys
    key = await keys.rotate(call.names["name"], secret=given.secret, overlap=given.overlap)
    return KeyWithSecret(**key.summary(), secret=key.secret)


async def delete_key(call: Call) -> None:
    """Revoke a key, or by its id a temporary key."""
    await call.as_admin().access_keys.delete(call.names["name"])
