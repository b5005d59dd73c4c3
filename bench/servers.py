"""holdall and its peers: one node each, on loopback, with default settings and no telemetry."""

import importlib.metadata
import json
import re
import secrets
from contextlib import suppress

from botocore.exceptions import ClientError

from bench import client
from bench.results import HOLDALL, Failure
from bench.sdk import BUCKET
from tests.support import services
from tests.support.processes import HOST, free_port, wait_until
from tests.support.programs import TOOLS, program, run
from tests.support.s3 import S3Service
from tests.support.server import DefaultServer


class Contender:
    """What the benchmark adds to a server. `syncs`: is a write on disk before it is answered?"""

    stalls_gets = False

    def prepare(self):
        """Make the bucket, and wait until writes work: some peers refuse their first few."""
        wait_until(self._takes_writes, f"{self.name} to take writes", interval=0.2)

    def _takes_writes(self):
        with suppress(ClientError):
            self.client().create_bucket(Bucket=BUCKET)
        with suppress(Failure):
            client.fill(self, "warm", count=64, size=4096)
            return True


class Holdall(Contender, DefaultServer):
    name = HOLDALL
    syncs = True

    def version(self):
        return importlib.metadata.version("holdall")

    def start(self, ready=None):
        """A worker that was still starting would add its time and memory to what is measured."""
        super().start(ready)
        if ready is None:
            self.wait_for_workers()
        return self


class OneWorker(Holdall):
    workers = 1


class Minio(Contender, services.Minio):
    name = "MinIO"
    syncs = True

    def version(self):
        return re.search(r"RELEASE\.([\d-]+)", run("minio", "--version"))[1]


class SeaweedFS(Contender, S3Service):
    name = "SeaweedFS"
    syncs = False

    def command(self):
        credentials = [{"accessKey": self.access_key, "secretKey": self.secret_key}]
        admin = {"name": "admin", "credentials": credentials, "actions": ["Admin"]}
        (self.folder / "s3.json").write_text(json.dumps({"identities": [admin]}))
        inner = ["master.port", "volume.port", "filer.port"]
        ports = [*inner, *(f"{name}.grpc" for name in [*inner, "s3.port"])]
        return [
            program("weed"),
            "server",
            f"-dir={self.folder}",
            f"-ip={HOST}",
            f"-ip.bind={HOST}",
            "-master.telemetry=false",
            "-filer.localSocket=filer.sock",
            "-s3",
            "-s3.config=s3.json",
            "-s3.localSocket=s3.sock",
            f"-s3.port={self.port}",
            "-s3.port.iceberg=0",
            *(f"-{name}={free_port()}" for name in ports),
        ]

    def version(self):
        return re.search(r"\d+\.\d+", run("weed", "version"))[0]


class Garage(Contender, S3Service):
    name = "Garage"
    syncs = False
    # Replayed GETs wait about 44 ms each, the length of a delayed ACK. That says nothing of how
    # fast Garage reads, and wrk cannot acknowledge sooner, so those cells are left empty.
    stalls_gets = True
    access_key = "GK" + "0123456789ab" * 2
    secret_key = "0123456789abcdef" * 4

    def command(self):
        rpc = f"{HOST}:{free_port()}"
        (self.folder / "garage.toml").write_text(f"""
            metadata_dir = "meta"
            data_dir = "data"
            replication_factor = 1
            rpc_bind_addr = "{rpc}"
            rpc_public_addr = "{rpc}"
            rpc_secret = "{secrets.token_hex(32)}"
            [s3_api]
            s3_region = "{self.region}"
            api_bind_addr = "{self.address}"
        """)
        self.env["RUST_LOG"] = "warn"  # by default it logs every request, as no other does
        return [program("garage"), "--config=garage.toml", "server"]

    def prepare(self):
        node = self._garage("node", "id", "--quiet").partition("@")[0]
        self._garage("layout", "assign", "--zone=here", "--capacity=1T", node)
        self._garage("layout", "apply", "--version=1")
        self._garage("key", "import", "--yes", self.access_key, self.secret_key)
        self._garage("key", "allow", "--create-bucket", self.access_key)
        super().prepare()

    def version(self):
        # conda-forge's build knows only its commit, so the package is asked first.
        packages = TOOLS.glob("conda/conda-meta/garage-*.json")
        own = self._garage("--version").split()[1]
        return next((package.name.split("-")[1] for package in packages), own)

    def _garage(self, *arguments):
        return run("garage", "--config=garage.toml", *arguments, cwd=self.folder)


PEERS = {peer.name.lower(): peer for peer in (Minio, SeaweedFS, Garage)}
