"""Requests generated from the OpenAPI document, well formed and not, sent to a real server."""

import os
import socket
import threading

import pytest
import schemathesis
import uvicorn
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance

from essaymark_api import waiting
from essaymark_api.app import create_app
from tests.service import example_texts

EXAMPLES_PER_ROUTE = int(os.environ.get("FUZZ_EXAMPLES", "8"))
EXISTING = {"name": "a", "essay_id": "1"}
CHECKS = [not_a_server_error, response_schema_conformance]


@pytest.fixture
def url(api_settings, monkeypatch):
    monkeypatch.setattr(waiting, "MAX_WAIT_SECONDS", 0.01)
    server = uvicorn.Server(uvicorn.Config(create_app(api_settings), log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        server.should_exit = True
        thread.join()


def fuzz(operation, headers):
    cases = st.one_of([operation.as_strategy(generation_mode=mode) for mode in GenerationMode])

    @settings(
        max_examples=EXAMPLES_PER_ROUTE, suppress_health_check=HealthCheck, phases=[Phase.generate]
    )
    @given(cases, st.booleans())
    def send(case, aim_at_what_exists):
        if aim_at_what_exists and case.path_parameters:
            case.path_parameters.update(
                {k: EXISTING[k] for k in EXISTING if k in case.path_parameters}
            )
        case.call_and_validate(headers=headers, checks=CHECKS)

    send()


def test_no_request_gets_a_server_error_or_an_undocumented_reply(api, url, work):
    api.post(
        "/v1/essays", json={"text": example_texts()[0], "essay_id": "1", "administration": "a"}
    )
    work()
    schema = schemathesis.openapi.from_url(f"{url}/openapi.json")
    operations = [result.ok() for result in schema.get_all_operations()]
    for operation in sorted(operations, key=lambda each: each.method == "delete"):
        fuzz(operation, {"Authorization": api.headers["Authorization"]})
