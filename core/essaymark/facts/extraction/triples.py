"""Cuts a whole extraction into short triples, each with one value and a name in it.

Articles, reading passages and essays all pass through here, so a claim and its evidence have the
same shape.
"""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from essaymark.facts.extraction.clauses import (
    LOCATIVES,
    Clause,
    antecedent,
    complements,
    verb_group,
)
from essaymark.facts.extraction.phrases import (
    Phrase,
    Phrases,
    alternatives,
    described,
    introduces_examples,
    of_objects,
)
from essaymark.facts.extraction.stance import is_denied, reservation
from essaymark.facts.lists import WORDS
from essaymark.facts.repository.terms import country_named
from essaymark.facts.syntax.names import PLACES
from essaymark.facts.syntax.tree import OBJECTS, PREPOSITIONS, SUBJECTS, Tree

MAX_TRIPLES = 60
"""The most that one extraction gives."""
MAX_DEPTH = 4
"""How many verbs and prepositions deep a value may lie."""
MAX_CONJUNCTS = 4
WITHIN = "within"
"""For a place that is only implied: `Agra, India`."""

_IN_FULL = {"n't": "not", "wo": "will", "ca": "can", "'s": "is", "'ve": "have"}
_TENSE_ONLY = frozenset({"has", "have", "had", "having", "being", "do", "does", "did"})
_FIRSTS = frozenset({"first", "only", "last", "youngest", "oldest"})

Tails = Iterator[tuple[str, Phrase]]
"""Predicates and values, which still need their subject."""


class Triple(NamedTuple):
    subject: Phrase
    predicate: str
    value: Phrase


def short_triples(phrases: Phrases, clause: Clause) -> Iterator[Triple]:
    """None holds a mask, or is the paper's Trivial: `Dickens` `'s` `father`."""
    walk, masks = _Walk(phrases), phrases.tree.analysis.masks
    triples = walk.with_verb(clause) if clause.verb_group else walk.without_verb(clause)
    for triple in islice(triples, MAX_TRIPLES):
        subject, predicate, value = triple
        is_trivial = predicate == "'s" and value.text.islower() and " " not in value.text
        is_named = subject.name is not None or value.name is not None
        is_masked = masks and not masks.isdisjoint((*subject.tokens, *value.tokens))
        if is_named and subject.text != value.text and not is_trivial and not is_masked:
            yield triple


def _verb_words(tree: Tree, group: list[int], verb: int) -> str:
    """`has been published` is shortened to `was published`, so that equal triples add up."""
    words = [_IN_FULL.get(tree.lower[token], tree.lower[token]) for token in group]
    needs_auxiliary = tree.tags[verb] == "VBN" and not tree.lower[verb].endswith("ed")
    if "not" in words or tree.tags[group[0]] == "MD" or (needs_auxiliary and "been" not in words):
        return " ".join(words)
    passive = "was " * ("being" in words[:1])
    kept = (w for t, w in zip(group, words, strict=True) if t == verb or w not in _TENSE_ONLY)
    return passive + " ".join("was" if word == "been" else word for word in kept)


class _Walk:
    """Goes down an extraction's complements to each value, gathering the predicate on the way."""

    def __init__(self, phrases: Phrases) -> None:
        self.tree, self.phrases = phrases.tree, phrases

    def with_verb(self, clause: Clause) -> Iterator[Triple]:
        tree, nouns, verb = self.tree, [clause.subject], clause.verb
        if tree.labels[tree.first_conjunct(verb)] not in ("relcl", "acl"):
            nouns = alternatives(tree, clause.subject)[:MAX_CONJUNCTS]
        # `The Colosseum or Coliseum` opens an article with two names, not with a doubt.
        doubt = "" if clause.subject in self.phrases.anaphors else reservation(tree, clause.subject)
        words = doubt + "was " * clause.lacks_be + _verb_words(tree, clause.verb_group, verb)
        for node in dict.fromkeys(described(tree, noun) for noun in nouns):
            for subject in self.phrases.arguments(node)[:1]:
                yield from (Triple(subject, *tail) for tail in self._from_verb(words, verb, 0))
        noun = tree.child(verb, "dobj", "attr")
        if noun is None or doubt or len(clause.verb_group) > 1:
            return
        # `Gates founded Microsoft in 1975` also says when Microsoft was founded.
        if words in WORDS["transforming_verbs"] and tree.is_name(noun):
            for link in (*tree.all_children(verb, "prep"), *tree.all_children(noun, "prep")):
                for predicate, value in self._from_preposition(f"was {words}", link, MAX_DEPTH - 1):
                    if value.head in tree.names and tree.lower[link] in ("in", "on", "at"):
                        yield Triple(self.phrases.arguments(noun)[0], predicate, value)
        # `Her novels include Emma` and `Emma is her novel` both say whose Emma is.
        owned, listed = (noun, nouns[0]) if tree.is_name(nouns[0]) else (nouns[0], noun)
        poss = tree.child(owned, "poss") if tree.lemmas[verb] in ("include", "be") else None
        if poss is not None and not tree.is_name(owned) and (owner := self.phrases.owner(poss)):
            yield from (Triple(owner, *tail) for tail in self._named(owned, listed))

    def without_verb(self, clause: Clause) -> Iterator[Triple]:
        tree, phrases, node = self.tree, self.phrases, clause.complements[0]
        noun = tree.first_conjunct(clause.subject if clause.kind == "setting" else node)
        # `Ivanhoe is not Austen's novel`
        is_not = tree.labels[noun] == "attr" and tree.child(tree.heads[noun], "neg") is not None
        denial = "not " * (is_not or is_denied(tree, noun))
        if clause.kind == "possessive":
            if owner := phrases.owner(clause.subject):
                yield from (Triple(owner, denial + p, value) for p, value in self._owned(node))
            return
        is_description = clause.kind == "apposition" and tree.is_name(clause.subject)
        named = (
            described(tree, node) if is_description and not tree.is_name(node) else clause.subject
        )
        for subject in (each for each in phrases.arguments(named)[:1] if each.name is not None):
            tails: Tails = iter(())
            if clause.kind == "title":
                role = range(node, clause.complements[-1] + 1)
                tails = iter([("is", Phrase(tree.text(role), role[-1], role, None))])
            elif clause.kind == "setting":
                link = self._from_preposition(denial, node, MAX_DEPTH - 2)
                tails = (("in" if word == "of" else word, value) for word, value in link)
            elif not tree.is_name(node):
                tails = self._to_noun(denial + "is", node, 0) if subject.is_name else tails
            elif tree.kind(node) in PLACES and not country_named(subject.text):
                is_town = tree.kind(clause.subject) == "GPE" or country_named(tree.lower[node])
                tails = ((WITHIN, place) for place in phrases.arguments(node) if is_town)
            yield from (Triple(subject, *tail) for tail in tails)

    def _owned(self, node: int) -> Tails:
        tree = self.tree
        if tree.is_name(node):
            kind = tree.lower[tree.tokens(node).start - 1]
            yield from self._to_noun(f"'s {kind}" if kind in WORDS["works"] else "'s", node, 1)
        elif (phrase := self.phrases.at(node)) and phrase.head == node:
            yield from (("'s", whole) for whole in self.phrases.with_of_phrases(phrase))
            for link in tree.children[node]:
                if tree.labels[link] == "appos":
                    yield from self._named(node, link)
            yield from self._below_noun("'s", node, 1)

    def _named(self, kind: int, first: int) -> Tails:
        for node in filter(self.tree.is_name, alternatives(self.tree, first)):
            yield f"'s {self.tree.lemmas[kind]}", self.phrases.arguments(node)[0]

    def _from_verb(self, prefix: str, verb: int, depth: int) -> Tails:
        tree = self.tree
        rest = complements(tree, verb) if depth < MAX_DEPTH else []
        if not rest and (sharer := tree.child(verb, "conj")) is not None:
            # `wrote and directed Rashomon`
            rest = complements(tree, sharer) if tree.child(sharer, *SUBJECTS) is None else []
        with_object = prefix
        # A title just after its verb is the object, whatever was made of `Things Fall Apart`.
        titles = [n for n in rest if tree.is_name(n) and tree.tokens(n).start == verb + 1]
        objects = [node for node in rest if tree.labels[node] in OBJECTS] or titles
        for noun in (antecedent(tree, node, verb) for node in objects):
            if not tree.is_verb(noun):
                yield from self._to_noun(prefix, noun, depth)
                if tree.lower[noun] != "it":
                    with_object = f"{prefix} {'no ' * is_denied(tree, noun)}{self._head(noun)}"
        for node in rest:
            label = tree.labels[node]
            if label in PREPOSITIONS:
                # `As president, Lincoln ...` says what he was, whatever the verb.
                is_role = tree.lower[node] == "as" and node < verb
                is_role = is_role and {"result", "example"}.isdisjoint(tree.lower[node : node + 4])
                yield from self._from_preposition("served" if is_role else with_object, node, depth)
            elif label == "npadvmod" and tree.is_date(node):
                yield from self._to_noun(f"{with_object} on", node, MAX_DEPTH)
            elif label == "xcomp":
                yield from self._further_verb(with_object, node, depth)

    def _from_preposition(self, prefix: str, first: int, depth: int) -> Tails:
        tree = self.tree
        for link in tree.conjuncts(first)[:MAX_CONJUNCTS] if depth < MAX_DEPTH else ():
            denial = "not " if tree.child(link, "neg") is not None else ""
            predicate = " ".join(f"{prefix} {denial}{tree.lower[link]}".split())
            for node in tree.children[link]:
                if tree.labels[node] == "pobj":
                    yield from self._to_noun(predicate, node, depth + 1)
                elif tree.labels[node] == "pcomp":
                    yield from self._further_verb(predicate, node, depth)
                elif tree.labels[node] == "prep":
                    yield from self._from_preposition(prefix, node, depth + 1)

    def _to_noun(self, predicate: str, first: int, depth: int) -> Tails:
        tree, last_word = self.tree, predicate.rpartition(" ")[2]
        for node in alternatives(tree, first):
            # One born in `Ulm, Germany` is born in Germany; what Ulm does, Germany does not.
            is_region = tree.labels[node] == "appos" and tree.kind(node) in PLACES
            if is_region and last_word not in LOCATIVES and last_word != "to":
                continue
            own = reservation(tree, node) + predicate
            if tree.lower[node] == "one":
                # `one of the founders` says as much as `a founder`.
                for inner in of_objects(tree, node)[: depth < MAX_DEPTH]:
                    yield from self._to_noun(own, inner, depth + 1)
                continue
            # The first president to be shot was not the first president.
            rank = next(
                (tree.lower[c] for c in tree.children[node] if tree.lower[c] in _FIRSTS), ""
            )
            verbs = tree.all_children(node, "relcl", "acl") if rank else []
            if verbs := [verb for verb in verbs if "to" in tree.lower[verb - 2 : verb]]:
                yield from self._further_verb(f"{own} {rank}", verbs[0], depth)
            else:
                yield from ((own, phrase) for phrase in self.phrases.arguments(node))
            yield from self._below_noun(own, node, depth)

    def _below_noun(self, predicate: str, node: int, depth: int) -> Tails:
        """What hangs on a noun: `is a mausoleum in Agra`."""
        tree, (outer, _, last_word) = self.tree, predicate.rpartition(" ")
        for holder in (node, *of_objects(tree, node)[:2]):
            for link in tree.all_children(holder, "prep"):
                if (word := tree.lower[link]) != "of" and not introduces_examples(tree, link):
                    # In `was born in Ulm in 1879`, the second phrase is the verb's as well.
                    goes_on = last_word in LOCATIVES and (word in LOCATIVES or word in ("by", "to"))
                    prefix = outer if goes_on else f"{predicate} {self._head(node)}"
                    yield from self._from_preposition(prefix, link, depth)

    def _further_verb(self, prefix: str, first: int, depth: int) -> Tails:
        tree = self.tree
        for verb in tree.conjuncts(first)[:MAX_CONJUNCTS] if depth < MAX_DEPTH else ():
            if tree.is_verb(verb) and tree.child(verb, *SUBJECTS) is None:
                words = _verb_words(tree, verb_group(tree, verb), verb)
                yield from self._from_verb(f"{prefix} {words}", verb, depth + 1)

    def _head(self, node: int) -> str:
        phrase = self.phrases.at(node) if node in self.tree.names else None
        return phrase.text if phrase else self.tree.lower[node]
