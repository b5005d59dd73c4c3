"""A session or a temporary key is revoked alone, by every protocol."""

import asyncio
import time

import httpx
import pytest

import holdall
from holdall.rules import revocations
from holdall.rules.schema import layout
from holdall.server import create_app
from holdall.server.auth import sessions
from tests.service.rights.test_lasting import hold, uploads
from tests.support.backups import pass_later
from tests.support.keys import assume_role, client_of, http, new_key, post_form
from tests.support.protocols import bearer, error_of, http_client
from tests.support.refusals import refused
from tests.support.stocked import overwrite, records

END = "/_/api/sessions/current"
UNUSED_ID = "HT" + "0" * 18


@pytest.fixture
def key(server, docs):
    docs.put("k", b"content")
    return new_key(server, f"{docs.name}:write")


def test_signing_out_ends_one_session_and_the_links_that_were_for_it(server, docs, key):
    docs.configure(keep_deleted_for="1d")
    docs.put("gone", b"content")
    docs.delete("gone")
    secret = http_client(server.url, key.secret)
    tokens = [secret.post("/_/api/sessions").json()["token"] for _ in "ab"]
    session, other = (http_client(server.url, token) for token in tokens)

    def link(client, route, **fields):
        return client.post(f"/_/api/buckets/{docs.name}/{route}", json=fields)

    routes = {"links": {"key": "k"}, "bin/links": {"key": "gone"}, "zip-links": {}}
    own = [link(session, route, **one, ends_with_session=True) for route, one in routes.items()]
    urls = [answer.json()["url"] for answer in (*own, link(session, "links", key="k"))]
    assert [http.get(url).status_code for url in urls] == [200] * 4
    finish = hold(server, "PUT", f"/{docs.name}/late", b"content", bearer(tokens[0]))

    assert session.delete(END).status_code == 204
    assert [one.get(f"/{docs.name}/k").status_code for one in (session, other)] == [401, 200]
    assert [http.get(url).status_code for url in urls] == [403, 403, 403, 200]
    assert (finish().status, docs.exists("late")) == (403, False)
    assert error_of(link(secret, "links", key="k", ends_with_session=True))[1] == "InvalidArgument"


@pytest.mark.parametrize("by", ["its holder", "its id"])
def test_a_temporary_key_is_revoked_alone(server, served_store, docs, key, by):
    ended, other = assume_role(server, key), assume_role(server, key)
    s3, web = client_of(server, ended), http_client(server.url, ended.bearer)
    link = s3.generate_presigned_url("get_object", {"Bucket": docs.name, "Key": "k"})
    form = s3.generate_presigned_post(docs.name, "form")
    held = [hold(server, *request) for request in uploads(server, docs, ended)]
    if by == "its id":
        served_store.access_keys.delete(ended.id)
    else:
        assert web.delete(END).status_code == 204
    assert {finish().status for finish in held} == {403}
    with refused(403, "InvalidAccessKeyId"):
        s3.get_object(Bucket=docs.name, Key="k")
    answers = web.get(f"/{docs.name}/k"), http.get(link), post_form(form)
    assert [answer.status_code for answer in answers] == [401, 403, 403]
    for one in (key, other):
        assert client_of(server, one).list_objects_v2(Bucket=docs.name)["KeyCount"] == 1


def test_a_key_cannot_fill_the_catalog_by_signing_out(monkeypatch):
    async def sign_out(key):
        transport = httpx.ASGITransport(app)
        async with httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1") as client:
            session = await client.post("/_/api/sessions", headers=bearer(key.secret))
            return (await client.delete(END, headers=bearer(session.json()["token"]))).status_code

    monkeypatch.setattr(sessions, "ENDINGS_AN_HOUR", 2)
    with holdall.open("memory://") as store:
        app, (greedy, other) = create_app(store), map(store.access_keys.create, "ab")
        statuses = [asyncio.run(sign_out(key)) for key in (greedy, greedy, greedy, other)]
        assert statuses == [204, 204, 503, 204]
        assert len(records(store, layout.REVOCATIONS)) == 3
        monkeypatch.setattr(sessions, "monotonic", lambda: time.monotonic() + 3601)
        assert asyncio.run(sign_out(greedy)) == 204


def test_a_revocation_is_repaired_and_is_swept_once_no_token_can_need_it():
    days = 0
    with holdall.open(
        "memory://", cleanup_interval=None, clock=lambda: time.time() + days * 86400
    ) as store:
        for _ in "ab":
            store.access_keys.delete(UNUSED_ID)
        for prefix in (layout.REVOCATIONS, layout.due(layout.StoreTask.REVOCATION)):
            [record] = records(store, prefix)
            overwrite(store, record, None)
            assert not store.check().ok
            assert store.check(repair=True).ok
        for days in (7, 9):
            store.sweep()
            assert len(records(store, layout.REVOCATIONS)) == (days == 7)
        assert store.check().ok


def test_a_revoked_token_does_not_come_back_with_a_restore(clock, tmp_path):
    with holdall.open(tmp_path / "data", create=True, clock=clock, cleanup_interval=None) as store:
        then, _ = pass_later(store, tmp_path / "backup", clock)
        store.access_keys.delete(UNUSED_ID)
        pass_later(store, tmp_path / "backup", clock)
    with holdall.open(tmp_path / "backup", at=then) as backup:
        backup.restore_to(tmp_path / "restored")
    with holdall.open(tmp_path / "restored", cleanup_interval=None) as restored:
        assert restored.context.catalog.read(revocations.has, UNUSED_ID)
        assert restored.check().ok
