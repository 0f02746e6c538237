"""Walks down from a verb or a noun to each value, gathering the predicate on the way."""

from collections.abc import Iterator

from essaymark.facts.extraction.arguments import arguments_at, of_objects
from essaymark.facts.extraction.clauses import antecedent, complements, verb_group
from essaymark.facts.extraction.phrases import Phrase, alternatives, introduces_examples
from essaymark.facts.extraction.reference import References
from essaymark.facts.extraction.stance import is_denied, reservation
from essaymark.facts.lists import WORDS
from essaymark.facts.syntax.names import PLACES
from essaymark.facts.syntax.tree import OBJECTS, PREPOSITIONS, SUBJECTS, Tree

MAX_DEPTH = 4
"""How many verbs and prepositions deep a value may lie."""
MAX_CONJUNCTS = 4
LOCATIVES = frozenset({"in", "at", "on", "near", "during", "off", "from"})

_IN_FULL = {"n't": "not", "wo": "will", "ca": "can", "'s": "is", "'ve": "have"}
_TENSE_ONLY = frozenset({"has", "have", "had", "having", "being", "do", "does", "did"})
_FIRSTS = frozenset({"first", "only", "last", "youngest", "oldest"})

Tail = tuple[str, Phrase]
"""A predicate and a value, which still need their subject."""


def verb_words(tree: Tree, group: list[int], verb: int) -> str:
    """`has been published` is shortened to `was published`, so that equal triples add up."""
    words = [_IN_FULL.get(tree.lower[token], tree.lower[token]) for token in group]
    needs_auxiliary = tree.tags[verb] == "VBN" and not tree.lower[verb].endswith("ed")
    if "not" in words or tree.tags[group[0]] == "MD" or (needs_auxiliary and "been" not in words):
        return " ".join(words)
    kept = (w for t, w in zip(group, words, strict=True) if t == verb or w not in _TENSE_ONLY)
    return " ".join("was" if word == "been" else word for word in kept)


class Walk:
    def __init__(self, references: References, only_to: set[int] | None = None) -> None:
        """With `only_to`, a branch is followed only if it starts at one of those nodes."""
        self.tree, self.references, self.only_to = references.tree, references, only_to

    def from_verb(self, prefix: str, verb: int, depth: int = 0) -> Iterator[Tail]:
        tree = self.tree
        rest = complements(tree, verb) if depth < MAX_DEPTH else []
        if not rest and (sharer := tree.child(verb, "conj")) is not None:
            # `wrote and directed Rashomon`
            rest = complements(tree, sharer) if tree.child(sharer, *SUBJECTS) is None else []
        with_object = prefix
        for node in rest:
            if tree.labels[node] in OBJECTS and not tree.is_verb(
                noun := antecedent(tree, node, verb)
            ):
                yield from self.to_noun(prefix, noun, depth)
                if tree.lower[noun] != "it":
                    with_object = f"{prefix} {'no ' * is_denied(tree, noun)}{self._head(noun)}"
        for node in rest:
            label = tree.labels[node]
            if label in PREPOSITIONS:
                # `As president, Lincoln ...` says what he was, whatever the verb.
                is_role = tree.lower[node] == "as" and node < verb
                is_role = is_role and {"result", "example"}.isdisjoint(tree.lower[node : node + 4])
                yield from self.from_preposition("served" if is_role else with_object, node, depth)
            elif label == "npadvmod" and tree.is_date(node):
                yield from self.to_noun(f"{with_object} on", node, MAX_DEPTH)
            elif label == "xcomp" and tree.is_verb(node):
                yield from self._further_verb(with_object, node, depth)

    def from_preposition(self, prefix: str, first: int, depth: int) -> Iterator[Tail]:
        tree = self.tree
        if depth >= MAX_DEPTH or not self._follows(first):
            return
        for preposition in tree.conjuncts(first)[:MAX_CONJUNCTS]:
            denial = "not " if tree.child(preposition, "neg") is not None else ""
            predicate = f"{prefix} {denial}{tree.lower[preposition]}".strip()
            for node in tree.children[preposition]:
                if tree.labels[node] == "pobj":
                    yield from self.to_noun(predicate, node, depth + 1)
                elif tree.labels[node] == "pcomp" and tree.is_verb(node):
                    yield from self._further_verb(predicate, node, depth)
                elif tree.labels[node] == "prep":
                    yield from self.from_preposition(prefix, node, depth + 1)

    def to_noun(self, predicate: str, first: int, depth: int) -> Iterator[Tail]:
        tree, last_word = self.tree, predicate.rpartition(" ")[2]
        for node in alternatives(tree, first) if self._follows(first) else ():
            # One born in `Ulm, Germany` is born in Germany; what Ulm does, Germany does not.
            is_region = tree.labels[node] == "appos" and tree.kind(node) in PLACES
            if is_region and last_word not in LOCATIVES and last_word != "to":
                continue
            own = reservation(tree, node) + predicate
            if tree.lower[node] == "one":
                # `one of the founders` says as much as `a founder`.
                for inner in of_objects(self.references, node)[: depth < MAX_DEPTH]:
                    yield from self.to_noun(own, inner, depth + 1)
                continue
            # `is known for` `Emma` is the more useful for saying that Emma is a novel.
            is_work = tree.is_name(node) and tree.lemmas[first] in WORDS["works"] and node != first
            stated = f"{own} {tree.lemmas[first]}" if is_work and last_word == "for" else own
            # The first president to be shot was not the first president.
            if not self._first_to(node):
                yield from ((stated, phrase) for phrase in arguments_at(self.references, node))
            yield from self.below_noun(own, node, depth)

    def below_noun(self, predicate: str, node: int, depth: int) -> Iterator[Tail]:
        """What hangs on a noun: `is a mausoleum in Agra`, `was the first to reach India`."""
        tree = self.tree
        if depth >= MAX_DEPTH or not tree.children[node]:
            return
        outer, _, last_word = predicate.rpartition(" ")
        for holder in (node, *of_objects(self.references, node)[:2]):
            for child in tree.children[holder]:
                word, label = tree.lower[child], tree.labels[child]
                if label == "prep" and word != "of" and not introduces_examples(tree, child):
                    # In `was born in Ulm in 1879`, the second phrase is the verb's as well.
                    goes_on = last_word in LOCATIVES and (word in LOCATIVES or word in ("by", "to"))
                    prefix = outer if goes_on else f"{predicate} {self._head(node)}"
                    yield from self.from_preposition(prefix, child, depth)
        for rank, verb in self._first_to(node):
            yield from self._further_verb(f"{predicate} {rank}", verb, depth)

    def _first_to(self, node: int) -> list[tuple[str, int]]:
        """`first` and the verb, in `the first man to walk on the Moon`."""
        tree = self.tree
        rank = next((tree.lower[c] for c in tree.children[node] if tree.lower[c] in _FIRSTS), None)
        if rank is None:
            return []
        holders = (node, *of_objects(self.references, node)[:2])
        verbs = (verb for holder in holders for verb in tree.all_children(holder, "relcl", "acl"))
        return [(rank, verb) for verb in verbs if "to" in tree.lower[verb - 2 : verb]]

    def _further_verb(self, prefix: str, first: int, depth: int) -> Iterator[Tail]:
        tree = self.tree
        for verb in tree.conjuncts(first)[:MAX_CONJUNCTS] if depth < MAX_DEPTH else ():
            if tree.is_verb(verb) and tree.child(verb, *SUBJECTS) is None:
                words = verb_words(tree, verb_group(tree, verb), verb)
                yield from self.from_verb(f"{prefix} {words}", verb, depth + 1)

    def _follows(self, node: int) -> bool:
        return self.only_to is None or node in self.only_to

    def _head(self, node: int) -> str:
        phrase = self.references.phrase(node) if node in self.tree.names else None
        return phrase.text if phrase else self.tree.lower[node]
