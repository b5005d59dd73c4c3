"""The requests that an upload link takes.

GET  LINK                     its limits or, for a browser, a page to send files from
PUT  LINK, or LINK/NAME       one file
POST LINK                     a form, or with Tus-Resumable the start of an upload
HEAD, PATCH, DELETE LINK/ID   the rest of tus
"""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from urllib.parse import urlsplit

from holdall.access import Action
from holdall.errors import Error, InvalidArgument, LinkEnded
from holdall.server.auth.authentication import caller_of
from holdall.server.console import pages
from holdall.server.tus import headers as tus_headers
from holdall.server.tus import protocol as tus
from holdall.server.web import attributes, cors
from holdall.server.web.answers import JsonProtocol, json_response, version_headers, wrong_method
from holdall.server.web.errors import HttpError
from holdall.server.web.form_data import FormData
from holdall.server.web.request import Request
from holdall.server.web.responses import Response
from holdall.service.files import Upload
from holdall.service.files.upload_links import Receipt, UploadLink, discreet
from holdall.signing import upload_links
from holdall.signing.upload_links import PATH

_NOT_THE_SENDERS = (
    *("if-", "x-amz-", "content-range", "content-encoding", "content-digest", "repr-digest"),
)
"""Starts of headers that ask for something which only the link's terms decide, or it cannot do."""

Verify = Callable[[Request], Awaitable[UploadLink]]
"""Gives the request's link with its signer's present rights, or raises."""


class UploadLinkProtocol(JsonProtocol):
    async def answer(self, request: Request) -> Response:
        if request.method == "OPTIONS":
            return await self._finish(request, Response(204, dict(tus.ABILITIES)))
        return await self._finish(request, await _route(request, self._verified))

    async def refuse(self, request: Request, error: HttpError | Error) -> Response:
        told = discreet(error) if isinstance(error, Error) else error
        return await self._finish(request, await super().refuse(request, told))

    async def _verified(self, request: Request) -> UploadLink:
        token = _token(request)
        terms = upload_links.claimed_terms(token)
        key = terms and await self.keyring.find(terms.signer)
        secrets = key.by_each_secret() if key else ()
        key = next((k for k in secrets if upload_links.is_signed(token, k.secret, k.serial)), None)
        if not (terms and key):
            raise LinkEnded("this link is incomplete, or its key has been revoked: ask for another")
        request.caller = caller_of(request, key, self.keyring, link=True, signed_at=terms.signed_at)
        return UploadLink(self.store, request.caller, terms)

    async def _finish(self, request: Request, response: Response) -> Response:
        """A page may read why a link has ended too, so the token need not be valid for this."""
        response.headers |= tus.ALWAYS | {"referrer-policy": "no-referrer"}
        terms = upload_links.claimed_terms(_token(request))
        if terms and "origin" in request.headers:
            with suppress(Error):
                bucket = await self.store.bucket(terms.bucket)
                response.headers |= cors.headers_for_link(request, bucket.record)
        return response


async def _route(request: Request, verify: Verify) -> Response:
    link, name = await verify(request), _rest(request)
    if request.method == "GET" and not name:
        offer = await link.offer()
        is_page = pages.is_navigation(request) and not request.path.endswith("/")
        return pages.page("send.html") if is_page else json_response(offer)
    for header in request.headers:
        if header.startswith(_NOT_THE_SENDERS) and header != "x-amz-cf-id":  # CloudFront adds it.
            raise InvalidArgument(f"an upload link does not take the header {header:.80}")
    if "tus-resumable" in request.headers:
        return await tus.serve(request, _TusEndpoint(link), name)
    if request.method == "PUT":
        return await _put(request, link, name)
    if request.method == "POST" and not name:
        return await _post_form(request, link, verify)
    raise wrong_method(request.method, ("PUT",) if name else ("GET", "PUT", "POST"))


async def _put(request: Request, link: UploadLink, name: str) -> Response:
    if name and not link.terms.is_prefix:
        raise InvalidArgument("this link names its file: add nothing to its address")
    pending = await link.start_put(name, request.headers.get("content-type"))
    request.begin_upload()
    stored = await pending.finish(
        request.chunks(),
        size=request.content_length,
        sha256=request.query.get("sha256"),
        md5=attributes.content_md5(request.headers.get("content-md5")),
    )
    return json_response(Receipt.of(stored.info), 201, version_headers(stored.info))


async def _post_form(request: Request, link: UploadLink, verify: Verify) -> Response:
    """Each file is stored as it ends. The other fields are the page's own, such as a button."""
    await link.offer()
    form = FormData(request.headers.get("content-type", ""), request.chunks())
    await form.fields()
    request.begin_upload()
    receipts = []
    while True:
        if not form.filename and not link.terms.is_prefix:
            raise InvalidArgument("the form has no file: choose one")
        link = await verify(request)  # A form can go on for as long as its sender likes.
        pending = await link.start_put(form.filename, form.content_type)
        stored = await pending.finish(form.file(only=not link.terms.is_prefix))
        receipts.append(Receipt.of(stored.info))
        if not form.has_another_file:
            return json_response({"files": receipts}, 201)


class _TusEndpoint:
    def __init__(self, link: UploadLink) -> None:
        self._link = link

    async def start(self, request: Request, size: int) -> tuple[Upload, str]:
        """Of the metadata only the name and the type count: Uppy always sends more."""
        header = request.headers.get(tus.METADATA, "")
        given = tus_headers.entries(header)
        name = given.get("filename") or given.get("name", "")
        content_type = given.get("filetype") or given.get("type")
        upload = await self._link.start_upload(name, content_type, size, header)
        return upload, f"{urlsplit(request.base_url).path}{PATH}{_token(request)}/{upload.id}"

    async def find(self, request: Request, place: str, action: Action) -> Upload:
        return await self._link.upload(place, action)


def _token(request: Request) -> str:
    return request.path.removeprefix(PATH).partition("/")[0]


def _rest(request: Request) -> str:
    return request.path.removeprefix(PATH).partition("/")[2]
