"""Servers that are frozen, read-only or set up wrongly."""

import shutil
import subprocess
from contextlib import contextmanager

import psutil
import psycopg
import pytest
from sqlalchemy import text

from essaymark.errors import InputError, UnavailableError
from essaymark.system.downloads import server_programs
from essaymark_store import database, schema
from essaymark_store.database import check_writable, create_engine, server_version, transaction
from tests.real_stack import User, until


def backend(engine):
    with engine.begin() as connection:
        return connection.scalar(text("SELECT pg_backend_pid()"))


@contextmanager
def frozen(pid):
    psutil.Process(pid).suspend()
    try:
        yield
    finally:
        psutil.Process(pid).resume()


def test_a_pooled_connection_is_kept_until_it_is_dead_or_frozen(postgres, monkeypatch):
    engine = create_engine(postgres.url)
    first = backend(engine)
    assert backend(engine) == first

    postgres.execute(f"SELECT pg_terminate_backend({first}, 10000)")
    second = backend(engine)
    monkeypatch.setattr(database, "PING_SECONDS", 0.1)
    with frozen(second):
        assert backend(engine) not in (first, second)
    engine.dispose()


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("SELECT", "permission denied for schema public"),
        ("REVOKE ALL ON SCHEMA public FROM PUBLIC", "no schema has been selected"),
    ],
)
def test_migrate_says_what_a_role_lacks(empty_database_url, tmp_path, statement, cause):
    role = f"guest_{empty_database_url.rpartition('_')[2]}"
    with psycopg.connect(empty_database_url) as owner:
        owner.execute(f"CREATE ROLE {role} LOGIN PASSWORD 'word'; {statement}")
    url = f"postgresql://{role}:word@{empty_database_url.partition('@')[2]}"
    refusal = User(tmp_path, database_url=url).run("migrate", code=1).stderr
    assert cause in refusal
    assert "GRANT USAGE, CREATE ON SCHEMA public" in refusal

    with psycopg.connect(empty_database_url) as owner:
        owner.execute(f"GRANT USAGE, CREATE ON SCHEMA public TO {role}")
    schema.migrate(url)


def test_migrate_names_a_table_that_is_in_the_way(empty_database_url):
    with psycopg.connect(empty_database_url) as connection:
        connection.execute("CREATE TABLE results ()")
    with pytest.raises(InputError, match=r'"results" already exists.*empty database'):
        schema.migrate(empty_database_url)


def test_a_read_only_server_is_not_writable(postgres):
    with transaction(postgres.url) as connection:
        check_writable(connection)
    read_only = f"{postgres.url}?options=-cdefault_transaction_read_only%3Don"
    with pytest.raises(UnavailableError, match="read-only"), transaction(read_only) as connection:
        check_writable(connection)


def test_the_manuals_tls_settings_work_and_a_missing_certificate_is_named(postgres, tmp_path):
    key, certificate = postgres.folder / "server.key", postgres.folder / "server.crt"
    make = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=127.0.0.1"
    files = ("-keyout", key, "-out", certificate)
    subprocess.run([server_programs() / "openssl", *make.split(), *files], check=True)
    for file in (key, certificate):
        shutil.chown(file, postgres.folder.owner())
    verified = f"{postgres.url}?sslmode=verify-full&sslrootcert="

    def reload_with(setting):
        postgres.execute(f"ALTER SYSTEM SET ssl = {setting}")
        postgres.execute("SELECT pg_reload_conf()")

    def is_on():
        with psycopg.connect(postgres.url) as connection:
            return connection.pgconn.ssl_in_use

    reload_with("on")
    try:
        until(is_on)
        assert server_version(f"{verified}{certificate}") >= database.OLDEST_POSTGRES
        with pytest.raises(UnavailableError, match=r"root certificate file .* does not exist"):
            server_version(f"{verified}{tmp_path / 'missing.crt'}")
    finally:
        reload_with("off")
