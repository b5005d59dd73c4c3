"""What the journal costs, and how soon the feed answers."""

import queue
import sys
import threading
import time
from functools import partial
from statistics import quantiles
from unittest.mock import patch

import holdall
from bench import load
from bench.gauges import rate_of, typical_ms
from bench.results import HOLDALL, Failure, Row
from bench.run import long_scenario, scenario
from bench.servers import OneWorker
from bench.stores import fill, nth_key, put_small
from holdall.limits import KIB
from holdall.rules.journal import events
from holdall.rules.schema import layout
from tests.support.stocked import records

SECTION = "Changes"
WITHOUT = "without the journal"
NO_JOURNAL = """
from holdall.cli import main
from holdall.rules.journal import events, log
events.of_version = log.append = lambda *_: None
main()
"""


class WithoutJournal(OneWorker):
    """No option turns the journal off, and another worker would start with it on."""

    def command(self):
        return [sys.executable, "-c", NO_JOURNAL, *super().command()[3:]]


@long_scenario
def put(run):
    """4 KiB PUTs over S3 with and without the journal, and the bytes that it keeps of each."""
    servers = {HOLDALL: OneWorker(run.new_folder()), WITHOUT: WithoutJournal(run.new_folder())}
    for server in servers.values():
        run.keep(server).prepare()
    with holdall.open(servers[HOLDALL].location, read_only=True) as store:
        for connections, title in (64, "64 connections"), (1, "one connection"):
            rate = Row(f"journal: 4 KiB PUT, {title}", "/s")
            size = Row(f"journal: a change beside its key, {title}", "B")
            before, cursor = _stored(store), store.changes_page(after="now").cursor
            for name in run.alternate(servers):
                puts = load.puts(
                    servers[name], 4 * KIB, connections=connections, seconds=run.seconds
                )
                run.record(rate, name, puts.rate)
            keys = [len(change.key) for change in store.changes(after=cursor)]
            run.record(size, HOLDALL, (_stored(store) - before - sum(keys)) / len(keys))


@long_scenario
def library(run):
    """4 KiB puts in the library, in one thread, with and without the journal."""
    row, stores = Row("journal: library 4 KiB put", "/s"), {}
    stores[HOLDALL] = run.keep(holdall.open(run.new_folder(), create=True))
    with patch("holdall.rules.journal.log.append", lambda _: None):
        stores[WITHOUT] = run.keep(holdall.open(run.new_folder(), create=True))
    buckets = {name: store.create_bucket("bench") for name, store in stores.items()}
    for name in run.alternate(buckets):
        emit = events.of_version if name == HOLDALL else lambda *_: None
        with patch.object(events, "of_version", emit):
            run.record(row, name, rate_of(partial(put_small, buckets[name]), run.seconds))


@long_scenario
def search(run):
    """The changes of a quiet bucket, and of one file, among 200,000."""
    store = run.keep(holdall.open(run.new_folder(), create=True))
    store.create_bucket("quiet").put("a", b"")
    fill(store.create_bucket("busy"), [nth_key(n) for n in range(run.scaled(200_000))], b"")

    def count(wanted):
        if not sum(1 for _ in store.changes(**wanted)):
            raise Failure(f"the feed has nothing for {wanted}")

    for title, wanted, calls in [
        ("a quiet bucket", {"bucket": "quiet"}, 9),
        ("one file", {"bucket": "busy", "key": nth_key(0)}, 9),
        ("all", {}, 1),
    ]:
        row = Row(f"feed: {title} of 200,000 changes", "ms")
        run.record(row, HOLDALL, typical_ms(partial(count, wanted), calls))


@scenario
def follow(run):
    """How soon a follower hears of a put that it is not told of."""
    folder, heard, delays = run.new_folder(), queue.Queue(), []
    bucket = run.keep(holdall.open(folder, create=True)).create_bucket("bench")
    follower = run.keep(holdall.open(folder))
    changes = follower.changes(after=follower.changes_page().cursor, wait=run.seconds + 1)
    thread = threading.Thread(target=lambda: [heard.put(time.monotonic()) for _ in changes])
    thread.start()
    for number in range(40):
        time.sleep(number / 1000)
        began = time.monotonic()
        put_small(bucket)
        delays.append(1000 * (heard.get() - began))
    thread.join()
    run.record(
        Row("feed: from a put to its follower, p95", "ms"), HOLDALL, quantiles(delays, n=20)[-1]
    )


def _stored(store):
    """Keys and values, with their checksums."""
    return sum(len(key) + len(value) + 8 for key, value in records(store, layout.JOURNAL).items())
