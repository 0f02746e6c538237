"""Section 8: the four counts, with the verdicts beside them."""

import math
from collections.abc import Sequence
from itertools import islice

from essaymark.analysis import Analysis
from essaymark.facts.checking.claims import check_claims
from essaymark.facts.checking.entities import find_entities
from essaymark.facts.checking.filters import Context, passes_filters
from essaymark.facts.checking.matching import find_matches, forms_of
from essaymark.facts.checking.queries import Query, queries_of
from essaymark.facts.checking.relaxation import variants
from essaymark.facts.repository.extractions import Extractions
from essaymark.facts.repository.terms import Terms, terms_of
from essaymark.facts.syntax.tree import Tree
from essaymark.results.facts import Facts

MAX_QUERIES = 2000


def check_facts(analysis: Analysis, repositories: Sequence[Extractions]) -> Facts:
    """A name or a query that is repeated counts once, and a list of names counts as one name."""
    tree = Tree(analysis)
    if not tree.names:
        return Facts(0, 0, 0, 0, ())
    entities = find_entities(tree)
    names = {node: tree.text(tree.tokens(node)) for node in entities.counted}
    fullest = _fullest_names(list(names.values()))
    queries: dict[object, Query] = {}
    for query in islice(queries_of(tree, entities), MAX_QUERIES):
        queries.setdefault((fullest[query.entity], variants(query.words, query.tags)[:1]), query)
    outcomes = [_look_up(analysis, query, repositories) for query in queries.values()]

    # A name that stands alone, with no verb and no query, says nothing.
    used = [name for node, name in names.items() if any(map(tree.is_verb, tree.ancestors(node)))]
    used += [query.entity for query in queries.values()]
    return Facts(
        entities=len({fullest[name] for name in used}),
        queries=len(queries),
        matched=sum(matched for matched, _ in outcomes),
        filtered=sum(filtered for _, filtered in outcomes),
        claims=check_claims(tree, {*entities.counted, *entities.listed}, repositories),
    )


def log_counts(facts: Facts) -> dict[str, float]:
    """The features: each count on a logarithmic scale. No verdict has a part in them."""
    names = ("entities", "queries", "matched", "filtered")
    return {name: math.log1p(getattr(facts, name)) for name in names}


def _fullest_names(names: list[str]) -> dict[str, Terms]:
    """`Einstein` is the same name as `Albert Einstein`, where the essay has both."""
    longest: dict[Terms, Terms] = {}
    for terms in sorted(map(terms_of, names), key=len, reverse=True):
        for start in range(len(terms) + 1):
            longest.setdefault(terms[start:], longest.get(terms, terms))
    return {name: longest[terms_of(name)] for name in names}


def _look_up(
    analysis: Analysis, query: Query, repositories: Sequence[Extractions]
) -> tuple[bool, bool]:
    """Whether any variant of the query has a match, and whether any passes the filters."""
    places = [(each, form) for each in repositories for form in forms_of(each, query.entity)[:1]]
    matched = False
    for phrase in variants(query.words, query.tags) if places else ():
        matches = [match for each, entity in places for match in find_matches(each, entity, phrase)]
        if matches:
            matched = True
            context = Context(analysis.words[query.context.start : query.context.stop])
            if passes_filters(matches, context):
                return True, True
    return matched, False
