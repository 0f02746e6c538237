"""Starts the stack in order, restarts what dies, and stops it all."""

import os
import signal
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from secrets import token_hex
from types import FrameType

from msgspec import Struct
from msgspec.structs import replace

from essaymark.errors import UnavailableError
from essaymark.system.downloads import language_model
from essaymark.system.settings import read_settings
from essaymark_cli.console import progress_bars, warn
from essaymark_cli.stack.child import Child
from essaymark_cli.stack.home import Home, Service
from essaymark_cli.stack.ports import LOOPBACK, claim_port, free_port
from essaymark_cli.stack.postgres import Postgres
from essaymark_cli.stack.programs import Api, Flower, Redis, Worker

WATCH_SECONDS = 0.2
RESTART_GAP_SECONDS = 2
"""Between two starts of one child, so that one that keeps dying cannot take a whole core."""
LOOK_SECONDS = 5
FROZEN_SECONDS = 30
"""Of silence. Postgres is never taken for frozen: killing a slow one would only set it back."""
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class StackOptions(Struct, frozen=True, kw_only=True):
    host: str = LOOPBACK
    port: int = 0
    workers: int
    on_demand: bool = False


class Stop(BaseException):
    """A signal asked the stack to stop."""


class Supervisor:
    def __init__(self, home: Home, options: StackOptions) -> None:
        self._home = home
        self._options = options
        self._servers: list[Child] = []
        self._programs: list[Child] = []
        self._last_restart: dict[str, float] = {}
        self._last_look: dict[str, float] = {}
        self._silent_looks: Counter[str] = Counter()
        self.service: Service

    def start(self) -> None:
        home, options = self._home, self._options
        port = claim_port(options.port, options.host)
        flower_port = free_port(prefer=port + 1 if options.port else None)
        language_model()
        database_url, redis_url = self._start_servers()
        flower = Flower(home, redis_url, flower_port, home.secrets().flower)
        environment = {
            "ESSAYMARK_DATABASE_URL": database_url,
            "ESSAYMARK_REDIS_URL": redis_url,
            "ESSAYMARK_FLOWER_URL": read_settings().flower_url or flower.url,
        }
        api = Api(home, environment, options.host, port, lazy_pages=options.on_demand)
        workers = [Worker(home, environment, options.workers)] if options.workers else []
        # They take a while to import, and wait for the database by themselves.
        self._programs = [*workers, api, flower]
        for program in self._programs:
            program.start()
        api_key = self._prepare_database(database_url)
        for program in self._programs:
            program.wait_until_ready()
        self.service = Service(
            url=api.url,
            api_key=api_key,
            flower_url=flower.url_with_password,
            pids=self._pids(),
            database_url=database_url,
            redis_url=redis_url,
            supervisor_pid=os.getpid(),
            on_demand=options.on_demand,
        )
        home.publish(self.service)

    def watch(self, is_wanted: Callable[[], bool] = lambda: True) -> None:
        while is_wanted():
            for child in self._servers + self._programs:
                child.trim_log()
                if not child.is_running():
                    self._restart(child, f"ended with code {child.process.returncode}")
                elif self._is_frozen(child):
                    self._restart(child, f"has not responded for {FROZEN_SECONDS} seconds")
            if self._pids() != self.service.pids:
                # A full disk must not stop the stack; the next round tries again.
                with suppress(OSError):
                    current = replace(self.service, pids=self._pids())
                    self._home.publish(current)
                    self.service = current
            time.sleep(WATCH_SECONDS)

    def stop(self) -> None:
        self._home.withdraw()
        # Workers give their leases back as they stop, so the servers go last.
        for group in (self._programs, self._servers):
            started = [child for child in group if child.was_launched]
            for child in started:
                child.ask_to_stop()
            for child in started:
                child.wait_until_stopped()

    def _start_servers(self) -> tuple[str, str]:
        """The URLs of Postgres and Redis, starting each one that the settings do not name."""
        settings, secrets = read_settings(), self._home.secrets()
        database_url, redis_url = settings.database_url, settings.redis_url
        if redis_url is None:
            self._servers.append(redis := Redis(self._home.path, secrets.redis))
            redis_url = redis.url
        else:
            from essaymark_store import broker

            broker.server_version(redis_url)
        if database_url is None:
            self._servers.append(postgres := Postgres(self._home.path, secrets.postgres))
            database_url = postgres.url
        else:
            from essaymark_store import database

            database.server_version(database_url)
        for server in self._servers:
            server.start()
        for server in self._servers:
            server.wait_until_ready()
        return database_url, redis_url

    def _prepare_database(self, database_url: str) -> str:
        """Migrates it and loads the starter. Returns this home's key, renewed if it was revoked."""
        from essaymark_store import keys
        from essaymark_store.bootstrap import prepare
        from essaymark_store.database import transaction
        from essaymark_store.tenants import DEFAULT

        with progress_bars() as progress:
            prepare(database_url, progress)
        secrets = self._home.secrets()
        with transaction(database_url) as connection:
            if secrets.api_key and keys.authenticate(connection, secrets.api_key):
                return secrets.api_key
            # Several homes may share one database, and each needs a name of its own.
            taken = any(key.name == "local" for key in keys.list_all(connection, DEFAULT))
            name = f"local-{token_hex(4)}" if taken else "local"
            api_key = keys.create(connection, DEFAULT, name, "admin")
        self._home.keep(replace(secrets, api_key=api_key))
        return api_key

    def _is_frozen(self, child: Child) -> bool:
        if time.monotonic() < self._last_look.get(child.name, 0) + LOOK_SECONDS:
            return False
        self._last_look[child.name] = time.monotonic()
        # Counted in looks and not in seconds, as the supervisor may have been held up too.
        looks = self._silent_looks[child.name] + 1 if child.is_silent() else 0
        self._silent_looks[child.name] = looks
        return looks * LOOK_SECONDS >= FROZEN_SECONDS

    def _restart(self, child: Child, why: str) -> None:
        now = time.monotonic()
        if now < self._last_restart.get(child.name, 0) + RESTART_GAP_SECONDS:
            return
        self._last_restart[child.name] = now
        with suppress(OSError):  # Nobody may be reading stderr any more.
            warn(f"{child.name} {why}; starting it again.")
        child.kill()
        with suppress(UnavailableError, OSError):  # The next round tries again.
            child.start()

    def _pids(self) -> dict[str, int]:
        return {child.name: child.process.pid for child in self._servers + self._programs}


@contextmanager
def supervised(home: Home, options: StackOptions) -> Iterator[Supervisor]:
    """A stack, yet to be started, that stops when the block ends or a signal asks it to.

    The caller holds the home's stack lock.
    """

    def handle_signals_by(handler: Callable[[int, FrameType | None], None] | int) -> None:
        for number in STOP_SIGNALS:
            under_nohup = number == signal.SIGHUP and signal.getsignal(number) == signal.SIG_IGN
            if not under_nohup:
                signal.signal(number, handler)

    def raise_stop(number: int, frame: FrameType | None) -> None:
        handle_signals_by(signal.SIG_IGN)
        raise Stop

    supervisor = Supervisor(home, options)
    handle_signals_by(raise_stop)
    try:
        yield supervisor
    except Stop:
        pass
    finally:
        handle_signals_by(signal.SIG_IGN)
        supervisor.stop()
