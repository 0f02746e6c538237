"""Copies of the database, made and restored by the tools of the server's own version."""

import os
import re
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from psycopg.conninfo import make_conninfo

from essaymark.errors import ConflictError, InputError
from essaymark.system.downloads import POSTGRES_MAJOR, postgres_programs
from essaymark_store import schema
from essaymark_store.database import connection_parameters, server_version, transaction

FIRST_WITH_ZSTD = 16
# Tools from version 17 on begin with this, and earlier servers refuse it.
_NEWER_SETTING = b"SET transaction_timeout = 0;\n"
_LZ4_COLUMN = b" SET COMPRESSION lz4;\n"
_HAS_LZ4 = "SELECT 'lz4' = ANY(enumvals) FROM pg_settings WHERE name = 'default_toast_compression'"


def dump(database_url: str, archive: IO[bytes]) -> None:
    """One consistent moment of the database, taken while scoring goes on."""
    major = server_version(database_url)
    installed = _installed("pg_dump", major)
    # Not every build has zstd.
    compression = "zstd" if major >= FIRST_WITH_ZSTD and not installed else "1"
    program = installed or postgres_programs(major) / "pg_dump"
    # Files that wait to be checked in the pages are gone within hours, and may be gigabytes.
    passing = [f"--exclude-table-data={table}" for table in ("uploads", "upload_parts")]
    options = ("--format=custom", f"--compress={compression}", *passing)
    with TemporaryFile() as errors:
        if _connect(program, database_url, *options, stdout=archive, stderr=errors).wait():
            raise _failure(errors)


def load(database_url: str, file: Path) -> None:
    """Fill an empty database from a dump, wholly or not at all."""
    with transaction(database_url) as connection:
        if schema.stored_revision(connection):
            raise ConflictError(
                "This database is in use, and a restore never overwrites one. "
                "Name a new ESSAYMARK_HOME, or an empty database in ESSAYMARK_DATABASE_URL."
            )
        has_lz4 = connection.exec_driver_sql(_HAS_LZ4).scalar()
    with file.open("rb") as opened:
        if opened.read(5) != b"PGDMP":
            raise InputError("This is not a valid archive. `essaymark backup` makes one.")
    tools = _tools_that_read(file, server_version(database_url))
    # Only a script that was read to its end holds the COMMIT.
    unpack = [str(tools / "pg_restore"), "--single-transaction", "--no-owner", "--no-privileges"]
    apply = ("--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", "--set=VERBOSITY=terse")
    with TemporaryFile() as errors:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": errors}
        with (
            subprocess.Popen(
                [*unpack, "--file=-", str(file.absolute())], stdout=subprocess.PIPE, stderr=errors
            ) as reader,
            suppress(BrokenPipeError),
            _connect(tools / "psql", database_url, *apply, **pipes) as writer,
        ):
            assert reader.stdout and writer.stdin
            unusable = (_NEWER_SETTING,) if has_lz4 else (_NEWER_SETTING, _LZ4_COLUMN)
            _copy_script(reader.stdout, writer.stdin, unusable)
        if writer.wait() or reader.returncode:
            raise _failure(errors, "Nothing was restored. ")
    with transaction(database_url) as connection:
        connection.exec_driver_sql("ANALYZE")


def _tools_that_read(file: Path, major: int) -> Path:
    """The server's own, unless later ones wrote the archive, as release 0.1.0's always did."""

    def reads(pg_restore: Path) -> bool:
        # A build that lacks the compression only warns.
        listed = subprocess.run([pg_restore, "--list", file.absolute()], capture_output=True)
        return not (listed.returncode or listed.stderr)

    installed = _installed("pg_restore", major)
    if installed and reads(installed) and installed.with_name("psql").exists():
        return installed.parent
    tools = postgres_programs(major)
    return tools if reads(tools / "pg_restore") else postgres_programs(max(major, POSTGRES_MAJOR))


def _copy_script(source: IO[bytes], target: IO[bytes], unusable: tuple[bytes, ...]) -> None:
    """Without the statements that end as one of `unusable`. Rows are left untouched."""
    for line in source:
        if not line.endswith(unusable):
            target.write(line)
        if line.startswith(b"COPY "):
            break
    shutil.copyfileobj(source, target)


def _installed(program: str, major: int) -> Path | None:
    """The program on the PATH, if it is of that version. It spares a download."""
    if not (found := shutil.which(program)):
        return None
    said = subprocess.run([found, "--version"], capture_output=True).stdout
    return Path(found) if re.search(rb"\(PostgreSQL\) %d\b" % major, said) else None


def _connect(
    program: Path, database_url: str, *arguments: str, **pipes: Any
) -> subprocess.Popen[bytes]:
    parameters = connection_parameters(database_url)
    # Every user can read a command line, so the password goes in the environment.
    secret = {"PGPASSWORD": parameters.pop("password")} if "password" in parameters else {}
    target = f"--dbname={make_conninfo(**parameters)}"
    command = [str(program), "--no-password", target, *arguments]
    return subprocess.Popen(command, env={**os.environ, **secret}, **pipes)


def _failure(errors: IO[bytes], outcome: str = "") -> InputError:
    errors.seek(0)
    # Later lines can quote a row.
    return InputError(outcome + errors.readline().decode(errors="replace").strip())
