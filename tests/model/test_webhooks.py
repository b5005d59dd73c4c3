"""The machine with webhooks: each gets what its filter selects, in order, or is told of a gap.

What they are owed is taken from the feed as each step ends, when the pair checks it against the
model. They are sent later, after refusals, reopening and trimming.
"""

import sys
import threading
from contextlib import closing
from functools import partial

import pytest
from hypothesis import strategies as st
from hypothesis.stateful import invariant, precondition, rule

from holdall.maintenance.webhooks import delivery
from tests.model.choices import names
from tests.model.machine import Machine
from tests.support.feed import Replay
from tests.support.receiver import SECRET

KEPT_FOR = 7 * 86400
FILTERS = {
    "folder": {"bucket": "x", "prefix": "a/"},
    "ending": {"suffix": "a", "kinds": ["created", "moved", "expired", "bucket_deleted"]},
}


def selects(change, bucket=None, prefix="", suffix="", kinds=None):
    if kinds and change.kind not in kinds:
        return False
    if change.key is None:
        return change.kind in ("bucket_deleted", "erased") and bucket in (None, change.bucket)
    ends = [(change.bucket, change.key)]
    ends += [(change.source_bucket, change.source_key)] * (change.kind == "moved")
    return any(
        bucket in (None, name) and key.startswith(prefix) and key.endswith(suffix)
        for name, key in ends
    )


class Owed(Replay):
    def __init__(self):
        super().__init__()
        self.to = {name: [] for name in FILTERS}

    def apply(self, change):
        super().apply(change)
        for name, chosen in FILTERS.items():
            self.to[name] += [change] * selects(change, **chosen)


class Hooked(Machine):
    def __init__(self, open_store, receiver):
        super().__init__(open_store)
        self.receiver, self.steps = receiver, 0
        self.latest = self.refused_at = 0
        self.pair.replay = self.owed = Owed()
        for name, chosen in FILTERS.items():
            self.pair.store.webhooks.create(
                name, receiver.url, secret=SECRET, batch_size=1, timeout=300, **chosen
            )

    @invariant()
    def store_and_model_agree(self):
        super().store_and_model_agree()
        self.latest, self.steps = max(self.latest, self.model.now), self.steps + 1
        if self.steps % 5 == 0:
            self.deliver(accepted=[1, 0, None][self.steps % 3])

    @rule()
    def fall_behind(self):
        self.wait(KEPT_FOR + 86400, sweep=True)

    @precondition(lambda self: not self.readers)
    @rule(name=names, prefix=st.sampled_from(["a/", "a", "b", ""]))
    def erase(self, name, prefix):
        """It takes changes out of the journal, so none may be waiting."""
        self.deliver()
        super().erase(name, prefix)

    def deliver(self, accepted=None):
        """The receiver refuses the message that follows so many."""
        if self.model.now < self.refused_at:  # The clock was turned back, and a retry waits for it.
            self.wait(self.refused_at - self.model.now, sweep=False)
        self.pair.compare()
        for name, owed in self.owed.to.items():
            self.receiver.posts.clear()
            self.receiver.script.clear()
            self.receiver.script.extend([] if accepted is None else [200] * accepted + [500])
            sender = delivery.Delivery(self.pair.store.context, name, "me", "", threading.Event())
            with closing(sender):
                sender.run()
            for post in self.receiver.posts:
                if post.status != 200:
                    self.refused_at = self.model.now
                    break
                self.receive(owed, post.body)
            else:
                assert not owed, f"{name} was not sent all of its changes"

    def receive(self, owed, message):
        while message.get("gap") and owed and owed[0].cursor <= message["cursor"]:
            age = max(self.latest, self.model.now) - owed.pop(0).time.timestamp()
            assert age >= KEPT_FOR, "a gap hides a change that is still kept"
        count = len(message["changes"])
        assert message["changes"] == [change.as_dict() for change in owed[:count]]
        del owed[:count]

    def teardown(self):
        try:
            if sys.exception() is None and self.model.buckets:
                self.deliver()
                for name in FILTERS:
                    self.pair.store.webhooks.delete(name)
        finally:
            super().teardown()


@pytest.fixture
def machine_kind(receiver, monkeypatch):
    monkeypatch.setattr(delivery, "FIRST_RETRY", 0)
    monkeypatch.setattr(delivery, "ERROR_PAUSE", 0)
    return partial(Hooked, receiver=receiver)


def test_a_webhook_gets_what_happened_in_order_or_is_told_of_a_gap(run_machine):
    run_machine("memory", runs=8)
