"""The same calls go to Django's `FileSystemStorage` and to holdall's, and must come out alike."""

import io
import random
import re
import zipfile
from datetime import datetime
from pathlib import Path

import pytest
from django.conf import settings
from django.contrib.staticfiles.management.commands import collectstatic
from django.core.files.base import ContentFile
from django.core.files.storage import FileSystemStorage
from django.http import Http404
from django.test import RequestFactory

import holdall
from holdall.integrations.django import EncryptedUploadHandler, Storage, download
from tests.support.encrypted import KEY, files_with, marked

FILES = {"a.txt": "héllo\r\nthere\n".encode(), "d/b c.tar.gz": b"b", "d/e/é #?%.txt": b""}
NAMES = [
    *FILES,
    *("new.txt", "d/new", ".hidden", "./a.txt", "d//b c.tar.gz", "d/../a.txt", Path("a.txt")),
    *("a.txt/x", "a.txt/x/y"),
    *("../out", "/etc/absolute", "d/../../out"),
]
FOLDERS = ["", ".", "d", "d/", "d/e", "./d//e/"]
MODES = ["r", "rt", "rb", "w", "wb", "x", "xb", "a", "ab", "r+", "r+b", "w+", "wb+", "a+b", "rw"]
plain_and_encrypted = pytest.mark.parametrize(
    "storage", [{}, {"encryption_key": KEY}], ids=["plain", "encrypted"], indirect=True
)


@pytest.fixture(autouse=True)
def configured():
    if not settings.configured:
        settings.configure()


@pytest.fixture
def storage(request):
    storage = Storage("memory://", "media", base_url="/media", **getattr(request, "param", {}))
    yield storage
    storage._store.close()
    holdall.integrations.django.storage._stores.clear()


@pytest.fixture
def agree(tmp_path, storage):
    """Check that a call has one outcome on both, and leaves them with the same files."""
    disk = FileSystemStorage(tmp_path / "media", base_url="/media")
    for name, body in FILES.items():
        assert disk.save(name, ContentFile(body)) == storage.save(name, ContentFile(body))

    def check(call, overwrite=False):
        disk._allow_overwrite = storage.allow_overwrite = overwrite
        ours, theirs = [(outcome(call, each), sorted(tree(each))) for each in (storage, disk)]
        assert ours == theirs

    return check


def outcome(call, storage):
    try:
        return unsuffixed(repr(call(storage)))
    except Exception as error:
        return type(error)


def unsuffixed(name):
    return re.sub(r"_\w{7}\b", "_SUFFIX", name)


def tree(storage, folder="."):
    folders, files = storage.listdir(folder)
    for name in files:
        with storage.open(f"{folder}/{name}") as file:
            yield unsuffixed(f"{folder}/{name}"), file.read()
    for name in folders:
        yield from tree(storage, f"{folder}/{name}")


@pytest.mark.parametrize("name", [*NAMES, *FOLDERS], ids=str)
def test_questions_about_a_name(agree, name):
    agree(lambda storage: storage.exists(name))
    agree(lambda storage: [sorted(names) for names in storage.listdir(name)])
    agree(lambda storage: storage.url(name))
    agree(lambda storage: storage.open(name).close())
    agree(lambda storage: storage.generate_filename(name))
    agree(lambda storage: storage.get_available_name(name))


@pytest.mark.parametrize("name", NAMES, ids=str)
def test_sizes_and_times(agree, name):
    agree(lambda storage: storage.size(name))
    for kind in ("modified", "created", "accessed"):
        agree(lambda s, kind=kind: getattr(s, f"get_{kind}_time")(name).tzinfo)
        agree(lambda s, kind=kind: isinstance(getattr(s, f"get_{kind}_time")(name), datetime))


@pytest.mark.parametrize("overwrite", [False, True])
@pytest.mark.parametrize("name", [*NAMES, *FOLDERS, "n\\m"], ids=str)
def test_save_and_delete(agree, name, overwrite):
    agree(lambda storage: storage.save(name, ContentFile(b"new")), overwrite)
    agree(lambda storage: storage.delete(name))


@pytest.mark.parametrize("overwrite", [False, True])
@pytest.mark.parametrize("max_length", [3, 8, 17, 99])
def test_a_long_name_is_cut(agree, max_length, overwrite):
    agree(lambda s: s.save("d/a-rather-long-name.tar.gz", io.StringIO("é"), max_length), overwrite)


@pytest.mark.parametrize("name", ["a.txt", "d/new"])
@pytest.mark.parametrize("mode", MODES)
@plain_and_encrypted
def test_every_mode(agree, mode, name):
    def use(storage):
        seen = []
        with storage.open(name, mode) as file:
            if file.writable():
                seen.append(file.write(b"more" if "b" in mode else "möre"))
            if file.readable():
                seen += [file.seek(0), file.read(2), list(file), list(file.chunks(4))]
            seen += [file.mode, file.tell()]
        with file.open("rb"):
            return seen, file.read(), file.size, file.closed

    agree(use)


@plain_and_encrypted
@pytest.mark.parametrize("mode", ["r+b", "a+b"])
def test_holes_are_zeros(agree, mode):
    def use(storage):
        with storage.open("a.txt", mode) as file:
            return [file.seek(99), file.write(b"x"), file.truncate(300), file.seek(1), file.read()]

    agree(use)


@pytest.mark.parametrize("storage", [{"encryption_key": KEY}], indirect=True)
def test_an_encrypted_store_has_encrypted_drafts(storage, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    storage.save("a", ContentFile(marked(999)))
    with storage.open("a", "ab") as file:
        file.write(marked(99_999))
        assert file.size == sum(path.stat().st_size for path in tmp_path.glob("*/*")) == 100_998
        assert files_with(tmp_path) == []
    assert storage.bucket.get("a") == marked(999) + marked(99_999)


@pytest.mark.parametrize("storage", [{"encryption_key": KEY}], indirect=True)
def test_a_draft_uses_no_keystream_twice(storage, tmp_path, monkeypatch):
    """A disk may keep what was overwritten, and a hole would then give away the keystream."""
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with storage.open("a", "w+b") as file:
        [draft] = tmp_path.glob("*/*")
        file.truncate(32)
        stored = [draft.read_bytes()]
        for step in (file.seek, file.seek, file.truncate):
            step(0), file.seek(0), file.write(bytes(32)), file.flush()
            stored.append(draft.read_bytes())
    assert len(set(stored)) == 4


@plain_and_encrypted
@pytest.mark.parametrize("mode", ["r+b", "a+b"])
def test_writes_in_any_order(agree, mode):
    def use(storage):
        draw, seen = random.Random(0), []
        with storage.open("a.txt", mode) as file:
            for _ in range(300):
                file.seek(draw.randrange(300))
                file.write(draw.randbytes(draw.randrange(40)))
                if draw.random() < 0.1:
                    file.truncate(draw.randrange(400))
                seen += file.seek(draw.randrange(300)), file.read(draw.choice([-1, 50]))
        return seen

    agree(use)


def test_the_upload_handler_encrypts_its_temporary_file(storage, tmp_path, monkeypatch):
    spool = "holdall.integrations.django.temporary.TemporaryFile"
    monkeypatch.setattr(spool, lambda dir: (tmp_path / "spool").open("w+b"))
    request = RequestFactory().post("/", {"file": ContentFile(marked(200_000), "a.bin")})
    request.upload_handlers = [EncryptedUploadHandler(request)]
    with request.FILES["file"] as upload:
        assert upload.size == (tmp_path / "spool").stat().st_size == 200_000
        assert files_with(tmp_path) == []
        assert storage.bucket.get(storage.save(upload.name, upload)) == marked(200_000)


@plain_and_encrypted
def test_a_zip_is_written_in_place(agree):
    def use(storage):
        for mode, member in [("wb", "one"), ("r+b", "two")]:
            with storage.open("z", mode) as file, zipfile.ZipFile(file, "a") as archive:
                archive.writestr(zipfile.ZipInfo(member), member)
        return storage.size("z")

    agree(use)


def test_collectstatic_clears_everything(agree):
    def clear(storage):
        command = collectstatic.Command()
        command.storage, command.dry_run, command.verbosity = storage, False, 0
        command.clear_dir("")
        return storage.exists("a.txt")

    agree(clear)


@pytest.mark.parametrize("mode", ["w", "a", "r+"])
def test_a_write_that_fails_leaves_the_old_file(storage, mode):
    storage.save("a", ContentFile(b"old"))
    with pytest.raises(ZeroDivisionError), storage.open("a", mode) as file:
        file.write("half")
        file.write(1 / 0)
    assert storage.bucket.get("a") == b"old"


def test_an_append_keeps_attributes_and_loses_no_other_append(storage):
    storage.bucket.put("log", b"0", metadata={"by": "me"})
    first, second = storage.open("log", "a"), storage.open("log", "a")
    first.write("1")
    first.close()
    with pytest.raises(holdall.Conflict):
        second.close()
    assert (storage.bucket.get("log"), storage.bucket.stat("log").metadata) == (b"01", {"by": "me"})


def test_a_file_stored_under_an_untidy_name_is_still_found(storage):
    storage.bucket.put("./a//b", b"old")
    assert storage.open("./a//b").read() == b"old"


def test_a_deleted_bucket_stays_deleted_and_is_found_when_it_is_back(storage):
    store = storage._store
    storage.save("a", ContentFile(b"x"))
    storage.delete("a")
    store.delete_bucket("media")
    for each in (storage, Storage("memory://", "media")):
        assert (each.exists("a"), each.listdir(""), each.delete("a")) == (False, ([], []), None)
        with pytest.raises(FileNotFoundError):
            each.open("a")
        with pytest.raises(Http404):
            download(RequestFactory().get("/"), "a", each)
    with pytest.raises(holdall.BucketNotFound):
        storage.save("a", ContentFile(b"x"))
    assert not list(store.buckets())
    store.create_bucket("media")
    assert storage.exists(storage.save("a", ContentFile(b"x")))
