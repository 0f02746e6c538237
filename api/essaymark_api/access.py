"""Who is calling, whether their role allows it, and which administration they mean."""

from collections.abc import Awaitable, Callable, Sequence
from http import HTTPStatus
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from essaymark.errors import AccessError
from essaymark.service.protocol import Role
from essaymark_api import observation
from essaymark_api.dependencies import Resources, Service
from essaymark_api.parameters import refuse_unknown
from essaymark_store import keys, runs
from essaymark_store.runs import Run
from essaymark_store.tenants import Caller

_bearer = HTTPBearer(scheme_name="key", auto_error=False)


def _unauthorised(detail: str) -> HTTPException:
    return HTTPException(HTTPStatus.UNAUTHORIZED, detail, {"WWW-Authenticate": "Bearer"})


def admit(request: Request, service: Resources, key: Caller, roles: Sequence[Role]) -> Caller:
    """Count the request against the key's rate, and refuse it unless its role is among these."""
    observation.note(request, key=key.name, tenant=key.tenant)
    service.rate_limiter.spend(key)
    if key.role not in roles:
        needed = " or ".join(roles)
        raise AccessError(f"Key {key.name!r} has the role {key.role}; this needs {needed}.")
    request.state.caller = key
    return key


def _holder_of(*roles: Role) -> Callable[..., Awaitable[Caller]]:
    async def holder(
        request: Request,
        service: Service,
        given: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)],
    ) -> Caller:
        if given is None:
            raise _unauthorised("Send a key in the header `Authorization: Bearer KEY`.")
        key = await service.call(keys.authenticate, given.credentials)
        if key is None:
            raise _unauthorised("The key is unknown, or has been revoked.")
        admit(request, service, key, roles)
        refuse_unknown(request)
        return key

    return holder


async def _named_run(request: Request, service: Service, name: str) -> Run:
    return await service.call(runs.current, request.state.caller.tenant_id, name)


Admin = Annotated[Caller, Depends(_holder_of("admin"))]
Staff = Annotated[Caller, Depends(_holder_of("admin", "client"))]
Anyone = Annotated[Caller, Depends(_holder_of("admin", "client", "rater"))]

NamedRun = Annotated[Run, Depends(_named_run)]
"""The current run of the path's `{name}`, within the caller's tenant: to any other, it does not
exist. For routes and pages alike; put it after the parameter that checks the key."""
