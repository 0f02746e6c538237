"""The commands that run the service."""

import json

import pytest

from essaymark.model import STARTER_MODEL
from tests.practice import EXAMPLES, practice_essays
from tests.real_stack import Stack, User


@pytest.fixture(scope="module")
def idle(tmp_path_factory):
    """A stack without workers, so that essays stay queued."""
    with Stack(tmp_path_factory.mktemp("home"), workers=0) as running:
        yield running


def printed(user, *arguments):
    return json.loads(user.run(*arguments, "--json").stdout)


def test_cancel_retry_and_delete(idle):
    idle.client.submit("waiting", practice_essays(3), model="starter")
    assert "3 queued" in idle.run("status").stdout
    assert printed(idle, "cancel", "waiting")["essays"] == 3
    assert "3 cancelled" in idle.run("status", "waiting", "--wait").stdout
    assert printed(idle, "retry", "waiting", "--no-wait")["essays"] == 3

    assert "--yes" in idle.run("delete", "waiting", code=2).stderr
    assert printed(idle, "delete", "waiting", "--essay=e1", "--yes")["essays"] == 1
    assert printed(idle, "delete", "waiting", "--yes")["essays"] == 2
    assert "waiting" in idle.run("status", "waiting", code=1).stderr


def test_rescore_keeps_the_earlier_run(stack):
    stack.client.score(practice_essays(1)[0], administration="twice")
    assert "1 scored" in stack.run("rescore", "twice").stderr
    history = printed(stack, "results", "twice", "--essay=e0", "--history")
    assert sorted(past["run"] for past in history["results"]) == [1, 2]
    assert printed(stack, "results", "twice", "--run=1")["status"] == "scored"


def test_once_a_model_is_added_a_new_administration_must_name_one(idle, tmp_path):
    idle.run("models", "add", STARTER_MODEL, "--name=rubric")
    listed = {line.split()[0]: line for line in idle.run("models", "list").stdout.splitlines()}
    assert "generic" in listed["rubric"]
    idle.run("models", "get", "rubric", "--out", tmp_path / "new" / "copy")
    assert (tmp_path / "new" / "copy").read_bytes() == STARTER_MODEL.read_bytes()
    assert "rubric" in idle.run("submit", EXAMPLES, "--no-wait", code=1).stderr
    assert printed(idle, "submit", EXAMPLES, "--no-wait", "--model=rubric")["accepted"] == 12


def test_a_key_works_until_it_is_revoked(idle, tmp_path):
    key = idle.run("keys", "add", "portal").stdout.strip()
    portal = User(tmp_path, url=idle.url, api_key=key)
    portal.run("status")
    portal.run("keys", "list", code=1)
    assert key not in idle.run("keys", "list").stdout
    idle.run("keys", "revoke", "portal")
    portal.run("status", code=1)


def test_doctor_passes_a_healthy_stack(stack):
    findings = printed(stack, "doctor")
    assert {"service", "postgres", "schema", "redis", "workers"} <= {f["check"] for f in findings}
    assert all(finding["ok"] for finding in findings)


def test_doctor_finds_that_no_worker_is_running(idle):
    findings = json.loads(idle.run("doctor", "--json", code=4).stdout)
    assert [finding["check"] for finding in findings if not finding["ok"]] == ["workers"]


def test_doctor_installs_and_starts_nothing(tmp_path):
    user = User(tmp_path / "home", cache=tmp_path / "cache")
    assert "not installed yet" in user.run("doctor").stdout
    assert list(tmp_path.iterdir()) == []


def test_two_tenants_use_the_same_names_and_one_is_erased(idle, tmp_path):
    added = idle.run("keys", "add", "office", "--role=admin", "--tenant=north")
    assert "new tenant north" in added.stderr
    north = User(tmp_path, url=idle.url, api_key=added.stdout.strip())
    idle.client.submit("shared", practice_essays(1), model="starter")
    north.run("submit", EXAMPLES, "--administration=shared", "--no-wait")
    assert [(each["name"], each["total"]) for each in printed(north, "status")] == [("shared", 12)]
    assert "Only an admin" in north.run("keys", "list", "--tenant=default", code=1).stderr

    assert "--yes" in north.run("tenants", "set", "north", "--retention-days=1e-9", code=2).stderr
    assert printed(north, "tenants", "set", "north", "--retention-days=30")["retention_days"] == 30
    assert "12 essays" in idle.run("tenants", "delete", "north", code=2).stderr
    assert printed(idle, "tenants", "delete", "north", "--yes")["essays"] == 12
    assert [tenant.name for tenant in idle.client.tenants()] == ["default"]
    assert idle.client.status("shared").total == 1
