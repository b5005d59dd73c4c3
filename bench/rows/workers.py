"""Throughput with the default number of workers, beside one."""

from bench import client, load
from bench.results import HOLDALL, Row
from bench.run import scenario
from bench.servers import Holdall, OneWorker
from holdall.limits import KIB

SECTION = "Workers"
SIZE = 4 * KIB


@scenario
def workers(run):
    """4 KiB PUTs and GETs from 64 connections."""
    servers, keys = {}, {}
    for subject, kind in {HOLDALL: Holdall, "one worker": OneWorker}.items():
        servers[subject] = server = run.keep(kind(run.new_folder()))
        server.prepare()
        keys[subject] = client.fill(server, "read", count=256, size=SIZE)
    options = {"connections": 64, "seconds": run.seconds}
    put_row, get_row = (
        Row(f"4 KiB {verb}, a worker for each core", "/s") for verb in ("PUT", "GET")
    )
    for name in run.alternate(servers):
        run.record(put_row, name, load.puts(servers[name], SIZE, **options).rate)
        run.record(get_row, name, load.gets(servers[name], keys[name], SIZE, **options).rate)
