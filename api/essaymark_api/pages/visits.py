"""Who is looking at a page, and what a page may do for them: read a form, confirm, go on."""

import asyncio
import hashlib
import hmac
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from http import HTTPStatus
from typing import Annotated, TypeVar

from fastapi import Depends, HTTPException, Request, Response

from essaymark.errors import AccessError
from essaymark.service.protocol import Role
from essaymark_api.access import Visit
from essaymark_api.bodies import Upload, receive_file
from essaymark_api.pages import forms
from essaymark_api.pages.forms import Refusal, SentForm
from essaymark_api.pages.rendering import REFUSAL, Tone, form_token, redirect, render, say_next
from essaymark_api.parameters import convert
from essaymark_api.resources import resources_of
from essaymark_store import keys, sessions
from essaymark_store.tenants import Caller

SESSION_COOKIE = "essaymark_session"

Record = TypeVar("Record")


class Answered(Exception):
    """Ends a page's work early, with this reply."""

    def __init__(self, reply: Response) -> None:
        self.reply = reply


class PageVisit(Visit):
    """A request from somebody who has signed in, or who sends a key as to the JSON routes.

    A page lets an `EssaymarkError` pass: `routing` then shows the form again as it was sent.
    """

    def __init__(self, request: Request, key: Caller, secret: str) -> None:
        super().__init__(request, key)
        self._secret = secret
        self.refusal: Refusal | None = REFUSAL.get()
        """Set while the page is being made again for a form of its own that was refused."""

    def page(self, template: str, code: int = HTTPStatus.OK, **context: object) -> Response:
        return render(self.request, template, code, self._secret, key=self.key, **context)

    def done(self, to: str, message: str, tone: Tone = "good") -> Response:
        """Go on to a page, which says this once."""
        return say_next(self.request, redirect(to), self._secret, tone, message)

    def query(self, kind: type[Record]) -> Record:
        given = ((name, value.strip()) for name, value in self.request.query_params.multi_items())
        return convert(forms.filled(given), kind)

    @property
    def sent(self) -> SentForm:
        """Every field of the form that has been read, in order, with the empty ones."""
        return self.request.state.form

    async def form(self) -> dict[str, str]:
        """The fields that were filled in."""
        await self._check(await forms.read_form(self.request))
        return self.sent.entered

    @asynccontextmanager
    async def upload(self, most_bytes: int) -> AsyncIterator[Upload]:
        """The form's `file`, and the other fields that were filled in."""
        async with receive_file(self.request, most_bytes) as received:
            self.request.state.form = SentForm.of(self.request, received.fields, has_file=True)
            content = await asyncio.to_thread(lambda: received.source.digest)
            await self._check(self.sent, received.source.name + content)
            async with self.service.upload_turns:
                yield Upload(received.source, list(self.sent.entered.items()))

    def confirm(self, question: str, consequence: str, button: str) -> None:
        """Call it after `form`. It returns only once the visitor has agreed."""
        if not self.sent.values(forms.CONFIRMED):
            asked = {"question": question, "consequence": consequence, "button": button}
            raise Answered(self.page("confirm.html", HTTPStatus.OK, sent=self.sent, **asked))

    async def _check(self, form: SentForm, file: str = "") -> None:
        """Refuses a form from elsewhere, and gives a double click's second the first's reply."""
        check_token(form, self._secret)
        if form.values(forms.ONCE):
            digest = hashlib.sha256(ascii((form, file)).encode()).digest()
            replies = self.request.app.state.form_replies
            if (first := replies.get(digest)) and not _has_failed(first):
                raise Answered(await asyncio.shield(first))
            replies[digest] = self.request.state.reply


def _has_failed(reply: asyncio.Future[Response]) -> bool:
    return reply.cancelled() or (reply.done() and reply.result().status_code >= 400)


def check_token(form: SentForm, secret: str) -> None:
    token = "".join(form.values(forms.TOKEN))
    if not (secret and hmac.compare_digest(token.encode(), form_token(secret).encode())):
        raise AccessError(
            "That form was opened in an earlier session. Check it, and send it again."
        )


async def identify(request: Request) -> PageVisit | None:
    service = resources_of(request)
    scheme, _, secret = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        key = await service.call(keys.authenticate, secret)
    else:
        secret = request.cookies.get(SESSION_COOKIE, "")
        key = await service.call(sessions.key_of, secret) if secret else None
    request.state.visit = visit = PageVisit(request, key, secret) if key else None
    return visit


def _visit_by(*roles: Role) -> Callable[..., Awaitable[PageVisit]]:
    async def admitted(request: Request) -> PageVisit:
        if (visit := await identify(request)) is None:
            raise HTTPException(HTTPStatus.UNAUTHORIZED)
        visit.admit(roles)
        return visit

    return admitted


AdminVisit = Annotated[PageVisit, Depends(_visit_by("admin"))]
StaffVisit = Annotated[PageVisit, Depends(_visit_by("admin", "client"))]
AnyVisit = Annotated[PageVisit, Depends(_visit_by("admin", "client", "rater"))]
