"""A mirror of a bucket of holdall, which can protect files with no object lock or versioning."""

import json
from datetime import UTC, datetime, timedelta

import pytest

import holdall
from holdall.maintenance.mirror.client import connect
from tests.support.embedded import Embedded

LATER = datetime.now(UTC).replace(microsecond=0) + timedelta(days=30)


@pytest.fixture
def target(store):
    return store.create_bucket("target")


@pytest.fixture
def holdall_source(monkeypatch):
    with holdall.open("memory://") as store, Embedded(store) as source:
        monkeypatch.setenv("HOLDALL_MIRROR_ENDPOINT_URL", source.url)
        monkeypatch.setenv("HOLDALL_MIRROR_ACCESS_KEY_ID", source.access_key)
        monkeypatch.setenv("HOLDALL_MIRROR_SECRET_ACCESS_KEY", source.secret_key)
        yield source


@pytest.fixture
def unlocked(holdall_source):
    return holdall_source.store.create_bucket("unlocked")


def test_protection_comes_later_without_object_lock(unlocked, target):
    for key in ("held", "retained"):
        unlocked.put(key, b"x")
    target.mirror("s3://unlocked")
    unlocked.set_legal_hold("held", True)
    unlocked.set_retention("retained", LATER)

    report = target.mirror("s3://unlocked", verify=True)

    assert (report.ok, report.updated) == (True, 2)
    assert target.stat("held").legal_hold and target.stat("retained").retain_until == LATER
    unlocked.set_legal_hold("held", False)
    assert "legal hold" in target.mirror("s3://unlocked").failed["held"]
    assert target.mirror("s3://unlocked", delete=True).ok and not target.stat("held").legal_hold


def test_the_default_retention_here_is_no_difference(unlocked, target):
    unlocked.put("a", b"x")
    target.configure(retain_for="1d")
    target.mirror("s3://unlocked")

    assert target.mirror("s3://unlocked", verify=True, delete=True).ok
    assert target.stat("a").retain_until is not None


def test_a_default_retention_comes_without_versioning(unlocked, target):
    unlocked.configure(retain_for="2d", retain_mode="governance")

    assert target.mirror("s3://unlocked").ok and target.mirror("s3://unlocked", verify=True).ok
    assert target.settings() == unlocked.settings()


@pytest.mark.parametrize("versioning", [False, True])
def test_a_default_retention_goes_with_the_sources(unlocked, target, versioning):
    unlocked.configure(retain_for="365d", versioning=versioning)
    target.mirror("s3://unlocked")
    unlocked.configure(retain_for=None)
    unlocked.put("new", b"x")

    assert target.mirror("s3://unlocked", verify=True).ok
    assert (target.settings().retain_for, target.stat("new").retain_until) == (None, None)


def test_a_folders_mirror_neither_sets_nor_drops_the_default_retention(unlocked, target):
    unlocked.configure(retain_for="365d")
    assert list(target.mirror("s3://unlocked/folder").left_behind) == ["object_lock"]
    assert target.settings().retain_for is None

    target.mirror("s3://unlocked")
    unlocked.configure(retain_for=None)
    target.mirror("s3://unlocked/folder")
    assert target.settings().retain_for == 365 * 86400


def test_the_sources_release_does_not_end_the_default_retention_here(unlocked, target):
    target.configure(retain_for="1d", retain_mode="governance")
    unlocked.put("a", b"x")
    unlocked.set_retention("a", LATER, mode="governance")
    target.mirror("s3://unlocked")
    unlocked.set_retention("a", None, bypass_governance=True)

    assert "retention" in target.mirror("s3://unlocked", delete=True).failed["a"]
    assert target.stat("a").retain_until == LATER


@pytest.mark.parametrize("action", ["s3:GetObjectLegalHold", "s3:GetObjectRetention"])
def test_protection_that_may_not_be_read_is_neither_released_nor_left_out(
    holdall_source, unlocked, target, monkeypatch, action
):
    admin = connect(1)
    reader = holdall_source.store.access_keys.create("reader", grants="unlocked:read")
    monkeypatch.setenv("HOLDALL_MIRROR_ACCESS_KEY_ID", reader.id)
    monkeypatch.setenv("HOLDALL_MIRROR_SECRET_ACCESS_KEY", reader.secret)

    def put_protected(key):
        unlocked.put(key, b"x")
        unlocked.set_legal_hold(key, True)
        unlocked.set_retention(key, LATER, mode="governance")

    put_protected("old")
    assert not target.mirror("s3://unlocked").failed
    put_protected("new")
    deny = {"Effect": "Deny", "Principal": "*", "Action": action}
    policy = {"Statement": [deny | {"Resource": "arn:aws:s3:::unlocked/*"}]}
    admin.put_bucket_policy(Bucket="unlocked", Policy=json.dumps(policy))

    report = target.mirror("s3://unlocked", delete=True)

    assert {key: "AccessDenied" in why for key, why in report.failed.items()} == {
        "old": True,
        "new": True,
    }
    assert target.stat("old").legal_hold and target.stat("old").retain_until == LATER
    assert not target.exists("new")
