"""The server's options: those of the app, and those of the process that `holdall serve` runs."""

import ipaddress
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Annotated, Self, TypedDict, get_args
from urllib.parse import urlsplit

from holdall.errors import InvalidArgument
from holdall.fields import (
    BOOLEAN,
    COUNT,
    DURATION,
    FILE,
    PERIOD,
    TIMEOUT,
    Declare,
    check_all,
    choice,
    fields_of,
    list_of,
    number,
    refuse_unknown,
    text,
)
from holdall.options import STORE_OPTIONS
from holdall.rules.keys import AccessKey
from holdall.server.logs import Format, Level
from holdall.signing import v4
from holdall.units import Duration

Network = ipaddress.IPv4Network | ipaddress.IPv6Network


def _url(given: str, name: str) -> str:
    try:
        url = urlsplit(given)
        if url.hostname is None or url.port == 0:
            raise ValueError("no client could connect to it")
    except ValueError as error:
        raise InvalidArgument(f"{name} has no usable host and port: {error}") from None
    return url.geturl().rstrip("/")


def _network(address: str, name: str) -> Network:
    try:
        return ipaddress.ip_network(address, strict=False)
    except ValueError as error:
        raise InvalidArgument(
            f"{name} must list addresses or networks such as 10.0.0.0/8: {error}"
        ) from None


_URL = text(
    "URL", r"(?i)https?://[^/?#@\s]+(/[\w.~/-]*)?", "a URL such as https://example.com/s3", _url
)
_PREFIX = text(
    "PATH", r"[\w.~/-]*", "a path such as /s3", lambda path, _: f"/{path.strip('/')}".rstrip("/")
)
_NETWORKS = list_of("NETWORKS", _network, tuple)
_REGION = text("NAME", r"[\w-]+", "a name such as us-east-1")
_DOMAIN = text(
    "NAME",
    r"[\w-]+(\.[\w-]+)*",
    "a host name such as s3.example.com, with no port",
    lambda host, _: host.lower(),
)
_KEY_ID = text("ID", r"[\w.@+=~-]{1,128}", "1 to 128 letters, digits or any of . @ + = ~ _ -")
SECRET = text("SECRET", r"[!-~]{8,256}", "8 to 256 ASCII characters with no space")
_NAMES = list_of("NAME", lambda name, _: name, tuple)

_proxy, _load = partial(Declare, group="TLS and proxies"), partial(Declare, group="Load")
_backup = partial(Declare, group="Backup")
_secret = partial(Declare, flag=False)


class GivenServerOptions(TypedDict, total=False):
    """The options as a caller may write them. None leaves an option at its default."""

    public_url: str | None
    path_prefix: str | None
    trusted_proxies: Iterable[str] | str | None
    region: str | None
    domain: str | None
    body_idle_timeout: Duration | None
    max_uploads: int | None
    max_downloads: int | None
    max_followers: int | None
    access_key: str | None
    secret_key: str | None


@dataclass(frozen=True)
class ServerOptions:
    """The options of the app, checked."""

    public_url: Annotated[str, _proxy(_URL, "The URL that clients use.")] = ""
    path_prefix: Annotated[str, _proxy(_PREFIX, "Serve under this path, such as /s3.")] = ""
    trusted_proxies: Annotated[
        tuple[Network, ...], _proxy(_NETWORKS, "Believe X-Forwarded headers from these.")
    ] = ()
    region: Annotated[str, Declare(_REGION, "The region to report.")] = v4.DEFAULT_REGION
    domain: Annotated[str | None, _proxy(_DOMAIN, "Serve each bucket at BUCKET.NAME.")] = None
    body_idle_timeout: Annotated[float, _load(TIMEOUT, "Drop a transfer stalled this long.")] = 60
    max_uploads: Annotated[int, _load(COUNT, "Uploads that a worker takes at once.")] = 512
    max_downloads: Annotated[int, _load(COUNT, "Downloads that a worker sends at once.")] = 512
    max_followers: Annotated[int, _load(COUNT, "Change feed readers for each worker.")] = 256
    access_key: Annotated[str | None, _secret(_KEY_ID, "An admin key, never stored.")] = None
    secret_key: Annotated[str | None, _secret(SECRET, "Its secret.")] = field(
        default=None, repr=False
    )
    declared_keys: tuple[AccessKey, ...] = ()
    """The keys that a config file declares, which are never stored either."""

    @classmethod
    def parse(cls, given: GivenServerOptions) -> Self:
        refuse_unknown("server option", given, SERVER_OPTIONS)
        chosen = {name: value for name, value in given.items() if value is not None}
        options = cls(**check_all(SERVER_OPTIONS, chosen, "server option"))
        if (options.access_key is None) != (options.secret_key is None):
            raise InvalidArgument("an admin key needs both access_key and secret_key")
        return options

    def trusts(self, address: str) -> bool:
        try:
            peer = ipaddress.ip_address(address)
        except ValueError:
            return False
        peer = getattr(peer, "ipv4_mapped", None) or peer
        return any(peer in network for network in self.trusted_proxies)


@dataclass(frozen=True)
class ProcessOptions:
    """The options that only `holdall serve` has."""

    create: Annotated[bool, Declare(BOOLEAN, "Create the store if need be.")] = False
    blobs: Annotated[
        str | None, Declare(text("URL"), "Keep large files in this directory or cloud bucket.")
    ] = None
    bucket: Annotated[
        tuple[str, ...], Declare(_NAMES, "Create this bucket if need be. May be repeated.")
    ] = ()
    host: Annotated[str, Declare(text("ADDRESS"), "Where to listen; 127.0.0.1 by default.")] = (
        "127.0.0.1"
    )
    port: Annotated[int, Declare(number(0, 65535), "9000 by default; 0 takes any free port.")] = (
        9000
    )
    workers: Annotated[
        int | None,
        Declare(number(1, 1024), "Processes that serve. A directory gets one a core, up to 4."),
    ] = None
    log_level: Annotated[Level, Declare(choice(*get_args(Level)), "debug logs every request.")] = (
        "info"
    )
    log_format: Annotated[
        Format, Declare(choice(*get_args(Format)), "auto is text on a terminal.")
    ] = "auto"
    tls_cert: Annotated[Path | None, _proxy(FILE, "A certificate, in PEM.")] = None
    tls_key: Annotated[Path | None, _proxy(FILE, "Its key, in PEM.")] = None
    backup: Annotated[
        str | None, _backup(text("DESTINATION"), "Keep a continuous backup there.")
    ] = None
    backup_keep: Annotated[
        float | None, _backup(DURATION, "How long it keeps history; at first 7d.")
    ] = None
    backup_blobs: Annotated[
        str | None, _backup(text("URL"), "Keep its large files in this directory or cloud bucket.")
    ] = None
    backup_schema: Annotated[str | None, _backup(text("NAME"), "Its schema in PostgreSQL.")] = None
    check_every: Annotated[
        float | None, _backup(PERIOD, "Between background checks; 30d by default, 0 for none.")
    ] = 30 * 86400
    url_file: Annotated[
        Path | None, Declare(FILE, "Write the server's local URL here, for `holdall health`.")
    ] = None
    secret_key_file: Annotated[Path | None, _secret(FILE, "A file with secret_key.")] = None


SERVER_OPTIONS, PROCESS_OPTIONS = fields_of(ServerOptions), fields_of(ProcessOptions)
OPTIONS = PROCESS_OPTIONS | SERVER_OPTIONS | STORE_OPTIONS
"""Every option of `holdall serve`."""
