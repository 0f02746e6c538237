import pytest
from sqlalchemy import select, update

from essaymark.errors import KnowledgeError
from essaymark.facts.repository import file as layout
from essaymark.facts.repository import terms
from essaymark.facts.repository.merging import merge
from essaymark.facts.repository.rows import clean_row
from essaymark.knowledge import open_pack
from essaymark_store import knowledge, tables
from essaymark_store.database import transaction

SUBJECTS = ["Émile Zola", "Ulm", "Ulm Minster", "ulm", "北京", "\U0001f3c5", "a\\N\tb\0", "Zola"]
ROWS = [
    clean_row(name, "is in", f"place {n}", n + 1, "" if n else name, f"{name} is\there." * (n % 2))
    for name in SUBJECTS
    for n in range(9)
]


@pytest.fixture
def file(tmp_path):
    merge([], path := tmp_path / "extractions.bin", ROWS)
    return path


@pytest.fixture
def connection(database_url):
    with transaction(database_url) as connection:
        yield connection


@pytest.fixture
def new_alias(monkeypatch):
    def add(word, meaning):
        monkeypatch.setitem(terms._ALIASES, (word,), meaning)
        monkeypatch.setattr(terms, "_ALIAS_OPENINGS", terms._ALIAS_OPENINGS | {word})
        for module in ("file", "extractions"):
            monkeypatch.setattr(f"essaymark.facts.repository.{module}.INDEX_RULES", "later")
        layout._term_keys.cache_clear()

    yield add
    layout._term_keys.cache_clear()


def test_a_copy_from_postgres_is_the_packs_file(connection, file, tmp_path):
    version = knowledge.load_extractions(connection, file)
    assert knowledge.local_extractions(connection, version, tmp_path).version == version
    assert next(tmp_path.glob(f"*/{version}")).read_bytes() == file.read_bytes()


def test_postgres_holds_the_triples_with_counts_and_sources(connection, file):
    knowledge.load_extractions(connection, file)
    table = tables.extractions
    found = select(table.c.predicate, table.c.count, table.c.source)
    found = found.filter_by(subject="Émile Zola", value="place 0")
    assert connection.execute(found).all() == [("is in", 1, "Émile Zola")]


def test_loading_a_version_again_changes_nothing(connection, file):
    version, again = (
        knowledge.load_extractions(connection, file),
        knowledge.load_extractions(connection, file),
    )
    assert [(v.version, v.size) for v in knowledge.versions(connection)] == [(again, len(ROWS))]
    assert version == again


def test_a_damaged_copy_is_made_again(connection, file, tmp_path):
    version = knowledge.load_extractions(connection, file)
    knowledge.local_extractions(connection, version, tmp_path)
    copy = next(tmp_path.glob(f"*/{version}"))
    copy.write_bytes(file.read_bytes()[:40] + b"????" + file.read_bytes()[44:])
    assert list(knowledge.local_extractions(connection, version, tmp_path)) == sorted(ROWS)


def test_rows_edited_in_the_database_are_not_passed_off_as_their_version(
    connection, file, tmp_path
):
    version = knowledge.load_extractions(connection, file)
    connection.execute(update(tables.extractions).values(count=7))
    with pytest.raises(KnowledgeError, match="have been changed"):
        knowledge.local_extractions(connection, version, tmp_path)


def test_a_version_that_was_never_loaded_says_how_to_load_it(connection, tmp_path):
    with pytest.raises(KnowledgeError, match="knowledge load"):
        knowledge.local_extractions(connection, "0123", tmp_path)


def test_a_copy_that_cannot_be_written_lets_go_of_the_connection(
    connection, file, tmp_path, monkeypatch
):
    def fill_disk(rows, path):
        next(rows)
        raise OSError("No space left on device")

    version = knowledge.load_extractions(connection, file)
    monkeypatch.setattr("essaymark.facts.repository.merging.write_sorted", fill_disk)
    with pytest.raises(OSError, match="No space") as failure:
        knowledge.local_extractions(connection, version, tmp_path)
    # While the traceback lives, so does the generator, which only closing can stop.
    assert failure.traceback
    assert not connection.connection.driver_connection.lock.locked()


def test_a_copy_is_made_again_when_the_aliases_change(connection, file, tmp_path, new_alias):
    version = knowledge.load_extractions(connection, file)
    assert knowledge.local_extractions(connection, version, tmp_path).count(("zola",)) == 18
    new_alias("zola", "the_author")
    copy = knowledge.local_extractions(connection, version, tmp_path)
    assert (copy.version, copy.count(("zola",)), copy.count(("the_author",))) == (version, 0, 18)


def test_a_pack_that_other_aliases_indexed_is_read_whole(file, tmp_path, new_alias, monkeypatch):
    monkeypatch.setenv("ESSAYMARK_CACHE", str(tmp_path / "cache"))
    before = file.read_bytes()
    new_alias("zola", "the_author")
    assert open_pack(file.parent).extractions.count(("the_author",)) == 18
    assert file.read_bytes() == before
