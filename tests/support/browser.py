"""The console in a headless Chromium."""

import shutil
from contextlib import contextmanager
from urllib.parse import urlencode

from playwright.sync_api import expect, sync_playwright

from tests.support.programs import program

PATIENCE_MS = 30_000

# These keep Chromium from calling anything but the server under test.
_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


@contextmanager
def chromium(*, whole=False):
    """The headless shell has the same engine and takes half the CPU, but has no PDF viewer."""
    shell = None if whole else shutil.which("chromium-headless-shell")
    path = shell or program("chromium")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=_FLAGS)


class Console:
    """One tab. `faults` gathers uncaught errors, alerts and breaches of the page's policy."""

    def __init__(self, page):
        self.page = page
        self.faults = []
        self.dialog = page.get_by_role("dialog").last
        self.tray = page.get_by_role("region", name="Uploads")
        self.uploaded = self.tray.get_by_role("heading")
        self.names = page.locator("main td.main .entry")
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", self.faults.append)
        page.on("console", self._hear)
        page.on("dialog", self._answer)

    def sign_in(self, url, secret):
        self.page.goto(url)
        self.page.get_by_label("Secret key").fill(secret)
        self.page.keyboard.press("Enter")
        expect(self.page.get_by_role("heading", name="Buckets", exact=True)).to_be_visible()

    def open(self, bucket, tab="files", **query):
        """Go to a bucket's tab, and wait until the view before it has gone."""
        before = self.page.locator("main > *").element_handle()
        address = f"#/buckets/{bucket.name}/{tab}?{urlencode(query)}"
        self.page.evaluate("address => { location.hash = address }", address)
        before.wait_for_element_state("hidden")

    def press(self, name, within=None):
        (within or self.page).get_by_role("button", name=name, exact=True).first.click()

    def command(self, key, command, row=0):
        self.page.get_by_label(f"Actions for {key}", exact=True).nth(row).click()
        self.page.get_by_role("menuitem", name=command).click()

    def confirm(self, label):
        self.press(label, self.dialog)
        expect(self.page.get_by_role("dialog")).to_have_count(0)

    def choose(self, button, files):
        with self.page.expect_file_chooser() as chooser:
            self.press(button)
        chooser.value.set_files(files)

    def download(self, key):
        """The name that the browser would save it under, and its bytes."""
        with self.page.expect_download() as download:
            self.command(key, "Download")
        return download.value.suggested_filename, download.value.path().read_bytes()

    def _hear(self, message):
        if "Content Security Policy" in message.text or "Trusted" in message.text:
            self.faults.append(message.text)

    def _answer(self, dialog):
        if dialog.type != "beforeunload":
            self.faults.append(dialog.message)
        dialog.accept()
