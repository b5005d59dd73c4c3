"""Brings buckets from S3 or MinIO into this store, with their history and configuration.

    run.py            one bucket, or all
    steps.py          the order of the steps for a bucket
    client.py         the connection to the source, its credentials and its errors
    listing.py        the source's versions, key by key
    objects.py        one version of the source: what is said of it, and its bytes
    documents.py      the source's configuration, read into this store's records
    configuration.py  applying that, without overwriting what was set here
    planning.py       which versions are missing here, and where each belongs
    copying.py        staging those, and committing them in batches
    comparing.py      what has changed in place, `delete` and `verify`

Each version records where it came from, so a run keeps no other state, and any run resumes another.
"""

from holdall.maintenance.mirror.job import DEFAULT_JOBS, MirrorOptions, MirrorReport
from holdall.maintenance.mirror.run import mirror, mirror_store

__all__ = ["DEFAULT_JOBS", "MirrorOptions", "MirrorReport", "mirror", "mirror_store"]
