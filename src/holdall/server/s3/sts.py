"""STS, of which there is one action: AssumeRole gives a temporary key for the key that signs."""

import hashlib
import logging
import re
from urllib.parse import parse_qsl

from holdall.access.errors import MalformedPolicy
from holdall.access.temporary import SessionPolicy, TemporaryKey
from holdall.errors import Error
from holdall.library.store import AsyncStore
from holdall.limits import MIB
from holdall.server.auth import signatures, temporary
from holdall.server.auth.authentication import Keyring, signer_of
from holdall.server.s3 import xml
from holdall.server.s3.errors import translate
from holdall.server.web.errors import HttpError
from holdall.server.web.request import Request, whole_number
from holdall.server.web.responses import Response
from holdall.signing import MAX_LINK_SECONDS

SHORTEST, USUAL, LONGEST = 900, 3600, MAX_LINK_SECONDS
MAX_BODY = MIB // 16

_NAMESPACE = "https://sts.amazonaws.com/doc/2011-06-15/"
# Clients must send a role, and may send an external id. Neither could take a right away.
_PARAMETERS = {
    *("Action", "Version", "DurationSeconds", "Policy"),
    *("RoleArn", "RoleSessionName", "ExternalId"),
}
_SESSION_NAME = re.compile(r"[ -~]{1,128}")
log = logging.getLogger("holdall.server")


class StsProtocol:
    def __init__(self, store: AsyncStore, keyring: Keyring) -> None:
        self._keyring = keyring

    async def answer(self, request: Request) -> Response:
        body = await request.read(MAX_BODY)
        given = _parameters(request, body)
        signature = signatures.read_for_sts(request)
        # The signature must cover the body, whatever this header claims.
        request.headers["x-amz-content-sha256"] = hashlib.sha256(body).hexdigest()
        request.caller = await signer_of(request, self._keyring, signature)
        parent = request.caller.key
        if parent is None or isinstance(parent, TemporaryKey):
            raise HttpError(403, "AccessDenied", "A temporary key cannot ask for another.")
        name = given.get("RoleSessionName") or parent.name
        if not _SESSION_NAME.fullmatch(name):
            raise _invalid("RoleSessionName is 1 to 128 ASCII characters.")
        key = temporary.issue(parent, _lifetime(given), _policy(given))
        log.info("Issued the temporary key %s to %r, for the session %r", key.id, key.name, name)
        credentials = xml.leaves(
            AccessKeyId=key.id,
            SecretAccessKey=key.secret,
            SessionToken=key.token,
            Expiration=key.expires and key.expires.strftime("%Y-%m-%dT%H:%M:%SZ"),
        )
        user = xml.leaves(
            Arn=f"arn:aws:sts:::assumed-role/{key.name}/{name}", AssumedRoleId=f"{key.id}:{name}"
        )
        result = xml.node("Credentials", credentials), xml.node("AssumedRoleUser", user)
        metadata = xml.node("ResponseMetadata", xml.leaf("RequestId", request.id))
        text = _document("AssumeRoleResponse", xml.node("AssumeRoleResult", *result), metadata)
        return xml.text_response(text, headers={"cache-control": "no-store"})

    async def refuse(self, request: Request, error: HttpError | Error) -> Response:
        refusal = translate(error)
        side = "Sender" if refusal.status < 500 else "Receiver"
        fault = xml.node("Error", xml.leaves(Type=side, Code=refusal.code, Message=str(refusal)))
        text = _document("ErrorResponse", fault, xml.leaf("RequestId", request.id))
        return xml.text_response(text, status=refusal.status, headers=refusal.headers)


def _parameters(request: Request, body: bytes) -> dict[str, str]:
    try:
        pairs = parse_qsl(body.decode(), keep_blank_values=True, errors="strict", max_num_fields=99)
    except ValueError:
        raise _invalid("The body must be a short form, in UTF-8.") from None
    pairs += request.parameters
    given = dict(pairs)
    if given.get("Action") != "AssumeRole":
        raise HttpError(400, "InvalidAction", "The only Action of STS here is AssumeRole.")
    if len(given) < len(pairs):
        raise _invalid("A parameter is given twice.")
    if unknown := sorted(given.keys() - _PARAMETERS):
        raise _invalid(f"This server does not support the parameter {unknown[0]!r:.100}.")
    if given.get("Version", "2011-06-15") != "2011-06-15":
        raise _invalid("The Version of STS here is 2011-06-15.")
    return given


def _lifetime(given: dict[str, str]) -> int:
    lifetime = whole_number(given.get("DurationSeconds", str(USUAL)), "DurationSeconds")
    if not SHORTEST <= lifetime <= LONGEST:
        raise _invalid(f"DurationSeconds must be from {SHORTEST} to {LONGEST}.")
    return lifetime


def _policy(given: dict[str, str]) -> str | None:
    """An empty one is refused: taken for none, it would leave the parent's rights whole."""
    if (text := given.get("Policy")) is None:
        return None
    text = text.removeprefix("\ufeff")
    try:
        SessionPolicy(text)
    except MalformedPolicy as error:
        raise HttpError(400, "MalformedPolicyDocument", str(error)) from None
    return text


def _invalid(message: str) -> HttpError:
    return HttpError(400, "InvalidParameterValue", message)


def _document(root: str, *children: str) -> str:
    return f'{xml.DECLARATION}<{root} xmlns="{_NAMESPACE}">{"".join(children)}</{root}>'
