"""The benchmark's command line."""

import math
import os
import signal
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from fnmatch import fnmatchcase
from itertools import groupby
from pathlib import Path
from typing import Annotated

import typer

from bench import report
from bench.results import Failure, Results
from bench.run import Run, Settings, scenarios
from bench.servers import PEERS
from tests.support.programs import TOOLS, isolate_environment

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)

PAGE = Path(__file__).parents[1] / "docs/performance.md"
PUBLISHED = TOOLS / "bench.json"
QUICK_ROWS = "small.put,small.get,small.serial,large.kib64"


@app.command()
def main(
    rows: Annotated[
        str, typer.Option(help="Names from --list, or their first parts, with commas between.")
    ] = "*",
    peers: Annotated[str, typer.Option(help="With commas between, or 'none'.")] = ",".join(PEERS),
    rounds: Annotated[int, typer.Option(min=1)] = 3,
    seconds: Annotated[int, typer.Option(min=1, help="Of each load, in each round.")] = 1,
    scale: Annotated[
        float, typer.Option(min=0.001, max=1, help="Shrinks large files and counts, for a trial.")
    ] = 1,
    folder: Annotated[
        Path, typer.Option(help="Where the stores go: 20 GB, on the disk to be measured.")
    ] = TOOLS,
    json: Annotated[
        Path | None,
        typer.Option(help="Keep every sample here. With --publish, .tools/bench.json by default."),
    ] = None,
    minutes: Annotated[
        float, typer.Option(min=0, help="Give up the rows that have not ended by then.")
    ] = math.inf,
    long: Annotated[
        bool, typer.Option("--long", help="The slow rows, in place of the others.")
    ] = False,
    quick: Annotated[
        bool, typer.Option("--quick", help="Only 4 and 64 KiB PUTs and GETs, beside MinIO.")
    ] = False,
    publish: Annotated[
        bool, typer.Option("--publish", help="Put the tables and a chart in docs/performance.md.")
    ] = False,
    list_rows: Annotated[bool, typer.Option("--list", help="List the rows and stop.")] = False,
):
    """Measure holdall in alternating rounds; print medians and ratios as Markdown."""
    if publish and (quick or scale != 1):
        raise typer.BadParameter("--publish takes no trial: drop --quick and --scale")
    if quick:
        rows, peers = QUICK_ROWS if rows == "*" else rows, "minio"
    block = {name: one for name, one in scenarios().items() if one.long == long}
    chosen = _choose(block, rows)
    if list_rows:
        for name, scenario in chosen.items():
            print(f"{name:26}{scenario.__doc__.splitlines()[0]}")
        return
    settings = Settings(_peer_names(peers), rounds, seconds, scale)
    json = json or (PUBLISHED if publish else None)
    results = Results.load(json, settings) if json else Results()
    if publish and (unknown := block.keys() - chosen.keys() - results.outcomes.keys()):
        raise typer.BadParameter(
            f"{json} has no {min(unknown)} with these settings: publish a whole run first"
        )
    isolate_environment()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # What pip installs is not compiled anew.
    folder.mkdir(parents=True, exist_ok=True)
    for _ in _measure(chosen, settings, results, folder.resolve(), time.monotonic() + minutes * 60):
        if json:
            results.save(json, settings)
    print(report.markdown(results.only(chosen), settings))
    if publish:
        _publish(results.only(block), settings, long)
    if failures := results.only(chosen).failures:
        sys.exit(f"These gave no figures; to try them again, add --rows {','.join(failures)}")


def _publish(results, settings, long):
    from bench import chart

    tables = report.markdown(results, settings)
    report.publish(PAGE, report.LONG_RESULTS if long else report.RESULTS, tables)
    if not long:
        chart.draw(results, PAGE.with_suffix(".svg"))


def _measure(chosen, settings, results, parent, end):
    """Yields after each scenario. Those of one file share their servers and their folder."""
    for module, family in groupby(chosen.items(), key=lambda item: item[1].__module__):
        with _tidying(module) as stack:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="bench-", dir=parent))
            run = Run(settings, results, Path(folder), stack)
            for name, scenario in family:
                print(f"{name} ...", end="", file=sys.stderr, flush=True)
                began = time.monotonic()
                with results.attempt(name, sys.modules[module].SECTION) as run.record, _until(end):
                    scenario(run)
                failure = results.failures.get(name, "")
                print(f" {time.monotonic() - began:.0f} s {failure}", file=sys.stderr)
                yield


@contextmanager
def _tidying(module):
    """An `ExitStack`. A server that fails to stop does not end the run."""
    stack = ExitStack()
    try:
        yield stack
    finally:
        try:
            stack.close()
        except Exception as error:
            print(f"cleaning up after {module} failed: {error!r}", file=sys.stderr)


@contextmanager
def _until(end):
    def give_up(*_):
        raise Failure("out of time")

    if (left := end - time.monotonic()) <= 0:
        give_up()
    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(0 if left == math.inf else math.ceil(left))
    try:
        yield
    finally:
        signal.alarm(0)


def _choose(known, patterns):
    wanted = set()
    for pattern in patterns.split(","):
        matches = {name for name in known if fnmatchcase(name, pattern.strip() + "*")}
        if not matches:
            raise typer.BadParameter(
                f"no row is named {pattern!r}; --list shows them, and --long --list the slow ones"
            )
        wanted |= matches
    return {name: scenario for name, scenario in known.items() if name in wanted}


def _peer_names(text):
    names = [name.strip().lower() for name in text.split(",")]
    if names == ["none"]:
        return []
    if unknown := set(names) - set(PEERS):
        raise typer.BadParameter(f"no peer is named {unknown.pop()!r}; use {', '.join(PEERS)}")
    return names


if __name__ == "__main__":
    app(prog_name="python -m bench")
