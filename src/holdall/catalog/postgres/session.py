"""A connection to PostgreSQL on which nothing waits for ever, and no message holds a password."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import psycopg
from psycopg import errors, generators
from psycopg.abc import PQGen
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus

from holdall.errors import (
    Busy,
    Corrupt,
    Error,
    InvalidArgument,
    StorageFull,
    StoreNotFound,
    Unavailable,
)

T = TypeVar("T")
Rows = list[Any]

_NO_DATABASE = re.compile(r'database ".*" does not exist')

# Every query follows the index. A plan that guessed otherwise would sort a whole range for a page.
SETTINGS = """
    SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_sort = off; SET jit = off;
    SET statement_timeout = 0; SET idle_in_transaction_session_timeout = 0;
"""


class Database:
    """A `postgresql://` URL. As text, it is fit to show."""

    def __init__(self, url: str) -> None:
        try:
            self._parts = conninfo_to_dict("postgresql://" + url.partition("://")[2])
        except (psycopg.Error, UnicodeError):
            raise _malformed() from None  # libpq's message would quote the URL.
        user, host, port, name = (
            str(self._parts.get(part, "")) for part in ("user", "host", "port", "dbname")
        )
        # The rest of a password that holds a bare '@' or '/' ends up in one of these.
        if "@" in host + name or port.strip("0123456789,"):
            raise _malformed()
        self._shown = f"postgresql://{user and user + '@'}{host}{port and ':' + port}/{name}"

    def __str__(self) -> str:
        return self._shown

    def parameters(self, patience: float) -> dict[str, Any]:
        defaults = {
            "application_name": "holdall",
            "connect_timeout": math.ceil(patience),
            "keepalives_idle": 30,  # Or a firewall may forget an idle connection without a word.
        }
        # A standby would give stale reads.
        return defaults | self._parts | {"target_session_attrs": "primary"}


class Session:
    """One connection. Each call gives up after `patience` seconds."""

    def __init__(self, database: Database, patience: float) -> None:
        self._pooled = False
        self._database = database
        with self._explained():
            self._connection = _Connection.connect(
                autocommit=True, prepare_threshold=None, **database.parameters(patience)
            )
        self._connection.patience = patience
        self._cursor = self._connection.cursor()
        try:
            self.run(SETTINGS)
        except Error:
            self.disconnect()
            raise

    @property
    def went_stale(self) -> bool:
        """Whether the server has ended it since it was last used, as a restart does."""
        return self._pooled and self._connection.broken

    def run(self, sql: str, values: Sequence[Any] | None = None) -> list[Rows]:
        """The rows of each statement that gives any, in one round trip."""
        cursor, results = self._cursor, []
        with self._explained():
            if self._connection.pgconn.transaction_status == TransactionStatus.ACTIVE:
                self._connection.wait(generators.execute(self._connection.pgconn))  # See `end`.
            cursor.execute(sql.encode(), values)
            for _ in cursor.results():
                if cursor.pgresult is not None and cursor.pgresult.nfields:
                    results.append(cursor.fetchall())
        return results

    def end(self) -> bool:
        """End the transaction if one is open, and tell whether the connection can go on.

        The answer is left for the next `run` to read, which spares every read a round trip.
        """
        self._pooled = True
        status = self._connection.pgconn.transaction_status
        if status not in (TransactionStatus.INTRANS, TransactionStatus.INERROR):
            return status == TransactionStatus.IDLE
        try:
            self._connection.pgconn.send_query(b"ROLLBACK")
        except psycopg.Error:
            return False
        return True

    def disconnect(self) -> None:
        self._connection.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            raise _explain(error, self._database) from error


class _Connection(psycopg.Connection[Any]):
    patience: float

    def wait(self, gen: PQGen[T], interval: float = 0.1, timeout: float | None = None) -> T:
        """A frozen server still acknowledges packets, so no TCP setting would end this wait."""
        return super().wait(gen, interval, self.patience)


def _explain(error: psycopg.Error, database: Database) -> Error:
    reason = error.diag.message_primary or " ".join(str(error).split())
    match error:
        case errors.LockNotAvailable():
            return Busy(f"another process holds the write lock of {database}: try again")
        case errors.DiskFull():
            return StorageFull(f"the disk of {database} is full: give PostgreSQL more room")
        case errors.DataCorrupted() | errors.IndexCorrupted():
            return Corrupt(f"the catalog in {database} is damaged ({reason}): restore a backup")
        case errors._WaitTimeout():
            return Unavailable(f"{database} did not answer in time: try again")
    if _NO_DATABASE.search(reason):  # A refused connection comes with no error code.
        return StoreNotFound(f"there is no database {database}: check its name, or create it")
    return Unavailable(f"cannot use {database}: {reason}")


def _malformed() -> InvalidArgument:
    return InvalidArgument(
        "write the database as postgresql://USER:PASSWORD@HOST:PORT/NAME, with any of '@/:?%' "
        "in the password percent-encoded, or give the password in PGPASSWORD"
    )
