"""History, Status and Activity."""

import re
from importlib.resources import files

from playwright.sync_api import expect

import holdall
from holdall.changes import KINDS
from tests.support.browser import Console
from tests.support.embedded import Embedded
from tests.support.keys import http, new_key


def test_history_is_live_and_undoes_what_is_still_there(console, server, docs):
    page, key = console.page, new_key(server, f"{docs.name}:write")
    rows = page.locator("main tbody tr")
    docs.put("gone", b"0"), docs.delete("gone")
    docs.configure(keep_deleted_for="1d")
    docs.put("a", b"first"), docs.put("a", b"second"), docs.put("<b>", b"b")
    docs.put("c", b"c"), docs.move("c", "d")
    console.open(docs, "history")
    expect(rows.last).to_contain_text("Bucket created")
    expect(rows.filter(has_text="Bucket changed")).to_contain_text("Keep deleted files for: 1 day")
    server.client(key.id, key.secret).delete_object(Bucket=docs.name, Key="<b>")
    expect(rows.first).to_contain_text(re.compile(f"<b>.*Deleted.*{key.name}"))

    undo = page.get_by_role("button", name="Undo:")
    expect(undo).to_have_count(3)
    for change in ("Deleted <b>", "Moved d", "Written a"):
        console.press(f"Undo: {change}")
        console.confirm("Undo")
    assert {file.key: docs.get(file.key) for file in docs.list()} == {
        "<b>": b"b",
        "a": b"first",
        "c": b"c",
    }

    page.get_by_role("link", name="gone").first.click()
    expect(rows).to_contain_text(["Deleted", "Written"])
    expect(rows).to_have_count(2)
    page.get_by_role("navigation", name="Sections").get_by_text("History").click()
    page.get_by_label("Name of a key").fill(key.name)
    expect(console.names).to_have_text([f"{docs.name}/<b>"])


def test_every_kind_of_change_has_words():
    source = files("holdall.server.console") / "static/js/views/change-words.js"
    verbs = source.read_text("utf-8").partition("const VERBS")[2].partition("\n};")[0]
    assert set(re.findall(r"^  (\w+):", verbs, re.MULTILINE)) == set(KINDS)


def test_status_tells_of_backups_and_webhooks(tab, tmp_path, receiver):
    page, receiver.status = tab.page, 500
    with holdall.open(tmp_path / "data", create=True) as store, Embedded(store) as server:
        store.webhooks.create("thumbs", receiver.url, secret=receiver.secret)
        store.create_bucket("docs").put("a", b"1")
        tab.sign_in(server.url, server.secret_key)
        page.get_by_role("link", name="Status").click()
        backups, webhooks = (page.get_by_role("region", name=n) for n in ("Backups", "Webhooks"))
        expect(backups).to_contain_text("This store has no backup")
        expect(page.get_by_label("Command", exact=True)).to_have_value(
            re.compile("^holdall backup")
        )
        expect(page.locator(".tile dd")).to_have_text(["None", "Never", "Off", re.compile("B$")])

        store.backup(tmp_path / "copy")
        store.bucket("docs").put("b", b"2")
        expect(backups).to_contain_text(re.compile(r"copy.*behind.*Can restore.*\d:\d\d"))
        expect(webhooks).to_contain_text(re.compile("thumbs.*Failing.*Last error.*500"))
        receiver.status = 204
        tab.press("Send a test: thumbs")
        expect(page.locator(".toast")).to_have_text("The receiver answered 204.")
        store.webhooks.set("thumbs", paused=True)
        expect(webhooks).to_contain_text("Paused")
        tab.press("Resume: thumbs")
        receiver.wait_for("b")


def test_activity_draws_requests_and_a_hung_server_as_an_outage(browser, start_server):
    server = start_server()  # With several workers, the counts may be a second old.
    tab = Console(browser.new_page())  # in a context of its own, which the clock belongs to
    page, live = tab.page, tab.page.locator(".live")
    page.clock.install(time=0)
    tab.sign_in(server.url, new_key(server, metrics=True).secret)
    page.clock.pause_at(3600)
    page.get_by_role("link", name="Activity").click()
    expect(live).to_have_text("Live")
    expect(page.locator(".chart .refused")).to_have_count(0)
    http.get(f"{server.url}/_/api/me")
    page.clock.run_for(2000)
    expect(page.locator(".chart .refused .line")).to_have_count(1)

    page.route("**/_/metrics", lambda route: None, times=1)
    with page.expect_request("**/_/metrics"):
        page.clock.run_for(2000)
    page.clock.run_for(4000)
    expect(live).to_have_text("The server does not answer.")
    expect(page.locator(".tile dd").first).to_have_text("\N{EN DASH} a second")
    page.clock.fast_forward(54_000)
    expect(live).to_have_text("Live")
    outage = float(page.locator(".chart .outage").get_attribute("width"))
    assert round(outage) == 500  # one of the two minutes, in a width of 1,000
    page.context.close()
    assert tab.faults == []
