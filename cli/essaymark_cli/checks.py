"""The checks behind `doctor`. Each returns what it found, or raises with the remedy."""

import os
import platform
import shutil
from collections.abc import Callable, Iterator
from functools import partial

from msgspec import Struct

from essaymark import __version__, downloads
from essaymark.cores import available_cores
from essaymark.errors import EssaymarkError, InputError, UnavailableError
from essaymark.settings import Settings, read_settings
from essaymark_cli.connection import running_locally
from essaymark_cli.console import counted

MIN_FREE_BYTES = 1_000_000_000
OLDEST_POSTGRES = 14
ANSWER_SECONDS = 2
NOT_YET = "not installed yet; it will be fetched from conda-forge on first use"


class Finding(Struct, frozen=True):
    check: str
    ok: bool
    detail: str


def findings() -> Iterator[Finding]:
    settings, local = read_settings(), running_locally()
    database_url = settings.database_url or (local.database_url if local else None)
    redis_url = settings.redis_url or (local.redis_url if local else None)
    checks: dict[str, Callable[[], object]] = {
        "essaymark": _installation,
        "language model": lambda: downloads.find_language_model() or NOT_YET,
        "home": partial(_home, settings),
    }
    if not (settings.url or (settings.database_url and settings.redis_url)):
        checks["server programs"] = lambda: downloads.find_server_programs() or NOT_YET
    if settings.url or local:
        checks["service"] = _service
    elif not database_url:
        checks["service"] = lambda: "not running; `essaymark up` or `essaymark submit` starts it"
    if database_url:
        checks["postgres"] = partial(check_postgres, database_url)
        checks["schema"] = partial(_schema, database_url)
    if redis_url:
        checks["redis"] = partial(check_redis, redis_url)
        checks["workers"] = partial(_workers, redis_url)
    needs = {"schema": "postgres", "workers": "redis"}
    failed = set()
    for name, check in checks.items():
        if needs.get(name) in failed:
            continue
        try:
            yield Finding(name, True, str(check()))
        except (EssaymarkError, OSError) as error:
            failed.add(name)
            yield Finding(name, False, str(error))


def check_postgres(url: str) -> str:
    from essaymark_store.database import driver, transaction

    with transaction(url) as connection:
        server = driver(connection).info
        major, address = server.server_version // 10_000, f"{server.host}:{server.port}"
    if major < OLDEST_POSTGRES:
        raise InputError(f"{address} runs Postgres {major}; {OLDEST_POSTGRES} or later is needed.")
    return f"version {major} at {address}"


def check_redis(url: str) -> str:
    import redis

    from essaymark_store.broker import check_url

    check_url(url)
    try:
        with redis.from_url(url, socket_timeout=ANSWER_SECONDS) as client:
            return f"version {client.info('server')['redis_version']}"
    except redis.RedisError as error:
        raise UnavailableError(f"Redis cannot be used: {error}") from error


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
    from essaymark.client import Client

    with Client(retry_seconds=0) as client:
        client.request("GET", "/readyz")
        return f"{client.url} accepts the key and has {counted(len(client.models()), 'model')}"


def _schema(url: str) -> str:
    from essaymark_store import schema
    from essaymark_store.database import transaction

    with transaction(url) as connection:
        stored, wanted = schema.stored_revision(connection), schema.revisions()[-1]
    if stored != wanted:
        raise InputError(f"It is {stored or 'missing'}, not {wanted}; run `essaymark migrate`.")
    return f"revision {stored}"


def _workers(redis_url: str) -> str:
    from essaymark_store.broker import create_app

    with create_app(redis_url) as app:
        replies = app.control.ping(timeout=ANSWER_SECONDS)
    if not replies:
        raise UnavailableError("None answers, so nothing will be scored. See the workers' logs.")
    return ", ".join(sorted(name for reply in replies for name in reply))
