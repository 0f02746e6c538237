import re

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import func, update

from essaymark_api import pages
from essaymark_store import keys
from essaymark_store.review.ledger import Ledger
from essaymark_store.tables import sessions
from essaymark_store.tenants import DEFAULT
from tests.review.programme import Programme, outcome, token_on

ROUTES = [
    (method, re.sub(r"\{.*?\}", "spring", re.sub(r"\{(webhook|job)_id\}", "1", path)))
    for router in pages.ROUTERS
    for route in router.routes
    for method in route.methods
    for path in [route.path.replace("{format}", "csv")]
    if not path.startswith(("/assets", "/sign-in", "/join"))
]


@pytest.fixture
def visitor(api):
    Programme(api, None).submit(["spring"])
    return TestClient(api.app, follow_redirects=False)


@pytest.fixture
def signed_in(visitor, call):
    def as_role(role, **fields):
        form = {
            "key": call(keys.create, DEFAULT, role, role),
            "token": token_on(visitor.get("/sign-in")),
        }
        return visitor.post("/sign-in", data=form | fields)

    return as_role


def test_every_page_asks_a_stranger_to_sign_in(visitor):
    for method, path in ROUTES:
        page = visitor.request(method, path)
        assert (page.status_code, "API key" in page.text) == (401, True), path


def test_every_form_needs_its_sessions_token(visitor, signed_in):
    before = token_on(visitor.get("/sign-in"))
    signed_in("admin")
    for path in (path for method, path in ROUTES if method == "POST"):
        files = (
            {"file": b"essay_id,text\n1,Hi\n"}
            if path.endswith(("file", "ratings", "add"))
            else None
        )
        for form in ({}, {"token": before}, {"token": "é"}):
            sent = visitor.post(path, params={"tenant": "default"}, data=form, files=files)
            assert sent.status_code == 403, path


def test_a_form_from_another_port_or_site_is_refused_whatever_its_token(visitor, signed_in):
    assert signed_in("client", token="guessed").status_code == 403
    signed_in("admin")
    form = {"token": token_on(visitor.get("/submit"))}
    for source, code in (("cross-site", 403), ("same-site", 403), ("same-origin", 303)):
        sent = visitor.post("/sign-out", data=form, headers={"Sec-Fetch-Site": source})
        assert sent.status_code == code


def test_a_rater_reaches_no_page_that_shows_a_machine_score(visitor, signed_in):
    signed_in("rater")
    allowed = {p for m, p in ROUTES if m == "GET" and visitor.get(p).status_code != 403}
    assert allowed == {"/", "/review"}


@pytest.mark.parametrize("ending", ["signed out", "revoked", "expired"])
def test_a_copied_cookie_is_useless_once_the_session_has_ended(visitor, signed_in, call, ending):
    cookie = signed_in("client").headers["set-cookie"]
    assert "HttpOnly" in cookie
    if ending == "signed out":
        visitor.post("/sign-out", data={"token": token_on(visitor.get("/submit"))})
    elif ending == "revoked":
        call(keys.revoke, DEFAULT, "client")
    else:
        call(lambda connection: connection.execute(update(sessions).values(expires_at=func.now())))
    assert visitor.get("/submit", headers={"Cookie": cookie.partition(";")[0]}).status_code == 401


@pytest.mark.parametrize("elsewhere", ["//example.org", "/\\example.org", "https://example.org"])
def test_signing_in_never_leads_to_another_site(signed_in, elsewhere):
    assert signed_in("client", next=elsewhere).headers["location"] == "/"


def test_mistakes_are_shown_as_pages_with_their_cause(api, call):
    Programme(api, call).score({"a": outcome()})
    token = token_on(api.get("/submit"))
    upload = api.post("/submit/file", data={"token": token}, files={"file": b"a,b\n1,2\n"})
    for page, code, cause in (
        (upload, 200, "Its columns are"),
        (api.get("/administrations/autumn"), 404, "no administration named"),
        (api.get("/administrations/spring?sort=1;drop"), 422, "sort"),
        (api.get("/administrations/spring/essays/a?result=5"), 404, "no such result"),
    ):
        assert (page.status_code, cause in page.text) == (code, True)
        assert "default-src 'none'" in page.headers["content-security-policy"]


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr("essaymark_api.resources.LOCK_TIMEOUT", "500ms")


def test_a_save_that_finds_the_administration_busy_keeps_its_score(
    impatient, visitor, signed_in, call
):
    signed_in("admin")
    address = "/administrations/spring/rate/spring"
    form = {"token": token_on(visitor.get(address)), "revision": 1, "scale": "1 to 6", "score": 2}

    def save_during_a_long_upload(connection):
        Ledger.current(connection, call.run("spring"))
        return visitor.post(address, data=form)

    page = call(save_during_a_long_upload)
    assert (page.status_code, "is busy" in page.text) == (503, True)
    assert 'name="score" value="2"' in page.text
    assert "Send it again" in page.text
    assert "outcome=added" in visitor.post(address, data=form).headers["location"]
