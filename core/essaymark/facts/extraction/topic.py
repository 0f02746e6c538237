"""The subject of an encyclopedia article, and the ways in which the article refers to it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from essaymark.facts.lists import WORDS
from essaymark.facts.syntax.entities import PRONOUNS, gender_of, is_empty_it
from essaymark.facts.syntax.tree import SUBJECTS, Tree

DEFINING_TOKENS = 25
"""An article's first sentence reaches its `is` or `was` within this many tokens."""
OPENING_PARAGRAPHS = 3


class Topic(NamedTuple):
    name: str
    gender: str | None
    """None for anything but a person."""
    short_names: frozenset[str]
    kinds: frozenset[str]
    """Nouns that stand for it after `the`: novel, city, company."""
    opening: int | None
    """The subject of the first sentence, where that is the topic."""


def find_topic(title: str, paragraphs: Sequence[Tree]) -> Topic | None:
    """None if the text does not open on its title, as a novel does not."""
    name, first = re.sub(r" \(.*\)$", "", title), paragraphs[0]
    lead = paragraphs[:OPENING_PARAGRAPHS]
    title_words = set(re.findall(r"\w{3,}", name.lower())) - {"the", "and"} or {name.lower()}
    text = " ".join(tree.analysis.text for tree in lead)
    if not any(word in text.lower() for word in title_words):
        return None
    common_noun = name[:1].lower() + name[1:]
    if not name.startswith("The ") and re.search(rf"(?<!\w){re.escape(common_noun)}", text):
        name = common_noun
    opening, nouns = _definition(first, title_words)
    is_work = not WORDS["works"].isdisjoint(nouns)
    gender = None if opening is None or is_work or name.islower() else _gender(lead, opening)

    short_names = {name, name.removeprefix("The "), name.partition(",")[0]}
    if gender and (parts := re.split(r",| of | the ", name)[0].removesuffix(" Jr.").split()):
        short_names |= {parts[0], parts[-1], " ".join(parts[-2:])}
    if opening is not None and first.is_name(opening):
        short_names.add(first.text(first.tokens(opening)))
    kinds = {*nouns, *name.lower().partition(" of ")[0].split()[-1:]}
    kinds |= WORDS["works"] if is_work else set()
    return Topic(name, gender, frozenset(short_names), frozenset(() if gender else kinds), opening)


def _definition(tree: Tree, title_words: set[str]) -> tuple[int | None, list[str]]:
    """The subject and the defining nouns of `Hamlet is a tragedy ...`."""
    for verb in tree.analysis.sentences[0][:DEFINING_TOKENS]:
        subject = tree.child(verb, *SUBJECTS)
        if subject is None or tree.labels[verb] == "relcl":
            continue
        if tree.lemmas[verb] == "be" and not title_words.isdisjoint(tree.lower[:verb]):
            nouns = [n for attr in tree.all_children(verb, "attr") for n in tree.conjuncts(attr)]
            return subject, [tree.lower[noun] for noun in nouns]
        if tree.is_name(subject) and title_words <= {tree.lower[t] for t in tree.tokens(subject)}:
            return subject, []
    return None, []


def _gender(lead: Sequence[Tree], opening: int) -> str | None:
    words = Counter(word for tree in lead for word in tree.lower)
    male, female = words["he"] + words["his"], words["she"] + words["her"]
    if lead[0].kind(opening) != "PERSON" and male + female <= words["it"] + words["its"]:
        return None
    if male == female == 0:
        return gender_of(lead[0].text(lead[0].tokens(opening)))
    return "male" if male >= female else "female"


def topic_mentions(tree: Tree, topic: Topic, opening: int | None) -> Iterator[int]:
    """A paragraph's short names for the topic, and its pronouns until the subject is another."""
    is_current = True
    for sentence in tree.sentences:
        named = {t for t in sentence if t == opening or _is_short_name(tree, topic, t)}
        yield from named
        subjects = (t for t in sentence if tree.labels[t] in SUBJECTS and tree.is_noun(t))
        subject = next((t for t in subjects if tree.labels[tree.heads[t]] == "ROOT"), None)
        was_current = is_current
        if subject in named or (subject is not None and tree.child(subject, "poss") in named):
            is_current = tree.lower[subject] not in WORDS["relatives"]
        elif subject is not None:
            is_person = tree.kind(subject) == "PERSON" or tree.lower[subject] in WORDS["relatives"]
            is_current = is_current and bool(topic.gender) and not is_person
        for token in sentence:
            fits = PRONOUNS.get(tree.lower[token]) == (topic.gender or "neuter")
            # In `His father stayed`, `his` is still the topic, though the next `he` is not.
            in_reach = is_current or (was_current and tree.heads[token] == subject)
            if (
                fits
                and in_reach
                and tree.labels[token] in (*SUBJECTS, "poss")
                and not is_empty_it(tree, token)
            ):
                yield token


def _is_short_name(tree: Tree, topic: Topic, node: int) -> bool:
    if node in tree.names:
        return tree.text(tree.tokens(node)) in topic.short_names
    if tree.lower[node] not in topic.kinds:
        return False
    is_bare = tree.lower[node - 1] in ("the", "this") and len(tree.children[node]) <= 2
    is_bare = is_bare and tree.child(node, "prep") is None
    return is_bare or tree.text(tree.base_phrase(node)) == topic.name
