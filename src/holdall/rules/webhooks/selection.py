"""Which changes a webhook sends."""

from collections import defaultdict

from holdall import notifications
from holdall.catalog import Txn
from holdall.changes import Change, ChangePage
from holdall.notifications import Event
from holdall.rules.journal import feed
from holdall.rules.journal.feed import Filter
from holdall.rules.schema.journal import Entry
from holdall.rules.schema.webhooks import Subscription, WebhookRecord
from holdall.rules.webhooks import definitions

_ABOUT_ANY_FILE = "bucket_deleted", "erased", "lost"


class Selection:
    def __init__(self, webhook: WebhookRecord) -> None:
        self._webhook = webhook
        self._settings = settings = webhook.settings
        kinds = None if settings.kinds is None else frozenset(settings.kinds)
        self.filter = Filter(settings.bucket, settings.prefix, kinds=kinds)
        """The part that the journal applies itself. `_view` applies the rest."""
        self._subscriptions: dict[str, list[Subscription]] = defaultdict(list)
        for subscription in webhook.subscriptions:
            self._subscriptions[subscription.bucket].append(subscription)

    def page(self, txn: Txn, after: str, limit: int, until: int | None = None) -> ChangePage:
        name, own = self._settings.bucket, {bucket_id for bucket_id, _ in self._webhook.deleted}
        bucket = definitions.bucket_of(txn, self._settings)
        if bucket is not None and definitions.is_for(self._webhook, bucket):
            own.add(int.from_bytes(bucket.id))

        def view(change: Change, entry: Entry) -> Change | None:
            ends = (entry.bucket, entry.bucket_id), entry.source or (None, 0)
            if name is not None and any(end[0] == name and end[1] not in own for end in ends):
                return None
            return self._view(change)

        return feed.page(txn, feed.Query(self.filter, after, limit=limit, until=until), view)

    def _view(self, change: Change) -> Change | None:
        if self._settings.format == "s3":
            return change if self.s3_events(change) else None
        if not self._settings.suffix or change.kind in _ABOUT_ANY_FILE:
            return change
        moved = change.kind == "moved" and self._covers(change.source_bucket, change.source_key)
        return change if moved or self._covers(change.bucket, change.key) else None

    def s3_events(self, change: Change) -> list[tuple[Event, str]]:
        """Each with the id of the first rule that selects it, or else the webhook's name."""
        return [
            (event, rule_id)
            for event in notifications.events_of(change)
            if self._covers(event.bucket, event.key) and (rule_id := self._rule_for(event))
        ]

    def _covers(self, bucket: str | None, key: str | None) -> bool:
        ends_well = key is not None and key.endswith(self._settings.suffix)
        return ends_well and self.filter.covers(bucket, key, "")

    def _rule_for(self, event: Event) -> str | None:
        position = event.change.sequence
        if not self._settings.target or position <= self._webhook.target_after:
            return self._webhook.name
        for one in self._subscriptions.get(event.bucket, ()):
            in_force = one.after < position and (one.until is None or position <= one.until)
            if in_force and one.rule.filter.selects(event):
                return one.rule.id
        return None
