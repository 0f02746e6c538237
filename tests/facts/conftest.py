import pytest

from essaymark.facts import Extractions, check_facts
from essaymark.knowledge.fact_steps import extract_shard
from tests.facts.encyclopedia import ARTICLES


@pytest.fixture(scope="session")
def encyclopedia(tmp_path_factory):
    path = tmp_path_factory.mktemp("encyclopedia") / "extractions.bin"
    extract_shard(ARTICLES.items(), path)
    return Extractions.open(path)


@pytest.fixture
def check(analyse, encyclopedia):
    return lambda text: check_facts(analyse(text), encyclopedia).facts
