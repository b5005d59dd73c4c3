"""A real `holdall serve` process."""

import sys
from contextlib import suppress

import psutil

from holdall.server.capacity import default_workers
from tests.support.processes import HOST, wait_until
from tests.support.s3 import S3Service


class Server(S3Service):
    """`holdall serve` with an admin key, on a store that it creates if need be.

    `arguments` and `env` add to its command line and environment. `location` is the store's, by
    default a directory in `folder`. With `tls`, `ca_file` is what a client must trust.
    """

    ready_path = "/_/health"
    workers = 1
    """Unless `--workers` says otherwise. One starts sooner, and limits are counted for each."""

    def __init__(self, folder, *arguments, location=None, env=None, tls=False):
        admin = {"HOLDALL_ACCESS_KEY": self.access_key, "HOLDALL_SECRET_KEY": self.secret_key}
        workers = {"HOLDALL_WORKERS": str(self.workers)} if self.workers else {}
        super().__init__(folder, env=admin | workers | (env or {}))
        self.location = str(location or self.folder / "store")
        self.arguments = list(arguments)
        if tls:
            certificate, key = self.folder / "certificate.pem", self.folder / "key.pem"
            self.issue_certificate(certificate, key)
            self.arguments += ["--tls-cert", certificate, "--tls-key", key]

    def command(self):
        serve = [sys.executable, "-m", "holdall", "serve", self.location, "--create"]
        return [*serve, "--host", HOST, "--port", self.port, *self.arguments]

    def wait_for_workers(self, count=None):
        """Those that listen, once there are so many. The first answers before the others do."""
        count = count or self.workers or default_workers()

        def listening():
            return [one for one in self.family() if sockets_of(one, "LISTEN")]

        wait_until(lambda: len(listening()) == count, f"{count} workers")
        return listening()


class DefaultServer(Server):
    workers = None


def sockets_of(process, status):
    with suppress(psutil.NoSuchProcess):
        return sum(one.status == status for one in process.net_connections("tcp"))
    return 0
