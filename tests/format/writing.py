"""Writes the sample of the current format: `python -m tests.format.writing`, once, at its release.

The zip has a `plain` and an `encrypted` folder. Each has a `store`, its `backup` with two instants
and a pass that was cut off, and an archive `docs.zip`. The store `unrepaired` waits for a repair.
A second zip, `-more`, has a store with what ends old keys, tokens and links.
"""

import asyncio
import json
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

import holdall
from holdall import limits
from holdall.acl import EVERYONE, Acl, Entry, Permission
from holdall.ciphers import parse_keys
from holdall.lifecycle import LifecycleRule
from holdall.rules.backups import passes
from holdall.rules.buckets import configuration
from holdall.rules.buckets.buckets import BucketRef
from holdall.rules.encryption import ring
from holdall.rules.encryption.vault import Sse
from holdall.rules.erasure import steps
from holdall.rules.journal import bookmarks, feed, index, log
from holdall.rules.objects import folders, imports
from holdall.rules.schema import layout
from holdall.rules.schema.config import CorsRule, PolicyRecord
from holdall.rules.schema.journal import HEAD, TAIL, Head, Tail
from holdall.rules.schema.records import FORMAT, LinkLimits, TusFields
from holdall.rules.schema.webhooks import STATE, DeliveryState
from holdall.rules.storage import blobs, leases, scrubs
from holdall.service.files import Files
from holdall.service.local import local_caller
from tests.format.sample import (
    DAY,
    FIRST_PASS,
    HERE,
    OPTIONS,
    REVOKED_ID,
    SHORTER,
    SSE_C,
    WRITTEN_AT,
    client_key,
    declare_team,
    describe_fully,
    open_at,
)
from tests.support.backups import Interrupted
from tests.support.encrypted import KEY, NEW_KEY
from tests.support.stocked import flip_record, overwrite


def write(folder, kind):
    """Returns what the store shows, and what its backup does at each instant."""
    place, backup, shown = folder / "store", folder / "backup", {}
    open_at(place, FIRST_PASS, create=True).close()
    first_key = {"encryption_key": KEY} if kind == "encrypted" else {}
    with open_at(place, FIRST_PASS, inspector=lambda _: None, **first_key) as store:
        store.context.catalog.write(_start_the_journal_late)
        if first_key:
            store.encryption.enable()
        _erased(store)
        _files(store)
        if first_key:  # The rotation stays unfinished.
            vault = store.context.vault
            store.context.catalog.write(ring.rotate, vault, vault.add(*parse_keys(NEW_KEY, "key")))
        _access(store)
        _more_files(store)
        asyncio.run(_from_a_server(store.aio, kind))
        store.backup(backup)
        shown["first"] = describe_fully(store)
    with open_at(place, WRITTEN_AT, **OPTIONS[kind]) as store:
        store.bucket("more").put("0", b"replaced after the first pass")
        store.bucket("more").delete("blob")
        store.bucket("docs").export(folder / "docs.zip")
        _leftovers(store)
        _unfinished_work(store, folder)
        store.backup(backup)
        shown["newest"] = describe_fully(store)
        store.bucket("more").put("late", b"in no finished pass", storage="blob")
        _cut_a_pass_off(store, backup)
        shown["store"] = describe_fully(store)
    return shown


def write_unrepaired(folder):
    with open_at(folder, WRITTEN_AT, create=True) as store:
        docs = store.create_bucket("docs")
        docs.put("a", b"its record was damaged")
        flip_record(store, layout.current(docs.record.id, "a"))
        docs.put("a", b"new")


def write_ended(folder):
    with open_at(folder, WRITTEN_AT, create=True) as store:
        store.delete_bucket(store.create_bucket("gone"))
        store.access_keys.delete(REVOKED_ID)
        for secret in ("first-secret", None, "second-secret"):
            declare_team(store, folder.parent, secret)


def _start_the_journal_late(txn):
    """As if it had been trimmed just before the end of the first span of its index."""
    position, tag = index.SPAN - 20, log.head(txn).tag
    HEAD.put(txn, layout.JOURNAL_HEAD, Head(position, tag))
    TAIL.put(txn, layout.JOURNAL_TAIL, Tail(position, tag))


def _ref(bucket):
    return BucketRef(bucket.name, bucket.record.id)


def _erased(store):
    erased = store.create_bucket("erased", ttl="90d")
    for key in "hers/a", "incoming":
        erased.put(key, key.encode())
    erased.move("incoming", "hers/b")
    erased.delete("hers/b")
    erased.erase("hers/")


def _files(store):
    docs = store.create_bucket(
        "docs",
        metadata={"team": "é"},
        versioning=True,
        max_versions=5,
        keep_deleted_for="30d",
        max_size="1GB",
    )
    first = docs.put("notes.txt", b"first")
    docs.put("notes.txt", b"second", metadata={"a": "1"}, headers={"Cache-Control": "no-cache"})
    docs.put("dir/日本語", SHORTER, tags={"kind": "long"}, retention="365d")
    docs.copy("dir/日本語", "copy", legal_hold=True)
    docs.put("brief", b"", expires="1d")
    docs.put("hidden", b"under a marker")
    docs.delete("hidden")
    docs.delete("notes.txt", version=first.version)
    docs.start_upload("unfinished", size=9).append(b"begun")
    docs.set_lifecycle([LifecycleRule(id="old", prefix="hidden", old_version_days=7)])

    plain = store.create_bucket("plain", ttl="90d", allowed_types=["text/*"], public=True)
    plain.put("null.txt", b"replaced", storage="blob")
    plain.put("null.txt", b"a null version", checksum=lambda: holdall.Checksum("CRC32", "AAAAAA=="))
    upload = plain.start_upload("parts.txt")
    parts = [upload.put_part(number, b"part %d " % number) for number in (1, 3)]
    upload.complete_parts([(part.number, part.etag) for part in parts])


def _access(store):
    store.access_keys.create("root", admin=True, id="root", secret="sample-root-secret")
    store.access_keys.create(
        "reader", grants=["docs/dir/:read"], id="reader", secret="sample-secret", expires="365d"
    )
    store.access_keys.rotate("root", secret="sample-later-secret", overlap="365d")
    store.webhooks.create("hook", "http://127.0.0.1:9/hook", bucket="docs", paused=True)
    state = DeliveryState(failures=1, last_error="refused", last_error_at=FIRST_PASS)
    overwrite(store, layout.delivery_state("hook"), STATE.encode(state))
    statement = {"Effect": "Deny", "Principal": "*", "Action": "s3:DeleteObject"}
    policy = {"Statement": [statement | {"Resource": "arn:aws:s3:::docs/*"}]}
    docs = _ref(store.bucket("docs"))
    stored = PolicyRecord(json.dumps(policy))
    store.context.catalog.write(configuration.set_policy, docs, stored, False)


def _more_files(store):
    more = store.create_bucket("more", ttl="90d", dedupe=True, index=["tags.kind", "modified"])
    for key in "0", "1", "moving":
        more.put(key, b"shared", tags={"kind": "twin"})
    more.put("blob", b"only the first pass has it", storage="blob")
    more.move("moving", "moved")
    upload = more.start_upload("paged")
    for number in range(limits.PIECES_PER_PAGE + 1):
        upload.append(b"%d " % number)
    upload.complete()
    catalog = store.context.catalog
    catalog.write(configuration.set_cors, _ref(more), (CorsRule(("*",), ("GET",)),))
    acl = Acl(store.access_keys.get("root").principal, (Entry(EVERYONE, Permission.READ),))
    catalog.write(configuration.set_acl, _ref(more), acl)

    long = store.create_bucket("long", ttl="90d", versioning=True, max_versions=18)
    for number in range(19):
        long.put("history", b"%d" % number)
    store.create_bucket("guarded", ttl="90d", inspect=True).stage("staged", b"approved")


async def _from_a_server(store, kind):
    files = Files(store, await local_caller(store, None), "more")
    bucket_id = (await store.bucket("more")).record.id
    link = LinkLimits(b"link-id!", bucket_id, WRITTEN_AT + DAY, 100, ("text/*",), once=True)
    await (await files.start_put("linked.txt", link=link)).finish(b"by an upload link")
    await files.start_upload("tus", size=3, tus=TusFields("key dHVz", {"if-none-match": "*"}))
    if kind == "encrypted":
        await (await files.start_put(SSE_C, sse=Sse(client_key()))).finish(b"the client's own")


def _leftovers(store):
    """What crashes and unfinished sweeps leave."""
    catalog = store.context.catalog
    catalog.write(blobs.register, "0" * 32, 3600)
    catalog.write(blobs.abandon, "0" * 32)
    overwrite(store, layout.current(store.bucket("plain").record.id, "damaged"), b"?")
    store.check(repair=True)
    store.sweep()
    catalog.write(blobs.register, "1" * 32, 3600)
    catalog.write(blobs.register, "2" * 32, 3600)
    catalog.write(blobs.abandon, "2" * 32)
    catalog.write(leases.take, "sample")
    catalog.write(scrubs.claim, scrubs.OWN, "a server that has stopped", DAY)
    cursors = [change.cursor for change in store.changes()]
    catalog.write(bookmarks.save, cursors[0], feed.Filter(actor="nobody"), cursors[-1])
    gone = store.create_bucket("gone")
    gone.put("a", b"in a deleted bucket", storage="blob")
    store.delete_bucket("gone", force=True)
    catalog.write(imports.begin, gone.record, 3600)


def _unfinished_work(store, folder):
    catalog, busy = store.context.catalog, store.create_bucket("busy", ttl="90d")
    for key in "a/a/1", "a/a/2", "a/a/3":
        busy.put(key, key.encode())
    busy.export(folder / "busy.zip")
    job = folders.Transfer(_ref(busy), "a/", _ref(busy), "", move=True, replace=False)
    with patch.multiple(limits, PAGE=1, INDEX_STEP=1, BATCH_OPERATIONS=1):
        catalog.write(folders.step, job, folders.Position(0))
        busy.configure(index=["content_type"])
        busy.set_lifecycle([LifecycleRule(id="old", expire_days=400)])
        announce = imports.announce
        with patch.object(imports, "announce", lambda *given: announce(*given) and False):
            store.import_bucket(folder / "busy.zip", "imported")
    (folder / "busy.zip").unlink()
    store.bucket("erased").put("his/a", b"its erasure has only begun")
    catalog.write(steps.begin, "erased", None, "his/")


def _cut_a_pass_off(store, backup):
    def write(txn, *given):
        txn.put(layout.barred("3" * 32), b"")
        really_write(txn, *given)

    really_write = passes.write
    with (
        patch("holdall.maintenance.backup.passes.BATCH_BYTES", 1),
        patch.object(passes, "write", write),
        patch.object(passes, "publish", side_effect=Interrupted),
        suppress(Interrupted),
    ):
        store.backup(backup)


def pack(folder, name):
    with zipfile.ZipFile(HERE / name, "x", zipfile.ZIP_DEFLATED) as archive:
        for path in sorted(folder.rglob("*")):
            if path.is_file() and path.suffix not in (".reserve", ".lock", ".stamp"):
                archive.write(path, path.relative_to(folder))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        shown = {kind: write(Path(scratch, kind), kind) for kind in OPTIONS}
        write_unrepaired(Path(scratch, "unrepaired"))
        Path(scratch, "shown.json").write_text(json.dumps(shown))
        pack(Path(scratch), f"{FORMAT}.zip")
    with tempfile.TemporaryDirectory() as scratch:
        write_ended(Path(scratch, "ended"))
        pack(Path(scratch, "ended"), f"{FORMAT}-more.zip")
