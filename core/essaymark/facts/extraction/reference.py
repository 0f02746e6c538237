"""What pronouns and short names stand for: an article's subject, or the name last spoken of."""

from essaymark.facts.extraction.phrases import TOPIC, Phrase, alternatives, plain_phrase
from essaymark.facts.extraction.topic import Topic
from essaymark.facts.genders import PRONOUNS, gender_of
from essaymark.facts.lists import WORDS
from essaymark.facts.syntax.names import PLACES
from essaymark.facts.syntax.tree import SUBJECTS, Tree

_NEUTER = frozenset({"it", "its"})
_PLURAL = frozenset({"they", "their"})
_PRONOUN_TAGS = frozenset({"PRP", "WP", "WDT", "DT"})
_PRONOUNS = _NEUTER | _PLURAL | set(PRONOUNS)


class References:
    """Follows one paragraph, sentence by sentence."""

    def __init__(self, tree: Tree, topic: Topic | None = None, is_first: bool = False) -> None:
        self.tree, self.topic = tree, topic
        self.opening = topic.opening if topic and is_first else None
        subject = Phrase(topic.name, TOPIC, range(0), TOPIC) if topic else None
        self.subject = subject
        self.person = subject if topic and topic.gender else None
        self.next_person = self.person
        """In `His father stayed`, `his` is still the topic, though the next `he` is not."""
        self.gender = topic.gender if topic else None
        self.thing = None if self.person else subject
        self._phrases: dict[int, Phrase | None] = {}

    def read(self, sentence: range) -> None:
        """Turn to this sentence's subject."""
        tree = self.tree
        labels, tags = tree.labels, tree.tags
        subjects = [t for t in sentence if labels[t] in SUBJECTS and tags[t] not in _PRONOUN_TAGS]
        if self.topic and self.topic.gender:
            self.person = self.next_person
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
            # An object is somebody other than the subject, and there is no telling who.
            is_object = tree.labels[node] not in (*SUBJECTS, "poss")
            fits = self.gender in (None, PRONOUNS[word]) and not is_object
            return self._if_in_reach(self.person, node) if fits else None
        if tree.labels[node] not in (*SUBJECTS, "poss") or self._is_empty_it(node):
            return None
        is_plural = self.thing is not None and self.thing.text.endswith("s")
        fits = word in _NEUTER or (word in _PLURAL and is_plural)
        return self._if_in_reach(self.thing, node) if fits else None

    def _if_in_reach(self, name: Phrase | None, pronoun: int) -> Phrase | None:
        """A later name must be the main subject: in `It began when NASA left`, it is not NASA."""
        if name is None or name.head < pronoun:
            return name
        return name if self.tree.labels[self.tree.heads[name.head]] == "ROOT" else None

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
            if tree.lower[noun] in WORDS["relatives"]:
                self.next_person = None
            elif is_topic or (owner is not None and self._is_topic(owner)):
                self.person = self.next_person = self.subject
            elif tree.kind(noun) == "PERSON":
                self.person = self.next_person = None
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
            others = [t for t in names if tree.kind(t) not in PLACES]
            candidates = candidates or people or named_subjects or others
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
