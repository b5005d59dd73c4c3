"""The connection to a mirror's source.

It uses botocore. obstore, which serves for blobs, cannot name every key: it takes `dir/` for `dir`,
and fails a whole listing on `a//b`.
"""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from botocore import loaders
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError

from holdall.errors import InvalidArgument, Unavailable
from holdall.maintenance.mirror.errors import Refused
from holdall.remote import aws

_PREFIX = "HOLDALL_MIRROR_"
_VARIABLES = {
    "ENDPOINT_URL": "endpoint_url",
    "ACCESS_KEY_ID": "aws_access_key_id",
    "SECRET_ACCESS_KEY": "aws_secret_access_key",
    "SESSION_TOKEN": "aws_session_token",
    "REGION": "region_name",
    "CA_BUNDLE": "verify",
}
_KEYS = f"{_PREFIX}ACCESS_KEY_ID and {_PREFIX}SECRET_ACCESS_KEY"
_LOADER = loaders.create_loader()
"""Shared, so that a process parses S3's large service description once."""


def connect(connections: int) -> Any:
    """The mirror's own variables are never mixed with AWS's, which belong to the blob storage."""
    own = {
        name.removeprefix(_PREFIX): value.strip()
        for name, value in os.environ.items()
        if name.startswith(_PREFIX) and value.strip()
    }
    if unknown := sorted(own.keys() - _VARIABLES):
        raise InvalidArgument(
            f"{_PREFIX}{unknown[0]} is unknown: {_PREFIX} is followed by {', '.join(_VARIABLES)}"
        )
    if own and not own.keys() >= {"ACCESS_KEY_ID", "SECRET_ACCESS_KEY"}:
        raise InvalidArgument(f"{_PREFIX}{min(own)} is set, so the source needs both {_KEYS}")
    given: dict[str, Any] = {"region_name": "us-east-1"} if own else {}
    given |= {_VARIABLES[name]: value for name, value in own.items()}
    config = Config(
        max_pool_connections=connections + 1,
        retries={"mode": "standard"},
        ignore_configured_endpoint_urls=bool(own),
    )
    with explained("the source"):
        session = aws.session()
        session.register_component("data_loader", _LOADER)
        try:
            client = session.create_client("s3", config=config, **given)
        except ValueError:
            raise InvalidArgument("write the source's endpoint as http[s]://HOST[:PORT]") from None
    client.meta.events.register("before-parse.s3", _keep_document)
    return client


def bucket_names(client: Any) -> list[str]:
    with explained("s3://"):
        pages = client.get_paginator("list_buckets").paginate()
        return [bucket["Name"] for page in pages for bucket in page["Buckets"]]


class Source:
    """A bucket there, or a folder in one."""

    def __init__(self, client: Any, bucket: str, prefix: str) -> None:
        self.client = client
        self.bucket = bucket
        self.prefix = prefix
        self.url = f"s3://{bucket}/{prefix}".rstrip("/")

    def call(self, operation: str, **parameters: Any) -> dict[str, Any]:
        with explained(self.url):
            answer: dict[str, Any] = getattr(self.client, operation)(
                Bucket=self.bucket, **parameters
            )
        return answer

    def document(self, operation: str, **parameters: Any) -> Element:
        """The XML of an answer, with no namespaces."""
        try:
            root = ElementTree.fromstring(self.call(operation, **parameters)["Document"] or "<_/>")
        except ElementTree.ParseError as error:
            raise Unavailable(
                f"{self.url} sent broken XML for {operation} ({error}): run it again"
            ) from error
        for element in root.iter():
            element.tag = element.tag.rpartition("}")[2]
        return root

    def place(self, key: str) -> bytes:
        """Tells this object of this source from any other."""
        name = f"{self.client.meta.endpoint_url.rstrip('/')}/{self.bucket}/{self.prefix}{key}"
        return hashlib.blake2b(name.encode(), digest_size=8).digest()


@contextmanager
def explained(url: str) -> Iterator[None]:
    try:
        yield
    except ClientError as error:
        status = error.response["ResponseMetadata"]["HTTPStatusCode"]
        code = error.response.get("Error", {}).get("Code", "")
        raise Refused(f"{url} refused: {error}", status, code) from error
    except NoCredentialsError as error:
        raise InvalidArgument(
            f"no credentials for {url}: set {_KEYS}. Or {aws.CREDENTIALS_HELP}"
        ) from error
    except BotoCoreError as error:
        raise Unavailable(
            f"cannot read {url} ({error}): check {_PREFIX}ENDPOINT_URL, and run it again"
        ) from error


def _keep_document(
    operation_model: Any,
    response_dict: dict[str, Any],
    customized_response_dict: dict[str, Any],
    **_: object,
) -> None:
    """botocore drops the elements that it does not know, and the order of versions and markers."""
    name = operation_model.name
    is_listing = name in ("ListObjectVersions", "ListObjectsV2")
    if response_dict["status_code"] < 300 and name != "GetObject":
        customized_response_dict["Document"] = response_dict["body"]
        if is_listing:  # Only the document is read, so botocore need not parse it too.
            response_dict["body"] = b"<ListResult/>"
