import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from essaymark.facts import Passage, check_facts, log_counts
from essaymark.facts.extraction.articles import article_rows
from essaymark.facts.extraction.whole import extract
from tests.facts.encyclopedia import ARTICLES, repository

NAMES = "Plato, Aristotle, Galileo, Shakespeare, Mozart, Darwin, Lincoln and Gandhi"


def counts(facts):
    return facts.entities, facts.queries, facts.matched, facts.filtered


@pytest.mark.parametrize(
    ("triple", "expected"),
    [
        ("Ansel Adams | took | beautiful photographs", (1, 1, 1, 1)),
        ("Ansel Adams | burned | a photograph", (1, 1, 1, 1)),
        ("Ansel Adams | might take | a photograph", (1, 1, 1, 0)),
        ("Ansel Adams Gallery | sold | a photograph", (1, 1, 1, 0)),
        ("Ansel Adams | never took | a photograph", (1, 1, 1, 0)),
        ("Ansel Adams | played | the piano", (1, 1, 0, 0)),
    ],
)
def test_the_four_counts_ignore_the_essays_predicate(analyse, triple, expected):
    essay = analyse("Ansel Adams took a very beautiful photograph.")
    assert counts(check_facts(essay, repository(triple)).facts) == expected


def test_features_are_the_counts_on_a_log_scale(check):
    assert log_counts(check("Edison invented the phonograph.")) == dict.fromkeys(
        ("entities", "queries", "matched", "filtered"), math.log(2)
    )


def test_repeating_a_fact_earns_nothing_more(check):
    fact = "Thomas Edison invented the phonograph. "
    assert counts(check(fact * 20 + "Edison invented the phonograph.")) == counts(check(fact))


@pytest.mark.parametrize("listing", [f"{NAMES}.", NAMES.replace(",", "."), NAMES.replace(",", "")])
def test_listing_names_earns_nothing(check, listing):
    essay = "Thomas Edison invented the phonograph, and we still listen.\n\n"
    assert counts(check(essay + listing)) == counts(check(essay))


def test_a_list_inside_a_sentence_counts_as_its_first_name(check):
    assert counts(check(f"Students admire {NAMES}.")) == counts(check("Students admire Plato."))


@pytest.mark.parametrize("mask", ["@PERSON1", "Dr. @CAPS2", "Generic_Name", "STUDENT_NAME"])
def test_a_masked_name_makes_no_query(check, mask):
    facts = check(f"{mask} invented the telephone in @LOCATION1.")
    assert (counts(facts), facts.claims) == ((0, 0, 0, 0), ())


def test_with_no_repository_nothing_is_matched(analyse):
    facts = check_facts(analyse("Edison invented the phonograph."), None).facts
    assert (counts(facts), facts.claims) == ((1, 1, 0, 0), ())


def test_the_longest_essay_of_names_gives_a_bounded_result(check):
    facts = check(("Einstein of Ulm met Napoleon's friend in Paris and " * 9 + "left. ") * 200)
    assert 0 < facts.queries < 100
    assert 0 < len(facts.claims) < 100


PIECES = """Einstein|Jane Austen|Little Women|Ulm|Germany|Korean War|The|US|Mr.|I|1879|14 March|
century|'s|he|her|its|who|whose|is|was|born|wrote|invented|not|if|by|of|in|as|and|the|one|novel|

|telephone|capital|German|,|.|?|"|-|(|@PERSON1|É|北京"""


@given(st.lists(st.sampled_from(PIECES.split("|")), max_size=40).map(" ".join))
def test_any_text_gives_ordered_counts_and_claims_within_their_sentences(
    analyser, encyclopedia, text
):
    (analysis,) = analyser.analyse([text])
    passage = Passage(ARTICLES["Albert Einstein"], "", lambda text: analyser.analyse([text])[0])
    facts = check_facts(analysis, encyclopedia, passage if len(text) % 2 else None).facts
    assert facts.queries >= facts.matched >= facts.filtered >= 0
    for claim in facts.claims:
        ends = [(analysis.starts[s[0]], analysis.ends[s[-1]]) for s in analysis.sentences]
        assert any(start <= claim.start < claim.end <= end for start, end in ends)
        assert bool(claim.conflict) == (claim.verdict == "contradicted")
        assert (
            not claim.conflict
            or claim.start <= claim.conflict.start < claim.conflict.end <= claim.end
        )
        assert bool(claim.evidence) == (claim.verdict != "unverified")
    assert all(0 < extraction.confidence < 1 for extraction in extract(analysis))
    assert all(all(row[:3]) for row in article_rows("Jane Austen", text, [analysis]))
