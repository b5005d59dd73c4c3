"""`holdall serve`: from flags, variables and a file to a running server, and its banner."""

import logging
import os
import shlex
import signal
import sys
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

import holdall
from holdall.cli.arguments import Location, with_flags
from holdall.errors import InvalidArgument
from holdall.rules.backups.view import View
from holdall.rules.keys import AccessKey
from holdall.runtime.locations import locate
from holdall.server.options import OPTIONS

commands = typer.Typer()
log = logging.getLogger("holdall")


@commands.command()
@with_flags(OPTIONS, bucket=(list[str], "NAME"))
def serve(
    location: Location,
    config: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Options, buckets, keys and webhooks, in YAML."),
    ] = None,
    **flags: Any,
) -> None:
    """Serve the store over S3, plain HTTP, tus and MCP, with a web console.

    Each option is also a key of the config file and a variable such as `HOLDALL_PORT`; a flag
    beats a variable, which beats the file. `HOLDALL_ACCESS_KEY` and `HOLDALL_SECRET_KEY` (or
    `HOLDALL_SECRET_KEY_FILE`) give an admin key for this run. Without them, a store that has no
    key gets one, which is printed once.
    """
    from holdall.server import run
    from holdall.server.config import load
    from holdall.server.reload import on_sighup

    chosen = load(flags, os.environ, config)
    if (chosen.workers or 1) > 1 and locate(location).one_process:
        raise InvalidArgument("one process owns a store in a bucket or in memory: drop --workers")
    listener = chosen.listener.checked()
    url = chosen.server.public_url or listener.url + chosen.server.path_prefix

    backup = chosen.backup.destination if chosen.backup else None
    open_store = partial(_open, location, backup, blobs=chosen.blobs, **chosen.store)

    def reload_buckets(store: holdall.Store) -> tuple[AccessKey, ...]:
        fresh = load(flags, os.environ, config)
        if fresh.needs_restart_from(chosen):
            log.warning("Options other than buckets, keys and webhooks change at a restart")
        return fresh.declare(store)

    on_sighup(signal.SIG_IGN)  # until there is a server to reload
    with run.exiting_on_sigterm(), open_store(create=chosen.create) as store, ExitStack() as stack:
        options = replace(chosen.server, declared_keys=chosen.declare(store))
        chosen.log.apply()
        if chosen.unused_variables:
            log.warning("These variables have no effect: %s", ", ".join(chosen.unused_variables))
        if chosen.backup is not None:
            chosen.backup.follow(store)
        if chosen.check_every and store.context.read_only is None:
            store.keep_checking(chosen.check_every)
        # Whoever reads the URL may connect at once.
        listening = stack.enter_context(listener.open(options.body_idle_timeout))
        if chosen.url_file is not None:
            _write_url(chosen.url_file, listener.url)
        _announce(url)
        has_admin = any(key.admin or key.name == "admin" for key in options.declared_keys)
        if store.context.catalog.shows_past:
            print("This is a backup, so it is a read-only standby.", flush=True)
        elif not (options.access_key or has_admin or store.access_keys.list()):
            _make_first_key(store, url, options.region)
        reload = partial(reload_buckets, store)
        if (count := _count_workers(store, location, chosen.workers)) == 1:
            run.serve(store, options, listener, listening, reload)
        else:
            from holdall.server.workers import serve_with_workers

            serve_with_workers(
                store, open_store, options, listener, listening, reload, count, chosen.log
            )


def _count_workers(store: holdall.Store, location: str, asked: int | None) -> int:
    from holdall.server.capacity import default_workers

    if sys.platform == "win32":
        if (asked or 1) > 1:
            log.warning("Windows cannot share a socket between workers: serving with one")
        return 1
    # On PostgreSQL each takes connections, of which a database has few.
    is_local = store.context.catalog.backend.embedded and not locate(location).one_process
    return asked or (default_workers() if is_local else 1)


def _open(location: str, backup: str | None, **options: Any) -> holdall.Store:
    """A standby goes by the real time, so that it serves no file that has expired."""
    places = [locate(backup)] if backup else []
    store = holdall.open(location, **options)
    # Each worker mends from the backup, whose password the store does not keep.
    store.context.backups.places |= {place.shown: place for place in places}
    if isinstance(backend := store.context.catalog.backend, View):
        backend.clock_runs = True
    return store


def _write_url(file: Path, url: str) -> None:
    try:
        file.write_text(url)
    except OSError as error:
        log.warning("`holdall health` will not find this server: %s: %s", file, error.strerror)


def _announce(url: str) -> None:
    print(
        f"holdall is serving at {url}\n"
        f"  console  {url}/_/console/\n"
        f"  MCP      {url}/_/mcp\n"
        f"  health   {url}/_/health",
        flush=True,
    )


def _make_first_key(store: holdall.Store, url: str, region: str) -> None:
    key = store.access_keys.create("admin", admin=True)
    print(
        "\nThe store had no key, so here is an admin key. It is shown only this once.\n\n"
        f"  export AWS_ACCESS_KEY_ID={key.id}\n"
        f"  export AWS_SECRET_ACCESS_KEY={key.secret}\n\n"
        "Sign in to the console with the secret, or make a bucket with either of these:\n\n"
        f"  aws --endpoint-url {shlex.quote(url)} --region {region} s3 mb s3://photos\n"
        '  curl -H "Authorization: Bearer $AWS_SECRET_ACCESS_KEY"'
        f" -X PUT {shlex.quote(url + '/photos')}\n",
        flush=True,
    )
