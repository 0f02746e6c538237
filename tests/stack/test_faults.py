"""Whatever dies, an accepted essay gets the one result that an undisturbed run gives it."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from urllib.parse import urlsplit

import httpx
import psycopg
import pytest

from tests.faults import FAULTS, RECOVERY_SECONDS, comparable_results, finished, kill
from tests.practice import practice_essays, write_essays
from tests.real_stack import Stack, alive, until

ESSAYS = practice_essays(300)


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("home"), lease_seconds=6) as running:
        yield running


@pytest.fixture(scope="module")
def undisturbed(stack):
    stack.client.submit("undisturbed", ESSAYS)
    assert stack.client.wait("undisturbed").counts["scored"] == len(ESSAYS)
    return comparable_results(stack, "undisturbed")


@contextmanager
def down(stack, name):
    """The server is killed, and the supervisor is kept from restarting it."""
    supervisor, server = stack.processes()[0], stack.child(name)
    supervisor.suspend()
    try:
        server.kill()
        yield
    finally:
        supervisor.resume()
        until(lambda: stack.service["pids"][name] != server.pid)


def post(stack, administration, essays):
    return httpx.post(
        f"{stack.url}/v1/administrations/{administration}/essays",
        headers={"Authorization": f"Bearer {stack.api_key}"},
        json={"essays": [{"essay_id": essay.essay_id, "text": essay.text} for essay in essays]},
        timeout=RECOVERY_SECONDS,
    )


def assert_finishes_as(expected, stack, administration):
    stack.client.wait(administration, timeout=RECOVERY_SECONDS)
    assert comparable_results(stack, administration) == expected


@pytest.mark.parametrize("fault", FAULTS)
def test_scoring_resumes_unaided(stack, undisturbed, fault):
    name = fault.replace(" ", "-")
    stack.client.submit(name, ESSAYS)
    assert until(lambda: finished(stack, name)) < len(ESSAYS)
    FAULTS[fault](stack)
    assert_finishes_as(undisturbed, stack, name)


def test_a_crash_between_commit_and_publish_loses_nothing(stack, undisturbed):
    committed = "SELECT 1 FROM administrations WHERE name = 'unpublished'"
    with psycopg.connect(stack.database_url, autocommit=True) as database:
        stack.child("redis").suspend()  # so that the API cannot finish publishing
        with ThreadPoolExecutor() as background:
            background.submit(post, stack, "unpublished", ESSAYS[:5])
            until(lambda: database.execute(committed).fetchone())
            kill(stack, "api")
            kill(stack, "redis")
    assert_finishes_as(undisturbed[:5], stack, "unpublished")


def test_essays_are_accepted_while_redis_is_down(stack, undisturbed):
    with down(stack, "redis"):
        assert post(stack, "no-redis", ESSAYS[:5]).status_code == 202
    assert_finishes_as(undisturbed[:5], stack, "no-redis")


def test_with_postgres_down_the_reply_is_503_and_nothing_is_stored(stack, undisturbed):
    with down(stack, "postgres"):
        until(lambda: httpx.get(f"{stack.url}/readyz", timeout=30).status_code == 503)
        reply = post(stack, "no-postgres", ESSAYS[:5])
    assert reply.status_code == 503
    assert int(reply.headers["Retry-After"]) > 0
    assert stack.client.submit("no-postgres", ESSAYS[:5]).accepted == 5
    assert_finishes_as(undisturbed[:5], stack, "no-postgres")


def test_with_postgres_frozen_every_reply_is_503_and_none_hangs(stack, undisturbed):
    postgres = stack.child("postgres")
    postgres.suspend()
    frozen = [postgres, *postgres.children()]
    try:
        for process in alive(frozen):
            process.suspend()
        with ThreadPoolExecutor() as background:
            refused = background.submit(post, stack, "frozen", ESSAYS[:5])
            assert httpx.get(f"{stack.url}/readyz", timeout=RECOVERY_SECONDS).status_code == 503
        assert refused.result().status_code == 503
    finally:
        for process in alive(frozen):
            process.resume()
    assert stack.client.submit("frozen", ESSAYS[:5]).accepted == 5
    assert_finishes_as(undisturbed[:5], stack, "frozen")


def test_a_client_cut_off_mid_upload_can_send_the_file_again(stack, undisturbed, tmp_path):
    body = write_essays(tmp_path / "essays.csv", ESSAYS[:20]).read_bytes()
    path, address = "/v1/administrations/cut-off/essays", urlsplit(stack.url)
    with socket.create_connection((address.hostname, address.port)) as connection:
        connection.sendall(
            f"POST {path} HTTP/1.1\r\nHost: {address.netloc}\r\nContent-Type: text/csv\r\n"
            f"Authorization: Bearer {stack.api_key}\r\nContent-Length: {len(body)}\r\n\r\n".encode()
            + body[: len(body) // 2]
        )
    again = stack.client.request("POST", path, content=body, headers={"Content-Type": "text/csv"})
    assert (again.json()["accepted"], again.json()["rejected"]) == (20, [])
    assert_finishes_as(undisturbed[:20], stack, "cut-off")


def test_submit_rides_out_the_death_of_the_api_and_of_postgres(stack, undisturbed, tmp_path):
    file = write_essays(tmp_path / "essays.csv", ESSAYS)
    with stack.launch("submit", file, "--administration=ridden", "--json") as submit:
        assert any("accepted" in line for line in submit.stderr)
        kill(stack, "api")
        kill(stack, "postgres")
        out, err = submit.communicate()
    assert submit.returncode == 0, err
    scores = [json.loads(line)["raw_score"] for line in out.splitlines()]
    assert scores == [result.raw_score for result in undisturbed]
