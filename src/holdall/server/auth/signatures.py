"""Verifies a request's S3 signature: its value, its time, and what it covers.

`read` takes a signature apart and `verify` checks it, so that the secret can be looked up between.
"""

import re
import time
from datetime import datetime
from functools import lru_cache
from itertools import filterfalse, product
from typing import ClassVar
from urllib.parse import urlsplit

from msgspec import Struct

from holdall.server.web.dates import parse_http_date
from holdall.server.web.errors import HttpError
from holdall.server.web.request import Request
from holdall.signing import MAX_LINK_SECONDS, v2, v4
from holdall.signing.links import host_of

MAX_SKEW = 15 * 60
V4_PARAMETERS = frozenset(
    f"X-Amz-{name}"
    for name in ("Algorithm", "Credential", "Date", "Expires", "SignedHeaders", "Signature")
)
V2_PARAMETERS = frozenset({"AWSAccessKeyId", "Expires", "Signature"})

_V4_FIELDS = re.compile(r" +Credential=([^,\s]+)[, ]+SignedHeaders=([^,\s]+)[, ]+")
_TIMESTAMP = re.compile(r"[0-9]{8}T[0-9]{6}Z")
_CREDENTIAL = re.compile(r"([^/]+)/([0-9]{8}/[^/]{0,64}/(s3|sts)/aws4_request)")


class _Claim(Struct, frozen=True, gc=False):
    key_id: str
    scope: str
    names: tuple[str, ...]
    """Of the signed headers."""


class V4Signature(Struct):
    key_id: str
    signed_at: float
    link: bool
    _claim: _Claim
    _timestamp: str
    _value: str
    _signer: v4.Signer | None = None

    version: ClassVar = v4.ALGORITHM

    def verify(self, request: Request, secret: str) -> None:
        sent, names = request.headers, self._claim.names
        if self._timestamp[:8] != self._claim.scope[:8]:
            raise _malformed("the credential's day is not that of X-Amz-Date", link=self.link)
        signed = {name: sent.get(name, "") for name in names}
        for name in filterfalse(signed.__contains__, sent):
            if name == "host" or (name[:6] == "x-amz-" and name != "x-amz-content-sha256"):
                raise HttpError(403, "AccessDenied", f"The header {name} must be signed.")
        if signed.get("expect") == "":
            signed["expect"] = "100-continue"  # proxies answer and drop it

        query, covered = request.query, request.parameters
        if self.link:
            payload_hash = query.get("X-Amz-Content-Sha256") or signed.get("x-amz-content-sha256")
            covered = [pair for pair in covered if pair[0] != "X-Amz-Signature"]
        elif not (payload_hash := sent.get("x-amz-content-sha256")):
            raise HttpError(400, "InvalidRequest", "The header x-amz-content-sha256 is missing.")

        spellings = [v4.canonical_query(covered) if covered else ""]
        if len(request.parameters) > len(query):  # MinIO's clients do not sort a name's values.
            spellings.append(v4.canonical_query(covered, sort_values=False))
        signer = self._signer = v4.signer(secret, self._claim.scope)
        for (host, path), signed_query in product(_addresses(request), spellings):
            signed["host"] = host
            canonical = v4.canonical_request(
                request.method, path, signed_query, signed, payload_hash or v4.UNSIGNED_PAYLOAD
            )
            if v4.same(signer.sign_request(self._timestamp, canonical), self._value):
                break
        else:
            urls = " or ".join(repr(host + path) for host, path in _addresses(request))
            raise _mismatch(f"{request.method} {urls} with the headers {', '.join(signed)}")
        if self.link:
            _adopt_headers_in_query(request)

    def chain(self) -> v4.Chain:
        """What the chunks of a verified request's body are signed with."""
        assert self._signer is not None
        return v4.Chain(self._signer, self._timestamp, self._value)


class V2Signature:
    __slots__ = ("_date", "_value", "key_id", "link", "signed_at")

    version = "AWS"

    def __init__(self, key_id: str, date: str, value: str, signed_at: float | None) -> None:
        """A link does not say when it was signed."""
        self.signed_at = signed_at
        self.key_id = key_id
        self.link = signed_at is None
        self._date = date
        self._value = value

    def verify(self, request: Request, secret: str) -> None:
        if self.link:
            _adopt_headers_in_query(request)
            for name in ("content-md5", "content-type"):
                if name in request.query:
                    request.headers.setdefault(name, request.query[name])
        if v2.is_ambiguous(request.query, request.headers):
            raise HttpError(
                403, "AccessDenied", "Signature Version 2 cannot cover these values: use 4."
            )
        bucket = request.hosted_bucket
        resource = f"/{bucket}{request.raw_path}" if bucket else request.raw_path
        # Clients disagree on whether a bucket's own path ends in a slash.
        spellings = [resource, f"{resource}/"] if resource.count("/") == 1 else [resource]
        for path in spellings:
            text = v2.string_to_sign(
                request.method, path, request.query, request.headers, self._date
            )
            if v4.same(v2.sign(secret, text), self._value):
                return
        raise _mismatch(
            f"the path {resource!r} and the Content-Type {request.headers.get('content-type')!r}"
        )


Signature = V4Signature | V2Signature


def read(request: Request) -> Signature | None:
    """The request's signature, if it has one that is well formed and in date."""
    header, query = request.headers.get("authorization"), request.query
    if query and (in_query := _read_link(query)):
        if header:
            raise HttpError(
                400, "InvalidArgument", "Sign either the query or the headers, not both."
            )
        return in_query
    if not header:
        return None
    if header.startswith(v4.ALGORITHM):
        return _read_v4_header(header, request.headers)
    if header.startswith("AWS "):
        return _read_v2_header(header, request.headers)
    raise HttpError(400, "InvalidArgument", f"Authorization must be {v4.ALGORITHM}, AWS or Bearer.")


def read_for_sts(request: Request) -> V4Signature:
    header = request.headers.get("authorization", "")
    if not header.startswith(v4.ALGORITHM):
        raise HttpError(403, "AccessDenied", f"STS takes a request signed with {v4.ALGORITHM}.")
    return _read_v4_header(header, request.headers, "sts")


def parse_credential(credential: str, service: str = "s3") -> tuple[str, str]:
    """The key id and the scope. Any region will do: the server is in all of them."""
    match = _CREDENTIAL.fullmatch(credential) if len(credential) < 512 else None
    if match is None or match[3] != service:
        shape = f"KEY/YYYYMMDD/REGION/{service}/aws4_request"
        raise _malformed(f"the credential is not {shape}", link=False)
    return match[1], match[2]


def unknown_key() -> HttpError:
    return HttpError(
        403, "InvalidAccessKeyId", "No key has this id. It may have expired or been deleted."
    )


def _read_v4_header(header: str, headers: dict[str, str], service: str = "s3") -> V4Signature:
    fields, _, value = header.rpartition("Signature=")
    claim = (_usual_claim if len(fields) < 1024 else _claim_in)(fields, service)
    timestamp = headers.get("x-amz-date")
    if timestamp is None:
        date = parse_http_date(headers.get("date", ""))
        timestamp = date.strftime(v4.TIME_FORMAT) if date else ""
    signed_at = _recent(parse_timestamp(timestamp))
    return V4Signature(claim.key_id, signed_at, False, claim, timestamp, value)


def _claim_in(fields: str, service: str) -> _Claim:
    match = _V4_FIELDS.fullmatch(fields, len(v4.ALGORITHM))
    if match is None:
        raise _malformed("it needs Credential, SignedHeaders and Signature", link=False)
    return _Claim(*parse_credential(match[1], service), tuple(match[2].split(";")))


_usual_claim = lru_cache(maxsize=1024)(_claim_in)  # A client sends the same few all day.


def _read_v2_header(header: str, headers: dict[str, str]) -> V2Signature:
    key_id, colon, value = header.removeprefix("AWS ").partition(":")
    if not colon:
        raise HttpError(400, "InvalidArgument", "Authorization must be AWS KEY:SIGNATURE.")
    date = parse_http_date(headers.get("x-amz-date", headers.get("date", "")))
    signed_at = _recent(date.timestamp() if date else None)
    return V2Signature(key_id, "" if "x-amz-date" in headers else headers["date"], value, signed_at)


def _read_link(query: dict[str, str]) -> Signature | None:
    if "X-Amz-Algorithm" in query or "X-Amz-Signature" in query:
        if not query.keys() >= V4_PARAMETERS or query["X-Amz-Algorithm"] != v4.ALGORITHM:
            raise _malformed(f"it needs {', '.join(sorted(V4_PARAMETERS))}", link=True)
        timestamp = query["X-Amz-Date"]
        start = parse_timestamp(timestamp)
        if start is None:
            raise _malformed("X-Amz-Date is not like 20300131T235959Z", link=True)
        if start > time.time() + MAX_SKEW:
            raise HttpError(403, "AccessDenied", "The link is not valid yet.")
        _require_unexpired(start, query["X-Amz-Expires"])
        claim = _Claim(
            *parse_credential(query["X-Amz-Credential"]),
            tuple(query["X-Amz-SignedHeaders"].split(";")),
        )
        return V4Signature(claim.key_id, start, True, claim, timestamp, query["X-Amz-Signature"])
    if "AWSAccessKeyId" in query:
        if not query.keys() >= V2_PARAMETERS:
            raise HttpError(
                403, "AccessDenied", "A link needs AWSAccessKeyId, Expires and Signature."
            )
        _require_unexpired(None, query["Expires"])
        return V2Signature(query["AWSAccessKeyId"], query["Expires"], query["Signature"], None)
    return None


@lru_cache(maxsize=64)
def parse_timestamp(text: str) -> float | None:
    try:
        return datetime.fromisoformat(text).timestamp() if _TIMESTAMP.fullmatch(text) else None
    except ValueError:
        return None


def _recent(moment: float | None) -> float:
    if moment is None or moment < 0:
        raise HttpError(
            403, "AccessDenied", "A signed request needs a valid Date or x-amz-date header."
        )
    if abs(moment - time.time()) > MAX_SKEW:
        raise HttpError(
            403, "RequestTimeTooSkewed", "The request's time is over 15 minutes from the server's."
        )
    return moment


def _require_unexpired(start: float | None, expires: str) -> None:
    """Version 4 counts seconds from its `start`; Version 2 names only the moment of its end."""
    if not re.fullmatch(r"-?[0-9]{1,18}", expires):
        raise _malformed("its expiry is not a whole number of seconds", link=True)
    now = time.time()
    end = (start or 0) + int(expires)
    if end <= now:
        raise HttpError(403, "AccessDenied", "Request has expired.")
    if end - (start or now + MAX_SKEW) > MAX_LINK_SECONDS:
        raise HttpError(
            403, "AccessDenied", f"A link lasts at most 7 days ({MAX_LINK_SECONDS} seconds)."
        )


def _addresses(request: Request) -> list[tuple[str, str]]:
    """The host and path that the client may have signed: the public ones, or those that came."""
    host, public_url = request.host, request.options.public_url
    if not (public_url or request.public_prefix):
        return [(host, request.path)]
    direct = _spellings(host, request.public_prefix, request.path)
    if not public_url or request.hosted_bucket:
        return direct
    public = _spellings(host_of(public_url), urlsplit(public_url).path, request.path)
    # One host has one prefix, or a signed /PREFIX/a/b could be replayed on a bucket of that name.
    return public if host == host_of(public_url) else public + direct


def _spellings(host: str, prefix: str, path: str) -> list[tuple[str, str]]:
    """Under a prefix, some clients sign the root with a final slash and some without."""
    if prefix and path == "/":
        return [(host, prefix + path), (host, prefix)]
    return [(host, prefix + path)]


def _adopt_headers_in_query(request: Request) -> None:
    """A link carries x-amz headers as parameters, since a browser cannot be told to send them."""
    for name, value in request.query.items():
        if name.lower().startswith("x-amz-") and name not in V4_PARAMETERS:
            request.headers[name.lower()] = value


def _malformed(reason: str, *, link: bool) -> HttpError:
    code = "AuthorizationQueryParametersError" if link else "AuthorizationHeaderMalformed"
    return HttpError(400, code, f"The signature is malformed: {reason}.")


def _mismatch(covered: str) -> HttpError:
    return HttpError(
        403,
        "SignatureDoesNotMatch",
        f"The signature is not the one that this key's secret gives for {covered}."
        " Check the secret and, behind a proxy, the options public_url and path_prefix.",
    )
