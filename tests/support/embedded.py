"""The app on uvicorn in a thread of the test's process, as an application would run it."""

import threading

import uvicorn

from holdall.server import create_app
from tests.support.processes import HOST, free_port, wait_until
from tests.support.s3 import S3Service


class Embedded:
    """`options` are `create_app`'s. `wrap` is given the app, and gives the one to serve."""

    access_key, secret_key = S3Service.access_key, S3Service.secret_key

    def __init__(self, store, wrap=lambda app: app, port=None, **options):
        app = create_app(store, access_key=self.access_key, secret_key=self.secret_key, **options)
        self.store = store
        self.port = port or free_port()
        self.address = f"{HOST}:{self.port}"
        self.url = f"http://{self.address}"
        self._server = uvicorn.Server(uvicorn.Config(wrap(app), HOST, self.port, log_config=None))
        self._thread = threading.Thread(target=self._server.run, daemon=True)

    def __enter__(self):
        self._thread.start()
        wait_until(lambda: self._server.started, "uvicorn to start")
        return self

    def __exit__(self, *exception):
        self._server.should_exit = True
        self._thread.join()
