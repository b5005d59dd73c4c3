"""Lends out connections, and closes them all before a `fork`.

Both sides start again with none. An SQLite connection that crossed a fork would let one side
discard the log that the other is still writing to; a socket would mix up their answers.
"""

import threading
from collections.abc import Callable
from typing import Generic, Protocol, TypeVar

from holdall.errors import Unavailable
from holdall.forks import ForkAware

MOST_IDLE = 16


class Connection(Protocol):
    def disconnect(self) -> None: ...


C = TypeVar("C", bound=Connection)


class Pool(ForkAware, Generic[C]):
    """With `most`, no more than that are open, and a taker waits up to `patience` for one."""

    def __init__(
        self, connect: Callable[[], C], most: int | None = None, patience: float = 0
    ) -> None:
        self._connect = connect
        self._most = most
        self._patience = patience
        self._idle: list[C] = []
        self._closed = False
        self.after_fork_in_child()
        self.watch_forks()

    def take(self) -> C:
        with self._mutex:
            if self._draining:
                # Only for a while: whoever the fork waits for may need this connection to finish.
                self._change.wait_for(lambda: not self._draining, timeout=0.1)
            if self._lent == self._most:
                self._await_one()
            if self._closed:
                raise Unavailable("the store is closed: open it again")
            self._lent += 1
            if self._idle:
                return self._idle.pop()
        try:
            return self._connect()
        except BaseException:
            self.give_back(None)
            raise

    def give_back(self, connection: C | None, *, sound: bool = True) -> None:
        with self._mutex:
            self._lent -= 1
            if self._draining:
                self._change.notify_all()
            elif self._most is not None:
                self._change.notify()
            if connection is None:
                return
            if sound and not self._closed and len(self._idle) < MOST_IDLE:
                self._idle.append(connection)
            else:
                connection.disconnect()

    def close(self) -> None:
        with self._mutex:
            self._closed = True
            self._close_idle()

    def before_fork(self) -> None:
        self._mutex.acquire()
        self._draining = True
        self._change.wait_for(lambda: not self._lent)
        self._close_idle()

    def after_fork_in_parent(self) -> None:
        self._draining = False
        self._change.notify_all()
        self._mutex.release()

    def after_fork_in_child(self) -> None:
        self._mutex = threading.Lock()
        self._change = threading.Condition(self._mutex)
        self._lent = 0
        self._draining = False

    def _await_one(self) -> None:
        if not self._change.wait_for(lambda: self._lent != self._most, self._patience):
            raise Unavailable("every connection to the catalog is in use: try again")

    def _close_idle(self) -> None:
        while self._idle:
            self._idle.pop().disconnect()
