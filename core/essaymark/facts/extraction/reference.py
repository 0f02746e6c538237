"""What pronouns and short names stand for: an article's subject, or the name last spoken of."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from essaymark.analysis import Analysis
from essaymark.facts.extraction.phrases import Phrase, alternatives, plain_phrase
from essaymark.facts.genders import PRONOUNS, Gender, gender_of
from essaymark.facts.lists import WORDS
from essaymark.facts.syntax.names import PLACES
from essaymark.facts.syntax.tree import SUBJECTS, Tree

_NEUTER = frozenset({"it", "its"})
_PLURAL = frozenset({"they", "their"})
_PRONOUN_TAGS = frozenset({"PRP", "WP", "WDT", "DT"})
_PRONOUNS = _NEUTER | _PLURAL | set(PRONOUNS)
_DEFINING_WORDS = 25
"""An article's first sentence reaches its `is` or `was` within this many tokens."""


class Topic(NamedTuple):
    """The subject of an encyclopedia article."""

    name: str
    gender: Gender | None
    """None for anything but a person."""
    short_names: frozenset[str]
    kinds: frozenset[str]
    """Nouns that stand for it after `the`: novel, city, company."""
    opening: int | None
    """The subject of the first sentence, where that defines the topic."""


def find_topic(title: str, paragraphs: Sequence[Analysis], first: Tree) -> Topic:
    name = re.sub(r" \(.*\)$", "", title)
    opening, nouns = _definition(first, name)
    text = " ".join(paragraph.text for paragraph in paragraphs[:3])
    if re.search(rf"(?<!\w){re.escape(name[:1].lower() + name[1:])}", text) and name[:4] != "The ":
        name = name[:1].lower() + name[1:]
    gender = _gender(paragraphs[:3], first, opening) if name[:1].isupper() else None
    parts = re.split(r",| of | the ", name)[0].removesuffix(" Jr.").split()
    short_names = {name, name.removeprefix("The "), name.partition(",")[0]}
    if gender and parts:
        short_names |= {parts[0], parts[-1], " ".join(parts[-2:])}
    if opening is not None and first.is_name(opening):
        short_names.add(first.text(first.tokens(opening)))
    kinds = {*nouns, *name.lower().partition(" of ")[0].split()[-1:]}
    if not kinds.isdisjoint(WORDS["works"]):
        kinds |= WORDS["works"]
    return Topic(name, gender, frozenset(short_names), frozenset(() if gender else kinds), opening)


def _definition(tree: Tree, name: str) -> tuple[int | None, list[str]]:
    """The subject and the defining nouns of `Hamlet is a tragedy ...`."""
    title_words = set(re.findall(r"\w{3,}", name.lower())) - {"the", "and"} or {name.lower()}
    for verb in tree.analysis.sentences[0][:_DEFINING_WORDS]:
        subject = tree.child(verb, *SUBJECTS)
        if subject is None or tree.lemmas[verb] != "be" or tree.labels[verb] == "relcl":
            continue
        if not title_words.isdisjoint(tree.lower[:verb]):
            nouns = [n for a in tree.all_children(verb, "attr") for n in tree.conjuncts(a)]
            return subject, [tree.lower[noun] for noun in nouns]
    return None, []


def _gender(paragraphs: Sequence[Analysis], first: Tree, opening: int | None) -> Gender | None:
    words = Counter(word for paragraph in paragraphs for word in paragraph.lower)
    male, female = words["he"] + words["his"], words["she"] + words["her"]
    is_called_person = opening is not None and first.kind(opening) == "PERSON"
    if opening is None or male + female <= (words["it"] + words["its"]) * (not is_called_person):
        return None
    nouns = first.all_children(first.heads[opening], "attr")
    if any(first.lower[noun] in WORDS["works"] for noun in nouns):
        return None
    return "male" if male >= female else "female"


class References:
    """Follows one paragraph, sentence by sentence."""

    def __init__(self, tree: Tree, topic: Topic | None = None, is_first: bool = False) -> None:
        self.tree, self.topic = tree, topic
        self.opening = topic.opening if topic and is_first else None
        subject = Phrase(topic.name, -1, range(0), -1) if topic else None
        self.subject = subject
        self.person = subject if topic and topic.gender else None
        self.gender = topic.gender if topic else None
        self.thing = None if self.person else subject
        self._phrases: dict[int, Phrase | None] = {}

    def read(self, sentence: range) -> None:
        """Turn to this sentence's subject."""
        tree = self.tree
        labels, tags = tree.labels, tree.tags
        subjects = [t for t in sentence if labels[t] in SUBJECTS and tags[t] not in _PRONOUN_TAGS]
        if not self.topic:
            self._turn_in_essay(sentence, subjects)
        elif main := [t for t in subjects if labels[tree.heads[t]] == "ROOT"]:
            self._turn_in_article(main[0])

    def anaphors(self, sentence: range) -> list[int]:
        """The pronouns and short names here that stand for something named."""
        if not (self.person or self.thing or self.topic):
            return []
        lower, kinds = self.tree.lower, self.topic.kinds if self.topic else ()
        found = [
            t for t in sentence if lower[t] in _PRONOUNS or lower[t] in kinds or t == self.opening
        ]
        return [t for t in found if (phrase := self.phrase(t)) and phrase.name is not None]

    def phrase(self, node: int) -> Phrase | None:
        """None for a pronoun whose antecedent is not known."""
        if node not in self._phrases:
            self._phrases[node] = self._resolve(node)
        return self._phrases[node]

    def _resolve(self, node: int) -> Phrase | None:
        tree, word = self.tree, self.tree.lower[node]
        if tree.tags[node] not in ("PRP", "PRP$"):
            return self.subject if self.topic and self._is_topic(node) else plain_phrase(tree, node)
        if word in PRONOUNS:
            # An object is somebody other than the subject, so it is safe only for a topic.
            is_object = tree.labels[node] not in (*SUBJECTS, "poss")
            fits = self.gender in (None, PRONOUNS[word]) and not is_object
            return self.person if fits else None
        if tree.labels[node] not in (*SUBJECTS, "poss") or self._is_empty_it(node):
            return None
        is_plural = self.thing is not None and self.thing.text.endswith("s")
        return self.thing if word in _NEUTER or (word in _PLURAL and is_plural) else None

    def _is_empty_it(self, node: int) -> bool:
        """As in `it is hard to imagine`."""
        tree, verb = self.tree, self.tree.heads[node]
        return tree.child(verb, "ccomp") is not None or tree.child(verb, "acomp") is not None

    def _is_topic(self, node: int) -> bool:
        tree, topic = self.tree, self.topic
        if topic is None:
            return False
        if node == self.opening:
            return True
        if node in tree.names:
            return tree.text(tree.tokens(node)) in topic.short_names
        if tree.lower[node] in topic.kinds and plain_phrase(tree, node).text == topic.name:
            return True
        is_bare = tree.lower[node - 1] in ("the", "this") and len(tree.children[node]) <= 2
        return is_bare and tree.lower[node] in topic.kinds and tree.child(node, "prep") is None

    def _turn_in_article(self, noun: int) -> None:
        tree = self.tree
        owner = tree.child(noun, "poss")
        is_topic = any(map(self._is_topic, alternatives(tree, noun)[:2]))
        if self.topic and self.topic.gender:
            if is_topic or (owner is not None and self._is_topic(owner)):
                self.person = self.subject
            elif tree.kind(noun) == "PERSON":
                self.person = None
        elif is_topic or (owner is not None and self.phrase(owner) is self.subject):
            self.thing, self.person = self.subject, None
        else:
            self.thing = None
            self._turn_to_person(noun if tree.kind(noun) == "PERSON" else None)

    def _turn_in_essay(self, sentence: range, subjects: list[int]) -> None:
        tree = self.tree
        names = [t for t in tree.names_in(sentence) if tree.is_name(t) and tree.tags[t] != "JJ"]
        named_subjects = [t for t in names if t in subjects]
        people = [t for t in names if tree.kind(t) == "PERSON"]
        words = set(tree.lower[sentence.start : sentence.stop])
        goes_on = self.person and not named_subjects and not words.isdisjoint(PRONOUNS)
        if any(tree.lower[t] in WORDS["relatives"] or t in tree.analysis.masks for t in subjects):
            self._turn_to_person(None)
        elif not goes_on:
            # The recogniser takes many a surname for a town; a later `he` shows that it is not.
            candidates = [t for t in named_subjects if tree.kind(t) not in PLACES]
            candidates = candidates or people or named_subjects
            is_clear = len({tree.lower[tree.tokens(t)[-1]] for t in candidates}) == 1
            self._turn_to_person(candidates[0] if is_clear else None)
        if subjects:
            is_thing = subjects[0] in named_subjects and subjects[0] not in people
            self.thing = plain_phrase(tree, subjects[0]) if is_thing else None
        elif words.isdisjoint(_NEUTER):
            self.thing = None

    def _turn_to_person(self, node: int | None) -> None:
        is_one = node is not None and self.tree.child(node, "conj") is None
        self.person = plain_phrase(self.tree, node) if node is not None and is_one else None
        self.gender = gender_of(self.person.text) if self.person else None
