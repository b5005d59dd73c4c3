"""The mirror of one bucket: configuration, versions, deletions, and lifecycle rules last."""

from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from operator import call

from holdall import limits
from holdall.maintenance.jobs import Stage
from holdall.maintenance.mirror import comparing, listing
from holdall.maintenance.mirror.comparing import Seen
from holdall.maintenance.mirror.configuration import Configurer
from holdall.maintenance.mirror.copying import BATCH, BATCH_BYTES, Copier
from holdall.maintenance.mirror.job import Job, MirrorReport
from holdall.maintenance.mirror.listing import Listed
from holdall.maintenance.mirror.planning import Missing, Plan, plan
from holdall.rules.buckets import buckets
from holdall.rules.objects import mirrors
from holdall.rules.schema.records import Version


def mirror_bucket(job: Job) -> MirrorReport:
    options, catalog, report = job.options, job.context.catalog, job.report
    catalog.read(buckets.writable, job.ref)
    configurer = Configurer(job)
    configurer.before_files()
    settings = catalog.read(buckets.readable, job.ref).settings
    compares = (options.delete or options.verify) and configurer.knows_history
    with closing(Seen()) as seen:
        stage = Stage(options.progress, "mirroring")

        def copy(share: list[Missing]) -> None:
            Copier(job, stage, settings).copy(share)

        stage.run(call, _work(job, copy, seen if compares else None), options.jobs)
        complete = not job.incomplete
        if compares:  # Only now, since a listing that fails or is cut has raised.
            gone = comparing.unlisted(job, seen)
            stage.run(partial(comparing.settle_unlisted, job), gone, options.jobs)
        elif options.delete:
            report.left_behind["deletions"] = "the source's versions could not be listed"
    configurer.after_files(complete)
    if options.verify:
        stage = Stage(options.progress, "verifying")
        stage.run(partial(comparing.verify, job, stage), _to_verify(job), options.jobs)
    return report


def _plans(job: Job) -> Iterator[tuple[list[Listed], Plan]]:
    catalog, histories = job.context.catalog, listing.histories(job.source, job.versioned)
    while page := _next_page(histories):
        bucket = catalog.read(buckets.readable, job.ref)
        here = catalog.read(mirrors.histories, job.ref, [theirs[0].key for theirs in page])
        for theirs, ours in zip(page, here, strict=True):
            yield theirs, plan(bucket, theirs, ours)


def _next_page(histories: Iterator[list[Listed]]) -> list[list[Listed]]:
    """Whole keys, with about a page of versions between them."""
    page, versions = [], 0
    for history in histories:
        page.append(history)
        if (versions := versions + len(history)) >= limits.PAGE:
            break
    return page


def _work(
    job: Job, copy: Callable[[list[Missing]], None], seen: Seen | None
) -> Iterator[Callable[[], None]]:
    """Refresh each version that is here, and copy the others in shares of whole keys."""
    share: list[Missing] = []
    for theirs, planned in _plans(job):
        key = theirs[0].key
        job.report.unchanged += len(planned.present)
        if planned.kept:
            job.report.kept.append(key)
        if planned.surplus:
            reason = "it and the older ones are beyond the bucket's max_versions"
            job.fail(key, planned.surplus[0].version, reason)
        if seen is not None:
            seen.add(key, (listed.version for listed in theirs))
            origins = (mirrors.origin_of(version) for _, version in planned.present)
            seen.add(key, (origin.version for origin in origins if origin))
        for listed, version in planned.present:
            if not listed.is_marker:
                yield partial(comparing.refresh, job, listed, version)
        share += planned.missing
        if len(share) >= BATCH or sum(one.listed.size for one in share) >= BATCH_BYTES:
            yield partial(copy, share)
            share = []
    if share:
        yield partial(copy, share)


def _to_verify(job: Job) -> Iterator[tuple[Listed, Version]]:
    for theirs, planned in _plans(job):
        key = theirs[0].key
        if key not in job.report.failed:
            for missing in planned.missing:
                job.fail(key, missing.listed.version, "it is new in the source: run again")
        places = [version.sequence for _, version in planned.present]
        if places != sorted(places, reverse=True):
            job.fail(key, theirs[0].version, "its versions are in another order here")
        for listed, version in planned.present:
            if not listed.is_marker:
                yield listed, version
