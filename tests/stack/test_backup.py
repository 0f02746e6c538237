"""Backups, on the newest and the oldest Postgres. `tests/releases` serves a restored one."""

import json
import secrets
import stat
import subprocess
import tempfile
from pathlib import Path

import psycopg
import pytest

from essaymark.system.downloads import postgres_programs
from essaymark_cli.stack.postgres import NAME, Postgres, _hand_over
from essaymark_store import schema
from essaymark_store.database import OLDEST_POSTGRES
from tests.real_stack import User
from tests.servers import Databases

RELEASED = Path(__file__).parents[1] / "releases" / "0.1.0" / "database.dump"


class OldestPostgres(Databases):
    def __init__(self, home):
        super().__init__(home, secrets.token_hex())
        self._programs = postgres_programs(OLDEST_POSTGRES)

    def _initialise(self):
        self.folder.mkdir(mode=0o700)
        _hand_over(self.folder)
        options = ("--auth=trust", "--encoding=UTF8", "--no-sync")
        self._run_in(self.folder, "initdb", f"--username={NAME}", *options)
        script = f"ALTER ROLE {NAME} PASSWORD '{self._password}'\nCREATE DATABASE {NAME}\n"
        self._run_in(self.folder, "postgres", "--single", "-F", "postgres", script=script)
        (self.folder / "pg_hba.conf").write_text("host all all 127.0.0.1/32 scram-sha-256\n")


@pytest.fixture(scope="module")
def oldest():
    with tempfile.TemporaryDirectory() as folder:
        # Run by root's stand-in, this version must be able to pass through the folder.
        Path(folder).chmod(0o711)
        server = OldestPostgres(Path(folder))
        server.start()
        server.wait_until_ready()
        yield server
        server.stop()


def contents(url):
    with psycopg.connect(url) as connection:
        tables = connection.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
        return {
            name: sorted(connection.execute(f'SELECT t::text FROM "{name}" t'))
            for (name,) in tables.fetchall()
        }


def test_a_released_backup_and_a_new_one_restore_to_the_oldest_postgres(oldest, tmp_path):
    first, second = oldest.new_empty_database(), oldest.new_empty_database()
    file = tmp_path / "essaymark.dump"
    User(tmp_path, database_url=first).run("restore", RELEASED)
    schema.migrate(first)
    expected = contents(first)
    with psycopg.connect(first) as connection:  # A file that waits in the pages is not kept.
        connection.execute("INSERT INTO uploads VALUES ('u', 1, 'a.csv', 1, now(), '')")
        connection.execute("INSERT INTO upload_parts VALUES ('u', 0, 'a')")
    User(tmp_path, database_url=first).run("backup", file)
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    own_tool = postgres_programs(OLDEST_POSTGRES) / "pg_restore"
    subprocess.run([own_tool, "--list", file], check=True, stdout=subprocess.DEVNULL)

    User(tmp_path, database_url=second).run("restore", file)
    assert expected["results"] and expected["listed_essays"]
    assert contents(second) == expected


def test_a_backup_goes_through_a_pipe_into_a_new_home(tmp_path, empty_database_url):
    source, target = User(tmp_path, database_url=empty_database_url), User(tmp_path / "restored")
    source.run("restore", RELEASED)
    with source.launch("backup", "-") as backup:
        target.run("restore", "-", stdin=backup.stdout)
    assert backup.returncode == 0
    assert "never overwrites" in source.run("restore", RELEASED, code=1).stderr

    password = json.loads((target.home / "secrets.json").read_text())["postgres"]
    restored = Postgres(target.home, password)
    restored.start()
    try:
        restored.wait_until_ready()
        assert contents(restored.url) == contents(empty_database_url)
    finally:
        restored.stop()


def test_a_file_that_is_no_whole_backup_changes_nothing(tmp_path, empty_database_url):
    user, file = User(tmp_path, database_url=empty_database_url), tmp_path / "notes.dump"
    file.write_text("not a backup")
    assert "valid archive" in user.run("restore", file, code=1).stderr
    file.write_bytes(RELEASED.read_bytes()[:-2000])
    assert "Nothing was restored" in user.run("restore", file, code=1).stderr
    assert contents(empty_database_url) == {}


def test_a_restore_that_the_server_refuses_half_way_changes_nothing(tmp_path, empty_database_url):
    with psycopg.connect(empty_database_url) as connection:
        connection.execute("CREATE TABLE tombstones ()")
    refusal = User(tmp_path, database_url=empty_database_url).run("restore", RELEASED, code=1)
    assert '"tombstones" already exists' in refusal.stderr
    assert contents(empty_database_url) == {"tombstones": []}
