"""Names stay text, and an uploaded page can neither run on this origin nor act as the user."""

import pytest
from playwright.sync_api import Error, expect

WHOLE_BROWSER = True

MARKUP = "<img src=x onerror=alert(1)>"
NAMES = ["..", ".", "#?%", "%2e%2e", "a+b &amp; c", '"><svg onload=alert(1)>', MARKUP, "\\x"]

SCRIPT = "window.stolen = JSON.stringify(sessionStorage)"
HTML = f"<!doctype html><p>page</p><script>{SCRIPT}</script>"
SVG = f'<svg xmlns="http://www.w3.org/2000/svg" width="9"><script>{SCRIPT}</script></svg>'
XHTML = f'<html xmlns="http://www.w3.org/1999/xhtml"><script>{SCRIPT}</script></html>'


def test_awkward_names_are_shown_previewed_and_downloaded(console, docs):
    for name in NAMES:
        docs.put(name, name.encode(), content_type="text/plain", metadata={"note": MARKUP})
    console.open(docs)
    expect(console.names).to_have_text(sorted(NAMES))
    for name in NAMES:
        assert console.download(name)[1] == name.encode()
        console.press(name)
        expect(console.dialog.locator("pre")).to_have_text(name)
        expect(console.dialog).to_contain_text(f"note: {MARKUP}")
        console.press("Close")
    console.page.get_by_label("Select all").check()
    console.press("Delete")
    console.confirm("Delete")
    assert list(docs.list()) == []


def test_awkward_folders_are_entered_and_uploaded_to(console, docs):
    parts = ["", "..", "a", "", "#?%", MARKUP]
    folder = "".join(f"{part}/" for part in parts)
    docs.put(folder + "photo\u202egpj.exe", b"1")
    console.open(docs)
    for depth, part in enumerate(parts):
        expect(console.page.locator(".breadcrumbs a")).to_have_count(depth + 1)
        expect(console.names).to_have_text([part or "no name"])
        console.names.click()
    expect(console.names).to_have_text(["photo\\u202egpj.exe"])
    console.choose("Upload", {"name": MARKUP, "mimeType": "text/plain", "buffer": b"2"})
    expect(console.tray).to_contain_text(f"{MARKUP}1 B")
    assert docs.get(folder + MARKUP) == b"2"


def test_previews_run_nothing(console, docs):
    docs.put("a.html", HTML.encode())
    docs.put("a.svg", SVG.encode())
    docs.put("fake.pdf", HTML.encode(), content_type="application/pdf")
    console.open(docs)
    console.press("a.html")
    expect(console.dialog.locator("pre")).to_have_text(HTML)
    console.press("Close")
    console.press("a.svg")
    expect(console.dialog.locator("img")).to_have_js_property("naturalWidth", 9)
    console.press("Close")
    with console.page.expect_event("framenavigated") as navigation:
        console.press("fake.pdf")
    navigation.value.wait_for_load_state()
    assert navigation.value.evaluate("[document.contentType, window.stolen]") == [
        "application/pdf",
        None,
    ]
    assert console.page.evaluate("window.stolen") is None


def test_the_page_takes_no_markup_and_no_uploaded_script(console, server, docs):
    docs.configure(public=True)
    docs.put("a.js", SCRIPT.encode(), content_type="text/javascript")
    with pytest.raises(Error, match="TrustedHTML"):
        console.page.evaluate("markup => { document.body.innerHTML = markup }", MARKUP)
    with pytest.raises(Error, match="dynamically imported module"):
        console.page.evaluate("url => import(url)", f"{server.url}/{docs.name}/a.js")
    assert any("script-src" in fault for fault in console.faults)
    console.faults.clear()


def test_an_uploaded_page_opened_in_the_signed_in_tab_is_powerless(console, server, s3, docs):
    page = console.page

    def visit(url):
        page.goto(url)
        return page.evaluate("[window.origin, window.stolen]")

    def link(key, **overrides):
        return s3.generate_presigned_url(
            "get_object", {"Bucket": docs.name, "Key": key, **overrides}
        )

    # Served with no guard, the very same page does get the token.
    page.route("**/unguarded", lambda route: route.fulfill(body=HTML, content_type="text/html"))
    assert server.access_key in visit(f"{server.url}/unguarded")[1]

    docs.configure(public=True)
    pages = {
        "text/html": HTML,
        "image/svg+xml": SVG,
        "application/xhtml+xml": XHTML,
        "text/xml": XHTML,
        "application/pdf, text/html": HTML,
        "video/mp4;x=1,TEXT/HTML": HTML,
    }
    for content_type, body in pages.items():
        docs.put("typed", body.encode(), content_type=content_type)
        docs.put("passive", body.encode(), content_type="application/pdf")
        for url in (
            f"{server.url}/{docs.name}/typed?{docs.stat('typed').version}",
            link("passive", ResponseContentType=content_type),
        ):
            assert visit(url) == ["null", None], url
