"""One request as a handler gets it, and the types that several requests share."""

from collections.abc import Mapping
from typing import Annotated, Any

from msgspec import UNSET, Meta, Struct, UnsetType, defstruct, structs, to_builtins

from holdall import limits
from holdall.access.temporary import TemporaryKey
from holdall.errors import InvalidArgument
from holdall.fields import Field, JsonDuration
from holdall.library.store import AsyncStore
from holdall.server.auth import sessions, temporary
from holdall.server.auth.authentication import Keyring
from holdall.server.rest.call import RestCall
from holdall.server.web.request import Request
from holdall.service.admin import store_for
from holdall.service.files import Files

Duration = JsonDuration
IfVersion = Annotated[str, Meta(description="Only if this version is there, or 'absent': none.")]


class Given(Struct, forbid_unknown_fields=True):
    """The base of every query and body. None holds a free-form value, so none can nest deeply."""


def declared_fields(name: str, fields: Mapping[str, Field], doc: str = "") -> type[Struct]:
    """A body with an optional field for each of these settings."""
    members = [
        (field, Annotated[one.json_type | UnsetType, Meta(description=one.declared.help)], UNSET)
        for field, one in fields.items()
    ]
    return defstruct(name, members, bases=(Given,), namespace={"__doc__": doc}, kw_only=True)


def named_in(given: Given) -> Any:
    """Its fields, but for the settings that were left out."""
    return to_builtins(given)


class Paged(Given):
    prefix: str = ""
    cursor: str | None = None
    limit: Annotated[int, Meta(ge=1, le=limits.PAGE)] = limits.PAGE

    def __post_init__(self) -> None:
        self.cursor = self.cursor or None  # a loop's first, empty cursor is no cursor


class Call(RestCall):
    """`names` are the parts of the path that the route has in braces."""

    def __init__(
        self, request: Request, store: AsyncStore, keyring: Keyring, names: dict[str, str]
    ) -> None:
        assert request.caller.key is not None
        super().__init__(request, store, names.get("bucket", ""))
        self.keyring = keyring
        self.names = names
        self.key = request.caller.key

    def as_admin(self) -> AsyncStore:
        """For keys and webhooks: a webhook sees every change, and makes the server call a URL."""
        return store_for(self.store, self.caller)

    def signing(self, ends_with_session: bool) -> Files:
        """The bucket's files, for signing a link."""
        caller = self.caller
        if ends_with_session and not caller.token_id:
            raise InvalidArgument("ends_with_session needs a session: send its token")
        if ends_with_session and not isinstance(self.key, TemporaryKey):
            key = temporary.issue(self.key, sessions.LIFETIME, None, caller.token_id)
            caller = structs.replace(caller, key=key)
        return Files(self.store, caller, self.bucket_name)
