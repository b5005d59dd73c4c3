"""Sessions and temporary keys that were ended early. No other trace of either is stored."""

import re
import secrets

from holdall.catalog import Txn
from holdall.rules.schema import layout
from holdall.rules.schema.layout import StoreTask
from holdall.rules.tasks import schedule

ID = re.compile(r"HT[0-9A-F]{18}")
KEPT_FOR = 8 * 86400
"""A token lasts at most 7 days, and clocks differ."""


def new_id() -> str:
    return f"HT{secrets.token_hex(9).upper()}"


def has(txn: Txn, token_id: str) -> bool:
    return txn.get_cached(layout.revocation(token_id.encode()), bytes) is not None


def add(txn: Txn, token_id: str) -> None:
    if not has(txn, token_id):
        txn.put(layout.revocation(token_id.encode()), b"")
        plan_end(txn, token_id.encode())


def plan_end(txn: Txn, token_id: bytes) -> None:
    schedule.add(txn, StoreTask.REVOCATION, txn.now + KEPT_FOR, token_id)
