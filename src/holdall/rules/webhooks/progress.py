"""How far each webhook has got, and which process may deliver for it.

A process writes here only under the lease of the webhook's consumer. None of these records adds to
the journal, so a delivery never causes another.
"""

from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import asdict, replace

from holdall.catalog import Txn
from holdall.errors import Conflict, Corrupt, CursorExpired
from holdall.notifications import arn_of
from holdall.rules.journal import consumers, feed, log
from holdall.rules.schema import layout
from holdall.rules.schema.journal import Consumer
from holdall.rules.schema.webhooks import STATE, DeliveryState, WebhookRecord
from holdall.rules.webhooks import definitions
from holdall.rules.webhooks.definitions import consumer_of
from holdall.rules.webhooks.selection import Selection
from holdall.units import utc
from holdall.webhooks import Webhook

LEASE_MARGIN = 3.0
"""A lease lasts this much longer than an answer may take."""
MAX_RETRY_DELAY = 300.0


class ResumePoint(NamedTuple):
    cursor: str
    missed: int = 0
    """The changes between the stored cursor and this one, which the journal no longer has."""
    gap: str | None = None
    """Why the stored cursor is of no use, if it is not."""


class Failure(NamedTuple):
    error: str
    delay: float
    until: int
    """The last position of the message."""


def lease_life(webhook: WebhookRecord) -> float:
    return webhook.settings.timeout + LEASE_MARGIN


def prefetch(txn: Txn, names: list[str]) -> None:
    """Have a remote catalog fetch what `is_due` reads in one round trip."""
    cursors = [layout.consumer(consumer_of(name)) for name in names]
    txn.expect(*cursors, *map(layout.webhook, names), *map(layout.delivery_state, names))


def state_of(txn: Txn, name: str) -> DeliveryState:
    with suppress(Corrupt):  # It only informs, and the next attempt replaces it.
        return STATE.get(txn, layout.delivery_state(name)) or DeliveryState()
    return DeliveryState()


def resume_point(txn: Txn, webhook: WebhookRecord) -> ResumePoint:
    """Its cursor or, if the journal does not have that, the oldest that it has."""
    cursor = _consumer(txn, webhook).cursor
    try:
        position = feed.locate(txn, cursor, Selection(webhook).filter)
    except CursorExpired:
        oldest = log.tail(txn).position
        missed = max(0, oldest - feed.position_of(cursor))
        why = f"missed {missed} changes, which are no longer in the journal (keep_changes_for)"
        if not missed:
            why = "its cursor is from changes that this journal does not have"
        return ResumePoint(feed.cursor_at(txn, oldest), missed, why)
    is_kept = position == feed.position_of(cursor)
    return ResumePoint(cursor if is_kept else feed.cursor_at(txn, position))


def is_due(txn: Txn, webhook: WebhookRecord, holder: str) -> bool:
    """Whether it may have something to send, and `holder` may send that now."""
    consumer = _consumer(txn, webhook)
    is_free = consumers.is_free(txn, consumer, holder, lease_life(webhook))
    if webhook.settings.paused or not is_free:
        return False
    state = state_of(txn, webhook.name)
    if txn.now < state.retry_at <= txn.now + MAX_RETRY_DELAY:  # Any later is a wrong clock's.
        return False
    return state.gap or consumers.is_behind(txn, consumer)


def claim(txn: Txn, webhook: WebhookRecord, holder: str, cursor: str) -> ResumePoint:
    """Take or renew the lease, if all is as it was read. Steps over what has been trimmed."""
    name, life = consumer_of(webhook.name), lease_life(webhook)
    if definitions.find(txn, webhook.name) != webhook or not is_due(txn, webhook, holder):
        raise Conflict(f"webhook {webhook.name!r} has changed, or another process delivers it")
    if (point := resume_point(txn, webhook)).cursor != cursor:
        raise Conflict(f"webhook {webhook.name!r} has moved on")
    consumers.create(txn, name, cursor)
    consumers.claim(txn, name, holder, life)
    if point.gap:
        state = state_of(txn, webhook.name)
        state = replace(state, missed=state.missed + point.missed, gap=True, retry_until=None)
        _save(txn, webhook, replace(state, last_error=point.gap, last_error_at=txn.now))
    return point


def may_send(txn: Txn, webhook: WebhookRecord, holder: str) -> bool:
    """Whether the webhook is unchanged, and the lease will outlast the wait for an answer."""
    consumer = _consumer(txn, webhook)
    lasts = consumer.holder == holder and txn.now + webhook.settings.timeout < consumer.held_until
    return lasts and definitions.find(txn, webhook.name) == webhook


def advance(
    txn: Txn,
    webhook: WebhookRecord,
    holder: str,
    cursor: str,
    delivered: bool,
    failure: Failure | None = None,
) -> None:
    """Record what was sent under the lease, and renew that. A failure gives it up."""
    consumers.advance(txn, consumer_of(webhook.name), holder, cursor, lease_life(webhook))
    state = old = state_of(txn, webhook.name)
    if failure is None or delivered:
        state = replace(state, failures=0, retry_at=0, retry_until=None, gap=False)
    if delivered:
        state = replace(state, last_delivery_at=txn.now)
    if failure is not None:
        unchanged = definitions.find(txn, webhook.name) == webhook
        state = replace(
            state,
            failures=state.failures + 1,
            retry_at=txn.now + failure.delay if unchanged else 0,
            retry_until=failure.until,
            last_error=failure.error,
            last_error_at=txn.now,
        )
        consumers.release(txn, consumer_of(webhook.name), holder)
    if state != old:
        _save(txn, webhook, state)


def skip(txn: Txn, webhook: WebhookRecord, holder: str, after: str, cursor: str) -> None:
    """Move past changes that it does not select."""
    claim(txn, webhook, holder, after)
    advance(txn, webhook, holder, cursor, False)
    release(txn, webhook.name, holder)


def release(txn: Txn, name: str, holder: str) -> None:
    consumers.release(txn, consumer_of(name), holder)


def describe(txn: Txn, webhook: WebhookRecord) -> Webhook:
    point, state = resume_point(txn, webhook), state_of(txn, webhook.name)
    bucket = definitions.bucket_of(txn, webhook.settings)
    if bucket is not None and not definitions.is_for(webhook, bucket):
        why = definitions.not_its_bucket(webhook)
        state = replace(state, last_error=why, last_error_at=bucket.created)
    page = Selection(webhook).page(txn, point.cursor, 1)
    if page.more and not page.items:  # Too far behind to search in one read.
        page = feed.page(txn, feed.Query(after=page.cursor, limit=1))
    waiting = page.items[0] if page.items else None
    return Webhook(
        **asdict(webhook.settings),
        name=webhook.name,
        url=webhook.shown_url,
        arn=arn_of(webhook.name),
        created=utc(webhook.created),
        declared=webhook.declared,
        cursor=point.cursor,
        lag=max(0, txn.now - waiting.time.timestamp()) if waiting else 0,
        behind=feed.newest_position(txn) - waiting.sequence + 1 if waiting else 0,
        failures=state.failures,
        last_error=state.last_error,
        last_error_at=None if state.last_error_at is None else utc(state.last_error_at),
        last_delivery_at=None if state.last_delivery_at is None else utc(state.last_delivery_at),
        missed=state.missed + point.missed,
    )


def _consumer(txn: Txn, webhook: WebhookRecord) -> Consumer:
    """If its cursor is lost or damaged, it starts again: that repeats changes, but loses none."""
    with suppress(Corrupt):
        return consumers.find(txn, consumer_of(webhook.name)) or Consumer(webhook.start)
    return Consumer(webhook.start)


def _save(txn: Txn, webhook: WebhookRecord, state: DeliveryState) -> None:
    STATE.put(txn, layout.delivery_state(webhook.name), state)
