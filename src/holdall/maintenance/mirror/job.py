"""What the steps of one bucket's mirror share: the options, the source and the report."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar, TypeVarTuple

from msgspec import Struct

from holdall.catalog import Txn
from holdall.maintenance.jobs import Progress, Vet
from holdall.maintenance.mirror.errors import OF_ONE_FILE
from holdall.rules.buckets.buckets import BucketRef
from holdall.rules.objects.mirrors import ACL, HOLD, RETENTION, TAGS
from holdall.runtime import BlockingExecutor, Context, run

if TYPE_CHECKING:
    from holdall.maintenance.mirror.client import Source

T = TypeVar("T")
Args = TypeVarTuple("Args")

DEFAULT_JOBS = 16
NULL = "null"


class MirrorOptions(Struct, frozen=True):
    vet: Vet
    jobs: int
    delete: bool
    verify: bool
    progress: Progress | None


class MirrorReport(Struct):
    """What became of the source's versions and delete markers, and of its configuration."""

    copied: int = 0
    size: int = 0
    """Of those copied."""
    unchanged: int = 0
    kept: list[str] = []
    """Keys whose current version was written here after the source's, and stays current."""
    failed: dict[str, str] = {}
    """Keys of which something did not come, or differs, with the reasons."""
    left_behind: dict[str, str] = {}
    """Parts of the bucket that did not come, such as `policy`, with the reasons."""
    deleted: int = 0
    verified: int = 0
    updated: int = 0
    """Versions that were here, and whose tags, ACL or protection have followed the source's."""

    @property
    def ok(self) -> bool:
        return not self.failed and not self.left_behind


@dataclass
class Job:
    context: Context
    ref: BucketRef
    source: "Source"
    options: MirrorOptions
    report: MirrorReport = field(default_factory=MirrorReport)
    mutex: threading.Lock = field(default_factory=threading.Lock)
    versioned: bool = False
    """Whether the source has history, and lists it."""
    locked: bool = False
    """Whether the source has, or may have, object lock."""
    protects: bool = False
    """Whether its versions may have holds or retention. holdall's own need no object lock."""
    own_retention: bool = False
    """Whether the default retention here applies to what comes, as the source has no lock."""
    acls: bool = False
    """Whether the source's objects may have ACLs."""
    tags_checked: bool = False
    incomplete: bool = False
    """Whether some version could not be read or stored."""

    @property
    def changeable(self) -> list[str]:
        """The parts of the source's versions that can change in place."""
        return [TAGS, *[ACL] * self.acls, *[RETENTION, HOLD] * self.protects]

    @property
    def releasable(self) -> list[str]:
        """The protection that is given up here once the source has given it up."""
        if not self.options.delete:
            return []
        return [HOLD] if self.own_retention else [HOLD, RETENTION]

    def write(self, rule: Callable[[Txn, BucketRef, *Args], T], *args: *Args) -> T:
        """Through an executor, so that the bucket's inspector sees what arrives."""
        return run(BlockingExecutor(self.context).write(rule, self.ref, *args))

    def fail(self, key: str, version: str, reason: str) -> None:
        reason = reason if version == NULL else f"version {version}: {reason}"
        with self.mutex:
            earlier = self.report.failed.get(key)
            self.report.failed[key] = f"{earlier}\n{reason}" if earlier else reason

    @contextmanager
    def naming_failure(self, key: str, version: str) -> Iterator[None]:
        try:
            yield
        except OF_ONE_FILE as error:
            self.incomplete = True
            self.fail(key, version, str(error))
