"""Sections 5.1 and 5.2: an essay's named entities, and the anaphors that carry a name on."""

from collections.abc import Iterator
from typing import NamedTuple

from essaymark.analysis import Analysis
from essaymark.facts.genders import PRONOUNS, gender_of
from essaymark.facts.lists import WORDS
from essaymark.facts.syntax.names import UNRECOGNISED, Name
from essaymark.facts.syntax.tree import Tree
from essaymark.lexicon import frequency, is_name

ORDINARY = 3.5
"""On the Zipf scale. A word this common has its capital for emphasis, unless it is recognised."""
LIST_LENGTH = 4
"""This many names in a row are a list, and only the first of them counts."""

_SEPARATORS = frozenset({",", ";", ".", "and", "or", "&", "/", "the", "-", '"'})
_CALENDAR = WORDS["months"] | WORDS["weekdays"]


class Entities(NamedTuple):
    counted: set[int]
    listed: set[int]
    """Those that follow the first of a list. Claims about them are checked, but earn nothing."""


def find_entities(tree: Tree) -> Entities:
    named = {node for node in tree.names if _is_named_entity(tree, node)}
    listed = named & _listed_names(tree)
    return Entities(named - listed, listed)


def named_entities(analysis: Analysis) -> list[Name]:
    """Every mention of a name: the paper's NE tokens."""
    tree = Tree(analysis)
    return [name for node, name in tree.names.items() if _is_named_entity(tree, node)]


def _is_named_entity(tree: Tree, node: int) -> bool:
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


def expand_anaphors(
    tree: Tree, entities: set[int]
) -> Iterator[tuple[range, dict[int, int], range]]:
    """Each sentence, its mentions, and its essay context.

    A mention maps a node to the name that it stands for. A person's name is carried on for as long
    as each following sentence has a part of it, or a pronoun of its gender.
    """
    people: list[int] = []
    context = range(0)
    for sentence in tree.sentences:
        found = {node: node for node in tree.names_in(sentence) if node in entities}
        if not found and not people:
            continue
        carried = [person for person in people if _resolve(tree, person, sentence, found)]
        new = [n for n, name in found.items() if n == name and tree.kind(n) == "PERSON"]
        for person in new[:LIST_LENGTH]:
            _resolve(tree, person, range(person + 1, sentence.stop), found)
        context = range(context.start if carried else sentence.start, sentence.stop)
        people = [*reversed(new), *carried][:LIST_LENGTH]
        yield sentence, found, context


def _resolve(tree: Tree, person: int, tokens: range, found: dict[int, int]) -> bool:
    """Adds the person's anaphors among these tokens, and tells whether there were any."""
    parts = {tree.lower[token] for token in tree.tokens(person)}
    gender = gender_of(tree.text(tree.tokens(person)))
    is_used = False
    for token in tokens:
        if token in tree.names:
            is_anaphor = found.get(token, token) == token and parts.issuperset(
                tree.lower[part] for part in tree.tokens(token)
            )
        else:
            is_anaphor = gender is not None and PRONOUNS.get(tree.lower[token]) == gender
            is_anaphor = is_anaphor and token not in found
        if is_anaphor:
            found[token], is_used = person, True
    return is_used
