import threading
import tracemalloc

import pytest

import holdall
from holdall.catalog import Write
from holdall.rules.buckets import buckets, configuration
from holdall.rules.schema import layout
from holdall.rules.schema.config import PolicyRecord
from holdall.rules.schema.records import Blob, BlobState
from tests.access.world import document, statement
from tests.support.stocked import BIG, blob_path, flip, found, overwrite, records, stock, view


def named(report):
    return [(problem.bucket, problem.key) for problem in report.problems if problem.kind == "file"]


def test_a_sound_store_is_clean_at_every_age_and_is_not_changed(store, docs, clock):
    for _ in range(4):
        before = records(store)
        report = store.check(deep=True, repair=True)
        assert (report.ok, report.problems, report.repaired, report.unknown_blobs) == (
            True,
            [],
            [],
            [],
        )
        assert records(store) == before
        clock.now += 6 * 86400
        assert store.check().ok
        store.sweep()


@pytest.mark.parametrize(
    ("damage", "deep", "fault"),
    [
        (lambda path: path.unlink(), False, "is missing"),
        (lambda path: path.write_bytes(BIG[:-1]), False, "is not 600000 bytes long"),
        (lambda path: path.write_bytes(BIG + b"!"), False, "is not 600000 bytes long"),
        (lambda path: flip(path, 300_000), True, "block 18 of blob"),
    ],
)
def test_every_file_that_shares_a_damaged_blob_is_named(store, docs, damage, deep, fault):
    damage(blob_path(store, "big"))
    report = store.check(deep=deep, repair=True)
    assert not report.ok
    assert named(report) == [("docs", "big"), ("docs", "big copy")]
    assert all(fault in problem.message for problem in report.problems)
    assert report.problems[0].version == docs.stat("big").version
    for key in ("big", "big copy"):
        docs.delete(key, all_versions=True)
    docs.bin.purge()
    store.sweep(now=True)
    assert store.check(deep=True).ok


@pytest.mark.parametrize("value", [None, b"sec0nd", b""])
def test_a_damaged_inline_body_is_named(store, docs, value):
    overwrite(store, layout.body(found(store, "note").content.body), value)
    assert named(store.check()) == [("docs", "note")]


def test_damage_in_the_bin_and_in_uploads_is_named(store, docs):
    for blob in store.context.blobs.list():
        if blob.size in (80_000, 30_000):
            store.context.blobs.delete(blob.name)
    binned, part = store.check().problems
    assert "'docs/binned'" in binned.message and "in the bin" in binned.message
    assert "part 1 of upload" in part.message and part.key == "unfinished"


def test_only_the_sha256_shows_two_bodies_swapped(store):
    bucket = store.create_bucket("docs")
    bucket.put("a", BIG)
    bucket.put("b", BIG[::-1])
    first, second = (layout.body(found(store, key).content.body) for key in "ab")
    values = store.context.catalog.read(lambda txn: {key: txn.get(key) for key in (first, second)})
    overwrite(store, first, values[second])
    overwrite(store, second, values[first])
    assert named(store.check(deep=True)) == [("docs", "a"), ("docs", "b")]


def is_derived(record):
    if record.startswith(layout.CONTENTS):
        return layout.section_of(record)[0] in b"adeiptv"
    return record.startswith((b"Atally", b"C", b"D", b"G", b"Kn", b"Ks", b"O", b"P", b"S"))


@pytest.mark.parametrize("value", [None, b"\xc1"], ids=["lost", "garbled"])
def test_each_derived_record_is_missed_and_rebuilt(value):
    with holdall.open("memory://", cleanup_interval=None) as store:
        stock(store)
        store.sweep(now=True)
        before, sound = view(store), records(store)
        # An entry of an schedule is all key, so its value cannot be wrong.
        derived = [key for key in sound if is_derived(key) and (sound[key] or value is None)]
        assert len(derived) > 20
        for record in derived:
            overwrite(store, record, value)
            damaged = records(store)
            assert not store.check().ok, record
            assert records(store) == damaged
            report = store.check(repair=True)
            assert report.repaired and report.ok, (record, report)
            assert view(store) == before
            for key in records(store).keys() | sound.keys():
                overwrite(store, key, sound.get(key))


def test_whatever_record_is_garbled_a_repair_settles_and_deletes_no_bytes():
    with holdall.open("memory://", cleanup_interval=None) as store:
        stock(store)
        store.sweep(now=True)
        sound, blobs = records(store), set(store.context.blobs.list())
        bodies = store.context.catalog.read(lambda txn: dict(txn.walk(b"\xfe", b"\xff")))
        for record, value in (sound | bodies).items():
            if record == layout.STORE or not value:
                continue
            overwrite(store, record, b"\xc1")
            assert not store.check().ok, record
            report = store.check(repair=True)
            assert {problem.kind for problem in report.problems} <= {"file"}, (record, report)
            assert set(store.context.blobs.list()) == blobs
            whole = dict.fromkeys(records(store)) | sound | bodies
            store.context.catalog.write(
                lambda txn, items: [txn.put(*i) for i in items], whole.items()
            )


def test_a_blob_in_use_that_is_marked_doomed_is_saved(store, docs):
    name = found(store, "big").pieces[0].blob
    overwrite(store, layout.blob(name), layout.encode(Blob(BlobState.DOOMED, 0, len(BIG))))
    overwrite(store, layout.due(layout.StoreTask.DOOMED_BLOB) + layout.time(0) + name.encode(), b"")
    assert store.check(repair=True).repaired
    store.sweep(now=True)
    assert docs.get("big") == BIG


def test_a_retired_body_that_the_schedule_lost_is_swept_after_a_repair(store, docs):
    [entry] = records(store, layout.due(layout.StoreTask.RETIRED_BODY))
    overwrite(store, entry, None)
    store.sweep(now=True)
    assert store.check(repair=True).repaired
    assert store.sweep(now=True).blobs == 1


def test_a_serial_number_that_fell_behind_is_raised(store, docs):
    overwrite(store, layout.SERIAL, layout.encode(1))
    assert store.check(repair=True).repaired
    for number in range(20):
        docs.put(f"new {number}", b"new")
    assert store.check(deep=True).ok


def test_the_bytes_of_a_lost_version_are_set_aside(store, docs):
    bucket = store.bucket("plain")
    bucket.put("lost", BIG)
    bucket.put("lost inline", b"precious")
    path = blob_path(store, "lost", "plain")
    for key in ("lost", "lost inline"):
        overwrite(store, layout.current(bucket.record.id, key), None)
    report = store.check(repair=True)
    assert report.ok and report.unknown_blobs == [path.name]
    store.sweep(now=True)
    assert path.read_bytes() == BIG
    assert b"precious" in records(store, layout.ASIDE).values()


def test_the_files_of_a_lost_bucket_come_back_under_a_new_name(store, docs):
    overwrite(store, layout.bucket("docs"), None)
    assert store.check(repair=True).ok
    [recovered] = store.buckets("recovered-")
    assert recovered.get("big") == BIG and len(recovered.versions("note")) == 2


def test_unknown_blobs_are_reported_and_kept(store, docs):
    stray = store.context.blobs.path("ab" * 16)
    stray.parent.mkdir(exist_ok=True)
    stray.write_bytes(b"whose?")
    (stray.parent / "notes.txt").write_text("not a blob")
    report = store.check(repair=True)
    assert report.ok and report.unknown_blobs == [stray.name] and stray.exists()


def test_a_damaged_database_file_is_a_finding(tmp_path):
    with holdall.open(tmp_path, create=True) as store:
        store.create_bucket("docs").put("a", BIG, storage="inline")
    with (tmp_path / "catalog.db").open("r+b") as file:
        file.seek(100 * 4096)
        file.write(b"\xff" * 40960)
    with holdall.open(tmp_path, read_only=True) as store:
        assert [problem.kind for problem in store.check().problems] == ["catalog"]
        with pytest.raises(holdall.ReadOnly):
            store.check(repair=True)


def test_no_false_alarm_while_files_come_and_go(store, docs):
    busy, stop = store.create_bucket("busy"), threading.Event()

    def churn():
        while not stop.is_set():
            for key in "abc":
                busy.put(key, BIG[:70_000], skip_identical=False)
            busy.delete("a")
            store.sweep(now=True)

    writer = threading.Thread(target=churn)
    writer.start()
    try:
        reports = [store.check(deep=bool(turn % 2)) for turn in range(30)]
    finally:
        stop.set()
        writer.join()
    assert [r for r in reports if r.problems or r.unknown_blobs] == []


@pytest.mark.parametrize("deep", [False, True])
def test_a_file_swept_in_the_middle_of_a_check_is_no_damage(store, deep):
    bucket = store.create_bucket("docs")
    bucket.put("a", b"examined first")
    bucket.put("b", BIG)

    def sweep_away(stage, done, total):
        if stage == "checking files" and done and bucket.delete("b"):
            store.sweep(now=True)

    report = store.check(deep=deep, progress=sweep_away)
    assert (report.versions, report.problems, report.unknown_blobs) == (2, [], [])


def test_bodies_are_not_held_in_memory(store):
    bucket = store.create_bucket("docs")
    for number in range(100):
        bucket.put(str(number), BIG, storage="inline")
    tracemalloc.start()
    try:
        assert store.check(deep=True).size == 100 * len(BIG)
        assert tracemalloc.get_traced_memory()[1] < 50 * len(BIG)
    finally:
        tracemalloc.stop()


def test_a_stored_deny_that_can_never_apply_is_reported(store, docs):
    policy = PolicyRecord(document(statement("Deny", resource=docs.name)), {})
    store.aio.executor.context.catalog.commit(
        Write(
            lambda txn: configuration.update(txn, buckets.named(txn, docs.name), policy=policy), ()
        )
    )
    [problem] = store.check().problems
    assert "must be set again: The Deny's actions apply to none" in problem.message
