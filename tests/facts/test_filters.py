"""Sections 6.2 to 6.4, on the paper's own examples."""

import pytest

from essaymark.facts.counts.filters import (
    Context,
    argument_filter,
    diversity_filter,
    find_matches,
    negation_filter,
    predicate_filter,
)
from essaymark.facts.repository.terms import terms_of
from tests.facts.encyclopedia import repository


def matches(entity, phrase, *triples):
    return find_matches(repository(*triples), terms_of(entity), terms_of(phrase))


@pytest.mark.parametrize("predicate", ["might turn out to be", "possibly attended", "will visit"])
def test_modal_hedged_and_future_predicates_are_filtered_out(predicate):
    assert not predicate_filter(predicate)
    assert predicate_filter("attended")


@pytest.mark.parametrize(
    ("argument", "matched", "context", "passes"),
    [
        ("Harriet Beecher Stowe", "Harriet Beecher Stowe Center", "", False),
        ("Harriet Beecher Stowe", "Harriet Beecher Stowe Center", "at the center", True),
        ("Stowe", "Harriet Stowe", "", True),
        ("Stowe", "Harriet Beecher Stowe", "", False),
        ("Stowe", "Harriet Beecher Stowe", "Harriet wrote", True),
        ("Stowe", "Professor Calvin Stowe", "", True),
        ("Stowe", "pugnacious indefatigable Stowe", "", False),
        ("book", "a very long and very old and dull book", "", False),
        ("book", "book about old boats", "", True),
        ("book", "book about very old boats", "", False),
    ],
)
def test_an_argument_more_specific_than_the_essays_is_filtered_out(
    argument, matched, context, passes
):
    assert argument_filter(terms_of(argument), matched, Context(context.split())) == passes


def test_the_papers_pattern_for_obama_fails_the_negation_filter():
    pattern = {"is not": 10, "is": 4, "was always": 2, "is really": 1, "isn't": 1, "was not": 1}
    triples = [f"Barack Obama | {verb} | a US citizen | {n}" for verb, n in pattern.items()]
    found = matches("Barack Obama", "US citizen", *triples)
    assert len(found) == 6
    assert not negation_filter([match.row for match in found])


@pytest.mark.parametrize(("agreeing", "passes"), [(59, False), (60, True)])
def test_the_negation_filter_allows_one_denial_in_ten(agreeing, passes):
    triples = [
        "Albert Einstein | did not build | the atomic bomb | 6",
        f"Albert Einstein | paved the way to | the atomic bomb | {agreeing}",
    ]
    found = matches("Albert Einstein", "atomic bomb", *triples)
    assert negation_filter([match.row for match in found]) == passes


@pytest.mark.parametrize(
    ("verbs", "passes"),
    [("fed taxed lost hired sent drew", False), ("fed fed fed fed sent drew", True)],
)
def test_common_things_that_meet_in_no_one_way_fail_the_diversity_filter(verbs, passes):
    kinds = ["poor", "rich", "young", "tall", "angry", "quiet"]
    triples = [f"London | {v} | {k} people" for v, k in zip(verbs.split(), kinds, strict=True)]
    assert diversity_filter(matches("London", "people", *triples), Context([])) == passes
