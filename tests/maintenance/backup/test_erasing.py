"""Which files of a history an erasure takes, and which it leaves."""

import pytest

import holdall
from holdall.rules.schema import layout
from tests.support.backups import DAY, pass_later
from tests.support.stocked import BIG, records

BODIES = {"inline": b"SECRET", "blob": b"SECRET" + BIG[:70_000]}


def restored_files(place, at, folder, clock):
    with holdall.open(place, at=at) as backup:
        backup.restore_to(folder)
    with holdall.open(folder, clock=clock, cleanup_interval=None) as restored:
        assert restored.check(deep=True).problems == []
        docs = restored.bucket("docs")
        return {info.key: docs.get(info.key) for info in docs.list()}


def has_secret(place):
    return any(b"SECRET" in path.read_bytes() for path in place.rglob("*") if path.is_file())


@pytest.mark.parametrize(
    ("how", "storage"),
    [("copied in", "inline"), ("copied out", "blob"), ("moved out", "blob"), ("twin", "blob")],
)
def test_another_file_with_the_same_bytes_stays(store, place, clock, tmp_path, how, storage):
    docs, body = store.create_bucket("docs", dedupe=how == "twin"), BODIES[storage]
    docs.put("other" if how == "copied in" else "hers/a", body)
    pass_later(store, place, clock)
    {
        "copied in": lambda: docs.copy("other", "hers/a"),
        "copied out": lambda: docs.copy("hers/a", "other"),
        "moved out": lambda: docs.move("hers/a", "other"),
        "twin": lambda: docs.put("other", body),
    }[how]()
    then, _ = pass_later(store, place, clock)
    docs.delete("other")
    docs.erase("hers/")
    store.sweep(now=True)
    pass_later(store, place, clock)
    assert restored_files(place, then, tmp_path / "restored", clock) == {"other": body}


@pytest.mark.parametrize(("is_seen", "storage"), [(False, "blob"), (True, "inline")])
@pytest.mark.parametrize("how", ["moved", "replacing", "with its versions"])
def test_a_file_goes_under_its_earlier_names(store, place, clock, tmp_path, how, is_seen, storage):
    docs = store.create_bucket("docs", versioning=how == "with its versions")
    docs.put("incoming", b"an earlier file of that name")
    first, _ = pass_later(store, place, clock)
    docs.delete("incoming", all_versions=True)
    docs.put("incoming", BODIES[storage])
    docs.update("incoming", metadata={"seen": "yes"})
    second, _ = pass_later(store, place, clock)
    docs.move("incoming", "on its way")
    docs.move("on its way", "hers/a", replace=how == "replacing")
    if is_seen:
        pass_later(store, place, clock)
    docs.erase("hers/")
    pass_later(store, place, clock)
    assert not has_secret(place)
    assert restored_files(place, second, tmp_path / "second", clock) == {}
    assert list(restored_files(place, first, tmp_path / "first", clock)) == ["incoming"]


@pytest.mark.parametrize("storage", BODIES)
@pytest.mark.parametrize("how", ["moved", "replacing", "with its versions"])
def test_a_file_moved_in_and_deleted_between_passes_goes(
    store, place, clock, tmp_path, how, storage
):
    docs = store.create_bucket("docs", versioning=how == "with its versions")
    docs.put("incoming", BODIES[storage] + b"older")
    docs.put("incoming", BODIES[storage])
    docs.update("incoming", metadata={"seen": "yes"})
    docs.put("other", b"stays")
    then, _ = pass_later(store, place, clock)
    docs.move("incoming", "on its way")
    docs.move("on its way", "hers/a", replace=how == "replacing")
    docs.delete("hers/a", all_versions=True)
    docs.bin.purge()
    store.sweep(now=True)
    docs.erase("hers/")
    pass_later(store, place, clock)
    assert not has_secret(place)
    assert restored_files(place, then, tmp_path / "restored", clock) == {"other": b"stays"}


def move_in_and_delete(store, docs, *keys):
    for key in keys:
        docs.move(key, f"hers/{key}")
    docs.clear("hers/")
    store.sweep(now=True)


@pytest.mark.parametrize("how", ["with passes", "with no pass", "promoted"])
def test_however_long_ago_the_move_was(store, place, clock, tmp_path, how):
    docs = store.create_bucket("docs")
    docs.put("incoming", BODIES["blob"])
    then, _ = pass_later(store, place, clock, keep="30d")
    move_in_and_delete(store, docs, "incoming")
    if how != "with no pass":
        pass_later(store, place, clock)
    if how == "promoted":
        holdall.promote(place, clock=clock)
    clock.now += 20 * DAY
    live = place if how == "promoted" else store.context.location
    with holdall.open(live, clock=clock, cleanup_interval=None) as store:
        store.sweep()
        assert not list(store.changes())
        store.erase("docs", "hers/")
        if how != "promoted":
            pass_later(store, place, clock)
    assert not has_secret(place)
    assert restored_files(place, then, tmp_path / "restored", clock) == {}


def test_a_move_is_forgotten_once_no_history_is_older(store, place, clock):
    docs = store.create_bucket("docs")
    docs.put("incoming", b"")
    pass_later(store, place, clock, keep="30d")
    move_in_and_delete(store, docs, "incoming")
    for days, kept in (20, 1), (31, 0):
        pass_later(store, place, clock, days * DAY)
        pass_later(store, place, clock)
        store.sweep()
        assert moves_kept(store) == kept


def moves_kept(store):
    return sum(b"hers/" in value for value in records(store, layout.MOVES).values())


@pytest.mark.parametrize("how", ["dead", "forgotten"])
def test_a_backup_that_stopped_holds_no_move_back_and_still_loses_what_is_erased(
    store, place, clock, tmp_path, how
):
    docs = store.create_bucket("docs")
    docs.put("incoming", BODIES["blob"])
    docs.put("other", b"stays")
    pass_later(store, place, clock)
    move_in_and_delete(store, docs, "incoming")
    if how == "forgotten":
        store.forget_backup(place)
    clock.now += 61 * DAY
    store.sweep()
    assert moves_kept(store) == 0
    first, _ = pass_later(store, place, clock)
    assert has_secret(place)
    docs.erase("hers/")
    pass_later(store, place, clock)
    assert not has_secret(place)
    assert restored_files(place, first, tmp_path / "restored", clock) == {"other": b"stays"}
    assert store.check().ok


def test_an_old_instant_that_lacks_no_forgotten_move_outlasts_an_erasure(store, place, clock):
    docs = store.create_bucket("docs")
    docs.put("incoming", b"stays")
    docs.move("incoming", "other")
    clock.now += 8 * DAY
    store.sweep()
    then, _ = pass_later(store, place, clock)
    clock.now += 99 * DAY
    docs.delete("other")
    docs.erase("hers/")
    pass_later(store, place, clock)
    with holdall.open(place, at=then) as backup:
        assert backup.bucket("docs").get("other") == b"stays"


def test_files_that_shared_a_body_go_if_all_were_moved_in(store, place, clock):
    docs = store.create_bucket("docs")
    docs.put("a", BODIES["blob"])
    docs.copy("a", "b")
    pass_later(store, place, clock)
    move_in_and_delete(store, docs, "a", "b")
    docs.erase("hers/")
    pass_later(store, place, clock)
    assert not has_secret(place)


def test_a_move_may_be_dated_before_the_last_pass_that_lacks_it(store, place, clock):
    """A commit reads the clock before its fsync, and a pass can begin between the two."""
    docs = store.create_bucket("docs")
    docs.put("incoming", BODIES["inline"])
    pass_later(store, place, clock)
    clock.now -= 0.001
    move_in_and_delete(store, docs, "incoming")
    docs.erase("hers/")
    pass_later(store, place, clock)
    assert not has_secret(place)


@pytest.mark.parametrize("storage", BODIES)
@pytest.mark.parametrize("how", ["passed through", "its copy was moved in"])
def test_a_move_in_takes_no_other_file_from_the_history(
    store, place, clock, tmp_path, how, storage
):
    docs, body = store.create_bucket("docs"), BODIES[storage]
    docs.put("other", body)
    if how == "passed through":
        docs.move("other", "hers/a")
        docs.move("hers/a", "other")
        then, _ = pass_later(store, place, clock)
    else:
        then, _ = pass_later(store, place, clock)
        docs.copy("other", "copy")
        docs.move("copy", "hers/a")
        docs.delete("hers/a")
    docs.delete("other")
    docs.bin.purge()
    store.sweep(now=True)
    docs.erase("hers/")
    pass_later(store, place, clock)
    assert restored_files(place, then, tmp_path / "restored", clock) == {"other": body}


@pytest.mark.parametrize("how", ["promoted", "restored"])
def test_the_files_of_a_lost_future_are_not_taken_for_erased_ones(
    store, place, clock, tmp_path, how
):
    docs = store.create_bucket("docs")
    fork, _ = pass_later(store, place, clock)
    made = docs.put("only in the old", b"old")
    if how == "promoted":
        holdall.promote(place, clock=clock)
        location, place, then = place, store.context.location, made.modified
    else:
        location, (then, _) = tmp_path / "new", pass_later(store, place, clock)
        with holdall.open(place, at=fork) as backup:
            backup.restore_to(location)
    with holdall.open(location, clock=clock, cleanup_interval=None) as new:
        new.bucket("docs").put("hers/a", b"new")
        pass_later(new, place, clock)
        new.bucket("docs").erase("hers/")
        pass_later(new, place, clock)
    assert restored_files(place, then, tmp_path / "restored", clock) == {"only in the old": b"old"}


@pytest.mark.parametrize(("start", "end"), [("other", "hers/a"), ("hers/a", "other")])
def test_the_parts_of_an_upload_go_the_way_of_its_file(store, place, clock, tmp_path, start, end):
    docs, body = store.create_bucket("docs"), BODIES["blob"]
    upload = docs.start_upload(start)
    upload.append(body, offset=0)
    first, _ = pass_later(store, place, clock)
    upload.complete()
    docs.move(start, end)
    second, _ = pass_later(store, place, clock)
    docs.erase("hers/")
    docs.clear("")
    store.sweep(now=True)
    pass_later(store, place, clock)
    stays = {"other": body} if end == "other" else {}
    assert has_secret(place) == bool(stays)
    assert restored_files(place, first, tmp_path / "first", clock) == {}
    assert restored_files(place, second, tmp_path / "second", clock) == stays
