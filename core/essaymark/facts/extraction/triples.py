"""Cuts a whole extraction into short triples, each with one value and a name in it.

Articles, reading passages and essays all pass through here, so a claim and its evidence have the
same shape.
"""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import NamedTuple

from essaymark.facts.extraction.clauses import ARTICLES, LOCATIVES, Clause, antecedent, verb_parts
from essaymark.facts.lists import WORDS
from essaymark.facts.repository.terms import country_named
from essaymark.facts.syntax.entities import expand_anaphors
from essaymark.facts.syntax.names import PLACES
from essaymark.facts.syntax.tree import OBJECTS, OWNERS, PREPOSITIONS, SUBJECTS, Tree

TOPIC = -1
"""Stands in for the node of an article's title, which is not in the text."""
MAX_TRIPLES, MAX_LISTED, MAX_SUBJECTS = 60, 12, 4
MAX_DEPTH = 4
"""How many verbs and prepositions deep a value may lie."""
WITHIN = "within"
"""For a place that is only implied: `Agra, India`."""

_IN_FULL = {"n't": "not", "wo": "will", "ca": "can", "'s": "is", "'ve": "have"}
_TENSE_ONLY = frozenset({"has", "have", "had", "having", "do", "does", "did"})
_DENIALS = frozenset({"no", "not", "n't", "neither", "never", "nor"})


class Phrase(NamedTuple):
    text: str
    """Without its article; a pronoun is replaced by what it stands for."""
    head: int
    tokens: range
    name: int | None
    """The node of the name that it is or holds."""

    @property
    def is_name(self) -> bool:
        return self.name == self.head


class Triple(NamedTuple):
    subject: Phrase
    predicate: str
    value: Phrase


Tails = Iterator[tuple[str, Phrase]]
"""Predicates and values, which still need their subject."""


class Triples:
    """Goes down a clause's complements to each value, gathering the predicate on the way."""

    def __init__(self, tree: Tree, names: set[int], genders: Mapping[int, str]) -> None:
        self.tree = tree
        # An object is somebody other than the subject, and there is no telling who.
        self.anaphors = {
            token: _plain_phrase(tree, name)._replace(tokens=range(token, token + 1))
            for _, mentions, _ in expand_anaphors(tree, names, genders)
            for token, name in mentions.items()
            if token != name and token not in tree.names and tree.labels[token] in OWNERS
        }

    def of(self, clause: Clause) -> Iterator[Triple]:
        """None holds a mask, or is the paper's Trivial: `Dickens` `'s` `father`."""
        triples = self._with_verb(clause) if clause.verb_group else self._without_verb(clause)
        for subject, predicate, value in islice(triples, MAX_TRIPLES):
            is_trivial = predicate == "'s" and value.text.islower() and " " not in value.text
            is_named = subject.name is not None or value.name is not None
            is_masked = not self.tree.analysis.masks.isdisjoint((*subject.tokens, *value.tokens))
            if is_named and subject.text != value.text and not is_trivial and not is_masked:
                yield Triple(subject, predicate, value)

    def _with_verb(self, clause: Clause) -> Iterator[tuple[Phrase, str, Phrase]]:
        tree, nouns, verb = self.tree, [clause.subject], clause.verb
        if tree.labels[tree.first_conjunct(verb)] not in ("relcl", "acl"):
            nouns = _alternatives(tree, clause.subject)[:MAX_SUBJECTS]
        # `The Colosseum or Coliseum` opens an article with two names, not with a doubt.
        doubt = "" if clause.subject in self.anaphors else _reservation(tree, clause.subject)
        words = doubt + "was " * clause.lacks_be + _verb_words(tree, clause.verb_group, verb)
        for node in dict.fromkeys(_described(tree, noun) for noun in nouns):
            for subject in self._arguments(node)[:1]:
                yield from ((subject, *tail) for tail in self._below_verb(words, verb, 0))
        # `Her novels include Emma` and `Emma is her novel` both say whose Emma is.
        if tree.lemmas[verb] in ("include", "be") and (noun := tree.child(verb, "dobj", "attr")):
            owned, listed = (noun, nouns[0]) if tree.is_name(nouns[0]) else (nouns[0], noun)
            if " " not in words and (owner := self._owner(owned)) and not tree.is_name(owned):
                yield from ((owner, *tail) for tail in self._named(owned, listed))

    def _without_verb(self, clause: Clause) -> Iterator[tuple[Phrase, str, Phrase]]:
        tree, node, kind = self.tree, clause.complements[0], clause.kind
        noun = tree.first_conjunct(clause.subject if kind == "setting" else node)
        # `Ivanhoe is not Austen's novel`
        is_not = tree.labels[noun] == "attr" and tree.child(tree.heads[noun], "neg") is not None
        denial = "not " if is_not else _reservation(tree, noun)
        named = _described(tree, node) if kind == "apposition" else clause.subject
        subject = self._phrase(named if named != node else clause.subject)
        if kind == "setting":
            subject = next(iter(self._arguments(named)), None)
        if subject and subject.name is not None:
            tails: Tails = iter(())
            if kind == "possessive":
                tails = ((denial + predicate, value) for predicate, value in self._owned(node))
            elif kind == "title":
                role = range(node, clause.complements[-1] + 1)
                tails = iter([("is", Phrase(tree.text(role), role[-1], role, None))])
            elif kind == "setting":
                tails = self._below_preposition(denial, node, MAX_DEPTH - 2)
            elif subject.is_name and node not in tree.names:
                tails = self._to_noun(denial + "is", node, 0)
            elif tree.kind(node) in PLACES and not country_named(subject.text):
                is_town = tree.kind(clause.subject) == "GPE" or country_named(tree.lower[node])
                tails = ((WITHIN, place) for place in self._arguments(node) if is_town)
            yield from ((subject, *tail) for tail in tails)

    def _owned(self, node: int) -> Tails:
        if self.tree.is_name(node):
            kind = self.tree.lower[self.tree.tokens(node).start - 1]
            yield from self._to_noun(f"'s {kind}" if kind in WORDS["works"] else "'s", node, 1)
        elif (phrase := self._phrase(node)) and phrase.head == node:
            yield from (("'s", whole) for whole in self._with_of_phrases(phrase))
            for name in self.tree.all_children(node, "appos"):
                yield from self._named(node, name)
            yield from self._below_noun("'s", node, 1)

    def _named(self, kind: int, first: int) -> Tails:
        for node in filter(self.tree.is_name, _alternatives(self.tree, first)):
            yield f"'s {self.tree.lemmas[kind]}", self._arguments(node)[0]

    def _below_verb(self, prefix: str, verb: int, depth: int) -> Tails:
        tree, with_object = self.tree, prefix
        rest = verb_parts(tree, verb)[1] if depth < MAX_DEPTH else []
        if not rest and (sharer := tree.child(verb, "conj")):
            # `wrote and directed Rashomon`
            rest = verb_parts(tree, sharer)[1] if tree.child(sharer, *SUBJECTS) is None else []
        # A title just after its verb is the object, whatever was made of `Things Fall Apart`.
        titles = [n for n in rest if tree.is_name(n) and tree.tokens(n).start == verb + 1]
        objects = [node for node in rest if tree.labels[node] in OBJECTS] or titles
        for noun in (antecedent(tree, node, verb) for node in objects):
            yield from self._to_noun(prefix, noun, depth)
            with_object = f"{_reservation(tree, noun)}{prefix} {tree.text(tree.tokens(noun))}"
        for node in rest:
            if tree.labels[node] in PREPOSITIONS:
                # `As president, Lincoln ...` says what he was, whatever the verb.
                is_role = tree.lower[node] == "as" and node < verb
                is_role = is_role and {"result", "example"}.isdisjoint(tree.lower[node : node + 4])
                verb_words = "served" if is_role else with_object
                yield from self._below_preposition(verb_words, node, depth)
            elif tree.labels[node] == "xcomp":
                yield from self._further_verb(with_object, node, depth)

    def _below_preposition(self, prefix: str, first: int, depth: int) -> Tails:
        tree = self.tree
        for link in tree.conjuncts(first) if depth < MAX_DEPTH else ():
            predicate = f"{_reservation(tree, link)}{prefix} {tree.lower[link]}".strip()
            for node in tree.children[link]:
                if tree.labels[node] == "pobj":
                    yield from self._to_noun(predicate, node, depth + 1)
                elif tree.labels[node] == "pcomp":
                    yield from self._further_verb(predicate, node, depth)
                elif tree.labels[node] == "prep":
                    yield from self._below_preposition(prefix, node, depth + 1)

    def _further_verb(self, prefix: str, first: int, depth: int) -> Tails:
        tree = self.tree
        for verb in filter(tree.is_verb, tree.conjuncts(first)):
            if tree.child(verb, *SUBJECTS) is None:
                words = _verb_words(tree, verb_parts(tree, verb)[0], verb)
                yield from self._below_verb(f"{prefix} {words}", verb, depth + 1)

    def _to_noun(self, predicate: str, first: int, depth: int) -> Tails:
        tree, last_word = self.tree, predicate.rpartition(" ")[2]
        for node in _alternatives(tree, first):
            # One born in `Ulm, Germany` is born in Germany; what Ulm does, Germany does not.
            is_region = tree.labels[node] == "appos" and tree.kind(node) in PLACES
            own, verb = _reservation(tree, node) + predicate, tree.child(node, "relcl", "acl")
            if tree.lower[node] == "one":
                # `one of the founders` says as much as `a founder`.
                for inner in _of_objects(tree, node)[: depth < MAX_DEPTH]:
                    yield from self._to_noun(own, inner, depth + 1)
            elif verb and tree.lower[verb - 1] == "to" and "first" in tree.lower[node - 2 : node]:
                # The first president to be shot was not the first president.
                yield from self._further_verb(f"{own} first", verb, depth)
            elif not is_region or last_word in LOCATIVES or last_word == "to":
                yield from ((own, phrase) for phrase in self._arguments(node))
                yield from self._below_noun(own, node, depth)

    def _below_noun(self, predicate: str, node: int, depth: int) -> Tails:
        """What hangs on a noun: `is a mausoleum in Agra`."""
        tree, (outer, _, last_word) = self.tree, predicate.rpartition(" ")
        for holder in (node, *_of_objects(tree, node)[:2]):
            for link in tree.all_children(holder, "prep"):
                if (word := tree.lower[link]) != "of" and not _gives_examples(tree, link):
                    # In `was born in Ulm in 1879`, the second phrase is the verb's as well.
                    goes_on = last_word in LOCATIVES and (word in LOCATIVES or word in ("by", "to"))
                    prefix = outer if goes_on else f"{predicate} {tree.text(tree.tokens(node))}"
                    yield from self._below_preposition(prefix, link, depth)

    def _phrase(self, node: int) -> Phrase | None:
        """None for a pronoun whose antecedent is not known."""
        if node in self.anaphors or self.tree.tags[node] in ("PRP", "PRP$"):
            return self.anaphors.get(node)
        return _plain_phrase(self.tree, node)

    def _arguments(self, node: int) -> list[Phrase]:
        """A noun with its owner and its `of` phrase; several where it is `of` several things."""
        tree, phrase = self.tree, self._phrase(node)
        if phrase is None or phrase.head != node or node in tree.names:
            return [phrase] if phrase else []
        is_part_of_word = tree.is_hyphen(node) or tree.is_hyphen(node + 1)
        if is_part_of_word or not (tree.is_noun(node) or tree.tags[node] == "JJ"):
            return []
        if owner := self._owner(node):
            tokens = range((owner.tokens or phrase.tokens).start, phrase.tokens.stop)
            phrase = Phrase(f"{owner.text}'s {phrase.text}", node, tokens, owner.name)
        return self._with_of_phrases(phrase)

    def _with_of_phrases(self, phrase: Phrase, is_outer: bool = True) -> list[Phrase]:
        whole = []
        for part in filter(None, map(self._phrase, _of_objects(self.tree, phrase.head))):
            goes_on = is_outer and part.head > phrase.head and not part.is_name
            for end in self._with_of_phrases(part, False) if goes_on else [part]:
                tokens = range(phrase.tokens.start, max(end.tokens.stop, phrase.tokens.stop))
                name = end.name if phrase.name is None else phrase.name
                whole.append(Phrase(f"{phrase.text} of {end.text}", phrase.head, tokens, name))
        return whole or [phrase]

    def _owner(self, node: int) -> Phrase | None:
        """The possessor, if that is or holds a name."""
        owners = filter(None, map(self._phrase, self.tree.all_children(node, "poss")))
        return next((owner for owner in owners if owner.name is not None), None)


def _plain_phrase(tree: Tree, node: int) -> Phrase:
    """The noun with its premodifiers. A name stands alone, since it needs no description."""
    if node in tree.names:
        tokens = tree.tokens(node)
        return Phrase(tree.text(tokens), node, tokens, node if tree.is_name(node) else None)
    tokens = tree.base_phrase(node)
    start = next((token for token in tokens if tree.lower[token] not in ARTICLES), node)
    name = next((token for token in tokens if tree.is_name(token)), None)
    return Phrase(tree.text(range(start, tokens.stop)), node, tokens, name)


def _of_objects(tree: Tree, node: int) -> list[int]:
    links = (child for child in tree.children[node] if child > node and tree.lower[child] == "of")
    inner = next((tree.child(link, "pobj") for link in links), None)
    return [] if inner is None else _alternatives(tree, inner)


def _alternatives(tree: Tree, node: int) -> list[int]:
    """The noun, and those that share its place: conjuncts, appositives and examples of it."""
    found = [node]
    for member in found:
        for child in tree.children[member] if len(found) < MAX_LISTED else ():
            label = tree.labels[child]
            # The parser takes the bare nouns of `a novelist, essayist, critic` for appositives.
            is_bare = member not in tree.names and tree.child(child, "det") is None
            is_listed = tree.is_name(child) or (is_bare and tree.is_noun(child))
            if label == "conj" or (label == "appos" and is_listed):
                found.append(child)
            elif label == "prep" and _gives_examples(tree, child):
                found += tree.all_children(child, "pobj")
    return found[:MAX_LISTED]


def _gives_examples(tree: Tree, preposition: int) -> bool:
    word = tree.lower[preposition]
    if word == "like":
        return tree.tags[tree.heads[preposition]] == "NNS"
    return word == "including" or (word == "as" and tree.lower[preposition - 1] == "such")


def _described(tree: Tree, node: int) -> int:
    """What a noun describes: `Hamlet` for `play` in `Hamlet is a play` or `Hamlet, a play`."""
    first = tree.first_conjunct(node)
    label, head = tree.labels[first], tree.heads[first]
    if label == "appos" and tree.labels[head] == "appos" and tree.kind(head) in PLACES:
        head = tree.heads[head]  # In `Venice, Italy, a city`, the city is Venice.
    found = [node, *tree.all_children(node, "appos"), *[head] * (label == "appos")]
    for name in filter(tree.is_name, found):
        return name
    is_defining = label == "attr" and tree.child(head, "neg") is None
    return next(iter(tree.all_children(head, "nsubj") if is_defining else ()), node)


def _reservation(tree: Tree, node: int) -> str:
    """The word that a predicate needs to be true of `no novel`, or of `Keats or Shelley`."""
    first = tree.first_conjunct(node)
    before = (child for each in {node, first} for child in tree.children[each] if child < each)
    if any(tree.lower[token] in _DENIALS for token in before):
        return "not "
    joints = (c for each in tree.conjuncts(first) for c in tree.all_children(each, "cc"))
    return "possibly " * (node in tree.names and any(tree.lower[c] == "or" for c in joints))


def _verb_words(tree: Tree, group: list[int], verb: int) -> str:
    """`has been published` is shortened to `was published`, so that equal triples add up."""
    words = [_IN_FULL.get(tree.lower[token], tree.lower[token]) for token in group]
    needs_auxiliary = tree.tags[verb] == "VBN" and not tree.lower[verb].endswith("ed")
    if "not" in words or tree.tags[group[0]] == "MD" or (needs_auxiliary and "been" not in words):
        return " ".join(words)
    kept = (word for word in words if word == tree.lower[verb] or word not in _TENSE_ONLY)
    return " ".join("was" if word in ("been", "being") else word for word in kept)
