"""The API and a worker's turn in the test's own process, on real Postgres and Redis."""

import csv
import random
import socket
from functools import cache
from pathlib import Path

import psycopg
import pytest
from fastapi.testclient import TestClient
from msgspec.structs import replace

from essaymark.files import EssayRow
from essaymark.model import Model
from essaymark.records.essays import Essay
from essaymark.system.settings import Settings
from essaymark_store.tenants import DEFAULT

EXAMPLES = Path(__file__).parents[1] / "examples" / "essays.csv"
EMPTY = """
TRUNCATE administrations, essays, results, tombstones, prompts, keys, feeds, webhooks CASCADE;
TRUNCATE listed_essays, uploads, trainings CASCADE;
DELETE FROM tenants WHERE id > 1;
UPDATE tenants SET retention_days = NULL, served_at = NULL;
DELETE FROM model_names WHERE tenant_id > 0;
DELETE FROM models WHERE version NOT IN (SELECT version FROM model_names);
"""


@cache
def example_texts():
    with EXAMPLES.open(newline="", encoding="utf-8") as file:
        return [row["text"] for row in csv.DictReader(file)]


def unrelated_text(seed, words=80):
    vocabulary = sorted(set(" ".join(example_texts()).lower().split()))
    return " ".join(random.Random(seed).choices(vocabulary, k=words))


def rows(count, prefix="e"):
    return [EssayRow(n, Essay(f"{prefix}{n}", f"Essay {n}."), {}) for n in range(1, count + 1)]


def model_file(note="another", prompt_id=None):
    """The starter as a model of another version; with `prompt_id`, one for that prompt alone."""
    model = replace(Model.read(), notes=(note,))
    if prompt_id:
        (scorer,) = model.scorers.values()
        model = replace(model, generic=False, scorers={prompt_id: scorer})
    return model.to_bytes()


@pytest.fixture(scope="session")
def starter_database(postgres):
    from essaymark_store.bootstrap import prepare

    url = postgres.new_database()
    prepare(url)
    return url


@pytest.fixture
def prepared_url(starter_database):
    """A database with only the starter in it. It is emptied, since copying the pack is slow."""
    with psycopg.connect(starter_database) as connection:
        connection.execute(EMPTY)
    return starter_database


@pytest.fixture
def engine(prepared_url):
    from essaymark_store.database import create_engine

    engine = create_engine(prepared_url, connections=8)
    yield engine
    engine.dispose()


@pytest.fixture
def call(engine):
    """Run a function of the store as one transaction. `call.run(name)` is a current run."""
    from essaymark_store import runs

    def transact(function, *arguments, **options):
        with engine.begin() as connection:
            return function(connection, *arguments, **options)

    transact.run = lambda name, tenant_id=DEFAULT: transact(runs.current, tenant_id, name)
    return transact


@pytest.fixture
def work(engine, redis_url, tmp_path_factory):
    """Score all that is waiting, as a worker would, and count the results; `turn()` is a batch."""
    from essaymark_store.broker import Broker
    from essaymark_worker.batches import BatchWorker
    from essaymark_worker.scorers import ScorerCache

    broker = Broker(redis_url)
    scorers = ScorerCache(engine, tmp_path_factory.getbasetemp() / "knowledge")
    worker = BatchWorker(engine, broker, scorers, lease_seconds=120)

    def score_all():
        return sum(turn["essays"] for turn in iter(score_all.turn, None))

    score_all.turn = lambda: worker.take_turn("lease")
    score_all.worker = worker
    yield score_all
    broker.close()


@pytest.fixture
def train(engine, tmp_path_factory):
    """Do the next training, as a worker would."""
    from essaymark_worker.scorers import ScorerCache
    from essaymark_worker.training import TrainingWorker

    def take_next():
        scorers = ScorerCache(engine, tmp_path_factory.getbasetemp() / "knowledge")
        worker = TrainingWorker(engine, scorers, lease_seconds=120)
        worker.take(*worker.look())

    return take_next


@pytest.fixture
def hosts(monkeypatch):
    """Each name's addresses, in the place of DNS: no test looks a webhook's host up."""
    from essaymark_store import receivers

    known = {"127.0.0.1": ["127.0.0.1"]}

    def resolve(host):
        if host not in known:
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return known[host]

    monkeypatch.setattr(receivers, "resolve", resolve)
    return known


@pytest.fixture
def api_settings(prepared_url, redis_url, tmp_path, hosts):
    return Settings(home=tmp_path, database_url=prepared_url, redis_url=redis_url)


@pytest.fixture
def api(api_settings, call):
    """An HTTP client that holds an admin's key."""
    from essaymark_api.app import create_app
    from essaymark_store import keys

    headers = {"Authorization": f"Bearer {call(keys.create, DEFAULT, 'owner', 'admin')}"}
    with TestClient(create_app(api_settings), headers=headers) as client:
        yield client
