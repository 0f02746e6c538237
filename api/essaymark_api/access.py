"""Who is calling, and whether their role allows it."""

from collections.abc import Awaitable, Callable, Sequence
from http import HTTPStatus
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from essaymark.errors import AccessError
from essaymark.protocol import Key, Role
from essaymark_api import observation
from essaymark_api.dependencies import Resources, Service
from essaymark_store import keys

_bearer = HTTPBearer(scheme_name="key", auto_error=False)


def _unauthorised(detail: str) -> HTTPException:
    return HTTPException(HTTPStatus.UNAUTHORIZED, detail, {"WWW-Authenticate": "Bearer"})


def admit(request: Request, service: Resources, key: Key, roles: Sequence[Role]) -> Key:
    """Count the request against the key's rate, and refuse it unless its role is among these."""
    observation.note(request, key=key.name)
    service.rate_limiter.spend(key)
    if key.role not in roles:
        needed = " or ".join(roles)
        raise AccessError(f"Key {key.name!r} has the role {key.role}; this needs {needed}.")
    return key


def _holder_of(*roles: Role) -> Callable[..., Awaitable[Key]]:
    async def holder(
        request: Request,
        service: Service,
        given: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)],
    ) -> Key:
        if given is None:
            raise _unauthorised("Send a key in the header `Authorization: Bearer KEY`.")
        key = await service.call(keys.authenticate, given.credentials)
        if key is None:
            raise _unauthorised("The key is unknown, or has been revoked.")
        return admit(request, service, key, roles)

    return holder


Admin = Annotated[Key, Depends(_holder_of("admin"))]
Staff = Annotated[Key, Depends(_holder_of("admin", "client"))]
Anyone = Annotated[Key, Depends(_holder_of("admin", "client", "rater"))]
