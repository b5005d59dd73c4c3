"""How a plain `close()` learns that the file's writer has failed."""

import sys
from collections.abc import Callable
from contextlib import AsyncExitStack, ExitStack
from functools import partial
from types import FrameType
from typing import Any, TypeVar, cast

Close = TypeVar("Close", bound=Callable[..., None])

DROPPED = Exception()
"""The failure of a writer that was garbage collected before it was closed."""

_STACK_EXITS = ExitStack.__exit__.__code__, AsyncExitStack.__aexit__.__code__


def failure() -> BaseException | None:
    """The exception that is being handled or, if there is none, one that the callers show."""
    error = sys.exception()
    frame: FrameType | None = sys._getframe(1)
    while error is None and (frame := frame and frame.f_back):
        if frame.f_code.co_name == "__del__":
            return DROPPED
        if frame.f_code in _STACK_EXITS and (held := frame.f_locals).get("pending_raise"):
            # It holds one callback's exception while it calls the next, and has no API for that.
            error = held["exc"] if "exc" in held else held["exc_details"][1]
    return error


def sees_caller(close: Close) -> Close:
    """Have `file.close` remember what was being handled where it was looked up.

    `asyncio.to_thread(file.close)` and anyio's files look it up in the task that failed, and call
    it on a thread that knows of no failure.
    """
    return cast(Close, _Remembering(close))


class _Remembering:
    def __init__(self, close: Callable[..., None]) -> None:
        self._close = close

    def __get__(self, file: object, _kind: object = None) -> Callable[..., None]:
        return self._close if file is None else partial(self._call, file, sys.exception())

    def _call(self, file: Any, error: BaseException | None) -> None:
        if error is None or sys.exception() is not None:
            return self._close(file)
        traceback = error.__traceback__
        try:
            raise error
        except BaseException:
            error.__traceback__ = traceback
            self._close(file)
