"""Comparing both sides: what the source has changed in place or deleted, and `verify`."""

import hashlib
from collections.abc import Iterable, Iterator

import apsw
from msgspec.structs import replace

from holdall.bodies.reader import BodyReader
from holdall.errors import Corrupt
from holdall.maintenance.jobs import Stage
from holdall.maintenance.mirror.errors import Refused
from holdall.maintenance.mirror.job import NULL, Job
from holdall.maintenance.mirror.listing import Listed
from holdall.maintenance.mirror.objects import Description, RemoteObject
from holdall.rules.objects import mirrors, reads
from holdall.rules.objects.reads import Found
from holdall.rules.schema.records import Origin, Version
from holdall.runtime import BlockingExecutor, run


class Seen:
    """The versions that a listing named. There may be millions, so they are in a temporary file."""

    def __init__(self) -> None:
        self._db = apsw.Connection("")
        self._db.execute("CREATE TABLE seen (name BLOB PRIMARY KEY) WITHOUT ROWID; BEGIN")

    def add(self, key: str, versions: Iterable[str]) -> None:
        rows = [(_name(key, version),) for version in versions]
        self._db.executemany("INSERT OR IGNORE INTO seen VALUES (?)", rows)

    def has(self, key: str, version: str) -> bool:
        rows = self._db.execute("SELECT 1 FROM seen WHERE name = ?", (_name(key, version),))
        return bool(rows.fetchall())

    def close(self) -> None:
        self._db.close()


def _name(key: str, version: str) -> bytes:
    """A hash, so that no name is left on a disk that erasure does not reach."""
    return hashlib.blake2b(f"{key}\0{version}".encode(), digest_size=16).digest()


def unlisted(job: Job, seen: Seen) -> Iterator[tuple[str, list[tuple[str, Origin]]]]:
    """By key, the versions that came from this source and are not in its listing, oldest first."""
    catalog, after = job.context.catalog, ""
    while keys := catalog.read(mirrors.keys_after, job.ref, after):
        for key, ours in zip(keys, catalog.read(mirrors.histories, job.ref, keys), strict=True):
            place = job.source.place(key)
            gone = [
                (version.id, origin)
                for version in reversed(ours)
                if (origin := mirrors.origin_of(version))
                and origin.place == place
                and not seen.has(key, origin.version)
            ]
            if gone:
                yield key, gone
        after = keys[-1]


def settle_unlisted(job: Job, item: tuple[str, list[tuple[str, Origin]]]) -> None:
    key, gone = item
    for version_id, origin in gone:
        with job.naming_failure(key, origin.version):
            if not _is_gone(job, key, origin):
                job.fail(key, origin.version, "the source has it, but did not list it: run again")
            elif not job.options.delete:
                job.fail(key, origin.version, "the source has deleted it: mirror with --delete")
            elif job.write(mirrors.remove, key, version_id):
                with job.mutex:
                    job.report.deleted += 1


def _is_gone(job: Job, key: str, origin: Origin) -> bool:
    """A listing can miss an object, as when a disk is offline, so the source is asked again."""
    named = {"VersionId": origin.version} if job.versioned or origin.version != NULL else {}
    try:
        job.source.call("head_object", Key=job.source.prefix + key, **named)
    except Refused as error:
        if error.http_status not in (404, 405):  # S3 answers 405 for a delete marker.
            raise
        return error.http_status == 404
    return False


def refresh(job: Job, listed: Listed, ours: Version) -> None:
    """Ask for what a listing does not show, such as a hold that was placed after the last run."""
    with job.naming_failure(listed.key, listed.version):
        remote = RemoteObject(job, listed)
        theirs, parts, losses = remote.changeable()
        wanted = replace(theirs, id=ours.id), parts, job.releasable
        new, left = mirrors.amended(ours, *wanted, job.context.options.clock())
        if new != ours:
            remote.require_not_replaced()
            new, left = job.write(mirrors.amend, listed.key, *wanted)
            with job.mutex:
                job.report.updated += mirrors.digests(new) != mirrors.digests(ours)
            if losses:
                job.fail(listed.key, listed.version, f"it lacks {' and '.join(losses)}")
        if left:
            reason = (
                f"the source has changed its {' and '.join(left)}: do the same here. A mirror "
                "keeps what was changed here, and releases protection only with --delete"
            )
            job.fail(listed.key, listed.version, reason)


def verify(job: Job, stage: Stage, item: tuple[Listed, Version]) -> None:
    """Read one version on both sides."""
    listed, ours = item
    with job.naming_failure(listed.key, listed.version):
        theirs = hashlib.sha256()
        with RemoteObject(job, listed).open() as (described, parts):
            for part in parts:
                for chunk in part.chunks:
                    theirs.update(chunk)
                    stage.advance(len(chunk))
        found = job.context.catalog.read(reads.fetch, job.ref, listed.key, ours.id, None)
        differences = _differences(job, listed, described, found.version)
        try:
            if run(_sha256(job, found)) != theirs.digest():
                differences.append("bytes")
        except Corrupt as error:
            differences.append(f"bytes ({error})")
        if differences:
            job.fail(listed.key, listed.version, f"it differs in its {', '.join(differences)}")
        elif described.losses:
            job.fail(listed.key, listed.version, f"it lacks {' and '.join(described.losses)}")
        with job.mutex:
            job.report.verified += 1


def _differences(job: Job, listed: Listed, described: Description, ours: Version) -> list[str]:
    here, there, content = ours.attributes, described.version.attributes, ours.content
    assert content is not None
    set_here, set_there = mirrors.digests(ours), mirrors.digests(described.version)
    # Without object lock there, the default retention here is meant to apply.
    parts = [p for p in job.changeable if job.locked or p != mirrors.RETENTION or p in set_there]
    same = {
        "id": listed.version in (NULL, ours.id),
        "time": ours.modified == listed.modified,
        "ETag": described.etag in (None, content.etag),
        "checksum": content.checksum == described.checksum,
        "content type": here.content_type == there.content_type,
        "metadata": here.metadata == there.metadata,
        "headers": here.headers == there.headers,
        "storage class": here.storage_class == there.storage_class,
        "encryption": content.envelope is not None or not described.sse.required,
        **{part: set_here.get(part) == set_there.get(part) for part in parts},
    }
    return [name for name, is_same in same.items() if not is_same]


async def _sha256(job: Job, found: Found) -> bytes:
    digest = hashlib.sha256()
    async with BodyReader(BlockingExecutor(job.context), found, own_only=True) as reader:
        async for chunk in reader.chunks():
            digest.update(chunk)
    return digest.digest()
