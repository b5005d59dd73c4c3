"""A store and the model side by side: do a thing to both, and see that they agree."""

import hashlib
import io
from contextlib import nullcontext, suppress
from dataclasses import replace

from msgspec.structs import astuple

import holdall
from holdall.catalog import BULK
from holdall.rules.buckets.buckets import BucketRef
from holdall.rules.objects import reads
from holdall.rules.schema import layout
from tests.model import operations, trouble
from tests.model.reference import INLINE_MAX, UPLOAD_IDLE, UPLOAD_TIMEOUT, Entry, Model, Stop
from tests.support.feed import Replay
from tests.support.stocked import history, records

BUCKETS = ("x", "y")
REFUSED = object()
NEW = -1
REJECTED = b"rejected"
LONGER_THAN_ANY_WAIT = 30 * 86400


class Pair:
    def __init__(self, open_store):
        self.model = Model(now=2_000_000_000.0)
        self.ids = {}
        """The store's id of each version and marker that it has shown, by the model's."""
        self.replay = Replay()
        self._inspected = set()
        """The bucket and the bytes of each file that the inspector has approved in this step."""
        self._open_store = open_store
        self.open(create=True)

    def open(self, create=False):
        self.store = self._open_store(
            create=create,
            clock=lambda: self.model.now,
            cleanup_interval=None,
            inline_max=INLINE_MAX,
            read_grace=100,
            upload_timeout=UPLOAD_TIMEOUT,
            upload_idle=UPLOAD_IDLE,
            inspector=self._inspect,
        )

    def _inspect(self, file):
        if (data := file.read()).startswith(REJECTED):
            raise holdall.Rejected("rejected")
        self._inspected.add((file.info.bucket, data))

    def _require_verdicts(self, after):
        for name, bucket in after.buckets.items():
            if bucket.settings.get("inspect"):
                new = _held(bucket) - _held(self.model.buckets[name])
                assert {(name, data) for data in new} <= self._inspected

    def bucket(self, name):
        return self.store.create_bucket(name, exist_ok=True)

    def real(self, options):
        """The options, with the store's ids in place of the model's."""
        return options | {
            name: self.ids.get(options[name], "0" * 32)
            for name in ("version", "if_version")
            if isinstance(options.get(name), int)
        }

    def foresee(self, change):
        """The model after a change, and the change's result."""
        after, result = self.model.copy(), None
        with suppress(Stop):
            result = change(after)
        after.judge_quotas(self.model)
        after.settle()
        return after, result

    def both(self, change, act, *, fault=None, tolerated=(), same_result=False):
        """The store must refuse for one of the model's reasons, or succeed if there is none."""
        after, expected = self.foresee(change)
        try:
            with trouble.trouble(self.store, *fault) if fault else nullcontext():
                result = act()
        except holdall.Error as error:
            if str(error) != trouble.MESSAGE:
                assert isinstance(error, (*after.refusals, *tolerated)), after.refusals
            elif isinstance(error, holdall.OutcomeUnknown) and not after.refusals:
                self.model = after if self._agrees(after) else self.model
            return REFUSED
        assert not after.refusals, f"the store did what the model refuses: {after.refusals}"
        assert not same_result or result == expected
        self._require_verdicts(after)
        self.model = after
        return result

    def compare(self):
        self._inspected.clear()
        expected, found = self._views(self.model)
        assert self._named(found) == self._blanked(expected)
        for (*_, ours), (*_, theirs) in zip(expected, found, strict=True):
            self.ids[ours.id] = theirs.id
        assert len(set(self.ids.values())) == len(self.ids), "an id was used twice"
        for name, bucket in self.model.buckets.items():
            uploads = {up.id: (up.key, up.offset) for up in self.bucket(name).uploads()}
            assert uploads == {name: (up[0], len(up[1])) for name, up in bucket.uploads.items()}
        self.replay.catch_up(self.store).require_listings_of(self.store)
        if not self.model.unswept:
            usages = [self.model.buckets[name].usage() for name in BUCKETS]
            assert [astuple(self.bucket(name).usage()) for name in BUCKETS] == usages
            assert astuple(self.store.usage()) == tuple(map(sum, zip(*usages, strict=True)))

    def pass_time(self, seconds):
        self.model.now += seconds
        self.model.settle()

    def sweep_everywhere(self):
        """Read-only buckets too."""
        self.replay.catch_up(self.store)  # The sweep trims the journal.
        paused = [name for name in BUCKETS if self.model.buckets[name].settings.get("read_only")]
        for name in paused:
            self.bucket(name).configure(read_only=False)
        assert self.store.sweep().failed == 0
        for name in paused:
            self.bucket(name).configure(read_only=True)
        self.model.unswept = False

    def audit(self):
        """Once every wait is over, the store holds what its files need and no more."""
        self._replay_imports()
        self._wait_everything_out()
        self.compare()
        refs = {name: BucketRef(name, self.bucket(name).record.id) for name in BUCKETS}
        files = [
            (refs[name], key, self.ids[entry.id])
            for name, bucket in self.model.buckets.items()
            for key, stack in bucket.stacks.items()
            for entry in stack
            if entry.is_file
        ]
        found = [self.store.context.catalog.read(reads.fetch, *file, None) for file in files]
        blobs = {piece.blob for file in found for piece in file.pieces}
        assert records(self.store, BULK).keys() == {layout.body(f.content.body) for f in found}
        assert {blob.name for blob in self.store.context.blobs.list()} == blobs
        assert records(self.store, layout.BLOBS).keys() == set(map(layout.blob, blobs))
        assert self.store.check(deep=True).problems == []

        for name in BUCKETS:
            self.bucket(name).configure(read_only=False)
            operations.configure(self.model, name, {"read_only": False})
        for ref, key, version in files:
            self.bucket(ref.name).set_legal_hold(key, False, version=version)
        for name in BUCKETS:
            self.store.delete_bucket(name, force=True)
        self._wait_everything_out()
        lasting = b"A", layout.ERASURES, layout.DESTROYED, layout.JOURNAL, layout.KEY_RING
        lasting += (layout.MOVES,)  # They go with the journal.
        lasting += (layout.FREED_NAMES,)  # They stay until they are erased.
        assert [key for key in records(self.store) if not key.startswith(lasting)] == []
        assert not records(self.store, BULK)
        assert not list(self.store.context.blobs.list())
        assert self.store.usage() == holdall.Usage()

    def _replay_imports(self):
        with holdall.open(
            "memory://",
            clock=lambda: self.model.now,
            cleanup_interval=None,
            inspector=self._inspect,
        ) as other:
            for name in BUCKETS:
                self.bucket(name).export(archive := io.BytesIO())
                other.import_bucket(io.BytesIO(archive.getvalue()), name)
            Replay().catch_up(other).require_listings_of(other)

    def _wait_everything_out(self):
        for _ in ("expiry", "the readers' grace", "the wait of shared blobs", "tombstones"):
            self.pass_time(LONGER_THAN_ANY_WAIT)
            self.sweep_everywhere()
        assert not records(self.store, layout.DUE)

    def _agrees(self, model):
        expected, found = self._views(model)
        return self._named(found) == self._blanked(expected)

    def _views(self, model):
        """Every entry of the model and of the store, each behind the place where it is."""
        expected, found = [], []
        for name, bucket in model.buckets.items():
            for key, stack in sorted(bucket.stacks.items()):
                expected += [(name, key, entry is stack[0], entry) for entry in stack]
            for key, entry, purge in bucket.bin:
                expected.append((name, key, purge, replace(entry, data=_sha256(entry.data))))
            versions = history(self.bucket(name))
            for at, (info, data) in enumerate(versions):
                if any(below.key == info.key and not below.deleted for below, _ in versions[at:]):
                    assert info.deleted or (info.size, info.sha256) == (len(data), _sha256(data))
                    found.append((name, info.key, info.latest, entry_of(info, data)))
            for binned in self.bucket(name).bin.list():
                entry = entry_of(binned.file, binned.file.sha256)
                found.append((name, binned.key, binned.purge_at.timestamp(), entry))
        return expected, found

    def _named(self, found):
        ours = {theirs: number for number, theirs in self.ids.items()}
        return [(*at, replace(entry, id=ours.get(entry.id, NEW))) for *at, entry in found]

    def _blanked(self, expected):
        return [(*at, e if e.id in self.ids else replace(e, id=NEW)) for *at, e in expected]


def _sha256(data):
    return hashlib.sha256(data).hexdigest()


def entry_of(info, data):
    return Entry(
        info.version,
        data,
        info.storage,
        info.content_type,
        tuple(info.metadata.items()),
        tuple(info.tags.items()),
        info.null,
        info.expires and info.expires.timestamp(),
        info.retain_until and info.retain_until.timestamp(),
        info.legal_hold,
    )


def _held(bucket):
    entries = [entry for stack in bucket.stacks.values() for entry in stack]
    return {entry.data for entry in entries + [binned[1] for binned in bucket.bin] if entry.is_file}
