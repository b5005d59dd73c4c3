"""What the samples hold, and how a store looks to its users. `writing` makes a format's sample."""

import hashlib
from pathlib import Path

import msgspec

import holdall
from holdall.ciphers import WrappingKey
from holdall.rules.schema import layout
from holdall.server.config import load
from tests.support.encrypted import NEW_KEY

HERE = Path(__file__).parent
WRITTEN_AT = 1_800_000_000.0
FIRST_PASS = WRITTEN_AT - 60
DAY = 86400
LONG = b"A body that spans two blocks. " * 10_000
SHORTER = LONG[:66_000]
"""In its place from format 2 on, since encrypted bytes do not compress."""
OPTIONS = {"plain": {}, "encrypted": {"encryption_key": NEW_KEY}}
REVOKED_ID = "HT" + "0" * 18
SSE_C = "with a client's key"


def client_key():
    return WrappingKey(b"c" * 32)


def open_at(folder, now, **options):
    return holdall.open(folder, clock=lambda: now, cleanup_interval=None, **options)


def missing_kinds(keys):
    """Each constant of the layout is the start of a key, or a section of a bucket's records."""
    sections = {b"F" + key[9:11] for key in keys if key.startswith(layout.CONTENTS)}
    starts = {*keys, *sections}
    kinds = {name: value for name, value in vars(layout).items() if type(value) is bytes}
    for name, value in kinds.items():
        if value.islower() or name == "IMPORTING":
            kinds[name] = b"F" + value
    kinds |= {str(task): layout.due(task) for task in layout.StoreTask}
    kinds |= {str(task): b"F" + layout.BUCKET_TASKS + task for task in layout.BucketTask}
    return [
        name
        for name, kind in kinds.items()
        if not name.startswith("_") and not any(start.startswith(kind) for start in starts)
    ]


def describe(store):
    """All that a store holds, as JSON would keep it."""
    return msgspec.json.decode(
        msgspec.json.encode(
            {
                "usage": store.usage(),
                "keys": store.access_keys.list(),
                "buckets": {bucket.name: _describe_bucket(bucket) for bucket in store.buckets()},
            }
        )
    )


def describe_fully(store):
    """With what format 1 did not have."""
    more = {"changes": list(store.changes()), "webhooks": store.webhooks.list()}
    return describe(store) | msgspec.json.decode(msgspec.json.encode(more))


def _describe_bucket(bucket):
    versions = bucket.version_page().items
    return {
        "settings": bucket.settings(),
        "metadata": bucket.metadata(),
        "config": bucket.record.config,
        "lifecycle": bucket.lifecycle(),
        "usage": bucket.usage(),
        "versions": versions,
        "bytes": {
            one.version: hashlib.sha256(bucket.get(one.key, version=one.version)).hexdigest()
            for one in versions
            if not one.deleted and one.key != SSE_C
        },
        "bin": list(bucket.bin.list()),
        "uploads": {upload.id: [upload.key, upload.parts()] for upload in bucket.uploads()},
    }


def declare_team(store, folder, secret):
    """The keys of a config file that has `team` with this secret, or with none has no key."""
    (file := folder / "holdall.yaml").write_text(
        f"keys: {{team: {{secret: {secret}}}}}" * bool(secret)
    )
    return load({}, {}, file).declare(store)
