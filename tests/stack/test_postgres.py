import os
import shutil

import psutil
import psycopg
import pytest

from essaymark_cli.stack.postgres import Postgres


def run(home, statement):
    server = Postgres(home, "password")
    server.start()
    try:
        server.wait_until_ready()
        assert psutil.Process(server.process.pid).uids().effective != 0
        with psycopg.connect(server.url) as connection:
            return connection.execute(statement).statusmessage
    finally:
        server.stop()


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("home")
    run(folder, "CREATE TABLE kept AS SELECT 1")
    return folder


def test_the_home_is_not_opened_up_for_postgres(home):
    assert not home.stat().st_mode & 0o077


def test_a_copy_of_a_stopped_home_works(home, tmp_path):
    assert run(shutil.copytree(home, tmp_path / "copy"), "TABLE kept") == "SELECT 1"


def test_a_pid_file_left_by_a_power_cut_is_no_obstacle(home):
    (home / "postgres" / "postmaster.pid").write_text(f"{os.getpid()}\nready\n")
    assert run(home, "TABLE kept") == "SELECT 1"
