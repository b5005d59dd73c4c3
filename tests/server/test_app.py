"""What the server does for every protocol: bodies, connections, overload and addresses."""

import asyncio
import json
import os
from pathlib import Path

import httpx
import pytest
from starlette.applications import Starlette
from starlette.routing import Mount

import holdall
from holdall.server import create_app
from tests.support import wire
from tests.support.processes import wait_until
from tests.support.refusals import refused
from tests.support.s3 import S3Service
from tests.support.server import Server

PUBLIC = "https://files.example/outer"


@pytest.fixture(scope="module")
def proxied(tmp_path_factory):
    """A server that believes it is behind a proxy, with the file docs/k."""
    options = ["--public-url", PUBLIC, "--domain", "s3.example", "--trusted-proxies", "127.0.0.1"]
    with Server(tmp_path_factory.mktemp("proxied"), *options, "--bucket", "docs") as server:
        server.client().put_object(Bucket="docs", Key="k", Body=b"content")
        yield server


def stalled_put(server, path):
    headers = wire.sign(server, "PUT", path, {"Content-Length": "1000000"})
    return wire.begin(server, "PUT", path, headers, b"a start")


def test_every_answer_has_its_own_request_id(server):
    first, second = (wire.send(server, "GET", "/absent") for _ in range(2))
    assert first.headers["x-amz-request-id"].encode() in first.body
    assert first.headers["x-amz-request-id"] != second.headers["x-amz-request-id"]


def test_a_bearer_secret_is_checked(server, bucket_name):
    for secret, status in [(server.secret_key, 200), ("wrong", 401), ("", 401)]:
        bearer = {"Authorization": f"Bearer {secret}"}
        assert wire.send_as_is(server, "GET", f"/{bucket_name}", bearer).status == status


LATIN_1 = "caf\udce9"


@pytest.mark.parametrize("name", ["Cookie", "User-Agent", "Referer", "X-Forwarded-User"])
def test_a_header_that_is_not_utf_8_fails_no_request(server, bucket_name, name):
    assert wire.send_as_is(server, "GET", "/_/health", {name: LATIN_1}).status == 200
    headers = wire.sign(server, "PUT", f"/{bucket_name}/k") | {name: LATIN_1}
    assert wire.send_as_is(server, "PUT", f"/{bucket_name}/k", headers).status == 200


def test_a_signature_covers_the_bytes_of_a_header(server):
    headers = wire.sign(server, "GET", "/", {"X-City": "café"})
    assert wire.send_as_is(server, "GET", "/", headers).status == 200
    assert wire.send_as_is(server, "GET", "/", headers | {"X-City": LATIN_1}).status == 403


@pytest.mark.parametrize("name", ["x-amz-meta-a", "content-disposition", "content-type", "expires"])
def test_a_stored_header_must_be_utf_8(server, bucket_name, name):
    headers = {"Authorization": f"Bearer {server.secret_key}", name: LATIN_1}
    answer = wire.send_as_is(server, "PUT", f"/{bucket_name}/k", headers)
    assert answer.status == 400 and name.encode() in answer.body


def test_a_connection_is_kept_unless_a_100_continue_was_left_open(server, bucket_name):
    expect = {"Expect": "100-continue"}
    for bucket, headers, body, connection in [
        (bucket_name, expect, b"", "close"),
        ("absent", expect, b"unread", "close"),
        (bucket_name, {}, b"read", None),
    ]:
        answer = wire.send(server, "PUT", f"/{bucket}/k", headers, body)
        assert answer.headers["connection"] == connection


def test_boto3_goes_on_after_an_empty_body_or_an_early_refusal(server, bucket_name, tmp_path):
    client = server.client()
    (tmp_path / "empty").touch()
    client.upload_file(tmp_path / "empty", bucket_name, "empty")
    with refused(404, "NoSuchBucket"):
        client.put_object(Bucket="absent", Key="k", Body=bytes(3_000_000))
    client.put_object(Bucket=bucket_name, Key="k", Body=b"content")
    assert client.get_object(Bucket=bucket_name, Key="k")["Body"].read() == b"content"


def test_stalled_bodies_are_dropped(start_server):
    server = start_server("--body-idle-timeout", "0.3", "--bucket", "docs")
    for _round in range(2):
        for connection in [stalled_put(server, f"/docs/{number}") for number in range(3)]:
            assert wire.finish(connection).error == (400, "RequestTimeout")
    assert "Contents" not in server.client().list_objects_v2(Bucket="docs")


def test_uploads_past_the_limit_are_told_to_come_back(start_server):
    server = start_server("--max-uploads", "2", "--bucket", "docs")
    headers = wire.sign(server, "PUT", "/docs/k", {"Content-Length": "5", "Expect": "100-continue"})
    stalled = [wire.begin(server, "PUT", "/docs/k", headers) for _ in range(2)]
    for connection in stalled:
        assert b"100 Continue" in connection.recv(100)

    answer = wire.send(server, "PUT", "/docs/k", body=b"third")
    assert (answer.error, answer.headers["retry-after"]) == ((503, "SlowDown"), "1")
    assert wire.send(server, "GET", "/docs").status == 200

    for connection in stalled:
        connection.close()
    wait_until(lambda: wire.send(server, "PUT", "/docs/k").status == 200, "a place to be freed")


def test_a_download_stops_when_its_client_leaves(server, s3, bucket_name):
    size = 64 * 1024 * 1024
    s3.put_object(Bucket=bucket_name, Key="k", Body=bytes(size))
    workers = server.wait_for_workers()
    before = sum(one.io_counters().read_chars for one in workers)
    path = f"/{bucket_name}/k"

    with wire.begin(server, "GET", path, wire.sign(server, "GET", path)) as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 200")

    assert len(s3.get_object(Bucket=bucket_name, Key="k")["Body"].read()) == size
    assert sum(one.io_counters().read_chars for one in workers) - before < 1.7 * size


@pytest.mark.parametrize("offset", [0, 2_900_000])
def test_a_damaged_file_is_never_served_as_if_whole(start_server, offset):
    server, content = start_server("--bucket", "docs"), os.urandom(3_000_000)
    server.client().put_object(Bucket="docs", Key="k", Body=content)
    [blob] = (
        path for path in Path(server.location).rglob("*") if path.stat().st_size == len(content)
    )
    blob.write_bytes(content[:offset] + b"damage" + content[offset + 6 :])
    url, headers = f"{server.url}/docs/k", wire.sign(server, "GET", "/docs/k")

    with pytest.raises(httpx.RemoteProtocolError if offset else httpx.HTTPStatusError):
        httpx.get(url, headers=headers).raise_for_status()


def test_a_proxy_may_change_the_host_and_take_a_prefix_off(proxied):
    signed = wire.sign(proxied, "GET", "/outer/docs/k", host="files.example")
    for host in ("files.example", proxied.address):
        assert (
            wire.send_as_is(proxied, "GET", "/docs/k", {**signed, "Host": host}).body == b"content"
        )
    assert wire.send_as_is(proxied, "GET", "/outer/docs/k", signed).status == 403


def test_a_mismatch_says_what_the_server_expected(proxied):
    signed = wire.sign(proxied, "GET", "/wrong/docs/k", host="files.example")
    answer = wire.send_as_is(proxied, "GET", "/docs/k", signed)
    assert answer.error == (403, "SignatureDoesNotMatch")
    assert b"files.example/outer/docs/k" in answer.body


def test_a_path_prefix_may_arrive_or_not(start_server):
    server = start_server("--path-prefix", "/s3", "--bucket", "docs")
    for version in ("s3v4", "s3"):
        client = server.client(url=f"{server.url}/s3", signature_version=version)
        client.put_object(Bucket="docs", Key="k", Body=b"content")
    stripped = wire.send_as_is(server, "GET", "/docs/k", wire.sign(server, "GET", "/s3/docs/k"))
    assert stripped.body == b"content"


def test_the_host_may_name_the_bucket(proxied):
    def get(path):
        signed = wire.sign(proxied, "GET", path, host="docs.s3.example:9000")
        return wire.send_as_is(proxied, "GET", path, signed)

    assert get("/k").body == b"content"
    assert b"<Key>k</Key>" in get("/").body
    assert get("/_/health").error == (404, "NoSuchKey")


def test_forwarded_headers_count_only_from_a_trusted_proxy(server, proxied):
    for target, status in [(server, 403), (proxied, 200)]:
        client, name = target.client(), target.new_bucket()
        statement = {
            "Effect": "Allow",
            "Principal": "*",
            "Action": "s3:ListBucket",
            "Resource": f"arn:aws:s3:::{name}",
            "Condition": {
                "IpAddress": {"aws:SourceIp": "192.0.2.0/24"},
                "Bool": {"aws:SecureTransport": "true"},
            },
        }
        policy = {"Version": "2012-10-17", "Statement": [statement]}
        client.put_bucket_policy(Bucket=name, Policy=json.dumps(policy))
        for hops, expected in [("192.0.2.7", status), ("192.0.2.7, 198.51.100.1", 403)]:
            forwarded = {"X-Forwarded-For": hops, "X-Forwarded-Proto": "https"}
            assert wire.send_as_is(target, "GET", f"/{name}", forwarded).status == expected


@pytest.mark.parametrize(
    "change",
    [
        lambda scope: scope | {"headers": iter(scope["headers"])},
        lambda scope: scope | {"headers": [(k.title(), v) for k, v in scope["headers"]]},
        lambda scope: scope | {"raw_path": None, "client": None, "server": None},
        lambda scope: {k: v for k, v in scope.items() if k not in ("raw_path", "client", "scheme")},
        lambda scope: scope | {"http_version": "2"},
    ],
)
def test_any_scope_that_asgi_allows_is_served(change):
    async def middleware(scope, receive, send):
        await app(change(scope), receive, send)

    async def request():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(middleware)) as client:
            headers = wire.sign(S3Service, "GET", "/docs/%C3%A9%20%25%2B", host="localhost")
            return await client.get("http://localhost/docs/%C3%A9%20%25%2B", headers=headers)

    with holdall.open("memory://") as store:
        store.create_bucket("docs").put("é %+", b"content")
        app = create_app(store, access_key=S3Service.access_key, secret_key=S3Service.secret_key)
        assert asyncio.run(request()).content == b"content"


@pytest.mark.parametrize("prefix", ["", "/s3"])
def test_mounted_in_another_app_with_no_lifespan(prefix):
    async def requests(app):
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app)) as client:
            for method, body in [("PUT", b"content"), ("GET", None)]:
                headers = wire.sign(
                    S3Service, method, f"/files{prefix}/docs/a%20b", host="localhost"
                )
                url = f"http://localhost/files{prefix}/docs/a%20b"
                answer = await client.request(method, url, headers=headers, content=body)
            return answer.content

    with holdall.open("memory://", create=True) as store:
        docs = store.create_bucket("docs")
        admin = {"access_key": S3Service.access_key, "secret_key": S3Service.secret_key}
        app = create_app(store, path_prefix=prefix, **admin)
        assert asyncio.run(requests(Starlette(routes=[Mount("/files", app)]))) == b"content"
        assert docs.get("a b") == b"content"
