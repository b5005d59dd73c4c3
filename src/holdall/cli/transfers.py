"""Moving a whole bucket: `export`, `import` and `mirror`."""

from pathlib import Path
from typing import Annotated

import typer

from holdall.cli.arguments import BucketName, Json, Location, open_store, switch
from holdall.cli.output import counted, report, size_text, stages, warn
from holdall.errors import InvalidArgument
from holdall.maintenance.mirror import DEFAULT_JOBS, MirrorReport
from holdall.rules.encryption.vault import find_ring

commands = typer.Typer()

File = Annotated[Path, typer.Argument(metavar="FILE", help="A zip file.")]


@commands.command()
def export(location: Location, name: BucketName, file: File, json: Json = False) -> None:
    """Write a bucket, with all its versions, to a zip file. That is never encrypted."""
    with open_store(location, cleanup_interval=None) as store, stages() as progress:
        done = store.bucket(name).export(file, progress=progress)
        encrypted = store.context.catalog.read(find_ring) is not None
    report(done, f"exported {counted(done.versions, 'version')}, {size_text(done.size)}", json=json)
    if encrypted:
        warn(f"the store is encrypted, but {file} is not: keep it safe")


@commands.command("import")
def import_bucket(location: Location, file: File, name: BucketName, json: Json = False) -> None:
    """Make a new, private bucket of an export. It appears whole, or not at all."""
    with open_store(location) as store, stages() as progress:
        held = store.import_bucket(file, name, progress=progress).usage()
    report(held, f"imported {counted(held.files, 'file')}, {size_text(held.size)}", json=json)


@commands.command()
def mirror(
    location: Location,
    source: Annotated[
        str,
        typer.Argument(
            metavar="s3://[BUCKET[/PREFIX]]",
            help="The source; s3:// is every bucket. HOLDALL_MIRROR_ENDPOINT_URL, "
            "_ACCESS_KEY_ID and _SECRET_ACCESS_KEY say how to reach it.",
        ),
    ],
    name: Annotated[
        str | None, typer.Argument(metavar="[BUCKET]", help="The bucket here, if its name differs.")
    ] = None,
    delete: Annotated[
        bool, switch("--delete", help="Delete mirrored versions that the source lacks.")
    ] = False,
    verify: Annotated[
        bool, switch("--verify", help="Read and compare every version on both sides.")
    ] = False,
    jobs: Annotated[int, typer.Option(metavar="N", help="Files at a time.")] = DEFAULT_JOBS,
    json: Json = False,
) -> None:
    """Copy buckets from S3 or MinIO, with history and configuration. Run it again to catch up."""
    if name is not None and source.lower() == "s3://":
        raise InvalidArgument("s3:// is every bucket, each under its own name: leave BUCKET out")
    with open_store(location) as store, stages() as progress:
        if name is None:
            done = store.mirror(source, delete=delete, verify=verify, jobs=jobs, progress=progress)
        else:
            bucket = store.create_bucket(name, exist_ok=True)
            one = bucket.mirror(source, delete=delete, verify=verify, jobs=jobs, progress=progress)
            done = {name: one}
    lines = [_summary(one, "" if name else each) for each, one in done.items()]
    if json:
        report(done[name] if name else done, "", json=True)
    else:
        for line in lines or ["the source has no bucket"]:
            report(None, line, json=False)
    if not all(one.ok for one in done.values()):
        raise typer.Exit(1)


def _summary(done: MirrorReport, bucket: str) -> str:
    """Warn of all that did not come, and give the summary."""
    folder, label = (f"{bucket}/", f"{bucket}: ") if bucket else ("", "")
    for key in done.kept:
        warn(f"{folder}{key}: kept, as it is newer here than in the source")
    for key, reasons in done.failed.items():
        for reason in reasons.splitlines():
            warn(f"{folder}{key}: {reason}")
    for part, reason in done.left_behind.items():
        warn(f"{label}{part} left behind: {reason}")
    counts = {
        "deleted": done.deleted,
        "verified": done.verified,
        "updated": done.updated,
        "failed": len(done.failed),
        "left behind": len(done.left_behind),
    }
    copied = f"{label}copied {counted(done.copied, 'version')}, {size_text(done.size)}"
    more = (f"{count:,} {what}" for what, count in counts.items() if count)
    return "; ".join([copied, f"{done.unchanged:,} unchanged", *more])
