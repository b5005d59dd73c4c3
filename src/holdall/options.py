"""The options of `holdall.open`: how a process uses a store. Only `keep_changes_for` is stored."""

import os
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Self, TypedDict

from holdall.ciphers import parse_keys
from holdall.errors import InvalidArgument
from holdall.fields import (
    BOOLEAN,
    COUNT,
    DURATION,
    FILE,
    SIZE,
    TIMEOUT,
    Declare,
    Kind,
    check_all,
    fields_of,
    read_secret,
    refuse_unknown,
    text,
)
from holdall.limits import BATCH_BYTES, KIB, MIB
from holdall.units import Duration, Size

DIRECTORY_INLINE_MAX = 64 * KIB
"""Up to this size, SQLite's shared commit is quicker than a file with two syncs of its own."""

_store, _load = partial(Declare, group="Store"), partial(Declare, group="Load")


def _check_keys(value: object, name: str) -> str:
    given = value.strip().removeprefix("\ufeff") if isinstance(value, str) else ""
    parse_keys(given, name)
    return given


_KEYS = Kind("KEY", str, _check_keys, free_text=True)


_URL = text(
    "URL",
    r"https?://([^/?#\s]*@)?([\w.-]+|\[[0-9a-fA-F:.]+\])(:\d{1,5})?([/?][!-~]*)?",
    "an http:// or https:// URL",
)

Inspector = Callable[[Any], object]
"""Given a `Reader`, or if it is async an `AsyncReader`, it raises `Rejected` to refuse the file."""


class GivenOptions(TypedDict, total=False):
    """The options as a caller may write them."""

    inline_max: Size
    inline_limit: Size
    min_free: Size
    read_grace: Duration
    upload_timeout: Duration
    upload_idle: Duration
    cleanup_interval: Duration | None
    keep_changes_for: Duration
    write_timeout: Duration
    max_pending_writes: int
    detect_types: bool
    schema: str | None
    encryption_key: str | None
    encryption_key_file: str | os.PathLike[str] | None
    require_key: bool
    inspector: Inspector | None
    inspect_url: str | None
    inspect_timeout: Duration
    clock: Callable[[], float]


@dataclass(frozen=True)
class Options:
    """The options, checked, in bytes and seconds."""

    inline_max: Annotated[int, _store(SIZE, "Keep files up to this in the catalog.")] = 16 * KIB
    inline_limit: Annotated[int, _store(SIZE, "The largest file for storage=inline.")] = 1 * MIB
    min_free: Annotated[int, _store(SIZE, "Disk space that writes leave free.")] = 64 * MIB
    read_grace: Annotated[float, _store(DURATION, "How long deleted bytes stay readable.")] = 5 * 60
    upload_timeout: Annotated[float, _store(TIMEOUT, "Give up a put that stalls.")] = 60 * 60
    upload_idle: Annotated[float, _store(TIMEOUT, "Give up an idle resumable upload.")] = 86400
    cleanup_interval: Annotated[float | None, _store(TIMEOUT, "The time between sweeps.")] = 60
    keep_changes_for: Annotated[
        float | None, _store(TIMEOUT, "How long the journal keeps changes; at first 7d.")
    ] = None
    write_timeout: Annotated[float, _load(TIMEOUT, "How long a write may wait.")] = 30
    max_pending_writes: Annotated[int, _load(COUNT, "Writes that may wait for a commit.")] = 4096
    detect_types: Annotated[bool, _store(BOOLEAN, "Detect missing content types.")] = True
    schema: Annotated[str | None, _store(text("NAME"), "The store's schema in PostgreSQL.")] = None
    encryption_key: Annotated[str | None, _store(_KEYS, "The master key.", flag=False)] = field(
        default=None, repr=False
    )
    encryption_key_file: Annotated[Path | None, _store(FILE, "A file with the master key.")] = None
    inspect_url: Annotated[str | None, _store(_URL, "The service that inspects files.")] = field(
        default=None, repr=False
    )
    inspect_timeout: Annotated[float, _store(TIMEOUT, "How long one inspection may take.")] = 60
    inspector: Inspector | None = None
    require_key: bool = True
    """False opens an encrypted store without its key, to check, sweep, compact or back it up."""
    clock: Callable[[], float] = time.time

    @property
    def inspects(self) -> bool:
        return self.inspector is not None or self.inspect_url is not None

    @property
    def master_keys(self) -> list[bytes]:
        return parse_keys(self.encryption_key, "encryption_key") if self.encryption_key else []

    @classmethod
    def parse(cls, given: GivenOptions, *, in_directory: bool = False) -> Self:
        refuse_unknown("option", given, GivenOptions.__annotations__)
        declared = {name: value for name, value in given.items() if name in STORE_OPTIONS}
        checked = check_all(STORE_OPTIONS, declared, "option")
        if in_directory:
            limit = checked.get("inline_limit", cls.inline_limit)
            checked.setdefault("inline_max", min(DIRECTORY_INLINE_MAX, limit))
        if checked.keys().isdisjoint({"encryption_key", "encryption_key_file"}):
            checked["encryption_key"] = key_in_environment(os.environ)
        else:
            key, file = checked.get("encryption_key"), checked.get("encryption_key_file")
            checked["encryption_key"] = key_from(key, file, "encryption_key")
        if (inspector := given.get("inspector")) is not None:
            if not callable(inspector) or checked.get("inspect_url"):
                raise InvalidArgument("give a function as inspector, or else give inspect_url")
            checked["inspector"] = inspector
        require_key = BOOLEAN.check(given.get("require_key", True), "require_key")
        options = cls(**checked, require_key=require_key, clock=given.get("clock", time.time))
        if not options.inline_max <= options.inline_limit <= BATCH_BYTES:
            raise InvalidArgument(
                "inline_max must not exceed inline_limit, nor inline_limit 64 MiB"
            )
        return options


def key_from(key: str | None, file: Path | None, name: str) -> str | None:
    """A key that is given outright or in a file, checked."""
    if file is not None:
        if key is not None:
            raise InvalidArgument(f"give {name} outright or in a file, not both")
        key, name = read_secret(file), f"{name} in {file}"
    return None if key is None else _check_keys(key, name)


def key_in_environment(
    environment: Mapping[str, str], variable: str = "HOLDALL_ENCRYPTION_KEY"
) -> str | None:
    key, file = (environment.get(name, "").strip() for name in (variable, f"{variable}_FILE"))
    return key_from(key or None, FILE.check(file, f"{variable}_FILE") if file else None, variable)


def minio_variable(environment: Mapping[str, str], variable: str) -> str | None:
    """As in MinIO, the `_FILE` form comes first, and may name one of Docker's secrets."""
    if not (name := environment.get(f"{variable}_FILE", "").strip()):
        return environment.get(variable, "").strip() or None
    file, secret = FILE.check(name, f"{variable}_FILE"), Path("/run/secrets", name)
    try:
        return read_secret(secret if secret.exists() and not file.exists() else file).strip()
    except InvalidArgument as error:
        raise InvalidArgument(f"{variable}_FILE: {error}") from None


def minio_encryption_key(environment: Mapping[str, str]) -> str | None:
    """MinIO writes its key as NAME:BASE64."""
    given = minio_variable(environment, "MINIO_KMS_SECRET_KEY")
    return given and _check_keys(given.rpartition(":")[2], "the key in MINIO_KMS_SECRET_KEY")


STORE_OPTIONS = fields_of(Options)
