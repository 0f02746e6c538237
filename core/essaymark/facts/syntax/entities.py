"""Sections 5.1 and 5.2: an essay's named entities, and the anaphors that carry a name on."""

from collections.abc import Iterable, Iterator, Mapping, Set
from functools import cache
from itertools import compress, count
from typing import NamedTuple

from essaymark.analysis import Analysis
from essaymark.analysis.lexicon import frequency, is_name
from essaymark.facts.lists import WORDS, read_table
from essaymark.facts.syntax.names import PLACES, UNRECOGNISED, Name, is_ordinary
from essaymark.facts.syntax.tree import SUBJECTS, Tree

ORDINARY = 3.5
"""On the Zipf scale. A word this common has its capital for emphasis, unless it is recognised."""
LIST_LENGTH = 4
"""This many names in a row are a list, and only the first of them counts."""

PRONOUNS = dict.fromkeys(("he", "him", "his"), "male")
PRONOUNS |= dict.fromkeys(("she", "her", "hers"), "female")
PRONOUNS |= dict.fromkeys(("it", "its"), "neuter")

_SEPARATORS = frozenset({",", ";", ".", "and", "or", "&", "/", "the", "-", '"'})
_DUMMY = ("ccomp", "acomp", "xcomp")
_CALENDAR = WORDS["months"] | WORDS["weekdays"]


class Entities(NamedTuple):
    counted: set[int]
    listed: set[int]
    """Those that follow the first of a list. Claims about them are checked, but earn nothing."""


def find_entities(tree: Tree) -> Entities:
    named = {node for node in tree.names if is_named_entity(tree, node)}
    listed = named & _listed_names(tree)
    return Entities(named - listed, listed)


def named_entities(analysis: Analysis) -> list[Name]:
    """Every mention of a name: the paper's NE tokens."""
    tree = Tree(analysis)
    return [name for node, name in tree.names.items() if is_named_entity(tree, node)]


def is_named_entity(tree: Tree, node: int) -> bool:
    """Leaves out the paper's grey area: nationalities as adjectives, and capitals for emphasis."""
    if not tree.is_name(node) or tree.tags[node] == "JJ":
        return False
    name, word = tree.names[node], tree.lower[node]
    if name.stop - name.start > 1:
        return True
    is_ordinary = frequency(word) >= ORDINARY and not is_name(word)
    return word not in _CALENDAR and not (name.kind == UNRECOGNISED and is_ordinary)


def _listed_names(tree: Tree) -> set[int]:
    runs: list[list[int]] = []
    end = None
    for node, name in tree.names.items():
        gap = tree.lower[end : name.start] if end is not None and name.start - end <= 3 else None
        if gap is not None and _SEPARATORS.issuperset(gap):
            runs[-1].append(node)
        else:
            runs.append([node])
        end = name.stop
    return {node for run in runs if len(run) >= LIST_LENGTH for node in run[1:]}


def gender_of(name: str) -> str | None:
    """None unless the first name is predominantly male or female in the US Census."""
    given = [word for word in name.lower().split() if word.rstrip(".") not in WORDS["honorifics"]]
    return _first_names().get(given[0]) if given else None


@cache
def _first_names() -> dict[str, str]:
    table = read_table("first_names.toml")
    return {name: gender for gender, names in table.items() for name in names.split()}


def expand_anaphors(
    tree: Tree, entities: Set[int], genders: Mapping[int, str] | None = None
) -> Iterator[tuple[range, dict[int, int], range]]:
    """Each sentence, its mentions, and its essay context.

    A mention maps a node to the name that it stands for. A person's name is carried on for as long
    as each following sentence has a part of it, or a pronoun of its gender. With `genders` it goes
    beyond the paper: any subject is carried on, also by `it`, and a topic, whose gender is given.
    """
    people: dict[int, set[str | None]] = {}
    if not entities:
        return
    # Only a name or a pronoun carries a name on, and only a subject can take it away.
    telling = {*tree.names, *compress(count(), map(PRONOUNS.__contains__, tree.lower))}
    if genders is not None:
        telling.update(compress(count(), map(SUBJECTS.__contains__, tree.labels)))
    context, widely, known = range(0), genders is not None, genders or {}
    for sentence in tree.sentences:
        if not people and entities.isdisjoint(sentence):
            continue
        found = {node: node for node in filter(entities.__contains__, sentence)}
        tokens = list(filter(telling.__contains__, sentence))
        # A topic stays in reach until another subject takes its pronoun.
        carried = {
            person: own
            for person, own in people.items()
            if _resolve(tree, person, own if person in known else {*own}, tokens, found, widely)
            or person in known
        }
        own = [node for node, name in found.items() if node == name]
        new = [node for node in own if widely and tree.labels[node] in SUBJECTS][:1]
        if not new and carried.keys().isdisjoint(known):
            new = [node for node in own if tree.kind(node) == "PERSON" or node in known]
        people = {person: _genders(tree, person, genders) for person in new}
        for person in new[:LIST_LENGTH]:
            # `In his novel, Dickens ...`
            later = [
                t
                for t in tokens
                if t > person or (widely and t < person and tree.tags[t] == "PRP$")
            ]
            _resolve(tree, person, {*people[person]}, later, found, widely)
        context = range(context.start if carried else sentence.start, sentence.stop)
        people = dict([*reversed(people.items()), *carried.items()][:LIST_LENGTH])
        yield sentence, found, context


def _genders(tree: Tree, name: int, known: Mapping[int, str] | None) -> set[str | None]:
    text, kind = tree.text(tree.tokens(name)), tree.kind(name)
    if (gender := (known or {}).get(name) or gender_of(text)) or known is None:
        return {gender}
    # The recogniser takes many a surname for a company; a later `he` shows that it is not.
    if kind in PLACES or (kind != "PERSON" and any(map(is_ordinary, text.lower().split()))):
        return {"neuter"}
    return {"male", "female", None if kind == "PERSON" else "neuter"}


def _resolve(
    tree: Tree,
    person: int,
    genders: set[str | None],
    tokens: Iterable[int],
    found: dict[int, int],
    widely: bool,
) -> bool:
    """Adds the person's anaphors among these tokens, and tells whether there were any."""
    parts, is_used = {tree.lower[token] for token in tree.tokens(person)}, False
    for token in tokens:
        word = tree.lower[token]
        if token in tree.names:
            words = (tree.lower[part] for part in tree.tokens(token))
            is_anaphor = found.get(token, token) == token and parts.issuperset(words)
        else:
            is_anaphor = PRONOUNS.get(word, "") in genders and token not in found
        # `it is hard to imagine`
        if is_anaphor and (word != "it" or not tree.all_children(tree.heads[token], *_DUMMY)):
            found[token], is_used = person, True
        elif widely and tree.labels[token] in SUBJECTS and tree.is_noun(token):
            # The next pronoun may be this subject's.
            genders -= {"neuter", "male", "female"} if word in WORDS["relatives"] else {"neuter"}
    return is_used
