"""What changes as a store grows from 50,000 files to 500,000, or gains 50,000 buckets.

Files hold 100 bytes, so that the stores can be built in about a minute. Each catalog is read
through before it is measured: a machine may have dropped it from the page cache since it was built.
"""

import asyncio
import itertools
import random
import shutil

import holdall
from bench import load
from bench.client import NOISE
from bench.gauges import memory_of, start_ms, typical_ms
from bench.results import HOLDALL, Row
from bench.run import long_scenario
from bench.sdk import BUCKET
from bench.servers import Holdall
from bench.stores import BATCH, fill, nth_key, put_small
from holdall.limits import MIB

SECTION = "Growth"
BASE, MORE_FILES, MORE_BUCKETS = "50,000 files", "500,000 files", "50,000 buckets"
BODY = NOISE[:100]
MEASURES = [
    ("library get", "µs"),
    ("library page of 1,000", "ms"),
    ("library put", "ms"),
    ("start to first answer", "ms"),
    ("server memory under GETs", "MiB"),
]


@long_scenario
def growth(run):
    """Get, list, put, start-up and memory, in two large stores and a smaller one."""
    stores = _build(run)
    rows = {
        grown: [Row(f"{grown}: {title}", unit) for title, unit in MEASURES]
        for grown in (MORE_FILES, MORE_BUCKETS)
    }
    figures = {name: [] for name in stores}
    for name in run.alternate(stores):
        figures[name].append(_measure(run, *stores[name]))
    for grown in rows:
        for subject, name in (HOLDALL, grown), (BASE, BASE):
            for one_round in figures[name]:
                for row, value in zip(rows[grown], one_round, strict=True):
                    run.record(row, subject, value)


def _build(run):
    """The location of each store, and how many files it holds."""
    few, many = run.scaled(50_000), run.scaled(500_000)
    base = run.new_folder()
    _add_files(base, range(few))
    files, buckets = (shutil.copytree(base, run.new_folder() / "store") for _ in range(2))
    _add_files(files, range(few, many))
    asyncio.run(_add_buckets(buckets, run.scaled(50_000)))
    return {BASE: (base, few), MORE_FILES: (files, many), MORE_BUCKETS: (buckets, few)}


def _add_files(location, numbers):
    with holdall.open(location, create=True) as store:
        fill(store.create_bucket(BUCKET, exist_ok=True), [nth_key(n) for n in numbers], BODY)


async def _add_buckets(location, count):
    async with holdall.open_async(location) as store:
        for start in range(0, count, BATCH):
            names = map(nth_key, range(start, min(start + BATCH, count)))
            await asyncio.gather(*map(store.create_bucket, names))


def _measure(run, location, count):
    keys = [nth_key(random.randrange(count)) for _ in range(10_000)]
    order = itertools.cycle(keys)
    early = itertools.cycle(key for key in keys if key < "8")  # so that a full page follows
    with (location / "catalog.db").open("rb") as catalog:
        while catalog.read(MIB):
            pass
    with holdall.open(location) as store:
        bucket = store.bucket(BUCKET)
        get = typical_ms(lambda: bucket.get(next(order)), len(keys)) * 1000
        page = typical_ms(lambda: bucket.page(start_key=next(early)), 30)
        put = typical_ms(lambda: put_small(bucket), 300)
    server = Holdall(run.new_folder(), location=location)
    start = start_ms(server, keys[0])
    with server, memory_of(server) as samples:
        load.gets(server, keys, len(BODY), connections=64, seconds=1)
    return get, page, put, start, max(samples)
