"""The `holdall` command. Each family of commands has a file with a Typer named `commands`.

A command fails by raising: `run` turns holdall's errors, the system's and mistakes of usage into
one line and an exit status. Whatever is slow to import is imported by the command that needs it.
"""

import io
import os
import re
import sys
from importlib import import_module
from typing import Annotated

import typer

from holdall.cli.output import describe, warn
from holdall.errors import Error
from holdall.fields import BOOLEAN
from holdall.options import minio_encryption_key

_PANELS = {
    "Starting and serving": ("store", "serve", "mcp", "health"),
    "Files": ("put", "get", "files", "folders", "copies", "bin", "erase", "changes"),
    "Buckets and access": ("buckets", "keys", "webhooks"),
    "Maintenance": ("maintenance", "backups", "encryption", "adopt", "transfers"),
}
_ALONE = {"serve", "mcp", "health", "put", "get"}
"""Commands with a file of their own name, which start sooner for not loading the others."""


def _app(command: str) -> typer.Typer:
    app = typer.Typer(
        name="holdall",
        callback=_holdall,
        pretty_exceptions_enable=False,
        rich_markup_mode="markdown",
        # While Typer is still there to deal with a closed pipe, as after `| head`.
        result_callback=lambda *_, **__: sys.stdout.flush(),
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for title, families in _PANELS.items():
        for family in families:
            if command == family or command not in _ALONE:
                commands = import_module(f"holdall.cli.{family}").commands
                for entry in (*commands.registered_commands, *commands.registered_groups):
                    entry.rich_help_panel = title
                app.add_typer(commands, rich_help_panel=title)
    return app


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"holdall {version('holdall')}")
        raise typer.Exit


def _holdall(
    version: Annotated[
        bool,
        typer.Option(
            "--version", metavar="", callback=_show_version, is_eager=True, help="Show the version."
        ),
    ] = False,
) -> None:
    """A durable, versioned file store. Begin with `holdall serve data --create`.

    The store comes first in each command, as in `holdall put data report.pdf docs/`. Commands work
    while a server has the store open.
    """


def _adopt_minio_key() -> None:
    """Not in the library: an application may hold this variable for a MinIO that it also uses."""
    variable = "HOLDALL_ENCRYPTION_KEY"
    has_own = any(os.environ.get(name, "").strip() for name in (variable, f"{variable}_FILE"))
    if not has_own and (key := minio_encryption_key(os.environ)):
        os.environ[variable] = key


def _as_switches(arguments: list[str]) -> list[str]:
    """Release 0.1.0 took `serve --detect-types false`."""

    def switch(given: re.Match[str]) -> str:
        names = {True: "--detect-types", False: "--no-detect-types"}
        return names.get(BOOLEAN.from_text(given[1]), given[0])

    return re.sub(r"--detect-types[=\0]([^\0]+)", switch, "\0".join(arguments)).split("\0")


def run(arguments: list[str]) -> int:
    """Run one command line and give its exit status."""
    arguments = arguments or ["--help"]
    try:
        if arguments[0] == "serve":
            arguments = _as_switches(arguments)
        else:  # `serve` has a config file to look in first.
            _adopt_minio_key()
        return _app(arguments[0])(arguments, prog_name="holdall", standalone_mode=False) or 0
    except typer.TyperException as mistake:
        context = getattr(mistake, "ctx", None)
        hint = f" (see `{context.command_path} --help`)" if context else ""
        warn(mistake.format_message().removesuffix(".") + hint)
        return mistake.exit_code
    except (Error, OSError) as error:
        warn(describe(error))
        return 1
    except KeyboardInterrupt:  # While the commands were imported. After that, Typer sees to it.
        return 130


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # The locale's may lack a key's letters.
    sys.exit(run(sys.argv[1:]))
