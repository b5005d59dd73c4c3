"""The arguments that many commands share, and opening the store that they name."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from inspect import Parameter, Signature, signature
from typing import Annotated, Any, NamedTuple, Unpack

import typer

import holdall
from holdall.errors import FileNotFound, InvalidArgument
from holdall.fields import BOOLEAN, Field
from holdall.info import ABSENT, Absent, FileInfo
from holdall.options import GivenOptions


def switch(*names: str, help: str) -> Any:
    """An option that takes no value. Typer's help would show `<bool>` as if it took one."""
    return typer.Option(*names, metavar="", help=help)


def with_flags(fields: Mapping[str, Field], **not_text: tuple[Any, str]) -> Callable[[Any], Any]:
    """Replace a command's `**flags` with one flag for each field, for Typer to find.

    A truth value is a pair of switches. Any other stays text, for `Field.parse`, unless `not_text`
    gives its type and placeholder.
    """

    def flag(field: Field) -> Parameter:
        declared = field.declared
        kind, placeholder = not_text.get(field.name, (str, declared.kind.placeholder))
        name = field.name.replace("_", "-")
        if declared.kind is BOOLEAN:
            kind, placeholder, name = bool, "", f"{name}/--no-{name}"
        option = typer.Option(
            f"--{name}", metavar=placeholder, help=declared.help, rich_help_panel=declared.group
        )
        hint = Annotated[kind | None, option]  # type: ignore[valid-type]
        return Parameter(field.name, Parameter.KEYWORD_ONLY, default=None, annotation=hint)

    def decorate(command: Any) -> Any:
        *named, _ = signature(command).parameters.values()
        parameters = named + [flag(field) for field in fields.values() if field.declared.flag]
        command.__signature__ = Signature(parameters)
        command.__annotations__ = {one.name: one.annotation for one in parameters}
        return command

    return decorate


Location = Annotated[
    str,
    typer.Argument(
        metavar="STORE", help="A directory, or a postgresql://, s3://, az:// or gs:// URL."
    ),
]
BucketName = Annotated[str, typer.Argument(metavar="BUCKET", help="The bucket's name.")]
FileAddress = Annotated[str, typer.Argument(metavar="BUCKET/KEY", help="The file.")]
Blobs = Annotated[
    str | None,
    typer.Option(metavar="URL", help="Keep large files in this directory or cloud bucket."),
]
Version = Annotated[
    str | None, typer.Option(metavar="ID", help="This version, not the current one.")
]
Recursive = Annotated[bool, switch("--recursive", "-r", help="Everything in a folder.")]
IfAbsent = Annotated[bool, switch("--if-absent", help="Never replace a file.")]
IfVersion = Annotated[
    str | None, typer.Option(metavar="ID", help="Only if this is still the current version.")
]
At = Annotated[
    str | None,
    typer.Option(metavar="TIME", help="Read a backup as of 2030-01-31T12:00Z, or 2h ago."),
]
Json = Annotated[bool, switch("--json", help="Print JSON, for scripts.")]


class Address(NamedTuple):
    """`BUCKET/KEY`, split at the first slash. The key is as typed, and may be empty."""

    bucket: str
    key: str

    @classmethod
    def parse(cls, text: str) -> "Address":
        bucket, _, key = text.partition("/")
        if not bucket or "://" in text[: len(bucket) + 2]:
            raise InvalidArgument(f"{text!r} must start with a bucket's name, as in docs/a.txt")
        return cls(bucket, key)

    @classmethod
    def of_file(cls, text: str) -> "Address":
        address = cls.parse(text)
        if not address.key:
            raise InvalidArgument(f"{text!r} names no file: write BUCKET/KEY, as in docs/a.txt")
        return address

    @property
    def folder(self) -> str:
        """The key as a prefix that ends at a slash, so that `a` does not take in `ab/c`."""
        return self.key if self.names_folder else self.key + "/"

    @property
    def names_folder(self) -> bool:
        return not self.key or self.key.endswith("/")

    def child(self, name: str) -> "Address":
        return Address(self.bucket, self.folder + name)

    def __str__(self) -> str:
        return f"{self.bucket}/{self.key}"


def open_store(
    location: str,
    *,
    create: bool = False,
    blobs: str | None = None,
    read_only: bool = False,
    at: str | None = None,
    **options: Unpack[GivenOptions],
) -> holdall.Store:
    options.setdefault("schema", os.environ.get("HOLDALL_SCHEMA") or None)
    options.setdefault("inspect_url", os.environ.get("HOLDALL_INSPECT_URL") or None)
    if timeout := os.environ.get("HOLDALL_INSPECT_TIMEOUT"):
        options.setdefault("inspect_timeout", timeout)
    return holdall.open(location, create=create, blobs=blobs, read_only=read_only, at=at, **options)


@contextmanager
def open_bucket(
    location: str, name: str, *, read_only: bool = False, at: str | None = None
) -> Iterator[holdall.Bucket]:
    with open_store(location, read_only=read_only, at=at) as store:
        yield store.bucket(name)


def files_under(bucket: holdall.Bucket, address: Address) -> list[FileInfo]:
    if not (files := list(bucket.list(address.folder))):
        raise no_files_under(address)
    return files


def no_files_under(address: Address) -> FileNotFound:
    return FileNotFound(f"there are no files under {address.child('')}")


def condition(if_absent: bool, if_version: str | None) -> str | Absent | None:
    """The two options as the library's `if_version`."""
    if if_absent and if_version is not None:
        raise InvalidArgument("--if-absent and --if-version cannot both hold: drop one")
    return ABSENT if if_absent else if_version


def refuse_with_recursive(recursive: bool, **options: object) -> None:
    for name, value in options.items():
        if recursive and value not in (None, False):
            raise InvalidArgument(f"--{name.replace('_', '-')} is about one file: drop it or -r")


def pairs(given: list[str] | None, option: str) -> dict[str, str]:
    """The values of a repeated `NAME=VALUE` option."""
    found = {}
    for text in given or []:
        name, equals, value = text.partition("=")
        if not (name and equals):
            raise InvalidArgument(f"{option} takes NAME=VALUE, not {text!r}")
        found[name] = value
    return found
