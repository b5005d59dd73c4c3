import asyncio
import gc
import io
from contextlib import AsyncExitStack, ExitStack, suppress

import anyio
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import holdall
from holdall.integrations.fsspec import FileSystem
from tests.support.library import DAY, LARGE, MINUTE, SMALL, inline_and_blob


@inline_and_blob
def test_a_file_opened_for_writing_is_stored_by_a_clean_close(bucket, data):
    with bucket.open("a", "wb", tags={"t": "1"}) as file:
        assert file.write(data) + file.write(memoryview(b"!")) == file.tell() == len(data) + 1
        assert not bucket.exists("a")
    assert (bucket.get("a"), bucket.stat("a")) == (data + b"!", file.info)
    with pytest.raises(ValueError, match="closed"):
        file.write(SMALL)


@inline_and_blob
def test_a_file_opened_for_writing_is_not_stored_otherwise(bucket, refused, data):
    with refused(KeyError), bucket.open("a", "wb") as file:
        file.write(data)
        raise KeyError
    with refused(holdall.InvalidArgument, "failed"), bucket.open("a", "wb") as file:
        file.write(data)
        with pytest.raises(holdall.InvalidArgument):
            file.write("text")
    with pytest.warns(RuntimeWarning, match="'a' was never closed, and is not stored"):
        bucket.open("a", "wb").write(data)
        gc.collect()
    assert not bucket.exists("a")


@inline_and_blob
def test_a_file_that_is_closed_after_an_exception_leaves_the_old_one(disk_store, data):
    bucket = disk_store.create_bucket("docs")
    bucket.put("a", b"old")
    with (
        pytest.raises(ZeroDivisionError, match="'a' was closed after this, and is not stored"),
        io.TextIOWrapper(bucket.open("a", "wb"), "latin-1") as text,
    ):
        text.write(data.decode("latin-1"))
        text.write(1 / 0)
    assert bucket.get("a") == b"old"


@pytest.mark.parametrize(
    "wrap",
    [io.BufferedWriter, io.TextIOWrapper, lambda file: io.TextIOWrapper(io.BufferedWriter(file))],
)
def test_a_wrapper_that_is_dropped_leaves_the_file_open(disk_store, wrap):
    bucket = disk_store.create_bucket("docs")
    with bucket.open("a", "wb") as file:
        file.write(b"half")
        wrap(file)
        gc.collect()
        assert not bucket.exists("a")
        file.write(b" and half")
    assert bucket.get("a") == b"half and half"


@pytest.mark.parametrize("wrap", [lambda file: file, io.BufferedWriter])
def test_a_file_that_is_cut_short_with_no_traceback_warns(disk_store, wrap):
    def sink():
        with wrap(bucket.open("a", "wb")) as file:
            while True:
                file.write((yield))

    bucket, writing = disk_store.create_bucket("docs"), sink()
    next(writing)
    writing.send(b"half")
    with pytest.warns(RuntimeWarning, match="'a' was cut short by GeneratorExit"):
        writing.close()
    assert not bucket.exists("a")


def test_a_file_may_be_written_while_or_after_an_exception_is_handled(disk_store):
    bucket = disk_store.create_bucket("docs")
    later, earlier = bucket.open("later", "wb"), bucket.open("earlier", "wb")
    try:
        raise ZeroDivisionError
    except ZeroDivisionError:
        with io.TextIOWrapper(bucket.open("report", "wb"), "utf-8") as text:
            text.write("why")
        with earlier:
            earlier.write(b"whole")
        earlier.close()
        later.write(b"so far")
    later.close()
    stored = {info.key: bucket.get(info.key) for info in bucket.list()}
    assert stored == {"earlier": b"whole", "later": b"so far", "report": b"why"}


def test_a_condition_is_decided_again_when_the_file_is_closed(bucket):
    file = bucket.open("a", "wb", if_version=holdall.ABSENT)
    file.write(LARGE)
    bucket.put("a", b"quicker")
    with pytest.raises(holdall.Conflict):
        file.close()
    assert bucket.get("a") == b"quicker"


def test_short_writes_keep_their_order_among_long_ones(bucket):
    chunks = [b"a", b"bc", bytearray(b"d"), b"", LARGE, b"e", LARGE, LARGE * 2, *[b"f" * 999] * 99]
    with bucket.open("a", "wb") as file:
        for count, chunk in enumerate(chunks, 1):
            assert file.write(chunk) == len(chunk)
            assert file.tell() == sum(map(len, chunks[:count]))
    assert bucket.get("a") == b"".join(chunks)
    assert file.tell() == file.info.size


@pytest.mark.parametrize(("mode", "line"), [("wb", b"tick"), ("w", "tick")])
def test_a_trickle_of_short_writes_keeps_the_upload_alive(store, bucket, clock, mode, line):
    with bucket.open("a", mode, storage="blob") as file:
        for _ in range(9):
            file.write(line)
            clock.now += 40 * MINUTE
            store.sweep()
    assert bucket.get("a") == b"tick" * 9


def in_anyio(bucket):
    async def write():
        async with anyio.wrap_file(bucket.open("a", "wb")) as file:
            await file.write(b"half")
            raise ZeroDivisionError

    anyio.run(write)


def in_a_dropped_parquet_writer(bucket):
    fs = FileSystem(
        holdall.Store(holdall.AsyncStore(bucket._inner._executor)), skip_instance_cache=True
    )
    table = pa.table({"amount": [1]})
    writer = pq.ParquetWriter("docs/a", table.schema, filesystem=fs)
    writer.write_table(table)
    raise ZeroDivisionError


def in_an_exit_stack(bucket):
    with ExitStack() as stack:
        file = bucket.open("a", "wb")
        stack.callback(file.close)
        stack.callback(lambda: 1 / 0)
        file.write(b"half")


def in_a_handler_that_raises_again(bucket):
    try:
        raise ZeroDivisionError
    except ZeroDivisionError:
        with io.TextIOWrapper(bucket.open("a", "wb"), "utf-8") as text:
            text.write("half")
            raise


def on_another_thread(bucket):
    async def write():
        file = bucket.open("a", "w")
        try:
            file.write("half")
            raise ZeroDivisionError
        finally:
            await asyncio.to_thread(file.close)

    asyncio.run(write())


def in_an_async_file(bucket):
    async def write():
        file = await bucket.aio.open("a", "w")
        await file.write("half")
        with suppress(ZeroDivisionError):
            await file.write(1 / 0)
        await file.close()

    asyncio.run(write())


def in_an_async_exit_stack(bucket):
    async def write():
        async with AsyncExitStack() as stack:
            file = await bucket.aio.open("a", "wb")
            stack.push_async_callback(file.close)
            stack.callback(lambda: 1 / 0)
            await file.write(b"half")

    asyncio.run(write())


def under_a_wrapper_that_fails(bucket):
    with ExitStack() as stack:
        stack.enter_context(io.TextIOWrapper(bucket.open("a", "wb"), "utf-8")).write("half")
        stack.callback(lambda: 1 / 0)


@pytest.mark.parametrize(
    "fail",
    [
        in_anyio,
        in_an_exit_stack,
        in_an_async_exit_stack,
        under_a_wrapper_that_fails,
        on_another_thread,
    ],
)
def test_a_close_that_is_handed_on_after_a_failure_stores_nothing(disk_store, fail):
    bucket = disk_store.create_bucket("docs")
    bucket.put("a", b"old")
    with pytest.raises(ZeroDivisionError, match="'a' was closed after this, and is not stored"):
        fail(bucket)
    assert bucket.get("a") == b"old"


def test_a_writer_that_is_dropped_stores_nothing(disk_store):
    bucket = disk_store.create_bucket("docs")
    with pytest.warns(RuntimeWarning, match="'a' was closed only by a finalizer"):
        with suppress(ZeroDivisionError):
            in_a_dropped_parquet_writer(bucket)
        gc.collect(1)
    assert not bucket.exists("a")


def test_with_no_failure_a_close_that_is_handed_on_stores_the_file(disk_store):
    bucket = disk_store.create_bucket("docs")

    class Farewell:
        def __del__(self):
            bucket.open("finalizer", "wb").close()

    async def write():
        async with anyio.wrap_file(bucket.open("anyio", "w")) as file:
            await file.write("whole")

    anyio.run(write)
    Farewell()
    with ExitStack() as stack:
        stack.callback(bucket.open("suppressed", "wb").close)
        stack.enter_context(suppress(ZeroDivisionError))
        stack.callback(lambda: 1 / 0)
    assert [info.key for info in bucket.list()] == ["anyio", "finalizer", "suppressed"]


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"keep_deleted_for": "1m"},
        {"versioning": True, "max_versions": 1},
        {"versioning": False},
    ],
    ids=["no bin", "short bin", "one version", "suspended"],
)
@pytest.mark.parametrize("fail", [in_a_handler_that_raises_again, in_an_async_file])
def test_a_failure_that_the_close_cannot_see_leaves_the_old_file_in_the_bin(clock, fail, settings):
    with holdall.open("memory://", clock=clock, cleanup_interval=None) as store:
        bucket = store.create_bucket("docs", versioning="versioning" in settings)
        bucket.configure(**settings)
        bucket.put("a", LARGE)
        with suppress(ZeroDivisionError):
            fail(bucket)
        assert bucket.get("a") != LARGE
        clock.now += DAY - 1
        store.sweep(now=True)
        bucket.bin.restore("a", replace=True)
        assert bucket.get("a") == LARGE
        assert store.check(deep=True).ok


def test_what_was_kept_leaves_the_bin_after_a_day(store, bucket, clock):
    bucket.put("a", b"old")
    bucket.open("a", "wb").close()
    assert bucket.usage().bin_size == len(b"old")
    clock.now += DAY + 1
    store.sweep()
    assert bucket.usage().bin_size == 0


@pytest.mark.parametrize(("mode", "new"), [("wb", b"new"), ("w", "new")])
def test_a_clean_end_of_the_files_own_with_keeps_nothing(bucket, mode, new):
    bucket.put("a", b"old")
    with bucket.open("a", mode) as file:
        file.write(new)
    assert (bucket.get("a"), bucket.usage().bin_size) == (b"new", 0)


def test_a_full_bin_never_costs_the_old_file(bucket):
    bucket.configure(max_bin_size=1)
    bucket.put("a", b"old")
    file = bucket.open("a", "wb")
    file.write(b"half")
    with suppress(holdall.QuotaExceeded):
        file.close()
    if file.info:
        bucket.bin.restore("a", replace=True)
    assert bucket.get("a") == b"old"
