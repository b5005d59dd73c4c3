"""The steps that the committer takes for every rule, so that no rule can forget them."""

import os
from functools import partial

from holdall.catalog import Catalog
from holdall.rules.backups import undo
from holdall.rules.buckets import quotas, usage, verdicts
from holdall.rules.journal import log
from holdall.rules.schema import identity
from holdall.rules.schema.journal import OPENING_BYTES


def attach(catalog: Catalog) -> None:
    catalog.after_rule.append(quotas.enforce)
    catalog.after_rule.append(verdicts.enforce)
    catalog.before_commit.append(identity.require_format)
    catalog.before_commit.append(usage.flush)
    # Late, so that it sees every changed key.
    catalog.before_commit.append(partial(log.append, os.urandom(OPENING_BYTES)))
    catalog.before_commit.append(undo.keep_own_changes)  # The journal's records are undone too.
