"""The machine as the source of a mirror: after each run, the copy has the model's histories."""

import sys
from functools import partial

import pytest
from hypothesis.stateful import invariant

import holdall
from tests.model.machine import Machine
from tests.model.pair import entry_of
from tests.support.embedded import Embedded
from tests.support.processes import free_port
from tests.support.stocked import history


class Mirrored(Machine):
    turn_the_clock_back = None  # Only their times say where S3's old delete markers belong.

    def __init__(self, open_store, monkeypatch):
        super().__init__(open_store)
        self.monkeypatch, self.steps = monkeypatch, 0
        self.port = free_port()  # A source is known by its address.
        self.target = holdall.open("memory://", clock=lambda: self.model.now, cleanup_interval=None)

    @invariant()
    def store_and_model_agree(self):
        super().store_and_model_agree()
        if self.steps % 10 == 0:
            self.mirror()
        self.steps += 1

    def mirror(self):
        with Embedded(self.pair.store, port=self.port) as source:
            self.monkeypatch.setenv("HOLDALL_MIRROR_ENDPOINT_URL", source.url)
            reports = self.target.mirror(delete=True, jobs=1)
        for name, bucket in self.model.buckets.items():
            assert reports[name].ok, reports[name]
            expected = [
                (key, entry) for key, stack in sorted(bucket.stacks.items()) for entry in stack
            ]
            versions = history(self.target.bucket(name))
            found = [
                (info.key, entry_of(info, data))
                for at, (info, data) in enumerate(versions)
                if any(below.key == info.key and not below.deleted for below, _ in versions[at:])
            ]
            assert [*map(self.copied, found)] == [*map(self.copied, expected)]
        self.pair.pass_time(1)  # A file without a version id is known by its ETag and its time.

    def copied(self, item):
        key, entry = item
        if not entry.is_file:
            return key
        retained = max(entry.retain_until or 0, self.model.now)
        return key, entry.data, entry.content_type, entry.metadata, entry.tags, entry.held, retained

    def teardown(self):
        try:
            with self.target:
                if sys.exception() is None and self.model.buckets:
                    self.mirror()
                    assert self.target.check(deep=True).problems == []
        finally:
            super().teardown()


@pytest.fixture
def machine_kind(monkeypatch):
    monkeypatch.setenv("HOLDALL_MIRROR_ACCESS_KEY_ID", Embedded.access_key)
    monkeypatch.setenv("HOLDALL_MIRROR_SECRET_ACCESS_KEY", Embedded.secret_key)
    return partial(Mirrored, monkeypatch=monkeypatch)


def test_a_mirror_follows_the_model(run_machine):
    run_machine("memory", runs=3, steps=30)
