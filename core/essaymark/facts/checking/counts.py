"""Section 8: the four counts, with the verdicts beside them."""

import math
from collections.abc import Sequence

from essaymark.analysis import Analysis
from essaymark.facts.checking.claims import check_claims
from essaymark.facts.checking.entities import is_named_entity
from essaymark.facts.checking.filters import Context, passes_filters
from essaymark.facts.checking.matching import find_matches, forms_of
from essaymark.facts.checking.queries import Query, entity_nodes, queries_of
from essaymark.facts.checking.relaxation import variants
from essaymark.facts.genders import gender_of
from essaymark.facts.repository.extractions import Extractions
from essaymark.facts.repository.terms import terms_of
from essaymark.facts.syntax.tree import Tree
from essaymark.results.facts import Facts


def check_facts(analysis: Analysis, repositories: Sequence[Extractions]) -> Facts:
    """A name or a query that is repeated counts once, and a list of names counts as one name."""
    tree = Tree(analysis)
    named = {node for node in tree.names if is_named_entity(tree, node)}
    if not tree.names:
        return Facts(0, 0, 0, 0, ())
    entities = entity_nodes(tree)
    queries: dict[object, Query] = {}
    for query in queries_of(tree, entities):
        queries.setdefault((_identity(query.entity), variants(query.words, query.tags)[:1]), query)
    outcomes = [_look_up(analysis, query, repositories) for query in queries.values()]

    in_clauses = (node for node in entities if any(map(tree.is_verb, tree.ancestors(node))))
    names = [tree.text(tree.tokens(node)) for node in in_clauses]
    names += [query.entity for query in queries.values()]
    return Facts(
        entities=len(set(map(_identity, names))),
        queries=len(queries),
        matched=sum(matched for matched, _ in outcomes),
        filtered=sum(filtered for _, filtered in outcomes),
        claims=check_claims(tree, named, repositories),
    )


def log_counts(facts: Facts) -> dict[str, float]:
    """The features: each count on a logarithmic scale. No verdict has a part in them."""
    names = ("entities", "queries", "matched", "filtered")
    return {name: math.log1p(getattr(facts, name)) for name in names}


def _identity(name: str) -> tuple[str, ...]:
    """`Einstein` and `Albert Einstein` are one name; `Apollo 11` and `Apollo 13` are two."""
    terms = terms_of(name)
    return terms[-1:] if gender_of(name) else terms


def _look_up(
    analysis: Analysis, query: Query, repositories: Sequence[Extractions]
) -> tuple[bool, bool]:
    """Whether any variant of the query has a match, and whether any passes the filters."""
    places = [(each, form) for each in repositories for form in forms_of(each, query.entity)[:1]]
    matched = False
    if not places:
        return False, False
    for phrase in variants(query.words, query.tags):
        matches = [match for each, entity in places for match in find_matches(each, entity, phrase)]
        if matches:
            matched = True
            context = Context(analysis.words[query.context.start : query.context.stop])
            if passes_filters(matches, context):
                return True, True
    return matched, False
