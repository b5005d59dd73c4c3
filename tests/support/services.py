"""The real services behind a store: MinIO, PostgreSQL and Azurite."""

import base64
import os
import shutil
import signal
import subprocess
import tempfile

import psycopg

from tests.support.processes import HOST, Service
from tests.support.programs import program
from tests.support.s3 import S3Service, unique_name


class Minio(S3Service):
    ready_path = "/minio/health/cluster"

    def __init__(self, folder, tls=False):
        env = {
            "MINIO_ROOT_USER": self.access_key,
            "MINIO_ROOT_PASSWORD": self.secret_key,
            "MINIO_UPDATE": "off",
            "MINIO_BROWSER": "off",
            "MINIO_KMS_SECRET_KEY": f"test-key:{base64.b64encode(bytes(range(32))).decode()}",
        }
        super().__init__(folder, env=env)
        if tls:
            (certs := self.folder / "certs").mkdir()
            self.issue_certificate(certs / "public.crt", certs / "private.key")

    def command(self):
        return [
            program("minio"),
            "server",
            "--certs-dir=certs",
            f"--address={self.address}",
            "data",
        ]


class Postgres(Service):
    """A cluster whose collation is not byte order, as most in production are not."""

    stop_signal = signal.SIGINT  # SIGTERM would wait for every client to leave

    def __init__(self):
        initdb = program("initdb")
        # Root must run it as another user, who cannot enter pytest's own temporary folder.
        super().__init__(tempfile.mkdtemp(prefix="holdall-postgres-"))
        if os.geteuid() == 0:
            shutil.chown(self.folder, "nobody")
            self.popen_options = {"user": "nobody"}
        locale = ["--encoding=UTF8", "--locale=C", "--locale-provider=icu", "--icu-locale=en-US"]
        subprocess.run(
            [initdb, "--username=postgres", "--auth=trust", "--no-sync", *locale, "data"],
            cwd=self.folder,
            check=True,
            stdout=subprocess.DEVNULL,
            **self.popen_options,
        )

    def __exit__(self, *exception):
        self.stop()
        self.recent.discard(self)
        shutil.rmtree(self.folder)

    def command(self):
        return [program("postgres"), "-D", "data", "-h", HOST, "-p", self.port, "-k", ""]

    @property
    def url(self):
        return self._url_of("postgres")

    def ready(self):
        try:
            psycopg.connect(self.url).close()
        except psycopg.OperationalError:
            return False
        return True

    def crash(self):
        """End it with no checkpoint, so that the next start must recover from the log."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait(timeout=60)

    def new_database(self):
        """Create a database and give its URL."""
        name = unique_name()
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url_of(name)

    def _url_of(self, database):
        return f"postgresql://postgres@{self.address}/{database}"


class Azurite(Service):
    account = "testaccount"
    key = base64.b64encode(b"test-account-key").decode()

    def __init__(self, folder):
        super().__init__(folder, env={"AZURITE_ACCOUNTS": f"{self.account}:{self.key}"})

    def command(self):
        flags = ["--disableTelemetry", "--skipApiVersionCheck", "--silent"]
        return [program("azurite-blob"), "--blobHost", HOST, "--blobPort", self.port, *flags]

    def new_container(self):
        """Create a container and give its name."""
        from azure.storage.blob import BlobServiceClient  # slow to import, and seldom needed

        name = unique_name()
        credential = {"account_name": self.account, "account_key": self.key}
        with BlobServiceClient(f"{self.url}/{self.account}", credential) as service:
            service.create_container(name)
        return name

    @property
    def client_env(self):
        """The usual variables that point an Azure client here."""
        return {
            "AZURE_STORAGE_ACCOUNT_NAME": self.account,
            "AZURE_STORAGE_ACCOUNT_KEY": self.key,
            "AZURE_STORAGE_ENDPOINT": f"{self.url}/{self.account}",
            "AZURE_ALLOW_HTTP": "true",
        }
