"""`holdall key ...`, `holdall share` and `holdall upload-link`: the ways to let others in."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from holdall.cli.arguments import (
    Address,
    FileAddress,
    Json,
    Location,
    Version,
    open_bucket,
    open_store,
    switch,
)
from holdall.cli.output import print_fields, print_json, print_table, report, warn
from holdall.errors import BucketNotFound, InvalidArgument

if TYPE_CHECKING:
    from holdall.library.store import Store
    from holdall.rules.keys import AccessKey

commands = typer.Typer()
key_commands = typer.Typer(help="Create, list, change, rotate and delete access keys.")
commands.add_typer(key_commands, name="key")

KeyName = Annotated[str, typer.Argument(metavar="NAME", help="The key's name.")]
Secret = Annotated[
    str | None, typer.Option("--secret", metavar="SECRET", help="This secret, not a random one.")
]


def _grants(help: str) -> Any:
    return typer.Option(metavar="BUCKET[/PREFIX]:LEVEL", help=f"{help} May be repeated.")


@key_commands.command()
def create(
    location: Location,
    name: KeyName,
    admin: Annotated[bool, switch("--admin", help="It may do everything.")] = False,
    create_buckets: Annotated[
        bool, switch("--create-buckets", help="It may create buckets, and manages those.")
    ] = False,
    metrics: Annotated[bool, switch("--metrics", help="It may read the server's metrics.")] = False,
    grant: Annotated[
        list[str] | None, _grants("BUCKET may be or end in *. LEVEL is read, write or manage.")
    ] = None,
    key_id: Annotated[
        str | None, typer.Option("--id", metavar="ID", help="This id, not a random one.")
    ] = None,
    secret: Secret = None,
    expires: Annotated[
        str | None, typer.Option(metavar="DURATION", help="It stops working after this long.")
    ] = None,
    json: Json = False,
) -> None:
    """Create a key, and show its secret this once."""
    with open_store(location) as store:
        key = store.access_keys.create(
            name,
            admin=admin,
            create_buckets=create_buckets,
            metrics=metrics,
            grants=grant or [],
            id=key_id,
            secret=secret,
            expires=expires,
        )
        _show_with_secret(key, json=json)
        if not (admin or create_buckets or metrics or grant or json):
            warn("this key has no rights of its own: see --grant, --create-buckets and --admin")
        _warn_of_missing_buckets(store, key)


@key_commands.command("set")
def set_rights(
    location: Location,
    name: KeyName,
    grant: Annotated[list[str] | None, _grants("Replace all its grants.")] = None,
    add_grant: Annotated[list[str] | None, _grants("Add this grant.")] = None,
    remove_grant: Annotated[list[str] | None, _grants("Take this one away.")] = None,
    create_buckets: Annotated[
        bool | None, switch("--create-buckets/--no-create-buckets", help="It may create buckets.")
    ] = None,
    metrics: Annotated[
        bool | None, switch("--metrics/--no-metrics", help="It may read the server's metrics.")
    ] = None,
    expires: Annotated[
        str | None, typer.Option(metavar="DURATION", help="From now; or `never`.")
    ] = None,
    json: Json = False,
) -> None:
    """Change a key's rights or its expiry. Its secret stays."""
    given = {
        "grants": grant,
        "add_grants": add_grant,
        "remove_grants": remove_grant,
        "create_buckets": create_buckets,
        "metrics": metrics,
        "expires": expires,
    }
    changes: dict[str, Any] = {field: one for field, one in given.items() if one is not None}
    if not changes:
        raise InvalidArgument("name a change, such as --add-grant photos:read")
    if expires and expires.strip().lower() == "never":
        changes["expires"] = None
    with open_store(location) as store:
        key = store.access_keys.update(name, **changes)
        report(key.summary(), f"the key {name} has these rights: {_rights(key)}", json=json)
        _warn_of_missing_buckets(store, key)


@key_commands.command("list")
def list_keys(location: Location, json: Json = False) -> None:
    """List the keys, without their secrets."""
    with open_store(location, read_only=True) as store:
        keys = store.access_keys.list()
    if json:
        print_json([key.summary() for key in keys])
    else:
        rows = [(key.name, key.id, key.expires, _rights(key)) for key in keys]
        print_table(("name", "id", "expires", "rights"), rows)


@key_commands.command()
def rotate(
    location: Location,
    name: KeyName,
    secret: Secret = None,
    overlap: Annotated[
        str | None, typer.Option(metavar="DURATION", help="The old secret works for this long.")
    ] = None,
    json: Json = False,
) -> None:
    """Give a key a new secret. The old one, and all that it signed, stops at once by default."""
    with open_store(location) as store:
        _show_with_secret(store.access_keys.rotate(name, secret=secret, overlap=overlap), json=json)


@key_commands.command()
def delete(location: Location, name: KeyName, json: Json = False) -> None:
    """Revoke a key at once, or a temporary key by its id. The buckets that it created stay."""
    with open_store(location) as store:
        store.access_keys.delete(name)
    report({"name": name, "deleted": True}, f"deleted the key {name}", json=json)


LOCAL_SERVER = "http://127.0.0.1:9000"
BaseUrl = Annotated[
    str, typer.Option(envvar="HOLDALL_PUBLIC_URL", metavar="URL", help="Where the server is.")
]
ExpiresIn = Annotated[
    str, typer.Option("--expires-in", "--expires", metavar="DURATION", help="At most 7 days.")
]


@commands.command()
def share(
    location: Location,
    file: FileAddress,
    base_url: BaseUrl = LOCAL_SERVER,
    expires_in: ExpiresIn = "1h",
    method: Annotated[
        str, typer.Option(metavar="GET|PUT", help="GET to download, PUT to upload.")
    ] = "GET",
    version: Version = None,
    filename: Annotated[
        str | None, typer.Option(metavar="NAME", help="Have a browser save it under this name.")
    ] = None,
    json: Json = False,
) -> None:
    """Print a link that lets anyone download, or upload, one file for a while."""
    address = Address.of_file(file)
    with open_bucket(location, address.bucket) as bucket:
        if method.upper() != "PUT":
            bucket.stat(address.key, version=version)  # a typo fails here, not for the recipient
        url = bucket.url(
            address.key,
            base_url=base_url,
            expires_in=expires_in,
            method=method,
            version=version,
            filename=filename,
        )
    report({"url": url}, url, json=json)


@commands.command("upload-link")
def upload_link(
    location: Location,
    place: Annotated[
        str,
        typer.Argument(
            metavar="BUCKET[/KEY]",
            help="A key, for one file; or a bucket or FOLDER/, for any number.",
        ),
    ],
    base_url: BaseUrl = LOCAL_SERVER,
    expires_in: ExpiresIn = "1h",
    max_size: Annotated[str | None, typer.Option(metavar="SIZE", help="For each file.")] = None,
    types: Annotated[
        str | None,
        typer.Option("--types", metavar="TYPES", help="Such as `image/*,application/pdf`."),
    ] = None,
    replace: Annotated[bool, switch("--replace", help="Let it replace a file.")] = False,
    json: Json = False,
) -> None:
    """Print a link to which anyone can send files, within limits, for a while."""
    address = Address.parse(place)
    is_folder = not address.key or address.key.endswith("/")
    with open_bucket(location, address.bucket) as bucket:
        url = bucket.upload_link(
            None if is_folder else address.key,
            prefix=address.key if is_folder else None,
            base_url=base_url,
            max_size=max_size,
            types=types,
            expires_in=expires_in,
            replace=replace,
        )
    report({"url": url}, url, json=json)


def _warn_of_missing_buckets(store: "Store", key: "AccessKey") -> None:
    for bucket in sorted({grant.bucket for grant in key.grants if not grant.is_pattern}):
        try:
            store.bucket(bucket)
        except BucketNotFound:
            warn(f"there is no bucket {bucket!r} yet: the grant holds once an admin creates it")


def _rights(key: "AccessKey") -> str:
    flags = {"admin": key.admin, "create-buckets": key.create_buckets, "metrics": key.metrics}
    rights = [name for name, given in flags.items() if given] + [str(one) for one in key.grants]
    return ", ".join(rights) or "none"


def _show_with_secret(key: "AccessKey", *, json: bool) -> None:
    if json:
        print_json(key.summary() | {"secret": key.secret})
    else:
        credentials: dict[str, Any] = {"name": key.name, "id": key.id, "secret": key.secret}
        if key.old:
            credentials["old secret expires"] = key.old.until
        print_fields(credentials | {"rights": _rights(key), "expires": key.expires})
