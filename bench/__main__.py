"""The benchmark's command line."""

import compileall
import sys
import tempfile
import time
from contextlib import ExitStack
from fnmatch import fnmatchcase
from itertools import groupby
from pathlib import Path
from typing import Annotated
from unittest import SkipTest

import typer

import holdall
from bench import report
from bench.results import Results
from bench.run import Run, Settings, scenarios
from bench.servers import PEERS
from tests.support.programs import TOOLS, isolate_environment

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@app.command()
def main(
    rows: Annotated[
        str, typer.Option(help="Names from --list, or their first parts, with commas between.")
    ] = "*",
    peers: Annotated[str, typer.Option(help="With commas between, or 'none'.")] = ",".join(PEERS),
    rounds: Annotated[int, typer.Option(min=1)] = 3,
    seconds: Annotated[int, typer.Option(min=1, help="Of each load, in each round.")] = 2,
    scale: Annotated[
        float, typer.Option(min=0.001, max=1, help="Shrinks large files and counts, for a trial.")
    ] = 1,
    folder: Annotated[
        Path, typer.Option(help="Where the stores go: 20 GB, on the disk to be measured.")
    ] = TOOLS,
    json: Annotated[Path | None, typer.Option(help="Write every sample to this file.")] = None,
    svg: Annotated[Path | None, typer.Option(help="Draw the ratios to peers in this file.")] = None,
    list_rows: Annotated[bool, typer.Option("--list", help="List the rows and stop.")] = False,
):
    """Measure holdall in alternating rounds; print medians, ratios and goals as Markdown."""
    chosen = _choose(rows)
    if list_rows:
        for name, scenario in chosen.items():
            print(f"{name:26}{scenario.__doc__.splitlines()[0]}")
        return
    settings = Settings(_peer_names(peers), rounds, seconds, scale)
    results = Results()
    isolate_environment()
    compileall.compile_dir(Path(holdall.__file__).parent, quiet=1)  # As pip does on installing.
    folder.mkdir(parents=True, exist_ok=True)
    try:
        _measure(chosen, settings, results, folder.resolve())
    except SkipTest as missing:
        sys.exit(f"{missing}, when given --bench")
    print(report.markdown(results, settings))
    if json:
        json.write_text(report.as_json(results, settings))
    if svg:
        from bench import chart

        chart.draw(results, svg)
    if results.failures:
        sys.exit(f"The benchmark failed in {', '.join(results.failures)}.")


def _measure(chosen, settings, results, parent):
    """The scenarios of one file share their servers and their folder, and no others do."""
    for _, family in groupby(chosen.items(), key=lambda item: item[1].__module__):
        with ExitStack() as stack:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="bench-", dir=parent))
            run = Run(settings, results, Path(folder), stack)
            for name, scenario in family:
                print(f"{name} ...", end="", file=sys.stderr, flush=True)
                began = time.monotonic()
                with results.attempt(name):
                    scenario(run)
                outcome = results.failures.get(name) or f"{time.monotonic() - began:.0f} s"
                print(f" {outcome}", file=sys.stderr)


def _choose(patterns):
    known, wanted = scenarios(), set()
    for pattern in patterns.split(","):
        matches = {name for name in known if fnmatchcase(name, pattern.strip() + "*")}
        if not matches:
            raise typer.BadParameter(f"no row is named {pattern!r}; --list shows them")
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
