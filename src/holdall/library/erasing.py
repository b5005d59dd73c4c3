"""Erasing, for a bucket, a store and the service."""

from collections.abc import Callable

from holdall.catalog import Txn
from holdall.errors import BucketNotFound
from holdall.library import arguments
from holdall.maintenance.erasing import EraseReport, finish
from holdall.rules.erasure import erasures, steps
from holdall.rules.schema.erasure import Job
from holdall.runtime import Executor


async def erase(
    executor: Executor,
    name: str,
    bucket_id: bytes | None,
    prefix: str,
    authorise: Callable[[Txn], None] | None = None,
) -> EraseReport:
    """`authorise` is run in the transaction that begins the erasure, and raises to refuse it."""
    prefix = arguments.prefix(prefix)

    def begin(txn: Txn) -> Job:
        if authorise is not None:
            authorise(txn)
        return steps.begin(txn, name, bucket_id, prefix)

    # It runs even for an unknown name, which a backup's history may be the last to have.
    report = await executor.offload(finish, executor.context, await executor.write(begin))
    is_known = report.bucket_exists or bucket_id is not None
    if not (is_known or await executor.read(erasures.was_ever_found, name, prefix)):
        raise BucketNotFound(
            f"nothing was erased: there is no bucket {name!r}, and no trace of those files. Check "
            "the name. If it is right, each backup still drops them at its next pass"
        )
    return report
