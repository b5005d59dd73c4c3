"""The Nth I/O call of an operation fails, for every N: once, from then on, or for want of room."""

import errno
import os
import re
import shutil
from functools import partial
from itertools import count

import pytest

import holdall
from holdall.maintenance import encryption
from holdall.rules.tasks.schedule import BACKOFF
from tests.faults.aftermath import noting, require_clean_check, require_no_orphans
from tests.faults.device import Failure
from tests.faults.disk import lay_out
from tests.faults.workloads import Place, body
from tests.support.edits import edit
from tests.support.encrypted import KEY
from tests.support.stocked import history
from tests.support.traces import traces

pytestmark = pytest.mark.timeout(600)

FAILURES = {
    "once": {"lasting": False},
    "from then on": {"lasting": True},
    "full": {
        "lasting": True,
        "code": errno.ENOSPC,
        "counts": lambda call: call.name in ("write", "flush", "mkdir"),
    },
}
OPERATIONS = {
    "put inline": lambda store, files, upload: files.put("blob", body(20)),
    "put blob": lambda store, files, upload: files.put("inline", body(4000)),
    "put a duplicate": lambda store, files, upload: files.put("again", body(3000)),
    "stage": lambda store, files, upload: files.stage("blob", body(40)),
    "append": lambda store, files, upload: upload.append(body(50)),
    "complete": lambda store, files, upload: upload.complete(),
    "edit": lambda store, files, upload: edit(store, "files", "blob", lambda old: old + b"more"),
    "move": lambda store, files, upload: files.move("blob", "inline", replace=True),
    "move a folder": lambda store, files, upload: files.move_folder("", "old"),
    "copy a folder": lambda store, files, upload: files.copy_folder("", "old"),
}


def contents(store):
    """All that a reader sees, but for ids, which differ from one attempt to the next."""
    files = store.bucket("files")
    versions = [(info.key, content) for info, content in history(files)]
    return versions, [upload.offset for upload in files.uploads()], store.usage()


@pytest.fixture(scope="module")
def new_store(device, tmp_path_factory):
    """Gives the same place again and again: a store with garbage, and an older backup of it."""
    place, pattern = Place(device.root), tmp_path_factory.mktemp("pattern")
    lay_out({}, device.root)
    with place.create() as store:
        files = store.create_bucket("files", dedupe=True, index=["modified"])
        files.put("blob", body(2000))
        store.backup(place.backup)
        files.put("blob", body(3000))
        files.put("inline", body(10))
        files.start_upload("joined").append(body(1500))
    shutil.copytree(device.root, pattern, dirs_exist_ok=True)
    began = place.clock.now

    def again():
        lay_out({}, device.root)
        shutil.copytree(pattern, device.root, dirs_exist_ok=True)
        place.clock.now = began
        return place

    return again


@pytest.fixture(params=FAILURES)
def for_every_call(request, device, new_store):
    """Runs `trial(place, store, attempt)` until `attempt(work)` gets through with no failure."""
    trouble = holdall.Unavailable, holdall.OutcomeUnknown
    errors = holdall.StorageFull if request.param == "full" else trouble

    def attempt(failure, work):
        """The error that the work raised, if any."""
        try:
            with device.heard_by(failure):
                work()
        except errors as error:
            return error
        return None

    def run(trial, stride=1):
        for number in count(step=stride):
            place, failure = new_store(), Failure(number, **FAILURES[request.param])
            with place.open(place.store) as store, noting(failure):
                trial(place, store, partial(attempt, failure))
                require_clean_check(store)
                require_no_orphans(store, place.clock)
            if failure.first is None:
                assert number > 0, "the operation made no call that could fail"
                print(f"each of {number} calls was failed")
                return

    return run


def require_truthful(error, found, before, after):
    if isinstance(error, holdall.OutcomeUnknown):
        assert found in (before, after)
    else:
        assert found == (before if error else after), repr(error)


@pytest.mark.parametrize("operation", OPERATIONS)
def test_a_write_fails_truthfully_and_can_be_repeated(new_store, for_every_call, operation):
    def prepared(store):
        files = store.bucket("files")
        [upload] = files.uploads()
        return lambda: OPERATIONS[operation](store, files, upload)

    place = new_store()
    with place.open(place.store) as store:
        before = contents(store)
        prepared(store)()
        after = contents(store)
    assert before != after

    def trial(place, store, attempt):
        write = prepared(store)
        error = attempt(write)
        require_truthful(error, found := contents(store), before, after)
        if found == before:
            write()
        assert contents(store) == after

    for_every_call(trial)


def test_a_failed_erasure_has_not_begun_or_is_finished_by_the_sweep(for_every_call):
    def trial(place, store, attempt):
        before, files = contents(store), store.bucket("files")
        error = attempt(lambda: files.erase("blob"))
        place.clock.now += BACKOFF
        store.sweep()
        if not (error and contents(store) == before):
            assert contents(store)[:2] == ([("inline", body(10))], [1500])
            assert not traces(place.store.path, re.escape(body(3000)[:30]) + b"|files/blob")
        files.put("blob", b"")

    for_every_call(trial, stride=int(os.environ.get("ERASURE_STRIDE", "17")))


def test_a_failed_sweep_harms_no_file_and_the_next_finishes(for_every_call):
    def trial(place, store, attempt):
        before = contents(store)
        attempt(lambda: store.sweep(now=True))
        assert contents(store) == before
        require_clean_check(store)

    for_every_call(trial)


@pytest.mark.parametrize("for_every_call", ["full"], indirect=True)
def test_encrypting_a_store_on_a_full_disk_loses_nothing_and_resumes(for_every_call, monkeypatch):
    monkeypatch.setenv("HOLDALL_ENCRYPTION_KEY", KEY)
    monkeypatch.setattr(encryption, "sleep", lambda _: None)
    # The sweep and the wipe have tests of their own, and would be most of the calls.
    monkeypatch.setattr(encryption._Conversion, "remove_plain_copies", lambda _: None)

    def trial(place, store, attempt):
        before = contents(store)
        attempt(lambda: store.encryption.enable(drop_history=True))
        assert contents(store) == before
        assert store.encryption.enable(drop_history=True).done
        assert contents(store) == before

    for_every_call(trial)


def test_a_failed_backup_leaves_the_last_one_and_the_next_finishes(new_store, for_every_call):
    place = new_store()
    with place.open(place.backup) as backup, place.open(place.store) as store:
        before, after = contents(backup), contents(store)

    def trial(place, store, attempt):
        error = attempt(lambda: store.backup(place.backup, keep=0))
        with place.open(place.backup) as backup:
            require_truthful(error, contents(backup), before, after)
            require_clean_check(backup)
            place.clock.now += BACKOFF
            store.sweep(now=True)
            store.backup(place.backup, keep=0)
            assert contents(backup) == contents(store) == after
            assert sorted(blob.size for blob in backup.context.blobs.list()) == [1500, 3000]

    for_every_call(trial)
