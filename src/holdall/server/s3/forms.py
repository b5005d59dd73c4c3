"""PostObject: an upload from an HTML form, whose key and signature are fields of its body."""

import re
from collections.abc import AsyncIterator, Mapping
from urllib.parse import quote, urlencode

from msgspec.structs import replace

from holdall.access import Caller
from holdall.info import Checksum
from holdall.server.auth import signatures
from holdall.server.auth.authentication import TOKEN_HEADER, caller_of
from holdall.server.s3 import checksums, encryption, form_policy, results, tagging, writes, xml
from holdall.server.s3.call import Call, require_short
from holdall.server.s3.errors import S3Error
from holdall.server.s3.unsupported import refuse_unsupported
from holdall.server.web import attributes
from holdall.server.web.form_data import FormData
from holdall.server.web.responses import Response
from holdall.service.base import Claims
from holdall.service.encryption import SSE, WrappingKey
from holdall.service.files import Files
from holdall.service.results import FileResult
from holdall.signing import v2, v4

_V4_FIELDS = {"policy", "x-amz-algorithm", "x-amz-credential", "x-amz-signature"}
_V2_FIELDS = {"policy", "awsaccesskeyid", "signature"}
_REDIRECT = re.compile(r"https?://[!-~]+", re.IGNORECASE)


async def post_object(call: Call, _: Files) -> Response:
    if call.request.caller.key is not None:
        # Such a signature would cover neither the key nor anything else that the form says.
        raise S3Error("InvalidRequest", "A form is signed by its fields, not by a header or link.")
    if any(name.startswith(SSE) for name in call.headers):
        raise S3Error("InvalidArgument", "A form asks for encryption in fields, not in headers.")
    form = FormData(call.headers.get("content-type", ""), call.request.chunks())
    fields = _completed(await form.fields(), call.bucket_name, form.filename)
    sizes = form_policy.ANY_SIZE
    if not fields.keys().isdisjoint(_V4_FIELDS | _V2_FIELDS):
        call.request.caller = await _signer(call, fields)
        sizes = form_policy.enforce(fields)

    put = _as_a_put(call, fields)
    files = put.service(Files, put.bucket_name, put.claims)
    options, declared = writes.file_options(fields), checksums.declared(fields)
    if "tagging" in fields:
        options["tags"] = tagging.parse_document(xml.parse(fields["tagging"], "Tagging"))
    wanted, condition = await writes.wanted_acl(put, files), writes.precondition(fields)
    sse = await encryption.asked(put, files)
    pending = await files.start_put(put.key, condition, wanted_acl=wanted, sse=sse, **options)
    call.request.begin_upload()  # not sooner, or strangers could take every place
    stored = await pending.finish(
        _checked(form.file(), sizes, declared),
        md5=attributes.content_md5(fields.get("content-md5")),
        checksum=lambda: declared,
    )
    return _success(call, fields, stored, sse.customer)


def _completed(fields: dict[str, str], bucket: str, filename: str) -> dict[str, str]:
    """A form's fields, with the bucket and the key that its policy is checked against."""
    key = fields.get("key", "").replace("${filename}", filename)
    if not key:
        raise S3Error("InvalidArgument", "A form needs a field named key, ahead of its file.")
    require_short(key)
    if fields.get("bucket", bucket) != bucket:
        raise S3Error("AccessDenied", "The form was made for another bucket.")
    return fields | {"bucket": bucket, "key": key}


def _as_a_put(call: Call, fields: dict[str, str]) -> Call:
    """The PutObject request that a form stands for."""
    refuse_unsupported(fields, "PostObject", call.request.caller)
    if "x-amz-tagging" in fields:
        raise S3Error("InvalidArgument", "A form gives tags as XML, in the field named tagging.")
    headers = fields | ({"x-amz-acl": fields["acl"]} if "acl" in fields else {})
    claims = Claims(headers, None, call.claims.owner)
    return replace(call, key=fields["key"], headers=headers, claims=claims)


async def _signer(call: Call, fields: Mapping[str, str]) -> Caller:
    if fields.keys() >= _V4_FIELDS and fields["x-amz-algorithm"] == v4.ALGORITHM:
        key_id, scope = signatures.parse_credential(fields["x-amz-credential"])
        given = fields["x-amz-signature"]
    elif fields.keys() >= _V2_FIELDS:
        key_id, scope, given = fields["awsaccesskeyid"], None, fields["signature"]
    else:
        needed = ", ".join(sorted(_V4_FIELDS))
        raise S3Error("InvalidArgument", f"A signed form needs {needed}, ahead of its file.")
    key, policy = await call.keyring.find(key_id), fields["policy"]
    if key is None:
        key = await call.keyring.find_temporary(key_id, fields.get(TOKEN_HEADER))

    def signature(secret: str) -> str:
        return v4.signer(secret, scope).sign(policy) if scope else v2.sign(secret, policy)

    signers = [one for one in key.by_each_secret() if v4.same(signature(one.secret), given)]
    if not signers:
        raise S3Error("SignatureDoesNotMatch", "The signature is not this key's for this policy.")
    return caller_of(
        call.request,
        signers[0],
        call.keyring,
        link=True,
        form=True,
        signature_version=v4.ALGORITHM if scope else "AWS",
        signed_at=signatures.parse_timestamp(fields.get("x-amz-date", "")) if scope else None,
    )


async def _checked(
    chunks: AsyncIterator[bytes], sizes: range, declared: Checksum | None
) -> AsyncIterator[bytes]:
    running, size = checksums.RunningChecksum(declared.algorithm if declared else None), 0
    async for chunk in chunks:
        size += len(chunk)
        if size >= sizes.stop:
            raise S3Error("EntityTooLarge", f"This form takes at most {sizes.stop - 1} bytes.")
        running.update(chunk)
        yield chunk
    if size < sizes.start:
        raise S3Error("EntityTooSmall", f"This form takes at least {sizes.start} bytes.")
    if declared and running.checksum() != declared:
        raise checksums.mismatch(declared.algorithm)


def _success(
    call: Call, fields: Mapping[str, str], stored: FileResult, customer: WrappingKey | None
) -> Response:
    """As S3 does, fall back on 204 for a redirect or a status that makes no sense."""
    request, file, etag = call.request, stored.info, f'"{stored.info.etag}"'
    folder = f"{request.base_url}/{file.bucket}"
    if request.hosted_bucket:
        folder = f"{request.scheme}://{request.host}"
    location = f"{folder}/{quote(file.key)}"
    headers = {"etag": etag, "location": location, **results.new_version_headers(stored, customer)}
    headers |= checksums.as_headers(file.checksum)

    redirect = fields.get("success_action_redirect") or fields.get("redirect", "")
    if _REDIRECT.fullmatch(redirect):
        page, mark, fragment = redirect.partition("#")
        facts = urlencode({"bucket": file.bucket, "key": file.key, "etag": etag}, quote_via=quote)
        target = f"{page}{'&' if '?' in page else '?'}{facts}{mark}{fragment}"
        return Response(303, headers | {"location": target})
    status = fields.get("success_action_status")
    if status == "201":
        named = xml.leaves(Location=location, Bucket=file.bucket, Key=file.key, ETag=etag)
        text = xml.DECLARATION + xml.node("PostResponse", named)
        return xml.text_response(text, status=201, headers=headers)
    return Response(200 if status == "200" else 204, headers)
