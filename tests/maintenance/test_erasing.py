"""Erasure, judged by searching every file of the store. All that must go has SECRET in it."""

import itertools
import random
from contextlib import nullcontext, suppress

import pytest

import holdall
from holdall import limits
from holdall.catalog import Txn
from holdall.rules.erasure import erasures, steps
from holdall.rules.objects import folders
from holdall.rules.schema import layout
from holdall.rules.schema.erasure import Stage
from holdall.rules.storage import leases, scrubs
from tests.support.backups import pass_later
from tests.support.library import DAY, LARGE, blob_names
from tests.support.stocked import flip_record, records, view
from tests.support.traces import traces

SECRET = rb"SECRET.{0,12}"
HERS = "users/SECRET/"
BLOB = b"SECRET blob " * 6000
RULE = holdall.LifecycleRule(id="old", expire_days=400)


def scatter(store, files=3):
    """Her files, among those of others, in every kind of record that can hold a name."""
    docs = store.create_bucket(
        "docs",
        versioning=True,
        keep_deleted_for="7d",
        dedupe=True,
        index=["metadata.mail", "modified"],
    )
    other = store.create_bucket("other", versioning=True, keep_deleted_for="7d")
    docs.set_lifecycle([RULE])
    chance = random.Random(0)
    with docs.batch() as batch:
        for number in chance.sample(range(files), files):
            size = chance.choice([1, 9, 60, 700])
            about = {"metadata": {"mail": "SECRET@example.com"}, "tags": {"of": "SECRET"}}
            batch.put(f"{HERS}{number}", b"SECRET body " * size, expires="9d", **about)
            batch.put(f"users/{chance.choice('AZ')}/{number}", b"other body " * size)
    docs.put(f"{HERS}0", BLOB)
    docs.delete(f"{HERS}1")
    docs.delete(f"{HERS}binned", version=docs.put(f"{HERS}binned", BLOB + b"1").version)
    docs.delete(f"{HERS}purged", version=docs.put(f"{HERS}purged", BLOB + b"2").version)
    docs.bin.purge(f"{HERS}purged")
    docs.start_upload(f"{HERS}unfinished").append(BLOB)
    upload = docs.start_upload(f"{HERS}completed", metadata={"mail": "SECRET"})
    upload.append(BLOB)
    upload.complete()
    docs.put(f"{HERS}shared", LARGE)
    for key in "current", "old", "binned":
        copied = docs.copy(f"{HERS}shared", key, bucket=other)
    other.put("old", b"newer")
    other.delete("binned", version=copied.version)
    docs.put(f"{HERS}leaving", b"left")
    docs.move(f"{HERS}leaving", "left")
    return docs


def in_records(store):
    return [key for key, value in records(store).items() if b"SECRET" in key + value]


def others(docs):
    return [(info, docs.get(info.key)) for info in docs.list() if not info.key.startswith(HERS)]


def erased_changes(store):
    return [change for change in store.changes() if change.kind == "erased"]


@pytest.fixture
def small_steps(monkeypatch):
    """Each transaction stops at its first chance."""
    monkeypatch.setattr(steps, "monotonic", itertools.count().__next__)


def test_no_file_of_the_store_has_a_trace(store, tmp_path, caplog):
    docs = scatter(store, files=1500)
    before = others(docs)
    assert traces(tmp_path, SECRET)
    with caplog.at_level("DEBUG", "holdall"):
        report = docs.erase(HERS)
    assert report == holdall.EraseReport(1504, uploads=1, copies=3, bucket_exists=True, found=True)
    assert not traces(tmp_path, SECRET)
    assert "SECRET" not in caplog.text
    assert others(docs) == before
    copy = store.bucket("other")
    assert (copy.get("current"), copy.stat("current").copied_from) == (LARGE, None)
    assert [(one.bucket, one.key) for one in erased_changes(store)] == [("docs", None)]
    assert store.check(deep=True).ok


@pytest.mark.parametrize("swept", [False, True])
@pytest.mark.parametrize("by", ["handle", "name"])
def test_a_deleted_bucket_leaves_not_even_its_name(store, tmp_path, swept, by):
    bucket = store.create_bucket("customer-42", metadata={"contact": "SECRET@example.com"})
    other = store.create_bucket("other")
    for first in range(0, 200, 20):
        with bucket.batch() as batch:
            for number in range(first, first + 20):
                mail = {"mail": "SECRET@example.com"}
                batch.put(f"SECRET-{number}.txt", b"SECRET body " * number, metadata=mail)
        other.put(str(first), b"stays")
    bucket.put("SECRET.bin", BLOB)
    bucket.erase("SECRET-0")
    store.delete_bucket(bucket, force=True)
    if swept:
        store.sweep()
    report = bucket.erase("") if by == "handle" else store.erase("customer-42")
    assert (report.versions, report.bucket_exists) == (0 if swept else 200, False)
    assert not traces(tmp_path, SECRET + b"|customer-42")
    assert [one.bucket for one in erased_changes(store)] == [None, None]
    assert other.usage().files == 10
    assert store.check(deep=True).ok


@pytest.mark.parametrize("prefix", ["", HERS])
def test_a_mistyped_bucket_is_an_error_each_time_and_a_repeat_is_none(store, prefix):
    store.create_bucket("docs").put(f"{HERS}a", b"")
    store.delete_bucket("docs", force=True)
    store.sweep()
    for is_first in True, False:
        with pytest.raises(holdall.BucketNotFound, match="nothing was erased"):
            store.erase("dosc", prefix)
        assert store.erase("docs", prefix).found == is_first


def test_the_report_says_if_a_prefix_matched_nothing(store):
    docs = store.create_bucket("docs")
    docs.put(f"{HERS}a", b"")
    docs.delete(f"{HERS}a")
    assert [docs.erase(prefix).found for prefix in ("typo/", HERS)] == [False, True]


def test_a_bucket_that_only_a_history_remembers_goes_from_it(store, clock, tmp_path):
    store.create_bucket("docs").put(f"{HERS}a", b"SECRET")
    pass_later(store, tmp_path / "backup", clock, keep="30d")
    store.delete_bucket("docs", force=True)
    store.sweep()
    pass_later(store, tmp_path / "backup", clock, 8 * DAY)
    store.sweep()
    with pytest.raises(holdall.BucketNotFound, match="each backup still drops them"):
        store.erase("docs", HERS)
    pass_later(store, tmp_path / "backup", clock)
    assert not traces(tmp_path, SECRET)


def test_a_handle_never_erases_a_later_bucket_of_its_name(store):
    old = store.create_bucket("docs")
    store.delete_bucket(old)
    store.create_bucket("docs").put("a", b"")
    with pytest.raises(holdall.BucketNotFound):
        old.erase("")
    assert store.bucket("docs").exists("a")


@pytest.mark.parametrize("kind", ["memory", "share", "postgres+directory", "s3"])
def test_every_back_end_loses_the_records_and_the_blobs(new_place, kind):
    with new_place(kind).open(cleanup_interval=None) as store:
        docs = scatter(store)
        store.sweep()
        docs.erase(HERS)
        assert not in_records(store)
        assert len(blob_names(store)) == 1
        assert store.check(deep=True).ok


@pytest.mark.parametrize("protection", [{"retention": "1d"}, {"legal_hold": True}])
def test_a_protected_version_refuses_it_before_anything_changes(store, protection):
    docs = scatter(store)
    docs.put(f"{HERS}z", b"protected", **protection)
    docs.put(f"{HERS}z", b"on top of it")
    before = records(store)
    with pytest.raises(holdall.Protected, match=f"{HERS}z"):
        docs.erase(HERS)
    assert records(store) == before
    assert docs.erase(f"{HERS}0").versions == 2


def test_one_found_late_in_a_long_search_calls_it_off(store, small_steps):
    docs = scatter(store)
    docs.put(f"{HERS}z", b"protected", retention="1d")
    for number in range(3):
        docs.put(f"held/{number}", b"", legal_hold=True)
    before = view(store)
    with pytest.raises(holdall.Protected, match=f"{HERS}z"):
        docs.erase(HERS)
    assert view(store) == before
    docs.put(f"{HERS}new", b"")
    assert store.check().ok


def test_a_read_only_bucket_refuses_it(store):
    docs = scatter(store)
    docs.configure(read_only=True)
    with pytest.raises(holdall.ReadOnly):
        docs.erase(HERS)


def test_it_is_sound_after_every_step_and_others_cannot_slip_past_it(store, small_steps):
    docs, other, catalog = scatter(store), store.bucket("other"), store.context.catalog
    job, name = catalog.write(steps.begin, "docs", None, HERS), "current"
    for turn in itertools.count():
        if catalog.read(erasures.find, job.serial).stage is Stage.BYTES:
            break
        with pytest.raises(holdall.Conflict, match="being erased"):
            docs.put(f"{HERS}late", b"")
        name = other.move(name, f"a{999 - turn}").key  # To where it has already looked.
        with suppress(holdall.FileNotFound):
            assert docs.get(f"{HERS}0") == BLOB  # Never the version below.
        assert store.check().ok
        catalog.write(steps.step, job.serial)
    assert turn > 30
    assert not in_records(store)
    docs.put(f"{HERS}late", b"")


@pytest.mark.parametrize("finisher", ["sweep", "erase"])
def test_one_that_was_cut_off_is_finished_by_the_sweep_or_by_repeating_it(
    store, tmp_path, small_steps, finisher
):
    docs, catalog = scatter(store), store.context.catalog
    job = catalog.write(steps.begin, "docs", None, HERS)
    for _ in range(4):
        catalog.write(steps.step, job.serial)
    assert store.sweep() if finisher == "sweep" else docs.erase(HERS).versions == 7
    assert not traces(tmp_path, SECRET)
    assert len(erased_changes(store)) == 1


def test_the_name_of_a_deleted_bucket_is_not_free_until_its_erasure_ends(store):
    store.context.catalog.write(steps.begin, "docs", None, "")
    with pytest.raises(holdall.Conflict, match="being erased"):
        store.create_bucket("docs")
    store.sweep()
    store.create_bucket("docs")


def test_its_readers_are_cut_off_and_those_of_other_deleted_files_finish(store):
    docs = store.create_bucket("docs")
    docs.put(HERS, BLOB)
    docs.put("other", LARGE)
    with docs.open(HERS) as hers, docs.open("other") as other:
        docs.clear("")
        docs.erase(HERS)
        assert other.read() == LARGE
        with pytest.raises(holdall.Unavailable):
            hers.read()


@pytest.mark.parametrize("obstacle", ["lease", "snapshot"])
def test_it_says_so_if_a_backup_is_in_the_way_and_the_sweep_finishes(tmp_path, obstacle):
    with holdall.open(tmp_path, create=True, cleanup_interval=None) as store:
        scatter(store)
    with holdall.open(tmp_path, cleanup_interval=None, write_timeout=3) as store:
        catalog = store.context.catalog
        if obstacle == "lease":
            catalog.write(leases.take, "backup")
        reading = catalog.reading() if obstacle == "snapshot" else nullcontext()
        with reading, pytest.raises(holdall.Unavailable, match="the sweep will finish"):
            store.erase("docs", HERS)
        catalog.write(leases.release, "backup")
        store.sweep()
        assert not traces(tmp_path, SECRET)


def test_its_record_tells_what_it_covered_after_the_journal_has_moved_on(store, clock):
    scatter(store).erase(HERS)
    store.erase("other", "x")
    clock.now += 30 * DAY
    store.sweep()
    assert not erased_changes(store)
    first, second = store.context.catalog.read(lambda txn: list(erasures.after(txn, 0)))
    assert first.covers("docs", HERS) and first.covers("docs", f"{HERS}a")
    assert not any(first.covers(*name) for name in [("docs", HERS[:-1]), ("other", HERS)])
    assert store.context.catalog.read(lambda txn: [*erasures.after(txn, first.serial)]) == [second]


@pytest.mark.parametrize("key", ["2", "0"])
def test_a_damaged_file_waits_for_a_repair_and_what_that_sets_aside_goes(store, tmp_path, key):
    docs = scatter(store)
    docs.put("damaged too", b"")
    for one in HERS + key, "damaged too":
        flip_record(store, layout.current(docs.record.id, one))
    with pytest.raises(holdall.Corrupt, match="--repair"):
        docs.erase(HERS)
    store.check(repair=True)
    docs.erase(HERS)
    assert not traces(tmp_path, SECRET)
    assert any(b"damaged too" in place for place in records(store, layout.ASIDE))
    assert store.check().ok


@pytest.mark.parametrize("body", [b"SECRET body", BLOB], ids=["inline", "blob"])
@pytest.mark.parametrize("gone", ["replaced", "deleted", "with its bucket"])
def test_so_does_a_damaged_file_that_has_gone_since(store, tmp_path, gone, body):
    docs = store.create_bucket("docs", index=["modified"])
    docs.put(HERS, body)
    flip_record(store, layout.current(docs.record.id, HERS))
    if gone == "with its bucket":
        store.delete_bucket(docs, force=True)
    else:
        docs.put(HERS, b"new") if gone == "replaced" else docs.delete(HERS)
    with pytest.raises(holdall.Corrupt, match="--repair"):
        store.erase("docs", HERS)
    store.check(repair=True)
    store.erase("docs", HERS)
    assert not traces(tmp_path, SECRET)
    assert store.check().ok


def test_a_background_check_that_stands_at_an_erased_file_forgets_the_name(store):
    docs, catalog = scatter(store), store.context.catalog
    lease = scrubs.OWN, "a server that has stopped"
    catalog.write(scrubs.claim, *lease, DAY)
    catalog.write(scrubs.advance, *lease, layout.current(docs.record.id, f"{HERS}0"), 0, 0)
    docs.erase(HERS)
    assert not in_records(store)


@pytest.mark.parametrize("protection", [{"retention": "1d"}, {"legal_hold": True}])
def test_a_protected_version_that_the_index_has_lost_outlasts_its_bucket(store, protection):
    docs = store.create_bucket("docs", versioning=True)
    version = docs.put("held", BLOB, **protection).version
    docs.put("held", b"on top of it")
    [entry] = records(store, layout.inside(docs.record.id, layout.PROTECTED))
    store.context.catalog.write(Txn.delete, entry)
    store.delete_bucket(docs, force=True)
    assert store.sweep(now=True).failed
    with pytest.raises(holdall.Corrupt, match="--repair"):
        store.erase("docs")
    assert not store.check().ok
    store.check(repair=True)
    store.erase("docs")
    [recovered] = store.buckets()
    assert recovered.get("held", version=version) == BLOB
    assert store.check(deep=True).ok


def test_check_reopens_a_prefix_whose_erasure_was_lost(store):
    docs, catalog = scatter(store), store.context.catalog
    catalog.write(steps.begin, "docs", None, HERS)
    catalog.write(Txn.delete, layout.ERASING)
    assert "was lost: run it again" in store.check().problems[0].message
    store.check(repair=True)
    docs.put(f"{HERS}new", b"")


def test_a_rescan_and_a_task_that_was_put_off_forget_the_name(store):
    docs, catalog = scatter(store), store.context.catalog
    for kind, subject in (b"s", b"c"), (b"e", b""), (b"l", b""):
        place = layout.tasks(docs.record.id, kind) + layout.time(9e9) + subject + HERS.encode()
        catalog.write(Txn.put, place + b"x\x01", b"")
    docs.erase(HERS)
    assert not in_records(store)


@pytest.mark.parametrize("end", ["erased", "abandoned"])
def test_the_progress_of_a_folder_move_goes(store, clock, monkeypatch, end):
    monkeypatch.setattr(limits, "PAGE", 1)
    docs, catalog = store.create_bucket("docs"), store.context.catalog
    for name in "ab":
        docs.put(f"SECRET/SECRET/{name}", b"")
    job = folders.Transfer(docs._inner._ref, "SECRET/", docs._inner._ref, "", True, False)
    catalog.write(folders.step, job, folders.Position(0))
    section = layout.inside(docs.record.id, layout.TRANSFERS)
    docs.erase("other")
    store.sweep()
    assert records(store, section) and store.check().ok
    if end == "erased":
        docs.erase("SECRET")
    else:
        clock.now += folders.PROGRESS_LIFE
        store.sweep()
    assert not records(store, section)


def test_the_next_backup_has_no_trace(store, tmp_path):
    docs = scatter(store, files=300)
    store.backup(tmp_path / "backup")
    docs.put(f"{HERS}later", b"SECRET")
    store.backup(tmp_path / "backup")
    docs.erase(HERS)
    assert traces(tmp_path / "backup", SECRET)
    store.backup(tmp_path / "backup")
    assert not traces(tmp_path, SECRET)


@pytest.mark.parametrize("promoted", [False, True])
def test_the_history_keeps_the_other_files_and_can_be_restored(store, tmp_path, clock, promoted):
    docs, place = scatter(store), tmp_path / "backup"
    docs.put("incoming", b"SECRET on its way")
    docs.put("kept", b"old")
    then, _ = pass_later(store, place, clock)
    docs.move("incoming", f"{HERS}arrived")
    docs.delete("kept", all_versions=True)
    pass_later(store, place, clock)
    if promoted:
        holdall.promote(place, clock=clock)
        with holdall.open(place, clock=clock, cleanup_interval=None) as new:
            new.bucket("docs").erase(HERS)
    else:
        docs.erase(HERS)
        pass_later(store, place, clock)
    assert not traces(place, SECRET)
    with holdall.open(place, at=then) as backup:
        backup.restore_to(tmp_path / "restored")
    with holdall.open(tmp_path / "restored", clock=clock) as restored:
        assert restored.check(deep=True).ok
        assert restored.bucket("docs").get("kept") == b"old"
        assert not list(restored.bucket("docs").list(HERS))


def test_a_deleted_bucket_that_is_erased_leaves_the_history(store, tmp_path, clock):
    store.create_bucket("secret-name", metadata={"of": "SECRET"}).put("a", BLOB)
    pass_later(store, tmp_path / "backup", clock)
    store.delete_bucket("secret-name", force=True)
    pass_later(store, tmp_path / "backup", clock)
    store.erase("secret-name")
    pass_later(store, tmp_path / "backup", clock)
    assert not traces(tmp_path / "backup", rb"secret-name|SECRET")
