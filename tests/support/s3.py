"""What every S3 server under test offers: credentials, a boto3 client and fresh buckets."""

import os
import secrets

import boto3
import trustme
from botocore.config import Config
from cryptography.hazmat.primitives import serialization

from tests.support.processes import HOST, Service

# One session, so that S3's large service description is parsed once.
_session = boto3.Session()


def unique_name():
    """A name that suits a bucket, a container or a database."""
    return f"test{secrets.token_hex(6)}"


class S3Service(Service):
    access_key = "test-admin"
    secret_key = "test-admin-secret-0123456789"
    region = "us-east-1"
    ca_file = None

    def client(
        self, access_key=None, secret_key=None, *, url=None, token=None, service="s3", **config
    ):
        """A boto3 client, the admin's by default. `config` goes to botocore's `Config`.

        It does not retry, so that a failed request cannot pass unseen.
        """
        return _session.client(
            service,
            endpoint_url=url or self.url,
            aws_access_key_id=access_key or self.access_key,
            aws_secret_access_key=secret_key or self.secret_key,
            aws_session_token=token,
            region_name=self.region,
            verify=self.ca_file and str(self.ca_file),
            config=Config(**{"retries": {"total_max_attempts": 1}, **config}),
        )

    def issue_certificate(self, certificate, key):
        """Write a throwaway one to these files, for the server to use."""
        authority = trustme.CA()
        issued = authority.issue_cert(HOST, "localhost")
        self.scheme, self.ca_file = "https", self.folder / "ca.pem"
        authority.cert_pem.write_to_path(self.ca_file)
        issued.cert_chain_pems[0].write_to_path(certificate)
        key.write_bytes(_as_pkcs8(issued.private_key_pem.bytes()))

    def new_bucket(self):
        """Create a bucket and give its name."""
        name = unique_name()
        self.client().create_bucket(Bucket=name)
        return name

    @property
    def client_env(self):
        """The usual variables that point an S3 client here."""
        trust = {"AWS_CA_BUNDLE": str(self.ca_file)} if self.ca_file else {"AWS_ALLOW_HTTP": "true"}
        return {
            "AWS_ACCESS_KEY_ID": self.access_key,
            "AWS_SECRET_ACCESS_KEY": self.secret_key,
            "AWS_ENDPOINT_URL": self.url,
            "AWS_REGION": self.region,
            **trust,
        }

    @property
    def rclone_env(self):
        """Variables that make this server rclone's remote `store:`."""
        remote = {"TYPE": "s3", "PROVIDER": "Other", "ENV_AUTH": "true", "ENDPOINT": self.url}
        variables = {f"RCLONE_CONFIG_STORE_{name}": value for name, value in remote.items()}
        return self.client_env | variables | {"RCLONE_CONFIG": os.devnull}


def _as_pkcs8(pem):
    key = serialization.load_pem_private_key(pem, password=None)
    return key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
