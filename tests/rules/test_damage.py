"""Records that fail their checksum, or have gone missing."""

import pytest

import holdall
from holdall.catalog import Write
from holdall.rules.schema import layout
from holdall.rules.storage import leases
from tests.support.stocked import BIG, Clock, blob_path, found, records, stock


@pytest.fixture
def store(tmp_path):
    with holdall.open(tmp_path, create=True, cleanup_interval=None, clock=Clock()) as store:
        yield store


def rot(store, key, how="value"):
    """Flip a bit of a record's value or of its key, or lose it. Returns what undoes that."""
    backend, other = store.context.catalog.backend, key[:-1] + bytes([key[-1] ^ 0x40])
    with backend.lock() as transaction:
        stored = transaction.get(key)
        changes = {
            "value": {key: bytes([stored[0] ^ 1]) + stored[1:]},
            "key": {key: None, other: stored},
            "lost": {key: None},
        }[how]
        before = {one: transaction.get(one) for one in changes}
        transaction.commit(changes)

    def undo():
        with backend.lock() as transaction:
            transaction.commit(before)

    return undo


def place(bucket, key):
    return layout.current(bucket.record.id, key)


@pytest.mark.parametrize("how", ["value", "key", "lost"])
def test_check_finds_it_in_every_record(store, how):
    stock(store)
    store.sweep(now=True)
    store.context.catalog.write(leases.take, "backup")
    unnoticed = set()
    for key in records(store).keys() - {layout.STORE}:
        undo = rot(store, key, how)
        if store.check().ok:
            unnoticed.add(key)
        undo()
    if how == "lost":  # Nothing else tells of a deleted bucket's name.
        [freed] = records(store, layout.FREED_NAMES)
        unnoticed.remove(freed)
    # No other record implies a finished upload's answer or a planned review. Their tasks remain.
    harmless = [layout.REVIEWS, layout.UPLOADS] if how == "lost" else []
    assert sorted(layout.section_of(key)[0] for key in unnoticed) == harmless


def test_it_fails_its_own_write_and_no_other_in_the_group(store):
    docs, catalog = store.create_bucket("docs"), store.context.catalog
    docs.put("bad", b"")
    rot(store, key := place(docs, "bad"))
    failing = Write(lambda txn: txn.get(key), (), [key])
    with catalog.backend.lock():
        failing.wake = lambda: None
        catalog.committer.submit(failing)
    docs.put("good", b"stored")
    assert isinstance(failing.error, holdall.Corrupt)
    assert docs.get("good") == b"stored"


@pytest.mark.parametrize("versioning", [False, True])
@pytest.mark.parametrize("cure", ["put", "batch", "upload", "delete", "repair"])
def test_a_damaged_file_can_go_without_harming_its_copy(store, cure, versioning):
    docs = store.create_bucket("docs", versioning=versioning)
    docs.put("a", b"older")
    docs.put("a", BIG)
    docs.copy("a", "copy")
    rot(store, place(docs, "a"))
    for refused in lambda: docs.get("a"), lambda: docs.put("a", b"", if_version=holdall.ABSENT):
        with pytest.raises(holdall.Corrupt):
            refused()
    assert ("docs", "a") in [(one.bucket, one.key) for one in store.check().problems]
    if cure == "put":
        docs.put("a", BIG[::-1])
        assert docs.get("a") == BIG[::-1]
    elif cure == "batch":
        with docs.batch() as batch:
            batch.put("a", b"new")
        assert docs.get("a") == b"new"
    elif cure == "upload":
        (upload := docs.start_upload("a")).append(b"new")
        assert docs.get(upload.complete().key) == b"new"
    elif cure == "delete":
        docs.delete("a")
        assert not docs.exists("a")
    assert store.check(repair=True, deep=True).ok
    store.sweep(now=True)
    assert docs.get("copy") == BIG


def test_a_damaged_record_does_not_lift_a_hold(store):
    docs = store.create_bucket("docs")
    docs.put("a", b"held", legal_hold=True)
    rot(store, place(docs, "a"))
    for change in lambda: docs.put("a", b""), lambda: docs.delete("a"):
        with pytest.raises(holdall.Protected):
            change()


@pytest.mark.parametrize("how", ["value", "key", "lost"])
@pytest.mark.parametrize("which", [bytes, layout.duplicate])
def test_a_count_or_a_lease_never_lets_the_sweep_delete(store, how, which):
    docs = store.create_bucket("docs")
    docs.put("a", BIG)
    docs.copy("a", "copy")
    rot(store, which(layout.reference_count(found(store, "a").content.body)), how)
    try:
        docs.delete("a")
    except holdall.Corrupt:
        assert how == "value"
    store.sweep(now=True)
    assert docs.get("copy") == BIG

    docs.put("b", BIG)
    blob = blob_path(store, "b")
    store.context.catalog.write(leases.take, "backup")
    rot(store, which(layout.lease("backup")), how)
    docs.delete("b")
    store.sweep(now=True)
    assert store.check(repair=True).ok
    store.sweep(now=True)
    assert blob.exists()


def test_a_retirement_that_moved_to_a_body_in_use_deletes_nothing(store):
    docs = store.create_bucket("docs")
    retired, kept = (docs.put(key, BIG) and found(store, key).content.body for key in "ab")
    docs.delete("a")
    with store.context.catalog.backend.lock() as transaction:
        items = transaction.scan(b"D", b"S", 99)
        old = {key: value for key, value in items if key[:1] in b"DR"}
        new = {key[:-8] + layout.number(kept): value for key, value in old.items()}
        assert {key[-8:] for key in old} == {layout.number(retired)}
        transaction.commit(dict.fromkeys(old) | new)
    assert store.sweep(now=True).blobs == 0
    assert docs.get("b") == BIG


@pytest.mark.parametrize("key", [layout.SERIAL, layout.STORE_COUNTERS])
@pytest.mark.parametrize("how", ["value", "lost"])
def test_counting_does_not_start_again_from_zero(store, key, how):
    docs = store.create_bucket("docs")
    docs.put("a", b"first")
    rot(store, key, how)
    with pytest.raises(holdall.Corrupt):
        docs.put("b", b"second")
    assert store.check(repair=True).ok
    docs.put("b", b"second")
    assert (docs.get("a"), store.usage().files) == (b"first", 2)


@pytest.mark.parametrize("prefix", [layout.KEYS, layout.KEY_SECRETS, layout.BUCKETS])
def test_a_cached_record_that_is_damaged_opens_nothing(store, prefix):
    def look_up():
        return store.access_keys.find_by_secret("a secret"), store.bucket("docs").settings()

    store.create_bucket("docs", public=True)
    store.access_keys.create("root", admin=True, secret="a secret")
    look_up()
    [key] = records(store, prefix)
    rot(store, key)
    with pytest.raises(holdall.Corrupt):
        look_up()
    assert store.check(repair=True).ok


@pytest.mark.parametrize("method", ["page", "version_page"])
def test_it_fails_only_the_page_that_would_show_it_and_is_named(store, method):
    docs = store.create_bucket("docs")
    for key in "a", "dir/bad", "dir/good", "only/bad":
        docs.put(key, b"")
    page = getattr(docs, method)
    root, first = page(delimiter="/").items, page(limit=1)
    rot(store, place(docs, "dir/bad"))
    assert page(delimiter="/").items == root
    assert (page(limit=1).items, page(limit=1).cursor) == (first.items, first.cursor)
    with pytest.raises(holdall.Corrupt, match="'docs/dir/bad'"):
        page(cursor=first.cursor)
    assert [file.key for file in page(after="dir/bad").items] == ["dir/good", "only/bad"]
    rot(store, place(docs, "only/bad"))
    with pytest.raises(holdall.Corrupt, match="'docs/only/bad'"):
        page(delimiter="/")


def test_a_damaged_page_of_block_checks_is_rebuilt(store):
    docs = store.create_bucket("docs")
    docs.put("a", BIG)
    rot(store, *records(store, layout.CHECKS))
    with pytest.raises(holdall.Corrupt):
        docs.get("a")
    assert store.check(repair=True).ok
    assert docs.get("a") == BIG
