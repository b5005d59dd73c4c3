import gc
import gzip
import os
import pickle
from contextlib import ExitStack
from functools import partial
from types import SimpleNamespace

import dask.dataframe as dd
import fsspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.dataset
import pytest
import zarr
from fsspec.tests import abstract

import holdall


class Fixtures(abstract.AbstractFixtures):
    @pytest.fixture
    def fs(self):
        with holdall.open("memory://") as store:
            store.create_bucket("bucket")
            yield fsspec.filesystem("holdall", store=store, skip_instance_cache=True)

    @pytest.fixture
    def fs_path(self):
        return "bucket"

    @pytest.fixture
    def supports_empty_directories(self):
        return False


class TestCopy(abstract.AbstractCopyTests, Fixtures):
    pass


class TestGet(abstract.AbstractGetTests, Fixtures):
    pass


class TestPut(abstract.AbstractPutTests, Fixtures):
    pass


class TestPipe(abstract.AbstractPipeTests, Fixtures):
    pass


class TestOpen(abstract.AbstractOpenTests, Fixtures):
    pass


@pytest.fixture
def options(tmp_path):
    with holdall.open(tmp_path / "store", create=True) as store:
        store.create_bucket("data")
    yield {"store": str(tmp_path / "store")}
    fsspec.filesystem("holdall", store=str(tmp_path / "store")).store.close()


@pytest.fixture
def fs(options):
    return fsspec.filesystem("holdall", **options)


FRAME = pd.DataFrame({"year": [2025, 2025, 2026], "city": ["Tromsø", "Lima", "Oslo"]})


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz"])
def test_pandas_csv(options, name):
    FRAME.to_csv(f"holdall://data/{name}", index=False, storage_options=options)
    assert pd.read_csv(f"holdall://data/{name}", storage_options=options).equals(FRAME)


def test_pandas_parquet(options):
    FRAME.to_parquet("holdall://data/a.parquet", storage_options=options)
    assert pd.read_parquet("holdall://data/a.parquet", storage_options=options).equals(FRAME)


def test_a_partitioned_pyarrow_dataset(fs):
    where = {"filesystem": fs, "format": "parquet"}
    table = pa.Table.from_pandas(FRAME)
    pa.dataset.write_dataset(
        table, "data/t", partitioning=["year"], partitioning_flavor="hive", **where
    )
    assert fs.ls("data/t", detail=False) == ["data/t/year=2025", "data/t/year=2026"]
    dataset = pa.dataset.dataset("data/t", partitioning="hive", **where)
    found = dataset.to_table(filter=pa.dataset.field("year") == 2025)
    assert found["city"].to_pylist() == ["Tromsø", "Lima"]


def test_dask(options):
    dd.from_pandas(FRAME, npartitions=2).to_parquet("holdall://data/t", storage_options=options)
    found = dd.read_parquet("holdall://data/t", storage_options=options).compute()
    assert found.to_dict() == FRAME.to_dict()
    FRAME.to_csv("holdall://data/a.csv", index=False, storage_options=options)
    found = dd.read_csv("holdall://data/*.csv", blocksize=20, storage_options=options).compute()
    assert list(found.city) == list(FRAME.city)


def test_read_block(fs):
    fs.pipe("data/a", b"one\ntwo\nthree\n")
    assert fs.read_block("data/a", 1, 5, delimiter=b"\n") == b"two\n"
    assert fs.read_block("data/a", 8, None) == b"three\n"


def cached(kind, fs, folder, **options):
    return fsspec.filesystem(kind, fs=fs, cache_storage=str(folder / "cache"), **options)


@pytest.mark.parametrize("kind", ["blockcache", "filecache", "simplecache"])
@pytest.mark.parametrize("size", [0, 700_000])
def test_a_cache_writes_and_reads(fs, tmp_path, kind, size):
    body, cache = os.urandom(size), cached(kind, fs, tmp_path)
    with cache.open("data/a", "wb") as file:
        file.write(body)
    for start in (size // 2, 0, size // 3):
        with cache.open("data/a", block_size=100_000) as file:
            file.seek(start)
            assert file.read(150_000) == body[start : start + 150_000]
    assert fs.cat("data/a") == body


@pytest.mark.parametrize("kind", [None, "filecache", "simplecache"])
def test_a_program_s_own_exit_can_upload_its_log_after_a_failure(fs, tmp_path, kind):
    class Job:
        def __enter__(self):
            (tmp_path / "log").write_bytes(b"it failed")

        def __exit__(self, _kind, error, _traceback):
            args = SimpleNamespace(log=str(tmp_path / "log"))
            (cached(kind, fs, tmp_path) if kind else fs).put_file(args.log, "data/log")

    with pytest.raises(ZeroDivisionError), Job():
        raise ZeroDivisionError
    assert fs.cat("data/log") == b"it failed"


@pytest.mark.parametrize("kind", ["filecache", "simplecache"])
def test_a_cache_stores_no_half_file(fs, options, tmp_path, kind):
    fs.pipe("data/a", b"old")
    chain = {"holdall": options, kind: {"cache_storage": str(tmp_path / "cache")}}
    with (
        pytest.raises(ZeroDivisionError),
        fsspec.open(f"{kind}::holdall://data/a", "wb", **chain) as f,
    ):
        f.write(b"half")
        f.write(1 / 0)
    with pytest.raises(ZeroDivisionError), cached(kind, fs, tmp_path).open("data/a", "wb") as f:
        f.write(1 / 0)
    assert fs.cat("data/a") == b"old"
    try:
        raise ZeroDivisionError
    except ZeroDivisionError:
        with fsspec.open(f"{kind}::holdall://data/a", "wb", **chain) as f:
            f.write(b"a report")
    assert fs.cat("data/a") == b"a report"
    fs.store.bucket("data").bin.restore("a", replace=True)
    assert fs.cat("data/a") == b"old"


def test_a_version_can_be_read_by_every_method(fs, tmp_path):
    bucket = fs.store.create_bucket("history", versioning=True)
    old = {"version": bucket.put("a", b"old").version}
    bucket.put("a", b"current")
    for _ in ("with a current version", "deleted"):
        assert fs.cat_file("history/a", **old) == fs.cat("history/a", **old) == b"old"
        assert fs.cat_ranges(["history/a"], 1, 9, **old) == [b"ld"]
        assert fs.read_text("history/a", **old) == "old"
        assert fs.info("history/a", **old)["size"] == 3
        fs.cp_file("history/a", "data/one", **old)
        fs.copy("history/a", "data/two", **old)
        assert fs.cat(["data/one", "data/two"]) == {"data/one": b"old", "data/two": b"old"}
        fs.get("history/a", str(tmp_path / "got"), **old)
        assert (tmp_path / "got").read_bytes() == b"old"
        bucket.delete("a")
    assert not fs.exists("history/a", version="0" * 32)


def test_no_method_drops_an_option(fs, tmp_path):
    fs.pipe("data/d/a", b"x")
    (local := tmp_path / "local").write_bytes(b"x")
    calls = [
        *([name, "data/d/a"] for name in ("cat", "cat_file", "info", "exists", "open", "touch")),
        *([name, "data/d"] for name in ("ls", "find", "du", "mkdir")),
        *([name, "data/d/a", "data/b"] for name in ("cp_file", "copy", "mv")),
        *([name, "data/d", "data/b", True] for name in ("copy", "mv")),
        *([name, str(local), "data/b"] for name in ("put", "put_file")),
        *([name, "data/d/a", str(local)] for name in ("get", "get_file")),
        *([name, "data/b", b"x"] for name in ("pipe", "pipe_file")),
        ["glob", "data/*"],
        ["rm_file", "data/d/a"],
    ]
    for name, *arguments in calls:
        with pytest.raises((holdall.InvalidArgument, TypeError), match="colour"):
            getattr(fs, name)(*arguments, colour="red")
    assert fs.find("data") == ["data/d/a"]

    tags = {"tags": {"a": "b"}}
    fs.put(str(local), "data/o/put", **tags)
    fs.pipe("data/o/piped", b"x", **tags)
    fs.copy("data/d", "data/o/copied", recursive=True, **tags)
    assert [file.tags for file in fs.store.bucket("data").list("o/")] == [{"a": "b"}] * 3


def test_a_write_can_have_a_condition(fs):
    fs.pipe("data/a", b"first")
    first = fs.info("data/a")["version"]
    fs.pipe_file("data/a", b"second", if_version=first)
    for stale in ({"if_version": first}, {"mode": "create"}):
        with pytest.raises(FileExistsError) as raised:
            fs.pipe_file("data/a", b"third", **stale)
        assert raised.value.current == fs.info("data/a")["version"]
    with fs.open("data/a", "wb", if_version=raised.value.current) as file:
        file.write(b"fourth")
    assert fs.cat("data/a") == b"fourth"


def test_only_mkdir_of_a_top_folder_makes_a_bucket(fs, options):
    for path in ("typo/a.csv", "typo/folder/a.csv"):
        with pytest.raises(FileNotFoundError, match="typo"):
            FRAME.to_csv(f"holdall://{path}", storage_options=options)
    with pytest.raises(FileNotFoundError):
        fs.mkdir("typo/folder")
    fs.mkdir("meant", versioning=True)
    assert fs.ls("", detail=False) == ["data", "meant"]
    assert fs.store.bucket("meant").settings().versioning


def test_zarr(options):
    values = np.arange(10_000).reshape(100, 100)
    array = zarr.create_array(
        "holdall://data/z", shape=(100, 100), chunks=(30, 30), dtype="i8", storage_options=options
    )
    array[:] = values
    again = zarr.open_array("holdall://data/z", mode="r", storage_options=options)
    assert (again[20:70, 5:95] == values[20:70, 5:95]).all()


def test_ranges_are_slices(fs):
    fs.pipe("data/a", b"0123456789")
    assert fs.cat_file("data/a", 2, -5) == b"234"
    assert fs.cat_file("data/a", 20) == b""


def test_a_move_replaces_its_target(fs):
    fs.pipe({"data/a": b"new", "data/b": b"old"})
    fs.mv("data/a", "data/b")
    assert fs.cat("data", recursive=True, on_error="omit") == {"data/b": b"new"}


@pytest.mark.parametrize("codec", ["gzip", "bz2", "xz", "zip"])
@pytest.mark.parametrize(("kind", "body"), [("b", b"whole"), ("t", "whole")])
def test_a_compressed_file_is_stored_by_its_close(fs, codec, kind, body):
    with fs.open("data/a", f"w{kind}", compression=codec) as file:
        file.write(body)
    with fs.open("data/a", f"r{kind}", compression=codec) as file:
        assert file.read() == body


def test_a_codec_is_inferred_from_the_name(fs):
    for name in ("a.gz", "a.txt"):
        with fs.open(f"data/{name}", "xb", compression="infer") as file:
            file.write(b"whole")
    assert gzip.decompress(fs.cat("data/a.gz")) == fs.cat("data/a.txt") == b"whole"


@pytest.mark.parametrize("opener", ["open", "OpenFile"])
@pytest.mark.parametrize("compression", [None, "gzip"])
@pytest.mark.parametrize(("mode", "half"), [("wb", b"half"), ("w", "half")])
def test_a_write_that_fails_leaves_the_old_file(fs, opener, compression, mode, half):
    fs.pipe("data/a", b"old")
    start = fs.open if opener == "open" else partial(fsspec.core.OpenFile, fs)
    with pytest.raises(ZeroDivisionError), start("data/a", mode, compression=compression) as file:
        file.write(half)
        file.write(1 / 0)
    assert fs.cat("data/a") == b"old"


@pytest.mark.parametrize("compression", [None, "gzip"])
def test_a_text_file_that_is_dropped_leaves_the_old_one(fs, compression):
    fs.pipe("data/a", b"old")
    with pytest.warns(RuntimeWarning, match="'a' was never closed"):
        fs.open("data/a", "w", compression=compression).write("half")
        gc.collect()
    assert fs.cat("data/a") == b"old"


def test_a_compressed_file_hears_of_a_failure_in_its_exit_stack(fs):
    with pytest.raises(ZeroDivisionError), ExitStack() as stack:
        stack.enter_context(fs.open("data/a", "wb", compression="gzip")).write(b"half")
        stack.callback(lambda: 1 / 0)
    assert not fs.exists("data/a")


def test_pyarrow_writes_its_own_buffers(fs):
    table, options = pd.DataFrame({"amount": [1, 2]}), {"store": fs.store}
    table.to_feather("holdall://data/a.feather", storage_options=options)
    assert pd.read_feather("holdall://data/a.feather", storage_options=options).equals(table)


def test_a_table_that_fails_half_way_leaves_the_old_file(fs):
    class Unprintable:
        def __str__(self):
            raise ZeroDivisionError

    fs.pipe("data/a.csv", b"old")
    table = pd.DataFrame({"cell": ["fine", Unprintable()]})
    with pytest.raises(ZeroDivisionError):
        table.to_csv("holdall://data/a.csv", storage_options={"store": fs.store}, chunksize=1)
    assert fs.cat("data/a.csv") == b"old"


def test_what_is_missing_or_unsupported_raises(fs):
    fs.pipe("data/folder/a", b"x")
    for missing in ("data/none", "none/a"):
        for call in (fs.cat_file, fs.info, fs.ls, fs.open, fs.rm_file):
            with pytest.raises(FileNotFoundError):
                call(missing)
    with pytest.raises(IsADirectoryError):
        fs.rm("data/folder")
    with pytest.raises(NotImplementedError):
        fs.open("data/folder/a", "ab")
    with pytest.raises(holdall.StoreNotFound):
        fsspec.filesystem("holdall", store=fs.store.context.location + "-mistyped")


def test_it_can_be_sent_to_another_process(fs):
    fs.pipe("data/a", b"x")
    assert pickle.loads(pickle.dumps(fs)).cat("data/a") == b"x"
    with fs.open("data/a") as file:
        assert pickle.loads(pickle.dumps(file)).read() == b"x"
