"""The cryptography that holdall uses, all from the `cryptography` package. It knows no record.

docs/format.md describes the construction. The package is imported on first use, so a store that is
not encrypted never loads it.
"""

import base64
import hmac
import os
from functools import cache
from types import ModuleType
from typing import TYPE_CHECKING

from holdall.errors import InvalidArgument

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

KEY_BYTES = 32
TAG_BYTES = 16


class NotAuthentic(Exception):
    """The bytes were changed, or were encrypted with another key or for another place."""


def random_key() -> bytes:
    return os.urandom(KEY_BYTES)


def new_encryption_key() -> str:
    """A random value for `encryption_key`. If it is lost, so are the files that it encrypts."""
    return base64.b64encode(random_key()).decode()


def parse_keys(text: str, name: str) -> list[bytes]:
    """Keys in base64, with commas or white space between them. No error quotes the text."""
    try:
        keys = [base64.b64decode(word, validate=True) for word in text.replace(",", " ").split()]
    except ValueError:
        keys = []
    if not keys or any(len(key) != KEY_BYTES for key in keys):
        raise InvalidArgument(
            f"{name} must be {KEY_BYTES} bytes in base64, as `holdall encryption new-key` prints"
        )
    return keys


class WrappingKey:
    """A master key or a client's key. It encrypts other keys and secrets, with AES-256-SIV."""

    def __init__(self, secret: bytes) -> None:
        self.secret = secret
        self.id = _derive(secret, b"holdall key id", 8)
        self._index_key = _derive(secret, b"holdall index")
        self._siv = _aead().AESSIV(_derive(secret, b"holdall wrap", 2 * KEY_BYTES))

    def wrap(self, plain: bytes, purpose: bytes) -> bytes:
        wrapped: bytes = self._siv.encrypt(plain, [purpose])
        return wrapped

    def unwrap(self, wrapped: bytes, purpose: bytes) -> bytes:
        try:
            plain: bytes = self._siv.decrypt(wrapped, [purpose])
        except _invalid_tag():
            raise NotAuthentic from None
        return plain

    def digest(self, data: bytes) -> bytes:
        """A digest that cannot be tested against guesses without this key."""
        return hmac.digest(self._index_key, data, "sha256")


class BlockCipher:
    """AES-256-GCM for the blocks of one stream. No key may encrypt two streams."""

    __slots__ = ("_gcm",)

    def __init__(self, key: bytes) -> None:
        self._gcm: AESGCM = _aead().AESGCM(key)

    @classmethod
    def of_blob(cls, body_key: bytes, salt: bytes) -> "BlockCipher":
        return cls(_derive(body_key, b"holdall blob", salt=salt))

    def encrypt(self, number: int, last: bool, plain: bytes | memoryview) -> bytes:
        return self._gcm.encrypt((number << 8 | last).to_bytes(12), plain, None)

    def decrypt(self, number: int, last: bool, stored: bytes | memoryview) -> bytes:
        try:
            return self._gcm.decrypt((number << 8 | last).to_bytes(12), stored, None)
        except _invalid_tag():
            raise NotAuthentic from None


def keystream_xor(key: bytes, data: bytes, offset: int) -> bytes:
    """AES-CTR at any offset, either way. It hides a temporary file, with no authentication."""
    from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

    block, skip = divmod(offset, 16)
    cipher = Cipher(algorithms.AES(key), modes.CTR(block.to_bytes(16))).encryptor()
    cipher.update(bytes(skip))
    return cipher.update(data)


def _derive(secret: bytes, info: bytes, size: int = KEY_BYTES, salt: bytes | None = None) -> bytes:
    from cryptography.hazmat.primitives.hashes import SHA256
    from cryptography.hazmat.primitives.kdf.hkdf import HKDF

    return HKDF(SHA256(), size, salt, info).derive(secret)


@cache
def _aead() -> ModuleType:
    from cryptography.hazmat.primitives.ciphers import aead

    return aead


def _invalid_tag() -> type[Exception]:
    from cryptography.exceptions import InvalidTag

    return InvalidTag
