"""Reads that an event loop's tasks ask for in the same turn, run together on one snapshot.

They share the cost of the snapshot. And a server's requests then move in step, each stage of their
code running for all of them while it is in the processor's caches, which halves what it costs.
After a turn with only one read, the first of the next waits for no company.
"""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar

from holdall.catalog.backend import Snapshot
from holdall.catalog.txn import Shared, Txn

T = TypeVar("T")
Waiting = list[tuple[asyncio.Future[Any], Callable[..., Any], tuple[Any, ...]]]


class ReadGroups:
    def __init__(
        self, snapshot: Callable[[], Snapshot], begin: Callable[[Snapshot, Shared], Txn]
    ) -> None:
        self._snapshot = snapshot
        self._begin = begin
        self._waiting: dict[asyncio.AbstractEventLoop, Waiting] = {}
        self._had_company = False

    def join(self, rule: Callable[..., T], args: tuple[Any, ...]) -> asyncio.Future[T] | None:
        """`None` tells the first of a turn to do its own read."""
        loop = asyncio.get_running_loop()
        waiting = self._waiting.get(loop)
        if waiting is None:
            waiting = self._waiting[loop] = []
            loop.call_soon(self._read_all, loop, not self._had_company)
            if not self._had_company:
                return None
        future: asyncio.Future[T] = loop.create_future()
        waiting.append((future, rule, args))
        return future

    def _read_all(self, loop: asyncio.AbstractEventLoop, first_went_ahead: bool) -> None:
        waiting = self._waiting.pop(loop)
        self._had_company = len(waiting) + first_went_ahead > 1
        if waiting and (group := [read for read in waiting if not read[0].cancelled()]):
            self._read(group)

    def _read(self, group: Waiting) -> None:
        try:
            snapshot = self._snapshot()
        except Exception as error:
            for future, _, _ in group:
                future.set_exception(error)
            return
        shared: Shared = {}
        with snapshot:
            for future, rule, args in group:
                try:
                    future.set_result(rule(self._begin(snapshot, shared), *args))
                except Exception as error:
                    future.set_exception(error)
