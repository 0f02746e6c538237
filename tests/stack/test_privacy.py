"""Essays stay in Postgres, and the stack is closed to the machine's other users."""

import re
import stat
from urllib.parse import urlsplit

import httpx
import psutil
import psycopg
import pytest
import redis

from essaymark import Essay
from essaymark.errors import EssaymarkError
from tests.practice import practice_essays
from tests.real_stack import until

MARKER = "zanzibarian"


def without_password(url):
    return re.sub(r":[^:@/]+@", "@", url).replace("//@", "//")


def tasks_once_a_batch_is_shown(stack):
    tasks = httpx.get(f"{stack.flower_url}/api/tasks").json()
    done = {key: task for key, task in tasks.items() if task["state"] == "SUCCESS"}
    named = "{'tenant': 'default', 'administration': 'private', 'essays': "
    return done if any(task["result"].startswith(named) for task in done.values()) else {}


def inspected_workers(stack):
    return httpx.get(f"{stack.flower_url}/api/workers?refresh=1", timeout=30).json().keys()


def commands_until(monitor, last):
    return list(iter(lambda: monitor.next_command()["command"], last))


def test_essay_text_is_in_no_log_redis_command_or_flower_page(stack):
    text = f"The {MARKER} reef is large. {practice_essays(1)[0].text}"
    broker = redis.from_url(stack.redis_url)
    with broker.monitor() as monitor:
        stack.client.submit("private", [Essay("a", text), Essay("b", MARKER)])
        stack.client.submit("private", [Essay("a", f"Another {text}")])
        stack.client.wait("private")
        for refused in ({"text": f"{MARKER}\0"}, {"text": [text]}, {"text": text, "model": "none"}):
            with pytest.raises(EssaymarkError):
                stack.client.request("POST", "/v1/essays", json=refused)
        with psycopg.connect(stack.database_url) as database, pytest.raises(psycopg.Error):
            database.execute("INSERT INTO essays (text) VALUES (%s)", [text])
        tasks = until(lambda: tasks_once_a_batch_is_shown(stack), pause=0.5)
        broker.echo("end")
        commands = commands_until(monitor, "ECHO end")

    # A task takes nothing, or the number of a run or a webhook.
    assert all(re.fullmatch(r"[(\[]\d*,?[)\]]", task["args"]) for task in tasks.values())
    assert {task["kwargs"] for task in tasks.values()} == {"{}"}
    # Flower has a page only for a worker that has answered it, which a short-lived one may not.
    workers = until(lambda: inspected_workers(stack), pause=0.5)
    paths = ["", "api/tasks", "broker", *(f"worker/{name}" for name in workers)]
    pages = [httpx.get(f"{stack.flower_url}/{path}", timeout=30) for path in paths]
    pages += [httpx.get(f"{stack.flower_url}/task/{key}") for key in list(tasks)[:10]]
    assert {page.status_code for page in pages} == {200}
    logs = [path.read_text() for path in [stack.output, *(stack.home / "logs").iterdir()]]
    assert "null value" in "".join(logs)

    # Celery sends bodies in base64, where a word has one of three spellings.
    spellings = (MARKER, "emFuemliYXJp", "bnppYmFyaWFu", "YW56aWJhcmlh")
    secrets = (
        stack.api_key,
        urlsplit(stack.database_url).password,
        urlsplit(stack.redis_url).password,
    )
    assert any(command.startswith("LPUSH scoring") for command in commands)
    assert not [c for c in commands if any(spelling in c for spelling in spellings)]
    for seen in [*logs, *(page.text for page in pages)]:
        assert not [hidden for hidden in (MARKER, *secrets) if hidden in seen]


def test_every_server_wants_a_password(stack):
    with pytest.raises(psycopg.OperationalError, match="password"):
        psycopg.connect(without_password(stack.database_url))
    with pytest.raises(redis.AuthenticationError):
        redis.from_url(without_password(stack.redis_url), retry=None).ping()
    flower = re.sub("//.*@", "//", stack.flower_url)
    for path in ("", "tasks", "api/tasks", "api/workers"):
        assert httpx.get(f"{flower}/{path}").status_code == 401
    assert httpx.get(f"{stack.url}/v1/administrations").status_code == 401


def test_flower_cannot_be_used_to_stop_a_worker(stack):
    assert httpx.post(f"{stack.flower_url}/api/worker/shutdown/none").status_code == 403


def test_servers_listen_on_loopback_alone(stack):
    listening = {
        connection.laddr
        for process in stack.processes()
        for connection in process.net_connections()
        if connection.status == psutil.CONN_LISTEN
    }
    assert [address.ip for address in listening] == ["127.0.0.1"] * 4


def test_no_secret_is_in_a_command_line(stack):
    urls = (stack.database_url, stack.redis_url, stack.flower_url)
    secrets = [stack.api_key, *(urlsplit(url).password for url in urls)]
    command_lines = " ".join(" ".join(process.cmdline()) for process in stack.processes())
    assert not [secret for secret in secrets if secret in command_lines]


def test_no_other_user_can_open_anything_in_the_home(stack):
    assert stat.S_IMODE((stack.home / "service.json").stat().st_mode) == 0o600
    made_by_the_stack = set(stack.home.iterdir()) - {stack.output}
    assert not [path for path in made_by_the_stack if path.stat().st_mode & 0o077]
