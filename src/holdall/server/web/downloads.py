"""A stored file as an HTTP answer, for every protocol: conditions, ranges and safe headers."""

from collections.abc import AsyncGenerator, Mapping
from functools import lru_cache
from weakref import WeakSet

from holdall.errors import Conflict
from holdall.info import FileInfo
from holdall.library.bucket.links import attachment
from holdall.library.reading import AsyncReader
from holdall.library.zip_format import default_name
from holdall.limits import CHUNK_BYTES, KIB
from holdall.server.web import preconditions
from holdall.server.web.dates import http_date
from holdall.server.web.preconditions import Verdict
from holdall.server.web.ranges import content_range, parse_range
from holdall.server.web.responses import Response

_KEPT_BY_304 = ("etag", "last-modified", "cache-control", "expires")

# A client that has stopped reading keeps its chunk in memory. So only this many downloads in a
# process go in whole chunks, and the others in small pieces.
_MOST_IN_WHOLE_CHUNKS = 16
_SMALL_PIECE = 64 * KIB
_in_whole_chunks: WeakSet[AsyncReader] = WeakSet()


def head(
    file: FileInfo,
    request_headers: Mapping[str, str],
    overrides: Mapping[str, str] | None = None,
    part: range | None = None,
) -> tuple[Response, range]:
    """The answer to HEAD, and the bytes that GET would send with it.

    `overrides` are headers, with lower-case names, that go over the file's own. `part` stands in
    for a Range header. A failed condition raises `Conflict`, a bad range `RangeNotSatisfiable`.
    """
    headers = {
        "content-type": file.content_type + (file.charset and f"; charset={file.charset}"),
        "etag": f'"{file.etag}"',
        "last-modified": http_date(file.modified),
        "accept-ranges": "bytes",
        "x-content-type-options": "nosniff",
    }
    for name, value in file.headers.items():
        headers[name.lower()] = value
    if overrides:
        headers.update(overrides)
    if not _is_passive(headers["content-type"]):
        # A page that anyone may have uploaded gets no scripts, and an origin of its own.
        headers["content-security-policy"] = "sandbox"

    verdict = preconditions.evaluate(request_headers, file.etag, file.modified)
    if verdict is Verdict.FAILED:
        raise Conflict("The file is not as the request's conditions require.", current=file.version)
    if verdict is Verdict.NOT_MODIFIED:
        kept = {name: headers[name] for name in _KEPT_BY_304 if name in headers}
        return Response(304, kept), range(0)

    span, asked = part, request_headers.get("range")
    if asked and preconditions.range_applies(request_headers, file.etag):
        span = parse_range(asked, file.size)
    if span:
        headers["content-range"] = content_range(span, file.size)
    sent = range(file.size) if span is None else span
    headers["content-length"] = str(len(sent))
    return Response(206 if span else 200, headers), sent


async def download(
    reader: AsyncReader,
    request_headers: Mapping[str, str],
    overrides: Mapping[str, str] | None = None,
    part: range | None = None,
) -> Response:
    """The answer to GET, with the arguments of `head`. It takes over closing `reader`.

    The first bytes are read here, while a failure can still be told by the status.
    """
    file, streaming = reader.info, False
    try:
        response, span = head(file, request_headers, overrides, part)
        if len(span) > CHUNK_BYTES:
            response.body = await _next_piece(reader, span)
        elif span:
            response.body = await reader.chunk(span.start, span.stop)
        if len(response.body) == len(span):
            return response
        streaming = True
        rest = _rest(reader, span[len(response.body) :])
        return Response(response.status, response.headers, response.body, rest)
    finally:
        if not streaming and file.storage == "blob":  # An inline body holds nothing.
            await _close(reader)


def zip_headers(bucket: str, prefix: str, filename: str | None) -> dict[str, str]:
    """Those of a folder's zip, which by default is saved under the folder's name."""
    return {
        "content-type": "application/zip",
        "content-disposition": attachment(filename or default_name(bucket, prefix)),
        "cache-control": "no-store",
        "x-content-type-options": "nosniff",
    }


async def _rest(reader: AsyncReader, span: range) -> AsyncGenerator[bytes, None]:
    try:
        while span:
            piece = await _next_piece(reader, span)
            span = span[len(piece) :]
            yield piece
    finally:
        await _close(reader)


async def _next_piece(reader: AsyncReader, span: range) -> bytes:
    if len(_in_whole_chunks) < _MOST_IN_WHOLE_CHUNKS:
        _in_whole_chunks.add(reader)
    wanted = span if reader in _in_whole_chunks else span[:_SMALL_PIECE]
    return await reader.chunk(wanted.start, wanted.stop)


async def _close(reader: AsyncReader) -> None:
    _in_whole_chunks.discard(reader)
    await reader.close()


@lru_cache(maxsize=256)
def _is_passive(content_type: str) -> bool:
    """Whether this is a type that runs nothing, and that browsers will not show in a sandbox."""
    essence = content_type.partition(";")[0].strip().lower()
    if "," in content_type or "xml" in essence:  # of several types, a browser takes the last
        return False
    return essence == "application/pdf" or essence.startswith(("audio/", "video/"))
