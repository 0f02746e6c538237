import gzip
import json

import pytest
from click.testing import CliRunner

from essaymark_cli.main import main

LOVELACE = "7\tAda Lovelace\twas born in\t1815\tada lovelace\tbe bear in\t1815\t3\t0.9\tnotes\n"


@pytest.fixture
def knowledge(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, code=0, **options):
        result = CliRunner().invoke(main, ["knowledge", *arguments], **options)
        assert result.exit_code == code, result.output
        return result

    return run


def test_lookup_answers_from_the_starter(knowledge):
    assert "Louisa May Alcott" in knowledge("lookup", "Little Women", "Alcott").stdout
    assert "Jane Austen" in knowledge("lookup", "Jane Austin", "--limit", "1").stdout


def test_lookup_says_when_there_is_nothing(knowledge):
    result = knowledge("lookup", "Qzxwv", "--json")
    assert (result.stdout.strip(), result.stderr) == ("[]", "No extraction holds 'Qzxwv'.\n")


def test_extract_prints_a_json_line_for_each_triple(knowledge, tmp_path):
    (tmp_path / "texts").write_text("Bell invented the telephone .\n\n...\nUlm is a city.\n")
    first, second = map(json.loads, knowledge("extract", "texts").stdout.splitlines())
    assert 0.5 < first.pop("confidence") < 1
    assert first == {
        "sentence": "Bell invented the telephone .",
        "arg1": "Bell",
        "predicate": "invented",
        "arg2": "the telephone",
    }
    assert second["arg1"] == "Ulm"


def test_import_adds_to_what_build_made(knowledge, tmp_path):
    article = {"title": "Ada Lovelace", "text": "Ada Lovelace was a writer. She lived in London."}
    (tmp_path / "corpus.jsonl").write_text(json.dumps(article))
    (tmp_path / "tuples.gz").write_bytes(gzip.compress(f"{LOVELACE}broken\n".encode()))
    knowledge("build", "corpus.jsonl", "--out", "pack", "--only", "facts", "--jobs", "1")
    assert "Left out 1 line" in knowledge("import", "tuples.gz", "--out", "pack").stderr
    found = json.loads(knowledge("lookup", "Lovelace", "--knowledge", "pack", "--json").stdout)
    assert {(row["value"], row["count"], row["source"]) for row in found} == {
        ("writer", 1, "Ada Lovelace"),
        ("London", 1, "Ada Lovelace"),
        ("1815", 3, "notes"),
    }


def test_a_refused_import_leaves_the_pack_as_it_was(knowledge, tmp_path):
    (tmp_path / "good").write_text(LOVELACE)
    (tmp_path / "essays.csv").write_text("essay_id,text\n")
    knowledge("import", "good", "--out", "pack")
    before = (tmp_path / "pack" / "extractions.bin").read_bytes()
    result = knowledge("import", "good", "essays.csv", "--out", "pack", code=1)
    assert "Line 1 of essays.csv is not an extraction" in result.stderr
    assert (tmp_path / "pack" / "extractions.bin").read_bytes() == before


def test_importing_a_file_again_changes_nothing(knowledge, tmp_path):
    doubtful = LOVELACE.replace("0.9", "0.2").replace("born", "baptised")
    (tmp_path / "tuples").write_text(LOVELACE + doubtful)
    (tmp_path / "copy.gz").write_bytes(gzip.compress((LOVELACE + doubtful).encode()))
    (tmp_path / "other").write_text(LOVELACE)

    def counts():
        found = json.loads(knowledge("lookup", "Lovelace", "--knowledge", "pack", "--json").stdout)
        return sorted(row["count"] for row in found)

    knowledge("import", "tuples", "tuples", "--out", "pack", "--min-confidence", "0.5")
    assert counts() == [3]
    knowledge("import", "tuples", "--out", "pack")
    assert counts() == [3, 3]
    before = (tmp_path / "pack" / "extractions.bin").read_bytes()
    again = knowledge("import", "copy.gz", "--out", "pack")
    assert "Left out 2 lines imported before" in again.stderr
    assert (tmp_path / "pack" / "extractions.bin").read_bytes() == before
    knowledge("import", "other", "--out", "pack")
    assert counts() == [3, 6]


def test_a_limit_on_pairs_is_said_to_be_ignored_for_facts(knowledge, tmp_path):
    (tmp_path / "corpus.txt").write_text("Ada Lovelace was a writer.")
    done = knowledge("build", "corpus.txt", "--out=p", "--only=facts", "--jobs=1", "--max-words=5")
    assert "limit only pair counts" in done.stderr
