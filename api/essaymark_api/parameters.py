"""Values that arrive as text, in an address or a form, as typed records."""

import re
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cache
from typing import Annotated, Any, TypeVar

import msgspec
from fastapi import Request
from msgspec import Meta, Struct

from essaymark.errors import InputError
from essaymark.service.protocol import MAX_PAGE, MAX_WAIT_SECONDS
from essaymark_store.review.assignments import MAX_GIVEN_AT_ONCE

Record = TypeVar("Record")
Options = TypeVar("Options", bound=Struct)

Text = Annotated[str, Meta(pattern=r"^[^\x00]*$")]
"""Postgres cannot store a NUL."""
Number = Annotated[int, Meta(ge=0, lt=2**31)]
Ordinal = Annotated[int, Meta(ge=1, lt=2**31)]
Count = Annotated[int, Meta(ge=1, le=MAX_GIVEN_AT_ONCE)]
Limit = Annotated[int, Meta(ge=1, le=MAX_PAGE)]
Cursor = Annotated[
    Annotated[int, Meta(ge=0, lt=2**53)] | None,
    Meta(description="The `next_cursor` of the page before."),
]
Wait = Annotated[
    float,
    Meta(ge=0, le=sys.float_info.max),
    Meta(description=f"Seconds to wait for a final result; at most {MAX_WAIT_SECONDS} are used."),
]
Force = Annotated[bool, Meta(description="Delete even though a welfare concern is open.")]
Subgroups = Annotated[tuple[str, ...], Meta(description="Columns of subgroups.")]

_TRUTH = dict.fromkeys(("true", "t", "yes", "y", "on", "1"), True)
_TRUTH |= dict.fromkeys(("false", "f", "no", "n", "off", "0"), False)
# msgspec reads only JSON's spellings, and programs also send `yes`, `007` and `.5`.
_PARSERS: dict[str, Callable[[str], object]] = {
    "boolean": lambda text: _TRUTH[text.lower()],
    "integer": lambda text: int(text.removesuffix(".0")),
    "number": float,
}
_FAULTS = {
    r"Object missing required field `(?P<name>\w+)`": "needs a value",
    r"Expected `str` of length <= (\d+)": r"takes at most \1 characters",
    r"Expected `\w+` >= ([-\d.]+?)(\.0)? ": r"must be \1 or more",
    r"Expected `\w+` <= ([-\d.]+?)(\.0)? ": r"must be \1 or less",
    r"Expected `int": "must be a whole number",
    r"Expected `float": "must be a number",
    r"Expected `bool": "must be true or false",
    r"": "cannot take that value",
}


class FieldError(InputError):
    """`FieldError("count", "must be 1 or more")` is shown with that field's label before it."""

    def __init__(self, name: str, fault: str) -> None:
        super().__init__(f"“{name}” {fault}.")
        self.option = name


def convert(fields: Mapping[str, Any], kind: type[Record], *, strict: bool = False) -> Record:
    try:
        return msgspec.convert(fields, kind, strict=strict)
    except msgspec.ValidationError as error:
        found, fault = next(
            (m, f) for each, f in _FAULTS.items() if (m := re.match(each, str(error)))
        )
        if name := found.groupdict().get("name") or "".join(re.findall(r"`\$\.(\w+)", str(error))):
            raise FieldError(name, found.expand(fault)) from error
        raise InputError(f"A value cannot be used: {error}.") from error


def parse(texts: Iterable[tuple[str, str]], kind: type[Options]) -> Options:
    """Of a name's several values, a sequence takes all, and any other field the last."""
    schemas, values = _schema(kind)["properties"], dict[str, Any]()
    for name, text in texts:
        if name in schemas and "items" in schemas[name]:
            values.setdefault(name, []).append(_parsed(name, text, schemas[name]["items"]))
        elif name in schemas:
            values[name] = _parsed(name, text, schemas[name])
    return convert(values, kind, strict=True)


def parse_upload(request: Request, fields: list[tuple[str, str]], kind: type[Options]) -> Options:
    """A file's options, which may be in the query or in the other fields of its form."""
    _refuse_others("field", dict(fields), kind.__struct_fields__)
    return parse([*request.query_params.multi_items(), *fields], kind)


def described(path: str, kinds: Iterable[type[Struct]]) -> list[dict[str, Any]]:
    """The OpenAPI parameters of a route that reads these records."""
    in_path = {name: {"type": "string"} for name in re.findall(r"\{(\w+)", path)}
    schemas, required = dict(in_path), set(in_path)
    for record in map(_schema, kinds):
        schemas |= record["properties"]
        required.update(record["required"])
    return [
        {
            "name": name,
            "in": "path" if name in in_path else "query",
            "required": name in required,
            "description": schema.get("description"),
            "schema": schema,
        }
        for name, schema in schemas.items()
    ]


def refuse_unknown(request: Request) -> None:
    """`parse` would ignore a parameter that it does not know, and all but the last of a repeat."""
    given, listed = request.query_params, request.scope["route"].openapi_extra["parameters"]
    known = {each["name"]: each["schema"] for each in listed if each["in"] == "query"}
    _refuse_others("query parameter", given, known)
    for name in given:
        if len(set(given.getlist(name))) > 1 and "items" not in known[name]:
            raise InputError(f"The query gives {name!r} several values; it takes one.")


def _refuse_others(what: str, given: Iterable[str], known: Iterable[str]) -> None:
    if unknown := ", ".join(repr(name) for name in given if name not in known):
        raise InputError(
            f"Unknown {what}: {unknown}. This route takes {', '.join(known) or 'none'}."
        )


@cache
def _schema(kind: type) -> dict[str, Any]:
    return msgspec.json.schema(kind)["$defs"][kind.__name__]


def _parsed(name: str, text: str, schema: dict[str, Any]) -> object:
    """Text that does not parse is left for `convert` to refuse."""
    schema = schema.get("anyOf", [schema])[0]
    if "enum" in schema and text not in schema["enum"]:
        raise FieldError(name, f"must be one of {', '.join(schema['enum'])}")
    with suppress(KeyError, ValueError):
        return _PARSERS[schema["type"]](text)
    return text
