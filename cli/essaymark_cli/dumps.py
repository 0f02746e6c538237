"""Copies of the database, made and restored by Postgres's own tools."""

import os
import subprocess
from pathlib import Path

from psycopg.conninfo import make_conninfo

from essaymark.atomic import replacing
from essaymark.downloads import server_programs
from essaymark.errors import ConflictError, InputError
from essaymark_store import schema
from essaymark_store.database import connection_parameters, transaction


def dump(database_url: str, file: Path) -> None:
    """One consistent moment of the database, taken while scoring goes on."""
    if not file.parent.is_dir():
        raise InputError(f"There is no folder {file.parent}.")
    with replacing(file) as draft:
        _run("pg_dump", database_url, "--format=custom", "--compress=zstd", f"--file={draft}")


def load(database_url: str, file: Path) -> None:
    """Fill an empty database from a dump, wholly or not at all."""
    with transaction(database_url) as connection:
        if schema.stored_revision(connection):
            raise ConflictError(
                "This database is in use, and a restore never overwrites one. "
                "Name a new ESSAYMARK_HOME, or an empty database in ESSAYMARK_DATABASE_URL."
            )
    options = ("--single-transaction", "--no-owner", "--no-privileges")
    _run("pg_restore", database_url, *options, str(file.absolute()))
    with transaction(database_url) as connection:
        connection.exec_driver_sql("ANALYZE")


def _run(program: str, database_url: str, *arguments: str) -> None:
    parameters = connection_parameters(database_url)
    # Every user can read a command line, so the password goes in the environment.
    secret = {"PGPASSWORD": parameters.pop("password")} if "password" in parameters else {}
    target = f"--dbname={make_conninfo(**parameters)}"
    done = subprocess.run(
        [server_programs() / program, "--no-password", target, *arguments],
        env={**os.environ, **secret},
        umask=0o077,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode:
        # Later lines can quote a row.
        raise InputError(done.stderr.partition("\n")[0])
