"""Tenants see nothing of each other. A new route or page needs a line in `CALLS`."""

import re
from datetime import timedelta

import pytest
from sqlalchemy import Text, cast, func, select, update

from essaymark_api import pages
from essaymark_api.pages.rendering import form_token
from essaymark_store import deletion, intake, queue, tables, trainings
from essaymark_store.terms import Terms
from essaymark_worker import sweeper
from tests.service import example_texts, model_file, rows

A = "/v1/administrations/{name}"
E = "/v1/essays/{essay_id}"
PAGE = "/administrations/{name}"

# Every tenant has an administration, a model and a key named `spring`, and a rater named `ann`.
PATH_VALUES = {"name": "spring", "essay_id": "e1", "rater": "ann", "format": "csv", "number": 1}
KEY_NAMES = {"admin": "head", "client": "spring", "rater": "ann"}
ESSAY_FILE = {"file": ("more.csv", b"essay_id,text\ne8,Another essay.\n")}
RATING_FILE = {"file": ("marks.csv", b"essay_id,rater,score\ne2,cy,3\n")}
SURE = {"data": {"confirmed": True}}
TRAINING = {"method": "calibrate", "administrations": "spring"}

# Requests that succeed, in this order, for the admin of a tenant that `School.fill` has filled.
# Each is httpx's arguments, and `path` for any value that PATH_VALUES lacks.
CALLS = {
    "GET /healthz": [{}],
    "GET /readyz": [{}],
    "GET /metrics": [{}],
    "GET /v1/tenants": [{}],
    "GET /v1/keys": [{}],
    "GET /v1/measures": [{}],
    "GET /v1/models": [{}],
    "GET /v1/models/{name}/file": [{}],
    "GET /v1/administrations": [{}],
    f"GET {A}": [{}],
    f"GET {A}/results": [{"params": {"format": f, "run": 1}} for f in ("json", "csv", "jsonl")],
    f"POST {A}/results/lookup": [{"json": {"essay_ids": ["e1", "e2"]}, "params": {"wait": 1}}],
    f"GET {A}/results/columns": [{}],
    "GET /v1/events": [{}],
    "GET /v1/webhooks": [{}],
    **{f"GET /{page}": [{}] for page in ("webhooks", "keys", "retention", "tenants", "join")},
    "GET /models": [{}],
    "GET /models/{name}": [{}],
    "GET /models/{name}/file": [{}],
    "GET /train": [{}, {"params": {"administration": "spring"}}],
    "GET /trainings/{job_id}": [{}],
    **{f"GET {PAGE}/{tab}": [{}] for tab in ("prompts", "runs", "manage")},
    f"GET {PAGE}/runs/{{number}}.{{format}}": [{}],
    f"GET {A}/near-duplicates": [{}],
    f"GET {A}/far-from-cohort": [{}],
    f"GET {A}/receipts": [{}],
    f"GET {A}/rejected": [{}, {"params": {"receipt": 1}}],
    f"GET {A}/ratings": [{}, {"params": {"format": "csv"}}],
    f"GET {A}/evaluation": [{"params": {"by": "group"}}, {"params": {"format": "html"}}],
    f"GET {A}/policy": [{}],
    f"GET {A}/rated-essays": [{}],
    f"GET {A}/prompts": [{}],
    f"GET {A}/review-queue": [{"params": {"format": f, "text": True}} for f in ("json", "csv")],
    "GET /v1/assignments": [{}, {"params": {"administration": "spring"}}],
    f"GET {E}": [{}, {"params": {"administration": "spring"}}],
    f"GET {E}/history": [{}],
    "GET /assets/{name}": [{"path": {"name": "style.css"}}],
    "GET /": [{}],
    "GET /sign-in": [{}],
    "GET /submit": [{}],
    "GET /submit/uploads/{upload_id}": [{}],
    f"GET {PAGE}/add": [{}],
    "GET /review": [{}],
    "GET /administrations": [{}],
    f"GET {PAGE}": [{}, {"params": {"search": "e"}}],
    f"GET {PAGE}/results.{{format}}": [{}],
    f"GET {PAGE}/queue": [{}],
    f"GET {PAGE}/receipts": [{}],
    f"GET {PAGE}/queue.csv": [{}, {"params": {"blind": True}}],
    f"GET {PAGE}/evaluation": [{}, {"params": {"download": True}}],
    f"GET {PAGE}/essays/{{essay_id}}": [{}, {"params": {"download": True}}],
    f"GET {PAGE}/raters": [{}],
    f"GET {PAGE}/ratings.csv": [{}],
    f"GET {PAGE}/rate/{{essay_id}}": [{"path": {"essay_id": "e3"}}],
    "GET /v1/ratings": [{}],
    **{
        f"GET {A}/{part}": [{}]
        for part in ("ratings/uploads", "assignments", "concerns", "history")
    },
    # Ratings and review.
    f"POST {A}/assignments": [{"json": {"rater": "ann", "essay_ids": ["e2"]}}],
    f"POST {A}/assignments/next": [{}],
    f"POST {PAGE}/next": [{}],
    f"POST {PAGE}/give": [{"data": {"rater": "ann", "count": 1}}],
    f"POST {PAGE}/give-named": [{"data": {"rater": "ann", "essay_ids": "e2"}}],
    f"POST {A}/assignments/skip": [{"json": {"essay_id": "e3"}}],
    f"POST {PAGE}/rate/{{essay_id}}": [{"data": {"score": 3}, "path": {"essay_id": "e3"}}],
    f"POST {A}/ratings/correct": [{"json": {"essay_id": "e3", "score": 2}}],
    f"POST {A}/concerns": [{"json": {"essay_id": "e3"}}],
    f"POST {A}/concerns/close": [{"json": {"essay_id": "e3", "note": "Referred."}}],
    "POST /v1/assignments/stop": [{}],
    "POST /review/stop": [{}],
    f"DELETE {A}/assignments/{{rater}}": [{}],
    f"POST {PAGE}/take-back": [{"data": {"rater": "ann"}}],
    f"POST {A}/ratings": [{"json": {"ratings": [{"essay_id": "e1", "rater": "bo", "score": 2}]}}],
    f"POST {PAGE}/ratings": [{"files": RATING_FILE}],
    f"POST {E}/ratings": [{"json": {"score": 4, "rater": "di"}}],
    f"POST {A}/ratings/void": [{"json": {"essay_id": "e1", "rater": "di", "reason": "Slip."}}],
    f"POST {A}/ratings/uploads/{{number}}/void": [{"json": {"reason": "Slip."}}],
    f"POST {PAGE}/void-upload": [{"data": {"upload": 2, "reason": "Slip.", "confirmed": True}}],
    f"POST {E}/override": [{"json": {"score": 1, "reason": "Appeal."}}],
    f"POST {PAGE}/essays/{{essay_id}}": [{"data": {"do": "raise", "revision": 1}}],
    f"PUT {A}/policy": [{"json": {"review_share": 0.5}}],
    f"POST {PAGE}/policy": [{"data": {"kind": "machine", "review_percent": 9, "seed": 1}}],
    # Sending and scoring.
    "POST /v1/models": [{"params": {"name": "spring", "replace": True}, "content": model_file()}],
    f"POST {A}/essays": [
        {"json": {"essays": [{"essay_id": "e1", "text": "Changed."}]}, "params": {"replace": True}},
        {"files": ESSAY_FILE},
    ],
    "POST /v1/essays": [{"json": {"essay_id": "e9", "text": "One.", "model": "starter"}}],
    "POST /submit/file": [{"files": ESSAY_FILE}],
    f"POST {PAGE}/add": [{"files": ESSAY_FILE}],
    "POST /submit/uploads/{upload_id}": [{"data": {"administration": "spring", "do": "score"}}],
    "POST /submit/essay": [{"data": {"text": "Pasted.", "model": "spring"}}],
    f"POST {A}/cancel": [{}],
    f"POST {E}/retry": [{}],
    f"POST {A}/retry": [{}],
    f"POST {PAGE}/cancel": [{"data": {"confirmed": "true"}}],
    f"POST {PAGE}/retry": [{}],
    f"POST {A}/rescore": [{"json": {"model": "spring"}}],
    f"GET {A}/comparison": [{}, {"params": {"format": "csv"}}],
    f"GET {PAGE}/moved.{{format}}": [{}],
    f"POST {PAGE}/rescore": [SURE],
    f"POST {PAGE}/prompts": [{"data": {"prompt.new.id": "more"}}],
    f"POST {PAGE}/release": [SURE | {"path": {"name": "third"}}],
    "POST /models": [{"files": {"file": ("more.model", model_file())}}],
    "POST /train": [{"data": TRAINING | {"name": "more trained"}}],
    "POST /trainings/{job_id}/cancel": [SURE],
    f"POST {A}/release": [{"json": {"force": True}, "path": {"name": "second"}}],
    # Administering and deleting.
    "POST /v1/webhooks": [{"json": {"url": "https://sis.example/"}}],
    "POST /v1/webhooks/{webhook_id}/retry": [{}],
    "POST /webhooks/{webhook_id}/retry": [{}],
    "POST /v1/keys": [{"json": {"name": "new"}}],
    "POST /webhooks": [{"data": {"url": "https://sis.example/2", "events": "essay.finished"}}],
    "POST /webhooks/{webhook_id}/remove": [{}],
    "DELETE /v1/webhooks/{webhook_id}": [{}],
    "POST /keys": [{"data": {"name": "newer", "role": "client"}}],
    "POST /keys/link": [{"data": {"name": "ann", "again": True}}],
    "POST /keys/revoke": [{"data": {"name": "newer", "confirmed": True}}],
    "POST /retention": [{"data": {"days": 40, "confirmed": True}}],
    "DELETE /v1/keys/{name}": [{}],
    "PUT /v1/tenants/{tenant}": [{"json": {"retention_days": 30}}],
    f"DELETE {E}": [{"params": {"force": True}}],
    f"POST {PAGE}/essays/{{essay_id}}/delete": [SURE | {"path": {"essay_id": "e3"}}],
    f"POST {PAGE}/delete": [SURE | {"path": {"name": "third"}}],
    f"DELETE {A}": [{"params": {"force": True}}],
    "POST /sign-out": [{}],
}
# These have tests of their own, below and in tests/pages.
NOT_FOR_A_TENANTS_KEY = {
    "DELETE /v1/tenants/{tenant}",
    "POST /tenants/erase",
    "POST /sign-in",
    "POST /join",
}
MAKES_WHAT_IT_NAMES = {f"POST {A}/essays"}
NAMES_NOTHING_OWNED = {"GET /assets/{name}", "PUT /v1/tenants/{tenant}"}
SUMS_UP_ALL_TENANTS = {"GET /metrics", "GET /v1/tenants", "GET /tenants"}
SETTINGS = re.compile(r"\w+ /(keys|webhooks|retention)")

VARYING = re.compile(r'\b[0-9a-f]{32,}\b|"created_at":"[^"]*"|^# .*|^(process|\w+_http)_.*', re.M)


class School:
    """A tenant. All that is its own, but for the names above, carries its mark."""

    latest_webhook_id, latest_job_id, latest_upload_id = 0, 0, "none"

    def __init__(self, api, name):
        self.api, self.name, self.mark = api, name, f"of{name}only"
        self.webhook_id = School.latest_webhook_id  # Another's, until it has its own.
        self.upload_id = School.latest_upload_id
        self.job_id = School.latest_job_id
        self.keys = {role: self.add_key(who, role) for role, who in KEY_NAMES.items()}

    def add_key(self, name, role):
        wanted = {"name": name, "role": role, "tenant": self.name}
        return self.api.post("/v1/keys", json=wanted).raise_for_status().json()["secret"]

    def send(self, route, role="admin", path=None, **request):
        method, template = route.split()
        secret, own = self.keys[role], {"tenant": self.name, "webhook_id": self.webhook_id}
        own["upload_id"] = self.upload_id
        own["job_id"] = self.job_id
        if method == "POST" and not template.startswith("/v1"):
            request["data"] = {**request.get("data", {}), "token": form_token(secret)}
        return self.api.request(
            method,
            template.format(**{**PATH_VALUES, **own, **(path or {})}),
            headers={"Authorization": f"Bearer {secret}"},
            follow_redirects=False,
            **request,
        )

    def do(self, route, **request):
        reply = self.send(route, **request)
        assert reply.status_code < 400, (route, reply.text)
        return reply

    def fill(self, work):
        mark, text = self.mark, example_texts()[0]
        self.add_key(mark, "rater")
        webhook = self.do("POST /v1/webhooks", json={"url": f"https://sis.example/{mark}"}).json()
        School.latest_webhook_id = self.webhook_id = webhook["id"]
        for name in ("spring", mark):
            self.do("POST /v1/models", params={"name": name}, content=model_file(mark))
        essays = [
            {"essay_id": name, "text": f"{text} {mark}.", "prompt_id": mark, "group": mark}
            for name in ("e1", "e2", "e3", mark, "gone")
        ]
        body = {"essays": essays, "prompts": [{"prompt_id": mark, "text": mark}], "model": "spring"}
        self.do(f"POST {A}/essays", json=body)
        self.do(f"POST {A}/essays", json={**body, "essays": essays[3:4]}, path={"name": mark})
        work()
        self.do(f"POST {A}/essays", json={**body, "essays": []}, path={"name": "second"})
        self.do(f"POST {A}/essays", json={**body, "essays": []}, path={"name": "third"})
        job = self.do("POST /train", data=TRAINING | {"name": f"{mark} trained"}).headers[
            "location"
        ]
        School.latest_job_id = self.job_id = int(job.rpartition("/")[2])
        self.do(f"DELETE {E}", path={"essay_id": "gone"})
        self.do(f"PUT {A}/policy", json={"review_share": 1, "self_serve": True})
        self.do(f"POST {E}/ratings", json={"score": 3, "rater": mark})
        self.do(f"POST {E}/override", json={"score": 5, "reason": mark})
        for rater, essay_id in (("ann", "e3"), ("head", "e3"), ("head", mark)):
            self.do(f"POST {A}/assignments", json={"rater": rater, "essay_ids": [essay_id]})
        self.do(f"POST {A}/concerns", json={"essay_id": "e2", "note": mark})
        self.do(f"POST {A}/ratings/void", json={"essay_id": "e1", "rater": mark, "reason": mark})
        self.do(f"POST {E}/ratings", json={"score": 2, "rater": mark})
        file = {"file": (f"{mark}.csv", f"essay_id,text\ne7,{mark}\n".encode())}
        held = self.do(f"POST {PAGE}/add", files=file).headers["location"]
        School.latest_upload_id = self.upload_id = held.rpartition("/")[2]
        self.do(f"GET {A}")  # This groups the near-duplicates.
        self.do("GET /v1/events")  # This queues the deliveries.
        return self

    def walk(self, role, method=""):
        for route, requests in CALLS.items():
            if route.startswith(method):
                yield from ((route, self.send(route, role, **request)) for request in requests)

    def all_that_it_reads(self):
        return [
            (role, route, reply.status_code, VARYING.sub("", reply.text).split())
            for role in self.keys
            for route, reply in self.walk(role, "GET")
            if (self.name, role) != ("default", "admin") or route not in SUMS_UP_ALL_TENANTS
        ]


@pytest.fixture(autouse=True)
def public_receiver(hosts):
    hosts["sis.example"] = ["11.0.0.1"]  # It is only registered: nothing is delivered here.


@pytest.fixture(autouse=True)
def training_needs_no_ratings(monkeypatch):
    monkeypatch.setattr(trainings, "FEWEST_TO_CALIBRATE", 0)  # No job is run here.


def tenant_id(call, name):
    return call(lambda c: c.scalar(select(tables.tenants.c.id).filter_by(name=name)))


def every_row(connection):
    return {
        name: sorted(connection.scalars(select(func.md5(cast(table.table_valued(), Text)))))
        for name, table in tables.metadata.tables.items()
        if not name.startswith(("pair", "extraction"))
    }


def test_every_route_and_page_is_walked(api):
    described = api.get("/openapi.json").json()["paths"]
    routes = {f"{method.upper()} {path}" for path in described for method in described[path]}
    for router in pages.ROUTERS:
        routes |= {f"{m} {page.path_format}" for page in router.routes for m in page.methods}
    assert routes == CALLS.keys() | NOT_FOR_A_TENANTS_KEY


def test_what_a_key_reads_is_the_same_whatever_other_tenants_hold(api, work):
    readers = [School(api, "south"), School(api, "default")]
    before = [school.all_that_it_reads() for school in readers]
    north = School(api, "north").fill(work)
    north.do("POST /v1/essays", json={"text": "Still waiting.", "model": "starter"})
    for school, read in zip(readers, before, strict=True):
        assert school.all_that_it_reads() == read


@pytest.mark.parametrize("neighbour", ["default", "north"])
def test_no_request_shows_or_changes_what_another_tenant_holds(api, call, work, neighbour):
    other = School(api, neighbour).fill(work)
    untouched = call(every_row)

    # With nothing of its own under those names.
    south = School(api, "south")
    for route, requests in CALLS.items():
        if "{" in route and route not in MAKES_WHAT_IT_NAMES | NAMES_NOTHING_OWNED:
            path = {"name": other.mark} if "/keys/" in route else {}
            for role in south.keys:
                reply = south.send(route, role, **{"path": path, **requests[0]})
                assert reply.status_code in (403, 404), (route, role, reply.text)

    # With the same names in use. The rater and the client go first, as the admin deletes it all.
    south.fill(work)
    replies = [*south.walk("rater"), *south.walk("client", "GET")]
    for route, reply in south.walk("admin"):
        assert reply.status_code < 400, (route, reply.text)
        replies.append((route, reply))
    for route, reply in replies:
        assert other.mark not in reply.text + str(reply.headers), route
    assert sum(south.mark in reply.text for _, reply in replies) > 30

    work()
    assert api.delete("/v1/tenants/south").json()["essays"] == 3
    assert call(every_row) == untouched
    assert south.send("GET /v1/models").status_code == 401


def test_only_an_admin_of_default_may_name_another_tenant(api):
    School(api, "north")
    south = School(api, "south")
    naming = [("POST /v1/keys", lambda name: {"json": {"name": "k", "tenant": name}})]
    webhook = {"url": "https://sis.example/"}
    naming.append(("POST /v1/webhooks", lambda name: {"json": {**webhook, "tenant": name}}))
    for path, methods in api.get("/openapi.json").json()["paths"].items():
        for method, operation in methods.items():
            route = f"{method.upper()} {path}"
            usual = CALLS.get(route, [{}])[0]
            for parameter in operation.get("parameters", ()):
                if parameter["name"] == "tenant":
                    place = {"path": "path", "query": "params"}[parameter["in"]]
                    naming.append((route, lambda n, u=usual, p=place: {**u, p: {"tenant": n}}))
    assert len(naming) >= 6
    for route, request in naming:
        replies = [south.send(route, **request(name)) for name in ("north", "default", "absent")]
        assert len({(r.status_code, r.json()["detail"]) for r in replies}) == 1, route
        assert replies[0].status_code == 403, route
    assert south.send("DELETE /v1/tenants/{tenant}").status_code == 403
    for route in ("POST /tenants/erase", *filter(SETTINGS.match, CALLS)):
        request = CALLS.get(route, [SURE])[0]
        request = {"data": request.get("data", {}) | SURE["data"]} if "POST" in route else {}
        assert south.send(route, params={"tenant": "north"}, **request).status_code == 403, route
    names = [each["name"] for each in api.get("/v1/tenants").json()["tenants"]]
    assert names == ["default", "north", "south"]


def test_the_installation_is_run_from_default(api):
    north = School(api, "north")
    assert [key["name"] for key in api.get("/v1/keys").json()["keys"]] == ["owner"]
    theirs = api.get("/v1/keys?tenant=north").json()["keys"]
    assert {key["tenant"] for key in theirs} == {"north"}
    assert north.send("DELETE /v1/keys/{name}", path={"name": "head"}).status_code == 409
    assert api.delete("/v1/keys/head?tenant=north").status_code == 200
    assert api.delete("/v1/tenants/default").status_code == 409
    for slip, status in (("North", 409), ("north ", 409), ("", 422), ("a\nb", 422)):
        assert api.post("/v1/keys", json={"name": "k", "tenant": slip}).status_code == status
    assert api.post("/v1/keys", json={"name": "", "tenant": "west"}).status_code == 422
    assert api.get("/v1/keys?tenant=west").status_code == 404


def test_a_tenants_models_and_deletions_bind_no_other(api, work):
    School(api, "north").fill(work)
    south = School(api, "south")
    essay = {"essay_id": "gone", "text": "Mine.", "administration": "spring"}
    south.do("POST /v1/essays", json=essay)
    refusal = south.send("POST /v1/essays", json={"text": "Mine.", "model": "spring"})
    assert "the models are 'starter'" in refusal.json()["detail"]


def test_erasing_a_tenant_keeps_a_model_that_another_has_too(api):
    schools = [School(api, name) for name in ("north", "south")]
    for school in schools:
        school.do("POST /v1/models", params={"name": "spring"}, content=model_file())
    api.delete("/v1/tenants/north").raise_for_status()
    assert schools[1].do("GET /v1/models/{name}/file").content == model_file()


def test_tenants_take_equal_turns_however_many_administrations_they_have(api, call):
    ids = {}
    for name, administrations, essays in (("many", 8, 1), ("one", 1, 8)):
        School(api, name)
        ids[name] = tenant_id(call, name)
        for number in range(administrations):
            call(intake.submit, ids[name], f"a{number}", rows(essays), Terms())
    served = []
    while run := call(queue.next_run):
        call(queue.claim, run, f"lease {len(served)}", seconds=60, most=1, most_bytes=99)
        served.append(run.tenant_id)
    assert served[:2] * 8 == served
    assert set(served[:2]) == set(ids.values())


def test_a_tenants_long_deletion_keeps_no_other_from_its_turn(api, call, engine, work):
    for name in ("busy", "other"):
        School(api, name).do(f"POST {A}/essays", files=ESSAY_FILE)
    call(queue.pass_turn, call.run("spring", tenant_id(call, "other")))
    with engine.begin() as deleting:
        deletion.delete_administration(deleting, call.run("spring", tenant_id(call, "busy")))
        assert call(queue.next_run).tenant_id == tenant_id(call, "other")
        assert work.turn() == {"tenant": "other", "administration": "spring", "essays": 1}


def test_a_tenant_may_be_named_in_the_query_or_the_body(api):
    for path, body in (("keys", {"name": "k"}), ("webhooks", {"url": "https://sis.example/"})):
        asked = f"/v1/{path}?tenant=north"
        assert api.post(asked, json={**body, "tenant": "south"}).status_code == 422
        assert api.post(asked, json=body).json()["tenant"] == "north"


def test_each_tenant_keeps_essays_for_its_own_time(api, call, engine):
    schools = {name: School(api, name) for name in ("brief", "long", "usual")}
    for name, days in (("brief", 10), ("long", 100), ("usual", None)):
        schools[name].do(f"POST {A}/essays", files=ESSAY_FILE)
        schools[name].do("PUT /v1/tenants/{tenant}", json={"retention_days": days})
    long_ago = func.now() - timedelta(days=40)
    call(lambda c: c.execute(update(tables.essays).values(submitted_at=long_ago)))
    call(lambda c: c.execute(update(tables.administrations).values(created_at=long_ago)))

    def holders():
        return {each["name"] for each in api.get("/v1/tenants").json()["tenants"] if each["essays"]}

    assert (sweeper.delete_expired(engine, None), holders()) == (1, {"long", "usual"})
    assert (sweeper.delete_expired(engine, 30), holders()) == (1, {"long"})


@pytest.mark.parametrize(
    ("query", "said"),
    [("since=2027-01-01", "'since'"), ("limit=1&limit=2", "several"), ("tenant=x", "'tenant'")],
)
def test_a_query_parameter_that_would_be_ignored_is_refused(api, query, said):
    refusal = api.get(f"/v1/administrations?{query}")
    assert (refusal.status_code, said in refusal.json()["detail"]) == (422, True)
