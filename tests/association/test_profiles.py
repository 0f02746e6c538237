import itertools
import statistics

import pytest

from essaymark.association import PAIRS_FILE, PairCounts, profile, profiles
from essaymark.association.profiles import content_word_types
from essaymark.knowledge import STARTER
from tests.packs import brute_force_pmi, pairs_file

CORPUS = [
    ["dog", "barked", "wagged", "tail"],
    ["dog", "tail", "cat"],
    ["dog", "cat", "garden"],
    ["cat", "garden", "slept"],
    *[["filler"]] * 20,
]
TEXT = "The dog barked and wagged its tail. The DOG slept in the garden near a zebra."


@pytest.fixture(scope="module")
def counts(tmp_path_factory):
    return PairCounts.open(pairs_file(tmp_path_factory.mktemp("profiles"), CORPUS))


def test_content_words_are_types_of_nouns_verbs_adjectives_and_adverbs_unlemmatised(analyse):
    text = "Anna's two dogs quickly chased a red ball, and the dog chased @PERSON1 in 1999."
    expected = ["anna", "dogs", "quickly", "chased", "red", "ball", "dog"]
    assert content_word_types(analyse(text)) == expected


def test_a_profile_describes_the_seen_pairs_alone(analyse, counts):
    words = sorted(["dog", "barked", "wagged", "tail", "slept", "garden", "zebra"])
    known = brute_force_pmi(CORPUS)
    values = [known[pair] for pair in itertools.combinations(words, 2) if pair in known]
    found = profile(analyse(TEXT), counts)
    assert found.pairs == len(values) == 8
    assert found.coverage == 8 / 21
    assert found.mean_pmi == pytest.approx(statistics.mean(values))
    assert found.hat == pytest.approx(100 * sum(7 / 3 < pmi <= 11 / 3 for pmi in values) / 8)
    assert found.bands["highest"] == pytest.approx(100 * sum(pmi > 4 for pmi in values) / 8)
    assert len(found.bins) == 60
    assert sum(found.bins) == pytest.approx(1)


def test_the_evidence_is_the_tightest_and_loosest_pairs(analyse, counts):
    found = profile(analyse(TEXT), counts)
    assert {found.tightest[0].first, found.tightest[0].second} == {"barked", "wagged"}
    assert {found.loosest[0].first, found.loosest[0].second} == {"dog", "garden"}
    assert not set(found.tightest) & set(found.loosest)


@pytest.mark.parametrize(
    "text", ["", "...", "Dog.", "The dog barked.", "Zebras graze very slowly."]
)
def test_too_few_pairs_give_no_profile(analyse, counts, text):
    assert profile(analyse(text), counts) is None


def test_a_very_long_list_of_words_is_thinned(analyse, counts, monkeypatch):
    monkeypatch.setattr(profiles, "MAX_WORD_TYPES", 6)
    found = profile(analyse(TEXT), counts)
    assert found.coverage == found.pairs / 15


def test_with_the_starter_a_focused_text_is_tighter_than_a_scattered_one(analyse):
    starter = PairCounts.open(STARTER / PAIRS_FILE)
    tight = profile(analyse("The doctor gave the sick patient medicine in the hospital."), starter)
    loose = profile(analyse("Green ideas sleep furiously under the federal music."), starter)
    assert tight.mean_pmi > loose.mean_pmi + 1
