"""What was stored in any format opens, whole, in this version."""

import asyncio
import json
from pathlib import Path
from typing import NamedTuple

import pytest

import holdall
from holdall.catalog import BULK
from holdall.rules import revocations
from holdall.rules.schema import layout
from holdall.rules.schema.records import FORMAT
from holdall.service.files import Files
from holdall.service.local import local_caller
from holdall.units import utc
from tests.format.sample import (
    DAY,
    FIRST_PASS,
    HERE,
    LONG,
    OPTIONS,
    REVOKED_ID,
    SHORTER,
    SSE_C,
    WRITTEN_AT,
    client_key,
    declare_team,
    describe,
    describe_fully,
    missing_kinds,
    open_at,
)
from tests.format.stores import ask, unpack

LATER = [f"{number} {kind}" for number in range(2, FORMAT + 1) for kind in OPTIONS]
later_formats = pytest.mark.parametrize("sample", LATER, indirect=True)


class Sample(NamedTuple):
    store: Path
    shown: dict
    long: bytes
    options: dict

    def open(self, now=WRITTEN_AT, place=None, **options):
        return open_at(place or self.store, now, **self.options, **options)

    @property
    def backup(self):
        return self.store.with_name("backup")


@pytest.fixture(params=["1 plain", *LATER])
def sample(request, tmp_path):
    number, kind = request.param.split()
    folder = unpack(tmp_path / "sample", f"{number}.zip")
    if number == "1":
        shown = with_typed_records(json.loads((HERE / "1.json").read_text()))
        return Sample(folder, {"store": shown}, LONG, {})
    shown = json.loads((folder / "shown.json").read_text())[kind]
    return Sample(folder / kind / "store", shown, SHORTER, OPTIONS[kind])


def with_typed_records(recorded):
    """What format 1 described as maps of text, in today's fields."""
    for bucket in recorded["buckets"].values():
        for file in bucket["versions"] + [entry["file"] for entry in bucket["bin"]]:
            assert file.pop("extras") == {}
            file["acl"] = None
        if documents := bucket["config"]:
            lifecycle = json.loads(documents.pop("lifecycle"))
            bucket["config"] = {"lifecycle": lifecycle, "unreadable": documents}
    return recorded


def assert_sound(store):
    """The policy in the sample of format 1 is in a shape that format 1 itself could not read."""
    unreadable = store.bucket("docs").record.config.unreadable
    assert list(unreadable) in ([], ["policy"])
    problems = store.check(deep=True).problems
    assert ["'policy' document" in one.message for one in problems] == [True] * len(unreadable)


def as_far_as(recorded, found):
    """`found`, without the fields that values have gained since `recorded`."""
    if isinstance(recorded, dict):
        return {name: as_far_as(value, found[name]) for name, value in recorded.items()}
    if isinstance(recorded, list):
        return [as_far_as(*pair) for pair in zip(recorded, found, strict=True)]
    return found


def assert_shows(store, recorded):
    found = describe_fully(store)
    assert found["buckets"].keys() == recorded["buckets"].keys()
    assert as_far_as(recorded, found) == recorded
    assert_sound(store)


def test_the_newest_sample_has_every_kind_of_record(tmp_path):
    keys = set()
    unpack(tmp_path / "more", f"{FORMAT}-more.zip")
    for catalog in unpack(tmp_path, f"{FORMAT}.zip").rglob("catalog.db"):
        keys.update(key for (key,) in ask(catalog.parent, "SELECT key FROM catalog"))
        keys.update(layout.body(body) for (body,) in ask(catalog.parent, "SELECT key FROM bulk"))
    assert missing_kinds(keys) == []
    for kind, name in (layout.MOVES, "MOVES"), (BULK, "BULK"), (b"Dr", "StoreTask.RETIRED_BODY"):
        assert missing_kinds({key for key in keys if not key.startswith(kind)}) == [name]


def test_everything_reads_as_it_was_written(sample):
    with sample.open() as store:
        assert_shows(store, sample.shown["store"])
        assert store.bucket("docs").get("copy", start=-38_000) == sample.long[-38_000:]
        assert store.access_keys.find_by_secret("sample-secret").name == "reader"


def test_unfinished_work_goes_on(sample):
    with sample.open(WRITTEN_AT + 60) as store:
        docs = store.bucket("docs")
        [upload] = docs.uploads()
        upload.append(b"done")
        assert docs.get(upload.complete().key) == b"begundone"
        assert docs.get("notes.txt", version=docs.bin.restore("notes.txt").version) == b"first"
        with pytest.raises(holdall.Protected):
            docs.delete("copy", all_versions=True)


def test_deferred_work_is_done_when_it_is_due(sample):
    for days in (100, 140, 150):
        with sample.open(WRITTEN_AT + days * DAY) as store:
            assert store.sweep().failed == 0
            assert_sound(store)
            left = [(bucket.name, one.key) for bucket in store.buckets() for one in bucket.list()]
            usage = store.usage()
    assert left == [("docs", "copy"), ("docs", "dir/日本語"), ("docs", "notes.txt")]
    assert usage == holdall.Usage(files=3, versions=3, size=2 * len(sample.long) + 6, bin_size=0)
    [blob] = sample.store.glob("blobs/*/*")
    assert blob.stat().st_size == len(sample.long) + (32 if sample.options else 0)  # Two tags.


@later_formats
def test_what_a_server_began_goes_on(sample):
    async def with_the_clients_key(store):
        files = Files(store, await local_caller(store, None), "more")
        async with (await files.open(SSE_C, customer=client_key())).reader as reader:
            return await reader.read()

    with sample.open() as store:
        guarded = store.bucket("guarded")
        [staged] = guarded.uploads()
        assert guarded.get(staged.complete().key) == b"approved"  # With no inspector.
        assert store.access_keys.find_by_secret("sample-root-secret").name == "root"
        store.bucket("busy").move_folder("a/", "")
        assert [file.key for file in store.bucket("busy").list()] == ["a/1", "a/2", "a/3"]
        store.sweep()
        assert not store.bucket("erased").exists("his/a")
        assert len(list(store.bucket("more").find(tags={"kind": "twin"}))) == 2
        if sample.options:
            assert asyncio.run(with_the_clients_key(store.aio)) == b"the client's own"


@later_formats
@pytest.mark.parametrize("instant", ["first", "newest"])
def test_each_instant_of_a_backup_reads_as_it_was(sample, instant):
    at = utc(FIRST_PASS) if instant == "first" else None
    with sample.open(place=sample.backup, at=at) as backup:
        assert_shows(backup, sample.shown[instant])


@later_formats
def test_a_backup_is_restored_and_takes_the_next_pass(sample, tmp_path):
    with sample.open(place=sample.backup, at=utc(FIRST_PASS)) as backup:
        backup.restore_to(tmp_path / "restored")
    with sample.open(FIRST_PASS, tmp_path / "restored") as restored:
        recorded = sample.shown["first"]["buckets"]
        assert as_far_as(recorded, describe(restored)["buckets"]) == recorded
    with sample.open(WRITTEN_AT + 60) as store:
        assert store.backup(sample.backup).copied_blobs == 0
    with sample.open(place=sample.backup) as backup:
        assert backup.bucket("more").get("late") == b"in no finished pass"
        assert_sound(backup)


@later_formats
def test_an_archive_is_imported(sample):
    with sample.open(place="memory://") as store:
        store.import_bucket(sample.store.with_name("docs.zip"), "docs")
        found = describe(store)["buckets"]["docs"]
    recorded = sample.shown["store"]["buckets"]["docs"]
    for part in "settings", "metadata", "lifecycle", "versions", "bytes":
        assert as_far_as(recorded[part], found[part]) == recorded[part]


@pytest.mark.parametrize("number", range(2, FORMAT + 1))
def test_a_repair_that_was_waiting_is_made(tmp_path, number):
    with open_at(unpack(tmp_path, f"{number}.zip") / "unrepaired", WRITTEN_AT) as store:
        assert not store.check().ok
        assert store.check(repair=True).ok
        assert store.bucket("docs").get("a") == b"new"


@pytest.mark.parametrize("number", range(2, FORMAT + 1))
def test_what_had_ended_stays_ended(tmp_path, number):
    with open_at(unpack(tmp_path / "store", f"{number}-more.zip"), WRITTEN_AT) as store:
        assert store.check().ok
        assert store.context.catalog.read(revocations.has, REVOKED_ID)
        assert store.create_bucket("gone", owner="tenant:1").record.reuses_name
        declare_team(store, tmp_path, None)
        [key] = declare_team(store, tmp_path, "second-secret")
        assert key.principal == "team:file1"
