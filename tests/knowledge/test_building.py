import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from essaymark.association import counting, read_summary
from essaymark.errors import ConflictError, InputError
from essaymark.knowledge import building, locked_pack, open_pack, pair_steps, shards
from essaymark.knowledge.building import run_task
from essaymark.knowledge.pack import pack_versions
from essaymark.knowledge.tasks import PROCESS_BYTES, share_memory
from tests.packs import (
    WORDS,
    brute_force,
    build,
    pairs_file,
    random_paragraphs,
    stored_counts,
    write_corpus,
)

CORPORA = st.lists(st.lists(st.sampled_from(WORDS[:25]), min_size=1), min_size=1, max_size=25)
few_examples = settings(
    max_examples=10, suppress_health_check=[HealthCheck.function_scoped_fixture]
)


@pytest.fixture
def spilling(monkeypatch):
    """Limits so low that a small corpus takes every path that a huge one does."""
    monkeypatch.setattr("essaymark.knowledge.corpus.PIECE_CHARACTERS", 100)
    monkeypatch.setattr(shards, "SHARD_CHARACTERS", 200)
    monkeypatch.setattr(pair_steps, "SHARDS_PER_INDEX", 2)
    monkeypatch.setattr(pair_steps, "MAX_TASK_PAIRS", 100)
    monkeypatch.setattr(counting, "MIN_ROW_RANGES", 2)
    monkeypatch.setattr(counting, "BLOCK_PAIRS", 20)


class Stopped(Exception):
    pass


def stopping_after(allowed, performed):
    def run(tasks):
        for task in tasks:
            if len(performed) == allowed:
                raise Stopped
            performed.append(task)
            yield run_task(task)

    return run


@few_examples
@given(paragraphs=CORPORA)
def test_counts_are_those_of_brute_force(spilling, tmp_path_factory, paragraphs):
    file = pairs_file(tmp_path_factory.mktemp("exact"), paragraphs)
    expected = brute_force(paragraphs)
    assert stored_counts(file) == expected
    summary = read_summary(file)
    assert (summary.paragraphs, summary.pruned) == (len(paragraphs), False)
    assert summary.pairs == sum(x != y for x, y in expected)


@few_examples
@given(first=CORPORA, second=CORPORA)
def test_adding_equals_building_from_everything(spilling, tmp_path_factory, first, second):
    folder = tmp_path_factory.mktemp("add")
    file = pairs_file(folder, first)
    build([write_corpus(folder / "more.txt", second)], file.parent, extend=str(file.parent))
    assert stored_counts(file) == brute_force(first + second)
    assert read_summary(file) == read_summary(pairs_file(folder / "whole", second + first))


def test_the_version_does_not_depend_on_how_the_work_was_cut_up(tmp_path, request):
    paragraphs = random_paragraphs(2, 100)
    whole = read_summary(pairs_file(tmp_path / "whole", paragraphs))
    request.getfixturevalue("spilling")
    assert read_summary(pairs_file(tmp_path / "cut", paragraphs)) == whole
    assert read_summary(pairs_file(tmp_path / "other", paragraphs[1:])).version != whole.version


def test_words_are_read_as_an_essays_are(analyse):
    text = "The Dogs’ owner didn’t pay $1,200.We (re-)read naïve e-mails, e.g. Mr. Lee's."
    analysis = analyse(text)
    assert pair_steps.word_types(text) == {analysis.lower[i] for i in analysis.word_indices}
    assert {"dogs", "we", "naïve"} <= pair_steps.word_types(text)


def test_pruned_counts_are_exact_for_the_words_kept_even_after_adding(tmp_path):
    first, second = random_paragraphs(3, 80), random_paragraphs(4, 80)
    file = pairs_file(tmp_path, first, max_words=5)
    kept = {word for word, _ in stored_counts(file)}
    build([write_corpus(tmp_path / "more.txt", second)], file.parent, extend=str(file.parent))
    expected = {pair: n for pair, n in brute_force(first + second).items() if kept >= set(pair)}
    assert stored_counts(file) == expected
    summary = read_summary(file)
    assert (summary.words, summary.paragraphs, summary.pruned) == (5, 160, True)


def test_a_stopped_build_resumes_without_repeating_a_task(spilling, tmp_path):
    paragraphs = random_paragraphs(5, 40)
    corpus = [write_corpus(tmp_path / "corpus.txt", paragraphs)]
    performed = []
    for allowed in range(2, 1000, 3):
        try:
            file = build(corpus, tmp_path / "pack", stopping_after(allowed, performed))
            break
        except Stopped:
            assert not (tmp_path / "pack" / "pairs.zip").exists()
    assert len(set(performed)) == len(performed) > 5
    assert stored_counts(file) == brute_force(paragraphs)
    assert not list(file.parent.glob(".build-*"))


def test_a_corpus_that_changed_is_not_resumed(spilling, tmp_path):
    corpus = [write_corpus(tmp_path / "corpus.txt", random_paragraphs(6, 40))]
    with pytest.raises(Stopped):
        build(corpus, tmp_path / "pack", stopping_after(2, []))
    write_corpus(corpus[0], [["other", "words"]])
    assert stored_counts(build(corpus, tmp_path / "pack")) == brute_force([["other", "words"]])


def test_an_add_that_stopped_between_the_two_kinds_does_not_count_twice(tmp_path, monkeypatch):
    def stop(job, out):
        raise Stopped

    file = pairs_file(tmp_path, [["one", "two"]])
    more = [write_corpus(tmp_path / "more.txt", [["two", "three"]])]
    with monkeypatch.context() as patch, pytest.raises(Stopped):
        patch.setattr(building, "build_extractions", stop)
        build(more, file.parent, only=None, extend=str(file.parent))
    build(more, file.parent, only=None, extend=str(file.parent))
    assert stored_counts(file) == brute_force([["one", "two"], ["two", "three"]])


def test_adding_facts_equals_building_from_everything(tmp_path):
    first, second = tmp_path / "a.txt", tmp_path / "b.txt"
    first.write_text("Marie Curie discovered radium.\nCharles Dickens wrote Oliver Twist.")
    second.write_text("Marie Curie discovered radium.\nMozart was born in Salzburg.")
    build([first], tmp_path / "added", only=None)
    build([second], tmp_path / "added", only=None, extend=str(tmp_path / "added"))
    build([first, second], tmp_path / "whole", only=None)
    assert pack_versions(tmp_path / "added") == pack_versions(tmp_path / "whole")
    assert len(open_pack(tmp_path / "added").extractions) >= 3
    build([second], tmp_path / "copy", only="pairs", extend=str(tmp_path / "whole"))
    assert pack_versions(tmp_path / "copy")[1] == pack_versions(tmp_path / "whole")[1]


@pytest.mark.parametrize(
    ("text", "message"),
    [("\n\n", "no text"), ("1 2 3 !", "no words"), ("word " * 30_000, "line of its own")],
    ids=["blank", "numbers", "one endless paragraph"],
)
def test_a_corpus_without_words_is_refused_and_the_pack_kept(tmp_path, text, message):
    file = pairs_file(tmp_path, [["one", "two"]])
    before = file.read_bytes()
    (tmp_path / "bad.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        build([tmp_path / "bad.txt"], file.parent)
    assert file.read_bytes() == before


def test_a_pack_inside_its_corpus_folder_is_not_read_as_text(tmp_path):
    file = pairs_file(tmp_path, [["one", "two"]])
    assert stored_counts(build([tmp_path], file.parent)) == brute_force([["one", "two"]])


def test_two_commands_cannot_change_one_pack(tmp_path):
    with locked_pack(tmp_path / "pack"), pytest.raises(ConflictError):
        pairs_file(tmp_path, [["one", "two"]])


@given(st.integers(5 * 10**8, 10**12), st.integers(1, 256))
def test_the_processes_fit_in_the_memory_given(memory, jobs):
    budget = share_memory(memory, jobs)
    directing = PROCESS_BYTES if budget.jobs > 1 else 0
    assert 1 <= budget.jobs <= jobs
    assert directing + budget.jobs * (PROCESS_BYTES + budget.task_memory) <= memory
