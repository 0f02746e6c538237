"""Short noun phrases: the arguments of the triples that are stored and checked."""

from collections.abc import Iterable
from typing import NamedTuple

from essaymark.facts.extraction.clauses import ARTICLES
from essaymark.facts.lists import WORDS
from essaymark.facts.syntax.entities import expand_anaphors
from essaymark.facts.syntax.names import PLACES
from essaymark.facts.syntax.tree import SUBJECTS, Tree

TOPIC = -1
"""Stands in for the node of an article's title, which is not in the text."""
MAX_LISTED = 12
"""Of a longer list, the rest are passed over."""
MAX_OF_PHRASES = 2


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


class Phrases(NamedTuple):
    tree: Tree
    anaphors: dict[int, Phrase]
    """What each pronoun, or each short name for an article's topic, stands for."""

    @classmethod
    def of_names(cls, tree: Tree, names: Iterable[int]) -> "Phrases":
        # An object is somebody other than the subject, and there is no telling who.
        anaphors = {
            token: plain_phrase(tree, name)._replace(tokens=range(token, token + 1))
            for _, mentions, _ in expand_anaphors(tree, set(names), widely=True)
            for token, name in mentions.items()
            if token not in tree.names and tree.labels[token] in (*SUBJECTS, "poss")
        }
        return cls(tree, anaphors)

    def at(self, node: int) -> Phrase | None:
        """None for a pronoun whose antecedent is not known."""
        if node in self.anaphors or self.tree.tags[node] in ("PRP", "PRP$"):
            return self.anaphors.get(node)
        return plain_phrase(self.tree, node)

    def arguments(self, node: int) -> list[Phrase]:
        """A noun with its owner and its `of` phrase; several where it is `of` several things."""
        tree, phrase = self.tree, self.at(node)
        if phrase is None or phrase.head != node or node in tree.names:
            return [phrase] if phrase else []
        is_part_of_word = tree.is_hyphen(node) or tree.is_hyphen(node + 1)
        if is_part_of_word or not (tree.is_noun(node) or tree.tags[node] == "JJ"):
            return []
        if (poss := tree.child(node, "poss")) is not None and (owner := self.owner(poss)):
            tokens = range(min(tree.tokens(poss).start, node), phrase.tokens.stop)
            phrase = Phrase(f"{owner.text}'s {phrase.text}", node, tokens, owner.name)
        return self.with_of_phrases(phrase)

    def with_of_phrases(self, phrase: Phrase, depth: int = 1) -> list[Phrase]:
        whole = []
        for inner in of_objects(self.tree, phrase.head):
            if part := self.at(inner):
                goes_on = depth < MAX_OF_PHRASES and part.head == inner and not part.is_name
                for end in self.with_of_phrases(part, depth + 1) if goes_on else [part]:
                    tokens = range(phrase.tokens.start, max(end.tokens.stop, phrase.tokens.stop))
                    name = end.name if phrase.name is None else phrase.name
                    whole.append(Phrase(f"{phrase.text} of {end.text}", phrase.head, tokens, name))
        return whole or [phrase]

    def owner(self, possessor: int) -> Phrase | None:
        """The possessor, if that is or holds a name."""
        tree, verb = self.tree, self.tree.heads[self.tree.heads[possessor]]
        is_relative = tree.lower[possessor] == "whose" and tree.labels[verb] == "relcl"
        phrase = self.at(described(tree, tree.heads[verb]) if is_relative else possessor)
        return phrase if phrase and phrase.name is not None else None


def plain_phrase(tree: Tree, node: int) -> Phrase:
    """The noun with its premodifiers. A name stands alone, since it needs no description."""
    if node in tree.names:
        tokens = tree.tokens(node)
        return Phrase(tree.text(tokens), node, tokens, node if tree.is_name(node) else None)
    tokens = tree.base_phrase(node)
    start = next((token for token in tokens if tree.lower[token] not in ARTICLES), node)
    name = next((token for token in tokens if tree.is_name(token)), None)
    return Phrase(tree.text(range(start, tokens.stop)), node, tokens, name)


def of_objects(tree: Tree, node: int) -> list[int]:
    links = (child for child in tree.children[node] if child > node and tree.lower[child] == "of")
    inner = next((tree.child(link, "pobj") for link in links), None)
    return [] if inner is None else alternatives(tree, inner)


def alternatives(tree: Tree, node: int) -> list[int]:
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
            elif label == "prep" and introduces_examples(tree, child):
                found += tree.all_children(child, "pobj")
    return found[:MAX_LISTED]


def introduces_examples(tree: Tree, preposition: int) -> bool:
    word = tree.lower[preposition]
    if word == "like":
        return tree.tags[tree.heads[preposition]] == "NNS"
    return word == "including" or (word == "as" and tree.lower[preposition - 1] == "such")


def described(tree: Tree, node: int) -> int:
    """What a noun describes: `Hamlet` for `play` in `Hamlet is a play` or `Hamlet, a play`."""
    if node in tree.names:
        return node
    for name in filter(tree.is_name, tree.all_children(node, "appos")):
        return name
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
