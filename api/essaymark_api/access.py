"""Who is calling, whether their role allows it, and which administration they mean."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from http import HTTPStatus
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from essaymark.errors import AccessError
from essaymark.service.protocol import Role
from essaymark_api.bodies import Upload, receive_file
from essaymark_api.parameters import refuse_unknown
from essaymark_api.resources import resources_of
from essaymark_store import keys, runs, tenants
from essaymark_store.runs import Run
from essaymark_store.tenants import Caller

_bearer = HTTPBearer(scheme_name="key", auto_error=False)


class Visit:
    """A request whose key is known."""

    def __init__(self, request: Request, key: Caller) -> None:
        self.request = request
        self.key = key
        self.service = resources_of(request)
        self.call = self.service.call

    def admit(self, roles: Sequence[Role]) -> None:
        """Count the request against the key's rate, and refuse it unless its role is listed."""
        key = self.key
        self.log(key=key.name, tenant=key.tenant)
        self.service.rate_limiter.spend(key)
        if key.role not in roles:
            needed = " or ".join(roles)
            raise AccessError(f"Key {key.name!r} has the role {key.role}; this needs {needed}.")
        self.request.state.caller = key

    def log(self, **fields: str | int) -> None:
        """Add to the request's line in the log."""
        self.request.state.logged.update(fields)

    async def tenant(self, name: str | None) -> int:
        """The ID of the tenant of that name, if the key may act for it; by default, of its own."""
        return await self.call(tenants.chosen, self.key, name)

    @asynccontextmanager
    async def upload(self, most_bytes: int) -> AsyncIterator[Upload]:
        async with receive_file(self.request, most_bytes) as upload, self.service.upload_turns:
            yield upload


def _unauthorised(detail: str) -> HTTPException:
    return HTTPException(HTTPStatus.UNAUTHORIZED, detail, {"WWW-Authenticate": "Bearer"})


def _holder_of(*roles: Role) -> Callable[..., Awaitable[Visit]]:
    async def holder(
        request: Request, given: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
    ) -> Visit:
        if given is None:
            raise _unauthorised("Send a key in the header `Authorization: Bearer KEY`.")
        key = await resources_of(request).call(keys.authenticate, given.credentials)
        if key is None:
            raise _unauthorised("The key is unknown, or has been revoked.")
        visit = Visit(request, key)
        visit.admit(roles)
        refuse_unknown(request)
        return visit

    return holder


async def _named_run(request: Request) -> Run:
    tenant_id, name = request.state.caller.tenant_id, request.path_params["name"]
    return await resources_of(request).call(runs.current, tenant_id, name)


Admin = Annotated[Visit, Depends(_holder_of("admin"))]
Staff = Annotated[Visit, Depends(_holder_of("admin", "client"))]
Anyone = Annotated[Visit, Depends(_holder_of("admin", "client", "rater"))]

NamedRun = Annotated[Run, Depends(_named_run)]
"""The current run of the path's `{name}`, within the caller's tenant: to any other, it does not
exist. For routes and pages alike; put it after the parameter that checks the key."""
