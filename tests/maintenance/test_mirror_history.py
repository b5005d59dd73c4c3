"""A mirror brings every version in order, follows deletions, and compares both sides."""

import asyncio
import json
import random
from datetime import UTC, datetime, timedelta
from itertools import islice

import pytest

import holdall
from holdall import limits
from holdall.limits import MIB
from holdall.maintenance.mirror import listing
from tests.support.encrypted import KEY, MARK, files_with, marked
from tests.support.feed import Replay
from tests.support.mirrors import Origin, answers

LATER = datetime.now(UTC).replace(microsecond=0) + timedelta(days=30)
HELD = {"ObjectLockLegalHoldStatus": "ON"}


@pytest.fixture
def origin(minio, monkeypatch):
    return Origin(minio, monkeypatch, versioned=True)


@pytest.fixture
def target(store):
    yield store.create_bucket("target")
    assert store.check(deep=True).ok
    Replay().catch_up(store).require_listings_of(store)


def ids(bucket, key):
    return [info.version for info in bucket.versions(key)][::-1]


def test_both_sides_give_the_same_answers(minio, start_server, monkeypatch):
    origin, draw = Origin(minio, monkeypatch, locked=True), random.Random(0).randbytes
    for number in range(4):
        origin.put("a b+é", b"%d" % number, Tagging=f"n={number}", Metadata={"n": str(number)})
        if number % 2:
            origin.delete("a b+é")
    origin.put(
        "held", marked(99), ObjectLockMode="COMPLIANCE", ObjectLockRetainUntilDate=LATER, **HELD
    )
    origin.put("sha", draw(80_000), ChecksumAlgorithm="SHA256", StorageClass="REDUCED_REDUNDANCY")
    origin.put("sse", marked(500), ServerSideEncryption="AES256", CacheControl="no-store")
    origin.put("kms", marked(90_000), ServerSideEncryption="aws:kms", SSEKMSKeyId="test-key")
    origin.put_parts("parts", [draw(5 * MIB + 3), b"end"], "SHA256", Tagging="big=yes")
    origin.put_parts(
        "crc", [marked(5 * MIB), b"end"], ChecksumType="FULL_OBJECT", ServerSideEncryption="AES256"
    )
    rule = {"DefaultRetention": {"Mode": "GOVERNANCE", "Days": 2}}
    lock = {"ObjectLockEnabled": "Enabled", "Rule": rule}
    origin.call("put_object_lock_configuration", ObjectLockConfiguration=lock)
    origin.put("by default")
    origin.call("put_bucket_tagging", Tagging={"TagSet": [{"Key": "team", "Value": "a"}]})
    origin.set_lifecycle({"ID": "old", "NoncurrentVersionExpiration": {"NoncurrentDays": 9}})
    default = {"ApplyServerSideEncryptionByDefault": {"SSEAlgorithm": "AES256"}}
    origin.call("put_bucket_encryption", ServerSideEncryptionConfiguration={"Rules": [default]})
    allow = {"Effect": "Allow", "Principal": {"AWS": ["*"]}, "Action": ["s3:GetObject"]}
    allow["Resource"] = [f"arn:aws:s3:::{origin.name}/sha"]
    origin.call(
        "put_bucket_policy", Policy=json.dumps({"Version": "2012-10-17", "Statement": [allow]})
    )

    server = start_server(env={"HOLDALL_ENCRYPTION_KEY": KEY})
    with holdall.open(server.location, encryption_key=KEY) as store:
        report = store.mirror(origin.url, verify=True)[origin.name]
        assert (report.failed, report.left_behind) == ({}, {})
        assert (report.copied, report.verified) == (13, 11)
        with pytest.raises(holdall.Protected):
            store.bucket(origin.name).delete("held", all_versions=True)
        assert store.check(deep=True).ok
        store.bucket(origin.name).export(archive := server.folder / "export.zip")
        again = store.import_bucket(archive, "again")
        assert ids(again, "a b+é") == ids(store.bucket(origin.name), "a b+é")
        assert again.stat("sha").storage_class == "REDUCED_REDUNDANCY"
    assert files_with(server.folder / "store", MARK) == []
    theirs, ours = answers(origin.client, origin.name), answers(server.client(), origin.name)
    assert ours.keys() == theirs.keys()
    assert {name: d for name in theirs if (d := differences(theirs[name], ours[name]))} == {}


def differences(theirs, ours):
    """All but the ways in which the two servers word the same facts."""
    if (theirs, ours) == ("NoSuchObjectLockConfiguration", {"LegalHold": {"Status": "OFF"}}):
        return None
    if not (isinstance(theirs, dict) and isinstance(ours, dict)):
        return None if theirs == ours else (theirs, ours)
    for rule in ours.get("ServerSideEncryptionConfiguration", {}).get("Rules", []):
        assert rule.pop("BucketKeyEnabled") is False
    # An encrypted store encrypts everything. MinIO alone tells when an old version will expire.
    only_ours = {"ServerSideEncryption", "ChecksumType", "TransitionDefaultMinimumObjectSize"}
    names = (theirs.keys() - {"Expiration"}) | (ours.keys() - only_ours)
    pairs = {name: (theirs.get(name), ours.get(name)) for name in names}
    return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}


def test_a_second_run_downloads_nothing(origin, target, relay, monkeypatch):
    monkeypatch.setattr(limits, "PAGE", 2)
    made = [origin.put("d/a +", b"1"), origin.delete("d/a +"), origin.put("d/a +", b"2")]
    made += [origin.put("d/a +", b"3"), origin.delete("d/a +")]
    origin.put("d/b")
    origin.through(relay)
    assert target.mirror(origin.url).copied == 6
    assert ids(target, "d/a +") == made
    relay.requests.clear()
    assert target.mirror(origin.url, delete=True) == holdall.MirrorReport(unchanged=6)
    asked = [request.path for request in relay.requests if f"{origin.name}/d" in request.path]
    assert len(asked) == 4 and all("?tagging" in path for path in asked)


def test_an_encrypted_version_is_left_and_later_takes_its_place(
    origin, store, target, tmp_path, monkeypatch
):
    made = [origin.put("a", b"1"), origin.put("a", marked(99), ServerSideEncryption="AES256")]
    made += [origin.delete("a"), origin.put("a", b"3")]
    origin.set_lifecycle({"ID": "r", "Expiration": {"Days": 1}})
    report = target.mirror(origin.url)
    assert report.failed["a"].startswith(f"version {made[1]}: it is encrypted there")
    assert "wait" in report.left_behind["lifecycle"] and not target.record.config.lifecycle
    assert files_with(tmp_path / "store") == []
    with holdall.open(tmp_path / "store", encryption_key=KEY, cleanup_interval=None) as keyed:
        keyed.encryption.enable()
        target = keyed.bucket("target")
        assert target.mirror(origin.url) == holdall.MirrorReport(1, 99, unchanged=3)
        assert ids(target, "a") == made and target.get("a") == b"3"
        assert [rule.id for rule in keyed.bucket("target").record.config.lifecycle] == ["r"]
    assert files_with(tmp_path / "store") == []


def test_null_versions_follow_the_source(minio, target, monkeypatch):
    origin = Origin(minio, monkeypatch)
    origin.put("a", b"before")
    target.mirror(origin.url)
    origin.set_versioning("Enabled")
    origin.put("a", b"during")
    assert target.mirror(origin.url) == holdall.MirrorReport(1, 6, unchanged=1)
    origin.set_versioning("Suspended")
    origin.put("a", b"after")
    assert target.mirror(origin.url, verify=True).ok
    assert [(one.size, one.null) for one in target.versions("a")] == [(5, True), (6, False)]
    assert not target.configure().versioning


def test_what_was_written_here_stays_on_top(origin, target, clock):
    made = [origin.put("a", b"1")]
    target.mirror(origin.url)
    made.append(origin.put("a", b"2"))
    clock.now += 3600
    made.append(target.put("a", b"mine").version)
    assert target.mirror(origin.url, delete=True) == holdall.MirrorReport(1, 1, 1, kept=["a"])
    assert ids(target, "a") == made


def test_delete_takes_only_what_came_from_this_source(origin, minio, target, monkeypatch):
    made = {key: origin.put(key) for key in ("gone", "moved", "held", "marked")}
    marker, newer = origin.delete("marked"), origin.put("gone", b"newer")
    target.mirror(origin.url)
    target.put("mine", b"x")
    target.copy("gone", "copied")
    target.move("moved", "elsewhere")
    target.set_legal_hold("held", True)
    for key, version in [
        ("gone", newer),
        ("marked", marker),
        ("moved", made["moved"]),
        ("held", made["held"]),
    ]:
        origin.delete(key, VersionId=version)
    assert target.mirror(origin.url) == holdall.MirrorReport(unchanged=2)
    assert set(target.mirror(origin.url, verify=True).failed) == {"gone", "marked", "held"}
    report = target.mirror(origin.url, delete=True)
    assert report.deleted == 2 and list(report.failed) == ["held"]
    everything = ["copied", "elsewhere", "gone", "held", "marked", "mine"]
    assert [info.key for info in target.list()] == everything and target.get("gone") == b"x"
    assert target.mirror(Origin(minio, monkeypatch).url, delete=True).deleted == 0


@pytest.mark.parametrize("fault", ["refused", "cut", "empty", "short of a key"])
def test_a_bad_listing_deletes_nothing(origin, target, relay, monkeypatch, fault):
    monkeypatch.setattr(limits, "PAGE", 2)
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    for key in "abcd":
        origin.put(key)
    origin.through(relay)
    target.mirror(origin.url)
    if fault == "short of a key":
        whole = listing.histories
        monkeypatch.setattr(listing, "histories", lambda *given: islice(whole(*given), 1, None))
        assert "did not list it" in target.mirror(origin.url, delete=True).failed["a"]
    else:
        hook, value = {"refused": ("before", 403), "cut": ("cut", 300), "empty": ("before", 200)}[
            fault
        ]
        setattr(relay, hook, lambda request: value if "key-marker" in request.path else None)
        with pytest.raises((holdall.Unavailable, holdall.InvalidArgument)):
            target.mirror(origin.url, delete=True)
    assert [info.key for info in target.list()] == list("abcd")


def test_verify_finds_damage_and_brings_new_tags_and_holds(minio, store, tmp_path, monkeypatch):
    origin = Origin(minio, monkeypatch, locked=True)
    origin.put("large", bytes(100_000))
    origin.put("changed")
    origin.put("released", **HELD)
    target = store.create_bucket("target")
    target.mirror(origin.url)
    origin.call(
        "put_object_tagging", Key="changed", Tagging={"TagSet": [{"Key": "a", "Value": "b"}]}
    )
    origin.call(
        "put_object_retention",
        Key="changed",
        Retention={"Mode": "COMPLIANCE", "RetainUntilDate": LATER},
    )
    for key, status in {"changed": "ON", "released": "OFF"}.items():
        origin.call("put_object_legal_hold", Key=key, LegalHold={"Status": status})
    [blob] = (
        path for path in (tmp_path / "store/blobs").rglob("*") if path.stat().st_size == 100_000
    )
    blob.chmod(0o600)
    blob.write_bytes(b"x" * 100_000)

    report = target.mirror(origin.url, verify=True)

    assert set(report.failed) == {"large", "released"} and report.updated == 1
    assert "bytes" in report.failed["large"] and "legal hold" in report.failed["released"]
    info = target.stat("changed")
    assert (info.tags, info.legal_hold, info.retain_until) == ({"a": "b"}, True, LATER)
    assert list(target.mirror(origin.url, verify=True, delete=True).failed) == ["large"]


def tag(origin, key, value):
    origin.call("put_object_tagging", Key=key, Tagging={"TagSet": [{"Key": "a", "Value": value}]})


def test_a_plain_run_brings_what_has_changed_in_place(minio, target, monkeypatch):
    origin = Origin(minio, monkeypatch, locked=True)
    old, _ = origin.put("a", Tagging="a=old"), origin.put("a")
    origin.put("released", **HELD)
    target.mirror(origin.url)
    where = {"Key": "a", "VersionId": old}
    origin.call("delete_object_tagging", **where)
    origin.call("put_object_legal_hold", **where, LegalHold={"Status": "ON"})
    retention = {"Mode": "GOVERNANCE", "RetainUntilDate": LATER}
    origin.call("put_object_retention", Key="a", Retention=retention)
    tag(origin, "a", "new")
    assert target.mirror(origin.url) == holdall.MirrorReport(unchanged=3, updated=2)
    new, older = target.versions("a")
    assert (new.tags, new.retain_until) == ({"a": "new"}, LATER)
    assert (older.tags, older.legal_hold) == ({}, True)
    origin.call("put_object_legal_hold", Key="released", LegalHold={"Status": "OFF"})
    assert "legal hold" in target.mirror(origin.url).failed["released"]
    assert target.stat("released").legal_hold
    assert target.mirror(origin.url, delete=True).ok and not target.stat("released").legal_hold


def test_what_was_changed_here_in_place_stays(minio, target, relay, monkeypatch):
    origin = Origin(minio, monkeypatch, locked=True)
    for key in "here", "both", "there":
        origin.put(key, Tagging="a=first")
    origin.through(relay)
    target.mirror(origin.url)
    target.set_legal_hold("here", True)
    for key in "here", "both":
        target.set_tags(key, {"a": "ours"})
    for key in "both", "there":
        tag(origin, key, "theirs")
    assert list(target.mirror(origin.url, delete=True).failed) == ["both"]
    relay.before = lambda request: 403 if "/there?tagging" in request.path else None
    assert list(target.mirror(origin.url).left_behind) == ["object tags"]
    tags = {info.key: info.tags["a"] for info in target.list()}
    assert tags == {"here": "ours", "both": "ours", "there": "theirs"}
    assert target.stat("here").legal_hold


def test_protection_that_may_not_be_read_keeps_the_version_out(minio, target, relay, monkeypatch):
    origin = Origin(minio, monkeypatch, locked=True)
    origin.put("a")
    origin.through(relay)
    relay.before = lambda request: 403 if "retention" in request.path else None
    assert list(target.mirror(origin.url).failed) == ["a"] and not target.exists("a")


def test_without_the_right_to_history_the_current_files_come(origin, target, relay):
    first = origin.put("a", b"1")
    origin.put("a", b"2")
    origin.through(relay)
    relay.before = lambda request: 403 if "?versions" in request.path else None
    report = target.mirror(origin.url, delete=True)
    assert set(report.left_behind) == {"versioning", "deletions"} and target.get("a") == b"2"
    relay.before = lambda request: None
    assert target.mirror(origin.url, delete=True) == holdall.MirrorReport(1, 1, unchanged=1)
    assert ids(target, "a")[0] == first and target.get("a") == b"2"


def test_versions_beyond_max_versions_are_named(origin, target):
    made = [origin.put("a", b"%d" % number) for number in range(3)]
    target.configure(max_versions=2)
    assert "max_versions" in target.mirror(origin.url).failed["a"]
    assert ids(target, "a") == made[1:]


def test_a_client_that_deletes_as_it_lists_misses_no_version(origin, server, served_store):
    made = [origin.put("a") for _ in range(6)]
    served_store.mirror(origin.url)
    s3, deleted = server.client(), []
    pages = s3.get_paginator("list_object_versions")
    for page in pages.paginate(Bucket=origin.name, PaginationConfig={"PageSize": 1}):
        for entry in page.get("Versions", []):
            deleted.append(entry["VersionId"])
            s3.delete_object(Bucket=origin.name, Key="a", VersionId=entry["VersionId"])
    assert deleted == made[::-1]


def test_the_inspector_judges_every_version(origin):
    judged = []

    def inspector(file):
        judged.append(body := file.read())
        if body == b"bad":
            raise holdall.Rejected("it is bad")

    for body in (b"1", b"bad", b"3"):
        origin.put("a", body)
    with holdall.open("memory://", inspector=inspector) as store:
        target = store.create_bucket("target", inspect=True)
        report = asyncio.run(store.aio.mirror(origin.url, jobs=1))[origin.name]
        assert report.ok and judged == []
        assert "it is bad" in target.mirror(origin.url).failed["a"]
        assert [target.get("a", version=one) for one in ids(target, "a")] == [b"1", b"3"]


def test_early_parts_outlive_the_timeout_while_later_ones_arrive(origin, store, target, clock):
    origin.put_parts("parts", [bytes(5 * MIB), bytes(5 * MIB), b"end"])

    def slowly(*_):
        clock.now += store.context.options.upload_timeout / 5
        store.sweep()

    assert target.mirror(origin.url, progress=slowly).ok
    assert target.get("parts") == bytes(10 * MIB) + b"end"


def test_a_bucket_with_dedupe_stores_the_same_bytes_once(origin, store):
    for key in ("a", "b", "c"):
        origin.put(key, bytes(70_000))
    target = store.create_bucket("target", dedupe=True)
    assert target.mirror(origin.url, jobs=1, verify=True).ok
    store.sweep(now=True)
    assert len(list(store.context.blobs.list())) == 1 and store.check(deep=True).ok
