"""A request that is held open, or a link that is kept, gains nothing by it."""

import asyncio
import io
import json
import random
import socket
import time
import zipfile
from base64 import b64encode
from functools import partial
from http.client import IncompleteRead
from types import SimpleNamespace

import pytest

import holdall
from holdall.access import AccessDenied, Caller
from holdall.library.bucket.links import signed_url
from holdall.rules.schema import layout
from holdall.server.auth.authentication import Keyring
from holdall.server.options import ServerOptions
from holdall.service.admin import store_for
from holdall.service.buckets import BucketAdmin
from holdall.service.changes import RECHECK_INTERVAL
from holdall.service.store import StoreService
from tests.server.test_reload import hang_up
from tests.service.rights.requests import allow
from tests.service.rights.test_races import document
from tests.support import wire
from tests.support.keys import assume_role, client_of, http, post_form
from tests.support.processes import wait_until
from tests.support.protocols import bearer, http_client
from tests.support.s3 import unique_name
from tests.support.stocked import overwrite, records

MIB = 1 << 20
LARGE = 64 * MIB  # more than a connection holds


def hold(server, method, target, body, headers=None):
    """Begin a request. The function that this gives sends its body, and gives the answer."""
    usual = {"Host": server.address, "Content-Length": len(body), "Expect": "100-continue"}
    connection = wire.begin(server, method, target, usual | (headers or {}))
    assert connection.recv(1024).startswith(b"HTTP/1.1 100")

    def finish():
        connection.sendall(body)
        return wire.finish(connection)

    return finish


def signing(server, key):
    """The server, as `wire.sign` needs it to sign with this key."""
    return SimpleNamespace(
        address=server.address, region=server.region, access_key=key.id, secret_key=key.secret
    )


@pytest.fixture(params=["delete", "rotate", "narrow"])
def revoke(request, served_store):
    keys = served_store.access_keys
    ways = {"delete": keys.delete, "rotate": keys.rotate}
    return ways.get(request.param, lambda name: keys.update(name, grants=()))


@pytest.fixture
def manager(served_store, docs):
    return served_store.access_keys.create(unique_name(), grants=f"{docs.name}:manage")


def test_a_deleted_admin_makes_no_key(server, served_store):
    keys, name = served_store.access_keys, unique_name()
    admin = keys.create(unique_name(), admin=True)
    body = json.dumps({"name": name, "id": name, "admin": True}).encode()
    finish = hold(server, "POST", "/_/api/keys", body, bearer(admin.secret))
    keys.delete(admin.name)
    assert finish().status == 401
    assert keys.find(name) is None


@pytest.mark.parametrize("what", ["key", "webhook", "bucket", "erasure"])
def test_a_change_that_is_queued_behind_its_admin_s_revocation_is_refused(tmp_path, receiver, what):
    async def attempt():
        async with holdall.open_async(tmp_path, create=True, cleanup_interval=None) as store:
            key = await store.access_keys.create("admin", admin=True)
            await store.create_bucket("gone")
            await store.delete_bucket("gone")
            caller = Caller(key, keys=Keyring(store, ServerOptions()))
            admin = store_for(store, caller)
            change = {
                "key": lambda: admin.access_keys.create("another", admin=True),
                "webhook": lambda: admin.webhooks.create("hook", receiver.url),
                "bucket": lambda: StoreService(store, caller).create_bucket("new"),
                "erasure": lambda: BucketAdmin(store, caller, "gone").erase(""),
            }[what]
            await store.access_keys.delete("admin")
            await change()

    with pytest.raises(AccessDenied, match="revoked"):
        asyncio.run(attempt())


def test_a_revoked_key_calls_no_tool(server, docs, manager, revoke):
    docs.put("k", b"secret")
    params = {"name": "download_object", "arguments": {"bucket": docs.name, "key": "k"}}
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
    headers = bearer(manager.secret) | {"Accept": "*/*", "Content-Type": "application/json"}
    finish = hold(server, "POST", "/_/mcp", body.encode(), headers)
    revoke(manager.name)
    assert finish().status in (401, 503)


@pytest.mark.parametrize("ending", ["revoked", "narrowed"])
def test_a_revoked_key_sets_no_policy(server, served_store, docs, manager, ending):
    body = document(docs.name, allow("s3:*", "*"))
    signer = signing(server, manager)
    path = f"/{docs.name}?policy"
    finish = hold(server, "PUT", path, body.encode(), wire.sign(signer, "PUT", path))
    if ending == "revoked":
        served_store.access_keys.delete(manager.name)
    else:
        served_store.access_keys.update(manager.name, grants=())
    assert finish().status == (403 if ending == "revoked" else 503)
    assert served_store.bucket(docs.name).record.config.policy is None


def test_a_form_stores_no_more_files_once_its_link_is_revoked(server, docs, manager, revoke):
    link = docs.upload_link(prefix="in/", base_url=server.url, signer=manager)
    part = '--x\r\nContent-Disposition: form-data; name="file"; filename="{}"\r\n\r\ncontent\r\n'
    body = (part.format("a") + part.format("b") + "--x--\r\n").encode()
    headers = {"Content-Type": "multipart/form-data; boundary=x"}
    finish = hold(server, "POST", link.removeprefix(server.url), body, headers)
    revoke(manager.name)
    assert finish().status == 403
    assert not list(docs.list())


def test_a_zip_takes_no_file_that_came_after_its_key_was_revoked(server, docs, manager, revoke):
    docs.put("a00", bytes(4 * MIB))
    for number in range(1, 30):  # more than the connection holds
        docs.copy("a00", f"a{number:02}")
    headers = {"Host": server.address, **bearer(manager.secret), "Connection": "close"}
    with wire.begin(server, "GET", f"/_/zip/{docs.name}", headers) as connection:
        assert connection.recv(12) == b"HTTP/1.1 200"
        revoke(manager.name)
        docs.put("z", b"written after the revocation")
        received = connection.makefile("rb").read()
    assert b"written after the revocation" not in received
    assert not zipfile.is_zipfile(io.BytesIO(received))


def uploads(server, docs, key):
    """One request for each way to send a file: its method, target, body and headers."""
    signer, secret = signing(server, key), bearer(getattr(key, "bearer", key.secret))
    token = {"x-amz-security-token": key.token} if hasattr(key, "token") else {}
    s3 = client_of(server, key)
    upload = s3.create_multipart_upload(Bucket=docs.name, Key="part")["UploadId"]
    for path in (f"/{docs.name}/s3", f"/{docs.name}/part?partNumber=1&uploadId={upload}"):
        yield "PUT", path, b"content", wire.sign(signer, "PUT", path, token)
    yield "PUT", f"/{docs.name}/large", bytes(MIB), secret
    yield "PUT", f"/{docs.name}/staged?stage", b"content", secret
    names = {"bucket": docs.name, "key": "tus"}
    tus = {
        "Tus-Resumable": "1.0.0",
        "Upload-Length": 7,
        "Content-Type": "application/offset+octet-stream",
        "Upload-Metadata": ",".join(
            f"{n} {b64encode(v.encode()).decode()}" for n, v in names.items()
        ),
    }
    yield "POST", "/_/tus/", b"content", secret | tus
    if not token:
        link = docs.upload_link("link", base_url=server.url, signer=key)
        yield "PUT", link.removeprefix(server.url), b"content", {}


@pytest.mark.parametrize("temporary", [False, True])
def test_no_upload_commits_after_its_key_was_revoked(server, docs, manager, revoke, temporary):
    key = assume_role(server, manager) if temporary else manager
    held = [hold(server, *request) for request in uploads(server, docs, key)]
    revoke(manager.name)
    assert {finish().status for finish in held} == {403}
    assert not list(docs.list())
    assert docs.usage().upload_size == 0


def test_an_upload_outlasts_a_change_that_leaves_its_rights(server, served_store, docs, manager):
    keys = manager, assume_role(server, manager)
    held = [hold(server, *request) for key in keys for request in uploads(server, docs, key)]
    served_store.access_keys.update(manager.name, add_grants="other:read")
    served_store.access_keys.rotate(manager.name, overlap="1h")
    assert {finish().status for finish in held} <= {200, 201, 202}


def test_no_upload_commits_after_its_key_has_left_the_config(start_server, tmp_path):
    (file := tmp_path / "holdall.yaml").write_text("buckets:\n  docs: {key: docs-secret}")
    server = start_server("--config", file)
    finish = hold(server, "PUT", "/docs/k", b"content", bearer("docs-secret"))
    file.write_text("buckets:\n  docs: {}")
    hang_up(server, "Reloaded")
    wait_until(
        lambda: http.get(f"{server.url}/docs", headers=bearer("docs-secret")).status_code == 401,
        "the reload",
    )
    assert finish().status == 403


def begin_download(server, path, headers):
    headers = {"Host": server.address, "Connection": "close", **headers}
    connection = wire.begin(server, "GET", path, headers)
    assert connection.recv(12) == b"HTTP/1.1 200"
    return connection


def is_whole(connection):
    with connection, connection.makefile("rb") as rest:
        return len(rest.read()) > LARGE


def test_a_download_ends_once_its_file_is_made_private(server, s3, docs):
    shared = allow("s3:GetObject", "*", StringEquals={"s3:ExistingObjectTag/shared": "yes"})
    s3.put_bucket_policy(Bucket=docs.name, Policy=document(docs.name, shared))
    docs.put("k", bytes(LARGE), tags={"shared": "yes"})
    source = {"Bucket": docs.name, "CopySource": f"{docs.name}/k"}
    s3.copy_object(**source, Key="acl", ACL="public-read", TaggingDirective="REPLACE")
    for key in ("tag", "update", "retagged", "replaced", "deleted"):
        s3.copy_object(**source, Key=key)
    wanted = {"acl": False, "tag": False, "update": False}
    wanted |= {"retagged": True, "replaced": True, "deleted": True}
    begun = {key: begin_download(server, f"/{docs.name}/{key}", {}) for key in wanted}
    s3.put_object_acl(Bucket=docs.name, Key="acl", ACL="private")
    s3.delete_object_tagging(Bucket=docs.name, Key="tag")
    s3.copy_object(**source, Key="update", TaggingDirective="REPLACE")
    tags = [{"Key": name, "Value": "yes"} for name in ("shared", "more")]
    s3.put_object_tagging(Bucket=docs.name, Key="retagged", Tagging={"TagSet": tags})
    docs.put("replaced", b"private")
    docs.delete("deleted")
    time.sleep(RECHECK_INTERVAL)
    assert {key: is_whole(one) for key, one in begun.items()} == wanted


def test_a_download_ends_once_it_is_no_longer_allowed(server, served_store, docs):
    keys = served_store.access_keys
    docs.configure(keep_deleted_for="1d", public=True)
    docs.put("k", bytes(LARGE))
    docs.copy("k", "gone")
    docs.delete("gone")
    deleted, narrowed, kept = (
        keys.create(unique_name(), grants=f"{docs.name}:write") for _ in "abc"
    )
    file = f"/{docs.name}/k"

    begin = partial(begin_download, server)
    ended = [
        begin(file, wire.sign(signing(server, deleted), "GET", file)),
        begin(f"/_/bin/{docs.name}?key=gone", bearer(deleted.secret)),
        begin(file, bearer(narrowed.secret)),
        begin(file, {}),
    ]
    going_on = begin(file, bearer(kept.secret))
    keys.delete(deleted.name)
    keys.update(narrowed.name, grants=())
    keys.update(kept.name, metrics=True)
    docs.configure(public=False)
    time.sleep(RECHECK_INTERVAL)
    assert [is_whole(one) for one in (*ended, going_on)] == [False] * 4 + [True]


def test_a_zip_ends_inside_a_file(server, served_store, docs, manager):
    docs.put("k", random.Random(0).randbytes(MIB) * 64, content_type="image/png")
    headers = {"Host": server.address, **bearer(manager.secret)}
    connection = wire.begin(server, "GET", f"/_/zip/{docs.name}", headers)
    assert connection.recv(12, socket.MSG_PEEK) == b"HTTP/1.1 200"
    logged = len(server.log)
    served_store.access_keys.delete(manager.name)
    time.sleep(RECHECK_INTERVAL)
    with pytest.raises(IncompleteRead) as cut:
        wire.finish(connection, "GET")
    assert len(cut.value.partial) < 64 * MIB
    assert "Traceback" not in server.log[logged:]


def test_the_journal_names_the_signer_of_an_upload_link(server, served_store, docs, manager):
    http.put(docs.upload_link("k", base_url=server.url, signer=manager), content=b"content")
    [change] = served_store.changes(bucket=docs.name, key="k")
    assert (change.actor_type, change.actor) == ("link", manager.name)


def test_a_link_does_not_reach_a_later_tenant_of_its_bucket_s_name(server, served_store, docs):
    links = [
        ("GET", docs.url("k", base_url=server.url)),
        ("PUT", docs.url("k", base_url=server.url, method="PUT")),
        ("GET", docs.zip_url(base_url=server.url)),
    ]
    admin = served_store.access_keys.create(unique_name(), admin=True)
    listen = signed_url(admin, server.url, f"{docs.name}/", {"events": "s3:ObjectCreated:*"}, "1h")

    def listening_status():
        with http.stream("GET", listen) as answer:
            return answer.status_code

    assert listening_status() == 200
    served_store.delete_bucket(docs.name)
    time.sleep(1.01)  # A link is dated to the second.
    tenant = http_client(
        server.url, served_store.access_keys.create(unique_name(), create_buckets=True).secret
    )
    tenant.put(f"/{docs.name}").raise_for_status()
    tenant.put(f"/{docs.name}/k", content=b"the tenant's").raise_for_status()
    assert [http.request(*link).status_code for link in links] == [403, 403, 403]
    assert listening_status() == 403
    assert http.get(served_store.bucket(docs.name).url("k", base_url=server.url)).is_success


@pytest.mark.parametrize("how", ["created", "imported"])
def test_a_link_to_a_tenant_s_bucket_does_not_reach_the_admins_later_one(server, tmp_path, how):
    name = unique_name()
    with holdall.open(server.location, cleanup_interval=None) as store:
        theirs = store.create_bucket(name, owner="tenant:1")
        theirs.put("k", b"content")
        theirs.export(tmp_path / "theirs.zip")
        link = theirs.url("k", base_url=server.url)
        assert http.get(link).status_code == 200
        store.delete_bucket(name, force=True)
        time.sleep(1.01)  # A link is dated to the second.
        if how == "created":
            store.create_bucket(name).put("k", b"the admins'")
        else:
            store.import_bucket(tmp_path / "theirs.zip", name)
        assert http.get(link).status_code == 403
        assert http.get(store.bucket(name).url("k", base_url=server.url)).status_code == 200


READS = [
    *("/docs/k", "/docs", "/docs/k?info", "/", "/_/zip/docs", "/_/bin/docs?key=gone", "/_/metrics"),
    *(f"/_/api/{route}" for route in ("me", "keys", "webhooks", "status", "buckets/docs/rights")),
    *(f"/_/api/changes{more}" for more in ("", "?wait=1", "/stream?wait=1")),
]


def test_no_read_on_postgresql_is_answered_by_a_cached_key(new_place, start_server):
    place = new_place("postgres+directory")
    with place.open(cleanup_interval=None) as other_node:
        server = start_server(*place.arguments, location=place.location, env=place.env)
        docs = other_node.create_bucket("docs", keep_deleted_for="1d")
        for key in ("k", "gone"):
            docs.put(key, b"content")
        docs.delete("gone")
        for path in READS:
            client = http_client(server.url, other_node.access_keys.create("a", admin=True).secret)
            with client.stream("GET", path) as answer:
                assert answer.status_code == 200, path
            other_node.access_keys.delete("a")
            assert client.get(path).status_code == 401, path
        parent = other_node.access_keys.create("parent", admin=True)
        for path in READS[:6]:
            client = http_client(server.url, (key := assume_role(server, parent)).bearer)
            assert client.get(path).status_code == 200, path
            other_node.access_keys.delete(key.id)
            assert client.get(path).status_code == 401, path


@pytest.mark.parametrize("erased", [False, True])
def test_an_undated_link_does_not_reach_a_later_tenant_either(start_server, erased):
    """boto3 signs links and forms with Version 2 unless it is told otherwise."""
    server = start_server()
    admin = server.client(signature_version="s3")

    def statuses(signer, name):
        link = signer.generate_presigned_url("put_object", {"Bucket": name, "Key": "k"})
        assert "AWSAccessKeyId" in link
        form = signer.generate_presigned_post(name, "k")
        return http.put(link).status_code, post_form(form).status_code

    def days_ago(days):
        return holdall.open(
            server.location, cleanup_interval=None, clock=lambda: time.time() - days * 86400
        )

    with days_ago(60) as store:
        key = store.access_keys.create("tenant", create_buckets=True)
        store.create_bucket("taken")
        store.create_bucket("own", owner=key.principal)
        for name in ("taken", "own"):
            store.delete_bucket(name)
        if erased:
            store.erase("taken")
    with days_ago(30) as store:
        store.sweep()
        for name in ("taken", "own", "unused"):
            store.create_bucket(name, owner=key.principal)
        store.delete_bucket("taken")
        store.create_bucket("taken", owner=key.principal)
    assert statuses(admin, "taken") == (403, 403)
    assert statuses(admin, "own") == statuses(admin, "unused") == (200, 204)
    assert statuses(client_of(server, key, signature_version="s3"), "taken") == (200, 204)


def test_a_key_that_another_node_ends_commits_no_form_in_an_encrypted_store(
    new_place, start_server
):
    place, master = new_place("postgres+directory"), b64encode(bytes(range(32))).decode()
    with place.open(cleanup_interval=None, encryption_key=master) as other_node:
        env = place.env | {"HOLDALL_ENCRYPTION_KEY": master}
        server = start_server(*place.arguments, location=place.location, env=env)
        docs, keys = other_node.create_bucket("docs"), other_node.access_keys

        def status(change):
            key = keys.create(name := unique_name(), grants="docs:write")
            form = client_of(server, key).generate_presigned_post("docs", name)
            files = {"file": bytes(32 * MIB)}  # more than a connection holds
            request = http.build_request("POST", form["url"], data=form["fields"], files=files)
            body = request.read()
            connection = wire.begin(server, "POST", "/docs", request.headers, body[:-100])
            change(name)
            connection.sendall(body[-100:])
            return wire.finish(connection).status, docs.exists(name)

        assert status(lambda name: keys.rotate(name, overlap="1h")) == (204, True)
        assert status(keys.rotate) == (403, False)


def test_the_older_record_of_a_deleted_bucket_s_name_is_swept():
    """Format 2 first kept a hash of the name for some days, which an erasure does not remove."""
    with holdall.open("memory://", cleanup_interval=None) as store:
        overwrite(store, b"Dn" + layout.time(1) + bytes(8), b"")
        store.sweep()
        assert records(store, b"Dn") == {}
