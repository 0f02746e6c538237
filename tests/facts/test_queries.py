"""Sections 5 and 6.1, on the paper's own examples."""

import pytest

from essaymark.facts.counts.queries import PATHS, build_queries, np1, np2, np3, relax
from essaymark.facts.syntax.entities import gender_of, named_entities

KROEMER = "Kroemer received the Nobel Prize for his work on the Heterojunction Bipolar Transistor."


@pytest.fixture
def queries(analyse):
    return lambda text: {
        (q.entity, " ".join(q.words), q.path) for q in build_queries(analyse(text))
    }


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("They want a Nobel Prize in a science field.", ("Nobel Prize", "a science field", "↓")),
        ("Consider the prestige of the Nobel Prize.", ("Nobel Prize", "the prestige", "↑")),
        ("We admire Kidman's talent.", ("Kidman", "talent", "↑")),
        (KROEMER, ("Kroemer", "the Nobel Prize", "↑↓")),
        (KROEMER, ("Kroemer", "the Heterojunction Bipolar Transistor", "↑↓↓")),
        ("We saw the source of Kidman's talent.", ("Kidman", "the source", "↑↑")),
        ("We met Fleming, who discovered penicillin.", ("Fleming", "penicillin", "↓↓")),
        ("Darwin wrote a book about the origin of species.", ("Darwin", "species", "↑↓↓↓")),
        ("Kidman's talent won an award.", ("Kidman", "an award", "↑↑↓")),
    ],
)
def test_each_dependency_path_gives_a_query(queries, text, query):
    assert query in queries(text)
    assert query[2] in PATHS


def test_a_time_is_a_noun_phrase(queries):
    found = queries("Chaucer, in the 14 century, wrote tales.")
    assert ("Chaucer", "the 14 century") in {query[:2] for query in found}


def test_a_person_is_followed_for_as_long_as_each_sentence_has_an_anaphor(queries):
    found = queries(
        "Nicole Kidman left school. She made films. Kidman won an award. Cinemas closed. "
        "She bought a farm."
    )
    assert {(entity, phrase) for entity, phrase, _ in found} == {
        ("Nicole Kidman", "school"),
        ("Nicole Kidman", "films"),
        ("Nicole Kidman", "an award"),
    }


@pytest.mark.parametrize("name", ["Nicole Kidman", "Robbie Kidman"])
def test_a_name_of_another_or_no_clear_gender_takes_no_pronoun(queries, name):
    assert queries(f"{name} left school. He made films.") == {(name, "school", "↑↓")}


def test_gender_comes_from_the_first_name():
    names = ["Dr. Martin Luther King", "Marie Curie", "Robbie Kidman", "Kroemer"]
    assert list(map(gender_of, names)) == ["male", "female", None, None]


def test_titles_are_entities_and_the_grey_area_is_not(analyse):
    analysis = analyse("On Monday a Turkish boy read The Lord of the Rings in Iraq.")
    names = [" ".join(analysis.words[name.start : name.stop]) for name in named_entities(analysis)]
    assert names == ["The Lord of the Rings", "Iraq"]


def test_relaxation_drops_determiners_and_very_frequent_premodifiers():
    words, tags = ["a", "very", "beautiful", "photograph"], ["DT", "RB", "JJ", "NN"]
    assert relax(words, tags) == ["beautiful", "photograph"]
    assert np1(words, tags) == ["photograph"]


def test_np2_is_the_rarest_word():
    assert np2(["the", "author", "Orhan", "Phamuk"]) == ["Orhan"]
    assert np2(["category", "3", "hurricane"]) == ["hurricane"]
    assert np2(["the", "autherr", "Orhan", "Phamuk"]) == ["autherr"]


def test_np3_is_the_rightmost_capitalised_word():
    assert np3(["the", "actress", "Nicole", "Kidman"]) == ["Kidman"]
    assert np3(["a", "photograph"]) == []
