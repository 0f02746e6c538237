"""Starting, sharing and stopping the local stack."""

import json
import signal
import socket

import psutil
import pytest

from tests.practice import EXAMPLES, practice_essays, write_essays
from tests.real_stack import Stack, User, alive, until


def assert_all_end(processes):
    until(lambda: not alive(processes), seconds=30)


def test_submit_starts_a_stack_scores_and_leaves_nothing_running(tmp_path):
    user = User(
        tmp_path / "a home with spaces, é and a name too long for a socket's path" / ("x" * 80)
    )
    with user.launch("submit", EXAMPLES) as submit:
        until(lambda: user.service or submit.poll() is not None, pause=0.01)
        processes = user.processes()
        out, err = submit.communicate()
    assert submit.returncode == 0, err
    assert len(out.splitlines()) == 1 + 12
    assert "12 essays accepted" in err
    assert "not calibrated" in err
    assert not alive(processes)
    assert not user.service


def test_after_ctrl_c_or_a_kill_nothing_is_left_and_the_next_start_has_the_results(tmp_path):
    with Stack(tmp_path, workers=1) as stack:
        result = stack.client.score(practice_essays(1)[0], administration="kept")
        processes = stack.processes()
        stack.up.send_signal(signal.SIGINT)
        assert stack.up.wait() == 0
        assert not alive(processes)
        assert not stack.service

    with Stack(tmp_path, workers=1) as stack:
        assert stack.client.result("e0") == result
        processes = stack.processes()
        stack.up.kill()
        assert_all_end(processes)

    assert (
        json.loads(stack.run("results", "kept", "--json").stdout)["raw_score"] == result.raw_score
    )
    assert "Traceback" not in stack.output.read_text()


def test_ctrl_c_during_the_first_start_leaves_nothing_behind(tmp_path):
    user = User(tmp_path)
    with user.launch("submit", EXAMPLES) as submit:
        until((tmp_path / "logs" / "worker.log").exists, pause=0.01)
        processes = psutil.Process(submit.pid).children(recursive=True)
        submit.send_signal(signal.SIGINT)
        assert submit.wait() == 130
        assert "Traceback" not in submit.stderr.read()
    assert len(processes) > 3
    assert not alive(processes)


def test_a_killed_submit_leaves_nothing_behind_and_the_same_command_resumes(tmp_path):
    user, file = User(tmp_path), write_essays(tmp_path / "essays.csv", practice_essays(200))
    with user.launch("submit", file) as submit:
        next(line for line in submit.stderr if "200 essays accepted" in line)
        processes = user.processes()
        submit.kill()
    assert_all_end(processes)
    again = user.run("submit", file)
    assert "200 already there" in again.stderr
    assert "200 rows: 200 scored" in again.stderr


def test_two_submits_share_one_stack_whichever_ends_first(tmp_path):
    user, file = User(tmp_path), write_essays(tmp_path / "essays.csv", practice_essays(400))
    with user.launch("submit", EXAMPLES) as short:
        assert "Starting" in short.stderr.readline()
        with user.launch("submit", file) as long:
            until(lambda: user.service, pause=0.01)
            processes = user.processes()
            short.communicate()
            _, err = long.communicate()
    assert (short.returncode, long.returncode) == (0, 0), err
    assert "Starting" not in err
    assert "400 scored" in err
    assert not alive(processes)


def test_a_second_up_points_to_the_first(stack):
    second = stack.run("up")
    assert "already running" in second.stderr
    assert stack.url in second.stdout
    assert stack.api_key not in second.stdout
    assert "another ESSAYMARK_HOME" in stack.run("up", "--port=1", code=1).stderr


def test_service_json_names_the_five_running_processes(stack):
    assert set(stack.service["pids"]) == {"postgres", "redis", "api", "worker", "flower"}
    assert len(alive([stack.child(name) for name in stack.service["pids"]])) == 5


def test_a_port_in_use_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"port {port}" in User(tmp_path).run("up", "--port", port, code=4).stderr


def test_given_servers_are_used_and_left_running(tmp_path, empty_database_url, redis_url, redis):
    user = User(tmp_path, database_url=empty_database_url, redis_url=redis_url)
    assert "11 scored" in user.run("submit", EXAMPLES).stderr
    assert not (tmp_path / "postgres").exists()
    assert not (tmp_path / "logs" / "redis.log").exists()
    assert redis.is_running()


@pytest.mark.parametrize("server", ["Postgres", "Redis"])
def test_a_given_server_that_refuses_us_is_named(tmp_path, postgres, redis, server):
    urls = {"Postgres": postgres.url, "Redis": redis.url}
    urls[server] = urls[server].replace("@", "-mistyped@")
    user = User(tmp_path, database_url=urls["Postgres"], redis_url=urls["Redis"])
    err = user.run("submit", EXAMPLES, code=4).stderr
    assert f"{server} cannot be used" in err
    assert "mistyped" not in err
