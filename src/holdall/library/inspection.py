"""Runs this process's inspector on what a rule would store: see `rules.buckets.verdicts`."""

import asyncio
import contextvars
import inspect
import logging
import threading
from collections.abc import Awaitable, Callable, Collection
from concurrent.futures import Future
from typing import Any, TypeVar, cast

from holdall.bodies import content_types
from holdall.catalog import Hint, Txn
from holdall.errors import NotInspected, Rejected
from holdall.library.inspect_url import HttpInspector
from holdall.library.reading import AsyncReader, Reader
from holdall.options import Inspector, Options
from holdall.rules.buckets import quotas, verdicts
from holdall.rules.buckets.verdicts import Candidate, NeedsVerdicts
from holdall.rules.objects.reads import Found
from holdall.rules.schema import layout
from holdall.rules.schema.records import BlobState, BucketRecord
from holdall.rules.storage import blobs
from holdall.runtime import BlockingExecutor, Context, Executor

T = TypeVar("T")

ROUNDS = 5
"""How often a rule may come back with other content, as when the source of a copy is replaced."""
MOST_OVERDUE = 32
"""A thread cannot be stopped, so an inspector that hangs would otherwise use up the process."""

log = logging.getLogger("holdall")


def attach(context: Context) -> None:
    """Have every write of this process go through its inspector, if it has one."""
    options: Options = context.options
    if options.inspect_url is not None:
        inspector: Inspector | None = HttpInspector(options.inspect_url, options.inspect_timeout)
    else:
        inspector = options.inspector
    context.inspecting = _Inspection(inspector, options.inspect_timeout).write


class _Inspection:
    def __init__(self, inspector: Inspector | None, timeout: float) -> None:
        self._inspector = inspector
        called = inspector, getattr(inspector, "__call__", None)  # noqa: B004
        self._is_async = any(map(inspect.iscoroutinefunction, called))
        self._timeout = timeout
        self._overdue: list[threading.Thread] = []

    async def write(
        self,
        executor: Executor,
        rule: Callable[..., T],
        args: tuple[Any, ...],
        reads: Collection[Hint],
        candidates: Collection[Candidate],
    ) -> T:
        approvals: set[bytes] = set()

        def approved(txn: Txn) -> T:
            verdicts.approve(txn, approvals)
            return rule(txn, *args)

        for _ in range(ROUNDS):
            for candidate in candidates:
                if self._inspector is None and not candidate.of_type:
                    verdicts.require_not_inspected(candidate.bucket)
                if (found := await _find(executor, candidate)) is not None:
                    if candidate.of_type:
                        await _judge_type(executor, found, candidate.bucket)
                    else:
                        await self._judge(executor, found)
                    approvals.add(candidate.approval)
            try:
                return await executor.commit(approved, (), reads)
            except NeedsVerdicts as refusal:
                candidates = refusal.candidates
        raise NotInspected("the files kept changing while they were inspected: try again")

    async def _judge(self, executor: Executor, found: Found) -> None:
        """Return if the inspector approves in time, and raise if anything else happens."""
        name = repr(f"{found.bucket}/{found.key}")
        self._overdue = [thread for thread in self._overdue if thread.is_alive()]
        if len(self._overdue) >= MOST_OVERDUE:
            raise NotInspected(f"the inspector hangs, so {name} was not stored: try again later")
        executor_type = Executor if self._is_async else BlockingExecutor
        async with AsyncReader(executor_type(executor.context), found) as reader:
            outcome, thread = self._start(reader, executor)
            try:
                if not await executor.wait(outcome, self._timeout):
                    raise NotInspected(
                        f"the inspector gave no verdict on {name} within {self._timeout:g} "
                        "seconds (inspect_timeout), so it was not stored: try again"
                    )
            finally:
                outcome.cancel()
                if thread is not None and not outcome.done():
                    self._overdue.append(thread)
        if isinstance(error := outcome.exception(), Rejected):
            raise error
        if error is None and outcome.result() is not None and outcome.result() is not True:
            error = TypeError("an inspector returns None to approve, or raises holdall.Rejected")
        if error is not None:
            # The error's own text may name hosts or secrets, and a stranger may have sent the file.
            log.error("the inspector failed on %s", name, exc_info=error)
            raise NotInspected(
                f"the inspector failed, so {name} was not stored: try again, or see the log"
            ) from error

    def _start(
        self, reader: AsyncReader, executor: Executor
    ) -> tuple[Future[Any], threading.Thread | None]:
        """An async inspector runs on the caller's loop if there is one, and others on a thread."""
        inspector = self._inspector
        assert inspector is not None

        async def on_a_loop() -> Any:
            async with asyncio.timeout(2 * self._timeout):  # By then, nobody waits for it.
                return await cast(Awaitable[object], inspector(reader))

        if self._is_async and not isinstance(executor, BlockingExecutor):
            return asyncio.run_coroutine_threadsafe(on_a_loop(), asyncio.get_running_loop()), None
        outcome: Future[Any] = Future()
        outcome.set_running_or_notify_cancel()

        def work() -> None:
            try:
                if self._is_async:
                    outcome.set_result(asyncio.run(on_a_loop()))
                else:
                    outcome.set_result(inspector(Reader(reader)))
            except BaseException as error:
                outcome.set_exception(error)

        run = contextvars.copy_context().run
        thread = threading.Thread(target=run, args=(work,), name="holdall-inspect", daemon=True)
        thread.start()
        return outcome, thread


async def _judge_type(executor: Executor, found: Found, bucket: BucketRecord) -> None:
    async with AsyncReader(executor, found) as reader:
        head = await reader.read(content_types.SAMPLE_BYTES)
    said = found.version.attributes
    _, shown = content_types.describe(found.key, said, head)
    quotas.admit(bucket, found.key, found.content.size, said.content_type, shown)


async def _find(executor: Executor, candidate: Candidate) -> Found | None:
    """What a reader needs. `None` if the candidate is a copy of what has been deleted since."""
    bucket, key, version, pieces, _, uncommitted, _ = candidate
    content, inline, checks = version.content, None, None
    assert content is not None
    if content.inline_checksum is not None:
        record = layout.body(content.body)
        if (inline := uncommitted.get(record)) is None:
            inline = await executor.read(lambda txn: txn.get(record))
        if inline is None:
            return None
    elif pieces:
        checks = uncommitted.get(layout.check_page(pieces[0].blob, 0))
        if len(uncommitted) > (checks is not None):  # A reader is given only the first page.
            await executor.commit(_store_checks, (uncommitted,), ())
    return Found(bucket.name, key, version, True, content, inline, pieces, checks)


def _store_checks(txn: Txn, pages: dict[bytes, bytes]) -> None:
    for record, page in pages.items():
        blob = blobs.find(txn, layout.blob_of_checks(record))
        if blob is not None and blob.state is BlobState.PENDING:
            txn.put(record, page)
