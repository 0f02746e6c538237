import re

import pytest
from sqlalchemy import select

from essaymark_store import tables

OPEN_TO_ALL = {"GET /healthz", "GET /readyz"}


def key_for(api, role):
    secret = api.post("/v1/keys", json={"name": role, "role": role}).json()["secret"]
    return {"Authorization": f"Bearer {secret}"}


def statuses(api, headers):
    return {
        f"{method.upper()} {path}": api.request(
            method, re.sub(r"\{.*?\}", "x", path), headers=headers
        ).status_code
        for path, methods in api.get("/openapi.json").json()["paths"].items()
        for method in methods
    }


@pytest.mark.parametrize("authorization", ["", "Bearer emk_wrong", "Basic b3duZXI6"])
def test_every_route_but_the_health_checks_needs_a_key(api, authorization):
    answered = statuses(api, {"Authorization": authorization})
    assert {route for route, status in answered.items() if status != 401} == OPEN_TO_ALL


def test_a_rater_can_reach_only_what_is_given_to_them(api):
    allowed = {r for r, status in statuses(api, key_for(api, "rater")).items() if status != 403}
    assert {route for route in allowed if "/assignments" not in route} == OPEN_TO_ALL | {
        "GET /v1/ratings",
        "POST /v1/administrations/{name}/ratings/correct",
        "POST /v1/administrations/{name}/concerns",
    }


def test_a_client_can_score_but_not_destroy_or_administer(api):
    answered = statuses(api, key_for(api, "client"))
    refused = {route for route, status in answered.items() if status == 403}
    assert refused >= {
        *("GET /v1/keys", "POST /v1/keys", "DELETE /v1/keys/{name}", "POST /v1/models"),
        *("DELETE /v1/essays/{essay_id}", "DELETE /v1/administrations/{name}"),
        "POST /v1/administrations/{name}/rescore",
    }
    assert not refused & {"POST /v1/essays", "GET /v1/administrations/{name}/results"}


def test_a_revoked_key_stops_at_once_and_frees_its_name(api):
    client = key_for(api, "client")
    assert api.post("/v1/keys", json={"name": "client"}).status_code == 409
    assert api.get("/v1/models", headers=client).status_code == 200
    assert api.delete("/v1/keys/client").json()["revoked_at"]
    assert api.get("/v1/models", headers=client).status_code == 401
    assert api.post("/v1/keys", json={"name": "client"}).status_code == 201


def test_the_last_admin_key_cannot_be_revoked(api):
    assert api.delete("/v1/keys/owner").status_code == 409
    key_for(api, "admin")
    assert api.delete("/v1/keys/owner").status_code == 200


def test_secrets_are_not_stored(api, call):
    secret = key_for(api, "client")["Authorization"].split()[1]
    assert secret not in repr(call(lambda c: c.execute(select(tables.keys)).all()))
    assert secret not in api.get("/v1/keys").text
