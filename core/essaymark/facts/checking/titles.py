"""Joins the halves of a title that was taken for two names, as `Catcher` in `the Rye` is."""

from collections.abc import Sequence
from itertools import pairwise

from essaymark.facts.checking.statements import Argument
from essaymark.facts.contradictions.inquiry import Inquiry
from essaymark.facts.extraction.phrases import Phrase
from essaymark.facts.extraction.triples import Triple
from essaymark.facts.repository.extractions import Extractions
from essaymark.facts.repository.terms import terms_of, words_of
from essaymark.facts.syntax.tree import Tree

LINKS = frozenset({"in", "on", "to", "for", "with", "and", "the", "a", "'s"})


def whole_titles(
    tree: Tree, names: list[int], repositories: Sequence[Extractions]
) -> dict[int, Phrase]:
    """For each half, the whole. A repository must have a subject of just these words."""
    titles = {}
    for first, second in pairwise(names):
        start, end = tree.tokens(first), tree.tokens(second)
        gap = tree.lower[start.stop : end.start]
        if not gap or not LINKS.issuperset(gap):
            continue
        text = tree.text(tokens := range(start.start, end.stop))
        if not any(_is_title(text, repository) for repository in repositories):
            continue
        # `Euclid's Elements` is a title, but also a claim.
        if "'s" not in gap or not _is_person(tree.text(start), repositories):
            titles[first] = titles[second] = Phrase(text, first, tokens, first)
    return titles


def _is_title(text: str, repository: Extractions) -> bool:
    terms, words = terms_of(text), words_of(text)
    known = repository.known_as(terms) if repository.count(terms) else None
    return known is not None and words_of(known) in (words, ("the", *words), ("a", *words))


def _is_person(name: str, repositories: Sequence[Extractions]) -> bool:
    argument = Argument(name, is_name=True)
    return any(Inquiry(each, repositories).dossier(argument).is_person for each in repositories)


def with_titles(triple: Triple, titles: dict[int, Phrase]) -> Triple:
    subject, predicate, value, asserted = triple
    return Triple(
        titles.get(subject.head, subject), predicate, titles.get(value.head, value), asserted
    )
