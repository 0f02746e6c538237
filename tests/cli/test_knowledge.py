import json
import math

import psutil
import pytest
from click.testing import CliRunner

from essaymark.association import read_summary
from essaymark.knowledge import STARTER
from essaymark_cli.main import main
from tests.packs import pairs_file, random_paragraphs, write_corpus
from tests.real_stack import User, alive, until


@pytest.fixture
def knowledge(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.txt").write_text("The dog barked.\nA dog barked, and barked!\nCats purr.\n")
    (tmp_path / "b.txt").write_text("The dog slept.\n")

    def run(line, code=0, **settings):
        result = CliRunner().invoke(main, ["knowledge", *line.split()], env=settings)
        assert result.exit_code == code, result.output
        return result

    run("build a.txt --out pack --only pairs --jobs 1")
    return run


def test_pmi_prints_the_number_last(knowledge):
    last = knowledge("pmi Dog barked --knowledge pack").stdout.split()[-1]
    assert float(last) == pytest.approx(math.log2(2 * 3 / (2 * 2)), abs=1e-6)


def test_pmi_says_when_a_pair_or_a_word_was_never_seen(knowledge):
    assert knowledge("pmi dog purr --knowledge pack").stdout.split()[-1] == "unseen"
    result = knowledge("pmi dog zebra --knowledge pack --json")
    assert json.loads(result.stdout)["pmi"] is None


def test_add_makes_a_new_version_of_the_kinds_held_and_can_leave_the_old_pack(knowledge):
    before = knowledge("list pack --json").stdout
    added = json.loads(knowledge("add b.txt --from pack --out more --jobs 1 --json").stdout)
    whole = json.loads(knowledge("build a.txt b.txt --out all --only pairs --jobs 1 --json").stdout)
    assert added["versions"] == whole["versions"] != json.loads(before)
    assert knowledge("list pack --json").stdout == before


def test_load_stores_each_version_once_and_list_shows_them(knowledge, database_url):
    lines = ("load pack", "load pack", "add b.txt --out pack --jobs 1", "load pack")
    said = [knowledge(line, ESSAYMARK_DATABASE_URL=database_url).stderr for line in lines]
    assert "Loaded the pairs of pack." in said[0] and "Loaded the pairs of pack." in said[3]
    assert "pack is already loaded." in said[1] and "Loaded" not in said[1]
    listed = json.loads(knowledge("list --json", ESSAYMARK_DATABASE_URL=database_url).stdout)
    assert [(each["kind"], each["paragraphs"]) for each in listed] == [("pairs", 3), ("pairs", 4)]
    assert listed[1]["version"] in knowledge("list", ESSAYMARK_DATABASE_URL=database_url).stdout


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("add b.txt --out nowhere", 1, "not a knowledge pack"),
        ("pmi dog cat --knowledge a.txt", 1, "not a knowledge pack"),
        ("build a.txt --out p --memory 4", 2, "such as 800MB"),
        ("build a.txt --out p --memory 1MB", 2, "at least 500MB"),
        ("build a.txt --out p --jobs 0", 2, "--distributed"),
    ],
)
def test_a_mistake_is_explained(knowledge, line, code, message):
    assert message in knowledge(line, code).stderr


def test_a_killed_build_leaves_no_process_and_resumes_to_the_same_counts(tmp_path):
    paragraphs = random_paragraphs(9, 3000)
    corpus = write_corpus(tmp_path / "corpus.txt", paragraphs)
    user = User(tmp_path)
    line = ("knowledge", "build", corpus, "--out", tmp_path / "pack", "--only=pairs", "--jobs=2")
    with user.launch(*line) as build:
        until(
            lambda: list(tmp_path.glob("pack/.build-*/pairs-new/tokenise/.partial-*")), pause=0.01
        )
        children = psutil.Process(build.pid).children()
        build.kill()
    until(lambda: not alive(children))
    assert "resuming" in user.run(*line).stderr
    assert sorted(path.name for path in (tmp_path / "pack").iterdir()) == [".lock", "pairs.zip"]
    expected = read_summary(pairs_file(tmp_path / "whole", paragraphs))
    assert read_summary(tmp_path / "pack" / "pairs.zip") == expected


def test_the_starter_is_small_and_knows_everyday_associations(knowledge):
    assert (STARTER / "pairs.zip").stat().st_size <= 32_000_000
    assert float(knowledge("pmi dog tail").stdout.split()[-1]) > 2
