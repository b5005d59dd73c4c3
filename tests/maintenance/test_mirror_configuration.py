"""A mirror brings a bucket's configuration, and never overwrites what was set here."""

import json
from xml.etree.ElementTree import fromstring

import httpx
import pytest

import holdall
from holdall.lifecycle import DAY
from holdall.maintenance.mirror import documents
from tests.support.mirrors import Origin, answers
from tests.support.programs import run
from tests.support.relay import Relay


@pytest.fixture
def origin(minio, monkeypatch):
    return Origin(minio, monkeypatch)


def make_public(origin, **more):
    statement = {"Effect": "Allow", "Principal": "*", "Action": "s3:GetObject"}
    statement |= {"Resource": f"arn:aws:s3:::{origin.name}/*"} | more
    policy = json.dumps({"Version": "2012-10-17", "Statement": [statement]})
    origin.call("put_bucket_policy", Policy=policy)


def config(store):
    return store.bucket("target").record.config


def test_what_minio_lacks_comes_from_a_server_that_has_it(server, start_server, monkeypatch):
    origin = Origin(server, monkeypatch, versioned=True)
    rule = {"AllowedOrigins": ["https://a.example"], "AllowedMethods": ["GET"], "MaxAgeSeconds": 5}
    origin.call("put_bucket_cors", CORSConfiguration={"CORSRules": [rule]})
    origin.call("put_bucket_acl", ACL="authenticated-read")
    origin.call(
        "put_bucket_ownership_controls",
        OwnershipControls={"Rules": [{"ObjectOwnership": "ObjectWriter"}]},
    )
    origin.call(
        "put_public_access_block", PublicAccessBlockConfiguration={"BlockPublicPolicy": True}
    )
    selects = {"Prefix": "a", "Tags": [{"Key": "k", "Value": "v"}], "ObjectSizeLessThan": 9}
    origin.set_lifecycle({"ID": "r", "Filter": {"And": selects}, "Expiration": {"Days": 3}})
    origin.put("open", ACL="public-read", StorageClass="STANDARD_IA")
    origin.put("closed", ACL="public-read")
    origin.put_parts("parts", [b"only"])
    other = start_server()
    with holdall.open(other.location) as store:
        for _ in range(2):
            assert store.mirror(origin.url, verify=True)[origin.name].ok
        origin.call("put_object_acl", Key="closed", ACL="private")
        assert store.mirror(origin.url)[origin.name].updated == 1
    assert httpx.get(f"{other.url}/{origin.name}/open").status_code == 200
    assert httpx.get(f"{other.url}/{origin.name}/closed").status_code == 403

    def said(s3):
        at = {"Bucket": origin.name}
        acls = s3.get_bucket_acl(**at), s3.get_object_acl(**at, Key="open")
        return (
            answers(s3, origin.name),
            [acl["Grants"][0] for acl in acls],
            s3.get_public_access_block(**at)["PublicAccessBlockConfiguration"],
            s3.get_bucket_ownership_controls(**at)["OwnershipControls"],
        )

    assert said(other.client()) == said(origin.client)


def test_a_part_follows_the_source_until_it_is_changed_here(origin, store):
    target = store.create_bucket("target")
    make_public(origin)
    origin.set_lifecycle({"ID": "theirs", "Expiration": {"Days": 1}})
    assert target.mirror(origin.url).ok
    assert "arn:aws:s3:::target/*" in config(store).policy.text
    target.set_lifecycle([])
    origin.call("delete_bucket_policy")
    assert target.mirror(origin.url).ok
    assert (config(store).policy, config(store).lifecycle) == (None, ())
    assert list(target.mirror(origin.url, verify=True).left_behind) == ["lifecycle"]
    origin.set_lifecycle({"ID": "newer", "Expiration": {"Days": 2}})
    assert "set here is kept" in target.mirror(origin.url).left_behind["lifecycle"]


def test_files_that_were_here_before_are_neither_exposed_nor_expired(origin, store):
    target = store.create_bucket("target")
    target.put("mine", b"x")
    make_public(origin)
    origin.set_lifecycle({"ID": "r", "Expiration": {"Days": 1}})
    assert set(target.mirror(origin.url).left_behind) == {"policy", "lifecycle"}
    assert (config(store).policy, config(store).lifecycle) == (None, ())


def test_an_answer_with_no_content_means_that_nothing_is_set(origin, store, relay):
    """Garage answers so."""
    origin.through(relay)
    relay.before = lambda request: 204 if request.path.endswith("?website") else None
    assert store.create_bucket("target").mirror(origin.url).ok


def test_what_cannot_come_is_named(origin, store, relay):
    make_public(
        origin, Action="s3:ListenBucketNotification", Resource=f"arn:aws:s3:::{origin.name}"
    )
    default = {"ApplyServerSideEncryptionByDefault": {"SSEAlgorithm": "AES256"}}
    origin.call("put_bucket_encryption", ServerSideEncryptionConfiguration={"Rules": [default]})
    origin.through(relay)
    relay.before = lambda request: 403 if request.path.endswith("?tagging") else None
    report = store.create_bucket("target").mirror(origin.url)
    assert set(report.left_behind) == {"policy", "encryption", "tags"} and not report.ok


def test_a_rule_is_never_widened_by_what_is_not_understood():
    rule = "<Rule><ID>{}</ID><Status>Enabled</Status><Filter/><Expiration><Days>1</Days>{}</Rule>"
    rules = (
        rule.format(
            "all", "<ExpiredObjectAllVersions>true</ExpiredObjectAllVersions></Expiration>"
        ),
        rule.format("tier", "</Expiration><Transition><Days>1</Days></Transition>"),
    )
    lost = []
    [kept] = documents.lifecycle(fromstring(f"<_>{''.join(rules)}</_>"), lost)
    assert (kept.id, kept.expire_days) == ("tier", 1)
    assert "ExpiredObjectAllVersions" in lost[0] and "transitions" in lost[1]


def test_lifecycle_rules_do_not_act_on_a_half_copied_history(minio, store, clock, monkeypatch):
    origin = Origin(minio, monkeypatch, versioned=True)
    origin.set_lifecycle({"ID": "r", "Expiration": {"Days": 1}})
    for _ in range(3):
        origin.put("a", bytes(70_000))
    clock.now += 3 * DAY
    target = store.create_bucket("target")
    assert target.mirror(origin.url, progress=lambda *_: store.sweep(now=True)).copied == 3
    assert [one.deleted for one in target.versions("a")] == [False] * 3
    store.sweep(now=True)
    assert not target.exists("a")


@pytest.mark.parametrize("access", ["download", "upload", "public"])
def test_the_policies_that_mc_writes_come(minio, origin, store, tmp_path, access):
    host = minio.url.replace("//", f"//{minio.access_key}:{minio.secret_key}@")
    place, env = f"old/{origin.name}/folder", {"MC_HOST_old": host, "MC_UPDATE": "off"}
    run("mc", "--config-dir", tmp_path / "mc", "anonymous", "set", access, place, env=env)
    assert store.create_bucket("target").mirror(origin.url).left_behind == {}
    assert "arn:aws:s3:::target/folder*" in config(store).policy.text


def test_a_policy_waits_for_the_key_that_it_names(origin, store):
    make_public(origin, Principal={"AWS": ["arn:aws:iam:::user/reader"]})
    target = store.create_bucket("target")
    assert "reader" in target.mirror(origin.url).left_behind["policy"]
    store.access_keys.create("reader")
    assert target.mirror(origin.url).ok and "reader" in config(store).policy.principals


def test_an_acl_that_cannot_be_read_is_left_as_it_is(server, store, monkeypatch):
    origin = Origin(server, monkeypatch)
    origin.put("open", ACL="public-read")
    with Relay(server.port) as relay:
        origin.through(relay)
        store.mirror(origin.url)
        before = store.bucket(origin.name).stat("open")
        relay.before = lambda request: 403 if "/open?acl" in request.path else None
        report = store.mirror(origin.url)[origin.name]
    assert before.acl is not None and store.bucket(origin.name).stat("open").acl == before.acl
    assert list(report.left_behind) == ["object ACLs"]


def test_a_file_does_not_get_the_acl_of_the_one_that_replaces_it(server, store, monkeypatch):
    def replace_it(request):
        if "/a?tagging" in request.path:
            origin.put("a", b"for all", ACL="public-read")

    origin = Origin(server, monkeypatch)
    origin.put("a", b"secret")
    with Relay(server.port) as relay:
        origin.through(relay)
        store.mirror(origin.url)
        relay.before = replace_it
        report = store.mirror(origin.url)[origin.name]
    bucket = store.bucket(origin.name)
    assert (bucket.get("a"), bucket.stat("a").acl, list(report.failed)) == (b"secret", None, ["a"])
