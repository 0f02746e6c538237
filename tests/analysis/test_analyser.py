import csv
import pickle
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from essaymark.analysis import convolutions
from essaymark.analysis.analyser import Analyser
from tests.analysis.stock import agreement_with_stock, changed_by_batching, mixed_sample


@pytest.fixture(scope="module")
def examples():
    path = Path(__file__).parents[2] / "examples" / "essays.csv"
    with path.open(encoding="utf-8", newline="") as lines:
        return [row["text"] for row in csv.DictReader(lines)]


def test_examples_get_the_answers_of_stock_spacy(analyser, examples):
    agreement = agreement_with_stock(analyser, examples)
    assert agreement.pop("names") >= 0.9
    assert min(agreement.values()) >= 0.999


def test_real_essays_get_the_answers_of_stock_spacy(analyser, shared):
    agreement = agreement_with_stock(analyser, mixed_sample(200))
    assert agreement.pop("names") >= 0.95
    assert min(agreement.values()) >= 0.999


def test_batches_change_no_bit(analyser, examples):
    assert changed_by_batching(analyser, [*examples, "", "Yes"], sizes=(2, 5, 14)) == 0


def test_an_overflowing_cache_changes_no_bit(analyser, examples, monkeypatch):
    monkeypatch.setattr(convolutions, "CACHED_FORMS", 100)
    assert Analyser().analyse(examples) == analyser.analyse(examples)


def test_new_words_do_not_grow_the_vocabularies(analyser, analyse):
    def sizes():
        vocabularies = analyser._pipeline._vocab, analyser._tokenizer._spacy.vocab
        return [(len(list(vocab)), len(vocab.strings)) for vocab in vocabularies]

    analyse("Mary went to Paris.")
    before = sizes()
    analyser.analyse([f"The qz{n}xk, went (zz{n}ly) home." for n in range(50)])
    assert sizes() == before


def test_a_sentence_is_tagged_parsed_and_lemmatised(analyse):
    analysis = analyse("Marie Curie won two prizes.")
    assert analysis.tags == ("NNP", "NNP", "VBD", "CD", "NNS", ".")
    assert analysis.lemmas == ("marie", "curie", "win", "two", "prize", ".")
    assert analysis.heads == (1, 2, 2, 4, 2, 2)
    assert analysis.children[2] == (1, 4, 5)
    assert analysis.entities[0] == (0, 2, "PERSON")
    assert analysis.word_indices == (0, 1, 2, 3, 4)


def test_an_analysis_cannot_be_changed(analyse):
    analysis = analyse("Dogs bark.")
    with pytest.raises(ValueError, match="read-only"):
        analysis.tag_margins[0] = 0
    assert pickle.loads(pickle.dumps(analysis)) == analysis


def test_kept_sentences_are_renumbered_but_keep_their_offsets(analyse):
    whole = analyse("It rained all day.\n\nWe stayed inside. Then @PERSON1 flew to Paris.")
    kept = whole.keep_sentences([2])
    assert kept.words == ("Then", "@PERSON1", "flew", "to", "Paris", ".")
    assert (kept.sentences, kept.paragraphs) == ((range(6),), (range(6),))
    assert (kept.masks, kept.heads[1], kept.entities[-1]) == ({1}, 2, (4, 5, "GPE"))
    assert whole.text[kept.starts[4] : kept.ends[4]] == "Paris"
    assert len(whole.keep_sentences([])) == 0


@given(st.text(st.one_of(st.characters(), st.sampled_from(" \n\r.'AaI@1_")), max_size=80))
def test_any_text_gives_ordered_tokens_in_whole_trees(analyser, text):
    (analysis,) = analyser.analyse([text])
    everything = list(range(len(analysis)))
    assert [i for sentence in analysis.sentences for i in sentence] == everything
    assert [i for paragraph in analysis.paragraphs for i in paragraph] == everything
    assert all(analysis.heads[i] in sentence for sentence in analysis.sentences for i in sentence)
    assert list(analysis.starts) == sorted(analysis.starts)
    assert all(0 <= a < b <= len(text) for a, b in zip(analysis.starts, analysis.ends, strict=True))
    assert all(word.split() == [word] for word in analysis.words)
