"""The downloads that S3 has no request for. Each takes a key or a signed link.

GET /_/zip/BUCKET?prefix=FOLDER          a folder as a zip
GET /_/bin/BUCKET?key=KEY&version=ID     a version in the bin
"""

from functools import partial

from holdall.fields import refuse_unknown
from holdall.library.bucket.links import attachment
from holdall.server.auth.authentication import authenticate_again
from holdall.server.auth.signatures import V4_PARAMETERS, V2Signature
from holdall.server.rest.call import RestCall
from holdall.server.web.answers import JsonProtocol, wrong_method
from holdall.server.web.downloads import download, zip_headers
from holdall.server.web.errors import HttpError
from holdall.server.web.request import Request
from holdall.server.web.responses import Response


class ZipProtocol(JsonProtocol):
    async def answer(self, request: Request) -> Response:
        query = _query(request, "prefix", "filename")
        bucket, prefix = request.path.removeprefix("/_/zip/"), query.get("prefix", "")
        identify = partial(authenticate_again, request, self.keyring)
        chunks = RestCall(request, self.store, bucket).files().zip(prefix, identify)
        headers = zip_headers(bucket, prefix, query.get("filename"))
        # The first chunk is read while a refusal can still be told by the status.
        return Response(200, headers, await anext(chunks), chunks)


class BinProtocol(JsonProtocol):
    async def answer(self, request: Request) -> Response:
        query = _query(request, "key", "version", "filename")
        headers = {"cache-control": "no-store"}
        if "filename" in query:
            headers["content-disposition"] = attachment(query["filename"])
        files = RestCall(request, self.store, request.path.removeprefix("/_/bin/")).files()
        reader = await files.open_in_bin(query.get("key", ""), query.get("version"))
        return await download(reader, request.headers, headers)


def _query(request: Request, *known: str) -> dict[str, str]:
    if request.method != "GET":
        raise wrong_method(request.method, ["GET"])
    if isinstance(request.signature, V2Signature):
        raise HttpError(403, "AccessDenied", "Signature Version 2 cannot cover this query: use 4.")
    asked = request.query.keys() - V4_PARAMETERS - {"X-Amz-Security-Token"}
    refuse_unknown("query parameter", asked, known)
    return request.query
