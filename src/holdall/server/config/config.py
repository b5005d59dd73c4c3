"""Gathers every option from its three sources, and checks each where it was written."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, cast

from holdall.errors import InvalidArgument
from holdall.fields import as_path, read_secret
from holdall.library.store import Store
from holdall.options import STORE_OPTIONS, GivenOptions, Options
from holdall.rules.keys import AccessKey, tenant_of
from holdall.server.config.buckets import DeclaredBucket
from holdall.server.config.keys import DeclaredKey, Identities, pinned, refuse_shared
from holdall.server.config.minio import from_minio
from holdall.server.config.values import Surroundings, Value, named, read_file
from holdall.server.config.webhooks import DeclaredWebhook, declare_webhooks
from holdall.server.listener import Listener
from holdall.server.logs import LogOptions
from holdall.server.options import (
    OPTIONS,
    PROCESS_OPTIONS,
    SECRET,
    SERVER_OPTIONS,
    GivenServerOptions,
    ProcessOptions,
    ServerOptions,
)


@dataclass(frozen=True)
class BackupOptions:
    destination: str = field(repr=False)
    blobs: str | None
    schema: str | None
    keep: float | None

    def follow(self, store: Store) -> None:
        store.follow_backup(self.destination, blobs=self.blobs, schema=self.schema, keep=self.keep)


@dataclass(frozen=True)
class Config:
    create: bool
    blobs: str | None
    store: GivenOptions
    server: ServerOptions
    listener: Listener
    url_file: Path | None
    workers: int | None
    log: LogOptions
    backup: BackupOptions | None
    check_every: float | None
    buckets: list[DeclaredBucket]
    webhooks: list[DeclaredWebhook] | None
    keys: list[DeclaredKey]
    has_file: bool
    unused_variables: list[str]
    """Those of MinIO that have no effect."""

    def declare(self, store: Store) -> tuple[AccessKey, ...]:
        """Make the webhooks and the buckets as declared, and give the file's keys.

        Keys and policies are checked against the store before anything changes.
        """
        stored_names = {key.name for key in store.access_keys.list()}
        for one in self.keys:
            one.require_not_stored(store, stored_names)
        identities = Identities(store, self.keys)
        own = (key for key in identities.keys if key.name not in stored_names)
        principals = {key.name: key.principal for key in own}
        policies = [bucket.checked_policy(store, principals) for bucket in self.buckets]
        owners = {bucket.name: bucket.checked_owner(store, principals) for bucket in self.buckets}
        tenants = {name: tenant_of(owner) for name, owner in owners.items()}
        if self.has_file:  # A run with no file does not say that the file's keys are gone.
            identities.save()
        declare_webhooks(store, self.webhooks, tenants)
        for bucket, policy in zip(self.buckets, policies, strict=True):
            bucket.apply(store, owners[bucket.name], *policy)
        return tuple(pinned(key, tenants) for key in identities.keys)

    def needs_restart_from(self, running: "Config") -> bool:
        return running != replace(
            self, buckets=running.buckets, webhooks=running.webhooks, keys=running.keys
        )


def load(flags: Mapping[str, Any], environment: Mapping[str, str], file: Path | None) -> Config:
    """A flag that was not given is None. A path in the file is relative to the file."""
    if file is None and environment.get("HOLDALL_CONFIG"):
        file = Path(environment["HOLDALL_CONFIG"])
    in_file = {}
    if file is not None:
        in_file = named(
            read_file(file).mapping("the file"), [*OPTIONS, "buckets", "keys", "webhooks"], "option"
        )
    declared = in_file.pop("buckets", Value(None, "")).mapping("buckets")
    around = Surroundings(file.parent if file else Path(), environment)
    named_keys = in_file.pop("keys", Value(None, "")).mapping("keys")
    webhooks = None
    if (section := in_file.pop("webhooks", None)) is not None:
        webhooks = [
            DeclaredWebhook.parse(*item, around) for item in section.mapping("webhooks").items()
        ]
    chosen = _checked(in_file, around.folder)
    for source in (_variables(environment), _flags(flags)):
        chosen |= _checked(source, Path())
    of_minio, unused_variables = from_minio(environment, chosen)
    chosen |= _checked(of_minio, Path())

    server = ServerOptions.parse(cast(GivenServerOptions, _among(chosen, SERVER_OPTIONS)))
    store = cast(GivenOptions, _among(chosen, STORE_OPTIONS))
    key = Options.parse(store).encryption_key
    if store.pop("encryption_key_file", None):  # It may be a pipe, or be gone when a worker starts.
        store["encryption_key"] = key
    buckets = [DeclaredBucket.parse(name, value, around) for name, value in declared.items()]
    keys = [DeclaredKey.of_bucket(one.name, one.secret) for one in buckets if one.secret]
    keys += [DeclaredKey.parse(*item, around) for item in named_keys.items()]
    refuse_shared(keys, server)
    process = ProcessOptions(**_among(chosen, PROCESS_OPTIONS))
    return Config(
        create=process.create,
        blobs=process.blobs,
        store=store,
        server=server,
        listener=Listener(process.host, process.port, process.tls_cert, process.tls_key),
        url_file=process.url_file,
        workers=process.workers,
        log=LogOptions(process.log_level, process.log_format),
        backup=_backup(process),
        check_every=process.check_every,
        buckets=buckets
        + [DeclaredBucket(name, {}) for name in process.bucket if name not in declared],
        webhooks=webhooks,
        keys=keys,
        has_file=file is not None,
        unused_variables=unused_variables,
    )


def _backup(process: ProcessOptions) -> BackupOptions | None:
    details = process.backup_blobs, process.backup_schema, process.backup_keep
    if process.backup is not None:
        return BackupOptions(process.backup, *details)
    if any(detail is not None for detail in details):
        raise InvalidArgument("backup_keep, backup_blobs and backup_schema need a backup: give one")
    return None


def _variables(environment: Mapping[str, str]) -> dict[str, Value]:
    found = {}
    for name in OPTIONS:
        text = environment.get(variable := f"HOLDALL_{name.upper()}", "")
        # Kubernetes tells every pod where a service named "holdall" is, in HOLDALL_PORT.
        if text.strip() and not (name == "port" and "://" in text):
            found[name] = Value(text, variable)
    return found


def _flags(flags: Mapping[str, Any]) -> dict[str, Value]:
    return {
        name: Value(value, f"--{name.replace('_', '-')}")
        for name, value in flags.items()
        if value not in (None, (), [])
    }


def _checked(source: dict[str, Value], folder: Path) -> dict[str, Any]:
    """One source's options. An empty value is as good as none."""
    found = {}
    for name, value in source.items():
        if value.content is not None:
            given = value.parsed(OPTIONS[name])
            if name in ("blobs", "backup", "backup_blobs") and "://" not in given:
                with value.blamed():
                    given = str(folder / as_path(given, name))
            found[name] = folder / given if isinstance(given, Path) else given
    if "secret_key_file" in found:
        with source["secret_key_file"].blamed():
            if "secret_key" in found:
                raise InvalidArgument("give secret_key or secret_key_file, not both")
            found["secret_key"] = SECRET.check(read_secret(found["secret_key_file"]), "secret_key")
    return found


def _among(chosen: dict[str, Any], names: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in chosen.items() if name in names}
