"""A form as it was sent: reading it, and putting it back on its page when it is refused."""

import re
from collections.abc import Iterable
from typing import Self
from urllib.parse import parse_qsl, unquote, urlsplit

import turbohtml
from fastapi import Request
from msgspec import Struct

from essaymark.errors import InputError
from essaymark_api.bodies import FORM, media_type, part_text
from essaymark_api.parameters import FieldError

TOKEN, ONCE, PAGE, CONFIRMED = CONTROLS = ("token", "once", "page", "confirmed")
"""The hidden fields that any form may have."""
MAX_FIELDS = 5000

# Browsers read `//host` and `/\host` as another site.
OUR_OWN_PAGE = re.compile(r"/[a-z][!-~]*")


class SentForm(Struct):
    action: str
    page: str | None
    """The address of the page that it was on."""
    fields: list[tuple[str, str]]
    has_file: bool = False

    @classmethod
    def of(cls, request: Request, fields: Iterable[tuple[str, str]], *, has_file: bool) -> Self:
        # A form sends each line break as CRLF, whatever was typed.
        fields = [(name, value.replace("\r\n", "\n")) for name, value in fields]
        referrer = urlsplit(request.headers.get("referer", ""))
        page = dict(fields).get(PAGE) or f"{referrer.path}?{referrer.query}".rstrip("?")
        ours = page if OUR_OWN_PAGE.fullmatch(page) else None
        return cls(address_of(request), ours, fields, has_file)

    def values(self, name: str) -> list[str]:
        return [value for each, value in self.fields if each == name]

    @property
    def entered(self) -> dict[str, str]:
        return filled(field for field in self.fields if field[0] not in CONTROLS)


class Refusal(Struct):
    form: SentForm
    status: int
    message: str
    field: str | None = None


def address_of(request: Request) -> str:
    path = request.scope["raw_path"].decode("latin-1").partition("?")[0]
    return f"{path}?{query}" if (query := request.scope["query_string"].decode("latin-1")) else path


async def read_form(request: Request, *, files: bool = True) -> SentForm:
    """A small file that comes with it is read as text."""
    if media_type(request) == FORM:
        async with request.form(max_files=2, max_fields=MAX_FIELDS) as parts:
            fields = [(name, part) for name, part in parts.multi_items() if isinstance(part, str)]
            chosen = [(k, v) for k, v in parts.multi_items() if getattr(v, "filename", None)]
            request.state.form = SentForm.of(request, fields, has_file=bool(chosen))
            fields += [(name, await part_text(name, part)) for name, part in chosen if files]
    else:
        # Starlette's reader would drop a form that has a field of over 1 MB.
        body, chosen = (await request.body()).decode(errors="replace"), []
        if body.count("&") >= MAX_FIELDS:
            raise InputError(f"A form may have {MAX_FIELDS:,} fields.")
        fields = parse_qsl(body, keep_blank_values=True)
    request.state.form = form = SentForm.of(request, fields, has_file=bool(chosen))
    for name, value in fields:
        if "\0" in name + value:
            raise FieldError(name, "holds a NUL character: remove it")
    return form


def filled(fields: Iterable[tuple[str, str]]) -> dict[str, str]:
    return {name: value for name, value in fields if value}


def refill(html: str, refusal: Refusal, alert: str) -> str | None:
    """The page, with the form as it was sent and the alert in it. None if the form is gone."""
    page, sent = turbohtml.parse(html), refusal.form
    forms = [form for form in page.select("form[method=post]") if _posts_to(form, sent.action)]
    if not forms:
        return None
    form = max(forms, key=lambda each: _likeness(each, sent))
    hidden = {each.attr("name"): each.attr("value") for each in form.select("[type=hidden]")}
    unused = {name: sent.values(name) for name in dict(sent.fields)}
    for field in form.select("[name]:not(button, [type=hidden], [type=file], [type=password])"):
        # A score that was meant for another text, or another scale, is not offered again.
        basis = (field.attr("data-depends-on") or "").split()
        if all(sent.values(name) == [hidden[name]] for name in basis):
            _fill(field, unused.get(field.attr("name") or "", []))
    for field in form.select("[name]:not([type=hidden])"):
        if field.attr("name") == refusal.field:
            field.attrs["aria-invalid"] = "true"
            _reveal(field)
            alert = alert.replace(f"“{refusal.field}”", f"“{_label(form, field)}”")
    form.attrs["data-refused"] = ""
    _reveal(form)
    form.insert_adjacent_html("afterbegin" if form.select("label") else "beforebegin", alert)
    if sent.has_file:
        form.select("[role=alert] .notice > div")[0].insert_adjacent_html(
            "beforeend", " Choose the file again: a browser does not keep it."
        )
    return page.html


def _posts_to(form: turbohtml.Element, action: str) -> bool:
    actions = [form.attr("action"), *(b.attr("formaction") for b in form.select("[formaction]"))]
    return unquote(action) in (unquote((each or "").partition("#")[0]) for each in actions)


def _likeness(form: turbohtml.Element, sent: SentForm) -> tuple[int, int]:
    """Several forms may post to one address, and differ in a button or a hidden field."""
    fixed = {
        (each.attr("name"), each.attr("value")) for each in form.select("button, [type=hidden]")
    }
    names = {each.attr("name") for each in form.select("[name]")}
    return len(fixed.intersection(sent.fields)), len(names.intersection(dict(sent.fields)))


def _fill(field: turbohtml.Element, values: list[str]) -> None:
    before = field.html
    if field.attr("type") in ("checkbox", "radio"):
        field.checked = field.field_value in values
    elif field.matches("select[multiple]"):
        field.field_value = values
    elif values:
        value = values.pop(0).replace("\0", "")
        if value != (field.field_value or ""):
            field.field_value = value
    if field.html != before:
        _reveal(field)


def _reveal(element: turbohtml.Element) -> None:
    for each in element.ancestors:
        if isinstance(each, turbohtml.Element) and each.tag == "details":
            each.attrs["open"] = ""


def _label(form: turbohtml.Element, field: turbohtml.Element) -> str:
    labels = [each for each in form.select("label[for]") if each.attr("for") == field.attr("id")]
    group = field.closest("fieldset")
    labels += group.select("legend") if group else []
    text = labels[0].text if labels else field.attr("aria-label") or field.attr("name") or ""
    return turbohtml.escape(text.strip().removesuffix(" (optional)"))
