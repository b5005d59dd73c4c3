"""The soak's command line."""

import os
import sys
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import holdall
from bench.gauges import meanwhile
from bench.soak import samples
from bench.soak.worker import BUCKETS, WEBHOOK, Worker, prepare
from tests.support.processes import wait_until
from tests.support.programs import isolate_environment, python
from tests.support.receiver import Receiver
from tests.support.server import DefaultServer

WORKERS = 4
SAMPLES = 360
MINUTES_TO_SETTLE = 10
"""The keys and their histories fill up in the first quarter of this."""
# Short waits, so that what is deleted or abandoned leaves the store many times in a run.
FLAGS = (
    *("--cleanup-interval=5s", "--read-grace=10s", "--upload-idle=30s", "--keep-changes-for=1m"),
    *("--backup-keep=1m", "--check-every=2m", "--log-level=warning"),
)

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@app.command()
def main(
    minutes: Annotated[float, typer.Option(min=0.1)] = 30,
    rate: Annotated[int, typer.Option(min=1, help="The most steps a second, in all.")] = 50,
):
    """Keep a server under mixed load. Fail on a wrong answer, a logged warning, or growth.

    Its store is encrypted, and has a followed backup, a webhook, indexes and dedupe.
    """
    isolate_environment()
    os.environ["HOLDALL_ENCRYPTION_KEY"] = holdall.new_encryption_key()
    with (
        tempfile.TemporaryDirectory() as folder,
        Receiver() as receiver,
        DefaultServer(folder, *FLAGS, "--backup", Path(folder, "backup")) as server,
    ):
        server.wait_for_workers()
        prepare(server, receiver)
        server.news()
        taken, steps = _soak(server, minutes * 60, rate)
        quarters = samples.by_quarter(taken)
        print(f"{steps:,} steps in {minutes:g} minutes, each answered rightly. Medians:\n")
        _print_table(quarters, taken)
        faults = list(_final_faults(server, receiver, Path(folder)))
    if minutes >= MINUTES_TO_SETTLE:
        faults += [f"{name} grew" for name in samples.growing(quarters)]
    else:
        print(f"\nGrowth is judged only in a run of {MINUTES_TO_SETTLE} minutes or more.")
    sys.exit("\n".join(faults) or None)


def _final_faults(server, receiver, folder):
    """The webhook has every file, and the store and its restored backup are sound and alike."""
    with holdall.open(server.location, cleanup_interval=None) as store:
        wait_until(lambda: not store.webhooks.get(WEBHOOK).behind, "the webhook to catch up")
        wait_until(lambda: [one.lag for one in store.status().backups] == [0], "the backup")
        yield from server.news().splitlines()
        server.stop()
        files = _lasting_files(store)
        sent = {(one["bucket"], one["key"], one["version"]) for one in receiver.accepted()}
        if missed := files - sent:
            yield f"the webhook was not told of {missed}"
        if not (report := store.check(deep=True)).ok:
            yield f"the store is damaged: {report}"
    python("-m", "holdall", "restore-backup", folder / "backup", folder / "restored")
    with holdall.open(folder / "restored", cleanup_interval=None) as restored:
        if not (report := restored.check(deep=True)).ok:
            yield f"the restored backup is damaged: {report}"
        if differing := files ^ _lasting_files(restored):
            yield f"the backup differs from the store in {differing}"


def _lasting_files(store):
    return {(name, one.key, one.version) for name in BUCKETS for one in store.bucket(name).list()}


def _soak(server, seconds, rate):
    """Give the samples and the number of steps. A worker's error ends the run at once."""
    taken, steps, failed = [], [], []

    def step(worker):
        try:
            steps.append(worker.step())
        except Exception:
            failed.append(worker)
            raise

    with ExitStack() as stack:
        for number in range(WORKERS):
            work = partial(step, Worker(server, number))
            stack.enter_context(meanwhile(work, pause=WORKERS / rate))
        end = time.monotonic() + seconds
        while time.monotonic() < end and not failed:
            time.sleep(seconds / SAMPLES)
            taken.append(samples.sample(server))
    return taken, len(steps)


def _print_table(quarters, taken):
    print("| quarter | 1 | 2 | 3 | 4 | highest sample |\n|---|--:|--:|--:|--:|--:|")
    for name, medians in quarters.items():
        figures = [*medians, max(one[name] for one in taken)]
        print(f"| {name} | {' | '.join(f'{round(figure, 1):g}' for figure in figures)} |")


app()
