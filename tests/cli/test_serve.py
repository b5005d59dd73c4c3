import re

import pytest

from holdall.cli import run

NO_ADMIN = {"HOLDALL_ACCESS_KEY": "", "HOLDALL_SECRET_KEY": ""}


def test_a_first_start_prints_a_key_once(start_server):
    server = start_server("--bucket", "docs", "--bucket", "logs", env=NO_ADMIN)
    server.restart()

    [key_id] = re.findall(r"AWS_ACCESS_KEY_ID=(\S+)", server.log)
    [secret] = re.findall(r"AWS_SECRET_ACCESS_KEY=(\S+)", server.log)
    assert server.url in server.log
    buckets = server.client(key_id, secret).list_buckets()["Buckets"]
    assert [bucket["Name"] for bucket in buckets] == ["docs", "logs"]


def test_the_secret_may_come_from_a_file_as_editors_save_it(start_server, tmp_path):
    (tmp_path / "secret").write_text("\ufeffsecret-from-a-file\r\n", "utf-8")
    env = {"HOLDALL_SECRET_KEY": "", "HOLDALL_SECRET_KEY_FILE": str(tmp_path / "secret")}
    server = start_server(env=env)
    assert server.client(secret_key="secret-from-a-file").list_buckets()["Buckets"] == []
    assert "AWS_SECRET_ACCESS_KEY" not in server.log


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--port", "0"], "store"),
        (["--create", "--port", "{taken}"], "in use"),
        (["--create", "--tls-cert", __file__], "both"),
        (["--create", "--tls-cert", __file__, "--tls-key", __file__], "PEM"),
        (["--create", "--body-idle-timeout", "soon"], "body_idle_timeout"),
    ],
)
def test_a_start_that_cannot_work_says_why_and_creates_nothing(
    server, tmp_path, capsys, arguments, cause
):
    arguments = [argument.format(taken=server.port) for argument in arguments]
    assert run(["serve", str(tmp_path / "data"), *arguments]) == 1
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "data").exists()


def test_workers_cannot_share_a_store_in_memory(capsys):
    assert run(["serve", "memory://", "--create", "--workers", "2"]) == 1
    assert "--workers" in capsys.readouterr().err


@pytest.mark.parametrize("off", [["--no-detect-types"], ["--detect-types", "false"]])
def test_a_switch_is_turned_off_by_its_negative_or_as_in_the_first_release(start_server, off):
    s3 = start_server("--bucket", "docs", *off).client()
    s3.put_object(Bucket="docs", Key="a.txt", Body=b"text")
    assert s3.head_object(Bucket="docs", Key="a.txt")["ContentType"].endswith("octet-stream")
