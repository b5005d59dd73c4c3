"""The blocking and async executors.

The library is written once, as coroutines that await nothing but an executor. `Executor` suspends
them on an event loop. `BlockingExecutor` does the work then and there, so they never suspend, and
`run` takes one from start to end in a single step.
"""

import asyncio
import concurrent.futures
import time
from collections.abc import Awaitable, Callable, Collection, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from contextvars import Context as Variables
from contextvars import ContextVar, copy_context
from typing import Any, TypeVar, TypeVarTuple

from holdall.catalog import Catalog, Hint, Txn, Write
from holdall.catalog.cache import Assumed, CacheMiss
from holdall.catalog.catalog import Read
from holdall.errors import InvalidArgument, ReadOnly, Unavailable
from holdall.rules.buckets.verdicts import NeedsVerdicts
from holdall.runtime.context import Context

T = TypeVar("T")
Args = TypeVarTuple("Args")
Batch = dict[asyncio.Future[Any], Read]


class _Attempt:
    """The first run of an operation that `Executor.optimistically` was given."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.assumed: Assumed = {}
        self.guessing = True
        self.confirmed: bool | None = None

    def confirm(self, txn: Txn, rule: Callable[..., T], *args: Any) -> T:
        """Run a rule, and compare the assumed records with those that come with its first read."""
        txn.expect(*self.assumed)
        try:
            result = rule(txn, *args)
        except Unavailable:
            raise
        except Exception:
            self._compare(txn)
            raise
        self._compare(txn)
        return result

    def _compare(self, txn: Txn) -> None:
        self.confirmed = txn.matches(self.assumed)
        if not self.confirmed:
            raise Unavailable("a bucket or a key changed meanwhile: try again")


_attempt: ContextVar[_Attempt | None] = ContextVar("attempt", default=None)


class Executor:
    """Waits on the running event loop, and never blocks it for long."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.options = context.options
        self._catalog = context.catalog
        self._embedded = context.catalog.backend.embedded
        self._batches: dict[asyncio.AbstractEventLoop, Batch] = {}
        self._concurrent = False
        """Whether the last iteration of the loop that had a read had several."""

    async def read(self, rule: Callable[[Txn, *Args], T], *args: *Args) -> T:
        """Run a short rule on a snapshot.

        On an embedded catalog, the reads of one iteration of the loop share a snapshot. If the last
        iteration had only one, the first runs at once.
        """
        if not self._embedded:
            return await self._read_remote(rule, *args)
        loop = asyncio.get_running_loop()
        batch = self._batches.get(loop)
        if batch is None:
            batch = self._batches[loop] = {}
            loop.call_soon(self._read_batch, loop, not self._concurrent)
            if not self._concurrent:
                return self._catalog.read(rule, *args)
        future: asyncio.Future[T] = loop.create_future()
        batch[future] = rule, args
        return await future

    def _read_batch(self, loop: asyncio.AbstractEventLoop, one_ran_already: bool) -> None:
        batch = self._batches.pop(loop)
        self._concurrent = len(batch) + one_ran_already > 1
        if not batch:
            return
        try:
            outcomes = self._catalog.read_each(list(batch.values()))
        except Exception as failure:
            outcomes = [(None, failure)] * len(batch)
        for future, (result, error) in zip(batch, outcomes, strict=True):
            if future.cancelled():
                continue
            if error is None:
                future.set_result(result)
            else:
                future.set_exception(error)

    def _read_remote(self, rule: Callable[..., T], *args: Any) -> asyncio.Future[T]:
        attempt = _attempt.get()
        if attempt is not None and attempt.catalog is self._catalog:
            attempt.guessing = False
            if not attempt.confirmed:
                rule, args = attempt.confirm, (rule, *args)
        return _start(self.context.catalog_threads, self._catalog.read, rule, *args)

    async def cached_read(self, rule: Callable[[Txn, *Args], T], *args: *Args) -> T:
        """`read`, answered from memory if the rule needs only cached records that are current."""
        try:
            return self._catalog.from_cache(rule, *args)
        except CacheMiss:
            attempt = _attempt.get()
        if attempt is not None and attempt.guessing and attempt.catalog is self._catalog:
            with suppress(CacheMiss):
                return self._catalog.guess(attempt.assumed, rule, *args)
        return await self.read(rule, *args)

    def optimistically(
        self, operation: Callable[[*Args], Awaitable[T]], *args: *Args
    ) -> Awaitable[T]:
        """Run an operation that only reads, and may be run twice, in fewer round trips.

        Until its first `read`, `cached_read` gives records that may be out of date. That read
        confirms them. If it does not, the outcome is dropped, and the operation is run again.
        """
        return operation(*args) if self._embedded else self._run_optimistically(operation, *args)

    async def _run_optimistically(self, operation: Callable[..., Awaitable[T]], *args: Any) -> T:
        attempt = _Attempt(self._catalog)
        token = _attempt.set(attempt)
        try:
            try:
                result = await operation(*args)
            except Unavailable:
                if attempt.confirmed is not False:
                    raise
            except Exception:
                if await self._confirm(attempt):
                    raise
            else:
                if await self._confirm(attempt):
                    return result
        finally:
            attempt.guessing = False
            _attempt.reset(token)
        for key in attempt.assumed:
            self._catalog.evict(key)
        return await operation(*args)

    async def _confirm(self, attempt: _Attempt) -> bool:
        if attempt.confirmed is None and attempt.assumed:
            try:
                await self._read_remote(lambda txn: None)
            except Unavailable:
                if attempt.confirmed is None:
                    raise
        return attempt.confirmed is not False

    async def write(
        self, rule: Callable[[Txn, *Args], T], *args: *Args, reads: Collection[Hint] = ()
    ) -> T:
        """Run a rule in the next group, and return once that is durable.

        A rule that brings in content which must be read first is run again after that.
        """
        try:
            return await self.commit(rule, args, reads)
        except NeedsVerdicts as refusal:
            if (inspecting := self.context.inspecting) is None:
                raise
            candidates = refusal.candidates
        result: T = await inspecting(self, rule, args, reads, candidates)
        return result

    def commit(
        self, rule: Callable[..., T], args: tuple[Any, ...], reads: Collection[Hint]
    ) -> Coroutine[Any, Any, T]:
        self.require_writable()
        assert self._embedded or _attempt.get() is None, "an optimistic operation only reads"
        return self._catalog.commit_async(Write(rule, args, reads))

    async def offload(self, work: Callable[[*Args], T], *args: *Args) -> T:
        """Do something slow, such as blob I/O."""
        return await _start(self.context.blob_threads, work, *args)

    def start(self, work: Callable[[*Args], None], *args: *Args) -> Future[None] | None:
        """`offload`, without waiting: gives the job, unless the work was done on the spot."""
        return _submit(self.context.blob_threads, work, *args)

    async def clean_up(self, work: Callable[[], object]) -> None:
        """`offload`, for work that must be done even if the caller is cancelled."""
        await asyncio.shield(_start(self.context.blob_threads, work))

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def wait(self, job: Future[Any], timeout: float) -> bool:
        """Whether a job ends in time. Its outcome is left in it."""
        waiter = asyncio.wrap_future(job)
        waiter.add_done_callback(lambda done: done.cancelled() or done.exception())
        return bool((await asyncio.wait([waiter], timeout=timeout))[0])

    async def close(self) -> None:
        await asyncio.to_thread(self.context.close)

    def require_writable(self) -> None:
        if self.context.read_only is not None:
            raise ReadOnly(self.context.read_only)
        if self.context.sweeper is not None:
            self.context.sweeper.start()  # A forked child has none until it writes.


class BlockingExecutor(Executor):
    """Waits by blocking the calling thread."""

    async def read(self, rule: Callable[[Txn, *Args], T], *args: *Args) -> T:
        return self._catalog.read(rule, *args)

    async def commit(
        self, rule: Callable[..., T], args: tuple[Any, ...], reads: Collection[Hint]
    ) -> T:
        self.require_writable()
        return self._catalog.commit(Write(rule, args, reads))

    async def offload(self, work: Callable[[*Args], T], *args: *Args) -> T:
        return work(*args)

    def start(self, work: Callable[[*Args], None], *args: *Args) -> None:
        work(*args)

    async def clean_up(self, work: Callable[[], object]) -> None:
        work()

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    async def wait(self, job: Future[Any], timeout: float) -> bool:
        return bool(concurrent.futures.wait([job], timeout).done)

    async def close(self) -> None:
        self.context.close()


def run(coroutine: Coroutine[Any, Any, T]) -> T:
    """The result of a coroutine that waits only on a `BlockingExecutor`."""
    try:
        coroutine.send(None)
        while True:  # Thrown in where it waits, so that it cleans up as after any error.
            coroutine.throw(InvalidArgument("an async body needs holdall.open_async"))
    except StopIteration as done:
        result: T = done.value
        return result


def _start(threads: ThreadPoolExecutor, work: Callable[..., T], *args: Any) -> asyncio.Future[T]:
    return asyncio.wrap_future(_submit(threads, work, *args))


def _submit(threads: ThreadPoolExecutor, work: Callable[..., T], *args: Any) -> Future[T]:
    try:
        return threads.submit(_call, copy_context(), work, *args)
    except RuntimeError as error:
        if "interpreter shutdown" not in str(error):
            raise Unavailable("the store is closed: open it again") from error
    # Pools stop when the main thread ends, but other threads and exit handlers may still have work.
    done: Future[T] = Future()
    done.set_result(_call(copy_context(), work, *args))
    return done


def _call(variables: Variables, work: Callable[..., T], *args: Any) -> T:
    """In the caller's context, so that changes and log lines name its request."""
    try:
        return variables.run(work, *args)
    except StopIteration as error:  # An asyncio future cannot carry one, and would never be done.
        raise RuntimeError(repr(error)) from error
