"""Who sent a request. This runs once, before routing, and every protocol uses the result."""

import hmac
from collections.abc import Iterable
from contextlib import suppress

from msgspec.structs import replace

from holdall.access import AccessDenied, Caller
from holdall.access.temporary import TemporaryKey, lasting_key
from holdall.catalog import Txn
from holdall.library.store import AsyncStore
from holdall.rules import keys, revocations
from holdall.rules.keys import AccessKey, digest
from holdall.server.auth import sessions, signatures, temporary
from holdall.server.options import ServerOptions
from holdall.server.web.errors import HttpError
from holdall.server.web.request import Request

TOKEN_HEADER = "x-amz-security-token"
_WITHOUT_CALLER = frozenset({"minio", "sts"})
"""These protocols need no key, or have a signature that covers a body which is still to come."""


class Keyring:
    """The keys that the server accepts: those of the store, and those given for this run."""

    def __init__(self, store: AsyncStore, options: ServerOptions) -> None:
        self._stored = store.access_keys
        self._executor = store.executor
        self._vault = store.executor.context.vault
        self.endings = sessions.Endings()
        self.declare(options)

    def declare(self, options: ServerOptions) -> None:
        """Replace the keys that are given for this run."""
        given = list(options.declared_keys)
        if options.access_key and options.secret_key:
            given.append(
                AccessKey(
                    name="admin", id=options.access_key, secret=options.secret_key, admin=True
                )
            )
        self._by_id = {key.id: key for key in given}
        self._by_digest = {digest(key.secret): key for key in given}

    async def find(self, key_id: str) -> AccessKey | None:
        return self._by_id.get(key_id) or await self._stored.find(key_id)

    async def find_by_secret(self, secret: str) -> AccessKey | None:
        return self._by_digest.get(digest(secret)) or await self._stored.find_by_secret(secret)

    async def find_temporary(self, key_id: str, token: str | None) -> AccessKey:
        """For an id that `find` does not know."""
        key = await temporary.key_of(token, self.find) if token else None
        if key is None or key.id != key_id or await self._is_revoked(key_id):
            raise signatures.unknown_key()
        return key

    async def find_by_token(self, bearer: str) -> tuple[AccessKey, str] | None:
        """For a browser's session, or a temporary `SECRET:TOKEN`. It gives the id of that too."""
        if (found := await sessions.key_of(bearer, self.find)) is None:
            secret, _, token = bearer.partition(":")
            with suppress(HttpError):
                key = await temporary.key_of(token, self.find)
                if key and hmac.compare_digest(digest(secret), digest(key.secret)):
                    found = key, key.id
        return None if found is None or await self._is_revoked(found[1]) else found

    async def _is_revoked(self, token_id: str) -> bool:
        return await self._executor.cached_read(revocations.has, token_id)

    def present(self, txn: Txn, key: AccessKey, token_id: str) -> AccessKey:
        """As in S3, a link's or a temporary key's own expiry counts only as a request begins."""
        if token_id and revocations.has(txn, token_id):
            raise AccessDenied("The session or the temporary key was revoked during this request.")
        first = lasting_key(key)
        found = self._by_id.get(first.id) or keys.by_id(txn, first.id)
        if found is not first:
            found = _same_secret(found and keys.revealed(self._vault, found), first)
        if found is None or (found.expires and found.expires.timestamp() <= txn.now):
            raise AccessDenied("The key was revoked, or expired, during this request.")
        if found is first or found == first:
            return key
        return temporary.under(found, key) if isinstance(key, TemporaryKey) else found

    async def principals(self, names: Iterable[str]) -> dict[str, str]:
        """The principal of each name that a key has, for an ACL or a policy."""
        of_this_run = {key.name: key.principal for key in self._by_id.values()}
        return of_this_run | await self._stored.principals(names)


async def authenticate(request: Request, keyring: Keyring) -> Caller:
    """Credentials that are wrong are refused, never taken for no credentials."""
    # A browser's preflight repeats a link that was signed for a later request.
    if request.method == "OPTIONS" or request.protocol in _WITHOUT_CALLER:
        return caller_of(request, None, keyring)

    if (secret := request.bearer) is not None:
        if key := await keyring.find_by_secret(secret):
            return caller_of(request, key, keyring)
        if (found := await keyring.find_by_token(secret)) is None:
            raise HttpError(
                401,
                "InvalidToken",
                "No key has this secret. It may have expired or been deleted.",
                {"www-authenticate": "Bearer"},
            )
        return replace(caller_of(request, found[0], keyring), token_id=found[1])

    signature = signatures.read(request)
    if signature is None:
        return caller_of(request, None, keyring)
    return await signer_of(request, keyring, signature)


async def signer_of(request: Request, keyring: Keyring, signature: signatures.Signature) -> Caller:
    key = await keyring.find(signature.key_id)
    if key is None:
        query = request.query
        in_query = query.get("X-Amz-Security-Token") or query.get(TOKEN_HEADER)
        token = request.headers.get(TOKEN_HEADER) or in_query
        key = await keyring.find_temporary(signature.key_id, token)
    try:
        signature.verify(request, key.secret)
    except HttpError:
        if key.old is None:
            raise
        _, key = key.by_each_secret()
        signature.verify(request, key.secret)
    request.signature = signature
    return caller_of(
        request,
        key,
        keyring,
        link=signature.link,
        signature_version=signature.version,
        signed_at=signature.signed_at,
    )


async def authenticate_again(request: Request, keyring: Keyring) -> Caller:
    """For a request that lasts: its key's rights now. A signature's age counts only at first."""
    first = request.caller.key
    if request.signature is None or first is None:
        return await authenticate(request, keyring)
    if isinstance(first, TemporaryKey):
        return replace(request.caller, key=await keyring.find_temporary(first.id, first.token))
    if key := _same_secret(await keyring.find(first.id), first):
        return replace(request.caller, key=key)
    raise signatures.unknown_key()


def _same_secret(key: AccessKey | None, first: AccessKey) -> AccessKey | None:
    """`key` as the holder of `first` has it now, unless that secret has ended."""
    for one in key.by_each_secret() if key else ():
        if (one.serial, one.secret) == (first.serial, first.secret):
            return one
    return None


def caller_of(
    request: Request,
    key: AccessKey | None,
    keyring: Keyring,
    *,
    link: bool = False,
    form: bool = False,
    signature_version: str | None = None,
    signed_at: float | None = None,
) -> Caller:
    return Caller(
        key,
        link,
        request.client,
        request.scheme == "https",
        request.headers.get("referer"),
        request.headers.get("user-agent"),
        form,
        signature_version,
        signed_at,
        request.id,
        keyring,
        key.id if type(key) is TemporaryKey else "",
    )
