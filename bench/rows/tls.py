"""The same server over TLS, beside MinIO."""

import os

from bench import client, load
from bench.gauges import seconds_for
from bench.results import Row
from bench.run import scenario
from bench.sdk import BUCKET
from bench.servers import Holdall, Minio
from holdall.limits import KIB, MIB

SECTION = "Over TLS"


@scenario
def tls(run):
    """4 KiB GETs from 64 connections, and boto3's `upload_file` and `download_file` of 128 MiB."""
    servers = [run.keep(kind(run.new_folder(), tls=True)) for kind in (Holdall, Minio)]
    keys = [client.random_key("read") for _ in range(run.scaled(256))]
    path, size = run.new_folder() / "large", run.scaled(128 * MIB)
    with path.open("wb") as file:
        file.writelines(client.Body(size).chunks())
    for server in servers:
        s3 = server.client()
        s3.create_bucket(Bucket=BUCKET)
        for key in keys:
            s3.put_object(Bucket=BUCKET, Key=key, Body=os.urandom(4 * KIB))
    small = Row("TLS: 4 KiB GET, 64 connections", "/s")
    up, down = (Row(f"TLS: 128 MiB {way} by boto3", "MiB/s") for way in ("upload", "download"))
    for server in run.alternate(servers):
        gets = load.gets(server, keys, 4 * KIB, connections=64, seconds=run.seconds)
        run.record(small, server.name, gets.rate)
        s3, key = server.client(), client.random_key("parts")
        run.record(up, server.name, size / MIB / seconds_for(s3.upload_file, path, BUCKET, key))
        seconds = seconds_for(s3.download_file, BUCKET, key, path.with_name("fetched"))
        run.record(down, server.name, size / MIB / seconds)
