"""One server process for a whole test run, which is given a new store for each test.

Starting a process takes most of a second, and making a store takes milliseconds. Run as a program,
this module is that process: each line of its input names the store to serve next.
"""

import asyncio
import json
import os
import secrets
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path

import holdall
from holdall.ciphers import new_encryption_key
from holdall.integrations.pytest.server import ACCESS_KEY, Server, await_url, started


class SharedServer(ExitStack):
    """Its address and keys stay the same, so a client that outlives a test goes on working."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._folders = (folder / f"store-{number}" for number in count())
        self._secret_key, self._encryption_key = secrets.token_hex(20), new_encryption_key()
        self._process: subprocess.Popen[str] | None = None
        self._url = ""

    @contextmanager
    def new_store(self) -> Iterator[Server]:
        if self._process is None or self._process.poll() is not None:
            self._process = self.enter_context(started(__name__))
            self._url = await_url(self._process)
        folder, key = next(self._folders), self._encryption_key
        assert self._process.stdin is not None and self._process.stdout is not None
        with holdall.open(folder, create=True, encryption_key=key) as store:
            order = json.dumps([str(folder), key, self._secret_key])
            print(order, file=self._process.stdin, flush=True)
            if not self._process.stdout.readline():
                raise holdall.Unavailable(
                    "the holdall server ended: see the captured standard error"
                )
            yield Server(self._url, ACCESS_KEY, self._secret_key, store, encryption_key=key)


async def _serve() -> None:
    from holdall.server.app import App, create_app
    from holdall.server.http1 import HttpServer
    from holdall.server.listener import Listener
    from holdall.server.web.exchange import Exchange

    app: App | None = None
    served: tuple[holdall.Store, str] | None = None

    async def current_app(exchange: Exchange) -> None:
        assert app is not None
        await app.serve(exchange)

    listener = Listener("127.0.0.1", 0).checked()
    await HttpServer(current_app).start(listener.open())
    print(listener.url, flush=True)
    while order := await asyncio.to_thread(sys.stdin.readline):
        folder, encryption_key, secret_key = json.loads(order)
        store = holdall.open(folder, encryption_key=encryption_key)
        if app is not None:
            app.followers.stop()
        app = create_app(store, access_key=ACCESS_KEY, secret_key=secret_key)
        print(flush=True)
        if served is not None:
            asyncio.get_running_loop().run_in_executor(None, _discard, *served)
        served = store, folder
    os._exit(0)  # The test run has ended, and nothing here is worth keeping.


def _discard(store: holdall.Store, folder: str) -> None:
    store.close()
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for pytest, which then ends this.
    asyncio.run(_serve())
