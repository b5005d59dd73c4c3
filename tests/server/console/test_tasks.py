"""The console's main tasks, as a person does them."""

import pytest
from fastapi import FastAPI
from playwright.sync_api import expect

import holdall
from tests.support.embedded import Embedded
from tests.support.keys import new_key
from tests.support.protocols import http_client


def keys_in(bucket):
    return [file.key for file in bucket.list()]


def test_signing_in_and_out(tab, server, served_store):
    page, key = tab.page, new_key(server, admin=True)
    page.goto(server.url)
    page.get_by_label("Secret key").fill("wrong")
    tab.press("Sign in")
    expect(page.get_by_role("alert")).to_contain_text("No key has this secret")

    tab.sign_in(server.url, f" {key.secret} ")
    kept = page.evaluate("JSON.stringify([sessionStorage, localStorage])")
    assert key.id in kept and key.secret not in kept
    assert page.context.cookies() == []
    page.reload()
    [token] = (one for one in page.evaluate("Object.values(sessionStorage)") if "session:" in one)
    tab.press("Sign out")
    expect(page.get_by_label("Secret key")).to_be_visible()
    assert key.id not in page.evaluate("JSON.stringify(sessionStorage)")
    assert http_client(server.url, token).get("/_/api/me").status_code == 401
    expect(page.get_by_text("could not revoke")).to_have_count(0)

    tab.sign_in(server.url, key.secret)
    page.route("**/sessions/current", lambda route: route.abort())
    tab.press("Sign out")
    expect(page.get_by_text("could not revoke")).to_be_visible()
    assert key.id not in page.evaluate("JSON.stringify(sessionStorage)")

    tab.sign_in(server.url, key.secret)
    served_store.access_keys.delete(key.name)
    page.get_by_role("link", name="Keys", exact=True).click()
    expect(page.get_by_text("Your session has ended.")).to_be_visible()


def test_a_large_folder_is_paged_searched_and_deleted(console, docs):
    with docs.batch() as batch:
        for number in range(1050):
            batch.put(f"big/{number:04}", b"")
        batch.put("bigger", b"")
    console.open(docs)
    console.page.get_by_role("link", name="big").click()
    expect(console.names).to_have_count(100)
    console.press("Next")
    expect(console.names.first).to_have_text("0100")
    console.page.get_by_label("Search by name").fill("104")
    expect(console.names).to_have_text(["0104", *(f"104{digit}" for digit in range(10))])

    console.page.get_by_role("link", name="All files").click()
    console.command("big/", "Rename")
    console.page.get_by_label("New path").fill("big/inside")
    console.confirm("Rename")
    assert keys_in(docs)[:-1] == [f"big/inside/{number:04}" for number in range(1050)]
    console.page.get_by_label("Select big/", exact=True).check()
    console.press("Delete")
    expect(console.dialog).to_contain_text("cannot be undone")
    console.confirm("Delete")
    expect(console.names).to_have_text(["bigger"])
    assert keys_in(docs) == ["bigger"]


def test_renaming_copying_and_new_folders_overwrite_nothing(console, docs):
    for key in ("a", "b", "old/1", "old/deep/2"):
        docs.put(key, key.encode())
    console.open(docs)
    for key, verb, to in (("a", "Rename", "c"), ("b", "Copy", "d"), ("old/", "Rename", "new")):
        console.command(key, verb)
        console.page.get_by_label("New path").fill(to)
        console.confirm(verb)
    for verb in ("Rename", "Copy"):
        console.command("c", verb)
        console.page.get_by_label("New path").fill("b")
        console.press(verb, console.dialog)
        expect(console.dialog.get_by_role("alert")).not_to_be_empty()
        console.press("Cancel")
    console.press("New folder")
    console.page.get_by_label("Name", exact=True).fill("empty")
    console.confirm("Create folder")
    expect(console.page.get_by_text("Nothing here yet")).to_be_visible()
    assert keys_in(docs) == ["b", "c", "d", "empty/", "new/1", "new/deep/2"]
    assert docs.get("b") == b"b"


def test_a_folder_is_renamed_or_copied_whole_or_not_at_all(console, docs):
    keys = ["a/1", "a/2", "b/2"]
    for key in keys:
        docs.put(key, key.encode())
    console.open(docs)
    for verb in ("Rename", "Copy"):
        console.command("a/", verb)
        console.page.get_by_label("New path").fill("b")
        console.press(verb, console.dialog)
        expect(console.dialog.get_by_role("alert")).to_contain_text("b/2")
        console.press("Cancel")
    assert keys_in(docs) == keys
    for verb, to in (("Copy", "c"), ("Rename", "a/archive")):
        console.command("a/", verb)
        console.page.get_by_label("New path").fill(to)
        console.confirm(verb)
    expect(console.page.get_by_text("Renamed 2 files.")).to_be_visible()
    assert keys_in(docs) == ["a/archive/1", "a/archive/2", "b/2", "c/1", "c/2"]


def test_a_key_is_offered_only_what_it_may_do(tab, server, docs):
    docs.put("in/a", b"1"), docs.put("out/b", b"2")
    tab.sign_in(server.url, new_key(server, f"{docs.name}/in/:read").secret)
    expect(tab.names).to_have_text([docs.name])
    expect(tab.page.get_by_role("navigation", name="Sections")).to_have_text("Buckets")
    tab.open(docs)
    expect(tab.names).to_have_text(["in"])
    tab.open(docs, folder="out/")
    expect(tab.page.get_by_role("alert")).to_contain_text("This key may not see this")
    tab.open(docs, folder="in/")
    tab.press("Actions for in/a")
    expect(tab.page.get_by_role("menuitem")).to_have_text(["Download", "Share"])
    expect(tab.page.get_by_role("button", name="Upload")).to_have_count(0)


def test_by_keyboard_alone(console, docs):
    page = console.page
    for key in ("a1", "a2", "a3", "b"):
        docs.put(key, b"text")

    def type_keys(*keys):
        for key in keys:
            page.keyboard.press(key)

    console.open(docs)
    type_keys("/", "a")
    expect(console.names).to_have_count(3)
    type_keys(*["Tab"] * 8, "ArrowDown", "Enter")
    expect(console.dialog.get_by_role("heading", level=2)).to_have_text("a2")
    type_keys("Escape", "Tab", "Enter", "ArrowUp", "Enter")
    expect(console.dialog).to_contain_text("Delete a2?")
    type_keys("Tab", "Enter")
    expect(console.names).to_have_text(["a1", "a3"])
    expect(console.names.last).to_be_focused()


def test_nothing_spills_at_phone_width(console, docs):
    docs.configure(versioning=True, keep_deleted_for="1d", public=True, ttl="1d")
    folder = "wide" * 40 + "/"
    docs.delete(folder + "w" * 200, version=docs.put(folder + "w" * 200, b"1").version)
    docs.put(folder + "w" * 200, b"2")
    console.page.set_viewport_size({"width": 360, "height": 700})
    for name in ("files", "bin", "history", "settings"):
        console.open(docs, name, folder=folder)
        expect(console.page.locator(".skeleton")).to_have_count(0)
        assert console.page.locator("main").evaluate("main => main.scrollWidth") == 360, name


def mounted(app):
    context = FastAPI()
    context.mount("/my/files", app)
    return context


@pytest.mark.parametrize(
    "how", [{"wrap": mounted}, {"path_prefix": "/my/files"}], ids=["mount", "path_prefix"]
)
def test_under_a_prefix(tab, how, tmp_path):
    content = bytes(9 << 20)
    (tmp_path / "big.bin").write_bytes(content)
    with holdall.open("memory://", create=True) as store, Embedded(store, **how) as server:
        docs = store.create_bucket("docs")
        tab.sign_in(f"{server.url}/my/files", server.secret_key)
        tab.open(docs)
        tab.choose("Upload", tmp_path / "big.bin")
        assert tab.download("big.bin") == ("big.bin", content)
