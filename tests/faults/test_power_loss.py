"""The power fails at every sync point, and the disk drops or tears whatever was not synced.

TEARS sets how many ways each cut is torn.
"""

import os
import random
from contextlib import closing, suppress
from itertools import count, product
from unittest.mock import patch

import pytest

import holdall
from holdall.catalog.sqlite import shares
from tests.faults import workloads
from tests.faults.aftermath import noting, require_clean_check, require_no_orphans
from tests.faults.device import Failure
from tests.faults.disk import Recorder, cuts, lay_out
from tests.faults.workloads import Place, body
from tests.support.encrypted import KEY, NEW_KEY
from tests.support.feed import Replay, brief
from tests.support.stocked import view

pytestmark = pytest.mark.timeout(1800)

TEARS = int(os.environ.get("TEARS", "1"))

SYNCS = [
    ("local", "_Writer.commit: sync_file (file)"),
    ("local", "DiskBlobs._sync_folder: sync_folder (folder)"),
    ("local", "DiskBlobs._sync_name: sync_folder (folder)"),
    ("local", "DiskBlobs.delete: sync_folder (folder)"),
    ("local", "DiskBlobs.write_label: replace_file (file)"),
    ("local", "DiskBlobs.write_label: replace_file (folder)"),
    ("local", "SqliteBackend._create: make_folder (folder)"),
    ("local", "SQLite: catalog.db-wal"),
    ("local", "SQLite: catalog.db"),
    ("share", "SQLite: catalog.db-journal"),
    ("share", "SQLite: removal of catalog.db-journal"),
    # Either is enough: each method makes the folder, since each may be the first to need it.
    (
        "share",
        "DiskBlobs.swap_label: make_folder (folder)",
        "DiskBlobs.write_label: make_folder (folder)",
    ),
    ("repeats", "DiskBlobs._settle_label: sync_folder (folder)"),
    ("repeats", "SqliteBackend._sync_last_commit: sync_file (file)"),
    ("repeats", "SqliteBackend._sync_last_commit: sync_folder (folder)"),
]
"""Every sync that a store makes, each with a run that shows the need for it."""


def as_on_a_share():
    return patch.object(shares, "is_on_share", return_value=True)


class Run:
    """A workload that has run, with its syncs, and what could be read after each of its steps."""

    def __init__(self, device, workload, **options):
        lay_out({}, device.root)
        self.place = place = Place(device.root, **options)
        self._began = place.clock.now
        self._views, self._backups, self._feeds = [None], [None], [[]]
        with closing(Recorder(device.root)) as recorder, device.heard_by(recorder):
            for store in workload(place):
                recorder.acknowledged += 1
                self._views.append(view(store))
                self._feeds.append(list(store.changes()))
                self._backups.append(self._view_of_backup())
            recorder.note()
        self.moments = recorder.moments

    def cut_everywhere(self, without=()):
        """Recover from each cut; or, with some syncs left out, from each that this changes.

        Only an unlucky tear shows the want of a journal, so that search tries more of them.
        """
        pairs = zip(cuts(self.moments, without), cuts(self.moments), strict=True)
        chosen = [cut for cut, usual in pairs if not without or cut.synced != usual.synced]
        for tear in range(1 + (10 if without else TEARS)):
            for number, cut in enumerate(chosen):
                tree = cut.torn(random.Random(f"{number} {tear}")) if tear else cut.dropped()
                with noting(f"cut {number}, tear {tear}, before {cut.moment.sync}"):
                    self._require_recovery(cut, tree)

    def cut_truncations(self):
        """Recover from each cut that stops a truncation part of the way, and count them."""
        found = [cut for cut in cuts(self.moments) if cut.half_truncated(0.5) != cut.dropped()]
        for cut, share in product(found, (0.2, 0.5, 0.8)):
            with noting(f"{share} of a truncation undone, before {cut.moment.sync}"):
                self._require_recovery(cut, cut.half_truncated(share))
        return len(found)

    def _require_recovery(self, cut, tree):
        place, step = self.place, cut.moment.acknowledged
        lay_out(tree, place.root)
        place.clock.now = self._began
        backups = self._backups[step : step + 2]
        assert self._view_of_backup() in backups, "the backup is neither the last nor the new one"
        with place.open(place.store) if step else place.create() as store:
            self._require_step(store, step)
            Replay().catch_up(store).require_listings_of(store)
            require_clean_check(store)
            require_no_orphans(store, place.clock)
            store.create_bucket("afterwards").put("file", body(2000))
            if backups[0] != backups[-1]:
                store.backup(place.backup)
                assert self._view_of_backup() == view(store)
        assert not list(place.root.rglob("*.new")), "the draft of a label is left"

    def _require_step(self, store, step):
        views = self._views[step : step + 2]
        before, after = self._feeds[step], self._feeds[step : step + 2][-1]
        feed = list(store.changes())
        if after[: len(before)] == before:
            assert view(store) in views, "a step is lost or half done"
            assert feed[: len(before)] == before, "a change is missing from the feed"
            assert feed == after[: len(feed)], "a change is made up"
            return
        # An erasure takes several commits, and the last takes its files out of the feed.
        if feed != after:
            erased = {(change.bucket, change.key) for change in before if change not in after}
            assert feed[: len(before)] == before, "a change is missing from the feed"
            assert {(c.bucket, c.key) for c in feed[len(before) :]} <= erased, "a change is made up"
        require_clean_check(store)
        store.sweep(now=True)
        outcomes = zip(views, (brief(before), brief(after)), strict=True)
        assert (view(store), brief(store.changes())) in outcomes, "an erasure is left half done"

    def _view_of_backup(self):
        try:
            backup = self.place.open(self.place.backup, read_only=True)
        except holdall.StoreNotFound:
            return None
        with backup:
            require_clean_check(backup)
            return view(backup)


class Repeats:
    """A script is killed at each sync in turn, and is then run again to its end.

    What the first run wrote is still in the cache, so the second may find its work done.
    """

    def __init__(self, device):
        self.place = Place(device.root)
        self.moments = []
        self._device = device
        self._runs = []
        for on_share in (False, True):
            for number in count():
                if not self._kill_and_repeat(number, on_share):
                    break

    def cut_everywhere(self, without=()):
        for death, moments, acknowledged in self._runs:
            *_, last = (cut for cut in cuts(moments, without) if cut.moment.sync is None)
            lay_out(last.dropped(), self.place.root)
            with noting(death), self.place.open(self.place.store) as store:
                assert view(store) == acknowledged

    def _kill_and_repeat(self, number, on_share):
        """On a share the store is there already. Otherwise the script makes it."""
        lay_out({}, self.place.root)
        death = Failure(number, lasting=True)

        def die(call):
            if death.first is not None or call.name == "sync":
                death(call)
            recorder(call)

        with closing(Recorder(self.place.root)) as recorder, self._device.heard_by(recorder):
            if on_share:
                with as_on_a_share(), self.place.create() as store:
                    store.create_bucket("files")
            with self._device.heard_by(die), suppress(holdall.Error):
                self._script(recorder)
            self._runs.append((death, recorder.moments, self._script(recorder)))
        self.moments += recorder.moments
        return death.first is not None

    def _script(self, recorder):
        with self.place.create() as store:
            store.create_bucket("files", exist_ok=True).put("a", body(10))
            recorder.note()  # Before closing, which would sync.
            return view(store)


@pytest.fixture(scope="module")
def repeats(device):
    return Repeats(device)


@pytest.fixture(scope="module")
def local(device):
    return Run(device, workloads.mixed)


@pytest.fixture(scope="module")
def share(device):
    """A rollback journal in place of the log, and blobs outside the store's directory."""
    with as_on_a_share():
        return Run(device, workloads.short, blobs_elsewhere=True)


@pytest.fixture(scope="module")
def overlapping(device):
    return Run(device, workloads.overlapping)


@pytest.fixture(scope="module")
def indexed(device):
    return Run(device, workloads.indexed)


@pytest.fixture(scope="module")
def encrypted(device):
    return Run(device, workloads.rotating, encryption_key=f"{KEY},{NEW_KEY}")


@pytest.mark.parametrize("kind", ["local", "share", "overlapping", "indexed", "encrypted"])
def test_what_was_acknowledged_survives_and_the_rest_is_all_or_nothing(request, kind):
    run = request.getfixturevalue(kind)
    run.cut_everywhere()
    print(f"{len(run.moments)} cuts")


def test_a_log_that_was_being_cut_short_undoes_nothing(local):
    assert local.cut_truncations()


def test_a_step_repeated_after_a_kill_is_durable_though_it_finds_its_work_done(repeats):
    repeats.cut_everywhere()


@pytest.mark.parametrize("row", SYNCS, ids=lambda row: row[1])
def test_leaving_out_any_one_sync_is_noticed(request, row):
    kind, *syncs = row
    run = request.getfixturevalue(kind)
    with pytest.raises((AssertionError, holdall.Error)):
        run.cut_everywhere(without=syncs)


def test_no_sync_is_missing_from_that_list(local, share, repeats):
    made = {moment.sync for run in (local, share, repeats) for moment in run.moments}
    assert made - {None} == {sync for _, *syncs in SYNCS for sync in syncs}
