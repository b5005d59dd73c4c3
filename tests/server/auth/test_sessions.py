import time

import pytest

from holdall.server.auth.sessions import LIFETIME, token_for
from tests.support.keys import new_key
from tests.support.protocols import bearer, error_of


@pytest.fixture
def key(server, docs):
    return new_key(server, f"{docs.name}:read")


@pytest.fixture
def token(web, key):
    return web.post("/_/api/sessions", headers=bearer(key.secret)).json()["token"]


def me(web, token):
    return web.get("/_/api/me", headers=bearer(token))


def test_a_token_has_its_keys_rights_for_twelve_hours(web, docs, key, token):
    docs.put("a", b"text")
    assert key.secret not in token
    assert int(token.split(":")[2]) == pytest.approx(time.time() + LIFETIME, abs=120)
    assert web.get(f"/{docs.name}/a", headers=bearer(token)).content == b"text"
    assert web.put(f"/{docs.name}/a", headers=bearer(token)).status_code == 403


def test_a_token_cannot_renew_itself(web, token):
    assert error_of(web.post("/_/api/sessions", headers=bearer(token))) == (403, "AccessDenied")


def test_a_token_expires(web, key):
    assert me(web, token_for(key, int(time.time()) + 600)).status_code == 200
    assert error_of(me(web, token_for(key, int(time.time()) - 1))) == (401, "InvalidToken")


def test_no_part_of_a_token_can_be_changed(web, server, token):
    _, key_id, expires, session, signature = token.split(":")
    for changed in (
        f"session:{server.access_key}:{expires}:{session}:{signature}",
        f"session:{key_id}:{int(expires) + 1}:{session}:{signature}",
        f"session:{key_id}:{expires}:HT{'0' * 18}:{signature}",
        f"session:{key_id}:{expires}:{session}:{'0' * 64}",
        f"session:{key_id}:{expires}:{session}:",
    ):
        assert error_of(me(web, changed)) == (401, "InvalidToken")


def test_a_token_ends_when_its_key_is_rotated(web, served_store, key, token):
    served_store.access_keys.rotate(key.name)
    assert me(web, token).status_code == 401


def test_a_token_is_no_good_for_a_later_key_of_the_same_id_and_secret(
    web, served_store, key, token
):
    served_store.access_keys.delete(key.name)
    served_store.access_keys.create(key.name, id=key.id, secret=key.secret, admin=True)
    assert me(web, token).status_code == 401
