"""Who is looking at a page, and whether a form really came from one of ours."""

import hmac
from collections.abc import Awaitable, Callable, Iterable
from http import HTTPStatus
from typing import Annotated, Any, TypeVar

import msgspec
from fastapi import Depends, HTTPException, Request, Response

from essaymark.errors import AccessError, InputError
from essaymark.protocol import Role
from essaymark_api.access import admit
from essaymark_api.dependencies import Resources, Service
from essaymark_api.pages.rendering import render
from essaymark_store import keys, sessions
from essaymark_store.tenants import Caller

SESSION_COOKIE = "essaymark_session"
TOKEN_FIELD = "token"

Record = TypeVar("Record")


class Visit:
    """A request from somebody who has signed in, or who sends a key as to the JSON routes."""

    def __init__(self, request: Request, service: Resources, key: Caller, secret: str) -> None:
        self.request = request
        self.service = service
        self.call = service.call
        self.key = key
        self._secret = secret

    def page(self, template: str, code: int = HTTPStatus.OK, **context: object) -> Response:
        token = form_token(self._secret)
        return render(self.request, template, code, key=self.key, token=token, **context)

    def query(self, kind: type[Record]) -> Record:
        return convert(filled(self.request.query_params.multi_items()), kind)

    async def form(self) -> dict[str, str]:
        return self.checked(await form_fields(self.request))

    def checked(self, fields: Iterable[tuple[str, str]]) -> dict[str, str]:
        """The fields that were filled in, if the form's token is this session's."""
        form = filled(fields)
        check_token(form.pop(TOKEN_FIELD, ""), self._secret)
        return form


def form_token(secret: str) -> str:
    """Only a page served to the holder of the cookie can show this, and it does not reveal it."""
    return hmac.new(secret.encode(), b"form", "sha256").hexdigest()


def check_token(token: str, secret: str) -> None:
    if not (secret and hmac.compare_digest(token.encode(), form_token(secret).encode())):
        raise AccessError("That form has expired, or came from elsewhere. Open the page again.")


async def form_fields(request: Request) -> list[tuple[str, str]]:
    async with request.form(max_files=0) as form:
        fields = [(name, str(value)) for name, value in form.multi_items()]
    if any("\0" in name + value for name, value in fields):
        raise InputError("The form holds a NUL character; remove it and send it again.")
    return fields


def filled(fields: Iterable[tuple[str, str]]) -> dict[str, str]:
    return {name: value for name, value in fields if value}


def convert(fields: dict[str, Any], kind: type[Record]) -> Record:
    try:
        return msgspec.convert(fields, kind, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"A value cannot be used: {error}.") from error


def _visit_by(*roles: Role) -> Callable[..., Awaitable[Visit]]:
    async def visit(request: Request, service: Service) -> Visit:
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            key = await service.call(keys.authenticate, secret)
        else:
            secret = request.cookies.get(SESSION_COOKIE, "")
            key = await service.call(sessions.key_of, secret) if secret else None
        if key is None:
            raise HTTPException(HTTPStatus.UNAUTHORIZED)
        return Visit(request, service, admit(request, service, key, roles), secret)

    return visit


AdminVisit = Annotated[Visit, Depends(_visit_by("admin"))]
StaffVisit = Annotated[Visit, Depends(_visit_by("admin", "client"))]
AnyVisit = Annotated[Visit, Depends(_visit_by("admin", "client", "rater"))]
