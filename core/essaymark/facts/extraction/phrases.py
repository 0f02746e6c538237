"""Short noun phrases: the arguments of the triples that are stored and checked."""

from typing import NamedTuple

from essaymark.facts.lists import WORDS
from essaymark.facts.syntax.names import PLACES
from essaymark.facts.syntax.tree import Tree

TOPIC = -1
"""Stands in for the node of an article's title, which is not in the text."""
MAX_LISTED = 12
"""Of a longer list, the rest are passed over."""

_ARTICLES = frozenset({"a", "an", "the", "this", "that", "these", "those", '"'})
_EXAMPLE_MARKERS = frozenset({"including", "like"})


class Phrase(NamedTuple):
    text: str
    """Without its article; a pronoun is replaced by what it stands for."""
    head: int
    tokens: range
    """Where the text has it: for a pronoun, where its antecedent is."""
    name: int | None
    """The node of the name that it is or holds."""

    @property
    def is_name(self) -> bool:
        return self.name == self.head


Parts = tuple[Phrase, str, Phrase]
"""A subject, a predicate and a value."""


def plain_phrase(tree: Tree, node: int) -> Phrase:
    """The noun with its premodifiers. A name stands alone, since it needs no description."""
    if node in tree.names:
        tokens = tree.tokens(node)
        return Phrase(tree.text(tokens), node, tokens, node if tree.is_name(node) else None)
    tokens = tree.base_phrase(node)
    start = tokens.start
    while start < node and tree.lower[start] in _ARTICLES:
        start += 1
    name = next((token for token in tokens if tree.is_name(token)), None)
    return Phrase(tree.text(range(start, tokens.stop)), node, tokens, name)


def title_before(tree: Tree, name: int) -> range | None:
    """`famous astronomer` in `the famous astronomer Edwin Hubble`."""
    start, stop = tree.base_phrase(name).start, tree.tokens(name).start
    stop -= stop > start and tree.lower[stop - 1] == '"'
    while start < stop and tree.lower[start] in _ARTICLES:
        start += 1
    is_role = start < stop and tree.tags[stop - 1] == "NN" and stop - 1 not in tree.names
    return range(start, stop) if is_role else None


def alternatives(tree: Tree, node: int) -> list[int]:
    """The noun, and those that share its place: conjuncts, appositives and examples of it."""
    found = [node]
    for member in found:
        if len(found) >= MAX_LISTED:
            break
        for child in tree.children[member]:
            label = tree.labels[child]
            # The parser takes the bare nouns of `a novelist, essayist, critic` for appositives.
            is_listed = tree.is_name(child) or (label == "appos" and _is_bare(tree, child, member))
            if label == "conj" or (label == "appos" and is_listed):
                found.append(child)
            elif label == "prep" and introduces_examples(tree, child):
                found += tree.all_children(child, "pobj")
    return found[:MAX_LISTED]


def _is_bare(tree: Tree, noun: int, previous: int) -> bool:
    return previous not in tree.names and tree.is_noun(noun) and tree.child(noun, "det") is None


def introduces_examples(tree: Tree, preposition: int) -> bool:
    word = tree.lower[preposition]
    if word == "like":
        return tree.tags[tree.heads[preposition]] == "NNS"
    return word in _EXAMPLE_MARKERS or (word == "as" and tree.lower[preposition - 1] == "such")


def described(tree: Tree, node: int) -> int:
    """What a noun describes: `Hamlet` for `play` in `Hamlet is a play` or `Hamlet, a play`."""
    if node in tree.names:
        return node
    for child in tree.children[node]:
        if tree.labels[child] == "appos" and tree.is_name(child):
            return child
    first = tree.first_conjunct(node)
    label, head = tree.labels[first], tree.heads[first]
    if label == "appos" and tree.is_name(head):
        # In `Venice, Italy, a city`, the city is Venice.
        is_region = tree.labels[head] == "appos" and tree.kind(head) in PLACES
        return tree.heads[head] if is_region and tree.is_name(tree.heads[head]) else head
    if label == "pobj" and tree.lower[head] == "of" and tree.lower[tree.heads[head]] == "one":
        label, head = tree.labels[tree.heads[head]], tree.heads[tree.heads[head]]
    if label == "attr" and tree.lower[head] in WORDS["copulas"]:
        subject = tree.child(head, "nsubj")
        if subject is not None and tree.child(head, "neg") is None:
            return subject
    return node
