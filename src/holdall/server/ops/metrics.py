"""The Prometheus page.

Each process keeps its own sums. Workers leave copies of theirs in a shared folder, and whichever
is asked adds them up.
"""

import os
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import accumulate
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

from msgspec import Struct, msgpack

from holdall.runtime.periodic import Periodic
from holdall.telemetry import instruments, recording
from holdall.telemetry.instruments import BACKLOG, QUEUE_DEPTH
from holdall.telemetry.recording import Labels, Sums

if TYPE_CHECKING:
    from prometheus_client import Metric

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
SHARE_EVERY = 1.0


class Copy(Struct):
    taken: float
    queue_depth: float
    sums: Sums


class Metrics:
    """This process's measurements."""

    def __init__(self) -> None:
        self._folder: Path | None = None
        self._name = os.urandom(8).hex()
        self._sharing = Lock()

    @contextmanager
    def shared_in(self, folder: Path) -> Iterator[None]:
        self._folder = folder
        sharer = Periodic("holdall-metrics", SHARE_EVERY, self._share)
        sharer.start()
        try:
            yield
        finally:
            sharer.stop(5 * SHARE_EVERY)

    def page(self) -> bytes:
        """It blocks."""
        from prometheus_client import generate_latest

        return generate_latest(self)

    def collect(self) -> Iterator["Metric"]:
        from prometheus_client import core

        copies = self._copies()
        total: dict[str, dict[Labels, list[float]]] = defaultdict(dict)
        for copy in copies:
            for (name, labels), sums in copy.sums.items():
                so_far = total[name].get(labels, [0.0] * len(sums))
                total[name][labels] = [a + b for a, b in zip(so_far, sums, strict=True)]
        living = [copy for copy in copies if copy.taken > time.time() - 5 * SHARE_EVERY]
        levels = {
            QUEUE_DEPTH: sum(copy.queue_depth for copy in living),
            BACKLOG: recording.level(BACKLOG),
        }
        for one in instruments.ALL:
            name = one.name.replace(".", "_") + ("_seconds" if one.unit == "s" else "")
            series = sorted(total[one.name].items())
            if one.kind == "gauge":
                yield core.GaugeMetricFamily(name, one.description, levels[one])
            elif one.kind == "counter":
                counter = core.CounterMetricFamily(name, one.description, labels=one.labels)
                for labels, sums in series:
                    counter.add_metric(labels, sums[-1])
                yield counter
            else:
                histogram = core.HistogramMetricFamily(name, one.description, labels=one.labels)
                bounds = [*map(str, one.bounds), "+Inf"]
                for labels, sums in series:
                    buckets = list(zip(bounds, accumulate(sums[:-1]), strict=True))
                    histogram.add_metric(labels, buckets, sums[-1])
                yield histogram

    def _copy(self) -> Copy:
        return Copy(time.time(), recording.level(QUEUE_DEPTH), recording.keep_sums().copy())

    def _copies(self) -> list[Copy]:
        """Even our own comes from its file, so that no counter seems to fall between workers."""
        if self._folder is None:
            return [self._copy()]
        self._share()
        return [msgpack.decode(file.read_bytes(), type=Copy) for file in self._folder.glob("*.sum")]

    def _share(self) -> bool:
        if self._folder is not None:
            draft = self._folder / self._name
            with self._sharing, suppress(OSError):  # A full disk must not fill the log as well.
                draft.write_bytes(msgpack.encode(self._copy()))
                draft.replace(draft.with_suffix(".sum"))
        return False


METRICS = Metrics()
