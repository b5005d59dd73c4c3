"""Format 1 did not record what a file's bytes show, so they are read when that matters."""

import asyncio

import pytest

import holdall
from tests.format.stores import THEN, unpack

FILE = "old/a"


def in_a_batch(docs, guarded):
    with guarded.batch() as batch:
        batch.copy(FILE, "a", source="docs")


WAYS_IN = {
    "copy": lambda docs, _: docs.copy(FILE, "a", bucket="guarded"),
    "async": lambda docs, _: asyncio.run(docs.aio.copy(FILE, "a", bucket="guarded")),
    "move": lambda docs, _: docs.move(FILE, "a", bucket="guarded"),
    "folder": lambda docs, _: docs.copy_folder("old", "to", bucket="guarded"),
    "batch": in_a_batch,
}


@pytest.mark.parametrize("inspect", [False, True])
@pytest.mark.parametrize("way", WAYS_IN)
def test_an_old_file_is_judged_by_its_bytes(tmp_path, way, inspect):
    inspected = []
    options = {"inspector": lambda file: inspected.append(file.read(6))} if inspect else {}
    with holdall.open(unpack(tmp_path), **THEN, **options) as store:
        docs = store.bucket("docs")
        guarded = store.create_bucket("guarded", allowed_types=["image/*"], inspect=inspect)
        docs.copy("copy", FILE, content_type="image/png")
        with pytest.raises(holdall.TypeNotAllowed, match="bytes are text/plain"):
            WAYS_IN[way](docs, guarded)
        assert not list(guarded.list())
        guarded.configure(allowed_types=["image/*", "text/*"])
        WAYS_IN[way](docs, guarded)
        assert len(list(guarded.list())) == 1
        assert set(inspected) == ({b"A body"} if inspect else set())


def test_so_it_is_within_its_bucket(tmp_path):
    with holdall.open(unpack(tmp_path), **THEN) as store:
        store.bucket("plain").copy("null.txt", "inline")
        docs = store.bucket("docs")
        docs.configure(allowed_types=["image/*"])
        with pytest.raises(holdall.TypeNotAllowed, match="bytes are text/plain"):
            docs.update("copy", content_type="image/png")
