"""What a server holds at one moment, and whether a run of such samples is flat."""

from contextlib import suppress
from pathlib import Path
from statistics import median

from holdall.limits import MIB

SLACK = {"memory, MiB": 4, "file descriptors": 6, "threads": 2, "WAL, MiB": 1, "store, MiB": 4}
"""How much each may grow besides `SHARE`: the requests in flight differ from sample to sample."""
SHARE = 0.1


def sample(server):
    workers, folder = server.family(), Path(server.location)
    return {
        "memory, MiB": sum(one.memory_info().rss for one in workers) / MIB,
        "file descriptors": sum(one.num_fds() for one in workers),
        "threads": sum(one.num_threads() for one in workers),
        "WAL, MiB": _mebibytes(folder.rglob("*-wal")),
        "store, MiB": _mebibytes(folder.rglob("*")),
    }


def by_quarter(samples):
    """Each gauge's median in each quarter of the run."""
    count = len(samples)
    quarters = [samples[count * n // 4 : count * (n + 1) // 4] for n in range(4)]
    return {name: [median(one[name] for one in part) for part in quarters] for name in SLACK}


def growing(quarters):
    """The gauges that end above their second quarter. The first fills the keys and the caches."""
    return [
        name
        for name, (_, second, _, last) in quarters.items()
        if last > second * (1 + SHARE) + SLACK[name]
    ]


def _mebibytes(paths):
    total = 0
    for path in paths:
        with suppress(FileNotFoundError):  # the sweep has just taken it
            total += path.stat().st_size if path.is_file() else 0
    return total / MIB
