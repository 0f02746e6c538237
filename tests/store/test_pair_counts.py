import itertools

import numpy as np
import pytest
from sqlalchemy import func, select, text

from essaymark.association import PairCounts, read_summary
from essaymark.errors import KnowledgeError
from essaymark_store import knowledge
from essaymark_store.database import transaction
from tests.packs import (
    WORDS,
    brute_force,
    brute_force_pmi,
    pairs_file,
    pmi_matrix,
    random_paragraphs,
)

PARAGRAPHS = random_paragraphs(7, 800)


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return pairs_file(tmp_path_factory.mktemp("stored"), PARAGRAPHS)


@pytest.fixture
def connection(database_url):
    with transaction(database_url) as connection:
        yield connection


def test_a_copy_from_postgres_is_the_packs_counts(connection, file, tmp_path, monkeypatch):
    monkeypatch.setattr(knowledge, "BLOCK_BYTES", 100)
    version = knowledge.load_pairs(connection, file)
    copy = knowledge.local_pairs(connection, version, tmp_path)
    assert copy.summary == read_summary(file)
    expected = pmi_matrix(PairCounts.open(file), WORDS)
    assert np.array_equal(pmi_matrix(copy, WORDS), expected, equal_nan=True)


def test_sql_looks_up_any_pair(connection, file):
    version = knowledge.load_pairs(connection, file)
    counts, pmi = brute_force(PARAGRAPHS), brute_force_pmi(PARAGRAPHS)
    words = sorted([*WORDS[:12], *WORDS[12::12], "unknown"])
    for x, y in itertools.combinations(words, 2):
        query = select(func.pair_count(version, x, y), func.pair_pmi(version, y, x))
        assert tuple(connection.execute(query).one()) == pytest.approx(
            (counts[x, y], pmi.get((x, y)))
        )
    assert connection.scalar(select(func.pair_count(version, x, x))) == counts[x, x]


def test_versions_are_kept_side_by_side_and_loaded_once(connection, file, tmp_path):
    other = pairs_file(tmp_path, [["one", "two"]])
    loaded = [knowledge.load_pairs(connection, path) for path in (file, other, file)]
    assert [each.version for each in knowledge.versions(connection)] == loaded[:2]
    rows = connection.scalar(text("SELECT count(*) FROM pair_rows"))
    assert rows == read_summary(file).words + 2


@pytest.mark.parametrize("change", ["paragraphs = 1", r"partners = '\xffff7c'", "partners = ''"])
def test_counts_that_were_altered_in_the_database_are_refused(connection, file, tmp_path, change):
    version = knowledge.load_pairs(connection, file)
    connection.execute(text(f"UPDATE pair_rows SET {change} WHERE rank = 3"))
    with pytest.raises(KnowledgeError, match="damaged"):
        knowledge.local_pairs(connection, version, tmp_path)


def test_a_version_that_was_never_loaded_says_how_to_load_it(connection, tmp_path):
    with pytest.raises(KnowledgeError, match="knowledge load"):
        knowledge.local_pairs(connection, "0123456789abcdef", tmp_path)


@pytest.mark.timeout(30)
def test_a_copy_that_fills_the_disk_leaves_the_connection_usable(
    connection, file, tmp_path, monkeypatch
):
    def fill_the_disk(stored, folder):
        blocks = stored.blocks()
        next(blocks)
        raise OSError("No space left on device")

    monkeypatch.setattr(knowledge, "BLOCK_BYTES", 100)
    monkeypatch.setattr("essaymark.association.mapped_copy._unpack", fill_the_disk)
    version = knowledge.load_pairs(connection, file)
    with pytest.raises(OSError, match="No space") as failure:
        knowledge.local_pairs(connection, version, tmp_path)
    assert failure.tb  # It keeps the half-read rows alive, as it does during a rollback.
    connection.rollback()
