"""An HTTP/1.1 server for one app. It knows nothing of the store.

llhttp parses the requests, and the app runs on the thread that reads the socket. A server that does
its I/O on other threads wakes them for each step, which takes longer than a small request's work.
"""

from holdall.server.http1.server import HttpServer

__all__ = ["HttpServer"]
