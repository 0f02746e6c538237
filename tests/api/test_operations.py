import io
import json
import logging
import re
import socket
import subprocess
import sys

import pytest
import structlog
from fastapi.testclient import TestClient
from msgspec.structs import replace
from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import text

from essaymark.system import logs
from essaymark_api.app import create_app
from essaymark_store import intake

SECRET_TEXT = "My xylophone is a private matter."

DISK_FULL_ON_RESULTS = """
CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS
$$ BEGIN RAISE disk_full; END $$;
CREATE TRIGGER no_room BEFORE INSERT ON results EXECUTE FUNCTION no_room();
"""


@pytest.fixture
def logged():
    """The JSON lines written so far."""
    root = logging.getLogger()
    handlers, level = root.handlers[:], root.level
    logs.configure()
    root.handlers[0].setStream(stream := io.StringIO())
    yield lambda: [json.loads(line) for line in stream.getvalue().splitlines()]
    root.handlers, root.level = handlers, level
    logging.captureWarnings(False)
    structlog.reset_defaults()


def test_a_request_is_logged_with_the_essays_number_and_without_its_id_or_text(logged, api, work):
    essay = {"text": SECRET_TEXT, "essay_id": "Quillfeather"}
    sent = api.post("/v1/essays", json=essay, headers={"X-Request-ID": "mine-1"})
    work()
    assert sent.headers["X-Request-ID"] == "mine-1"
    lines = {line["event"]: line for line in logged()}
    assert lines["request"].items() >= {"request_id": "mine-1", "key": "owner"}.items()
    assert lines["batch scored"]["essays"] == [lines["request"]["essay"]]

    routes = api.get("/openapi.json").json()["paths"]
    for path, methods in sorted(routes.items(), reverse=True):
        for method in methods if "{essay_id}" in path else ():
            api.request(method, path.replace("{essay_id}", "Quillfeather"))
    ours = str([line for line in logged() if not line.get("logger", "").startswith("httpx")])
    assert "'method': 'DELETE'" in ours
    assert "xylophone" not in ours
    assert "Quillfeather" not in ours


def test_a_bug_is_a_problem_document_that_quotes_no_essay(logged, api, monkeypatch):
    monkeypatch.setattr(intake, "rejection_reason", lambda essay: {}[essay.text])
    reply = api.post("/v1/essays", json={"text": SECRET_TEXT})
    assert reply.status_code == 500
    (failure,) = (line for line in logged() if line["level"] == "error")
    assert failure["request_id"] == reply.json()["request_id"]
    assert failure["exception"] == "builtins.KeyError"
    assert "xylophone" not in str(logged()) + reply.text


@pytest.fixture
def disk_full(call):
    call(lambda connection: connection.execute(text(DISK_FULL_ON_RESULTS)))
    yield
    call(lambda connection: connection.execute(text("DROP FUNCTION no_room CASCADE")))


def test_a_full_database_says_to_retry_and_stores_nothing(api, call, disk_full):
    refusal = api.post("/v1/administrations/a/essays", json={"essays": [{"text": "Text."}]})
    assert (refusal.status_code, refusal.headers["Retry-After"]) == (503, "2")
    assert call(lambda connection: connection.scalar(text("SELECT count(*) FROM essays"))) == 0


@pytest.mark.parametrize("suffix", ["", "_absent"], ids=["unmigrated", "missing"])
def test_without_a_database_the_api_is_alive_but_not_ready(
    api_settings, empty_database_url, suffix
):
    settings = replace(api_settings, database_url=empty_database_url + suffix)
    with TestClient(create_app(settings), headers={"Authorization": "Bearer any"}) as api:
        assert api.get("/healthz").status_code == 200
        for refusal in (api.get("/readyz"), api.post("/v1/essays", json={"text": "Text."})):
            assert (refusal.status_code, refusal.headers["Retry-After"]) == (503, "2")


def test_essays_are_accepted_while_redis_is_down(api, api_settings):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        settings = replace(api_settings, redis_url=f"redis://127.0.0.1:{deaf.getsockname()[1]}")
        with TestClient(create_app(settings), headers=api.headers) as cut_off:
            assert cut_off.post("/v1/essays", json={"text": "Text."}).status_code == 202
            assert cut_off.get("/readyz").json()["redis"] == "down"


def test_metrics_show_the_queue(api):
    api.post("/v1/administrations/a/essays", json={"essays": [{"text": "A."}, {"text": "B."}]})
    families = text_string_to_metric_families(api.get("/metrics").text)
    samples = {sample.name: sample for family in families for sample in family.samples}
    assert samples["essaymark_queue_depth"].value == 2
    assert samples["essaymark_oldest_waiting_seconds"].value > 0
    requests = samples["essaymark_http_request_seconds_count"]
    assert requests.labels["route"] == "/v1/administrations/{name}/essays"


def test_the_documentation_loads_nothing_from_other_sites(api):
    page = api.get("/docs").text
    assert "http" not in page
    addresses = re.findall(r"""(?:href=|src=|url: )["'](/.*?)["']""", page)
    assert [api.get(each).status_code for each in addresses] == [200] * 4


def test_the_api_never_loads_the_language_model():
    check = "import sys, essaymark_api.app; assert not {'spacy', 'onnxruntime'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)
