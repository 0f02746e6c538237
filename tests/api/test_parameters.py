"""Values in an address, or beside an uploaded file."""

from typing import Literal

import pytest
from msgspec import Struct

from essaymark.errors import InputError
from essaymark_api.parameters import Cursor, Limit, Wait, parse

ESSAYS = "/v1/administrations/a/essays"
FILE = {"file": ("a.csv", b"school,pupil,text\nnorth,7,An essay.\n")}


class Asked(Struct):
    wait: Wait = 0
    limit: Limit = 100
    cursor: Cursor = None
    force: bool = False
    runs: tuple[int, ...] = ()
    name: str | None = None
    format: Literal["csv", "json"] | None = None


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        *(("force", text, True) for text in ("true", "True", "1", "yes", "on")),
        *(("force", text, False) for text in ("false", "0", "NO", "off")),
        *(("limit", text, 7) for text in ("7", "007", "+7", "7.0")),
        ("wait", ".5", 0.5),
        ("runs", "2", (2,)),
        ("name", "null", "null"),
        ("name", "", ""),
    ],
)
def test_the_usual_spellings_of_a_value_are_read(name, text, value):
    assert getattr(parse([(name, text)], Asked), name) == value


@pytest.mark.parametrize(
    ("name", "text", "fault"),
    [
        ("limit", "1001", "must be 1000 or less"),
        ("limit", "1.5", "must be a whole number"),
        ("cursor", "null", "must be a whole number"),
        ("cursor", "9" * 30, "or less"),
        ("runs", "x", "must be a whole number"),
        ("wait", "nan", "must be 0 or more"),
        ("wait", "inf", "must be a number"),
        ("force", "maybe", "must be true or false"),
        ("format", "pdf", "must be one of csv, json"),
    ],
)
def test_a_value_that_cannot_be_used_is_named(name, text, fault):
    with pytest.raises(InputError, match=f"“{name}” .*{fault}"):
        parse([(name, text)], Asked)


def test_an_uploads_options_may_be_in_its_query_or_its_form(api):
    refused = api.post(ESSAYS, files=FILE, data={"ids": "pupil"})
    assert (refused.status_code, "'ids'" in refused.json()["detail"]) == (422, True)
    receipt = api.post(f"{ESSAYS}?id=school", files=FILE, data={"id": "pupil"}).json()
    assert receipt["file"]["id"] == ["school", "pupil"]


def test_the_key_is_checked_before_any_value(api):
    stranger = {"Authorization": "Bearer emk_wrong"}
    assert api.post("/v1/essays?wait=x", content=b"{", headers=stranger).status_code == 401
