"""What a backup does between passes, and a promoted store in its sweep: dropping what is old."""

from holdall.maintenance.backup.blobs import delete_unneeded
from holdall.maintenance.wiping import wipe
from holdall.rules.backups import erasing, history, holds, undo
from holdall.rules.schema import layout
from holdall.runtime import Context


def step(copy: Context, run: str) -> bool:
    """Do a bounded part, and tell whether there was any. Erasures are applied whole."""
    if copy.catalog.read(erasing.pending):
        _erase(copy, run)
    if trims := copy.catalog.read(history.is_trim_due):
        copy.catalog.write(history.trim_some, run)
    return delete_unneeded(copy, run) or trims


def own_step(store: Context) -> bool:
    """`step`, for a store's sweep. One that has been made a backup meanwhile turns read-only."""
    if store.catalog.read(holds.store).copy is not None:
        store.read_only = undo.DEMOTED
        return False
    return step(store, holds.OWN)


def _erase(copy: Context, run: str) -> None:
    catalog = copy.catalog
    catalog.write(erasing.give_up_unsearchable, run)
    while catalog.read(history.is_trim_due):
        catalog.write(history.trim_some, run)
    erased = catalog.read(erasing.begin)
    start: bytes | None
    for by_name in (True, False):
        start = layout.UNDO
        while start is not None:
            start = catalog.read(erasing.search, erased, start, by_name)
    for by_name in (False, True):
        start = layout.UNDO
        while start is not None:
            start = catalog.write(erasing.drop, run, erased, start, by_name)
    while delete_unneeded(copy, run):
        pass
    catalog.write(erasing.finish, run, erased)
    wipe(copy, thorough=True, wait=copy.options.write_timeout)
