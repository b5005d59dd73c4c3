"""The rights that each operation needs, as the service checks them."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Unpack

from holdall.access import controls
from holdall.access.acl import Wanted
from holdall.access.actions import Action, Scope
from holdall.access.caller import Caller
from holdall.access.decide import NO_FACTS, decide, has_free_hand, key_allows, session_allows
from holdall.access.errors import AccessDenied
from holdall.access.facts import Details, RequestFacts
from holdall.access.temporary import TemporaryKey, session_policy
from holdall.acl import Acl
from holdall.errors import Error
from holdall.info import FileInfo
from holdall.rules.buckets.lifecycle import rules_for
from holdall.rules.keys import tenant_of
from holdall.rules.schema.records import BucketRecord

# An expiry deletes the file, and what expires is kept neither as a version nor in the bin.
_EXPIRING = (Action.PUT_EXPIRY, Action.DELETE, Action.DELETE_VERSION)


def require_of_store(caller: Caller, action: Action, bucket: str = "") -> None:
    """Refuse an action on the store itself, such as creating a bucket or managing keys."""
    if not decide(caller, action, key=bucket):
        raise _denied(caller, action, "this store")


def require_of_new_bucket(caller: Caller, bucket: str, actions: Iterable[Action]) -> None:
    """Its creator will own the bucket, so only a session policy can refuse these."""
    for action in actions:
        if not session_allows(caller, action, bucket):
            raise _denied(caller, action, repr(bucket))


def require_recent_link(caller: Caller, bucket: BucketRecord) -> None:
    """A link names its bucket, and another tenant may have taken that name since it was signed."""
    tenant = tenant_of(bucket.owner)
    is_own = tenant == tenant_of(caller.principal)
    if caller.signed_at is not None:
        may_be_anothers = bucket.reuses_name or (tenant and not is_own)
        if may_be_anothers and caller.signed_at < int(bucket.created):
            raise AccessDenied("This link is older than its bucket: ask for another.")
    elif bucket.reuses_name and not is_own:
        raise AccessDenied(
            "This link has no date, and may be for an earlier bucket of this name: ask for one "
            "with Signature Version 4."
        )


def visible_buckets(caller: Caller, buckets: Iterable[BucketRecord]) -> Iterator[BucketRecord]:
    """The buckets to show in a list: those that the caller's key owns or has a grant in."""
    return (one for one in buckets if key_allows(caller.key, Action.HEAD_BUCKET, one, ""))


class Permit:
    """One caller's rights in one bucket, for the length of one request.

    Make it from the record of the very handle that will do the work, which is pinned to that
    bucket. Only the S3 protocol passes `headers` (with lower-case names) and `query`, for policy
    conditions: elsewhere they would be claims that nothing acts on.
    """

    __slots__ = ("_facts", "_free_hand", "bucket", "caller")

    def __init__(
        self,
        caller: Caller,
        bucket: BucketRecord,
        headers: Mapping[str, str] | None = None,
        query: Mapping[str, str] | None = None,
    ) -> None:
        self.caller = caller
        self.bucket = bucket
        self._free_hand = has_free_hand(caller, bucket)
        self._facts = None
        if not self._free_hand:
            policy, session = controls.policy_of(bucket), session_policy(caller.key)
            if policy or session:
                tested = frozenset[str]().union(*(one.keys for one in (policy, session) if one))
                self._facts = RequestFacts(tested, caller, headers or {}, query or {})

    def stands_in(self, bucket: BucketRecord) -> bool:
        """Whether all that this has decided still holds. A policy's answer can change with time."""
        return self._facts is None and bucket is self.bucket

    def allows(
        self,
        action: Action,
        key: str = "",
        file: FileInfo | None = None,
        **details: Unpack[Details],
    ) -> bool:
        if self._free_hand and action.scope is not Scope.STORE:
            return True
        action = action.on(details.get("version"))
        facts = self._facts.of(action, key, file, details) if self._facts else NO_FACTS
        return decide(self.caller, action, self.bucket, key, file, facts)

    def require(
        self,
        action: Action,
        key: str = "",
        file: FileInfo | None = None,
        **details: Unpack[Details],
    ) -> None:
        """Raise `AccessDenied` unless `allows`."""
        if self._free_hand and action.scope is not Scope.STORE:
            return
        if not self.allows(action, key, file, **details):
            raise self._denied(action.on(details.get("version")), key)

    def allows_under(self, action: Action, prefix: str) -> bool:
        """True only if `allows` is sure to hold for every file under a prefix."""
        policy = controls.policy_of(self.bucket)
        if policy and policy.may_deny(self.caller.principal, action):
            return False
        session = session_policy(self.caller.key)
        if session and not session.allows_under(action, self.bucket.name, prefix):
            return False
        return key_allows(self.caller.key, action, self.bucket, prefix)

    @contextmanager
    def hiding(self, action: Action, key: str, *, version: str | None = None) -> Iterator[None]:
        """Wrap the look-up of a file, so that its failure tells a stranger nothing.

        with permit.hiding(Action.GET, key, version=version):
            info = await bucket.stat(key, version=version)
        permit.require(Action.GET, key, info, version=version)
        """
        try:
            yield
        except Error:
            listing = Action.LIST if version is None else Action.LIST_VERSIONS
            if self.allows(action, key, version=version) or self.allows(listing, key):
                raise
            raise self._denied(action.on(version), key) from None

    def listable(
        self, prefix: str, action: Action = Action.LIST, **details: Unpack[Details]
    ) -> tuple[str, ...] | None:
        """What a listing of `prefix` may show, to pass as its `within`.

        None means all of it. Otherwise these prefixes, in order, none inside another.
        """
        if self.allows(action, prefix, **details):
            return None
        grants = self.caller.key.grants if self.caller.key else ()
        within: list[str] = []
        for granted in sorted(one.prefix for one in grants if one.covers(self.bucket)):
            inside = granted.startswith(prefix) and not granted.startswith(tuple(within))
            if inside and self.allows(action, granted, **details):
                within.append(granted)
        if not within:
            raise self._denied(action, prefix)
        return tuple(within)

    def require_put(
        self,
        key: str,
        *,
        acl: Wanted | None = None,
        expires: object = None,
        **details: Unpack[Details],
    ) -> Acl | None:
        """Check a put, the start of an upload or the target of a copy. Returns its ACL."""
        if self._free_hand and acl is None:
            return None
        self.require(Action.PUT, key, **details)
        if details.get("tags"):
            self.require(Action.PUT_WITH_TAGS, key, **details)
        if expires is not None:
            self.require_expiry(key, expires)
        if details.get("retention") is not None:
            self.require(Action.PUT_RETENTION, key, **details)
        if details.get("legal_hold"):
            self.require(Action.PUT_LEGAL_HOLD, key, **details)
        inside = key_allows(self.caller.key, Action.PUT, self.bucket, key)
        if inside and acl is None:
            return None
        stored = controls.new_file_acl(self.bucket, acl, None if inside else self.caller.principal)
        if stored is None:
            return None
        if not stored.names_only(stored.owner, controls.owner_of(self.bucket)):
            self.require(Action.PUT_SHARED, key, **details)
        return stored

    def require_expiry(self, key: str, expires: object, *, version: str | None = None) -> None:
        """Check setting an expiry or, with None, removing one."""
        for action in (Action.PUT_EXPIRY,) if expires is None else _EXPIRING:
            self.require(action, key, version=version)

    def may_expire(self, key: str) -> bool:
        return all(self.allows(action, key) for action in _EXPIRING)

    def require_delete(
        self, key: str, *, bypass_governance: bool = False, **details: Unpack[Details]
    ) -> None:
        self.require(Action.DELETE, key, **details)
        if bypass_governance:
            self.require(Action.BYPASS_GOVERNANCE, key, **details)

    def require_comparison(self, file: FileInfo) -> None:
        """A condition on a file's ETag, size or time tells of them, so it counts as a read."""
        self.require(Action.GET, file.key, file, version=None if file.latest else file.version)

    def require_move(self, key: str, target: "Permit", to: str) -> None:
        """Check the source's end of a move, which takes the history along. The other is a put."""
        for action in (Action.GET, Action.GET_VERSION, Action.DELETE):
            self.require(action, key)
        # Taking versions to where they can be destroyed is as good as destroying them.
        if (
            target.bucket.id != self.bucket.id
            or self.allows(Action.DELETE_VERSION, to)
            or self._endangers_history(key, to)
        ):
            self.require(Action.DELETE_VERSION, key)

    def require_bin_restore(self, key: str) -> None:
        self.require(Action.GET_VERSION, key)
        self.require(Action.PUT, key)

    def require_bin_purge(self, key: str | None) -> None:
        """Check the purge of one key or, with None, of the whole bin."""
        self.require(Action.EMPTY_BIN if key is None else Action.DELETE_VERSION, key or "")

    def _endangers_history(self, key: str, to: str) -> bool:
        """Whether a lifecycle rule removes old versions at `to`, and not at `key`."""
        return self.bucket.versioned and any(
            rule.old_version_days and not key.startswith(rule.prefix)
            for rule in rules_for(self.bucket, to)
        )

    def _denied(self, action: Action, key: str) -> AccessDenied:
        place = f"{self.bucket.name}/{key}" if key else self.bucket.name
        return _denied(self.caller, action, repr(place))


def _denied(caller: Caller, action: Action, place: str) -> AccessDenied:
    who = f"The key {caller.key.name!r}" if caller.key else "A request without a key"
    if isinstance(caller.key, TemporaryKey):
        who = f"This temporary key of {caller.key.name!r}"
    return AccessDenied(f"{who} is not allowed to do {action.policy_name} on {place}.")
