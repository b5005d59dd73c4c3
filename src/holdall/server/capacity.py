"""How many workers this machine, or this container, has room for."""

import math
import os
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil

from holdall.limits import MIB

MOST_BY_DEFAULT = 4
"""Only one worker's writes share a commit, so more would slow small PUTs on a slow disk."""
MEMORY_EACH = 512 * MIB


def default_workers(root: Path = Path("/")) -> int:
    """One for each core, as far as the memory goes."""
    try:
        tempfile.gettempdir()
    except OSError:  # They would have nowhere to add up their metrics.
        return 1
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    room = min(cores, psutil.virtual_memory().total / MEMORY_EACH, _room_in_cgroup(root))
    return max(1, min(int(room), MOST_BY_DEFAULT))


def _room_in_cgroup(root: Path) -> float:
    """For so many workers, by the limits of this process's control group and those above it."""
    room, mount = math.inf, root / "sys/fs/cgroup"
    with suppress(OSError):
        own = Path((root / "proc/self/cgroup").read_text().rpartition("::/")[2].strip())
        for group in (own, *own.parents):
            with suppress(OSError, ValueError):  # No limit is "max".
                quota, period = (mount / group / "cpu.max").read_text().split()
                room = min(room, int(quota) / int(period))
            with suppress(OSError, ValueError):
                room = min(room, int((mount / group / "memory.max").read_text()) / MEMORY_EACH)
    with suppress(OSError, ValueError):  # Version 1 of control groups
        room = min(room, int((mount / "memory/memory.limit_in_bytes").read_text()) / MEMORY_EACH)
    with suppress(OSError, ValueError):
        quota, period = ((mount / f"cpu/cpu.cfs_{x}_us").read_text() for x in ("quota", "period"))
        if int(quota) > 0:  # No limit is -1.
            room = min(room, int(quota) / int(period))
    return room
