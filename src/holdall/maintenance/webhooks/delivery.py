"""Delivering one webhook from this process.

A message is sent only under a lease that outlasts its timeout, and the cursor moves only past
messages that were accepted. So messages arrive one at a time and in order, and after a crash the
last few may come again.
"""

import logging
import math
import random
import threading
import time
from contextlib import suppress
from typing import NamedTuple

from holdall import limits
from holdall.catalog import Txn
from holdall.changes import ChangePage
from holdall.errors import Conflict, CursorExpired, Error
from holdall.maintenance.webhooks import messages
from holdall.maintenance.webhooks.messages import Message, Outcome
from holdall.remote.http import Endpoint
from holdall.rules.journal import feed
from holdall.rules.schema.webhooks import DeliveryState, Destination, WebhookRecord
from holdall.rules.webhooks import definitions, progress
from holdall.rules.webhooks.progress import Failure, ResumePoint
from holdall.rules.webhooks.selection import Selection
from holdall.runtime import Context

FIRST_RETRY, LONGEST_RETRY = 0.5, 60.0
SAVE_INTERVAL = 1.0
"""How often the cursor is saved in a long run of messages, or of changes that are not selected."""
ERROR_PAUSE = 5.0

log = logging.getLogger("holdall")


class Work(NamedTuple):
    webhook: WebhookRecord
    destination: Destination
    state: DeliveryState
    point: ResumePoint
    page: ChangePage


class Delivery:
    """For one thread at a time."""

    def __init__(
        self, context: Context, name: str, holder: str, region: str, stopped: threading.Event
    ) -> None:
        self._context = context
        self._catalog = context.catalog
        self._name = name
        self._holder = holder
        self._region = region
        self._stopped = stopped
        self._endpoint: tuple[tuple[str, float], Endpoint] | None = None
        self._lease: tuple[WebhookRecord, str] | None = None
        """The webhook and the cursor that were last saved under the lease."""
        self._saved_at = -math.inf
        self._skipped: tuple[WebhookRecord, str, str] | None = None
        """A webhook, its stored cursor, and a later one with nothing to send in between."""

    def run(self) -> None:
        """Send all that is waiting, or until an attempt fails."""
        try:
            while not self._stopped.is_set() and self._step():
                pass
        except (Conflict, CursorExpired):  # Overtaken. The next run reads what holds now.
            self._lease = self._skipped = None
        except Exception as error:
            if not self._stopped.is_set():
                unexpected = not isinstance(error, Error)
                log.warning("webhook %r will try again: %s", self._name, error, exc_info=unexpected)
            self._stopped.wait(ERROR_PAUSE)

    def close(self) -> None:
        """Let another process take over without waiting for the lease to lapse."""
        if self._endpoint is not None:
            self._endpoint[1].close()
        if self._lease and time.monotonic() < self._saved_at + progress.lease_life(self._lease[0]):
            with suppress(Error):
                self._catalog.write(progress.release, self._name, self._holder)

    def _step(self) -> bool:
        if (work := self._catalog.read(self._read)) is None:
            return False
        webhook, _, state, point, page = work
        if not (page.items or point.gap or state.gap or state.failures):
            self._skip(work)
            return page.more
        if self._lease != (webhook, point.cursor) or point.gap or self._is_time_to_save():
            self._claim(work)
        is_retry = state.retry_until is not None  # Then the page ends with the refused message.
        return self._send(work) and (page.more or is_retry)

    def _read(self, txn: Txn) -> Work | None:
        webhook = definitions.find(txn, self._name)
        if webhook is None or not progress.is_due(txn, webhook, self._holder):
            return None
        state, point = progress.state_of(txn, self._name), progress.resume_point(txn, webhook)
        after, until = point.cursor, state.retry_until
        if self._skipped and self._skipped[:2] == (webhook, point.cursor):
            after = self._skipped[2]
        if until is not None and not feed.position_of(after) < until <= feed.newest_position(txn):
            until = None
        page = Selection(webhook).page(txn, after, limits.PAGE, until)
        destination = definitions.destination_of(txn, self._context.vault, webhook)
        return Work(webhook, destination, state, point, page)

    def _skip(self, work: Work) -> None:
        """Saving each time would add a commit to every write that the webhook ignores."""
        webhook, after, cursor = self._skipped = work.webhook, work.point.cursor, work.page.cursor
        if self._is_time_to_save():
            self._lease, self._saved_at = None, time.monotonic()
            self._catalog.write(progress.skip, webhook, self._holder, after, cursor)

    def _claim(self, work: Work) -> None:
        self._lease, self._saved_at = None, time.monotonic()
        point = self._catalog.write(progress.claim, work.webhook, self._holder, work.point.cursor)
        self._lease = work.webhook, point.cursor
        if point.gap:
            log.error("webhook %r goes on from the oldest change: %s", self._name, point.gap)

    def _send(self, work: Work) -> bool:
        """Send a page. Tells whether to go on."""
        webhook, destination, state, point, page = work
        cursor, delivered = point.cursor, False
        waiting = list(messages.messages_of(webhook, page.items, cursor, self._region))
        if point.gap or state.gap:
            waiting = messages.with_gap_notice(webhook, waiting, cursor, feed.position_of(cursor))
        for message in waiting:
            if delivered and self._is_time_to_save():
                self._save(webhook, cursor, delivered)
            if self._stopped.is_set() or not self._catalog.read(
                progress.may_send, webhook, self._holder
            ):
                break
            outcome = messages.post(
                self._connect(work), destination.secret, webhook.serial, message.body
            )
            if outcome.error is not None:
                failure = self._failure(0 if delivered else state.failures, message, outcome)
                self._save(webhook, cursor, delivered, failure)
                return False
            cursor, delivered = message.cursor, True
        else:
            self._save(webhook, page.cursor, delivered)
            if delivered and state.failures:
                log.info("webhook %r is being delivered again", self._name)
            return True
        if delivered:
            self._save(webhook, cursor, delivered)
        else:
            self._lease = None
        return False

    def _is_time_to_save(self) -> bool:
        return time.monotonic() > self._saved_at + SAVE_INTERVAL

    def _save(
        self, webhook: WebhookRecord, cursor: str, delivered: bool, failure: Failure | None = None
    ) -> None:
        self._lease, self._saved_at = None, time.monotonic()
        self._catalog.write(progress.advance, webhook, self._holder, cursor, delivered, failure)
        if failure is None:
            self._lease = webhook, cursor

    def _failure(self, earlier: int, message: Message, outcome: Outcome) -> Failure:
        back_off = min(FIRST_RETRY * 2 ** min(earlier, 20), LONGEST_RETRY) * random.uniform(0.8, 1)
        delay = min(max(back_off, outcome.retry_after), progress.MAX_RETRY_DELAY)
        log.warning("webhook %r failed: %s; next try in %.1f s", self._name, outcome.error, delay)
        return Failure(outcome.error or "", delay, message.last)

    def _connect(self, work: Work) -> Endpoint:
        wanted = work.destination.url, work.webhook.settings.timeout
        if self._endpoint is None or self._endpoint[0] != wanted:
            if self._endpoint is not None:
                self._endpoint[1].close()
            self._endpoint = wanted, Endpoint(*wanted)
        return self._endpoint[1]
