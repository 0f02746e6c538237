"""The paper's sections 5, 6 and 8: queries, relaxation, filters and the four counts.

Released models were trained on these counts, so they keep their meaning. No verdict enters them.
"""

import math
from functools import lru_cache
from itertools import islice

from essaymark.analysis import Analysis
from essaymark.facts.counts.filters import Context, Match, find_matches, passes_filters
from essaymark.facts.counts.queries import Query, queries_of, variants
from essaymark.facts.repository.extractions import Extractions
from essaymark.facts.repository.terms import Terms, terms_of
from essaymark.facts.syntax.entities import find_entities
from essaymark.facts.syntax.tree import Tree
from essaymark.records.results import Facts

MAX_QUERIES = 2000

Places = tuple[tuple[Extractions, Terms], ...]


def count_facts(tree: Tree, repositories: tuple[Extractions, ...]) -> tuple[int, int, int, int]:
    """Entities, queries, matched queries and filtered matches.

    A name or a query that is repeated counts once, and a list of names counts as one name.
    """
    entities = find_entities(tree)
    names = {node: tree.text(tree.tokens(node)) for node in entities.counted}
    fullest = _fullest_names(list(names.values()))
    queries: dict[object, Query] = {}
    for query in islice(queries_of(tree, entities), MAX_QUERIES):
        queries.setdefault((fullest[query.entity], variants(query.words, query.tags)[:1]), query)
    outcomes = [_look_up(tree.analysis, query, repositories) for query in queries.values()]

    # A name that stands alone, with no verb and no query, says nothing.
    used = [name for node, name in names.items() if any(map(tree.is_verb, tree.ancestors(node)))]
    used += [query.entity for query in queries.values()]
    return (
        len({fullest[name] for name in used}),
        len(queries),
        sum(matched for matched, _ in outcomes),
        sum(filtered for _, filtered in outcomes),
    )


def log_counts(facts: Facts) -> dict[str, float]:
    """The features: each count on a logarithmic scale."""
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
    analysis: Analysis, query: Query, repositories: tuple[Extractions, ...]
) -> tuple[bool, bool]:
    """Whether any variant of the query has a match, and whether any passes the filters."""
    places, matched = _places(query.entity, repositories), False
    for phrase in variants(query.words, query.tags) if places else ():
        is_matched, passes, pending = _outcome(places, phrase)
        matched = matched or is_matched
        if pending:
            context = Context(analysis.words[query.context.start : query.context.stop])
            passes = passes_filters(pending, context)
        if passes:
            return True, True
    return matched, False


@lru_cache(maxsize=2**12)
def _places(entity: str, repositories: tuple[Extractions, ...]) -> Places:
    return tuple((each, form) for each in repositories for form in each.forms_of(entity)[:1])


@lru_cache(maxsize=2**15)
def _outcome(places: Places, phrase: Terms) -> tuple[bool, bool, list[Match]]:
    """The same for one variant in any essay; with its matches, if that depends on the context."""
    matches = [match for each, entity in places for match in find_matches(each, entity, phrase)]
    context = Context(())
    passes = bool(matches) and passes_filters(matches, context)
    return bool(matches), passes, matches if context.was_read else []
