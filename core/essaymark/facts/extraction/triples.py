"""Short triples: a sentence cut into one subject, predicate and value for each thing it says.

Articles, reading passages and essays all pass through here, so a claim and its evidence have the
same shape.
"""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from essaymark.facts.extraction.adjacency import adjacent_triples
from essaymark.facts.extraction.arguments import (
    arguments_at,
    of_objects,
    owner_of,
    with_of_phrases,
)
from essaymark.facts.extraction.clauses import Clause, find_clauses
from essaymark.facts.extraction.phrases import Parts, Phrase, alternatives, described, title_before
from essaymark.facts.extraction.predicates import (
    LOCATIVES,
    MAX_CONJUNCTS,
    MAX_DEPTH,
    Tail,
    Walk,
    verb_words,
)
from essaymark.facts.extraction.reference import References
from essaymark.facts.extraction.stance import is_asserted, is_denied, is_question, reservation
from essaymark.facts.lists import WORDS

MAX_TRIPLES = 60
"""The most that one clause or noun gives."""


class Triple(NamedTuple):
    subject: Phrase
    predicate: str
    value: Phrase
    asserted: bool

    @property
    def is_trivial(self) -> bool:
        """The paper's Trivial, where almost any name would do: `Dickens` `'s` `father`."""
        return self.predicate == "'s" and self.value.text.islower() and " " not in self.value.text


def sentence_triples(references: References, sentence: range, names: list[int]) -> list[Triple]:
    """The sentence's triples that hold one of these names, or an anaphor. None holds a mask."""
    tree = references.tree
    if not (anchors := names + references.anaphors(sentence)):
        return []
    stated = not is_question(tree, sentence)
    found: dict[tuple[str, str, str], Triple] = {}
    for node, triples in _by_source(references, sentence, names, anchors):
        kept = [parts for parts in islice(triples, MAX_TRIPLES) if _is_usable(references, parts)]
        asserted = bool(kept) and stated and is_asserted(tree, node)
        for subject, predicate, value in kept:
            triple = Triple(subject, predicate, value, asserted)
            found.setdefault((subject.text, predicate, value.text), triple)
    return list(found.values())


def _by_source(
    references: References, sentence: range, names: list[int], anchors: list[int]
) -> Iterator[tuple[int, Iterable[Parts]]]:
    tree = references.tree
    # Most of a sentence has no bearing on its names, and is never looked at.
    above = tree.with_ancestors(anchors)
    for clause in find_clauses(tree, sentence):
        if clause.verb in above or described(tree, clause.subject) in above:
            yield clause.verb, _from_clause(references, clause, above)
    appositives = (child for name in names for child in tree.all_children(name, "appos"))
    for node in sorted(above.union(*map(tree.conjuncts, appositives))):
        if tree.children[node] and tree.is_noun(node):
            yield node, _from_noun(references, node)
    for node in tree.names_in(sentence):
        adjacent = list(adjacent_triples(references, node, sentence))
        if adjacent and not _is_denied_noun(references, node):
            yield node, adjacent


def _is_usable(references: References, parts: Parts) -> bool:
    subject, _, value = parts
    if (subject.name is None and value.name is None) or subject.text == value.text:
        return False
    masks = references.tree.analysis.masks
    return not masks or masks.isdisjoint((*subject.tokens, *value.tokens))


def _from_clause(references: References, clause: Clause, above: set[int]) -> Iterator[Parts]:
    tree, nouns = references.tree, [clause.subject]
    if tree.labels[tree.first_conjunct(clause.verb)] not in ("relcl", "acl"):
        nouns = alternatives(tree, clause.subject)[:MAX_CONJUNCTS]
    nodes = dict.fromkeys(described(tree, noun) for noun in nouns)
    subjects = [phrase for node in nodes for phrase in arguments_at(references, node)[:1]]
    verb = "was " * clause.lacks_be + verb_words(tree, clause.verb_group, clause.verb)
    is_plain = len(clause.verb_group) == 1 and not reservation(tree, clause.subject)
    if subjects:
        has_name = any(subject.name is not None for subject in subjects)
        walk = Walk(references, None if has_name else above)
        # `The Colosseum or Coliseum` opens an article with two names, not with a doubt.
        doubt = "" if clause.subject == references.opening else reservation(tree, clause.subject)
        for predicate, value in walk.from_verb(doubt + verb, clause.verb):
            yield from ((subject, predicate, value) for subject in subjects)
    if is_plain:
        yield from _object_settings(references, clause)
        yield from _listed_possessions(references, clause)


def _object_settings(references: References, clause: Clause) -> Iterator[Parts]:
    """`Gates founded Microsoft in 1975` also says when Microsoft was founded."""
    tree, verb = references.tree, clause.verb
    noun, word = tree.child(verb, "dobj"), tree.lower[verb]
    if noun is None or not tree.is_name(noun) or word not in WORDS["transforming_verbs"]:
        return
    for preposition in (*tree.all_children(verb, "prep"), *tree.all_children(noun, "prep")):
        if tree.lower[preposition] in ("in", "on", "at"):
            tails = Walk(references).from_preposition(f"was {word}", preposition, MAX_DEPTH - 1)
            for predicate, value in tails:
                if value.head in tree.names or tree.is_date(value.head):
                    yield from ((name, predicate, value) for name in arguments_at(references, noun))


def _listed_possessions(references: References, clause: Clause) -> Iterator[Parts]:
    """`Her novels include Emma` and `Emma is her novel` both say whose Emma is."""
    tree, noun = references.tree, clause.subject
    if tree.lemmas[clause.verb] not in ("include", "be"):
        return
    if tree.lower[noun] in ("one", "some", "two", "many"):
        noun = next(iter(of_objects(references, noun)), noun)
    for other in tree.all_children(clause.verb, "dobj", "attr"):
        owned, listed = (other, noun) if tree.is_name(noun) else (noun, other)
        if not tree.is_name(owned) and (owner := owner_of(references, owned)):
            for node in filter(tree.is_name, alternatives(tree, listed)):
                predicate = f"'s {tree.lemmas[owned]}"
                yield from ((owner, predicate, name) for name in arguments_at(references, node))


def _from_noun(references: References, node: int) -> Iterator[Parts]:
    """What possessives, appositions, titles and prepositions say with no verb."""
    tree = references.tree
    owner, named = owner_of(references, node), described(tree, node)
    if owner is None and named == node and tree.child(node, "prep", "compound", "appos") is None:
        return
    walk, denial = Walk(references), "not " * _is_denied_noun(references, node)
    if owner:
        yield from ((owner, denial + link, value) for link, value in _possessions(walk, node))
    itself = None if tree.is_date(node) else references.phrase(named)
    if itself is None or itself.name is None:
        return
    if tree.is_name(node) and (role := title_before(tree, node)):
        yield itself, "is", Phrase(tree.text(role), role[-1], role, None)
    if itself.head == node or tree.is_name(node):
        for preposition in tree.all_children(node, "prep"):
            if tree.lower[preposition] in LOCATIVES or tree.lower[preposition] == "by":
                for tail in walk.from_preposition(denial, preposition, MAX_DEPTH - 2):
                    yield from ((each, *tail) for each in arguments_at(references, node)[:1])
    elif tree.labels[tree.first_conjunct(node)] not in ("attr", "pobj"):
        yield from ((itself, *tail) for tail in walk.to_noun(denial + "is", node, 0))


def _possessions(walk: Walk, node: int) -> Iterator[Tail]:
    tree, references = walk.tree, walk.references
    if tree.is_name(node):
        role = title_before(tree, node)
        yield from walk.to_noun(f"'s {tree.lower[role[-1]]}" if role else "'s", node, 1)
    elif (phrase := references.phrase(node)) and phrase.head == node:
        yield from (("'s", whole) for whole in with_of_phrases(references, phrase))
        for other in filter(tree.is_name, alternatives(tree, node)):
            if tree.first_conjunct(other) != tree.first_conjunct(node):
                predicate = f"'s {tree.lemmas[node]}"
                yield from ((predicate, name) for name in arguments_at(references, other))
        yield from walk.below_noun("'s", node, 1)


def _is_denied_noun(references: References, node: int) -> bool:
    """As `Austen's novel` is in `Ivanhoe is not Austen's novel`."""
    tree = references.tree
    first = tree.first_conjunct(node)
    if tree.labels[first] == "attr" and tree.child(tree.heads[first], "neg") is not None:
        return True
    return is_denied(tree, node)
