"""The default number of workers, on machines that are laid out in a folder."""

import os
import tempfile
from types import SimpleNamespace

import psutil
import pytest

from holdall.limits import MIB
from holdall.server.capacity import default_workers

GROUP = "sys/fs/cgroup/system.slice"
CPU_1 = "sys/fs/cgroup/cpu/cpu.cfs"
UNLIMITED = {"proc/self/cgroup": "0::/system.slice/a.service\n", f"{GROUP}/cpu.max": "max 100000\n"}


@pytest.mark.parametrize(
    ("cores", "gib", "files", "workers"),
    [
        (1, 8, {}, 1),
        (3, 8, UNLIMITED, 3),
        (64, 256, UNLIMITED | {f"{GROUP}/memory.max": "max\n"}, 4),
        (4, 1, {}, 2),
        (64, 256, UNLIMITED | {f"{GROUP}/a.service/cpu.max": "250000 100000\n"}, 2),
        (64, 256, UNLIMITED | {f"{GROUP}/cpu.max": "50000 100000\n"}, 1),
        (64, 256, {"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/memory.max": str(256 * MIB)}, 1),
        (64, 256, {"sys/fs/cgroup/memory/memory.limit_in_bytes": str(1536 * MIB)}, 3),
        (64, 256, {f"{CPU_1}_quota_us": "100000\n", f"{CPU_1}_period_us": "100000\n"}, 1),
        (64, 256, {f"{CPU_1}_quota_us": "-1\n", f"{CPU_1}_period_us": "100000\n"}, 4),
    ],
)
def test_one_for_each_core_within_the_limits(tmp_path, monkeypatch, cores, gib, files, workers):
    monkeypatch.setattr(os, "cpu_count", lambda: cores)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(cores), raising=False)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=gib << 30))
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert default_workers(tmp_path) == workers


def test_one_where_no_temporary_folder_can_be_made(monkeypatch):
    def none():
        raise FileNotFoundError

    monkeypatch.setattr(tempfile, "gettempdir", none)
    assert default_workers() == 1
