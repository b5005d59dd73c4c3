"""The server: one app with several protocols onto a store.

`app` authenticates a request and hands it to a protocol; `run` serves it with `http1`. `web` has
what the protocols share: requests, responses, ranges, preconditions and downloads.
"""

from typing import TYPE_CHECKING, Any

from holdall.server.options import ServerOptions

if TYPE_CHECKING:
    from holdall.server.app import create_app

__all__ = ["ServerOptions", "create_app"]


def __getattr__(name: str) -> Any:
    """The command line reads the options at every start, and must not wait for the app to load."""
    if name != "create_app":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from holdall.server.app import create_app

    return create_app
