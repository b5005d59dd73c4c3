"""Runs the example that reads a store without holdall."""

import json
import subprocess
import sys
from pathlib import Path

SCRIPT = Path(__file__).parents[2] / "examples/rescue_files.py"
WITHOUT_HOLDALL = (
    "import runpy, sys; sys.modules['holdall'] = None; runpy.run_path(sys.argv.pop(1))"
)


def rescue(location, output):
    command = [sys.executable, "-c", WITHOUT_HOLDALL, SCRIPT, location, output]
    status = subprocess.run(command).returncode
    return status, [json.loads(line) for line in (output / "index.jsonl").read_text().splitlines()]
