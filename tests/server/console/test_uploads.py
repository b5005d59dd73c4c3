"""Uploading from the console, and going on after a break."""

import os
import random

import pytest
from playwright.sync_api import expect
from starlette.responses import Response

import holdall
from tests.support.embedded import Embedded
from tests.support.processes import wait_until

PIECE = 8 << 20
LARGE = random.Random(1).randbytes(PIECE + 1000)


@pytest.fixture
def large(tmp_path):
    (tmp_path / "large.bin").write_bytes(LARGE)
    return tmp_path / "large.bin"


class Line:
    """The way to the app, on which all but a file's first piece meet `fault` while it is set."""

    def __init__(self):
        self.fault = None
        self.met = 0
        self.offsets = []

    def before(self, app):
        async def carry(scope, receive, send):
            offset = dict(scope.get("headers", ())).get(b"upload-offset")
            if self.fault and offset not in (None, b"0"):
                self.met += 1
                return await self.fault(scope, receive, send)
            self.offsets += [int(offset)] if offset else []
            return await app(scope, receive, send)

        return carry


refuse = Response(status_code=500)


async def stall(scope, receive, send):
    while (await receive())["type"] != "http.disconnect":
        pass


@pytest.fixture
def line():
    return Line()


@pytest.fixture
def served_store():
    with holdall.open("memory://", create=True) as store:
        yield store


@pytest.fixture
def server(served_store, line):
    with Embedded(served_store, line.before) as server:
        yield server


def test_files_and_folders_are_dropped(console, docs, tmp_path, large):
    (tmp_path / "trip/day 1").mkdir(parents=True)
    expected = {"large.bin": LARGE, "trip/empty": b""}
    # A browser hands out a folder's entries a hundred at a time.
    expected |= {f"trip/day 1/{number}.txt": b"%d" % number for number in range(110)}
    for path, content in expected.items():
        (tmp_path / path).write_bytes(content)
    console.open(docs, folder="in/")
    mouse = console.page.context.new_cdp_session(console.page)
    dragged = {"items": [], "files": [str(large), str(tmp_path / "trip")], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        mouse.send("Input.dispatchDragEvent", {"type": step, "x": 600, "y": 400, "data": dragged})
    expect(console.uploaded).to_have_text("112 files uploaded")
    expect(console.names).to_have_text(["trip", "large.bin"])
    assert {file.key.removeprefix("in/"): docs.get(file.key) for file in docs.list()} == expected


def test_a_file_that_is_there_is_replaced_only_when_told(console, docs, tmp_path, large):
    (tmp_path / "one piece").write_bytes(LARGE[:PIECE])
    keys = [f"{tmp_path.name}/{name}" for name in ("large.bin", "one piece")]
    for key in keys:
        docs.put(key, b"old")
    console.open(docs)
    console.choose("Upload folder", tmp_path)
    expect(console.tray.get_by_text("already there")).to_have_count(2)
    assert [docs.get(key) for key in keys] == [b"old", b"old"]
    console.press("Replace all")
    expect(console.uploaded).to_have_text("2 files uploaded")
    assert [docs.get(key) for key in keys] == [LARGE, LARGE[:PIECE]]


def test_a_dropped_connection_is_mended_unasked(console, docs, line, large):
    async def drop_once(scope, receive, send):
        line.fault = None
        await send({"type": "http.response.start", "status": 200})  # and nothing more

    line.fault = drop_once
    console.open(docs)
    console.choose("Upload", large)
    expect(console.uploaded).to_have_text("1 file uploaded")
    assert (line.met, line.offsets, docs.get("large.bin")) == (1, [0, PIECE], LARGE)


def test_an_upload_goes_on_after_a_reload(console, docs, line, large):
    line.fault = refuse
    console.open(docs)
    console.choose("Upload", large)
    expect(console.tray).to_contain_text("status 500")
    line.fault = None
    console.page.reload()
    expect(console.tray).to_contain_text("Stopped at 8.4 MB")
    console.choose("Resume", large)
    expect(console.uploaded).to_have_text("1 file uploaded")
    assert (line.offsets, docs.get("large.bin")) == ([0, PIECE], LARGE)


def volumes(folder):
    """Files of one size and time, as an archiver makes them. They differ in one early byte."""
    folder.mkdir(exist_ok=True)
    for number in (1, 2):
        (path := folder / f"backup.00{number}").write_bytes(b"%d" % number + LARGE)
        os.utime(path, (1e9, 1e9))
    return folder / "backup.001", folder / "backup.002"


def test_resuming_takes_the_same_name_and_the_same_bytes(console, docs, line, tmp_path):
    first, second = volumes(tmp_path)
    impostor = volumes(tmp_path / "other")[1].rename(tmp_path / "other/backup.001")
    line.fault = refuse
    console.open(docs)
    console.choose("Upload", first)
    expect(console.tray).to_contain_text("status 500")
    line.fault = None
    console.page.reload()
    console.choose("Resume", second)
    expect(console.page.get_by_role("status").get_by_text("not the file")).to_be_visible()
    console.choose("Resume", impostor)
    expect(console.tray).to_contain_text("not the file")
    assert line.offsets == [0]

    console.choose("Upload", impostor)  # As an upload in its own right, it starts afresh.
    expect(console.uploaded).to_have_text("1 file uploaded")
    assert (docs.get("backup.001"), list(docs.uploads())) == (impostor.read_bytes(), [])


def test_the_list_outlasts_a_reload_and_counts_what_happened(console, docs, tmp_path):
    folder = tmp_path / "all/f"
    for part, names in {"first": "ab", "rest": "cdefgh", "all": "abcdefgh"}.items():
        (tmp_path / part / "f").mkdir(parents=True)
        for name in names:
            (path := tmp_path / part / "f" / name).write_text(name)
            os.utime(path, (1e9, 1e9))
    docs.put("f/g", b"G"), docs.put("f/h", b"H")
    heading = console.uploaded
    console.open(docs)
    console.choose("Upload folder", tmp_path / "first/f")
    expect(heading).to_have_text("2 files uploaded")
    console.page.route("**/f%2F*", lambda route: None)  # From here on, uploads get no answer.
    console.choose("Upload folder", tmp_path / "rest/f")
    expect(heading).to_have_text("Uploading: 2 of 8 done")
    console.page.reload()
    expect(heading).to_have_text("2 of 8 files uploaded, 6 not finished")
    console.page.unroute_all(behavior="ignoreErrors")
    console.choose("Resume all", folder)
    expect(heading).to_have_text("6 of 8 files uploaded, 2 to skip or replace")

    console.choose("Upload folder", folder)
    expect(heading).to_have_text("0 of 8 files uploaded, 6 stored before, 2 to skip or replace")
    console.press("Skip all")
    expect(heading).to_have_text("0 of 8 files uploaded, 6 stored before, 2 skipped")
    assert b"".join(docs.get(file.key) for file in docs.list()) == b"abcdefGH"
    assert not any(file.headers for file in docs.list())


def test_a_file_that_changes_on_disk_is_said_to(console, docs, line, large):
    line.fault = refuse
    console.open(docs)
    console.choose("Upload", large)
    expect(console.tray).to_contain_text("status 500")
    line.fault = None
    large.write_bytes(b"rewritten")
    console.press("Retry")
    expect(console.tray).to_contain_text("The file has changed or gone")
    console.choose("Choose again", large)
    expect(console.uploaded).to_have_text("1 file uploaded")
    assert (docs.get("large.bin"), list(docs.uploads())) == (b"rewritten", [])


def test_a_file_that_arrives_meanwhile_is_not_overwritten(console, docs, line, large):
    line.fault = stall
    console.open(docs)
    console.choose("Upload", large)
    wait_until(lambda: line.met, "the second piece")
    console.press("Pause")
    expect(console.tray).to_contain_text("Paused at 8.4 MB")
    docs.put("large.bin", b"someone else's")
    line.fault = None
    console.press("Resume")
    expect(console.tray).to_contain_text("already there")
    assert docs.get("large.bin") == b"someone else's"


def test_cancelling_gives_the_pieces_up(console, docs, line, large):
    line.fault = refuse
    console.open(docs)
    console.choose("Upload", large)
    expect(console.tray).to_contain_text("status 500")
    assert len(list(docs.uploads())) == 1
    console.press("Cancel large.bin")
    wait_until(lambda: not any(docs.uploads()), "the upload to be given up")
