"""The library's own operations on the store, for a caller who has the right to them."""

from collections.abc import Callable, Collection, Coroutine
from typing import Any, TypeVar, TypeVarTuple

from holdall.access import Action, Caller, require_of_store
from holdall.catalog import Hint, Txn
from holdall.library.store import AsyncStore
from holdall.runtime.context import Context
from holdall.runtime.executor import Executor

T = TypeVar("T")
Args = TypeVarTuple("Args")


def store_for(
    store: AsyncStore, caller: Caller, action: Action = Action.ADMINISTER, bucket: str = ""
) -> AsyncStore:
    """Refuses a caller without the right: now, and again in the transaction of each change."""
    require_of_store(caller, action, bucket)

    def authorise(txn: Txn) -> None:
        require_of_store(caller.as_of(txn), action, bucket)

    return AsyncStore(Authorising(store.executor.context, authorise))


class Authorising(Executor):
    """Runs `authorise` at the start of each write transaction."""

    def __init__(self, context: Context, authorise: Callable[[Txn], None]) -> None:
        super().__init__(context)
        self._authorise = authorise

    def write(
        self, rule: Callable[[Txn, *Args], T], *args: *Args, reads: Collection[Hint] = ()
    ) -> Coroutine[Any, Any, T]:
        def authorised(txn: Txn) -> T:
            self._authorise(txn)
            return rule(txn, *args)

        return super().write(authorised, reads=reads)
