"""Delivery, by dispatchers in this process."""

import logging
import time

import pytest

import holdall
from holdall.maintenance.webhooks import Dispatcher, delivery, dispatch
from holdall.rules.schema import layout
from holdall.rules.webhooks import definitions, progress
from holdall.units import utc
from tests.rules.test_damage import rot
from tests.support.library import DAY
from tests.support.processes import wait_until, wait_until_steady
from tests.support.receiver import SECRET, Receiver


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(delivery, "FIRST_RETRY", 0.02)
    monkeypatch.setattr(delivery, "SAVE_INTERVAL", 0.1)
    monkeypatch.setattr(dispatch, "SLOW_POLL_INTERVAL", 0.02)
    monkeypatch.setattr(dispatch, "POLL_INTERVAL", 0.01)
    monkeypatch.setattr(dispatch, "STOP_TIMEOUT", 0.2)


@pytest.fixture
def store():
    with holdall.open("memory://", cleanup_interval=None) as store:
        yield store


@pytest.fixture
def docs(store):
    return store.create_bucket("docs")


def deliver(store):
    dispatcher = Dispatcher(store.context, "us-east-1")
    dispatcher.start()
    return dispatcher


def hook(store, receiver, name="hook", **settings):
    return store.webhooks.create(name, receiver.url, secret=SECRET, **settings)


def put_all(bucket, keys):
    with bucket.batch() as batch:
        for key in keys:
            batch.put(key, b"x")
    return keys


def caught_up(store, name="hook"):
    def at_the_end():
        return store.webhooks.get(name).cursor == store.changes_page(after="now").cursor

    wait_until(at_the_end, "the cursor to reach the end")
    return store.webhooks.get(name)


def test_several_dispatchers_send_each_change_once_in_order(store, docs, receiver):
    docs.put("before", b"")
    start = hook(store, receiver, batch_size=7).cursor
    for _ in range(3):
        deliver(store)
    put_all(docs, [f"{n:02}" for n in range(40)])
    docs.delete("00")
    store.access_keys.create("ann")
    docs.put("last", b"")
    receiver.wait_for("last")
    assert receiver.accepted() == [change.as_dict() for change in store.changes(after=start)]
    assert max(len(post.body["changes"]) for post in receiver.posts) == 7
    done = caught_up(store)
    assert (done.lag, done.behind, done.last_error) == (0, 0, None) and done.last_delivery_at


def test_filters(store, docs, receiver):
    hook(store, receiver, bucket="docs", prefix="in/", suffix=".jpg", kinds=["created", "moved"])
    put_all(docs, ["in/a.jpg", "in/a.png", "out/b.jpg"])
    store.create_bucket("other").put("in/c.jpg", b"")
    docs.move("in/a.jpg", "out/moved.png")
    docs.put("in/last.jpg", b"")
    docs.delete("in/last.jpg")
    deliver(store)
    caught_up(store)
    assert receiver.keys() == ["in/a.jpg", "out/moved.png", "in/last.jpg"]


def test_long_keys_shorten_a_batch(store, docs, receiver):
    hook(store, receiver)
    keys = put_all(docs, [f"{n:01000}" for n in range(100)])
    deliver(store)
    assert receiver.wait_for(keys[-1]) == keys
    assert max(post.size for post in receiver.posts) < 100_000


def test_a_refused_message_is_sent_again_unchanged_before_any_other(store, docs, receiver):
    with Receiver() as elsewhere:
        hook(store, receiver, kinds="created")
        receiver.script += [500, (307, {"location": elsewhere.url}), 410]
        docs.put("a", b"")
        deliver(store)
        wait_until(lambda: receiver.posts, "the first attempt")
        docs.put("b", b"")
        assert receiver.wait_for("b") == ["a", "b"]
        assert not elsewhere.posts
    ids = [post.headers["webhook-id"] for post in receiver.posts]
    assert ids[:4] == [ids[0]] * 4 and ids[4] != ids[0]
    done = caught_up(store)
    assert (done.failures, done.last_error) == (0, "the receiver answered 410")


def test_delays_grow_and_obey_retry_after_and_a_change_ends_them(disk_store, clock, receiver):
    store, delays = disk_store, []
    hook(store, receiver)
    receiver.script += [
        500,
        500,
        500,
        (429, {"retry-after": "99"}),
        (503, {"retry-after": "9" * 9}),
    ]
    deliver(store)
    for failures in range(1, 6):
        clock.now += delays[-1] + 0.001 if delays else 0
        wait_until(lambda n=failures: store.webhooks.get("hook").failures == n, "a failure")
        delays.append(store.context.catalog.read(progress.state_of, "hook").retry_at - clock.now)
    assert delays[0] < delays[1] < delays[2] < 1
    assert delays[3:] == pytest.approx([99, progress.MAX_RETRY_DELAY])
    assert store.webhooks.get("hook").lag == pytest.approx(99, abs=1)
    store.webhooks.set("hook", url=receiver.url + "2")
    caught_up(store)
    assert [post.path for post in receiver.posts[4:6]] == ["/hook", "/hook2"]


def test_a_receiver_that_hangs_delays_no_write_and_no_other_webhook(store, docs, receiver):
    with Receiver() as slow:
        slow.script.append(slow.hang)
        hook(store, slow, "a-slow", timeout="5m")
        hook(store, receiver)
        deliver(store)
        wait_until(lambda: not slow.script, "the first attempt")
        docs.put("a", b"")
        assert receiver.wait_for("a") == ["a"]
        assert store.webhooks.get("a-slow").behind == 3 and not slow.posts


def test_another_process_takes_over_once_the_lease_lapses(disk_store, clock, receiver):
    store = disk_store
    hook(store, receiver, timeout="5m")
    receiver.script.append(receiver.hang)
    deliver(store)
    wait_until(lambda: not receiver.script, "the first attempt")
    deliver(store)
    store.create_bucket("docs").put("a", b"")
    clock.now += 300
    time.sleep(0.1)
    assert not receiver.posts
    clock.now += progress.LEASE_MARGIN
    assert receiver.wait_for("a") == ["a"]


def test_a_stop_hands_over_at_once(disk_store, receiver):
    docs = disk_store.create_bucket("docs")
    hook(disk_store, receiver)
    first = deliver(disk_store)
    caught_up(disk_store)
    first.stop()
    deliver(disk_store)
    docs.put("a", b"")
    assert receiver.wait_for("a") == ["a"]


def test_one_that_falls_off_the_end_says_so_and_goes_on(disk_store, clock, receiver, caplog):
    store, docs = disk_store, disk_store.create_bucket("docs")
    hook(store, receiver)
    put_all(docs, ["lost-1", "lost-2"])
    clock.now += 8 * DAY
    docs.put("kept", b"")
    store.sweep()
    assert store.webhooks.get("hook").missed == 3
    deliver(store)
    assert receiver.wait_for("kept") == ["kept"]
    assert [post.body.get("gap") for post in receiver.posts] == [True, None]
    done = caught_up(store)
    assert done.missed == 3 and "missed 3 changes" in done.last_error
    assert "missed 3 changes" in caplog.text


@pytest.mark.parametrize("status", [200, 500], ids=["taken", "needs a record"])
def test_one_in_s3s_format_says_so_too(disk_store, clock, receiver, status):
    store, docs = disk_store, disk_store.create_bucket("docs")
    hook(store, receiver, format="s3")
    docs.put("lost", b"")
    clock.now += 8 * DAY
    store.sweep()
    receiver.script.append(status)
    deliver(store)
    wait_until(lambda: receiver.posts, "the notice")
    assert (receiver.posts[0].body["Records"], receiver.posts[0].body["gap"]) == ([], True)
    docs.put("kept", b"")
    wait_until(lambda: status == 200 or store.webhooks.get("hook").failures, "the failure")
    clock.now += 1
    assert receiver.events("kept") == [("ObjectCreated:Put", "kept")]
    assert [post.body.get("gap") for post in receiver.posts[1:]] == [status == 500 or None]


def test_one_that_missed_only_what_it_leaves_out_has_no_gap(disk_store, clock, receiver):
    store, docs, other = disk_store, *map(disk_store.create_bucket, ("docs", "other"))
    hook(store, receiver, bucket="docs")
    other.put("a", b"")
    clock.now += 8 * DAY
    store.sweep()
    docs.put("kept", b"")
    deliver(store)
    assert receiver.wait_for("kept") == ["kept"]
    assert len(receiver.posts) == 1 and caught_up(store).missed == 0


def test_an_idle_store_writes_nothing(store, docs, receiver):
    hook(store, receiver)
    hook(store, receiver, "quiet", bucket="other")
    deliver(store)
    docs.put("a", b"")
    caught_up(store), caught_up(store, "quiet")
    wait_until_steady(lambda: store.context.catalog.committer.groups, "the writes to end")


def test_a_backup_delivers_nothing_until_it_is_promoted(disk_store, tmp_path, receiver):
    hook(disk_store, receiver)
    disk_store.create_bucket("docs").put("a", b"")
    disk_store.backup(tmp_path / "backup")
    with holdall.open(tmp_path / "backup") as backup:
        deliver(backup)
        time.sleep(0.2)
        assert backup.webhooks.get("hook").behind and not receiver.posts
    holdall.promote(tmp_path / "backup")
    with holdall.open(tmp_path / "backup") as promoted:
        deliver(promoted)
        assert receiver.wait_for("a") == ["a"]


def test_credentials_are_never_shown_or_logged(store, receiver, caplog):
    caplog.set_level(logging.DEBUG)
    receiver.status = 401
    url = f"http://ann:hunter2@{receiver.address}/hook?token=hunter2"
    made = store.webhooks.create("hook", url, secret=SECRET)
    deliver(store)
    wait_until(lambda: store.webhooks.get("hook").failures, "a failure")
    shown = [made, store.webhooks.list(), store.webhooks.test("hook"), list(store.changes())]
    text = f"{shown} {caplog.text} {[post.body for post in receiver.posts]}"
    assert "answered 401" in caplog.text
    assert "hunter2" not in text and SECRET not in text


def test_a_damaged_webhook_stops_no_other_and_check_finds_it(store, docs, receiver):
    hook(store, receiver, "a-damaged")
    hook(store, receiver)
    store.context.catalog.write(lambda txn: txn.put(layout.webhook("a-damaged"), b"\xc1"))
    store.context.catalog.write(lambda txn: txn.put(layout.delivery_state("hook"), b"\xc1"))
    found = {problem.message for problem in store.check().problems}
    assert "the record of webhook 'a-damaged' cannot be read" in found
    assert "the record of the delivery state of webhook 'hook' cannot be read" in found
    deliver(store)
    docs.put("a", b"")
    assert receiver.wait_for("a") == ["a"]
    store.check(repair=True)
    assert store.check().ok and [one.name for one in store.webhooks.list()] == ["hook"]


@pytest.mark.parametrize("how", ["value", "key", "lost"])
def test_check_finds_damage_to_each_record_and_repairs_it(disk_store, receiver, how):
    cursor = layout.consumer(definitions.consumer_of("hook"))
    for record in (layout.webhook("hook"), cursor, layout.delivery_state("hook")):
        if not disk_store.webhooks.list():
            hook(disk_store, receiver)
        rot(disk_store, record, how)
        assert not disk_store.check().ok
        disk_store.check(repair=True)
        assert disk_store.check().ok


def test_a_restore_to_an_earlier_time_goes_on_from_its_cursor_then(
    disk_store, clock, tmp_path, receiver, monkeypatch
):
    store, docs = disk_store, disk_store.create_bucket("docs")
    hook(store, receiver)
    hook(store, receiver, "gone", bucket="none")
    dispatcher = deliver(store)
    docs.put("sent", b"")
    caught_up(store)
    monkeypatch.setattr(dispatch, "STOP_TIMEOUT", 60)
    dispatcher.stop()
    docs.put("waiting", b"")
    store.backup(tmp_path / "backup", keep="1d")
    then, clock.now = utc(clock.now), clock.now + 60
    docs.put("undone", b"")
    store.webhooks.delete("gone")
    deliver(store)
    caught_up(store)
    store.backup(tmp_path / "backup", keep="1d")
    receiver.posts.clear()
    with holdall.open(tmp_path / "backup", at=then, clock=clock) as past:
        past.restore_to(tmp_path / "restored")
    with holdall.open(tmp_path / "backup", clock=clock) as backup:
        assert backup.check().ok
    with holdall.open(tmp_path / "restored", clock=clock) as restored:
        assert restored.check().ok and len(restored.webhooks.list()) == 2
        restored.webhooks.set("hook", paused=False)
        deliver(restored)
        assert receiver.wait_for("waiting") == ["waiting"]
        assert not caught_up(restored).last_error


def test_a_restored_store_sends_nothing_until_it_is_resumed(
    store, docs, receiver, tmp_path, caplog
):
    hook(store, receiver, kinds=["created"])
    docs.put("waiting", b"")
    store.restore_to(tmp_path / "restored")
    assert "--no-paused" in caplog.text and not store.webhooks.get("hook").paused
    with holdall.open(tmp_path / "restored", cleanup_interval=None) as restored, Receiver() as own:
        hook(restored, own, "trial")
        deliver(restored)
        restored.bucket("docs").put("new", b"")
        caught_up(restored, "trial")
        assert restored.webhooks.get("hook").behind and not receiver.posts
        restored.webhooks.set("hook", paused=False)
        caught_up(restored)
    assert receiver.keys() == ["waiting", "new"]


def test_a_later_bucket_of_its_name_is_sent_only_if_it_has_the_same_owner(store, receiver):
    other = store.create_bucket("other")

    def life(owner, key):
        bucket = store.create_bucket("docs", owner=owner)
        bucket.put(key, b"")
        return bucket

    first = life("ann:1", "before")
    hook(store, receiver, bucket="docs")
    first.put("first", b"")
    store.delete_bucket("docs", force=True)
    life("bob:1", "bob's").move("bob's", "moved", bucket=other)
    store.webhooks.set("hook", timeout=5)
    assert "another owner" in store.webhooks.get("hook").last_error
    store.delete_bucket("docs", force=True)
    life("ann:1", "again")
    store.delete_bucket("docs", force=True)
    taken = life("bob:1", "unsent")
    deliver(store)
    caught_up(store)
    assert receiver.keys() == ["first", "again"]
    assert [one["kind"] for one in receiver.accepted()].count("bucket_deleted") == 2
    assert store.webhooks.set("hook", bucket="docs").last_error is None
    taken.put("chosen", b"")
    assert receiver.wait_for("chosen") == ["first", "again", "chosen"]
