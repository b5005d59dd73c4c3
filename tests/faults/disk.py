"""A disk that is sure to keep only what was synced: a file's bytes, or a folder's names.

`Recorder` notes all that lies under a folder just before each sync. From those notes `cuts` works
out what a power cut at each could leave, and so also what it would leave had a sync been left out.

A state maps an inode number to a file's bytes, or to a folder's `{name: inode number}`.
"""

import os
import shutil
import stat
import threading
import traceback
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from holdall import files

SECTOR = 512
ROOT = "root"
PACKAGE = Path(files.__file__).parent


class Moment(NamedTuple):
    written: dict
    """The state that a program would see."""
    acknowledged: int
    """How many steps of the workload have returned."""
    sync: str | None
    """Who is about to sync what."""
    inode: int | None


class Recorder:
    """A listener for a `Device`."""

    def __init__(self, root):
        self.moments = []
        self.acknowledged = 0
        self._root = root
        self._mutex = threading.RLock()
        self._descriptors = {}  # Kept open, so that no inode number is used twice.
        self._contents = {}

    def __call__(self, call):
        if call.name == "sync":
            status = os.stat(call.target)  # noqa: PTH116 - it may be a descriptor
            self.note(_describe(call, stat.S_ISDIR(status.st_mode)), status.st_ino)

    def note(self, sync=None, inode=None):
        with self._mutex:
            written = {}
            written[ROOT] = self._look(self._root, written)
            self.moments.append(Moment(written, self.acknowledged, sync, inode))

    def close(self):
        for descriptor in self._descriptors.values():
            os.close(descriptor)

    def _look(self, path, state):
        status = os.lstat(path)
        if status.st_ino not in self._descriptors:
            self._descriptors[status.st_ino] = os.open(path, os.O_RDONLY)
        descriptor = self._descriptors[status.st_ino]
        if stat.S_ISDIR(status.st_mode):
            names = state[status.st_ino] = {}
            for child in sorted(path.iterdir()):
                with suppress(FileNotFoundError):  # Another thread has just removed it.
                    names[child.name] = self._look(child, state)
        else:
            content = os.pread(descriptor, status.st_size, 0)
            state[status.st_ino] = self._contents.setdefault(content, content)
        return status.st_ino


def _describe(call, is_folder):
    if call.sqlite:
        return f"SQLite: {call.sqlite}"
    stack = [frame.f_code for frame, _ in traceback.walk_stack(None)]
    ours = [code for code in stack if Path(code.co_filename).is_relative_to(PACKAGE)]
    at = next(at for at, code in enumerate(ours) if code.co_filename != files.__file__)
    return f"{ours[at].co_qualname}: {ours[at - 1].co_name} ({'folder' if is_folder else 'file'})"


class Cut(NamedTuple):
    """The power fails at a moment, when `synced` is all that the disk has promised to keep."""

    moment: Moment
    synced: dict
    seen: dict
    """The last that was written to each inode, those that have lost their names too."""

    def dropped(self):
        """The tree that is left if nothing else reached the disk."""
        return self._tree(self.moment.written[ROOT], lambda old, new: old)

    def torn(self, random):
        """One in which each other name and sector did or did not, and each size is any between."""
        share = random.choice([0.5, 0.9, 0.99])

        def choose(old, new):
            return new if random.random() < share else old

        def mix(old, new):
            if isinstance(old, dict):
                chosen = {name: choose(old.get(name), new.get(name)) for name in sorted(old | new)}
                return {name: inode for name, inode in chosen.items() if inode is not None}
            if old == new:
                return old
            size = choose(random.randint(*sorted([len(old), len(new)])), len(new))
            old += random.randbytes(max(0, size - len(old)))
            new += old[len(new) :]
            sectors = (slice(at, at + SECTOR) for at in range(0, size, SECTOR))
            return b"".join(choose(old[sector], new[sector]) for sector in sectors)[:size]

        return self._tree(self.moment.written[ROOT], mix)

    def half_truncated(self, share):
        """One in which each file that was being cut short has this share of what was to go."""

        def mix(old, new):
            if isinstance(old, bytes) and len(new) < len(old):
                return old[: len(new) + int(share * (len(old) - len(new)))]
            return old

        return self._tree(self.moment.written[ROOT], mix)

    def _tree(self, inode, mix):
        new = self.seen[inode]
        kept = mix(self.synced.get(inode, type(new)()), new)
        if isinstance(kept, bytes):
            return kept
        return {name: self._tree(child, mix) for name, child in kept.items()}


def cuts(moments, without=()):
    """A cut at each moment, on a disk that never got the syncs described in `without`."""
    synced, seen = {}, {}
    for moment in moments:
        seen = seen | moment.written
        yield Cut(moment, synced, seen)
        if moment.inode in moment.written and moment.sync not in without:
            synced = synced | {moment.inode: moment.written[moment.inode]}


def lay_out(tree, folder):
    """Make a folder hold this tree, and nothing else."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for name, content in tree.items():
        if isinstance(content, dict):
            lay_out(content, folder / name)
        else:
            (folder / name).write_bytes(content)
