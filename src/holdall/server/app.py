"""The app: it authenticates a request, picks the protocol, and sends the protocol's answer."""

import logging
import random
from typing import Unpack

from holdall import actors
from holdall.access import AccessDenied
from holdall.errors import Error
from holdall.extras import is_out_of_descriptors
from holdall.library.store import AsyncStore, Store
from holdall.maintenance.webhooks import Dispatcher
from holdall.server.auth.authentication import Keyring, authenticate
from holdall.server.console import pages
from holdall.server.options import GivenServerOptions, ServerOptions
from holdall.server.protocols import make_protocols, protocol_for
from holdall.server.web.admission import Admission, Arrival
from holdall.server.web.asgi import AsgiExchange, Receive, Scope, Send, decline
from holdall.server.web.deliveries import SMALL_RESPONSE, Deliveries
from holdall.server.web.errors import HttpError
from holdall.server.web.exchange import Exchange
from holdall.server.web.followers import Followers
from holdall.server.web.request import Request
from holdall.server.web.responses import Response
from holdall.service.refusals import log_refusal
from holdall.telemetry import keep_sums, record
from holdall.telemetry.instruments import REQUESTS

logger = logging.getLogger("holdall.server")


class App:
    """As an ASGI app it needs no lifespan events. The store is its owner's to close."""

    def __init__(self, store: AsyncStore, options: ServerOptions) -> None:
        self.store = store
        self.options = options
        self.keyring = Keyring(store, options)
        self.followers = Followers(options.max_followers)
        self._admission = Admission(options.max_uploads, options.body_idle_timeout)
        self._deliveries = Deliveries(options.max_downloads)
        self._protocols = make_protocols(store, self.keyring)
        self._webhooks = Dispatcher(store.executor.context, options.region)
        self._webhooks.start()
        keep_sums()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            self._webhooks.start()  # A forked worker has no thread for it yet.
            await self.serve(AsgiExchange.of(scope, receive, send))
        else:
            await decline(scope, receive, send)

    async def serve(self, exchange: Exchange) -> None:
        request_id, method = random.getrandbits(64).to_bytes(8).hex().upper(), exchange.method
        request = Request(
            exchange, self.options, self.followers, self._admission, Arrival(), request_id, method
        )
        outside = actors.current.set(request)
        try:
            response, is_download = await self._response_to(request)
            if is_download:
                await self._deliveries.deliver(response, exchange)
            elif sending := response.send(exchange):
                await sending
        except (AccessDenied, HttpError) as refusal:  # Too late for a status: it is cut off.
            log_refusal(refusal.code, method, _path_to_log(request), request.client)
        finally:
            actors.current.reset(outside)  # An app that mounts this one goes on in the same task.

    async def _response_to(self, request: Request) -> tuple[Response, bool]:
        """Also whether it has been given a place among the downloads."""
        try:
            request.parse()
            request.protocol = protocol_for(request)
            if request.method in ("GET", "HEAD"):
                response = await self.store.executor.optimistically(self._answer, request)
            else:
                response = await self._answer(request)
            # Other methods have had their effect by now, so they cannot be turned away.
            is_large = len(response.body) > SMALL_RESPONSE and request.method == "GET"
            if is_download := is_large or response.rest is not None:
                self._deliveries.make_room()
        except Exception as error:
            response, is_download = await self._refuse(request, error), False
        finally:
            request.close()
        response.headers["x-amz-request-id"] = request.id
        # The next request would be misread, or stall: botocore waits for a 100 Continue even if
        # its body is empty, and a server then sends none.
        if request.unread or ("expect" in request.headers and request.content_length == 0):
            response.headers["connection"] = "close"
        record(REQUESTS, 1, request.protocol, str(response.status))
        if logger.isEnabledFor(logging.DEBUG):
            _log(logging.DEBUG, request, response.status)
        return response, is_download

    async def _answer(self, request: Request) -> Response:
        request.caller = await authenticate(request, self.keyring)
        return await self._protocols[request.protocol].answer(request)

    async def _refuse(self, request: Request, error: Exception) -> Response:
        request.protocol = request.protocol or protocol_for(request)
        refusal = error if isinstance(error, HttpError | Error) else _unexpected(error)
        response = await self._protocols[request.protocol].refuse(request, refusal)
        if pages.is_navigation(request) and _is_by_link(request):
            response = pages.link_refusal(response.status)
        if response.status == 503:
            response.headers["retry-after"] = "1"
        if response.status in (401, 403):
            log_refusal(refusal.code, request.method, _path_to_log(request), request.client)
        if response.status in (500, 507):
            _log(logging.ERROR, request, response.status, error)
        return response


def create_app(store: Store | AsyncStore, **options: Unpack[GivenServerOptions]) -> App:
    """The server as an ASGI app, to run as it is or to mount in another."""
    return App(store.aio if isinstance(store, Store) else store, ServerOptions.parse(options))


def _is_by_link(request: Request) -> bool:
    """Also if its end has been cut off, as mail programs do."""
    marks = ("X-Amz-Algorithm", "AWSAccessKeyId")
    return request.protocol == "upload" or any(mark in request.query for mark in marks)


def _path_to_log(request: Request) -> str:
    """The query is left out, since it may hold a signature, and so is an upload link's token."""
    return "/_/upload/" if request.protocol == "upload" else request.path


def _log(level: int, request: Request, status: int, error: Exception | None = None) -> None:
    key = request.caller.key
    path = _path_to_log(request)
    fields = {
        "method": request.method,
        "path": path,
        "status": status,
        "caller": key.name if key else None,
        "request_id": request.id,
    }
    logger.log(level, "%s %r: %d", request.method, path, status, extra=fields, exc_info=error)


def _unexpected(error: Exception) -> HttpError:
    if is_out_of_descriptors(error):
        logger.warning("Out of file descriptors: raise the limit (ulimit -n)")
        return HttpError(503, "SlowDown", "The server has too many files open. Try again shortly.")
    return HttpError(500, "InternalError", "The server failed. Its log has this request's id.")
