"""Checks of an installation. Each returns what it found, or raises with the remedy."""

import os
import platform
import shutil
from collections.abc import Callable, Iterator
from functools import partial

import click
from msgspec import Struct

from essaymark import __version__
from essaymark.errors import EssaymarkError, InputError, UnavailableError, counted
from essaymark.system import downloads
from essaymark.system.processes import available_cores
from essaymark.system.settings import Settings, read_settings
from essaymark_cli import options
from essaymark_cli.connection import running_locally
from essaymark_cli.console import show_rows
from essaymark_cli.options import example

MIN_FREE_BYTES = 1_000_000_000
ANSWER_SECONDS = 2


class CheckResult(Struct, frozen=True):
    check: str
    ok: bool
    detail: str


@click.command()
@example("essaymark doctor")
@options.json
def doctor() -> None:
    """Check the downloads, the disk and each server.

    It starts and changes nothing, and says what to do about each problem.
    """
    found = list(_run_checks())
    rows = ((f.check, "ok" if f.ok else "PROBLEM", f.detail) for f in found)
    show_rows(found, ("check", "state", "detail"), rows)
    if problems := sum(not finding.ok for finding in found):
        raise UnavailableError(f"{counted(problems, 'problem')} found.")


def _run_checks() -> Iterator[CheckResult]:
    settings, local = read_settings(), running_locally()
    database_url = settings.database_url or (local.database_url if local else None)
    redis_url = settings.redis_url or (local.redis_url if local else None)
    checks: dict[str, Callable[[], object]] = {
        "essaymark": _installation,
        "language model": lambda: (
            downloads.own_language_model() or _download(downloads.LANGUAGE_MODEL)
        ),
        "encoders": _encoders,
        "home": partial(_home, settings),
    }
    if not (settings.url or (settings.database_url and settings.redis_url)):
        checks["server programs"] = partial(_download, downloads.SERVERS)
    if settings.url or local:
        checks["service"] = _service
    elif not database_url:
        checks["service"] = lambda: "not running; `essaymark up` or `essaymark submit` starts it"
    if database_url:
        checks["postgres"] = partial(_postgres, database_url)
        checks["schema"] = partial(_schema, database_url)
    if redis_url:
        checks["redis"] = partial(_redis, redis_url)
        checks["workers"] = partial(_workers, redis_url)
    needs = {"schema": "postgres", "workers": "redis"}
    failed = set()
    for name, check in checks.items():
        if needs.get(name) in failed:
            continue
        try:
            yield CheckResult(name, True, str(check()))
        except (EssaymarkError, OSError) as error:
            failed.add(name)
            yield CheckResult(name, False, str(error))


def _download(download: downloads.Download) -> str:
    if not download.is_installed:
        return "not installed yet; it will be fetched on first use"
    if damage := download.damage():
        raise UnavailableError(f"{download.folder} is damaged: {damage}. Its next use fetches it.")
    if damage := download.damage(thorough=True):
        raise UnavailableError(f"{download.folder} is damaged: {damage}. Delete the folder.")
    return str(download.folder)


def _encoders() -> str:
    from essaymark.analysis.pretrained import weights

    found = []
    for model in weights.MODELS:
        if (folder := weights.find_weights(model)) is None:
            found.append(f"{model.name}: not downloaded; only deep models fetch it")
        elif damaged := weights.unmatched(folder, model.sha256):
            raise UnavailableError(
                f"{folder / damaged[0]} has the wrong checksum. "
                f"`essaymark encoders {folder.parent}` fetches it again."
            )
        else:
            found.append(str(folder))
    return "; ".join(found)


def _postgres(url: str) -> str:
    from essaymark_store.database import check_writable, driver, server_version, transaction

    major = server_version(url)
    with transaction(url) as connection:
        check_writable(connection)
        server = driver(connection).info
        return f"version {major} at {server.host}:{server.port}"


def _redis(url: str) -> str:
    from essaymark_store.broker import server_version

    return f"version {server_version(url)}"


def _installation() -> str:
    python = f"Python {platform.python_version()} on {platform.system()} {platform.machine()}"
    return f"{__version__}, {python}, {counted(available_cores(), 'core')}"


def _home(settings: Settings) -> str:
    nearest = next(folder for folder in (settings.home, *settings.home.parents) if folder.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"{nearest} is not a folder that you may write in; set ESSAYMARK_HOME.")
    free = shutil.disk_usage(nearest).free
    if free < MIN_FREE_BYTES:
        raise UnavailableError(f"{settings.home} has only {free / 1e6:,.0f} MB free; make room.")
    return f"{settings.home}, {free / 1e9:,.0f} GB free"


def _service() -> str:
    from essaymark.service.client import Client

    with Client(retry_seconds=0) as client:
        client.request("GET", "/readyz")
        return f"{client.url} accepts the key and has {counted(len(client.models()), 'model')}"


def _schema(url: str) -> str:
    from essaymark_store import schema
    from essaymark_store.database import transaction

    with transaction(url) as connection:
        schema.check_current(connection)
    return f"revision {schema.revisions()[-1]}"


def _workers(redis_url: str) -> str:
    from essaymark_store.broker import create_app

    with create_app(redis_url) as app:
        replies = app.control.ping(timeout=ANSWER_SECONDS)
    if not replies:
        raise UnavailableError("None answers, so nothing will be scored. See the workers' logs.")
    return ", ".join(sorted(name for reply in replies for name in reply))
