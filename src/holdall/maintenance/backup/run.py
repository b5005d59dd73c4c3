"""Runs of a backup or a restore: what comes before and after a pass, on both sides."""

import logging
from contextlib import nullcontext, suppress
from typing import NamedTuple

from holdall.catalog import Txn
from holdall.catalog.backend import Changes
from holdall.errors import Busy, Corrupt, Error, InvalidArgument, StorageFull
from holdall.maintenance.backup import trimming
from holdall.maintenance.backup.destination import Destination, Target
from holdall.maintenance.backup.passes import BackupReport, Pass
from holdall.maintenance.jobs import Progress
from holdall.maintenance.lease import Lease, held_still
from holdall.maintenance.wiping import wipe
from holdall.rules.audit import audit
from holdall.rules.backups import erasing, holds, passes, registry, restoring
from holdall.rules.backups.passes import Edition
from holdall.rules.backups.view import View
from holdall.rules.schema.records import StoreRecord
from holdall.rules.schema.serials import last_serial
from holdall.rules.webhooks import definitions as webhooks
from holdall.runtime import Context

log = logging.getLogger("holdall")


class Outcome(NamedTuple):
    report: BackupReport
    damage: Corrupt | None
    """Names what is damaged in the store. The pass was published without that."""


def back_up(
    source: Context, target: Target, keep: float | None, deep: bool, progress: Progress | None
) -> BackupReport:
    source = held_still(source)
    try:
        with Destination(source, target, backup=True, keep=keep) as destination:
            outcome = run_pass(source, destination, deep=deep, progress=progress)
            with destination.renewing():
                _tidy(destination, destination.run)
    except Busy:
        raise
    except Error as error:
        note_failure(source, target, error, False)
        raise
    return _sound(outcome)


def restore(source: Context, target: Target, progress: Progress | None) -> BackupReport:
    source = held_still(source)
    with Destination(source, target, backup=False, keep=None) as destination:
        outcome = run_pass(source, destination, deep=True, progress=progress)
        _tidy(destination, holds.OWN)
        for name in destination.context.catalog.read(webhooks.names):
            log.warning(
                "webhook %s is paused in the restored store. Unless this is a trial, resume it "
                "with `holdall webhook set STORE %s --no-paused`",
                name,
                name,
            )
    return _sound(outcome)


def run_pass(
    source: Context,
    destination: Destination,
    *,
    deep: bool = False,
    progress: Progress | None = None,
    follower: str = "",
    thorough: bool = True,
) -> Outcome:
    """A pass that is not `thorough` leaves old damage alone, and takes no lease in the store.

    `read_grace` covers a short pass, and leases one after another would starve the sweep.
    """
    catalog, lease = destination.context.catalog, Lease(source)

    def keep_following() -> None:
        source.catalog.write(registry.follow, destination.address, follower)

    renewing = destination.renewing(keep_following if follower and not source.read_only else None)
    with renewing, lease if thorough else nullcontext():
        acknowledged = _register(source, destination) if destination.is_backup else None
        found = destination.require_held()
        with source.catalog.long_snapshot() as snapshot:
            one = Pass(source, destination, snapshot, lease, progress)
            one.copy(found, deep=deep, retry=thorough)
            report, damage = one.report(), _damage(one.describe_damage())
            last, edition = one.edition(acknowledged)
        arguments = destination.run, last, edition
        if destination.is_backup:
            record = catalog.write_long(passes.publish, *arguments)
        else:
            record = catalog.write_long(_publish_restore, *arguments, _lacks_erased_files(source))
    if acknowledged is not None:
        _advance(source, destination, record, follower, damage)
    return Outcome(report, damage)


def note_failure(source: Context, target: Target, error: Exception, even_if_unknown: bool) -> None:
    """For the store's status. An error that lasts is written once."""
    with suppress(Error):
        backup = source.catalog.read(registry.find, target.address)
        if source.read_only is None and (backup.error != str(error) if backup else even_if_unknown):
            source.catalog.write(registry.update, target.address, {"error": str(error)})


def _lacks_erased_files(source: Context) -> bool:
    view, history = source.catalog.backend, source.catalog.read(holds.store).history
    instant = view.instant if isinstance(view, View) else None
    return instant is not None and history is not None and instant.number <= history.erased


def _publish_restore(
    txn: Txn, run: str, changes: Changes, edition: Edition, lacks_erased_files: bool
) -> StoreRecord:
    record = passes.publish(txn, run, changes, edition)
    restoring.pause_webhooks(txn)
    if lacks_erased_files:  # Its counters and indexes still count them.
        audit(txn, lambda _: None)
    return record


def _register(source: Context, destination: Destination) -> int | None:
    """The passes that the store knows of, or `None` if it cannot be written, and so tracks none."""
    address, backup_id = destination.address, destination.context.id
    found, serial = destination.require_held(), 0
    if not found.position:
        with suppress(Corrupt):  # A damaged record in the copy is replaced like any other.
            serial = destination.context.catalog.read(last_serial)

    def look(txn: Txn) -> int | None:
        if registry.was_put_back(txn, address, backup_id, found, serial):
            raise InvalidArgument(
                f"the backup in {address.location} has later writes than the store, which is an "
                "old copy or has been put back: restore that backup, or give a new destination"
            )
        backup = registry.find(txn, address)
        return backup.passes if backup and registry.is_tracked(txn, address, backup_id) else None

    known = source.catalog.read(look)
    if known is None and found.tracked:
        destination.context.catalog.write(passes.require_comparison, destination.run)
    if source.read_only is not None:
        return None
    if known is None:
        try:
            source.catalog.write(registry.register, address, backup_id)
        except StorageFull:
            return None
    return known or 0


def _advance(
    source: Context,
    destination: Destination,
    record: StoreRecord,
    follower: str,
    damage: Corrupt | None,
) -> None:
    copy, history = record.copy, record.history
    assert copy is not None and history is not None
    fields: dict[str, object] = {
        "position": copy.position,
        "taken": copy.taken,
        "passes": history.newest,
        "since": history.since,
        "keep": history.keep,
    }
    if damage is not None or not copy.damaged:
        fields["error"] = damage and str(damage)
    with suppress(Error):  # The backup has its own cursor, so the next pass only makes up for it.
        source.catalog.write(registry.advance, destination.address, follower, fields)


def _damage(what: str | None) -> Corrupt | None:
    if what is None:
        return None
    return Corrupt(
        f"all was copied but what is damaged in the source ({what}): run `holdall check --repair`"
    )


def _sound(outcome: Outcome) -> BackupReport:
    if outcome.damage is not None:
        raise outcome.damage
    return outcome.report


def _tidy(destination: Destination, run: str) -> None:
    """The pass is published, and the next run removes what is left. An erasure must not wait."""
    context, is_erasing = destination.context, False
    try:
        is_erasing = bool(context.catalog.read(erasing.pending))
        while trimming.step(context, run):
            pass
        wipe(context)
    except Error:
        if is_erasing:
            raise
