"""holdall as its users get it: installed outside the checkout, and put to its main job.

These download packages and move a gigabyte, so they run only with `-m install`, as in `.ci/run`.
"""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import httpx
import pytest

from tests.support.processes import wait_until
from tests.support.programs import TOOLS, program, run
from tests.support.s3 import S3Service
from tests.support.server import Server
from tests.support.trees import MIB, digests

pytestmark = [pytest.mark.install, pytest.mark.timeout(600)]

ROOT = Path(__file__).parent.parent
COMPARE = """
import hashlib, sys, holdall
with holdall.open(sys.argv[1]) as store:
    bucket = store.bucket("photos")
    for info in bucket.list():
        with bucket.open(info.key) as stored, open(f"{sys.argv[2]}/{info.key}", "rb") as file:
            assert len({hashlib.file_digest(f, "sha256").digest() for f in (stored, file)}) == 1
    print(bucket.usage().files)
"""


class FromTheReadme(S3Service):
    """The README's first command, word for word, in a fresh clone."""

    def command(self):
        readme = (self.folder / "README.md").read_text("utf-8")
        self.env["HOLDALL_PORT"] = str(self.port)
        return ["bash", "-c", re.search(r"```sh\n(.*holdall serve.*)\n", readme)[1]]

    def start(self):
        super().start(ready=lambda: True)
        wait_until(lambda: not self.running or self.ready(), "the installation", timeout=400)
        return self


class Installed(Server):
    def __init__(self, folder, environment):
        super().__init__(folder)
        self.environment = environment

    def command(self):
        return [self.environment / "bin/holdall", *super().command()[3:]]


def require_console(server):
    page = httpx.get(server.url, headers={"accept": "text/html"}, follow_redirects=True)
    assert page.url.path == "/_/console/"
    assets = ROOT / "src/holdall/server/console/static"
    for asset in filter(Path.is_file, assets.rglob("*.[jc]s*")):
        served = httpx.get(page.url.join(asset.relative_to(assets).as_posix()))
        assert served.content == asset.read_bytes()


@pytest.fixture
def large_tree(tmp_path):
    tree, left_out = tmp_path / "tree", shutil.ignore_patterns("site-packages", "__pycache__")
    shutil.copytree(sysconfig.get_path("stdlib"), tree, ignore=left_out)
    with (tree / "one gibibyte").open("wb") as file:
        for _ in range(1024):
            file.write(os.urandom(MIB))
    return tree


@pytest.mark.parametrize(
    ("python3", "files"),
    [(sys.executable, "large_tree"), (TOOLS / "python3.14/bin/python3", "tree")],
    ids=["this", "3.14"],
)
def test_the_main_job_after_the_readmes_command(request, tmp_path, monkeypatch, python3, files):
    monkeypatch.setenv("PATH", str(Path(program(python3)).parent), prepend=os.pathsep)
    run("git", "clone", "--quiet", ROOT, tmp_path / "clone")
    tree, back = request.getfixturevalue(files), tmp_path / "back"

    with FromTheReadme(tmp_path / "clone") as server:
        suggested = "\n".join(re.findall(r"^  (?:export|aws) .*", server.log, re.MULTILINE))
        script = f"{suggested}\naws s3 sync '{tree}' s3://photos\naws s3 sync s3://photos back"
        path = f"{Path(program('aws')).parent}:{os.environ['PATH']}"
        run("bash", "-ec", script, cwd=tmp_path, env={"PATH": path, "AWS_ENDPOINT_URL": server.url})
        python = server.folder / ".venv/bin/python"
        read = run(python, "-c", COMPARE, server.folder / "data", tree, cwd=tmp_path)
        require_console(server)
    expected = digests(tree)
    assert digests(back) == expected
    assert int(read) == len(expected)
    shutil.rmtree(tmp_path)


def test_a_wheel_without_extras_and_then_from_git_with_them(tmp_path, tree):
    environment = tmp_path / "environment"
    run(sys.executable, "-m", "venv", environment)
    pip = [environment / "bin/pip", "--quiet"]
    run(*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT)
    wheel, git = next(tmp_path.glob("*.whl")).as_uri(), f"git+file://localhost{ROOT.resolve()}"
    command = environment / "bin/holdall"
    on_postgres = [command, "ls", "postgresql://127.0.0.1:1/none"]

    for extras, url in [("", wheel), ("[all]", git)]:
        run(*pip, "uninstall", "--yes", "holdall")  # Or pip would keep it, as the same version.
        run(*pip, "install", "--no-compile", f"holdall{extras} @ {url}")
        assert re.fullmatch(r"holdall \d+\.\d+\.\d+\n", run(command, "--version"))
        assert next(environment.glob("lib/*/site-packages/holdall/py.typed"), None)
        folder = tmp_path / f"with{extras}"
        with Installed(folder, environment) as server:
            remote = f"s3://{server.new_bucket()}"
            run("aws", "s3", "sync", tree, remote, env=server.client_env)
            run("aws", "s3", "sync", remote, folder / "back", env=server.client_env)
            assert digests(folder / "back") == digests(tree)
            require_console(server)
        refusal = subprocess.run(on_postgres, capture_output=True, text=True).stderr
        assert ("holdall[postgres]" in refusal) == (not extras), refusal
