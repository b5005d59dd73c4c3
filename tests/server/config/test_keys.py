import hashlib
import json
from unittest.mock import Mock

import pytest

from holdall import InvalidArgument
from holdall.rules import declared_keys
from holdall.server.config import load
from tests.server.test_reload import hang_up
from tests.support.keys import http
from tests.support.protocols import bearer

POLICY = {
    "Statement": {
        "Effect": "Deny",
        "Principal": {"AWS": "app"},
        "Action": "s3:PutObject",
        "Resource": "arn:aws:s3:::docs/kept/*",
    }
}
FILE = """\
keys:
  app:
    id: APP
    secret_file: app.secret
    grants: [docs:write, "logs-*:read"]
  monitor:
    secret_env: MONITOR_SECRET
    metrics: true
buckets:
  docs:
    policy_file: policy.json
    lifecycle:
      drafts: {prefix: drafts/, tags: {state: old}, larger_than: 1kB, expire_days: 7}
    cors_rules:
      site: {origins: ["https://example.com"], methods: [get, PUT], max_age: 1h}
"""
VARIABLES = {"MONITOR_SECRET": "monitor-secret"}


@pytest.fixture
def file(tmp_path):
    (tmp_path / "app.secret").write_bytes(b"\xef\xbb\xbfapp-secret\r\n")
    (tmp_path / "policy.json").write_text(json.dumps(POLICY), "utf-8-sig")
    (file := tmp_path / "holdall.yaml").write_text(FILE)
    return file


def test_keys_and_rules_are_as_declared_and_follow_a_reload(start_server, file):
    server = start_server("--config", file, env=VARIABLES)
    s3 = server.client()

    def put(key, secret="app-secret"):
        return http.put(f"{server.url}/docs/{key}", headers=bearer(secret)).status_code

    assert (put("a"), put("kept/a"), put("a", "monitor-secret")) == (201, 403, 403)
    s3.put_bucket_policy(Bucket="docs", Policy=json.dumps(POLICY, indent=1))
    assert put("kept/a") == 403
    assert server.client("APP", "app-secret").list_objects_v2(Bucket="docs")["KeyCount"] == 1
    assert http.get(f"{server.url}/_/metrics", headers=bearer("monitor-secret")).is_success
    [rule] = s3.get_bucket_lifecycle_configuration(Bucket="docs")["Rules"]
    assert (rule["ID"], rule["Expiration"]) == ("drafts", {"Days": 7})
    assert rule["Filter"]["And"] == {
        "Prefix": "drafts/",
        "Tags": [{"Key": "state", "Value": "old"}],
        "ObjectSizeGreaterThan": 1000,
    }
    [cors] = s3.get_bucket_cors(Bucket="docs")["CORSRules"]
    assert (cors["AllowedMethods"], cors["MaxAgeSeconds"]) == (["GET", "PUT"], 3600)

    file.write_text(FILE.replace("  app:", "  renamed:"))
    hang_up(server, "line 11: The principal 'app' is not")
    assert put("b") == 201

    (file.parent / "app.secret").write_text("another-secret")
    file.write_text(FILE.partition("buckets:")[0] + "buckets:\n  docs: {policy: , lifecycle: }")
    hang_up(server, "Reloaded")
    assert (put("c"), put("kept/a", "another-secret")) == (401, 201)
    with pytest.raises(s3.exceptions.ClientError, match="NoSuchLifecycleConfiguration"):
        s3.get_bucket_lifecycle_configuration(Bucket="docs")
    assert s3.get_bucket_cors(Bucket="docs")["CORSRules"] == [cors]


def test_a_name_that_comes_back_with_another_secret_is_a_new_key(start_server, file):
    def declare(secret):
        file.write_text(f"keys:\n  team: {{secret: {secret}, create_buckets: true}}" * bool(secret))

    def status_after(*secrets):
        for secret in secrets:
            declare(secret)
            hang_up(server, "Reloaded")
        return http.get(f"{server.url}/theirs", headers=bearer(secrets[-1])).status_code

    declare("first-secret")
    server = start_server("--config", file)
    http.put(f"{server.url}/theirs", headers=bearer("first-secret")).raise_for_status()
    assert status_after("rotated-secret") == 200
    assert status_after("", "rotated-secret") == 200
    assert status_after("", "another-secret") == 403
    assert "So it is a new key" in server.log
    assert status_after("another-secret") == 403


def test_only_new_secrets_are_hashed_one_by_one(disk_store, file, monkeypatch):
    def hashes(*secrets):
        lines = (f"  key{number}: {{secret: {one}-secret}}\n" for number, one in enumerate(secrets))
        file.write_text("keys:\n" + "".join(lines))
        scrypt.reset_mock()
        assert {key.serial for key in load({}, {}, file).declare(disk_store)} == {"file"}
        return scrypt.call_count

    monkeypatch.setattr(hashlib, "scrypt", scrypt := Mock(wraps=hashlib.scrypt))
    hashes(*"abcd")
    assert hashes(*"abce") == 2
    declared_keys._fingerprint.cache_clear()  # As at a restart.
    assert hashes(*"abce") == 1


def test_a_run_with_no_file_removes_no_key(disk_store, file):
    before = load({}, VARIABLES, file).declare(disk_store)
    load({}, {}, None).declare(disk_store)
    after = load({}, {"MONITOR_SECRET": "rotated-secret"}, file).declare(disk_store)
    assert [key.principal for key in after] == [key.principal for key in before]


def test_declaring_again_changes_nothing(disk_store, file):
    keys = load({}, VARIABLES, file).declare(disk_store)
    changes = list(disk_store.changes())
    assert load({}, VARIABLES, file).declare(disk_store) == keys
    assert list(disk_store.changes()) == changes


def test_a_grant_does_not_follow_a_name_that_another_tenant_took(disk_store, file):
    file.write_text("keys:\n  app: {secret: app-secret, grants: theirs:read}")
    theirs = disk_store.create_bucket("theirs", owner="tenant:1").record
    [key] = load({}, {}, file).declare(disk_store)
    assert not key.grants[0].covers(theirs)


def test_a_declared_bucket_that_another_tenant_took_is_left_alone(disk_store, file, caplog):
    file.write_text(
        "buckets:\n  docs: {key: docs-secret, public: true}\n"
        "keys:\n  app: {secret: app-secret, grants: docs:read}\n"
        "webhooks:\n  hook: {url: 'http://127.0.0.1:9/', bucket: docs}"
    )
    load({}, {}, file).declare(disk_store)
    disk_store.delete_bucket("docs")
    theirs = disk_store.create_bucket("docs", owner="tenant:1").record
    keys = load({}, {}, file).declare(disk_store)
    assert [key.grants[0].covers(theirs) for key in keys] == [False, False]
    assert disk_store.bucket("docs").record == theirs
    assert "another owner" in disk_store.webhooks.get("hook").last_error
    assert "line 2: bucket 'docs' belongs to the key 'tenant'" in caplog.text


def test_a_name_means_the_stored_key_before_a_bucket_s_own(disk_store, file):
    """As it does in a policy that is set over S3."""
    stored = disk_store.access_keys.create("docs")
    (file.parent / "policy.json").write_text(json.dumps(POLICY).replace('"app"', '"docs"'))
    file.write_text("buckets:\n  docs: {key: docs-secret, owner: docs, policy_file: policy.json}")
    load({}, {}, file).declare(disk_store)
    bucket = disk_store.bucket("docs").record
    assert bucket.owner == bucket.config.policy.principals["docs"] == stored.principal


def test_a_declared_bucket_may_name_its_owner(disk_store, file):
    team = disk_store.access_keys.create("team", create_buckets=True)
    disk_store.create_bucket("old", owner=team.principal)
    file.write_text(
        "buckets:\n  old: {owner: team, key: old-secret, public: true}\n"
        "  new: {owner: team, key: new-secret, public: true}\n"
        "webhooks:\n  hook: {url: 'http://127.0.0.1:9/', bucket: new}"
    )
    keys = load({}, {}, file).declare(disk_store)
    for key in keys:
        bucket = disk_store.bucket(key.name).record
        assert (bucket.owner, bucket.settings.public) == (team.principal, True)
        assert key.grants[0].covers(bucket)
    assert disk_store.webhooks.get("hook").last_error is None
    disk_store.access_keys.delete("team")
    assert load({}, {}, file).declare(disk_store) == keys


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("app.secret", "missing", "line 4: cannot read"),
        ("MONITOR_SECRET", "OTHER", "line 7: the variable OTHER is not set"),
        ("secret_env: MONITOR_SECRET", "secret: app-secret", "line 6: another key has"),
        ("secret_env: MONITOR_SECRET", "id: m", "line 6: the key monitor needs one of secret"),
        ("id: APP", "secret: two-secrets", "line 4: give only one"),
        ("id: APP", "admin: yes", "line 2: grants cannot limit"),
        ("docs:write", "docs:own", "line 5: a grant is"),
        ("metrics: true", "metric: true", "line 8: .*did you mean 'metrics'"),
        ("  monitor:", "  stored:", "line 6: the store has a key named"),
        ("policy_file: policy.json", "policy: '{'", "line 11: The policy is not valid"),
        ("policy_file: policy.json", "policy: {Version: a}", "line 11: give the JSON as text"),
        ("policy_file: policy.json", "owner: nobody", "line 11: no access key is named"),
        ("expire_days: 7", "expire_days: 7d", "line 13: expire_days must be a whole number"),
        ("expire_days: 7", "enabled: true", "line 13: .*it does nothing"),
        ("prefix: drafts/", "prefix: ", "line 13: prefix is empty"),
        ("{state: old}", "{}", "line 13: tags is empty"),
        ("get, PUT", "FETCH", "line 15: 'FETCH' is not one of"),
    ],
)
def test_a_mistake_names_its_line_and_changes_nothing(disk_store, file, old, new, cause):
    disk_store.access_keys.create("stored")
    file.write_text(FILE.replace(old, new))
    with pytest.raises(InvalidArgument, match=cause):
        load({}, VARIABLES, file).declare(disk_store)
    assert not list(disk_store.buckets())
