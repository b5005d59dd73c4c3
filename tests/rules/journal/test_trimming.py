from types import SimpleNamespace

import pytest

import holdall
from holdall import actors
from holdall.rules.journal import consumers
from holdall.rules.schema import layout
from tests.support.feed import brief, now
from tests.support.stocked import overwrite, records

DAY = 86400


def test_old_changes_go_whoever_still_wants_them(disk_store, clock):
    store, docs = disk_store, disk_store.create_bucket("docs")
    store.context.catalog.write(consumers.create, "dead")
    behind = now(store)
    docs.put("old", b"")
    level, clock.now = now(store), clock.now + 5 * DAY
    docs.put("new", b"")
    clock.now += 3 * DAY
    store.sweep()
    assert brief(store.changes()) == brief(store.changes(after=level)) == ["created new"]
    with pytest.raises(holdall.CursorExpired, match="keep_changes_for"):
        list(store.changes(after=behind))
    newest, clock.now = now(store), clock.now + 30 * DAY
    store.sweep()
    assert not records(store, layout.JOURNAL_RECORDS)
    docs.put("later", b"")
    assert brief(store.changes(after=newest)) == ["created later"]
    assert store.check().ok


def test_a_process_that_names_no_reach_keeps_the_last_one_given(disk_store, clock, tmp_path):
    holdall.open(tmp_path / "store", keep_changes_for="30d", clock=clock).close()
    clock.now += 29 * DAY
    disk_store.sweep()
    assert [one.details for one in disk_store.changes()] == [{"keep_changes_for": 30 * DAY}]
    overwrite(disk_store, layout.JOURNAL_TAIL, b"\xc1")
    disk_store.sweep()
    assert len(list(disk_store.changes())) == 1


def test_a_change_dated_by_a_wrong_clock_holds_nothing_back(disk_store, clock):
    clock.now += 1000 * DAY
    docs = disk_store.create_bucket("docs")
    clock.now -= 1000 * DAY
    docs.put("a", b"")
    clock.now += 8 * DAY
    disk_store.sweep()
    assert list(disk_store.changes()) == []


def a_week_passes(store, clock):
    clock.now += 8 * DAY
    store.sweep()
    assert not list(store.changes())


def test_commits_that_only_a_backup_needs_expire_no_cursor(disk_store, clock, tmp_path):
    store, docs = disk_store, disk_store.create_bucket("docs")
    store.backup(tmp_path / "backup")
    docs.put("a", b"")
    cursor = list(store.changes())[-1].cursor
    docs.start_upload("never finished").abort()
    assert now(store) != cursor
    a_week_passes(store, clock)
    docs.put("b", b"")
    assert brief(store.changes(after=cursor)) == ["created b"]
    with pytest.raises(holdall.CursorExpired):
        list(store.changes(after=cursor[:17] + "0" * 12))


@pytest.mark.parametrize(
    ("later", "valid"),
    [
        (lambda docs, other: other.put("in/b", b""), [{"bucket": "docs"}, {"prefix": "in/"}]),
        (lambda docs, other: docs.put("out/b", b""), [{"prefix": "in/"}]),
        (lambda docs, other: docs.put("in/deep/b", b""), []),
        (lambda docs, other: docs.move("in/a", "out/a"), []),
        (lambda docs, other: docs.erase("in/a"), []),
    ],
)
def test_a_cursor_expires_only_if_its_bucket_or_folder_changed(disk_store, clock, later, valid):
    store, docs, other = disk_store, *map(disk_store.create_bucket, ("docs", "other"))
    docs.put("in/a", b"")
    cursor = now(store)
    later(docs, other)
    a_week_passes(store, clock)
    docs.put("in/c", b"")
    for wanted in ({"bucket": None}, {"bucket": "docs"}, {"prefix": "in/"}, {"prefix": "in"}):
        changes = store.changes(after=cursor, **{"bucket": "docs"} | wanted)
        if wanted in valid or (wanted == {"prefix": "in"} and {"bucket": "docs"} in valid):
            assert brief(changes) == ["created in/c"]
        else:
            with pytest.raises(holdall.CursorExpired):
                list(changes)


def test_a_cursor_expires_if_a_change_after_it_could_not_be_read(disk_store, clock):
    store, docs, other = disk_store, *map(disk_store.create_bucket, ("docs", "other"))
    docs.put("a", b"")
    seen = list(store.changes())[-1]
    docs.put("b", b"")
    other.put("c", b"")
    overwrite(store, layout.journal_record(seen.sequence + 1), b"\xc1")
    a_week_passes(store, clock)
    with pytest.raises(holdall.CursorExpired):
        list(store.changes(after=seen.cursor, bucket="docs"))


FILTERS = [
    {"bucket": "docs", "prefix": "in/deep/"},
    {"bucket": "docs", "key": "in/deep/a"},
    {"kinds": ["deleted", "moved"]},
    {"actor": "nobody"},
    {"bucket": "docs", "kinds": ["updated"]},
]


@pytest.mark.parametrize("wanted", FILTERS)
def test_a_reader_that_stayed_away_and_cannot_write_keeps_its_cursor(
    disk_store, clock, tmp_path, wanted
):
    store, docs, other = disk_store, *map(disk_store.create_bucket, ("docs", "other"))
    docs.put("in/deep/a", b"")
    other.put("a", b"")
    cursor = now(store)
    docs.put("in/other", b"")
    other.update("a", metadata={"a": "b"})
    a_week_passes(store, clock)
    with holdall.open(tmp_path / "store", read_only=True, clock=clock) as reader:
        assert not list(reader.changes(after=cursor, **wanted))
        docs.update("in/deep/a", metadata={"a": "b"})
        acting = actors.current.set(SimpleNamespace(actor=actors.Actor("key", "nobody")))
        docs.delete("in/deep/a")
        actors.current.reset(acting)
        assert list(reader.changes(after=cursor, **wanted))
        a_week_passes(store, clock)
        with pytest.raises(holdall.CursorExpired):
            list(reader.changes(after=cursor, **wanted))


def test_a_cursor_that_a_restore_lost_stays_expired_once_it_is_trimmed(disk_store, clock, tmp_path):
    docs = disk_store.create_bucket("docs")
    shared = now(disk_store)
    disk_store.restore_to(tmp_path / "restored")
    docs.put("lost", b"")
    with holdall.open(tmp_path / "restored", clock=clock, cleanup_interval=None) as restored:
        for key in "abc":
            restored.create_bucket("other", exist_ok=True).put(key, b"")
        a_week_passes(restored, clock)
        assert not list(restored.changes(after=shared, bucket="docs"))
        with pytest.raises(holdall.CursorExpired):
            list(restored.changes(after=now(disk_store), bucket="docs"))


@pytest.mark.parametrize("wanted", [{"bucket": "docs", "prefix": "in/d"}, {"prefix": "in/deep/"}])
def test_a_reader_that_keeps_asking_keeps_its_cursor_through_any_quiet(disk_store, clock, wanted):
    store, docs = disk_store, disk_store.create_bucket("docs")
    cursor = now(store)
    for turn in range(5):
        docs.put("in/other", b"%d" % turn)
        clock.now += 4 * DAY
        store.sweep()
        assert not list(store.changes(after=cursor, **wanted))
    with pytest.raises(holdall.CursorExpired):  # This reader did miss some.
        list(store.changes(after=cursor, bucket="docs"))
    docs.put("in/deep/a", b"")
    docs.delete("in/deep/a")
    assert list(store.changes(after=cursor, **wanted)) == list(store.changes(**wanted))
    assert store.check().ok
    a_week_passes(store, clock)
    assert not records(store, layout.CONSUMERS)
    with pytest.raises(holdall.CursorExpired):
        list(store.changes(after=cursor, **wanted))


def test_so_does_one_that_waits(disk_store, clock, monkeypatch):
    store, docs = disk_store, disk_store.create_bucket("docs")
    wanted, waits = {"bucket": "docs", "prefix": "mine"}, []

    async def days_pass(*_):
        waits.append(docs.put("other" if len(waits) < 5 else "mine", b"%d" % len(waits)))
        clock.now += 3 * DAY
        store.sweep()
        return False

    monkeypatch.setattr("holdall.library.changes.wait_for_change", days_pass)
    docs.put("mine", b"")
    follower = store.changes(wait="30d", **wanted)
    saved, second = next(follower).cursor, next(follower)
    assert list(store.changes(after=saved, **wanted)) == [second]


def test_a_quiet_reader_seldom_writes(disk_store, clock):
    store, docs = disk_store, disk_store.create_bucket("docs")
    cursor, seen = now(store), set()
    for hour in range(24):
        docs.put("other", b"%d" % hour)
        clock.now += DAY / 24
        assert not list(store.changes(after=cursor, kinds=["deleted"]))
        seen.update(records(store, layout.CONSUMERS).values())
    assert len(seen) == 2
