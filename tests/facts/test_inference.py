"""Support that needs a second reading of the sentence, other words, or two rows."""

import pytest

from essaymark.facts import Extractions, check_facts
from essaymark.facts.repository.rows import Row

TRIPLES = """
Jane Austen | was born in | Steventon
Jane Austen | was | English novelist
Jane Austen | was | satirist
Jane Austen | wrote | Emma
Emma | is novel by | Jane Austen
Steventon | is | town
Steventon | is in | Hampshire
Thomas Mann | was born in | 1875
Thomas Mann | wrote | Death in Venice
Death in Venice | is novella by | Thomas Mann
Death in Venice | was published in | 1912
Thomas Edison | was born in | 1847
Thomas Edison | invented | phonograph
Alexander Bell | was born in | 1847
Alexander Bell | invented | telephone
Jonas Salk | developed | polio vaccine
Napoleon | was defeated at | Waterloo
Napoleon | was | French emperor
Charles Darwin | 's | theory of evolution
Meryl Streep | won | Academy Award for Best Actress
James Cook | completed voyages across | Pacific
Amelia Earhart | flew across | Atlantic
Abraham Lincoln | ended | slavery
Lisbon earthquake | occurred in | 1755
Lima | is capital of | Peru
Louvre | is in | Paris
"""


@pytest.fixture
def verdicts(analyse):
    triples = (line.split(" | ") for line in TRIPLES.strip().splitlines())
    rows = [Extractions.of(Row(*triple, 1, triple[0]) for triple in triples)]
    return lambda text: {claim.verdict for claim in check_facts(analyse(text), rows).claims}


@pytest.mark.parametrize(
    ("form", "right", "wrong"),
    [
        ("Edison amazed the public by inventing the {}.", "phonograph", "bicycle"),
        ("Edison stayed up late to invent the {}.", "phonograph", "bicycle"),
        ("Napoleon gave up after {} at Waterloo.", "being defeated", "winning"),
        ("The author of {}, Jane Austen, never married.", "Emma", "Ivanhoe"),
        ("Jane Austen, one of the greatest {}, never married.", "novelists", "sculptors"),
        ("{} such as Jane Austen watch people closely.", "Novelists", "Chemists"),
        ("Think of Austen, whose novel {} still sells.", "Emma", "Ivanhoe"),
        ("The {} Lisbon earthquake shook all Europe.", "1755", "1855"),
        ("We read Thomas Mann's Death in {} at school.", "Venice", "Vienna"),
        ("Salk developed a vaccine for {}.", "polio", "measles"),
        ("Jane Austen was a novelist from {}.", "England", "Norway"),
        ("Jane Austen was an English {}.", "satirist", "sculptor"),
        ("Jane Austen was a great {}.", "writer", "scientist"),
        ("Jane Austen was {}.", "English", "Danish"),
        ("Jane Austen was born in {}.", "Hampshire", "Yorkshire"),
        ("Emma was {} by Jane Austen.", "drafted", "burned"),
        ("The theory of {} was proposed by Charles Darwin.", "evolution", "gravity"),
        ("Meryl Streep won {}.", "an Oscar", "a Grammy"),
        ("James Cook sailed across the {}.", "Pacific", "Baltic"),
        ("Amelia Earhart {} the Atlantic.", "crossed", "sailed across"),
        ("Abraham Lincoln {} slavery.", "ended", "created"),
        ("{} is home to the Louvre.", "Paris", "Lyon"),
        ("Emma is Jane Austen's {}.", "novel", "rival"),
    ],
)
def test_the_true_wording_is_supported_and_the_false_is_not(verdicts, form, right, wrong):
    assert "supported" in verdicts(form.format(right))
    assert "supported" not in verdicts(form.format(wrong))


@pytest.mark.parametrize("thing", ["phonograph", "telephone"])
@pytest.mark.parametrize(
    "form",
    [
        "Edison grew rich without inventing the {}.",
        "Edison did not grow rich by inventing the {}.",
        "Edison surprised us by not inventing the {}.",
        "Edison dreamed of inventing the {}.",
        "Edison hired a clerk to invent the {}.",
        "Edison thanked a friend for inventing the {}.",
        "Edison might have grown rich by inventing the {}.",
        "Did Edison grow rich by inventing the {}?",
        "If Edison grew rich by inventing the {}, he was lucky.",
        "Some people say that Edison grew rich by inventing the {}.",
    ],
)
def test_a_second_reading_finds_no_assertion_where_there_is_none(verdicts, form, thing):
    assert verdicts(form.format(thing)) <= {"unverified"}


@pytest.mark.parametrize(
    "text",
    [
        "Thomas Edison amazed the public by inventing the telephone.",
        "The author of Emma, Thomas Mann, was German.",
        "The 1855 Lisbon earthquake shook all Europe.",
    ],
)
def test_what_a_sentence_takes_for_granted_can_be_contradicted(verdicts, text):
    assert "contradicted" in verdicts(text)


def test_an_aim_is_never_contradicted(verdicts):
    assert verdicts("Thomas Edison stayed up late to invent the telephone.") <= {"unverified"}
