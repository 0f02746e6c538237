"""Real servers for tests, started by the product's own code and only when a test asks for them."""

import secrets
from itertools import count

import psycopg
import pytest
from redis import Redis as RedisClient

from essaymark_cli.stack.postgres import Postgres
from essaymark_cli.stack.programs import Redis
from tests.real_stack import Stack


class Databases(Postgres):
    """A Postgres that hands out databases."""

    _numbers = count()
    _template = None

    def execute(self, statement):
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(statement)

    def new_empty_database(self, template="template1"):
        name = f"test_{next(self._numbers)}"
        self.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return f"{self.url.rpartition('/')[0]}/{name}"

    def new_database(self):
        """The URL of a new database with every migration applied."""
        if self._template is None:
            from essaymark_store.schema import migrate

            url = self.new_empty_database()
            migrate(url)
            self._template = url.rpartition("/")[2]
        return self.new_empty_database(self._template)

    def drop(self, url):
        self.execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")


@pytest.fixture(scope="session")
def postgres(tmp_path_factory):
    server = Databases(tmp_path_factory.mktemp("postgres"), secrets.token_hex())
    server.start()
    server.wait_until_ready()
    server.execute("ALTER SYSTEM SET fsync = off")
    server.execute("SELECT pg_reload_conf()")
    yield server
    server.stop()


@pytest.fixture(scope="session")
def redis(tmp_path_factory):
    server = Redis(tmp_path_factory.mktemp("redis"), secrets.token_hex())
    server.start()
    server.wait_until_ready()
    yield server
    server.stop()


@pytest.fixture
def database_url(postgres):
    url = postgres.new_database()
    yield url
    postgres.drop(url)


@pytest.fixture
def empty_database_url(postgres):
    url = postgres.new_empty_database()
    yield url
    postgres.drop(url)


@pytest.fixture
def redis_url(redis):
    with RedisClient.from_url(redis.url) as client:
        client.flushall()
    return redis.url


@pytest.fixture(scope="session")
def stack(tmp_path_factory):
    """A running `essaymark up`. Tests share it, so they register no model and kill nothing."""
    with Stack(tmp_path_factory.mktemp("home")) as running:
        yield running
