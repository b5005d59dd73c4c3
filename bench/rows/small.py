"""Small files over S3, beside the peers."""

from functools import cache

from bench import client, load
from bench.gauges import memory_of, start_ms
from bench.results import HOLDALL, Failure, Row
from bench.run import scenario
from holdall.limits import KIB, PAGE

SECTION = "Beside the peers"
SIZE = 4 * KIB


@cache
def stored_keys(server):
    return client.fill(server, "read", count=PAGE + 1, size=SIZE)


@scenario
def put(run):
    """4 KiB PUTs from 64 connections: their rate, their p99 and the server's memory."""
    title = "4 KiB PUT, 64 connections"
    rate = Row(title, "/s")
    p99 = Row(f"{title}: p99", "ms")
    memory = Row(f"{title}: peak memory", "MiB")
    for server in run.alternate(run.servers):
        with memory_of(server) as samples:
            puts = load.puts(server, SIZE, connections=64, seconds=run.seconds)
        run.record(rate, server.name, puts.rate)
        run.record(p99, server.name, puts.p99_ms)
        run.record(memory, server.name, max(samples))


@scenario
def get(run):
    """4 KiB GETs from 64 connections."""
    row = Row("4 KiB GET, 64 connections", "/s")
    for server in _turns_to_read(run):
        if not server.stalls_gets:
            gets = load.gets(server, stored_keys(server), SIZE, connections=64, seconds=run.seconds)
            run.record(row, server.name, gets.rate)


@scenario
def head(run):
    """HEADs of 4 KiB files from 64 connections."""
    row = Row("4 KiB HEAD, 64 connections", "/s")
    for server in _turns_to_read(run):
        rate = load.head_rate(server, stored_keys(server), connections=64, seconds=run.seconds)
        run.record(row, server.name, rate)


@scenario
def serial(run):
    """4 KiB PUTs and GETs from one connection."""
    put_row = Row("4 KiB PUT, one connection", "/s")
    get_row = Row("4 KiB GET, one connection", "/s")
    alone = {"connections": 1, "seconds": max(1, run.seconds // 2)}
    for server in _turns_to_read(run):
        run.record(put_row, server.name, load.puts(server, SIZE, **alone).rate)
        if not server.stalls_gets:
            gets = load.gets(server, stored_keys(server), SIZE, **alone)
            run.record(get_row, server.name, gets.rate)


@scenario
def listing(run):
    """A page of 1,000 keys, from one connection."""
    row = Row("a page of 1,000 keys", "/s")
    query = "?list-type=2&prefix=read%2F&encoding-type=url"
    for server in _turns_to_read(run):
        page = client.read(server, query)
        if page.count(b"<Key>") != PAGE:
            raise Failure(f"{server.name} listed {page.count(b'<Key>')} keys, not {PAGE}")
        pages = load.gets(server, [query], len(page), connections=1, seconds=run.seconds)
        run.record(row, server.name, pages.rate)


@scenario
def start(run):
    """From the start of the process to the first file served, beside MinIO."""
    row = Row("start to first answer", "ms")
    servers = [server for server in run.servers if server.name in (HOLDALL, "MinIO")]
    for server in run.alternate(servers):
        key = stored_keys(server)[0]
        server.stop()
        run.record(row, server.name, start_ms(server, key))
        server.start().prepare()


def _turns_to_read(run):
    for server in run.servers:
        stored_keys(server)
    return run.alternate(run.servers)
