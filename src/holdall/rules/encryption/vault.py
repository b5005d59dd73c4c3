"""The keys that a process holds, and the envelopes in which bodies' keys are stored.

A body's key is wrapped in the transaction that stores it, under the master key that the store has
then. So nothing is committed in the clear once a store is encrypted, or under an old key once it
has a new one, whenever the writing process opened it.
"""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from msgspec import Struct, msgpack
from msgspec.structs import replace

from holdall.catalog import Txn
from holdall.ciphers import NotAuthentic, WrappingKey, random_key
from holdall.errors import Corrupt, CustomerKeyError, EncryptionKeyError, InvalidArgument
from holdall.info import Checksum
from holdall.rules.schema import layout
from holdall.rules.schema.records import Content, Envelope, KeyRing, Piece
from holdall.rules.storage import piece_lists
from holdall.rules.storage.piece_lists import PageIndex

# What a wrapped key is for. It cannot be unwrapped for anything else.
INLINE, UPLOAD, OLD_MASTER, CHECKSUM = b"inline", b"upload", b"master", b"checksum"

_GIVE_KEY = "encryption_key, HOLDALL_ENCRYPTION_KEY or HOLDALL_ENCRYPTION_KEY_FILE"


class Sse(Struct, frozen=True):
    """What an S3 request asks of a version's encryption."""

    customer: WrappingKey | None = None
    """SSE-C: the client's key takes the place of the master key."""
    required: bool = False
    """SSE-S3 or SSE-KMS: a store that is not encrypted must refuse."""
    kms_key: str | None = None
    """SSE-KMS: the client's name for the master key, which may be empty."""


NO_SSE = Sse()


class CannotShare(Exception):
    """A copy needs a body of its own, to be encrypted as was asked."""


def find_ring(txn: Txn) -> KeyRing | None:
    """`None` if the store is not encrypted."""
    return txn.get_cached(layout.KEY_RING, layout.KEY_RING_RECORD.decode)


def require_plain(txn: Txn) -> None:
    """For a rule that is about to store something in the clear."""
    if find_ring(txn) is not None:
        raise _no_key()


class Vault:
    """The master keys that a process was given, and the older ones that they unwrap."""

    def __init__(self, secrets: Iterable[bytes] = ()) -> None:
        self.given = [WrappingKey(secret) for secret in secrets]
        self.revealed: dict[str, Any] = {}
        """By id, an access key as stored and with its secrets: each request needs those."""
        self._known = {key.id: key for key in self.given}

    def add(self, secret: bytes) -> WrappingKey:
        key = WrappingKey(secret)
        self._known[key.id] = key
        self.given = [*self.given, key]
        return key

    def master(self, txn: Txn) -> WrappingKey | None:
        """The store's master key, or `None` if it is not encrypted."""
        if (ring := find_ring(txn)) is None:
            return None
        master = self.key_of(ring.current)
        for key_id, wrapped in ring.previous.items():
            if key_id not in self._known:
                self._known[key_id] = WrappingKey(unwrap(master, wrapped, OLD_MASTER))
        return master

    def master_to_write(self, txn: Txn) -> WrappingKey | None:
        """A process that was given a key writes nothing in the clear."""
        if (master := self.master(txn)) is None and self.given:
            raise EncryptionKeyError(
                "an encryption key was given, but the store is not encrypted: run "
                "`holdall encryption enable`, or leave out HOLDALL_ENCRYPTION_KEY "
                "(and MINIO_KMS_SECRET_KEY)"
            )
        return master

    def key_of(self, key_id: bytes) -> WrappingKey:
        if (key := self._known.get(key_id)) is not None:
            return key
        if not self.given:
            raise _no_key()
        raise EncryptionKeyError(
            f"the encryption key is wrong, or has been rotated: the store needs the key with id "
            f"{key_id.hex()}, not {self.given[0].id.hex()}. Give that as {_GIVE_KEY}, and restart"
        )

    def can_open(self, envelope: Envelope) -> bool:
        return not envelope.customer and envelope.key_id in self._known

    def require(self, sse: Sse) -> None:
        if sse.required and not self.given:
            raise InvalidArgument(
                "server-side encryption needs a store that is encrypted: set "
                "HOLDALL_ENCRYPTION_KEY, and run `holdall encryption enable`"
            )

    def new_key(self, sse: Sse = NO_SSE) -> "BodyKey | None":
        """The key for a new body, unless that is to be stored in the clear."""
        if self.given or sse.customer:
            return BodyKey(random_key(), self, sse)
        self.require(sse)
        return None

    def open(
        self, envelope: Envelope, purpose: bytes, customer: WrappingKey | None = None
    ) -> "BodyKey":
        require_customer_key(envelope, customer)
        wrapper = customer or self.key_of(envelope.key_id)
        secret = unwrap(wrapper, envelope.wrapped, purpose)
        plain_request = customer is None and envelope.kms_key is None
        return BodyKey(
            secret, self, NO_SSE if plain_request else Sse(customer, False, envelope.kms_key)
        )

    def rekey(
        self,
        txn: Txn,
        customer: WrappingKey | None,
        sse: Sse,
        content: Content,
        pieces: Callable[[], list[Piece]],
    ) -> Content:
        """The content for a copy that is to have `sse`. `customer` is the source's key, if any.

        A body under a client's key has no digests, and any other has, so the two are never shared.
        """
        self.require(sse)
        require_customer_key(envelope := content.envelope, customer)
        if (customer is None) != (sse.customer is None) or (sse.required and envelope is None):
            raise CannotShare
        if envelope is None:
            return content
        if customer is None:
            return replace(content, envelope=replace(envelope, kms_key=sse.kms_key))
        purpose = INLINE if content.inline_checksum is not None else purpose_of_pieces(pieces())
        key = BodyKey(self.open(envelope, purpose, customer).secret, self, sse)
        return replace(content, envelope=envelope_of(txn, key, purpose), checksum=None)


class BodyKey:
    """The random key of one body, unwrapped."""

    __slots__ = ("secret", "sse", "vault")

    def __init__(self, secret: bytes, vault: Vault, sse: Sse) -> None:
        self.secret = secret
        self.vault = vault
        self.sse = sse


def require_writable(txn: Txn, key: BodyKey | None) -> WrappingKey | None:
    """Raise unless a body with this key, or with none, may be stored. Gives what wraps the key."""
    if key is None:
        require_plain(txn)
        return None
    return key.sse.customer or key.vault.master_to_write(txn)


def envelope_of(txn: Txn, key: BodyKey | None, purpose: bytes) -> Envelope | None:
    wrapper = require_writable(txn, key)
    if key is None or wrapper is None:
        return None
    wrapped, sse = wrapper.wrap(key.secret, purpose), key.sse
    return Envelope(wrapper.id, wrapped, sse.customer is not None, sse.kms_key)


def purpose_of(content: Content, pieces: Sequence[Piece] | PageIndex) -> bytes:
    return INLINE if content.inline_checksum is not None else purpose_of_pieces(pieces)


def purpose_of_pieces(pieces: Sequence[Piece] | PageIndex) -> bytes:
    """Ties a key to these pieces in this order. A long list's index does, page by page."""
    if not isinstance(pieces, PageIndex):
        if (index := piece_lists.index_of(pieces)) is None:
            return b"pieces" + piece_lists.digest(pieces)
        pieces = index
    return b"pages" + hashlib.sha256(pieces.entries).digest()


def require_customer_key(envelope: Envelope | None, customer: WrappingKey | None) -> None:
    """A client's key is given for what it encrypts, and for nothing else."""
    if envelope is None or not envelope.customer:
        if customer is not None:
            raise CustomerKeyError("this is not encrypted with a client's key: send none")
    elif customer is None:
        raise CustomerKeyError(
            "this is encrypted with a client's own key (SSE-C): ask for it over S3, with that key"
        )
    elif customer.id != envelope.key_id:
        raise CustomerKeyError("this is encrypted with another key than the one that was sent")


def hide_checksum(piece: Piece, customer: WrappingKey) -> Piece:
    """Completing an upload needs its parts' checksums, which are digests of the plain bytes."""
    assert piece.cipher is not None
    wrapped = customer.wrap(layout.encode(piece.checksum), CHECKSUM + piece.cipher.salt)
    return replace(piece, checksum=None, cipher=replace(piece.cipher, checksum=wrapped))


def reveal_checksum(piece: Piece, customer: WrappingKey | None) -> Piece:
    if customer is None or piece.cipher is None or piece.cipher.checksum is None:
        return piece
    encoded = unwrap(customer, piece.cipher.checksum, CHECKSUM + piece.cipher.salt)
    return replace(piece, checksum=msgpack.decode(encoded, type=Checksum | None))


def require_current(txn: Txn, content: Content) -> Content:
    """For a `Content` from an earlier transaction, which a change of key may have outdated."""
    ring, envelope = find_ring(txn), content.envelope
    if (ring and ring.current) != (envelope and envelope.key_id):
        raise EncryptionKeyError("the store's encryption key changed meanwhile: try again")
    return content


def without_key(content: Content) -> Content:
    """For a record that describes a body and does not own it, and so is never rewrapped."""
    envelope = content.envelope
    return replace(content, envelope=replace(envelope, wrapped=b"")) if envelope else content


def unwrap(wrapper: WrappingKey, wrapped: bytes, purpose: bytes) -> bytes:
    try:
        return wrapper.unwrap(wrapped, purpose)
    except NotAuthentic:
        raise Corrupt(
            "a wrapped key is damaged, or belongs to something else: restore a backup",
            fault="its wrapped key is damaged, or belongs to other bytes",
        ) from None


def _no_key() -> EncryptionKeyError:
    return EncryptionKeyError(
        f"the store is encrypted, and this process has no key: give it {_GIVE_KEY}"
    )
