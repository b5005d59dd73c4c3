"""Whatever takes a right away survives a power cut once acknowledged, and is never half done."""

import random
from contextlib import closing

import pytest

from holdall.access import Caller
from holdall.rules import revocations
from holdall.rules.buckets import buckets
from holdall.rules.schema.records import BucketConfig, BucketRecord
from holdall.runtime import run
from holdall.server.config.keys import DeclaredKey, Identities
from holdall.server.config.values import Value
from holdall.service.store import StoreService
from holdall.settings import Settings
from tests.faults.aftermath import noting, require_clean_check
from tests.faults.disk import Recorder, cuts, lay_out
from tests.faults.test_io_errors import for_every_call, new_store, require_truthful
from tests.faults.workloads import Place

__all__ = ["for_every_call", "new_store"]

SESSION, TEMPORARY = "HT" + "0" * 18, "HT" + "1" * 18


def config_with(store, **secrets):
    keys = [DeclaredKey.of_bucket(name, Value(secret, "")) for name, secret in secrets.items()]
    return Identities(store, keys)


def sign_out(store):
    run(StoreService(store._inner, Caller(token_id=SESSION)).revoke_token())


def grant(store):
    store.access_keys.create("app", id="app", secret="first", grants="docs:read")
    store.create_bucket("docs")
    config_with(store, declared="first").save()


STEPS = {
    "narrow a key": (lambda store: store.access_keys.update("app", grants=[]), {"grant"}),
    "rotate a key": (lambda store: store.access_keys.rotate("app", secret="second"), {"secret"}),
    "delete a key": (
        lambda store: store.access_keys.delete("app"),
        {"id", "name", "secret", "grant"},
    ),
    "revoke a temporary key": (lambda store: store.access_keys.delete(TEMPORARY), {TEMPORARY}),
    "end a session": (sign_out, {SESSION}),
    "drop a config key": (lambda store: config_with(store).save(), {"config key's identity"}),
    "delete a bucket": (lambda store: store.delete_bucket("docs"), {"bucket", "name's links"}),
}
"""Each step, and all that it must end."""
EVERYTHING = set().union(*(ends for _, ends in STEPS.values()))


def in_force(store):
    keys, read = store.access_keys, store.context.catalog.read
    tenants = BucketRecord(b"", "docs", 0, Settings(), {}, "another:1", BucketConfig(), False)
    holds = {
        "id": (key := keys.find("app")),
        "name": keys.list(),
        "secret": keys.find_by_secret("first"),
        "grant": key and key.grants,
        "config key's identity": config_with(store, declared="second").keys[0].serial == "file",
        "bucket": read(buckets.find, "docs"),
        "name's links": not read(buckets.with_name_checked, tenants).reuses_name,
        **{token: not read(revocations.has, token) for token in (SESSION, TEMPORARY)},
    }
    return {name for name, held in holds.items() if held}


def test_a_power_cut_brings_back_no_right(device):
    lay_out({}, device.root)
    place, states = Place(device.root), [None, EVERYTHING]
    with closing(Recorder(device.root)) as recorder, device.heard_by(recorder):
        with place.create() as store:
            grant(store)
            recorder.acknowledged += 1
            for step, ends in STEPS.values():
                step(store)
                recorder.acknowledged += 1
                recorder.note()
                states.append(states[-1] - ends)
        recorder.note()
    for number, cut in enumerate(cuts(recorder.moments)):
        done, is_between_steps = cut.moment.acknowledged, cut.moment.sync is None
        for tree in (cut.dropped(), cut.torn(random.Random(number))) if done else ():
            lay_out(tree, place.root)
            with noting(f"cut {number}, after {done} steps"), place.open(place.store) as store:
                assert in_force(store) in states[done : done + (1 if is_between_steps else 2)]
                require_clean_check(store)


@pytest.mark.parametrize("for_every_call", ["once", "from then on"], indirect=True)
@pytest.mark.parametrize("name", STEPS)
def test_a_failed_revocation_is_all_or_nothing_and_can_be_repeated(for_every_call, name):
    step, ends = STEPS[name]

    def trial(place, store, attempt):
        grant(store)
        assert in_force(store) == EVERYTHING  # This also fills the cache.
        error = attempt(lambda: step(store))
        require_truthful(error, found := in_force(store), EVERYTHING, EVERYTHING - ends)
        if found == EVERYTHING:
            step(store)
        assert in_force(store) == EVERYTHING - ends

    for_every_call(trial)
